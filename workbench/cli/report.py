"""``workbench report``: a notebook, executed, as one HTML file."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.model.errors import InputError

if TYPE_CHECKING:
    from workbench.studies.reports.notebook import Notebook


def command(
    notebook: Annotated[Path, typer.Argument(metavar="NOTEBOOK", help="The notebook to execute.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="FILE.html for a report, or FILE.ipynb for the executed notebook.")
    ],
    parameter: Annotated[
        list[str] | None, typer.Option("--parameter", "-p", metavar="NAME=VALUE", help="Set a parameter.")
    ] = None,
) -> None:
    """Execute a notebook and write it as one HTML file."""
    from rich.console import Console

    from workbench.model.writing import write_whole
    from workbench.studies.reports.notebook import Notebook, as_bytes, execute, outputs
    from workbench.studies.reports.page import provenance_section, report
    from workbench.studies.reports.provenance import PROVENANCE, describe

    if out.suffix.lower() not in (".html", ".htm", ".ipynb") or out.is_dir():
        raise InputError(f"--out {out}: expected a file whose name ends in .html or .ipynb")
    source = Notebook.read(notebook)
    values = _values(source, parameter or [])
    with Console(stderr=True, markup=False).status("Running the notebook"):
        node, error = execute(source, values, source.folder)
    if error:
        typer.echo(f"error: {notebook}: {error}", err=True)
        raise typer.Exit(2 if error.startswith("InputError") else 1)
    for output in outputs(node):
        if output.get("name") == "stderr":
            warnings.warn(f"{notebook} wrote to standard error: {output.text.strip()}", stacklevel=1)
    if out.suffix.lower() == ".ipynb":
        write_whole(out, as_bytes(node))
    elif any(PROVENANCE in output.get("metadata", {}) for output in outputs(node)):
        write_whole(out, report(node, notebook))
    else:
        facts = describe(source.defaults() | values, (), source.folder)
        write_whole(out, report(node, notebook, provenance_section(facts)))
    typer.echo(out.resolve())


def _values(notebook: "Notebook", flags: list[str]) -> dict[str, Any]:
    from workbench.studies.reports.parameters import assignments, check_names, one_value

    texts, known = assignments(flags), notebook.parameters()
    check_names(texts, known, notebook.path)
    values = {name: notebook.typed(name, [one_value(name, text, known[name])])[0] for name, text in texts.items()}
    return notebook.relocated(values, [Path.cwd()])
