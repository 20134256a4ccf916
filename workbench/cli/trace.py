"""``workbench trace``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.cli.summary import plain


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="From `workbench run` or `workbench lab`.")],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: .json, or .json.gz to compress it.")],
    start: Annotated[str, Option(metavar="DURATION", help="Leave out what came before.")] = "0s",
    end: Annotated[str | None, Option(metavar="DURATION", help="Leave out what came after.")] = None,
) -> None:
    """Export a run as a Chrome trace, for Perfetto."""
    from workbench.api.run import load

    load(folder).save_trace(out, start=start, end=end)
    print(plain(f"wrote {out}"))
