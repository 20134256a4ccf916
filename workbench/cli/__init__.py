"""The ``workbench`` command: turns flags into calls, and input errors into exit status 2.

Each command imports what it needs when it runs, so that ``--help`` stays quick.
"""

import io
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from workbench import __version__
from workbench.cli.groups import flattened
from workbench.model.errors import InputError, ModelWarning

_COMMANDS = ("init", "run", "explain", "why", "trace", "sweep", "report", "lab", "compare", "check", "tune")

app = typer.Typer(
    help="kube-scheduler's queue and plugins on a virtual clock.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


for _name in _COMMANDS:
    app.command(_name)(flattened(import_module(f"{__name__}.{_name}").command))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may have letters that the terminal lacks
    with warnings.catch_warnings():
        warnings.simplefilter("always", ModelWarning)
        warnings.showwarning = _show_warning
        try:
            app(prog_name="workbench")
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
