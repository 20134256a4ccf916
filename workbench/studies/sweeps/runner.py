"""A sweep from start to end: find what is missing, run it, and write the table."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.metadata import distributions
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from tqdm.auto import tqdm

from workbench.model.errors import InputError, warn
from workbench.studies.reports.origins import digest, named_paths, versions
from workbench.studies.reports.provenance import describe
from workbench.studies.sweeps import local
from workbench.studies.sweeps.fingerprint import fingerprint
from workbench.studies.sweeps.folder import INDEX, RESULTS, Folder, name_of
from workbench.studies.sweeps.grid import Grid, Point
from workbench.studies.sweeps.inputs import files_named
from workbench.studies.sweeps.jobs import Job, Outcome, pickled
from workbench.studies.sweeps.results import Results, table_of


def run(
    job: Job,
    grid: Grid,
    out: Path,
    *,
    inputs: Sequence[str | PathLike[str]],
    scheduler: str | None,
    progress: bool,
    publish: bool = True,
) -> Results:
    """With ``publish``, the table and its index are written too."""
    points = job.points(grid)
    pickled((job, points))
    for each in inputs:
        if not Path(each).exists():
            raise InputError(f"input {each}: No such file or directory")
    about = {"of": job.title, "parameters": list(points[0]), "versions": versions()}
    folder = Folder(out, digest([job.identity(), job.folder, about["versions"], _installed()]))
    points_by_name = {name_of(point): point for point in points}
    arguments = {name: job.arguments(point) for name, point in points_by_name.items()}
    common = job.files() | files_named([Path(each).resolve() for each in inputs], job.folder)
    files = {
        name: {file for file in common | files_named(each, job.folder) if not folder.owns(file)}
        for name, each in arguments.items()
    }
    keys = {name: fingerprint(sorted(each.items())) for name, each in arguments.items()}
    named = [job.folder / text for text in set(named_paths(list(arguments.values()))) if "\0" not in text]
    with folder.claimed([*inputs, *named]):
        entries = {name: entry for name in keys if (entry := folder.finished(name, keys[name], files[name]))}
        missing = {name: each for name, each in arguments.items() if name not in entries}
        before = {name: folder.states(files[name]) for name in missing}
        with (
            _outcomes(job, missing, set().union(*files.values()), scheduler) as finishing,
            _bar(len(keys), len(entries), progress) as bar,
        ):
            # The old table and index go now, so that an interrupted sweep leaves none that looks current.
            folder.write(about, {})
            for name, outcome in finishing:
                entries[name] = folder.store(name, keys[name], outcome, before[name])
                bar.update()
        raised = list(dict.fromkeys(text for name in keys for text in entries[name]["warnings"]))
        table = table_of(list(points_by_name.values()), [entries[name] for name in keys])
        results = Results(table, list(points[0]), len(keys) - len(missing), raised)
        if publish:
            folder.write(about, {RESULTS: partial(pq.write_table, table), INDEX: _index(job, results)})
    for text in raised[:10]:
        warn(text)
    return results


def _outcomes(
    job: Job, points: Mapping[str, Point], files: set[Path], scheduler: str | None
) -> AbstractContextManager[Iterator[tuple[str, Outcome]]]:
    """Gives each point's name and outcome as it finishes."""
    if not points:
        return nullcontext(iter(()))
    if not scheduler:
        return local.outcomes(job, points)
    from workbench.studies.sweeps import cluster

    return cluster.outcomes(job, points, files, scheduler)


def _index(job: Job, results: Results) -> bytes:
    from workbench.studies.sweeps.index import index

    values = {name: list(dict.fromkeys(results.table[name].to_pylist())) for name in results.parameters}
    return index(job.title, results, describe(values, (), Path()))


def _installed() -> list[str]:
    return sorted({f"{each.name} {each.version}" for each in distributions()})


def _bar(total: int, done: int, shown: bool) -> Any:
    seconds = 0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    bar = tqdm(total=total, unit="point", disable=not shown, mininterval=seconds)
    # A notebook stores the bar's first state, which must not depend on what an earlier run left.
    bar.n = bar.initial = bar.last_print_n = done
    return bar
