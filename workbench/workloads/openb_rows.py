"""The rows of the openb trace's two tables."""

import re
from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

from workbench.inputs.parsers.delimited import Row, read_rows, require_columns
from workbench.model.errors import InputError
from workbench.model.units import SECOND, Nanoseconds
from workbench.workloads.load import refuse_too_many
from workbench.workloads.manifests import GPU, MEBIBYTE, PODS_PER_NODE, Amounts
from workbench.workloads.openb_files import NO_TIMES
from workbench.workloads.options import label_value

_TIMES = ("creation_time", "deletion_time", "scheduled_time")
_QOS = {name.lower(): name for name in ("LS", "BE", "Burstable", "Guaranteed")}
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?")
_LARGEST = 4e9  # as seconds, 126 years


class TraceNode(NamedTuple):
    name: str
    capacity: Amounts
    model: str


class TracePod(NamedTuple):
    name: str
    created: Nanoseconds
    runtime: Nanoseconds
    requests: Amounts
    shares_a_gpu: bool
    models: tuple[str, ...]
    """The GPU models that it accepts; empty for any."""
    qos: str


def read_nodes(path: str | PathLike[str]) -> list[TraceNode]:
    rows = _named_rows(path, ["sn", "cpu_milli", "memory_mib", "gpu", "model"], "nodes")
    return [
        TraceNode(
            row["sn"], _amounts(row, "gpu", PODS_PER_NODE), "".join(_labels(row, "model", [row["model"].upper()]))
        )
        for row in rows
    ]


def read_pods(path: str | PathLike[str]) -> list[TracePod]:
    """In order of creation, then of name."""
    rows = _named_rows(path, ["name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"], "pods")
    table = rows[0].table
    if not any("time" in column for column in table.places):
        raise InputError(f"{table.source}: there is no column 'creation_time'; {NO_TIMES}")
    require_columns(table.header, [*_TIMES, "gpu_spec", "qos"], table.source)
    return sorted(map(_pod, rows), key=lambda pod: (pod.created, pod.name))


def _named_rows(path: str | PathLike[str], columns: Sequence[str], what: str) -> list[Row]:
    """Rows that each have a name of their own, in the first of ``columns``."""
    rows = read_rows(path, columns)
    lines: dict[str, int] = {}
    if not rows:
        raise InputError(f"{path}: there are no {what} under the header")
    refuse_too_many(len(rows), what, f"take a part of {path}")
    for row in rows:
        if not _NAME.fullmatch(name := row[columns[0]]):
            rule = "up to 63 small letters and digits, with - and . only inside"
            raise row.error(columns[0], f"{name!r} is not a name: {rule}")
        if name in lines:
            raise row.error(columns[0], f"{name!r} is used twice; the first is on line {lines[name]}")
        lines[name] = row.line
    return rows


def _pod(row: Row) -> TracePod:
    start = "creation_time" if row.blank("scheduled_time") else "scheduled_time"
    runtime = _time(row, "deletion_time") - _time(row, start)
    if runtime < 0:
        raise row.error("deletion_time", f"{row['deletion_time']} is before the {start}, {row[start]}")
    requests = _amounts(row, "num_gpu", 1)
    return TracePod(
        name=row["name"],
        created=_time(row, "creation_time"),
        runtime=runtime,
        requests=requests,
        shares_a_gpu=requests[GPU] == 1 and _number(row, "gpu_milli") < 1000,
        models=_labels(row, "gpu_spec", row["gpu_spec"].upper().split("|")),
        qos="".join(_labels(row, "qos", [_QOS.get(row["qos"].lower(), row["qos"])])),
    )


def _amounts(row: Row, gpus: str, pods: int) -> Amounts:
    memory = round(_number(row, "memory_mib") * MEBIBYTE)
    return {"cpu": _whole(row, "cpu_milli"), "memory": memory, GPU: _whole(row, gpus), "pods": pods}


def _labels(row: Row, column: str, values: Sequence[str]) -> tuple[str, ...]:
    try:
        return () if row.blank(column) else tuple(sorted({label_value(each.strip()) for each in values}))
    except InputError as error:
        raise row.error(column, error) from None


def _number(row: Row, column: str) -> float:
    if not 0 <= (value := row.number(column)) <= _LARGEST:
        raise row.error(column, f"{row[column]} is {'negative' if value < 0 else f'past the limit of {_LARGEST:,.0f}'}")
    return value


def _whole(row: Row, column: str) -> int:
    if not (value := _number(row, column)).is_integer():
        raise row.error(column, f"{row[column]} is not a whole number")
    return int(value)


def _time(row: Row, column: str) -> Nanoseconds:
    return round(_number(row, column) * 10**6) * (SECOND // 10**6)
