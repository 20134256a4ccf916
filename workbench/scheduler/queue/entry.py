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
    """A queue sort may read ``pod``, ``attempts``, ``timestamp`` and ``first_seen``."""

    __slots__ = (
        *(
            "activated",
            "attempts",
            "cycle",
            "deleted",
            "errors",
            "failed_in",
            "failed_ns",
            "first_seen_ns",
            "key",
            "mark",
            "pod",
            "popped_ns",
        ),
        *("ready_ns", "rejections", "rejectors", "reported", "slot", "timestamp_ns", "uid", "where"),
    )

    def __init__(self, pod: Pod, now: Nanoseconds, nobody: Rejectors) -> None:
        self.pod = pod
        self.uid = pod.uid
        self.where = ""
        self.first_seen_ns = self.timestamp_ns = self.failed_ns = self.popped_ns = now
        self.ready_ns = 0
        """When its backoff ends."""
        self.attempts = self.rejections = self.errors = 0
        self.rejectors = nobody
        self.reported = pod.failure
        """The message last written to its status."""
        self.cycle = 0
        """The number of its latest pop, among all pops."""
        self.failed_in = 0
        """The number of its latest pop that led to a failure."""
        self.activated = self.deleted = False
        self.key: Any = None
        """From the queue sort."""
        self.slot: object = None
        """Its item in a heap. Any other item that points here is out of date."""
        self.mark: Any = None
        """For the in-flight rule."""

    def __repr__(self) -> str:
        return f"QueuedPod({self.pod.key}, {self.where})"

    def __lt__(self, other: object) -> bool:
        return False  # reached only by an out-of-date heap item for the same pod

    @property
    def timestamp(self) -> float:
        """When the pod arrived, or when its last attempt failed, in seconds."""
        return self.timestamp_ns / SECOND

    @property
    def first_seen(self) -> float:
        return self.first_seen_ns / SECOND
