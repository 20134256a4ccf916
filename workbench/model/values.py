"""The plain values that kubectl makes of a document, whether it is YAML or JSON."""

import gc
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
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


_START: dict[type, yaml.Event] = {
    dict: yaml.MappingStartEvent(None, None, True, flow_style=False),
    list: yaml.SequenceStartEvent(None, None, True, flow_style=False),
}
_END: dict[type, yaml.Event] = {dict: yaml.MappingEndEvent(), list: yaml.SequenceEndEvent()}


def to_yaml(*documents: object) -> str:
    """Text that both we and Kubernetes read back as the same values."""
    # Handing libyaml its events is four times as fast as `yaml.dump`, which first builds a node for each value.
    events: list[yaml.Event] = [yaml.StreamStartEvent()]
    with without_collection():
        for document in json.loads(json.dumps(documents)):
            events.append(yaml.DocumentStartEvent())
            _add_events(document, events)
            events.append(yaml.DocumentEndEvent())
    return str(yaml.emit([*events, yaml.StreamEndEvent()], Dumper=yaml.CSafeDumper))


def _add_events(value: Any, events: list[yaml.Event]) -> None:
    kind = type(value)
    if kind not in _START:
        events.append(_scalar_event(value))
        return
    events.append(_START[kind])
    for part in chain.from_iterable(value.items()) if kind is dict else value:
        _add_events(part, events)
    events.append(_END[kind])


@lru_cache(maxsize=2**14, typed=True)
def _scalar_event(value: object) -> yaml.ScalarEvent:
    """Text goes without quotes only if both kubectl and PyYAML would read it as text."""
    node = yaml.representer.SafeRepresenter().represent_data(value)
    plain = yaml.resolver.Resolver().resolve(yaml.ScalarNode, node.value, (True, False)) == node.tag
    style = '"' if isinstance(value, str) and scalar(value) != value else None
    return yaml.ScalarEvent(None, node.tag, (plain, isinstance(value, str)), node.value, style=style)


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
