"""``workbench init``: the notebooks and their data, copied out of the package."""

import os
from pathlib import Path
from typing import Annotated

import typer

import workbench


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where notebooks/ and data/ go.")]) -> None:
    """Copy the notebooks and their data to a folder of your own."""
    from workbench.model.writing import write_whole
    from workbench.studies.reports.origins import checksum, files_in

    package = Path(workbench.__file__).parent
    # A wheel holds them inside the package; in a checkout they stand beside it.
    source = package / "shipped" if (package / "shipped").is_dir() else package.parent
    copied = 0
    for file in [*files_in(source / "notebooks"), *files_in(source / "data")]:
        target = folder / file.relative_to(source)
        if not os.path.lexists(target):
            write_whole(target, file.read_bytes())
            copied += 1
        elif not target.is_file() or checksum(target) != checksum(file):
            typer.echo(f"Kept your {target}, which differs from ours. To get ours, move it away and run this again.")
    typer.echo(f"Copied {copied} files to {folder.resolve()}. Open them with `jupyter lab` in that folder.")
