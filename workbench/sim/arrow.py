"""From the recorder's lists to the Arrow columns of a run's tables."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from math import nan
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.model.tables import SCHEMAS, table_amounts
from workbench.model.units import SECOND, Nanoseconds


def column(table: str, name: str, values: Any) -> pa.Array:
    """An Arrow array keeps its type, so that texts that recur stay dictionary-encoded."""
    if isinstance(values, pa.Array):
        return values
    kind = SCHEMAS[table].field(name).type
    empty = isinstance(values, list) and not any(values) and values.count(None) == len(values)
    return pa.nulls(len(values), kind) if empty else pa.array(values, kind)


def table(name: str, columns: Mapping[str, Any]) -> pa.Table:
    return pa.table({each: column(name, each, columns[each]) for each in SCHEMAS[name].names})


def amount_columns(table: str, name: str, rows: Sequence[Mapping[str, int]]) -> dict[str, pa.Array]:
    """Cores, memory and all resources together. Rows that are alike are mostly one object."""
    ids = list(map(id, rows))
    by_id, (kept, codes) = dict(zip(ids, rows, strict=True)), distinct(ids)
    amounts = [table_amounts(by_id[each]) for each in kept]
    columns = {
        "cpu": [row.get("cpu", 0.0) for row in amounts],
        "memory": [row.get("memory", 0.0) for row in amounts],
        name: [sorted(row.items()) for row in amounts],
    }
    return {each: column(table, each, values).take(codes) for each, values in columns.items()}


def seconds(times: Iterable[Nanoseconds | None]) -> pa.Array:
    values = np.array([nan if time is None else time / SECOND for time in times], float)
    return pa.array(values, mask=np.isnan(values))


def dictionary(texts: Sequence[str]) -> pa.Array:
    """Rows that are taken from this hold no copies of the texts."""
    return pa.array(texts, pa.string()).dictionary_encode()


def distinct(values: Sequence[Hashable]) -> tuple[list[Any], Any]:
    """The distinct values, and each value's place among them."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.fromiter(map(places.__getitem__, values), np.int64, len(values))
