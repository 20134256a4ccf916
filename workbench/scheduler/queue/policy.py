"""The queue's settings. ``docs/policy.md`` describes each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from workbench.model.pod import Pod
from workbench.model.units import SECOND, Duration, Nanoseconds


@dataclass(frozen=True, slots=True)
class Failure:
    """What a backoff function is told about the attempt that just failed."""

    pod: Pod
    failures: int
    """This one included."""
    backlog: int
    """The other pods in the three queues, gated ones too."""


@dataclass(frozen=True, slots=True)
class QueuePolicy:
    """The defaults are those of Kubernetes 1.34."""

    # How long to back off.
    initial_backoff: Nanoseconds = SECOND
    max_backoff: Nanoseconds = 10 * SECOND
    backoff: Callable[[Failure], Duration] | None = None
    backoff_count: Literal["split", "attempts"] = "split"
    whole_second_backoff: bool = True
    pop_from_backoff: bool = True
    errors_back_off: bool = True
    # The timers.
    backoff_flush_period: Nanoseconds = SECOND
    backoff_timer_slips: bool = False
    flush_period: Nanoseconds | None = 30 * SECOND
    max_stay: Nanoseconds | None = 300 * SECOND
    # Who wakes.
    filter_events: bool = True
    queueing_hints: bool = True
    in_flight: Literal["log", "counter", "flag", "none"] = "log"
    own_update: Literal["hints", "wake", "active"] = "hints"
    # What a requeue does.
    requeue_timestamp: bool = True
    requeue_wakes_loop: bool = True
    pre_enqueue: bool = True
