"""Admission fair sharing: how much a LocalQueue has used, with the past fading."""

from collections.abc import Mapping

from workbench.model.kueue import AdmissionFairSharing, LocalQueue
from workbench.model.tables import table_amounts
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.clock import Clock


class PastUsage:
    """Every rule is linear, so one weighted sum stands for all resources. Samples are worked out when it is read."""

    def __init__(self, clock: Clock, config: AdmissionFairSharing, queue: LocalQueue) -> None:
        self._clock, self._config = clock, config
        self._interval = config.usage_sampling_interval or 300 * SECOND
        self.weight = 1.0
        dumped = queue.status.fair_sharing.admission_fair_sharing_status.consumed_resources
        self._consumed = self._weighted({name: amount / 1000 for name, amount in dumped.items()})
        self._admitted = 0.0
        self._updated = clock.now

    def _weighted(self, amounts: Mapping[str, float]) -> float:
        return sum(amount * self._config.resource_weights.get(name, 1) for name, amount in amounts.items())

    def _rate(self, time: Nanoseconds) -> float:
        half_life = self._config.usage_half_life_time
        return 1 - float(0.5 ** (time / half_life)) if half_life else 0.0

    def _advance(self, time: Nanoseconds) -> None:
        self._consumed += self._rate(time - self._updated) * (self._admitted - self._consumed)
        self._updated = time

    def _sample(self) -> None:
        if self._updated + self._interval <= self._clock.now:
            self._advance(self._clock.now - (self._clock.now - self._updated) % self._interval)
            self._consumed *= self._config.usage_half_life_time > 0

    def next_sample(self) -> Nanoseconds:
        self._sample()
        return self._updated + self._interval

    def value(self) -> float:
        self._sample()
        return self._consumed / self.weight if self.weight else float("inf")

    def hold(self, requests: Mapping[str, int], sign: int) -> None:
        self._sample()
        self._admitted += sign * self._weighted(table_amounts(requests))

    def penalise(self, requests: Mapping[str, int]) -> None:
        """An admission counts at once, so that a burst takes turns."""
        self._advance(self._clock.now)
        self._consumed += self._rate(self._interval) * self._weighted(table_amounts(requests))
