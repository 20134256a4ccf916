"""The ``workbench`` command: turns flags into calls, and input errors into exit status 2.

Each command imports what it needs when it runs, so that ``--help`` stays quick.
"""

import inspect
import io
import sys
import warnings
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from workbench.cli import check, runs, studies
from workbench.model import BUILD, __version__
from workbench.model.errors import InputError, ModelWarning

_RUNS = (runs.run, runs.explain, runs.fit, runs.why, runs.trace, runs.lab, runs.compare)
_STUDIES = (studies.report, studies.site, studies.pack, studies.sweep, studies.tune)

app = typer.Typer(
    help="kube-scheduler's queue and plugins on a virtual clock.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options, which typer then sees as separate flags."""
    own = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    flat = [
        inner.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, outer in own.items()
        for inner in (inspect.signature(groups[name]).parameters.values() if name in groups else [outer])
    ]

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"{__version__} ({BUILD})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version and build.", callback=_print_version)
    ] = False,
) -> None:
    pass


for _command in (studies.init, *_RUNS, *_STUDIES):
    app.command()(_flattened(_command))
app.command("check")(_flattened(check.command))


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
