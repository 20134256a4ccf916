"""The verdicts of one run beside those of another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from workbench.model.tables import SCHEMAS
from workbench.model.verdicts import WORST_FIRST, Row

if TYPE_CHECKING:
    import pandas as pd

_BEFORE = {"verdict_before": pa.string(), "desired_before": pa.int64(), "ready_before": pa.int64()}


def beside(rows: Iterable[Row], baseline: Iterable[Row]) -> list[Row]:
    """Each row, with what the baseline has for that workload. Of several that bore one name, the last counts."""
    before = {(row["kind"], row["workload"]): row for row in baseline}
    latest = {(row["kind"], row["workload"]): row for row in rows}
    return [
        row | {name: before.get(key, {}).get(name.removesuffix("_before")) for name in _BEFORE}
        for key, row in latest.items()
    ]


def is_worse(row: Row) -> bool:
    """For a row from `beside`: a worse verdict, or more pods lacking."""
    if row["verdict"] == "ok" or row["verdict_before"] in (None, "ok"):
        return bool(row["verdict"] != "ok")
    sank = WORST_FIRST.index(row["verdict"]) < WORST_FIRST.index(row["verdict_before"])
    return sank or bool(row["desired"] - row["ready"] > row["desired_before"] - row["ready_before"])


def as_frame(rows: list[Row], *flags: str) -> pd.DataFrame:
    """For rows from `beside`. ``flags`` are further columns, of true or false."""
    schema = pa.schema([*SCHEMAS["workloads"], *_BEFORE.items(), *((name, pa.bool_()) for name in flags)])
    return pa.Table.from_pylist(rows, schema).to_pandas()
