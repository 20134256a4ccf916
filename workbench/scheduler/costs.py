"""How much virtual time the scheduler's work takes."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Final

from workbench.model.units import SECOND, Nanoseconds

_MICRO: Final = 1000
_MILLI: Final = 1_000_000


@dataclass(frozen=True, slots=True)
class Costs:
    """The defaults are measured on real binaries; ``docs/policy.md`` describes each."""

    cycle: Nanoseconds | None = None
    """If set, every scheduling cycle takes this long, and the next five are not used."""
    cycle_base: Nanoseconds = 250 * _MICRO
    placement_cost: Nanoseconds = 100 * _MICRO
    filter_cost: Nanoseconds = 1400
    score_cost: Nanoseconds = 3000
    plugin_costs: Mapping[str, Nanoseconds] = field(
        default_factory=lambda: {"InterPodAffinity": 1500, "PodTopologySpread": 900}
    )
    api_call: Nanoseconds = 5500 * _MICRO
    bind_call: Nanoseconds = 6500 * _MICRO
    watch_delay: Nanoseconds = 6 * _MILLI
    echo_delay: Nanoseconds = 500 * _MICRO
    timer_slack: Nanoseconds = 5 * _MILLI
    qps: float | None = 50
    burst: int = 100

    def cycle_time(self, nodes: int, examined: int, scored: int, worked: Container[str]) -> Nanoseconds:
        """``worked`` are the plugins that had work to do for the pod."""
        time = self.cycle
        if time is None:
            time = self.cycle_base + examined * self.filter_cost
            if scored:
                time += self.placement_cost
            if scored > 1:
                time += scored * self.score_cost
            for plugin, cost in self.plugin_costs.items():
                if plugin in worked:
                    time += nodes * cost
        # Time must pass, or a pod that is retried at once would stop the clock.
        return time if time > _MICRO else _MICRO


class TokenBucket:
    """A client's rate limit: ``burst`` calls at once, and then ``qps`` a second, first come first served."""

    def __init__(self, qps: float | None, burst: int) -> None:
        self._interval = round(SECOND / qps) if qps else 0
        self._credit = (burst - 1) * self._interval
        self._next = -self._credit

    def reserve(self, now: Nanoseconds) -> Nanoseconds:
        """Take a token, and say how long the wait for it is."""
        ready = self._next if self._next > now - self._credit else now - self._credit
        self._next = ready + self._interval
        return ready - now if ready > now else 0
