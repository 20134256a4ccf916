"""The virtual clock: timers, and generators that wait on it."""

from collections.abc import Callable, Generator
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import inf
from types import GeneratorType
from typing import Any, TypeAlias

from workbench.model.units import SECOND, Nanoseconds

Timer: TypeAlias = list[Any]
"""Time, sequence number, action or process (None once cancelled or done), and whether it is in the foreground."""

Process: TypeAlias = Generator[Any, None, None]
"""Yields a delay, or a function that is given a ``resume`` to call when the process should go on."""

_LONGEST_LEAPS = 2 * SECOND  # then the caller of `step` gets a turn, to show progress or to stop
_NEVER: Timer = [2**200, 0, True, False]  # ends each heap


class Clock:
    """Timers at one time fire in the order in which they were set.

    A run without an end waits for timers in the foreground. It does not wait for those in the background,
    such as the queue's flushes, which can recur for ever.
    """

    def __init__(self) -> None:
        self.now: Nanoseconds = 0
        self.foreground = 0
        self.alarmed = False
        self.leap_until: float = -1
        """Up to this time, a process whose delay ends before any timer goes on without setting one."""
        # Most timers fire within milliseconds, and would otherwise sift through the ends of all running pods.
        self._soon, self._later = [_NEVER], [_NEVER]
        self._sequence = count()

    def at(self, time: Nanoseconds, action: Callable[[], object] | Process, *, background: bool = False) -> Timer:
        timer = [time, next(self._sequence), action, not background]
        self.foreground += not background
        heappush(self._later if time - self.now > SECOND else self._soon, timer)
        return timer

    def after(self, delay: Nanoseconds, action: Callable[[], object] | Process, *, background: bool = False) -> Timer:
        return self.at(self.now + delay, action, background=background)

    def cancel(self, timer: Timer) -> None:
        if timer[2]:
            timer[2] = None
            self.foreground -= timer[3]

    def mark(self) -> int:
        """A number that tells the timers set so far from those to come."""
        return next(self._sequence)

    def next_set_before(self, mark: int) -> float:
        """The time of the first timer in the foreground that was set before the mark, or infinity."""
        timers = (*self._soon, *self._later)
        return min(
            (time for time, number, action, waited in timers if action and waited and number < mark), default=inf
        )

    def moment_is_over(self) -> bool:
        """Whether no timer is left to fire at the present time."""
        for timers in self._soon, self._later:
            while not timers[0][2]:
                heappop(timers)
            if timers[0][0] <= self.now:
                return False
        return True

    def step(self, until: float, most: int = 1, stops: Callable[[], bool] | None = None) -> bool:
        """Fire so many timers. False if they run out by ``until``, or if ``stops()``.

        That is asked before each timer, while nothing is in the foreground or the clock is ``alarmed``.
        """
        soon, later = self._soon, self._later
        while most:
            if (not self.foreground or self.alarmed) and stops and stops():
                return False
            timers = soon if soon[0] < later[0] else later
            if timers[0][0] > until or timers[0] is _NEVER:
                return False
            time, _, action, foreground = timer = heappop(timers)
            if action:
                self.now, timer[2] = time, None
                self.foreground -= foreground
                most -= 1
                if type(action) is GeneratorType:
                    self._resume(action, foreground, time + _LONGEST_LEAPS)
                else:
                    action()
        return True

    def spawn(self, process: Process, *, background: bool = False) -> None:
        """Run a process now, up to its first wait."""
        self._resume(process, not background, -1)

    def _resume(self, process: Process, foreground: bool, limit: Nanoseconds) -> None:
        soon, later = self._soon, self._later
        for wait in process:
            if type(wait) is not int:
                wait(partial(self.after, 0, process, background=not foreground))
                return
            time = self.now + wait
            if (
                time >= soon[0][0]
                or time > limit
                or not self.foreground
                or time >= later[0][0]
                or time > self.leap_until
            ):
                self.foreground += foreground
                heappush(soon, [time, next(self._sequence), process, foreground])
                return
            self.now = time
