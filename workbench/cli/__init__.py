"""The ``workbench`` command: turns flags into calls, and input errors into exit status 2.

Each command imports what it needs when it runs, so that ``--help`` stays quick.
"""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec

import typer

from workbench.cli.groups import flattened
from workbench.objects.errors import InputError, ModelWarning

_COMMANDS = ("init", "run", "explain", "why", "trace", "sweep", "report", "lab", "compare", "check", "tune")

app = typer.Typer(
    help="kube-scheduler's queue and plugins on a virtual clock.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    callback=lambda: None,
)
for _name in _COMMANDS:
    if find_spec(f"{__name__}.{_name}"):
        app.command(_name)(flattened(import_module(f"{__name__}.{_name}").command))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("always", ModelWarning)
        warnings.showwarning = _show_warning
        try:
            app(prog_name="workbench")
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
