"""A sweep from start to end: find what is missing, run it, and write the table."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm.auto import tqdm

from workbench.objects.errors import InputError, warn
from workbench.reports.files import write_whole
from workbench.reports.origins import digest, versions
from workbench.reports.provenance import describe
from workbench.sweeps.cluster import outcomes, pickled
from workbench.sweeps.fingerprint import fingerprint
from workbench.sweeps.folder import INDEX, RESULTS, Folder, name_of
from workbench.sweeps.grid import OWN_COLUMNS, Grid, Point
from workbench.sweeps.inputs import files_named
from workbench.sweeps.jobs import Job
from workbench.sweeps.measures import LOWER_BOUND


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


def run(
    job: Job, grid: Grid, out: Path, *, inputs: Sequence[str | PathLike[str]], scheduler: str | None, progress: bool
) -> Results:
    points = job.points(grid)
    pickled((job, points))
    points_by_name = {name_of(point): point for point in points}
    arguments = {name: job.arguments(point) for name, point in points_by_name.items()}
    for each in inputs:
        if not Path(each).exists():
            raise InputError(f"input {each}: No such file or directory")
    folder = Folder(out, digest([job.identity(), job.folder, versions(), _installed()]))
    common = job.files() | files_named([Path(each).resolve() for each in inputs], job.folder)
    files = {
        name: {file for file in common | files_named(each, job.folder) if not folder.owns(file)}
        for name, each in arguments.items()
    }
    keys = {name: fingerprint(sorted(each.items())) for name, each in arguments.items()}
    entries = {name: entry for name in keys if (entry := folder.finished(name, keys[name], files[name]))}
    missing = {name: each for name, each in arguments.items() if name not in entries}
    before = {name: folder.states(files[name]) for name in missing}
    with (
        outcomes(job, missing, set().union(*files.values()), scheduler) as finishing,
        _bar(len(keys), len(entries), progress) as bar,
    ):
        folder.begin({"of": job.title, "parameters": list(points[0]), "versions": versions()})
        for name, outcome in finishing:
            entries[name] = folder.store(name, keys[name], outcome, before[name])
            bar.update()
    raised = list(dict.fromkeys(text for name in keys for text in entries[name]["warnings"]))
    table = _table(list(points_by_name.values()), [entries[name] for name in keys])
    for text in raised[:10]:
        warn(text)
    return Results(table, list(points[0]), len(keys) - len(missing), raised)


def publish(job: Job, results: Results, out: Path) -> None:
    from workbench.sweeps.index import index

    parquet = io.BytesIO()
    pq.write_table(results.table, parquet)
    write_whole(out / RESULTS, parquet.getvalue())
    values = {name: list(dict.fromkeys(results.table[name].to_pylist())) for name in results.parameters}
    write_whole(out / INDEX, index(job.title, results, describe(values, (), Path())))


def _installed() -> list[str]:
    return sorted({f"{each.name} {each.version}" for each in distributions()})


def _bar(total: int, done: int, shown: bool) -> Any:
    seconds = 0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    bar = tqdm(total=total, unit="point", disable=not shown, mininterval=seconds)
    # A notebook stores the bar's first state, which must not depend on what an earlier run left.
    bar.n = bar.initial = bar.last_print_n = done
    return bar


def _table(points: list[Point], entries: list[Mapping[str, Any]]) -> pa.Table:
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
