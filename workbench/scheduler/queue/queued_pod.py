"""The queue's record of a pending pod."""

from typing import Any, Final

from workbench.model.pod import Pod
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.queue.hints import Rejectors

ACTIVE: Final = "active"
BACKOFF: Final = "backoff"
UNSCHEDULABLE: Final = "unschedulable"
GATED: Final = "gated"
IN_FLIGHT: Final = "in_flight"


class QueuedPod:
    """A pending pod, as queue sorts and queue rules see it. Only the queue changes it.

    Upstream: types.go, QueuedPodInfo.
    """

    def __init__(self, pod: Pod, now: Nanoseconds, no_rejectors: Rejectors) -> None:
        self.pod = pod
        self.uid = pod.uid
        self.size = 1
        """How many pods it stands for. Only a pod group has more."""
        self.queue_name = ACTIVE
        """Where it is: in one of the three queues, gated, or in flight."""
        self.attempts = 0
        self.rejections = 0
        """Failures in which some plugin refused it."""
        self.errors = 0
        """Failures in which none did, since the last rejection."""
        self.rejected_by = no_rejectors
        self.message = pod.failure
        """Why its last attempt failed, as its status says."""
        self.deleted = False
        """Whether it was deleted, or bound by someone else."""
        self.cycle = 0
        """The number of its latest pop, among the pops of all pods."""
        self.failed_cycle = 0
        """The number of its latest pop that ended in a requeue."""
        self.added_ns = now
        self.timestamp_ns = now
        self.popped_ns = now
        self.failed_ns = now
        self.flushed_ns = now
        """When a flush last found it gated."""
        self.backoff_expiration: Nanoseconds = 0
        """The first moment at which it is no longer backing off."""
        self.sort_key: Any = None
        self.heap_item: object = None
        """Its item in a heap. Any other item that points here is out of date."""

    def __repr__(self) -> str:
        return f"QueuedPod({self.pod.key}, {self.queue_name})"

    def __lt__(self, other: "QueuedPod") -> bool:
        """Pods sort as the active queue would pop them."""
        place: Any = self.sort_key, self.uid  # as a tuple, the compiled build would refuse NumPy's booleans
        return bool(place < (other.sort_key, other.uid))

    @property
    def rejectors(self) -> frozenset[str]:
        """The names of the plugins that refused its last attempt."""
        return frozenset(self.rejected_by.names)

    @property
    def timestamp(self) -> float:
        """When the pod arrived, or when its last attempt failed, in seconds."""
        return self.timestamp_ns / SECOND

    @property
    def first_seen(self) -> float:
        """When the pod arrived, in seconds."""
        return self.added_ns / SECOND

    @property
    def failed(self) -> float:
        """When its last attempt failed, in seconds."""
        return self.failed_ns / SECOND
