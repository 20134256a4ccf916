"""The virtual clock: timers, and processes that wait on it."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import inf
from typing import Any

from workbench.model.units import Nanoseconds
from workbench.scheduler import environment
from workbench.scheduler.environment import PARKED, Process


class Timer:
    __slots__ = ("action", "background", "owner", "time")

    def __init__(self, time: Nanoseconds, action: Callable[[], object] | Process, background: bool, owner: str) -> None:
        self.time = time
        self.action: Any = action
        """None once the timer has fired or is cancelled."""
        self.background = background
        self.owner = owner


class Clock(environment.Clock):
    """Timers at one time fire in the order in which they were set.

    A run without an end waits for timers in the foreground. It does not wait for those in the background,
    such as the queue's flushes, which can recur for ever.
    """

    def __init__(self) -> None:
        self.now = 0
        self.fired = 0
        """How many timers have fired. With the time, it names a moment of a run."""
        self.timers_set = 0
        self.running = None
        self.foreground = 0
        """How many timers in the foreground are still to fire."""
        self.stop_requested = False
        self._heap: list[tuple[Nanoseconds, int, Timer]] = []

    def at(
        self, time: Nanoseconds, action: Callable[[], object] | Process, *, background: bool = False, owner: str = ""
    ) -> Timer:
        timer = Timer(time, action, background, owner)
        heappush(self._heap, (time, self.timers_set, timer))
        self.timers_set += 1
        if not background:
            self.foreground += 1
        return timer

    def after(
        self, delay: Nanoseconds, action: Callable[[], object] | Process, *, background: bool = False, owner: str = ""
    ) -> Timer:
        return self.at(self.now + delay, action, background=background, owner=owner)

    def spawn(self, process: Process, *, background: bool = False, owner: str = "") -> None:
        """Run a process now, up to its first wait."""
        for wait in process:
            self.at(self.now + wait, process, background=background, owner=owner)
            break

    def resume(self, time: Nanoseconds, number: int, running: Any) -> Timer:
        process, woken_by = running
        timer = Timer(time, process, woken_by.background, woken_by.owner)
        heappush(self._heap, (time, number, timer))
        if not timer.background:
            self.foreground += 1
        return timer

    def cancel(self, timer: Timer) -> None:
        if timer.action is not None and not timer.background:
            self.foreground -= 1
        timer.action = None

    def cancel_all(self, owner: str) -> None:
        """End an owner's timers, and its processes where they stand."""
        for _, _, timer in self._heap:
            if timer.owner == owner:
                self.cancel(timer)

    def step(self, until: int | float, most: int = 1, is_over: Callable[[], bool] | None = None) -> bool:
        """Fire so many timers. False if they run out by ``until``, or if the run ``is_over()``.

        That is asked before each timer, while nothing is in the foreground or a stop is requested.
        """
        heap = self._heap
        end = int(min(until, 2**100))
        last = self.fired + most
        while self.fired < last:
            if (not self.foreground or self.stop_requested) and is_over and is_over():
                return False
            if not heap or heap[0][0] > end:
                return False
            time, _, timer = heappop(heap)
            action = timer.action
            if action is None:
                continue
            self.cancel(timer)
            self.now = time
            self.fired += 1
            if callable(action):
                action()
                continue
            process: Process = action
            self.running = process, timer
            for wait in process:
                time += wait
                # While no other timer is due first, the process goes on without one. That saves a tenth of a run.
                if (
                    self.foreground
                    and time < heap[0][0]
                    and time <= end
                    and self.fired < last
                    and not self.stop_requested
                ):
                    self.now = time
                    self.timers_set += 1
                    self.fired += 1
                else:
                    if wait != PARKED:
                        self.at(time, process, background=timer.background, owner=timer.owner)
                    break
            self.running = None
        return True

    def has_processes(self) -> bool:
        return any(timer.action is not None and not callable(timer.action) for _, _, timer in self._heap)

    def moment_is_over(self) -> bool:
        """Whether no timer is left to fire at the present time."""
        while self._heap:
            time, _, timer = self._heap[0]
            if timer.action is not None:
                return time > self.now
            heappop(self._heap)
        return True

    def next_set_before(self, timers_set: int) -> int | float:
        """The time of the first timer in the foreground among the first so many that were set, or infinity."""
        early = [timer for _, number, timer in self._heap if number < timers_set]
        times = [timer.time for timer in early if timer.action is not None and not timer.background]
        return min(times) if times else inf
