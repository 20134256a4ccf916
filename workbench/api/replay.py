"""Attribution by a replay, which is trusted only if it does what the run did."""

from collections.abc import Callable
from typing import Any, TypeAlias

import pyarrow as pa

from workbench.model.errors import InputError, warn
from workbench.model.tables import ATTRIBUTION, SCHEMAS, Tables
from workbench.scheduler.framework.blame import PluginError

Arrow: TypeAlias = dict[str, pa.Table]
Replay: TypeAlias = Callable[[bool], Arrow]
"""Plays a run again to its end, and attributes its waits. The argument says whether users' filters may be asked."""

WHERE_STATE_BELONGS = (
    "a plugin, rule or controller must keep its state, random generators included, in attributes of its own, "
    "and not in a global variable or a closure"
)


def attribute(replay: Replay, run: Tables, *, own_filters: bool) -> Arrow:
    """The tables of attribution. Users' filters are asked too, unless that is seen to do harm."""
    tables = None
    if own_filters:
        try:
            tables = _faithful(run, replay(True))
            trouble = "change the run"
        except PluginError as error:
            trouble = f"fail ({error})"
    if tables is None:
        tables = _faithful(run, replay(False))
        if tables is None:
            raise InputError(
                f"a replay of this run went differently, so its waits cannot be attributed: {WHERE_STATE_BELONGS}"
            )
        if own_filters:
            remark = f"your plugins' filters {trouble} if asked between attempts, so each refusal stands until the next"
            run.info["warnings"].append(remark)
            warn(remark)
    return {name: tables[name] for name in ATTRIBUTION}


def _faithful(run: Tables, replayed: Arrow) -> Arrow | None:
    """The replay, if it did the same. What happens at the very end takes no time, and a run may stop amid it."""

    def before_end(tables: Arrow, name: str, time: str, *columns: str) -> Any:
        table = tables[name].select([time, "uid", *columns])
        schema = pa.schema([SCHEMAS[name].field(column) for column in table.column_names])
        return table.filter(table[time].to_numpy() < run.end).cast(schema)

    compared = [("pods", "bound", "node")]
    if run.info["recorded"] == "all":
        compared += [("moves", "time", "queue"), ("attempts", "finished", "rejectors")]
    same = all(before_end(run._arrow, *each).equals(before_end(replayed, *each)) for each in compared)
    return replayed if same else None
