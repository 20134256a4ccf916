"""A run's tables. ``docs/running.md`` describes each column."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.model import real_waits

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
QUEUES = ("active", "backoff", "unschedulable", "gated")
ADMISSION_CAUSES = ("quota", "order", "gated")
CAUSES = (
    *("ignored", "unseen", *ADMISSION_CAUSES),
    *("no_room", "held", "asleep", "backoff", "behind", "cycle", "permit", "binding"),
)

_TEXT, _INTEGER, _REAL = pa.string(), pa.int64(), pa.float64()
_SECONDS = _REAL
_LABELS, _AMOUNTS = pa.map_(_TEXT, _TEXT), pa.map_(_TEXT, _REAL)

_POD = {
    "uid": _INTEGER,
    "pod": _TEXT,
    "created": _SECONDS,
    "bound": _SECONDS,
    "ended": _SECONDS,
    "node": _TEXT,
    "attempts": _INTEGER,
    # Where it was when the run ended: one of QUEUES, in_flight, ignored (no profile serves it), running or ended.
    "state": _TEXT,
    "end_reason": _TEXT,  # completed, failed, deleted, preempted or evicted
    "message": _TEXT,  # why a pod that was never bound is waiting
    "in_flight_since": _SECONDS,  # the pop of an attempt that the end of the run cut short
    "priority": _INTEGER,
    "profile": _TEXT,
    "runtime": _SECONDS,
    "cpu": _REAL,  # cores
    "memory": _REAL,  # bytes
    "requests": _AMOUNTS,  # cpu in cores
    "labels": _LABELS,
    "devices": _TEXT,  # the GPU of its share and the devices of its claims, joined by commas
    "owner": _TEXT,  # the top-level one, as Kind/namespace/name
    "job_uid": _INTEGER,
}
LATER_COLUMNS = ("devices", "owner", "job_uid")
"""A stored run may lack these, and then has them empty."""
SCHEMAS = {
    "pods": pa.schema(_POD),
    "residents": pa.schema(_POD),  # pods that were never pending
    # A change of allocatable, labels or cordon ends a node's row and starts another.
    "nodes": pa.schema(
        {
            "node": _TEXT,
            "start": _SECONDS,
            "end": _SECONDS,
            "unschedulable": pa.bool_(),
            "cpu": _REAL,
            "memory": _REAL,
            "allocatable": _AMOUNTS,
            "labels": _LABELS,
        }
    ),
    "attempts": pa.schema(
        {
            "uid": _INTEGER,
            "pod": _TEXT,
            "time": _SECONDS,  # popped
            "result": _TEXT,
            "node": _TEXT,  # the node chosen, even if a later step failed
            "message": _TEXT,
            "rejectors": _TEXT,  # plugin names, sorted and joined by commas
            "nominated": _TEXT,
            "victims": _INTEGER,  # null if no preemption was tried
            "api_calls": _INTEGER,
            "decided": _SECONDS,  # a node was chosen, or PostFilter ended
            "released": _SECONDS,  # the loop was free for the next pod
            "finished": _SECONDS,  # bound, or requeued
            "permit_wait": _SECONDS,  # null if it did not wait
            "permit_result": _TEXT,  # Success or Unschedulable
        }
    ),
    "moves": pa.schema({"uid": _INTEGER, "pod": _TEXT, "time": _SECONDS, "queue": _TEXT, "event": _TEXT}),
    "workloads": pa.schema(
        {
            **dict.fromkeys(["kind", "workload", "verdict", "cause", "reason"], _TEXT),
            **dict.fromkeys(["desired", "ready"], _INTEGER),
            **dict.fromkeys(["created", "started", "finished"], _SECONDS),
        }
    ),
    "jobs": pa.schema(
        {
            "uid": _INTEGER,
            **dict.fromkeys(["kind", "job", "tenant", "queue", "state", "message"], _TEXT),
            **dict.fromkeys(["created", "admitted", "started", "finished", "runtime", "estimate"], _SECONDS),
            **dict.fromkeys(["pods", "priority", "preemptions"], _INTEGER),
            "work_lost": _SECONDS,
            "requests": _AMOUNTS,  # of all its pods together
            "labels": _LABELS,
        }
    ),
    "job_states": pa.schema(
        {
            "uid": _INTEGER,
            **dict.fromkeys(["job", "state", "flavors"], _TEXT),
            **dict.fromkeys(["start", "end", "work_lost"], _SECONDS),
        }
    ),
    "tenants": pa.schema(
        {
            **dict.fromkeys(["kind", "tenant", "parent"], _TEXT),
            **dict.fromkeys(["start", "end", "weight"], _REAL),
            "quota": _AMOUNTS,
        }
    ),
    "job_waits": pa.schema({"uid": _INTEGER, "job": _TEXT, "cause": _TEXT, "seconds": _SECONDS}),
    "waits": pa.schema(
        {
            "uid": _INTEGER,
            "pod": _TEXT,
            "cause": _TEXT,  # one of CAUSES
            "seconds": _SECONDS,
            "room_existed": pa.bool_(),
            "plugin": _TEXT,  # for no_room: plugin names, sorted and joined by commas
            "event": _TEXT,  # for asleep: what ended the sleep
        }
    ),
    # Waiting pods that the filters cannot tell apart form a group, and share its rows of rooms.
    "groups": pa.schema({"uid": _INTEGER, "group": _INTEGER, "start": _SECONDS, "end": _SECONDS}),
    "rooms": pa.schema(
        {
            "group": _INTEGER,
            "start": _SECONDS,
            "end": _SECONDS,
            "room": _TEXT,  # free, held or none
            "plugin": _TEXT,
            "held_by": _TEXT,
            "taken_by": _TEXT,  # the pod that ended a span of free room
        }
    ),
}
ATTRIBUTION = ("waits", "groups", "rooms", "job_waits")
"""The tables that a run has only on request."""
LATER_TABLES = ("workloads", "jobs", "job_states", "tenants", "job_waits")
"""A stored run may lack these, and then has them empty."""


def schema_of(name: str, table: pa.Table) -> pa.Schema:
    """With the column that only a replay has, if this table has it."""
    extra = real_waits.COLUMN
    return SCHEMAS[name].append(extra) if extra.name in table.column_names else SCHEMAS[name]


def table_amounts(amounts: Mapping[str, int]) -> dict[str, float]:
    """The scheduler's units as the tables have them: cpu in cores."""
    return {name: amount / 1000 if name == "cpu" else float(amount) for name, amount in amounts.items()}


