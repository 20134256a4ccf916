"""The virtual clock: a heap of timers, and generators that wait on it."""

from collections.abc import Callable, Generator
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeAlias

from workbench.objects.units import SECOND, Nanoseconds

Timer: TypeAlias = list[Any]
"""Time, sequence number, action (None once it is cancelled or done) and whether it is in the foreground."""

Process: TypeAlias = Generator[Any, None, None]
"""Yields a delay, or a function that is given a ``resume`` to call when the process should go on."""

_LONGEST_LEAPS = 2 * SECOND  # then the caller of `step` gets a turn, to show progress or to stop


class Clock:
    """Timers at one time fire in the order in which they were set.

    A run without an end waits for timers in the foreground. It does not wait for those in the background,
    such as the queue's flushes, which can recur for ever.
    """

    def __init__(self) -> None:
        self.now: Nanoseconds = 0
        self.foreground = 0
        self.leap_until: float = -1
        """Up to this time, a process whose delay ends before any timer goes on without setting one."""
        self._timers: list[Timer] = []
        self._sequence = count()

    def at(self, time: Nanoseconds, action: Callable[[], object], *, background: bool = False) -> Timer:
        timer = [time, next(self._sequence), action, not background]
        self.foreground += not background
        heappush(self._timers, timer)
        return timer

    def after(self, delay: Nanoseconds, action: Callable[[], object], *, background: bool = False) -> Timer:
        return self.at(self.now + delay, action, background=background)

    def cancel(self, timer: Timer) -> None:
        if timer[2]:
            timer[2] = None
            self.foreground -= timer[3]

    def moment_is_over(self) -> bool:
        """Whether no timer is left to fire at the present time."""
        timers = self._timers
        while timers and not timers[0][2]:
            heappop(timers)
        return not timers or timers[0][0] > self.now

    def step(self, until: float) -> bool:
        """Fire the next timer, unless there is none by ``until``."""
        timers = self._timers
        while timers and timers[0][0] <= until:
            timer = heappop(timers)
            if action := timer[2]:
                self.now, timer[2] = timer[0], None
                self.foreground -= timer[3]
                action()
                return True
        return False

    def spawn(self, process: Process, *, background: bool = False) -> None:
        """Run a process now, up to its first wait."""
        self._resume(process, background, False)

    def _resume(self, process: Process, background: bool, may_leap: bool = True) -> None:
        timers = self._timers
        limit = self.now + _LONGEST_LEAPS if may_leap else -1
        for wait in process:
            if type(wait) is int:
                time = self.now + wait
                if time <= limit and self.foreground and time < timers[0][0] and time <= self.leap_until:
                    self.now = time
                    continue
                self.at(time, partial(self._resume, process, background), background=background)
            else:
                wait(partial(self.after, 0, partial(self._resume, process, background), background=background))
            return
