"""The virtual clock: timers, and processes that wait on it."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from typing import Any, Final, TypeAlias

from workbench.model.units import Nanoseconds
from workbench.scheduler import environment
from workbench.scheduler.environment import Process

Timer: TypeAlias = list[Any]
"""Time, sequence number, action or process (None once it is cancelled or done), background, and owner.

It is a list so that the heap compares timers without a call into Python.
"""
TIME: Final = 0
_ACTION: Final = 2


class Clock(environment.Clock):
    """Timers at one time fire in the order in which they were set.

    A run without an end waits for timers in the foreground. It does not wait for those in the background,
    such as the queue's flushes, which can recur for ever.
    """

    def __init__(self) -> None:
        self.fired = 0
        """How many timers have fired. With the time, it names a moment of a run."""
        self.timers_set = 0
        self.foreground = 0
        """How many timers in the foreground are still to fire."""
        self.stop_requested = False
        self._timers: list[Timer] = []

    def at(
        self, time: Nanoseconds, action: Callable[[], object] | Process, *, background: bool = False, owner: str = ""
    ) -> Timer:
        timer = [time, self.timers_set, action, background, owner]
        self.timers_set += 1
        self.foreground += not background
        heappush(self._timers, timer)
        return timer

    def after(
        self, delay: Nanoseconds, action: Callable[[], object] | Process, *, background: bool = False, owner: str = ""
    ) -> Timer:
        return self.at(self.now + delay, action, background=background, owner=owner)

    def spawn(self, process: Process, *, background: bool = False, owner: str = "") -> None:
        """Run a process now, up to its first wait."""
        if (wait := next(process, None)) is not None:
            self.at(self.now + wait, process, background=background, owner=owner)

    def cancel(self, timer: Timer) -> None:
        _, _, action, background, _ = timer
        if action:
            timer[_ACTION] = None
            self.foreground -= not background

    def cancel_all(self, owner: str) -> None:
        """End an owner's timers, and its processes where they stand."""
        for timer in self._timers:
            if timer[-1] == owner:
                self.cancel(timer)

    def step(self, until: int | float, most: int = 1, is_over: Callable[[], bool] | None = None) -> bool:
        """Fire so many timers. False if they run out by ``until``, or if the run ``is_over()``.

        That is asked before each timer, while nothing is in the foreground or a stop is requested.
        """
        timers = self._timers
        last = self.fired + most
        while self.fired < last:
            if (not self.foreground or self.stop_requested) and is_over and is_over():
                return False
            if not timers or timers[0][TIME] > until:
                return False
            time, _, action, background, owner = timer = heappop(timers)
            if action is None:
                continue
            timer[_ACTION] = None
            self.foreground -= not background
            self.now = time
            self.fired += 1
            if callable(action):
                action()
                continue
            for wait in action:
                time += wait
                # While no other timer is due first, the process goes on without one: that saves a tenth of a run.
                if (
                    self.foreground
                    and not self.stop_requested
                    and time < timers[0][TIME]
                    and time <= until
                    and self.fired < last
                ):
                    self.now = time
                    self.timers_set += 1
                    self.fired += 1
                else:
                    self.at(time, action, background=background, owner=owner)
                    break
        return True

    def has_processes(self) -> bool:
        return any(timer[_ACTION] is not None and not callable(timer[_ACTION]) for timer in self._timers)

    def moment_is_over(self) -> bool:
        """Whether no timer is left to fire at the present time."""
        timers = self._timers
        while timers and timers[0][_ACTION] is None:
            heappop(timers)
        return not timers or timers[0][TIME] > self.now

    def next_set_before(self, timers_set: int) -> int | float:
        """The time of the first timer in the foreground among the first so many that were set, or infinity."""
        early = (timer for timer in self._timers if timer[1] < timers_set)
        return min((time for time, _, action, background, _ in early if action and not background), default=inf)
