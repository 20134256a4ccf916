"""Tries a sync again after the API server refused one of its writes, which upstream reports as FailedCreate."""

from collections.abc import Callable
from functools import partial

from workbench.model.errors import Forbidden
from workbench.model.kinds import Key
from workbench.model.units import Nanoseconds
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock, Timer
from workbench.sim.controllers.workqueue import Exponential


class Retries:
    """They go on for ever, so a run waits for one only once something has changed that might let it succeed."""

    def __init__(self, clock: Clock, api: ApiServer, limiter: Exponential, add: Callable[[Key], None]) -> None:
        self._clock, self._api, self._add = clock, api, add
        self._limiter = limiter
        self._timers: dict[Key, Timer] = {}

    def failed(self, key: Key, refusal: Forbidden) -> None:
        self._api.refusals[key] = str(refusal)
        self._retry(key, self._limiter.when(key, self._clock.now), refusal)

    def _retry(self, key: Key, delay: Nanoseconds, refusal: Forbidden) -> None:
        if key not in self._timers:
            self._timers[key] = self._clock.after(delay, partial(self._fire, key), background=True)
        self._api.namespaces.when_eased(key[1], (self, key), partial(self._wait_for, key))

    def succeeded(self, key: Key) -> None:
        if self._limiter.requeues(key):
            self._limiter.forget(key)
            self._api.refusals.pop(key, None)
            self.cancel(key)

    def cancel(self, key: Key) -> None:
        """Drop its next retry. The back-off stands."""
        if timer := self._timers.pop(key, None):
            self._clock.cancel(timer)

    def _wait_for(self, key: Key) -> None:
        if timer := self._timers.get(key):
            self._clock.cancel(timer)
            self._timers[key] = self._clock.at(timer.time, partial(self._fire, key))

    def _fire(self, key: Key) -> None:
        del self._timers[key]
        self._add(key)
