"""The options that several commands share, and what they come to."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from workbench.objects.errors import InputError

if TYPE_CHECKING:
    from workbench.policy import Policy
    from workbench.scenario import Scenario

Inputs = Annotated[
    list[Path] | None,
    Argument(
        metavar="INPUT...", help="Manifests, dumps, scenarios or tables: files, folders, or - for standard input."
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Kubernetes = Annotated[str, Option(metavar="RELEASE", help="Whose queue behaviour: 1.20, 1.25, 1.30, 1.32 or 1.34.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="A KubeSchedulerConfiguration.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Breaks ties between nodes.")]
Until = Annotated[str | None, Option(metavar="DURATION", help="When to stop, such as 90s or 2h.")]
FeatureGates = Annotated[list[str] | None, Option(metavar="NAME=BOOL,...", help="As for kube-scheduler.")]
MaxStay = Annotated[
    str | None, Option("--pod-max-in-unschedulable-pods-duration", metavar="DURATION", help="As for kube-scheduler.")
]
Controllers = Annotated[Literal["all", "none"], Option(help="Whether controllers make pods, taint, evict and bind.")]
Trace = Annotated[Literal["openb"] | None, Option(help="Play a public trace in place of INPUT.")]
TracePods = Annotated[Path | None, Option(metavar="FILE", help="The trace's pod list. By default it is downloaded.")]
TraceNodes = Annotated[Path | None, Option(metavar="FILE", help="The trace's node list. By default it is downloaded.")]
Load = Annotated[float | None, Option(help="The trace's offered load, such as 0.95. By default it plays as published.")]


def scenario_from(
    inputs: list[Path] | None,
    trace: str | None = None,
    pods: Path | None = None,
    nodes: Path | None = None,
    load: float | None = None,
) -> Scenario:
    if trace:
        from workbench.workloads import openb

        if inputs:
            raise InputError("give either INPUT or --trace, not both")
        return openb(pods=pods, nodes=nodes, load=load)
    if pods or nodes or load is not None:
        raise InputError("--pods, --nodes and --load go with --trace openb")
    if not inputs:
        raise InputError("there is no input: name a file or a folder")
    from workbench.inputs import read

    return read(*inputs)


def policy_from(
    scenario: Scenario,
    kubernetes: str = "1.34",
    config: Path | None = None,
    feature_gates: list[str] | None = None,
    max_stay: str | None = None,
) -> Policy:
    """``--config`` takes the place of a configuration among the inputs."""
    import warnings

    from workbench.objects.errors import ModelWarning
    from workbench.policy import Policy
    from workbench.policy.config import read_config

    if config:
        given = read_config(config)
        if scenario.config not in (None, given):
            warnings.warn(f"{config} is used in place of the configuration in the input", ModelWarning, stacklevel=1)
        scenario.config = given
    policy = Policy.kubernetes(kubernetes, config=scenario.config, feature_gates=",".join(feature_gates or ()))
    if max_stay is None:
        return policy
    return policy.replace(max_stay=checked_duration("--pod-max-in-unschedulable-pods-duration", max_stay))


def checked_duration(flag: str, text: str) -> str:
    from workbench.objects.units import nanoseconds

    try:
        nanoseconds(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    return text


def check_out(out: Path) -> None:
    """Refuse a hopeless ``--out`` before the work, not after it."""
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"--out: {existing} is a file, not a folder")
