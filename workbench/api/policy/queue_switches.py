"""The queue's switches, and the rules that they build. ``docs/policy.md`` describes each."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench.model.units import SECOND, Duration, Nanoseconds, nanoseconds
from workbench.scheduler.framework.blame import Check, guarded
from workbench.scheduler.queue import stock_rules
from workbench.scheduler.queue.hints import AFTER_BACKOFF, SKIP, QueueingStrategy
from workbench.scheduler.queue.queued_pod import GATED, UNSCHEDULABLE, QueuedPod
from workbench.scheduler.queue.rules import Failure, Flush, InFlight, OwnUpdate, QueueRules, Wakeup

_IN_FLIGHT = {
    "log": stock_rules.in_flight_log,
    "counter": stock_rules.in_flight_counter,
    "flag": stock_rules.in_flight_flag,
    "none": stock_rules.in_flight_none,
}
_OWN_UPDATE = {
    "hints": stock_rules.own_update_hints,
    "wake": stock_rules.own_update_wake,
    "active": stock_rules.own_update_active,
}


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
    flush: Callable[[Flush], Iterable[QueuedPod]] | None = None
    flush_gated: Literal["never", "every_tick", "every_stay"] = "never"
    # Who wakes.
    wake: Callable[[Wakeup], Iterable[QueuedPod]] | None = None
    in_flight: Literal["log", "counter", "flag", "none"] | Callable[[InFlight], QueueingStrategy] = "log"
    own_update: Literal["hints", "wake", "active"] | Callable[[OwnUpdate], QueueingStrategy] = "hints"
    # What a requeue does.
    requeue_timestamp: bool = True
    requeue_wakes_loop: bool = True
    activation_regates: bool = True

    def rules(self, timer_slack: Nanoseconds = 0, preset: "QueuePolicy | None" = None) -> QueueRules:
        """For one run. ``preset`` has the release's own rules, where a user's stand in their place."""
        preset = preset or QueuePolicy()
        in_flight = str(preset.in_flight if callable(self.in_flight) else self.in_flight)
        own_update = str(preset.own_update if callable(self.own_update) else self.own_update)
        doubling = stock_rules.exponential_backoff(self.initial_backoff / SECOND, self.max_backoff / SECOND)
        # A user's flush rule may want any pod at any tick.
        flush_after = 0 if self.flush else self.max_stay
        return QueueRules(
            backoff=users_rule(self.backoff, "backoff", "a requeue", _seconds) or doubling,
            wake=users_rule(self.wake, "wake", "a wake-up", _woken) or stock_rules.wake_by_hints,
            in_flight=_before(_IN_FLIGHT[in_flight], users_rule(self.in_flight, "in_flight", "a requeue", _strategy)),
            own_update=_before(
                _OWN_UPDATE[own_update], users_rule(self.own_update, "own_update", "an update", _strategy)
            ),
            flush=users_rule(self.flush, "flush", "a flush", _flushed) or stock_rules.flush_overdue,
            backoff_flush_period=self.backoff_flush_period,
            backoff_slack=timer_slack if self.backoff_timer_slips else 0,
            flush_period=self.flush_period or 1,
            flush_after=flush_after if self.flush_period else None,
            max_stay=self.max_stay,
            count_errors_apart=self.backoff_count == "split",
            whole_second_backoff=self.whole_second_backoff,
            pop_from_backoff=self.pop_from_backoff,
            errors_back_off=self.errors_back_off,
            flush_gated=self.flush_gated,
            activation_regates=self.activation_regates,
            requeue_timestamp=self.requeue_timestamp,
            requeue_wakes_loop=self.requeue_wakes_loop,
            update_in_flight_adds=in_flight != "log",
        )


def users_rule(rule: object, switch: str, point: str, check: Check) -> Callable[..., Any] | None:
    """A switch's value with a guard around it, if it is a function."""
    return guarded(rule, f"the {switch} function", point, check) if callable(rule) else None


def _before(stock: Callable[[Any], QueueingStrategy], own: Callable[..., Any] | None) -> Callable[[Any], Any]:
    """The stock rule, and after it the user's, if there is one."""
    if own is None:
        return stock

    def both(question: InFlight | OwnUpdate) -> Any:
        question.default = stock(question)
        return own(question)

    return both


def _seconds(answer: Any, arguments: tuple[Any, ...]) -> float:
    return nanoseconds(answer) / SECOND


def _strategy(answer: Any, arguments: tuple[Any, ...] = ()) -> QueueingStrategy:
    if isinstance(answer, bool | np.bool_):
        return AFTER_BACKOFF if answer else SKIP
    if not isinstance(answer, QueueingStrategy):
        raise TypeError(f"expected True, False or a QueueingStrategy, not {answer!r}")
    return answer


def _chosen(answer: Any, *queue_names: str) -> list[QueuedPod]:
    if not isinstance(answer, Iterable):
        raise TypeError(f"expected some of the queued pods that it was shown, perhaps none, not {answer!r}")
    pods = list(answer)
    for queued in pods:
        if not isinstance(queued, QueuedPod):
            raise TypeError(f"expected queued pods as it was shown them, not {queued!r}")
        if queued.queue_name not in queue_names:
            raise TypeError(f"{queued.pod.key} is {queued.queue_name}, and not {' or '.join(queue_names)}")
    return list(dict.fromkeys(pods))


def _present(pods: list[QueuedPod], queue: Any) -> list[QueuedPod]:
    """A rule that keeps pods for later may name one that was deleted since."""
    return [queued for queued in pods if queue.queued.get(queued.uid) is queued]


def _woken(answer: Any, arguments: tuple[Any, ...]) -> dict[QueuedPod, QueueingStrategy]:
    (wakeup,) = arguments
    pods = _present(_chosen(answer, UNSCHEDULABLE, GATED), wakeup.queue)
    if isinstance(answer, Mapping):
        return {queued: strategy for queued in pods if (strategy := _strategy(answer[queued]))}
    return {queued: wakeup.hinted.get(queued, AFTER_BACKOFF) for queued in pods}


def _flushed(answer: Any, arguments: tuple[Any, ...]) -> list[QueuedPod]:
    (flush,) = arguments
    return _present(_chosen(answer, UNSCHEDULABLE), flush.queue)
