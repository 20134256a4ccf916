"""A sweep's table: a row for each point."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from workbench.studies.sweeps.grid import OWN_COLUMNS, Point
from workbench.studies.sweeps.measures import LOWER_BOUND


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
    return str(getattr(value, "__name__", value))
