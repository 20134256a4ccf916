"""How a notebook or a function hands its measures to a sweep, and the table that they make."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import pyarrow as pa

from workbench.api.policy.describe_code import describe_code
from workbench.model.errors import InputError
from workbench.studies.reports.provenance import show
from workbench.studies.sweeps.grid import OWN_COLUMNS, Point

Measures: TypeAlias = dict[str, float | str | None]

LOWER_BOUND = "_is_lower_bound"
"""Ends the name of a flag beside a measure that pending pods leave open, since a table cannot hold "more than"."""

_KEY = "workbench/measures"


def record(measures: Any = None, /, **more: object) -> None:
    """Show a notebook's measures, and hand them to the sweep that runs it, if any.

    They are shown to six digits, which is what nbval compares; a sweep gets them in full.

    Parameters
    ----------
    measures
        A mapping or a pandas Series of numbers or texts.
    **more
        More measures, by name. A notebook may also call ``record`` several times.

    Examples
    --------
    >>> record({"mean_wait": 2 / 3}, attempts=12)
    mean_wait  0.666667
    attempts   12
    """
    values = plain({} if measures is None else measures) | plain(more)
    facts = {name: shown(values, name) for name in values if not name.endswith(LOWER_BOUND)}
    words = {_in_words(name): "not measured" if text == "nan" else text for name, text in facts.items()}
    # As text, because a notebook's JSON has no infinity and no NaN.
    show(facts, {_KEY: {"format": 1, "json": json.dumps(values)}}, words)


def _in_words(name: str) -> str:
    """The name stays, since it is that of a sweep's column."""
    from workbench.analysis.words import ALL_MEASURES

    label = ALL_MEASURES[name].label if name in ALL_MEASURES else name
    return name if label.removeprefix("number of ") == name else f"{label}: {name}"


def shown(measures: Mapping[str, object], name: str) -> str:
    value = measures[name]
    if not isinstance(value, float):
        return str(value)
    number = f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return f"> {number}" if measures.get(name + LOWER_BOUND) else number


def plain(measures: Any) -> Measures:
    """The measures as Python's own numbers and texts. The parts of a compound name are joined by ``_``."""
    if not hasattr(measures, "items"):
        raise InputError(f"measures come as a mapping or a Series of names and values, not {type(measures).__name__}")
    named = {"_".join(map(str, key)) if isinstance(key, tuple) else str(key): each for key, each in measures.items()}
    # By its name, since importing the class would load SciPy into every worker.
    flags = {name + LOWER_BOUND: True for name, value in named.items() if type(value).__name__ == "MoreThan"}
    return {name: _scalar(name, value) for name, value in named.items()} | flags


def _scalar(name: str, value: Any) -> float | str | None:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if type(value).__name__ == "NAType":
        return None
    raise InputError(f"measure {name}: expected one number or text, not {type(value).__name__}")


def recorded(outputs: Iterable[Mapping[str, Any]]) -> Measures:
    """All that an executed notebook recorded."""
    measures: Measures = {}
    for output in outputs:
        for name, value in json.loads(output.get("metadata", {}).get(_KEY, {}).get("json", "{}")).items():
            if repr(measures.setdefault(name, value)) != repr(value):
                raise InputError(f"measure {name} is recorded twice, as {measures[name]!r} and as {value!r}")
    return measures


@dataclass(frozen=True)
class Results:
    """A row for each point, and how many of them were kept from an earlier run."""

    table: pa.Table
    parameters: list[str]
    kept: int
    warnings: list[str]

    @property
    def errors(self) -> list[str]:
        return [each for each in self.table["error"].to_pylist() if each]

    @property
    def measures(self) -> list[str]:
        others = (*self.parameters, *OWN_COLUMNS)
        return [name for name in self.table.column_names if name not in others and not name.endswith(LOWER_BOUND)]


def table_of(points: list[Point], entries: list[Mapping[str, Any]]) -> pa.Table:
    columns = {name: _column(point[name] for point in points) for name in points[0]}
    names = dict.fromkeys(name for entry in entries for name in entry["measures"])
    for name in names:
        measure = name.removesuffix(LOWER_BOUND)
        title = f"{measure}_measured" if measure in points[0] or measure in OWN_COLUMNS else measure
        absent = None if name == measure else False
        columns[title + name.removeprefix(measure)] = _column(entry["measures"].get(name, absent) for entry in entries)
    columns["status"] = pa.array(["failed" if entry["error"] else "ok" for entry in entries])
    columns["error"] = pa.array([entry["error"] for entry in entries], pa.string())
    if any(entry["notebook"] for entry in entries):
        columns["notebook"] = pa.array([entry["notebook"] for entry in entries])
    return pa.table(columns)


def _column(values: Iterable[Any]) -> pa.Array:
    """A column of one plain type. Lists, objects and mixed values become text."""
    cells = [each.item() if getattr(each, "ndim", None) == 0 else each for each in values]
    kinds = {type(each) for each in cells if each is not None}
    if kinds in ({bool}, {str}) or kinds <= {int, float}:
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells)
    return pa.array([None if each is None else _text(each) for each in cells], pa.string())


def _text(value: object) -> str:
    with suppress(TypeError):
        if isinstance(value, list | tuple | dict):
            return json.dumps(value, ensure_ascii=False)
    if callable(value) and not hasattr(value, "__name__"):
        rule = describe_code(value)
        return f"{rule['name']}({', '.join(f'{name}={each}' for name, each in rule['settings'].items())})"
    return str(getattr(value, "__name__", value))
