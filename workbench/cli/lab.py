"""``workbench lab``: the same run on the real scheduler."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import options
from workbench.cli.summary import plain, print_summary


def command(
    out: options.Out,
    inputs: options.Inputs = None,
    binaries: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the real programs are. The default is PATH.")
    ] = None,
    kubernetes: options.Kubernetes = "1.34",
    config: options.Config = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Decides which pods fail.")] = 0,
    until: options.Until = None,
    feature_gates: options.FeatureGates = None,
    max_stay: options.MaxStay = None,
    controllers: options.Controllers = "all",
    trace: options.Trace = None,
    pods: options.TracePods = None,
    nodes: options.TraceNodes = None,
    load: options.Load = None,
) -> None:
    """Play a scenario in real time on the real kube-scheduler, and write the run's tables."""
    from workbench import lab

    options.check_out(out)
    until = until and options.checked_duration("--until", until)
    scenario = options.scenario_from(inputs, trace, pods, nodes, load)
    policy = options.policy_from(scenario, kubernetes, config, feature_gates, max_stay)
    # This unwinds the stack, so the control plane has gone by the time that we have.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        run = lab.run(scenario, policy, binaries=binaries, until=until, controllers=controllers, seed=seed)
    except lab.LabError as error:
        typer.echo(f"error: {plain(error)}", err=True)
        raise typer.Exit(1) from None
    run.save(out)
    print_summary(run.info, out)
