"""The plain values that kubectl makes of a document, whether it is YAML or JSON."""

import gc
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeAlias

import yaml

from workbench.model.errors import InputError

MAX_DEPTH = 100
TOO_DEEP = f"this is nested past the limit of {MAX_DEPTH} levels"

Shrink: TypeAlias = Callable[[Any, dict[str, Any]], Any]
"""Takes each of a list's ``items`` as soon as it is read, with the list's fields so far, and gives what to keep.

A dump can be larger than the memory at hand.
"""

_WORDS: dict[str, object] = {
    spelling: value
    for words, value in [
        (["", "~", "null"], None),
        (["y", "yes", "on", "true"], True),
        (["n", "no", "off", "false"], False),
        ([".inf", "+.inf", ".Inf", "+.Inf"], math.inf),
        (["-.inf", "-.Inf"], -math.inf),
        ([".nan", ".NaN"], math.nan),
    ]
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGER = re.compile(r"[+-]?(?:0x[0-9a-f]{1,64}|0b[01]{1,64}|0o[0-7]{1,64}|(0[0-7]{0,64})|[1-9][0-9]{0,19})", re.I)
_FLOAT = re.compile(r"[+-]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][+-]?[0-9]+)?")


def keep(item: Any, fields: dict[str, Any]) -> Any:
    return item


@lru_cache(maxsize=2**14)
def scalar(text: str) -> object:
    """What YAML text without quotes means to kubectl. Dates and ``12:30`` are text.

    >>> [scalar(text) for text in ["y", "010", "08", "129e6", "0.5", "12:30", "2024-01-02", "="]]
    [True, 8, 8, 129000000, 0.5, '12:30', '2024-01-02', '=']
    """
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        return int(digits, 8 if match[1] else 0)
    return number(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def number(text: str) -> float:
    """kubectl sends ``3.0`` as ``3``, so it serves where a whole number is needed."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**63 else value


def check_nesting(documents: list[Any]) -> None:
    """Leaves out what a `Shrink` has made into a type of its own."""
    level: Iterable[Any] = [documents]
    for _ in range(MAX_DEPTH + 1):
        parts = (part for each in level for part in (each.values() if isinstance(each, dict) else each))
        level = {id(part): part for part in parts if type(part) in (dict, list)}.values()
        if not level:
            return
    raise InputError(TOO_DEEP)


class _Dumper(yaml.CSafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=None if scalar(data) == data else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(*documents: object) -> str:
    """Text that both we and Kubernetes read back as the same values."""
    # Going through JSON unshares the parts, which would otherwise be written as anchors.
    return yaml.dump_all(json.loads(json.dumps(documents)), Dumper=_Dumper, sort_keys=False)


@contextmanager
def without_collection() -> Iterator[None]:
    """Manifests are millions of objects with no cycles, which the collector would walk again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
