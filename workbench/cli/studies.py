"""The commands for notebooks, and for searches over many runs."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import workbench
from workbench.cli import options
from workbench.cli.output import plain
from workbench.model.errors import InputError, suggest
from workbench.model.writing import write_whole

_LIMIT = "Keep a measure within a multiple of today's; may be repeated. The default is attempts=1, and none lifts it."
_KUBECONFIG = "The file by which your scheduler connects, to name in config.yaml. By default today's, or kubeadm's."
_STORED = "Take this notebook's stored outputs, or all. May be repeated. The default is benchmark, and none lifts it."
_Parameters = Annotated[list[str] | None, Option("--parameter", "-p", metavar="NAME=VALUE", help="Set a parameter.")]


def init(folder: Annotated[Path, Argument(metavar="DIR", help="Where notebooks/, data/ and docs/ go.")]) -> None:
    """Copy the notebooks, their data and the docs that they link to, to a folder of your own."""
    from workbench.studies.reports.origins import checksum, files_in

    package = Path(workbench.__file__).parent
    # A wheel holds them inside the package; in a checkout they stand beside it.
    source = package / "shipped" if (package / "shipped").is_dir() else package.parent
    copied = 0
    for file in [file for name in ("notebooks", "data", "docs") for file in files_in(source / name)]:
        target = folder / file.relative_to(source)
        if not os.path.lexists(target):
            write_whole(target, file.read_bytes())
            copied += 1
        elif not target.is_file() or checksum(target) != checksum(file):
            typer.echo(f"Kept your {target}, which differs from ours. To get ours, move it away and run this again.")
    typer.echo(f"Copied {copied} files to {folder.resolve()}. Open them with `jupyter lab` in that folder.")


def sweep(
    notebook: Annotated[
        Path, Argument(metavar="NOTEBOOK", help="The notebook, or a YAML file that names it and its parameters.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go. Finished points in it are kept.")],
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="NAME=A,B", help="A parameter's values: 1s,10s or 0..9."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="An existing Dask cluster, such as tcp://head:8786.")
    ] = None,
    inputs: Annotated[
        list[Path] | None, Option("--input", metavar="PATH", help="Another file or folder that the points read.")
    ] = None,
) -> None:
    """Execute a notebook at every combination of parameters."""
    from workbench.studies.reports.parameters import assignments
    from workbench.studies.sweeps.folder import INDEX, RESULTS
    from workbench.studies.sweeps.grid import from_texts
    from workbench.studies.sweeps.runner import prepare, run

    job, grid, files = prepare(notebook, from_texts(assignments(parameter or []), "-p "), None, inputs or [])
    try:
        results = run(job, grid, out, inputs=files, scheduler=scheduler, progress=None, publish=True)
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


def report(
    notebook: Annotated[Path, Argument(metavar="NOTEBOOK", help="The notebook to execute.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="FILE.html for a report, or FILE.ipynb for the executed notebook.")
    ],
    parameter: _Parameters = None,
) -> None:
    """Execute a notebook and write it as one HTML file."""
    from workbench.studies.reports.notebook import Notebook, as_bytes
    from workbench.studies.reports.page import page, title_of
    from workbench.studies.reports.report import Report

    if out.suffix.lower() not in (".html", ".htm", ".ipynb") or out.is_dir():
        raise InputError(f"--out {out}: expected a file whose name ends in .html or .ipynb")
    source, as_page = Notebook.read(notebook), out.suffix.lower() != ".ipynb"
    values = source.values_from(parameter or [])
    with _running("Running the notebook"):
        executed = Report.run(source, values, for_phones=as_page)
    if as_page:
        essay = executed.essay()
        write_whole(out, page(title_of(essay), str(essay)))
    else:
        write_whole(out, as_bytes(executed.node))
    typer.echo(out.resolve())


def site(
    notebooks: Annotated[list[Path], Argument(metavar="NOTEBOOK...", help="Notebooks, or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the pages go.")],
    stored: Annotated[list[str] | None, Option(metavar="NAME", help=_STORED)] = None,
    title: Annotated[str, Option(metavar="TEXT", help="The index's heading.")] = "Questions about kube-scheduler",
) -> None:
    """Execute notebooks, and write their reports as a static site with an index."""
    from workbench.studies.reports.report import Report
    from workbench.studies.reports.site import INDEX, SiteFolder, notebooks_by_page, site

    sources = notebooks_by_page(notebooks)
    names, kept = [each.path.stem for each in sources.values()], [Path(each).stem for each in stored or ()]
    if unknown := [each for each in kept if each not in (*names, "all", "none")]:
        raise InputError(f"--stored {unknown[0]}: there is no such notebook{suggest(unknown[0], names)}")
    folder = SiteFolder(out, sources)
    folder.check_ahead([INDEX, *sources], ())
    reports = {}
    for number, (name, source) in enumerate(sources.items(), 1):
        with _running(f"Running {source.path.name}, {number} of {len(sources)}"):
            as_it_is = {"all", source.path.stem} & set(kept or ["benchmark"])
            reports[name] = Report(source, source.node) if as_it_is else Report.run(source, {}, for_phones=True)
    pages = site(reports, title)
    with folder.locked():
        folder.write({}, pages)
    typer.echo((out / INDEX).resolve())


def pack(
    notebook: Annotated[Path, Argument(metavar="NOTEBOOK", help="The notebook to pack.")],
    out: Annotated[Path, Option(metavar="FILE", help="FILE.zip")],
    parameter: _Parameters = None,
    inputs: Annotated[
        list[Path] | None, Option("--input", metavar="PATH", help="Another file or folder that it needs.")
    ] = None,
) -> None:
    """Pack a notebook with its inputs, modules and package versions, for a reviewer to rerun."""
    from workbench.studies.reports.environment import zipped
    from workbench.studies.reports.notebook import Notebook
    from workbench.studies.reports.pack import pack

    if out.suffix.lower() != ".zip" or out.is_dir():
        raise InputError(f"--out {out}: expected a file whose name ends in .zip")
    source = Notebook.read(notebook)
    values = source.values_from(parameter or [])
    with _running("Running the notebook, and then its pack"):
        files = pack(source, values, inputs or [], out.resolve())
    write_whole(out, zipped({f"{out.stem}/{name}": content for name, content in files.items()}))
    typer.echo(plain("\n".join([*files, str(out.resolve())])))


@contextmanager
def _running(words: str) -> Iterator[None]:
    """Show that a notebook is running, and end the command if one of its cells fails."""
    from workbench.api.progress import Progress
    from workbench.studies.reports.report import NotebookError

    try:
        with closing(Progress(None, at_once=True)) as display:
            display.update(words)
            yield
    except NotebookError as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(error.status) from None


def tune(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    goal: Annotated[str, Option(metavar="MEASURE", help="The measure to improve.")] = "wait_p95",
    limit: Annotated[list[str] | None, Option(metavar="MEASURE=TIMES", help=_LIMIT)] = None,
    protect: Annotated[
        str, Option(metavar="MEASURE", help="The wait that no class may see grow, or none.")
    ] = "wait_mean",
    by: Annotated[str | None, Option(metavar="NAME", help="The label, column or resource that makes classes.")] = None,
    tolerance: Annotated[float, Option(metavar="SHARE", help="How much worse a class may be.")] = 0.05,
    min_gain: Annotated[float, Option(metavar="SHARE", help="The least gain that is worth a change.")] = 0.05,
    knob: Annotated[list[str] | None, Option(metavar="NAME[=A,B]", help="Search only these; may be repeated.")] = None,
    budget: Annotated[int | None, Option(metavar="N", help="The most simulations. By default, 80 to 320.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same answer.")] = 0,
    warmup: Annotated[str, Option(metavar="DURATION", help="Pods and attempts before this do not count.")] = "0s",
    until: options.Until = None,
    controllers: options.Controllers = "all",
    kubeconfig: Annotated[str | None, Option(metavar="PATH", help=_KUBECONFIG)] = None,
) -> None:
    """Search the scheduler's settings for a better one, and write its configuration."""
    from workbench.studies.tuning import tuner
    from workbench.studies.tuning.result import TuningFolder

    limits, knobs = _limits(limit) if limit else None, _knobs(knob) if knob else None
    scenario = source.scenario()
    policy = settings.policy(scenario)
    TuningFolder(out).check_ahead(TuningFolder.names, [*source.files, *filter(None, [settings.config])])
    result = tuner.tune(
        scenario,
        policy,
        goal=goal,
        limits=limits,
        protect=None if protect.lower() == "none" else protect,
        by=by,
        tolerance=tolerance,
        min_gain=min_gain,
        knobs=knobs,
        budget=budget,
        seed=seed,
        warmup=warmup,
        until=until,
        controllers=controllers,
    )
    result.save(out, kubeconfig)
    usage = " ".join(["kube-scheduler", f"--config={out / 'config.yaml'}", *result.flags()])
    connection = result.config(kubeconfig)["clientConnection"].get("kubeconfig") or "its pod's service account"
    print(plain(f"{result}\nwrote {out}, for: {usage}\nIt connects by {connection}; --kubeconfig names another file."))


def _limits(words: list[str]) -> dict[str, float]:
    pairs = [each.partition("=") for word in words for each in word.split(",") if each.lower() != "none"]
    try:
        return {name.strip(): float(multiple) for name, _, multiple in pairs}
    except ValueError:
        raise InputError("--limit: expected a measure and a multiple of today's value, such as attempts=1.2") from None


def _knobs(words: list[str]) -> dict[str, list[Any] | None]:
    knobs: dict[str, list[Any] | None] = {}
    for word in words:
        names, _, values = word.partition("=")
        for name in names.split(","):
            knobs[name.strip()] = [_value(each.strip()) for each in values.split(",")] if values else None
    return knobs


def _value(word: str) -> object:
    if word.replace(".", "", 1).isdecimal():
        return float(word) if "." in word else int(word)
    return {"true": True, "false": False}.get(word.lower(), word)
