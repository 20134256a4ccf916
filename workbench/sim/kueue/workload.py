"""What Kueue knows of a job."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from workbench.model import kueue
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.clock import Timer
from workbench.sim.jobs.job import Job, PodSet
from workbench.sim.kueue.past_usage import PastUsage
from workbench.sim.kueue.quota import FlavorResource

_FAR_FUTURE = 2**33
_TIME = TypeAdapter(datetime)


def seconds_before_zero(moment: datetime | str) -> int:
    """A dump's timestamps only order its workloads, and all lie before time 0."""
    return int(_TIME.validate_python(moment).timestamp()) - _FAR_FUTURE


@dataclass(slots=True, eq=False)
class Workload:
    job: Job
    time: int
    """Its place among those of its priority, in whole seconds as an API server keeps times."""
    created: int
    written: kueue.Workload | None = None
    """Its object, if the input has one."""
    local_queue: str = ""
    priority: int = 0
    past_usage: PastUsage | None = None
    left_out: str = ""
    """What it uses that is not modelled."""

    # While it waits.
    line: Hashable = None
    """Where its ClusterQueue lists it, if it does."""
    place: tuple[Any, ...] = ()
    scan: dict[tuple[int, int], int] = field(default_factory=dict)
    """By pod set and resource group, the flavor at which a scan that stopped early goes on."""
    scanned: tuple[int, int] = (0, 0)
    """The cycle of that scan, and its ClusterQueue's generation."""

    # While it holds quota.
    flavors: list[dict[str, str]] | None = None
    """For each pod set, by resource."""
    usage: dict[FlavorResource, int] = field(default_factory=dict)
    admitted_ns: Nanoseconds = 0
    evicted: bool = False

    # For waitForPodsReady.
    ready: bool | None = None
    timer: Timer | None = None
    """Of its timeout, or of its backoff."""
    timeouts: int = 0
    idle_timeouts: int = 0
    backing_off: bool = False
    deactivated: bool = False

    @property
    def tie(self) -> tuple[str, int]:
        """Uids are random in Kueue. Where the input has none, the earlier arrival goes first."""
        return self.written.metadata.uid if self.written else "", self.job.uid

    def stamp(self, now: Nanoseconds) -> None:
        self.time = now // SECOND


def requests_of(pod_set: PodSet, covered: Mapping[str, object]) -> dict[str, int]:
    requests = {name: amount * pod_set.count for name, amount in pod_set.requests.items()}
    if len(requests) < len(covered):
        # A request of 0 takes no quota, but it gets a flavor, and so that flavor's nodes.
        named = (name for each in pod_set.spec.containers for name in each.resources.requests)
        requests = {name: 0 for name in named if name in covered} | requests
    if "pods" in covered:
        requests["pods"] = pod_set.count
    return requests


def usage_of(job: Job, flavors: list[dict[str, str]]) -> dict[FlavorResource, int]:
    usage: dict[FlavorResource, int] = {}
    for pod_set, chosen in zip(job.pod_sets, flavors, strict=False):
        for name, amount in requests_of(pod_set, chosen).items():
            if amount and name in chosen:
                usage[chosen[name], name] = usage.get((chosen[name], name), 0) + amount
    return usage
