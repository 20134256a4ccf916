"""A sweep from start to end: find what is missing, run it, and write the table."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from importlib.metadata import distributions
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from workbench.api.policy import Policy
from workbench.api.progress import Progress
from workbench.model.errors import InputError, warn
from workbench.model.scenario import Scenario
from workbench.studies.reports.origins import digest, fingerprint, named_paths, versions
from workbench.studies.sweeps import local
from workbench.studies.sweeps.folder import INDEX, RESULTS, Folder, name_of
from workbench.studies.sweeps.grid import Grid, Point, SweepFile, axes_of
from workbench.studies.sweeps.inputs import files_named
from workbench.studies.sweeps.jobs import FunctionJob, Job, NotebookJob, Outcome, pickled
from workbench.studies.sweeps.policies import PolicyJob
from workbench.studies.sweeps.results import Results, table_of

Inputs = Sequence[str | PathLike[str]]


def sweep(
    target: str | PathLike[str] | Callable[..., Any] | Scenario,
    grid: Mapping[str, Any] | None = None,
    *,
    policy: Policy | Mapping[str, Policy] | None = None,
    out: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    inputs: Inputs = (),
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run a notebook, a function or a policy at every point of a grid, on every core.

    Parameters
    ----------
    target
        A notebook, or a YAML file that describes a sweep of one. Or a function, which takes a point as keywords and
        returns its measures: a mapping, a Series, a number or a `Run`. Or a `Scenario`, which is simulated.
    grid
        Each parameter's values. With a scenario, the names are ``seed`` and the switches of `Policy.replace`.
    policy
        The policy whose switches the grid sets, or several by name. With it, a function as ``target`` makes the
        scenario, from the grid's other names.
    out
        A folder for ``results.parquet``, ``index.html`` and the executed notebooks. With it, a second call runs only
        the points that are missing, failed or out of date.
    scheduler
        The address of an existing Dask cluster. It needs this package, but no disk in common.
    inputs
        More files or folders that the points depend on.
    progress
        By default, progress is shown in a terminal or a live notebook.

    Returns
    -------
    DataFrame
        A row for each point: its parameters, its measures, ``status`` and ``error``. A point that fails causes a
        warning, and the others go on.

    Examples
    --------
    >>> def backoff(failures, cap):
    ...     return {"seconds": min(2 ** (failures - 1), cap)}
    >>> sweep(backoff, {"failures": [1, 5], "cap": 10}, progress=False).seconds.tolist()
    [1, 10]
    """
    job, grid, inputs = prepare(target, grid or {}, policy, [inputs] if isinstance(inputs, str | PathLike) else inputs)
    with tempfile.TemporaryDirectory(prefix="wb-") as scratch:
        folder = Path(out or scratch)
        results = run(job, grid, folder, inputs=inputs, scheduler=scheduler, progress=progress, publish=bool(out))
    if errors := results.errors:
        warnings.warn(f"{len(errors)} of {len(results.table)} points failed; the first: {errors[0]}", stacklevel=2)
    return results.table.to_pandas().drop(columns=[] if out else ["notebook"], errors="ignore")


def prepare(
    target: object, grid: Grid, policy: Policy | Mapping[str, Policy] | None, inputs: Inputs
) -> tuple[Job, Grid, Inputs]:
    """The job for a target, with the grid and inputs that a sweep file adds."""
    grid = axes_of(grid)
    if isinstance(target, Scenario) or (callable(target) and policy is not None):
        return PolicyJob(target, policy), grid, inputs
    if callable(target):
        return FunctionJob(target), grid, inputs
    if not isinstance(target, str | PathLike):
        raise InputError(f"a sweep takes a notebook's path, a function or a Scenario, not {target!r}")
    if policy is not None:
        raise InputError("policy: a notebook makes its own policy, from its parameters")
    from workbench.studies.reports.notebook import Notebook

    file = SweepFile.read(Path(target))
    job = NotebookJob(Notebook.read(file.notebook), [*file.bases, Path.cwd()])
    return job, file.grid | grid, [*file.inputs, *inputs]


def run(
    job: Job, grid: Grid, out: Path, *, inputs: Inputs, scheduler: str | None, progress: bool | None, publish: bool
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
            closing(Progress(progress, at_once=True)) as display,
        ):
            # The old table and index go now, so that an interrupted sweep leaves none that looks current.
            folder.write(about, {})
            display.update(f"{len(entries):,} of {len(keys):,} points")
            for name, outcome in finishing:
                entries[name] = folder.store(name, keys[name], outcome, before[name])
                display.update(f"{len(entries):,} of {len(keys):,} points")
        raised = list(dict.fromkeys(text for name in keys for text in entries[name]["warnings"]))
        table = table_of(list(points_by_name.values()), [entries[name] for name in keys])
        results = Results(table, list(points[0]), len(keys) - len(missing), raised)
        if publish:
            from workbench.studies.sweeps.index import index

            folder.write(about, {RESULTS: partial(pq.write_table, table), INDEX: index(job.title, job.folder, results)})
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


def _installed() -> list[str]:
    return sorted({f"{each.name} {each.version}" for each in distributions()})
