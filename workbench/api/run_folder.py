"""A run on disk: a Parquet file for each table, and ``run.json``."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as parquet

from workbench.api.verdicts.summary import summarise_workloads
from workbench.model.errors import InputError
from workbench.model.folders import OutputFolder
from workbench.model.real_waits import real_waits_summary
from workbench.model.tables import ATTRIBUTION, FORMAT, LATER_COLUMNS, LATER_TABLES, SCHEMAS, schema_of

_REQUIRED: dict[str, tuple[type, ...]] = {"end": (int, float), "policy": (dict,), "summary": (dict,)}

_MOST_REASONS, _MOST_EXAMPLES = 10, 5


def file_names(*, attributed: bool) -> list[str]:
    return [f"{name}.parquet" for name in SCHEMAS if attributed or name not in ATTRIBUTION]


def bare_columns(file: Path) -> set[str]:
    """The columns of a Parquet file without metadata, as we write one and pandas does not. Of any other, none."""
    try:
        schema = parquet.read_schema(file)
    except pa.ArrowException:
        return set()
    return set() if schema.metadata else set(schema.names)


class RunFolder(OutputFolder):
    record, format, names = "run.json", FORMAT, tuple(file_names(attributed=True))

    def is_record(self, fields: Mapping[str, Any]) -> bool:
        return super().is_record(fields) and fields.keys() >= _REQUIRED.keys()

    def looks_like_ours(self, file: Path) -> bool:
        return bare_columns(file).union(LATER_COLUMNS) == {*SCHEMAS[file.stem].names, *LATER_COLUMNS}

    def save(self, tables: Mapping[str, pa.Table], info: Mapping[str, Any]) -> None:
        # Without Arrow's own schema in the file, dictionary columns read back as plain text.
        write = partial(parquet.write_table, store_schema=False)
        with self.locked():
            self.write(info, {f"{name}.parquet": partial(write, table) for name, table in tables.items()})

    def load(self) -> tuple[dict[str, pa.Table], dict[str, Any]]:
        path = self.path / self.record
        try:
            info = _checked(json.loads(path.read_bytes()))
            checksums = info.pop("files", None)
            attributed = "waits.parquet" in checksums if checksums else (self.path / "waits.parquet").exists()
            tables = {}
            for name in file_names(attributed=attributed):
                path = self.path / name
                is_there = name in checksums if checksums else path.exists() and self.looks_like_ours(path)
                if is_there or path.stem not in LATER_TABLES:
                    tables[path.stem] = _table(path, checksums)
        except FileNotFoundError:
            raise InputError(f"{path}: no such file, so {self.path} is not a whole run folder") from None
        except json.JSONDecodeError as error:
            raise InputError(f"{path}: this file is damaged or cut short: {error}") from None
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{path}: {error}") from None
        if conflict := _conflict(tables, info["summary"]):
            raise InputError(f"{self.path}: this folder mixes different runs: {conflict}")
        return tables, info


def _checked(info: object) -> dict[str, Any]:
    if not isinstance(info, dict) or info.get("format") != FORMAT:
        raise ValueError(f"format: this version of workbench reads format {FORMAT}")
    for name, forms in (_REQUIRED | ({"files": (dict,)} if "files" in info else {})).items():
        if not isinstance(info.get(name), forms):
            raise ValueError(f"{name}: this field is missing or damaged")
    for name in ("pods", "scheduled", "attempts"):
        if not isinstance(info["summary"].get(name), int):
            raise ValueError(f"summary.{name}: this field is missing or damaged")
    return info


def _table(path: Path, checksums: Mapping[str, str] | None) -> pa.Table:
    # In Arrow's own memory: its threads can abort the process if they let go of Python's while that is exiting.
    with pa.OSFile(str(path)) as file:
        content = file.read_buffer()
    if checksums and checksums.get(path.name) != hashlib.sha256(content).hexdigest():
        raise ValueError("this is not the file that run.json describes: it is damaged, edited, or of another run")
    table = parquet.ParquetFile(pa.BufferReader(content)).read()
    schema = schema_of(path.stem, table)
    for name in LATER_COLUMNS:
        if name in schema.names and name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), schema.field(name).type))
    return table.select(schema.names).cast(schema)


def _conflict(tables: Mapping[str, pa.Table], summary: Mapping[str, Any]) -> str | None:
    """What shows a mix even in a folder that has no checksums."""
    pods, rows = tables["pods"], len(tables["attempts"])
    counts = [
        ("pods", "pods", len(pods)),
        ("pods", "scheduled", len(pods) - pods["bound"].null_count),
        ("pods", "attempts", int(pods["attempts"].to_numpy().sum())),
        ("attempts", "attempts", rows or summary["attempts"]),  # a run may record its pods only
    ]
    for table, name, count in counts:
        if count != summary[name]:
            return f"run.json has {summary[name]:,} for {name}, and {table}.parquet has {count:,}"
    for name in ("attempts", "moves", "waits"):
        if name in tables and not np.isin(tables[name]["uid"].to_numpy(), pods["uid"].to_numpy()).all():
            return f"{name}.parquet has pods that pods.parquet lacks"
    return None


def _of_jobs(jobs: pa.Table | None) -> dict[str, Any]:
    if not jobs:
        return {}
    held: dict[str, list[str]] = {}
    for name, message in zip(jobs["job"].to_pylist(), jobs["message"].to_pylist(), strict=True):
        if message:
            held.setdefault(message, []).append(name)
    commonest = sorted(held.items(), key=lambda each: -len(each[1]))[:_MOST_REASONS]
    waiting = [{"why": why, "jobs": len(names), "examples": names[:_MOST_EXAMPLES]} for why, names in commonest]
    return {"jobs": dict(Counter(jobs["state"].to_pylist())), "jobs_waiting": waiting}


def summarise(tables: Mapping[str, pa.Table]) -> dict[str, Any]:
    """The few figures that ``run.json`` holds. They need no pandas; `Run.measures` has all the rest."""
    pods = tables["pods"]
    created, bound, attempts = (pods[name].to_numpy() for name in ("created", "bound", "attempts"))
    waits = (bound - created)[~np.isnan(bound)]
    never = pods.select(["pod", "state", "message"]).filter(np.isnan(bound)).to_pylist() if len(pods) else []
    stuck: dict[str, list[str]] = {}
    for row in never:
        if row["state"] != "ended":
            stuck.setdefault(row["message"] or "not yet tried", []).append(row["pod"])
    counts = Counter({reason: len(names) for reason, names in stuck.items()})
    endings = Counter(reason for name in ("pods", "residents") for reason in tables[name]["end_reason"].to_pylist())
    return {
        **summarise_workloads(tables, has_victims=bool(endings["preempted"] or endings["evicted"])),
        **_of_jobs(tables.get("jobs")),
        "pods": len(pods),
        "scheduled": len(waits),
        "pending": counts.total(),
        "attempts": int(attempts.sum()),
        "preempted": endings["preempted"],
        "evicted": endings["evicted"],
        # Of the pods that were bound only, so these flatter a policy that leaves pods pending.
        "bound_wait_mean": float(waits.mean()) if len(waits) else None,
        "bound_wait_median": float(np.median(waits)) if len(waits) else None,
        "bound_wait_p95": float(np.quantile(waits, 0.95)) if len(waits) else None,
        **real_waits_summary(pods),
        "stuck": [
            {"why": reason, "pods": count, "examples": stuck[reason][:_MOST_EXAMPLES]}
            for reason, count in counts.most_common(_MOST_REASONS)
        ],
    }
