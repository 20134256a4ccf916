"""The commands that make or read one run."""

import gc
import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from workbench.cli import options
from workbench.cli.output import plain, print_summary, save_figure
from workbench.model.errors import InputError, within


def run(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    seed: options.Seed = 0,
    until: options.Until = None,
    controllers: options.Controllers = "all",
    admission: options.Admission = None,
    record: Annotated[Literal["all", "pods"], Option(help="With pods, attempts and moves are not kept.")] = "all",
    attribute: Annotated[bool, Option("--attribute", help="Also split each wait by cause, for workbench why.")] = False,
) -> None:
    """Simulate a scenario or a trace, and write the run's tables."""
    from workbench.api.run_folder import RunFolder, file_names
    from workbench.api.simulation import Simulation, simulate

    gc.disable()  # the process ends with the run, so looking for cycles among its millions of objects is wasted
    scenario = source.scenario()
    policy = settings.policy(scenario)
    if admission:
        policy = policy.replace(admission=admission)
    try:
        RunFolder(out).check_ahead(file_names(attributed=attribute), source.files)
    except InputError:
        Simulation(scenario, policy, controllers=controllers)  # if the input is bad too, that is named first
        raise
    result = simulate(scenario, policy, seed, until=until, controllers=controllers, record=record, attribute=attribute)
    result.save(out)
    print_summary(result.info, out)
    gc.freeze()


def explain(
    source: options.Source,
    kubernetes: options.Release = None,
    config: options.Config = None,
    feature_gates: options.Gates = None,
    pod: Annotated[str | None, Option(metavar="NAMESPACE/NAME", help="Only this pod.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list in place of tables.")] = False,
    controllers: options.Controllers = "none",
) -> None:
    """Say where each pending pod would go, or why it fits nowhere."""
    from workbench.api.explanation import explain

    scenario = source.scenario()
    policy = options.Settings(kubernetes, config, feature_gates).policy(scenario)
    explanation = explain(scenario, policy, pod=pod, controllers=controllers)
    if as_json:
        sys.stdout.writelines(explanation.iter_json())
    else:
        print(plain(explanation))


def fit(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="The cluster: a dump, or files or folders.")],
    apply: Annotated[list[Path], Option(metavar="FILE", help="The manifests: a file, a folder, or - for stdin.")],
    settings: options.Settings,
    namespace: Annotated[
        str | None, Option("--namespace", "-n", metavar="NAME", help="That of the manifests which name none.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of sentences.")] = False,
    seed: options.Seed = 0,
    until: options.Until = None,
) -> None:
    """Apply manifests to a cluster, play the rollout, and say what is worse for it. Exit 1 unless they fit."""
    from workbench.api.fitting import fit

    if [*inputs, *apply].count(Path("-")) > 1:
        raise InputError("standard input can be read only once: give the cluster or the manifests as a file")
    cluster = options.Source(inputs).scenario()
    answer = fit(cluster, apply, namespace, policy=settings.policy(cluster), seed=seed, until=until)
    print(json.dumps(answer.to_dict(), indent=1) if as_json else plain(answer))
    raise typer.Exit(0 if answer else 1)


def why(
    folder: Annotated[Path, Argument(metavar="DIR", help="From `workbench run --attribute`.")],
    pod: Annotated[str | None, Argument(metavar="[POD]", help="A name or a uid. By default, all pods.")] = None,
    by: Annotated[str | None, Option(metavar="NAME", help="A pod column, label or resource to split by.")] = None,
    warmup: Annotated[str, Option(metavar="DURATION", help="Leave out the pods created before this.")] = "0s",
    figure: Annotated[Path | None, Option(metavar="FILE", help="Also draw it: .png, .svg or .pdf.")] = None,
) -> None:
    """Say where one pod's wait went, or that of all pods."""
    from workbench.api.run import load

    stored = load(folder)
    is_uid = pod and pod.isdecimal() and not stored.pods.pod.str.endswith(f"/{pod}").any()
    with within(folder):
        answer = stored.why(int(pod) if pod and is_uid else pod, by=by, warmup=warmup)
    if figure:
        save_figure(answer.plot, figure)
    print(plain(answer))


def trace(
    folder: Annotated[Path, Argument(metavar="DIR", help="From `workbench run` or `workbench lab`.")],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: .json, or .json.gz to compress it.")],
    start: Annotated[str, Option(metavar="DURATION", help="Leave out what came before.")] = "0s",
    end: Annotated[str | None, Option(metavar="DURATION", help="Leave out what came after.")] = None,
) -> None:
    """Export a run as a Chrome trace, for Perfetto."""
    from workbench.api.run import load

    load(folder).save_trace(out, start=start, end=end)
    print(plain(f"wrote {out}"))


def lab(
    source: options.Source,
    out: options.Out,
    settings: options.Settings,
    binaries: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where the real programs are. The default is PATH.")
    ] = None,
    seed: options.Seed = 0,
    until: options.Until = None,
    controllers: options.Controllers = "all",
) -> None:
    """Play a scenario in real time on the real kube-scheduler, and write the run's tables."""
    from workbench.api.run_folder import RunFolder, file_names
    from workbench.lab import LabError, run as play

    scenario = source.scenario()
    policy = settings.policy(scenario)
    RunFolder(out).check_ahead(file_names(attributed=False), source.files)
    # This unwinds the stack, so the control plane has gone by the time that we have.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        result = play(scenario, policy, binaries=binaries, until=until, controllers=controllers, seed=seed)
    except LabError as error:
        typer.echo(f"error: {plain(error)}", err=True)
        raise typer.Exit(1) from None
    result.save(out)
    print_summary(result.info, out)


def compare(
    simulated: Annotated[Path, Argument(metavar="DIR", help="From `workbench run`.")],
    real: Annotated[Path, Argument(metavar="DIR", help="From `workbench lab`.")],
    tolerance: Annotated[
        str, Option(metavar="DURATION", help="By how much two times may differ and still agree.")
    ] = "200ms",
) -> None:
    """Show where the model's run and the real scheduler's part."""
    from workbench.api.comparison import compare

    typer.echo(compare(simulated, real, tolerance=tolerance))
