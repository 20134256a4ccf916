"""A periodic timer that costs nothing while it has nothing to do."""

from collections.abc import Callable
from math import inf
from typing import Protocol

from workbench.model.units import Nanoseconds


class Clock(Protocol):
    now: Nanoseconds

    def at(self, time: Nanoseconds, action: Callable[[], object], *, background: bool) -> object: ...


class Ticker:
    """Ticks fall on whole multiples of the period, but only those that are asked for happen."""

    def __init__(self, clock: Clock, period: Nanoseconds, action: Callable[[], None]) -> None:
        self._clock, self._period, self._action = clock, period, action
        self.next: float = inf

    def tick_by(self, time: Nanoseconds) -> None:
        """Ask for the first tick to come that is not before ``time``."""
        time = max(time, self._clock.now + 1)
        tick = time + -time % self._period
        if tick < self.next:
            self.next = tick
            self._clock.at(tick, self._tick, background=True)

    def _tick(self) -> None:
        if self.next == self._clock.now:
            self.next = inf
            self._action()
