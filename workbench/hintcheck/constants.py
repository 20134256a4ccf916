"""The words and numbers that a plugin is written with: the values that it is likely to compare against."""

import re
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType

from workbench.scheduler.framework.plugin import Plugin

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)
_DEPTH, _MOST_ITEMS, _LARGEST = 5, 40, 10_000


def constants_of(plugin: Plugin) -> Iterator[str | int]:
    """From its code, its attributes, and the variables and helpers of its module that it names."""
    classes = [each for each in type(plugin).__mro__ if not issubclass(Plugin, each)]
    for holder in (plugin, *classes):
        for name, value in vars(holder).items():
            if name not in ("name", "events") and not name.startswith("__"):
                yield from _within(value, _DEPTH)


def _within(value: object, depth: int) -> Iterator[str | int]:
    if isinstance(value, str):
        yield from [value] if _LABEL_VALUE.fullmatch(value) else []
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from [int(value)] if 0 <= value <= _LARGEST else []
    elif depth:
        for each in _contents(value)[:_MOST_ITEMS]:
            yield from _within(each, depth - 1)


def _contents(value: object) -> list[object]:
    if isinstance(value, FunctionType) and not (value.__module__ or "").startswith("workbench."):
        return _named_by(value)
    if isinstance(value, CodeType):
        return list(value.co_consts)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, list | tuple) else []


def _named_by(function: FunctionType) -> list[object]:
    code, module = function.__code__, function.__globals__
    named = [module[name] for name in code.co_names if name in module]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    local = [each for each in named if not isinstance(each, FunctionType) or each.__globals__ is module]
    return [*code.co_consts, *(function.__defaults__ or ()), *enclosed, *local]
