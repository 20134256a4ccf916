"""``wb.sweep``."""

import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.model.errors import InputError
from workbench.model.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd

    from workbench.api.policy import Policy
    from workbench.studies.sweeps.jobs import Job


def sweep(
    target: str | PathLike[str] | Callable[..., Any] | Scenario,
    grid: Mapping[str, Any] | None = None,
    *,
    policy: "Policy | Mapping[str, Policy] | None" = None,
    out: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    inputs: Sequence[str | PathLike[str]] = (),
    progress: bool = True,
) -> "pd.DataFrame":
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
        Whether to show a progress bar.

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
    from workbench.studies.sweeps.runner import run

    job, grid, inputs = prepare(target, grid or {}, policy, [inputs] if isinstance(inputs, str | PathLike) else inputs)
    with tempfile.TemporaryDirectory(prefix="wb-") as scratch:
        folder = Path(out or scratch)
        results = run(job, grid, folder, inputs=inputs, scheduler=scheduler, progress=progress, publish=bool(out))
    if errors := results.errors:
        warnings.warn(f"{len(errors)} of {len(results.table)} points failed; the first: {errors[0]}", stacklevel=2)
    return results.table.to_pandas().drop(columns=[] if out else ["notebook"], errors="ignore")


def prepare(
    target: object,
    grid: Mapping[str, Any],
    policy: "Policy | Mapping[str, Policy] | None",
    inputs: Sequence[str | PathLike[str]],
) -> "tuple[Job, Mapping[str, Any], Sequence[str | PathLike[str]]]":
    """The job for a target, with the grid and inputs that a sweep file adds."""
    from workbench.studies.sweeps.grid import SweepFile, axes_of
    from workbench.studies.sweeps.jobs import FunctionJob, NotebookJob

    grid = axes_of(grid)
    if isinstance(target, Scenario) or (callable(target) and policy is not None):
        from workbench.studies.sweeps.policies import PolicyJob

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
