"""A job: a set of pods that is admitted together."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

from workbench.model.jobs import CHECKPOINT, ESTIMATE, JOB_RUNTIME, annotated_time
from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.podspec import PodSpec
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.clock import Timer

WAITING, STARTING, RUNNING, STOPPING, SUSPENDED = "waiting", "starting", "running", "stopping", "suspended"


def shape_of(pod: Pod) -> Hashable:
    """Equal for pods that ask the same of the same nodes."""
    return *sorted(pod.signature.counted_requests.items()), pod.spec.node_rules, pod.spec.toleration_rules


@dataclass(slots=True, eq=False)
class PodSet:
    """Those of a job's pods that are alike."""

    count: int
    """How many it still wants at once. This falls as the last ones succeed."""
    spec: PodSpec
    requests: Mapping[str, int]
    """Of one pod."""
    shape: Hashable
    name: str = "main"
    placement: Manifest = field(default_factory=dict)
    """The ``nodeSelector`` and ``tolerations`` that admission adds."""

    @classmethod
    def like(cls, pod: Pod, count: int, name: str = "main") -> "PodSet":
        return cls(count, pod.spec, pod.signature.counted_requests, shape_of(pod), name)


def total_requests(pod_sets: Iterable[PodSet]) -> dict[str, int]:
    total: dict[str, int] = {}
    for pod_set in pod_sets:
        for resource, amount in pod_set.requests.items():
            total[resource] = total.get(resource, 0) + amount * pod_set.count
    return total


class Job:
    """A Job, a pod with no owner, or one of Kueue's pod groups or bare Workloads. Treat it as read-only."""

    def __init__(self, uid: int, key: Key, source: Any, now: Nanoseconds) -> None:
        self.uid = uid
        """Counts up in the order of arrival."""
        self.api_key = key
        self.kind, self.tenant, self.name = key
        self.source = source
        """The latest version of its object, or its first pod."""
        self.created_ns = now
        self.pod_sets: list[PodSet] = []
        self.size = 0
        """How many pods run at once when none has succeeded yet."""
        self.asked: Mapping[str, int] = {}
        """What so many request together."""
        self.priority = 0
        self.refusal = ""
        """Why the API server would refuse a Job's pods, if it would."""
        self.runtime_ns = annotated_time(source.annotations, JOB_RUNTIME)
        self.estimate_ns = annotated_time(source.annotations, ESTIMATE)
        self.checkpoint_ns = annotated_time(source.annotations, CHECKPOINT)

        self.state = ""
        self.since_ns = now
        self.outcome = ""
        """``completed``, ``failed`` or ``deleted``."""
        self.closed = False
        """Whether its object shows the outcome. A Job's controller takes a moment for that."""
        self.preemptions = 0

        # Admission.
        self.queued = False
        """Whether it needs admission."""
        self.admitted = True
        self.queue: str | None = None
        """Under Kueue, its ClusterQueue."""
        self.flavors: str | None = None
        self.held = ""
        """Why it is out of the running while it waits, if it is."""
        self.stop_reason = ""
        """From an eviction until its pods have gone: ``preempted`` or ``evicted``."""
        self.synced = False
        """Whether a Job's controller has acted on its admission."""
        self.template: Manifest = {}
        """A Job's pod template, without what admission adds."""

        # Its pods.
        self.pods: dict[int, Pod] = {}
        """By uid, those that are not terminating."""
        self.members: dict[int, PodSet] = {}
        """By uid, the set of each pod that came with no controller."""
        self.leaving: set[int] = set()
        self.bound = 0
        self.succeeded = 0
        self.whole = False
        """Whether it has had all its pods bound, with no interruption since."""

        # Its progress.
        self.saved_ns: Nanoseconds = 0
        """The part of its runtime that an interruption cannot take."""
        self.speed = 1.0
        self.timer: Timer | None = None

    def __repr__(self) -> str:
        return f"{self.kind}({self.key})"

    @property
    def key(self) -> str:
        """``namespace/name``"""
        return f"{self.tenant}/{self.name}"

    @property
    def labels(self) -> Mapping[str, str]:
        labels: Mapping[str, str] = self.source.labels
        return labels

    @property
    def annotations(self) -> Mapping[str, str]:
        annotations: Mapping[str, str] = self.source.annotations
        return annotations

    @property
    def wanted(self) -> int:
        return sum([pod_set.count for pod_set in self.pod_sets])

    @property
    def requests(self) -> dict[str, int]:
        """Of all its pods together: millicores of cpu, and whole units of all else."""
        return total_requests(self.pod_sets)

    @property
    def shape(self) -> Hashable:
        """Equal for jobs that ask for the same."""
        return tuple([(pod_set.count, pod_set.shape) for pod_set in self.pod_sets])

    @property
    def created(self) -> float:
        return self.created_ns / SECOND

    @property
    def started(self) -> float | None:
        """When the last pod of its present run was bound."""
        return self.since_ns / SECOND if self.state == RUNNING else None

    @property
    def estimate(self) -> float:
        """The seconds that its user expects a run to take, less what checkpoints have saved. Infinite if unknown."""
        return inf if self.estimate_ns is None else max(self.estimate_ns - self.saved_ns, 0) / SECOND
