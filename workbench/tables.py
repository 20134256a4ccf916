"""A run's tables and their files. ``docs/running.md`` describes each column."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import pyarrow.parquet as parquet

from workbench.objects.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
QUEUES = ("active", "backoff", "unschedulable", "gated")
CAUSES = ("ignored", "unseen", "gated", "no_room", "held", "asleep", "backoff", "behind", "cycle", "permit", "binding")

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
}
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
ATTRIBUTION = ("waits", "groups", "rooms")
"""The tables that a run has only on request."""


def table_amounts(amounts: Mapping[str, int]) -> dict[str, float]:
    """The scheduler's units as the tables have them: cpu in cores."""
    return {name: amount / 1000 if name == "cpu" else float(amount) for name, amount in amounts.items()}


class Tables:
    """The record of one run, simulated or real.

    ``info`` is the content of ``run.json``: ``format``, ``source`` (``model`` or ``lab``), ``policy``, ``seed``,
    ``end``, ``ended_by``, ``summary``, ``scenario`` (what the scenario says of itself), ``warnings`` and ``versions``.
    """

    def __init__(self, tables: Mapping[str, pa.Table], info: Mapping[str, Any]) -> None:
        self._arrow = dict(tables)
        self.info = {"format": FORMAT, **info}

    @property
    def end(self) -> float:
        """When the run ended, in seconds."""
        return float(self.info["end"])

    @property
    def summary(self) -> dict[str, Any]:
        return dict(self.info["summary"])

    def _frame(self, name: str) -> pd.DataFrame:
        table, schema = self._arrow[name], SCHEMAS[name]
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

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the run folder, whole or not at all. Other files in the folder are left alone."""
        target = Path(folder)
        try:
            target.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".writing-", dir=target) as scratch:
                self._write(Path(scratch), target)
        except OSError as error:
            raise InputError(f"{target}: cannot write the run there: {error.strerror or error}") from None

    def _write(self, scratch: Path, target: Path) -> None:
        def write(name: str) -> None:
            # Without Arrow's own schema in the file, dictionary columns read back as plain text.
            parquet.write_table(self._arrow[name], scratch / f"{name}.parquet", store_schema=False)

        with ThreadPoolExecutor() as pool:
            list(pool.map(write, self._arrow))
        (scratch / "run.json").write_text(json.dumps(self.info, indent=2) + "\n", encoding="utf-8")
        # run.json vouches for the tables beside it, so it is the first to go and the last to come.
        (target / "run.json").unlink(missing_ok=True)
        for name in SCHEMAS:
            if name in self._arrow:
                os.replace(scratch / f"{name}.parquet", target / f"{name}.parquet")
            else:
                (target / f"{name}.parquet").unlink(missing_ok=True)
        os.replace(scratch / "run.json", target / "run.json")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a run folder. It needs none of the code that made it."""
        path = Path(folder, "run.json")
        try:
            info = json.loads(path.read_bytes())
            if not isinstance(info, dict) or info.get("format") != FORMAT:
                raise ValueError(f"format: this version of workbench reads format {FORMAT}")
            tables, attributed = {}, Path(folder, "waits.parquet").exists()
            for name, schema in SCHEMAS.items():
                path = Path(folder, f"{name}.parquet")
                if name not in ATTRIBUTION or attributed:
                    tables[name] = parquet.ParquetFile(path).read().select(schema.names).cast(schema)
        except FileNotFoundError:
            raise InputError(f"{path}: no such file, so {folder} is not a whole run folder") from None
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{path}: {error}") from None
        return cls(tables, info)
