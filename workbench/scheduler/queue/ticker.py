"""A periodic timer that costs nothing while it has nothing to do."""

from collections.abc import Callable

from workbench.model.units import Nanoseconds
from workbench.scheduler.environment import SCHEDULER, Clock


class Ticker:
    """Ticks fall on whole multiples of the period, but only those that are asked for happen."""

    def __init__(self, clock: Clock, period: Nanoseconds, action: Callable[[], None]) -> None:
        self._clock = clock
        self._period = period
        self._action = action
        self.next: Nanoseconds | None = None

    def tick_by(self, time: Nanoseconds) -> None:
        """Ask for the first tick to come that is not before ``time``."""
        time = max(time, self._clock.now + 1)
        tick = time + -time % self._period
        if self.next is None or tick < self.next:
            self.next = tick
            self._clock.at(tick, self._tick, background=True, owner=SCHEDULER)

    def _tick(self) -> None:
        if self.next == self._clock.now:
            self.next = None
            self._action()
