"""``workbench check``"""

import runpy
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import workbench as wb
from workbench.cli import options
from workbench.cli.output import plain, save_figure
from workbench.model.errors import InputError, suggest
from workbench.model.folders import check_folder


def command(
    settings: options.Settings,
    examples: Annotated[
        list[Path] | None, Argument(metavar="[EXAMPLE]...", help="Manifests or scenarios to draw objects from.")
    ] = None,
    plugin: Annotated[str | None, Option(metavar="FILE.py:NAME", help="Check this plugin alone.")] = None,
    policy: Annotated[str | None, Option(metavar="FILE.py:NAME", help="A Policy, with rules of your own.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a scenario file for each miss.")] = None,
    scenarios: Annotated[int | None, Option(min=1, metavar="N", help="By default, 200 to 1,000.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Chooses the scenarios.")] = 0,
    figure: Annotated[Path | None, Option(metavar="FILE", help="Draw the wake-ups: .png, .svg or .pdf.")] = None,
) -> None:
    """Search for missed wake-ups. The exit status is 1 if there is one, or if the check is inconclusive."""
    given = wb.read(*examples) if examples else wb.Scenario()
    if policy and settings != options.Settings():
        raise InputError("--policy says all about the scheduler, so leave out the other options for it")
    chosen = _load("--policy", policy, wb.Policy) if policy else settings.policy(given)
    if out:
        check_folder(out)
    subject, base = (_load("--plugin", plugin, wb.Plugin), chosen) if plugin else (chosen, None)
    try:
        result = wb.check_hints(subject, policy=base, examples=given, scenarios=scenarios, seed=seed)
    except wb.PluginError as error:
        raise InputError(str(error)) from None
    print(plain(result))
    if len(table := result.wakeups.head(10)):
        print(plain(table.to_string(index=False, formatters={"share": "{:.0%}".format})))
    for path in result.save(out) if out else ():
        print(plain(f"wrote {path}"))
    if figure:
        save_figure(result.plot, figure)
    raise typer.Exit(0 if result else 1)


def _load(option: str, text: str, kind: type) -> Any:
    file, _, name = text.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"{option} {text}: " + ("there is no such file" if file else "expected FILE.py:NAME"))
    sys.path.insert(0, str(Path(file).resolve().parent))  # as for a script, so that it can import its neighbours
    try:
        names = runpy.run_path(file, run_name=Path(file).stem)
        found = names.get(name)
        found = found() if isinstance(found, type) and issubclass(found, wb.Plugin) else found
    except Exception as error:
        raise InputError(f"{option} {text}: {type(error).__name__}: {error}") from None
    if not isinstance(found, kind):
        if name not in names:
            raise InputError(f"{option} {file}: there is no {name!r} in it{suggest(name, names)}")
        raise InputError(f"{option} {file}: {name} is not a {kind.__name__}")
    return found
