"""Skips the retries that a full quota is sure to refuse. With 300 Jobs behind one, a run is six times as quick."""

from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from workbench.model.errors import Forbidden
from workbench.model.kinds import Key
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock, Timer
from workbench.sim.controllers.retries import Retries
from workbench.sim.controllers.workqueue import Exponential
from workbench.sim.quota_ledger import QuotaExceeded, Shortage


@dataclass(slots=True, eq=False)
class _Line:
    """The keys that lack the same. It has a timer only while the quota has room for one of them."""

    namespace: str
    shortage: Shortage
    keys: list[tuple[Nanoseconds, Key]] = field(default_factory=list)
    """In order of their phase."""
    timer: Timer | None = None


class QuotaRetries(Retries):
    """At its longest back-off a key is tried once a period, always at the same phase of it. It keeps that phase."""

    def __init__(
        self,
        clock: Clock,
        api: ApiServer,
        delays: tuple[Nanoseconds, Nanoseconds],
        add: Callable[[Key], None],
        qps: float | None,
    ) -> None:
        super().__init__(clock, api, Exponential(*delays), add)
        self._longest, self._qps = delays[1], qps
        self._period = max(self._longest + api.costs.api_call, 1)
        self._lines: dict[Shortage, _Line] = {}
        self._places: dict[Key, tuple[_Line, Nanoseconds]] = {}

    def cancel(self, key: Key) -> None:
        super().cancel(key)
        if key in self._places:
            self._leave(key)

    def _retry(self, key: Key, delay: Nanoseconds, refusal: Forbidden) -> None:
        steady = delay == self._longest and key not in self._timers
        if key in self._places:
            super()._retry(key, self._leave(key), refusal)
        elif steady and isinstance(refusal, QuotaExceeded) and not self._crowded():
            line = self._lines.setdefault(refusal.shortage, _Line(key[1], refusal.shortage))
            phase = (self._clock.now + delay) % self._period
            self._places[key] = line, phase
            insort(line.keys, (phase, key))
            self._plan(line)
        else:
            super()._retry(key, delay, refusal)

    def _crowded(self) -> bool:
        """Whether the retries alone use up the controller's rate limit, and so hold up its other work."""
        return self._qps is not None and len(self._places) + len(self._timers) > self._qps * self._longest / SECOND

    def _is_futile(self, line: _Line) -> bool:
        return self._api.namespaces.quotas.lasts(line.shortage) and not self._crowded()

    def _until(self, phase: Nanoseconds) -> Nanoseconds:
        return (phase - self._clock.now) % self._period or self._period

    def _leave(self, key: Key) -> Nanoseconds:
        """Returns the time until its next retry."""
        line, phase = self._places.pop(key)
        del line.keys[bisect_left(line.keys, (phase, key))]
        self._plan(line)
        return self._until(phase)

    def _plan(self, line: _Line) -> None:
        if line.timer:
            self._clock.cancel(line.timer)
            line.timer = None
        if not line.keys:
            self._lines.pop(line.shortage, None)
            return
        self._api.namespaces.when_eased(line.namespace, line.shortage, partial(self._plan, line))
        if not self._is_futile(line):
            first = bisect_left(line.keys, (self._clock.now % self._period + 1,)) % len(line.keys)
            line.timer = self._clock.after(self._until(line.keys[first][0]), partial(self._wake, line))

    def _wake(self, line: _Line) -> None:
        line.timer, phase = None, self._clock.now % self._period
        due = line.keys[bisect_left(line.keys, (phase,)) : bisect_left(line.keys, (phase + 1,))]
        for _, key in () if self._is_futile(line) else due:
            self._leave(key)
            self._add(key)
