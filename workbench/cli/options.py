"""The options that several commands share, and what they come to."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from workbench.model.errors import InputError, warn
from workbench.model.units import named_duration

if TYPE_CHECKING:
    from workbench.api.policy import Policy
    from workbench.model.scenario import Scenario


def _duration(flag: str, help: str) -> object:
    def check(text: str | None) -> str | None:
        if text is not None:
            named_duration(flag, text)
        return text

    return Option(flag, metavar="DURATION", help=help, callback=check)


def _pairs(flag: str, words: list[str] | None) -> dict[str, str] | None:
    if not all("=" in word for word in words or ()):
        raise InputError(f"{flag}: expected FIELD=VALUE")
    return dict(word.split("=", 1) for word in words) if words else None


Out = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Release = Annotated[
    str | None,
    Option(metavar="RELEASE", help="1.20, 1.25, or 1.29 to 1.37. By default what the nodes report, or else 1.34."),
]
Gates = Annotated[list[str] | None, Option(metavar="NAME=BOOL,...", help="As for kube-scheduler.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="A KubeSchedulerConfiguration.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Breaks ties between nodes, and decides which pods fail.")]
Until = Annotated[str | None, _duration("--until", "When to stop, such as 90s or 2h.")]
Controllers = Annotated[Literal["all", "none"], Option(help="Whether controllers make pods, taint, evict and bind.")]
Admission = Annotated[
    Literal["fifo", "easy", "drf", "none"] | None,
    Option(help="Queue jobs in front of the scheduler by this rule. By default, Kueue if the input has its objects."),
]


@dataclass
class Source:
    """Where the scenario comes from."""

    inputs: Annotated[
        list[Path] | None,
        Argument(
            metavar="INPUT...", help="Manifests, dumps, scenarios, tables or logs: files, folders, or - for stdin."
        ),
    ] = None
    namespace: Annotated[
        list[str] | None, Option("--namespace", "-n", metavar="NAME", help="Only this namespace's pods.")
    ] = None
    selector: Annotated[str | None, Option("--selector", "-l", help="Only pods with these labels.")] = None
    keep_running: Annotated[bool, Option(help="Whether the pods that were not chosen keep their room.")] = True
    replay: Annotated[bool, Option("--replay", help="Play a dump's own history.")] = False
    replay_last: Annotated[str | None, _duration("--replay-last", "Play only this much of that history.")] = None
    column: Annotated[list[str] | None, Option(metavar="FIELD=NAME", help="Which column of a table is what.")] = None
    unit: Annotated[list[str] | None, Option(metavar="FIELD=UNIT", help="The unit of a table's plain numbers.")] = None
    processors_per_pod: Annotated[int, Option(min=1, metavar="N", help="For a .swf log: the size of a pod.")] = 1
    trace: Annotated[Literal["openb"] | None, Option(help="Play a public trace in place of INPUT.")] = None
    pods: Annotated[Path | None, Option(metavar="FILE", help="The trace's pods. By default, a download.")] = None
    nodes: Annotated[Path | None, Option(metavar="FILE", help="The trace's nodes. By default, a download.")] = None
    load: Annotated[float | None, Option(help="The trace's offered load. By default it plays as published.")] = None
    shares: Annotated[bool, Option("--shares", help="Keep the trace's fractions of a GPU.")] = False

    @property
    def files(self) -> list[Path]:
        return [*(self.inputs or ()), *filter(None, [self.pods, self.nodes])]

    def scenario(self) -> "Scenario":
        if self.trace:
            from workbench.workloads import openb

            if self != Source(trace=self.trace, pods=self.pods, nodes=self.nodes, load=self.load, shares=self.shares):
                raise InputError("--trace takes --pods, --nodes, --load and --shares, and no INPUT or options for one")
            return openb(pods=self.pods, nodes=self.nodes, load=self.load, shares=self.shares)
        if self.pods or self.nodes or self.load is not None:
            raise InputError("--pods, --nodes and --load go with --trace openb")
        if self.shares:
            raise InputError("--shares goes with --trace openb; a table always keeps its fractions of a GPU")
        if not self.inputs:
            raise InputError("there is no input: name a file or a folder")
        from workbench.inputs import read

        return read(
            *self.inputs,
            namespace=self.namespace,
            selector=self.selector,
            keep_running=self.keep_running,
            replay=self.replay_last or self.replay,
            columns=_pairs("--column", self.column),
            units=_pairs("--unit", self.unit),
            processors_per_pod=self.processors_per_pod,
        )


@dataclass
class Settings:
    """The scheduler's release and settings."""

    kubernetes: Release = None
    config: Config = None
    feature_gates: Gates = None
    max_stay: Annotated[str | None, _duration("--pod-max-in-unschedulable-pods-duration", "As for kube-scheduler.")] = (
        None
    )

    def policy(self, scenario: "Scenario") -> "Policy":
        """``--config`` takes the place of a configuration among the inputs."""
        from workbench.api.policy import Policy
        from workbench.api.policy.config import read_config

        if self.config:
            given = read_config(self.config)
            if scenario.config not in (None, given):
                warn(f"{self.config} is used in place of the input's own configuration")
            scenario.config = given
        gates = ",".join(self.feature_gates or ())
        policy = Policy.for_scenario(scenario, self.kubernetes, feature_gates=gates)
        return policy if self.max_stay is None else policy.replace(max_stay=self.max_stay)
