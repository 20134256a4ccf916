"""How long a pod backs off."""

from workbench.model.units import Nanoseconds, nanoseconds
from workbench.scheduler.queue.entry import QueuedPod
from workbench.scheduler.queue.policy import Failure, QueuePolicy


def backoff_end(policy: QueuePolicy, entry: QueuedPod, backlog: int) -> Nanoseconds:
    """The first moment at which a pod that has just failed is no longer backing off."""
    failures = entry.attempts if policy.backoff_count == "attempts" else entry.errors or entry.rejections
    if policy.backoff:
        duration = nanoseconds(policy.backoff(Failure(entry.pod, failures, backlog)))
    else:
        # A pod can fail millions of times; the cap is reached long before 62 doublings.
        duration = policy.initial_backoff << (failures - 1 if failures < 63 else 62)
        if duration > policy.max_backoff:
            duration = policy.max_backoff
    expiry = entry.failed_ns + duration
    if duration and policy.whole_second_backoff:
        return expiry - expiry % policy.backoff_flush_period + policy.backoff_flush_period
    return expiry
