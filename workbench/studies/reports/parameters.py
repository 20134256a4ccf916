"""A notebook's parameters: their names, their defaults, and typed text turned into values of the right kind."""

import ast
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from workbench.model.errors import InputError, suggest, within

MAX_VALUES = 100_000

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = ("none", "null", "~")
_KINDS: dict[str, object] = {"str": "", "bool": False, "float": 0.0, "int": 0, "list": [], "dict": {}}


@dataclass(frozen=True)
class Parameter:
    """One name of a ``parameters`` cell.

    ``example`` is a value of the kind it takes, or None if that is unknown; ``uses`` are the names in its default.
    """

    default: Any = None
    example: Any = None
    uses: frozenset[str] = frozenset()


def declared(statements: Iterable[ast.stmt]) -> dict[str, Parameter]:
    """The parameters that these statements assign.

    >>> list(declared(ast.parse("load, seed = 0.9, 0; gates = dict(a=1)").body))
    ['load', 'seed', 'gates']
    """
    found: dict[str, Parameter] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign):
            for target in statement.targets:
                found |= _assigned(target, statement.value)
        elif isinstance(statement, ast.AnnAssign) and statement.value is not None:
            found |= _assigned(statement.target, statement.value, ast.unparse(statement.annotation))
    return found


def _assigned(target: ast.expr, value: ast.expr, annotation: str = "") -> dict[str, Parameter]:
    if isinstance(target, ast.Tuple | ast.List):
        parts = value.elts if isinstance(value, ast.Tuple | ast.List) else [value] * len(target.elts)
        return {name: each for pair in zip(target.elts, parts, strict=False) for name, each in _assigned(*pair).items()}
    if not isinstance(target, ast.Name):
        return {}
    try:
        default = ast.literal_eval(value)
    except (ValueError, TypeError):
        default = None
    hinted = next((_KINDS[word] for word in re.findall(r"\w+", annotation) if word in _KINDS), None)
    uses = frozenset(node.id for node in ast.walk(value) if isinstance(node, ast.Name))
    return {target.id: Parameter(default, hinted if default is None else default, uses)}


def check_names(given: Iterable[str], known: Mapping[str, Parameter], source: object) -> None:
    """Refuse a parameter that would have no effect, or only part of its effect."""
    given = list(given)
    for name in given:
        if name not in known:
            hint = suggest(name, known) or f"; it has {', '.join(known) or 'none'}"
            raise InputError(f"{source}: there is no parameter {name!r}{hint}")
        for other, parameter in known.items():
            if name in parameter.uses and other not in given:
                raise InputError(
                    f"{source}: {other} is computed from {name} inside the parameters cell, and would keep its "
                    "default; move that line to the next cell"
                )


def assignments(flags: Iterable[str]) -> dict[str, str]:
    """From ``-p NAME=TEXT`` flags."""
    found: dict[str, str] = {}
    for flag in flags:
        name, equals, text = (part.strip() for part in flag.partition("="))
        if not name or not equals:
            raise InputError(f"-p {flag}: expected NAME=VALUE, such as seed=3")
        if name in found:
            raise InputError(f"-p {name}: this parameter is given twice")
        found[name] = text
    return found


def one_value(name: str, text: str, parameter: Parameter) -> Any:
    """A text as one value: whole if the parameter takes text, and otherwise a list if it has commas."""
    if isinstance(parameter.example, str):
        return text
    with within(f"-p {name}"):
        values = split(text)
    return values[0] if len(values) == 1 else values


def split(text: str) -> list[Any]:
    """The values in a comma-separated text, with ranges spelt out. Brackets and quotes group as in YAML.

    >>> split("1.30, 1.34"), split("0..2"), split("[1s,2s],'a,b'")
    (['1.30', '1.34'], ['0', '1', '2'], [['1s', '2s'], 'a,b'])
    """
    if re.search(r"""(^|,)\s*[\[{"']""", text):
        try:
            return spelt_out(yaml.load(f"[{text}]", yaml.BaseLoader))
        except yaml.YAMLError:
            raise InputError(f"the brackets or quotes in {text!r} do not match") from None
    return spelt_out(part.strip() for part in text.split(",") if part.strip() or not text)