class Columns:
    """Tables of one schema, end to end, with each column as a NumPy attribute that is made on first use.

    A missing number is NaN, a missing text is None, and a column of maps is a dict with an array for each key.
    The measures of 250 pods take a fifth as long on these as on DataFrames.
    """

    def __init__(self, run: Tables, *names: str) -> None:
        self._schema = SCHEMAS[names[0]]
        self._tables = [run._arrow[name] for name in names]

    def __len__(self) -> int:
        return sum(map(len, self._tables))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        kind = self._schema.field(name).type
        chunks = [chunk for table in self._tables for chunk in table[name].chunks if len(chunk)]
        chunks = [chunk if chunk.type == kind else chunk.cast(kind) for chunk in chunks] or [pa.array([], kind)]
        vars(self)[name] = _as_numpy(pa.concat_arrays(chunks))
        return vars(self)[name]


def _as_numpy(column: pa.Array) -> Any:
    if pa.types.is_map(column.type):
        import pyarrow.compute as pc

        return {key.as_py(): _as_numpy(pc.map_lookup(column, key, "first")) for key in column.keys.unique()}
    if column.type == _TEXT:
        # Rows share the few texts that recur, as there may be millions.
        encoded = column.dictionary_encode(null_encoding="encode")
        return np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()]
    return column.to_numpy(zero_copy_only=False)


class Tables:
    """The record of one run, simulated or real.

    ``info`` is the content of ``run.json``: ``format``, ``source`` (``model`` or ``lab``), ``policy``, ``seed``,
    ``end``, ``ended_by``, ``summary``, ``scenario`` (what the scenario says of itself), ``warnings`` and ``versions``.
    """

    def __init__(self, tables: Mapping[str, pa.Table], info: Mapping[str, Any]) -> None:
        self._arrow = dict(tables)
        for name in LATER_TABLES:
            if name not in tables and (name not in ATTRIBUTION or "waits" in tables):
                self._arrow[name] = SCHEMAS[name].empty_table()
        self.info = {"format": FORMAT, **info}

    @property
    def end(self) -> float:
        """When the run ended, in seconds."""
        return float(self.info["end"])

    @property
    def summary(self) -> dict[str, Any]:
        return dict(self.info["summary"])

    def _frame(self, name: str) -> pd.DataFrame:
        table = self._arrow[name]
        schema = schema_of(name, table)
        if name == "attempts":
            # A few long messages recur in up to millions of rows.
            message = schema.get_field_index("message")
            schema = schema.set(message, table.schema.field("message"))
            return table.select(schema.names).cast(schema).to_pandas(categories=["message"])
        table = table.select(schema.names).cast(schema)
        return table.to_pandas(maps_as_pydicts="strict")

    @cached_property
    def pods(self) -> pd.DataFrame:
        """A row for each pod that was ever pending."""
        return self._frame("pods")

    @cached_property
    def residents(self) -> pd.DataFrame:
        """A row for each pod that began on a node."""
        return self._frame("residents")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A row for each span of time in which a node existed unchanged."""
        return self._frame("nodes")

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """A row for each finished scheduling attempt, in pop order."""
        return self._frame("attempts")

    @cached_property
    def moves(self) -> pd.DataFrame:
        """A row for each entry into a queue."""
        return self._frame("moves")

    @cached_property
    def workloads(self) -> pd.DataFrame:
        """A row for each top-level owner of pods, with its verdict."""
        return self._frame("workloads")

    @cached_property
    def jobs(self) -> pd.DataFrame:
        """A row for each Job, and for all else that stood in a queue of jobs."""
        return self._frame("jobs")

    @cached_property
    def job_states(self) -> pd.DataFrame:
        """A row for each span of time that a job spent in one state."""
        return self._frame("job_states")

    @cached_property
    def tenants(self) -> pd.DataFrame:
        """A row for each span of time in which a Namespace, ClusterQueue or Cohort had one weight and quota."""
        return self._frame("tenants")
