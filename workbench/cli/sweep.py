"""``workbench sweep``: a notebook at every point of a grid."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer


def command(
    notebook: Annotated[
        Path, typer.Argument(metavar="NOTEBOOK", help="The notebook, or a YAML file that names it and its parameters.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go. Finished points in it are kept.")],
    parameter: Annotated[
        list[str] | None,
        typer.Option("--parameter", "-p", metavar="NAME=A,B", help="A parameter's values: 1s,10s or 0..9."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="An existing Dask cluster, such as tcp://head:8786.")
    ] = None,
    inputs: Annotated[
        list[Path] | None, typer.Option("--input", metavar="PATH", help="Another file or folder that the points read.")
    ] = None,
) -> None:
    """Execute a notebook at every combination of parameters."""
    from workbench.studies.reports.parameters import assignments
    from workbench.studies.sweeps.folder import INDEX, RESULTS
    from workbench.studies.sweeps.grid import from_texts
    from workbench.studies.sweeps.runner import run
    from workbench.studies.sweeps.sweeping import prepare

    job, grid, files = prepare(notebook, from_texts(assignments(parameter or []), "-p "), None, inputs or [])
    try:
        results = run(job, grid, out, inputs=files, scheduler=scheduler, progress=True)
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command goes on from here.", err=True)
        raise typer.Exit(130) from None
    count, errors = len(results.table), results.errors
    if not results.measures and not errors:
        warnings.warn(f"{job.title} recorded no measures; a cell does so with wb.record(name=value)", stacklevel=1)
    for error, times in Counter(errors).most_common(5):
        typer.echo(f"{times} failed: {error}", err=True)
    typer.echo(f"points: {count}, ok: {count - len(errors)}, failed: {len(errors)}, kept from before: {results.kept}")
    typer.echo(f"{out / RESULTS}\n{out / INDEX}")
    raise typer.Exit(1 if errors else 0)
