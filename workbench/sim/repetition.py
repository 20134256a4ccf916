"""Refuses a run that would do nothing but repeat itself until a far time, as after a slip in ``until`` or ``at``."""

from math import inf
from typing import NamedTuple

from workbench.model.errors import InputError
from workbench.model.kinds import located
from workbench.model.pod import RUNTIME
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.apiserver import pod_key
from workbench.sim.world import World

_HOUR = 3600 * SECOND
LONGEST, MOST_ATTEMPTS = 366 * 24 * _HOUR, 5_000_000
"""The limits on what is left of a repetition."""

_ENOUGH_ATTEMPTS, _ENOUGH_LOOKS = 2000, 200  # a span must also be an hour long before it shows a pace


class _Moment(NamedTuple):
    time: Nanoseconds
    timers: int
    attempts: int
    events: int
    completed: int
    running: int


class Repetition:
    """A span is a repetition if the scenario had no event in it, no pod completed, and no more pods run than before."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._start, self._looks = self._moment(), 0

    def _moment(self) -> _Moment:
        world = self._world
        counts = world.scheduler.queue.cycle, world.player.played, world.kubelet.completed, world.kubelet.running
        return _Moment(world.clock.now, world.clock.timers_set, *counts)

    def look(self, until: float) -> None:
        """Call this every hundred timers or so."""
        self._looks += 1
        start, world = self._start, self._world
        attempts, length = world.scheduler.queue.cycle - start.attempts, world.clock.now - start.time
        if length < _HOUR or (attempts < _ENOUGH_ATTEMPTS and self._looks < _ENOUGH_LOOKS):
            return
        now = self._start = self._moment()
        self._looks = 0
        if (now.events, now.completed) != (start.events, start.completed) or now.running > start.running:
            return
        # A timer that was set before the span is no part of the repetition, and may well end it.
        change = min(until, world.clock.next_set_before(start.timers))
        left = change - now.time
        attempts_left = attempts * left / length
        if change != inf and (left > LONGEST or attempts_left > MOST_ATTEMPTS):
            raise self._refusal(int(change), change == until, round(attempts_left))

    def _refusal(self, change: Nanoseconds, is_until: bool, attempts: int) -> InputError:
        world = self._world
        queue = world.scheduler.queue
        waiting = next(iter((queue.queued | queue.in_flight).values()), None)
        culprit = world.endless or (waiting and pod_key(waiting.pod))
        who = f"{culprit[0]} {culprit[1]}/{culprit[2]}" if culprit else "its pods"
        problem = (
            f"up to {change / _HOUR:,.0f} h the run would only repeat itself, with about {attempts:,} more attempts "
            f"for {who}; that is past the limit of a year or {MOST_ATTEMPTS:,} attempts"
        )
        if is_until:
            return located(f"until: {problem}. Set a nearer one", world.source(culprit) if culprit else "")
        if (event := world.player.next) and event.at_ns == change:
            return located(f"at: {problem}. Times count from the start of the run, not from 1970", event.source)
        if pod := world.kubelet.ending_at(change):
            field = "spec.terminationGracePeriodSeconds" if pod.terminating else f"metadata.annotations.{RUNTIME}"
            return located(
                f"{field}: {problem}. Shorten it, or set a nearer until", world.source(pod_key(pod)), pod_key(pod)
            )
        return InputError(f"a deadline or a toleration is far off: {problem}. Set a nearer until")
