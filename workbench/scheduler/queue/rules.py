"""The queue's five decisions. Each is a function of one argument; ``docs/queue-rules.md`` is the guide."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from workbench.model.events import FORCE_ACTIVATE, UNSCHEDULABLE_TIMEOUT, Event
from workbench.model.pod import Pod
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.queue.hints import AFTER_BACKOFF, SKIP, QueueingStrategy
from workbench.scheduler.queue.queued_pod import UNSCHEDULABLE, QueuedPod


class QueueView(Protocol):
    """What a rule may read of the queue."""

    cycle: int
    """The number of the latest pop."""
    nodes: Nodes
    """As the scheduler's cache has them now, so after any change that the rule is asked about."""

    @property
    def now(self) -> float:
        """In seconds."""

    def pods(self, queue_name: str) -> list[QueuedPod]:
        """Those that are ``active``, in ``backoff``, ``unschedulable``, ``gated`` or ``in_flight``."""


@dataclass(slots=True)
class Change:
    """An event, with its object before and after."""

    event: Event
    old: Any
    new: Any
    cycle: int
    """The number of the latest pop when it came."""


@dataclass(slots=True)
class Failure:
    """An attempt has failed. The ``backoff`` rule says for how many seconds the pod backs off."""

    pod: Pod
    failures: int
    """This one included."""
    backlog: int
    """The other pods in the three queues, gated ones too."""
    size: int = 1
    """For a pod group: its pending members, of which ``pod`` is the first."""


@dataclass(slots=True)
class Wakeup:
    """The cluster has changed. The ``wake`` rule says which unschedulable and gated pods are tried again."""

    queue: QueueView
    event: Event
    old: Any
    new: Any
    hinted: dict[QueuedPod, QueueingStrategy]
    """Those that their rejectors' hints would wake. `sorted` puts them in the queue's order."""


@dataclass(slots=True)
class InFlight:
    """An attempt has failed, but the cluster changed while it ran. The ``in_flight`` rule says where the pod goes."""

    queue: QueueView
    queued: QueuedPod
    changes: list[Change]
    """Since its pop, the oldest first. A flush is one too, and so is a plugin's activation of this pod."""
    failed_cycle: int
    """The number of the latest pop, of any pod, when it failed."""
    default: QueueingStrategy = SKIP
    """For a user's rule: what the release's own would say."""

    @property
    def hinted(self) -> QueueingStrategy:
        """The most urgent answer of its new rejectors' hints."""
        pod = self.queued.pod
        rejectors = self.queued.rejected_by
        strategy = SKIP
        for change in self.changes:
            if change.event is FORCE_ACTIVATE:
                strategy = max(strategy, AFTER_BACKOFF)
            elif change.event is not UNSCHEDULABLE_TIMEOUT:
                strategy = max(strategy, rejectors.is_pod_worth_requeuing(pod, change.event, change.old, change.new))
        return strategy


@dataclass(slots=True)
class OwnUpdate:
    """A pod that is unschedulable, gated or backing off has changed. The ``own_update`` rule says where it goes."""

    queue: QueueView
    queued: QueuedPod
    event: Event
    old: Pod
    new: Pod
    default: QueueingStrategy = SKIP
    """For a user's rule: what the release's own would say."""

    @property
    def hinted(self) -> QueueingStrategy:
        """What its rejectors' hints say."""
        return self.queued.rejected_by.is_pod_worth_requeuing(self.new, self.event, self.old, self.new)

    @property
    def edited(self) -> bool:
        """Whether more than its status changed."""
        return self.old.signature is not self.new.signature or self.old.annotations != self.new.annotations


@dataclass(slots=True)
class Flush:
    """The flush timer has ticked. The ``flush`` rule says which unschedulable pods are tried again."""

    queue: QueueView
    now_ns: Nanoseconds
    max_stay_ns: Nanoseconds | None

    @property
    def overdue(self) -> list[QueuedPod]:
        """Those that have stayed for longer than ``max_stay``."""
        if self.max_stay_ns is None:
            return []
        return [each for each in self.queue.pods(UNSCHEDULABLE) if self.now_ns - each.failed_ns > self.max_stay_ns]


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueRules:
    """All that sets one queue apart from another. A policy's switches build it."""

    backoff: Callable[[Failure], float]
    wake: Callable[[Wakeup], Mapping[QueuedPod, QueueingStrategy]]
    in_flight: Callable[[InFlight], QueueingStrategy]
    own_update: Callable[[OwnUpdate], QueueingStrategy]
    flush: Callable[[Flush], Iterable[QueuedPod]]

    backoff_flush_period: Nanoseconds = SECOND
    backoff_slack: Nanoseconds = 0
    """A backoff that ends this soon after a tick counts as over at the tick."""
    flush_period: Nanoseconds = 30 * SECOND
    flush_after: Nanoseconds | None = None
    """The flush rule is asked only once some pod has stayed for longer than this. None is never."""
    max_stay: Nanoseconds | None = None

    # ``docs/policy.md`` describes the switches behind these.
    count_errors_apart: bool = True
    whole_second_backoff: bool = True
    pop_from_backoff: bool = True
    errors_back_off: bool = True
    activation_regates: bool = True
    """Whether PreEnqueue runs for a pod that is activated out of backoff, though it ran on the way in."""
    flush_gated: Literal["never", "every_tick", "every_stay"] = "never"
    requeue_timestamp: bool = True
    requeue_wakes_loop: bool = True
    update_in_flight_adds: bool = False
    """Whether a pod that changes in flight is added anew, in place of the change being kept for the in-flight rule."""
