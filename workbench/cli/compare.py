"""``workbench compare``: where a model's run and the real one part."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    simulated: Annotated[Path, typer.Argument(metavar="DIR", help="From `workbench run`.")],
    real: Annotated[Path, typer.Argument(metavar="DIR", help="From `workbench lab`.")],
    tolerance: Annotated[
        str, typer.Option(metavar="DURATION", help="By how much two times may differ and still agree.")
    ] = "200ms",
) -> None:
    """Show where the model's run and the real scheduler's part."""
    from workbench.api.comparison import compare

    typer.echo(compare(simulated, real, tolerance=tolerance))
