"""``workbench lab``: the same run on the real scheduler."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import options
from workbench.cli.summary import plain, print_summary


def command(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    binaries: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the real programs are. The default is PATH.")
    ] = None,
    seed: options.Seed = 0,
    until: options.Until = None,
    controllers: options.Controllers = "all",
) -> None:
    """Play a scenario in real time on the real kube-scheduler, and write the run's tables."""
    from workbench import lab
    from workbench.api.run_folder import RunFolder, file_names

    scenario = source.scenario()
    policy = settings.policy(scenario)
    RunFolder(out).check_ahead(file_names(attributed=False), source.files)
    # This unwinds the stack, so the control plane has gone by the time that we have.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        run = lab.run(scenario, policy, binaries=binaries, until=until, controllers=controllers, seed=seed)
    except lab.LabError as error:
        typer.echo(f"error: {plain(error)}", err=True)
        raise typer.Exit(1) from None
    run.save(out)
    print_summary(run.info, out)