def spelt_out(values: Iterable[Any]) -> list[Any]:
    """The values, with each ``FIRST..LAST`` replaced by its whole numbers."""
    result: list[Any] = []
    for value in values:
        if not isinstance(value, str) or not re.fullmatch(r"-?\d[\w.]*\s*\.\.\s*-?[\w.]*", value):
            result.append(value)
            continue
        ends = re.fullmatch(r"(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})", value)
        if not ends or int(ends[1]) > int(ends[2]):
            raise InputError(f"{value!r} is not a range of whole numbers from low to high, such as 0..9")
        if int(ends[2]) - int(ends[1]) + len(result) >= MAX_VALUES:
            raise InputError(f"{value} is past the limit of {MAX_VALUES:,} values")
        result += map(str, range(int(ends[1]), int(ends[2]) + 1))
    return result


def converted(values: list[Any], example: Any) -> list[Any]:
    """Plain values of the example's kind. With no example, text is a number only if nothing is lost that way.

    >>> converted(["1.25", "1.30"], "1.34"), converted(["1", "0.50"], 0.9), converted(["1.25", "1.30"], None)
    (['1.25', '1.30'], [1.0, 0.5], ['1.25', '1.30'])
    """
    if example is None and any(isinstance(each, str) and _loses_digits(each) for each in values):
        example = ""
    return [_convert(each, example) for each in values]


def _convert(value: Any, example: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        if isinstance(example, str | int | float) and example != "":
            raise InputError(f"expected one value such as {example!r}, not the list {value!r}")
        kinds = {type(each): each for each in example} if isinstance(example, list | tuple) else {}
        return converted(spelt_out(value), next(iter(kinds.values())) if len(kinds) == 1 else None)
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        examples = example if isinstance(example, dict) else {}
        return {key: converted([each], examples.get(key))[0] for key, each in value.items()}
    if isinstance(example, list | tuple) and value is not None:
        return _convert([value] if value != "" else [], example)
    if isinstance(value, str):
        return _from_text(value, example)
    if isinstance(value, float) and isinstance(example, str) and _number(example) is not None:
        raise InputError(f"write {value!r} as text, like the default {example!r}; as a number, 1.30 is 1.3")
    if value is None or isinstance(value, int | float):
        return value
    raise InputError(f"a notebook takes text, numbers, lists and maps with text keys, not {value!r}")


def _from_text(text: str, example: Any) -> Any:
    word, number = text.lower(), _number(text)
    if isinstance(example, str):
        return text
    if word in _NOTHING:
        return None
    if example is None:
        return _TRUTH[word] if word in ("true", "false") else text if number is None else number
    if isinstance(example, bool):
        if word in _TRUTH or word in ("0", "1"):
            return _TRUTH.get(word, word == "1")
        raise InputError(f"{text!r} is neither true nor false")
    if number is None or not isinstance(example, int | float):
        raise InputError(f"{text!r} is not {'a map' if isinstance(example, dict) else 'a number'} such as {example!r}")
    return int(number) if isinstance(example, int) and number % 1 == 0 else float(number)


def _number(text: str) -> float | None:
    if re.fullmatch(r"[+-]?\d{1,18}", text):
        return int(text)
    return float(text) if re.fullmatch(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", text, re.IGNORECASE) else None


def _loses_digits(text: str) -> bool:
    return re.fullmatch(r"0\d+|[1-9]\d*\.\d+0", text) is not None


def located(value: Any, parameter: Parameter, bases: Iterable[Path], folder: Path) -> Any:
    """The value, with a path from one of ``bases`` rewritten for a notebook that runs in ``folder``."""
    if isinstance(value, list):
        return [located(each, parameter, bases, folder) for each in value]
    if not isinstance(value, str) or not value:
        return value
    # Where the default is a word, another word is a choice, even if a file happens to have that name.
    if all(isinstance(each, str) and re.fullmatch(r"[\w-]+", each) for each in (value, parameter.default)):
        return value
    for base in bases:
        path = base / os.path.expanduser(value)
        if os.path.exists(path):
            return str(path) if value.startswith("~") or os.path.isabs(value) else os.path.relpath(path, folder)
    return value
