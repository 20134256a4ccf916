"""The rules of real releases. They have the form of a user's, so any of them can be copied into a cell."""

from collections.abc import Callable
from math import sqrt

from workbench.model.events import FORCE_ACTIVATE
from workbench.scheduler.queue.hints import AFTER_BACKOFF, IMMEDIATELY, SKIP, QueueingStrategy
from workbench.scheduler.queue.queued_pod import BACKOFF, QueuedPod
from workbench.scheduler.queue.rules import Failure, Flush, InFlight, OwnUpdate, Wakeup


def exponential_backoff(initial: float, maximum: float) -> Callable[[Failure], float]:
    """Each failure doubles the backoff, up to a cap. That of a pod group grows with the root of its size.

    Upstream: backoff_queue.go, calculateBackoffDuration.
    """
    # A pod can fail millions of times; the cap is reached long before 62 doublings.
    durations = [initial * 2**doublings for doublings in range(63)]

    def backoff(failure: Failure) -> float:
        duration: float = durations[failure.failures - 1 if failure.failures < 63 else 62]
        cap = maximum if failure.size == 1 else maximum * sqrt(failure.size)
        return duration if duration < cap else cap

    return backoff


def wake_by_hints(wakeup: Wakeup) -> dict[QueuedPod, QueueingStrategy]:
    """Every pod that the event may help, although it may have room for only one."""
    return wakeup.hinted


def flush_overdue(flush: Flush) -> list[QueuedPod]:
    """Upstream: scheduling_queue.go, flushUnschedulablePodsLeftover."""
    return flush.overdue


def in_flight_log(attempt: InFlight) -> QueueingStrategy:
    """The pod's new rejectors judge each event since its own pop.

    Upstream: scheduling_queue.go, determineSchedulingHintForInFlightPod.
    """
    return attempt.hinted


def in_flight_counter(attempt: InFlight) -> QueueingStrategy:
    """Any event since the latest pop before the failure requeues the pod, relevant or not.

    Upstream: moveRequestCycle, from kubernetes#73309 up to 1.31.
    """
    return AFTER_BACKOFF if _move_requested_since(attempt, attempt.failed_cycle) else SKIP


def in_flight_flag(attempt: InFlight) -> QueueingStrategy:
    """One flag for all pods, which the next pop clears even if a requeue is still under way.

    Upstream: receivedMoveRequest, up to 1.13.
    """
    return IMMEDIATELY if _move_requested_since(attempt, attempt.queue.cycle) else SKIP


def in_flight_none(attempt: InFlight) -> QueueingStrategy:
    """Such events are lost."""
    return SKIP


def _move_requested_since(attempt: InFlight, cycle: int) -> bool:
    return any(change.cycle >= cycle and change.event is not FORCE_ACTIVATE for change in attempt.changes)


def own_update_hints(update: OwnUpdate) -> QueueingStrategy:
    """Its rejectors judge the change."""
    return SKIP if update.queued.queue_name == BACKOFF else update.hinted


def own_update_wake(update: OwnUpdate) -> QueueingStrategy:
    """Any change outside its status wakes it.

    Upstream: isPodUpdated, from 1.25 to 1.31.
    """
    return AFTER_BACKOFF if update.edited else SKIP


def own_update_active(update: OwnUpdate) -> QueueingStrategy:
    """As in 1.20, where managed fields count as a change: so does a status field that is set for the first time."""
    old = update.old
    new = update.new
    first_failure = (old.failure is None) != (new.failure is None)
    first_nomination = bool(old.nominated_node_name) != bool(new.nominated_node_name)
    moves = update.queued.queue_name == BACKOFF or update.edited or first_failure or first_nomination
    return IMMEDIATELY if moves else SKIP
