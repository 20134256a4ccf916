"""The scheduler's calls to the API server. Each takes time, and waits for the client's rate limit."""

from collections.abc import Callable, Generator
from typing import TypeAlias

from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import Nanoseconds
from workbench.scheduler.costs import Costs, TokenBucket
from workbench.scheduler.environment import ApiServer, Clock
from workbench.scheduler.framework.status import Status

Slow: TypeAlias = Generator[Nanoseconds, None, Status | None]
"""A step that takes time, as a generator that does ``yield from handle.sleep(...)`` and the like."""
Merge: TypeAlias = Manifest | Callable[[Resource], Manifest | Status]
"""A JSON merge patch; or a function that makes one from the object as it is when the call arrives, or refuses."""


class Client:
    def __init__(self, api: ApiServer, clock: Clock, costs: Costs) -> None:
        self.api = api
        self.bind_calls: dict[int, int] = {}
        """By uid, in the binding cycles that are under way."""
        self._clock = clock
        self._costs = costs
        self._tokens = TokenBucket(costs.qps, costs.burst)

    def call(self) -> Nanoseconds:
        """Start a call, and say how long it takes from now."""
        return self._tokens.reserve(self._clock.now) + self._costs.api_call

    def bind(self, pod: Pod, node: str) -> Slow:
        self.bind_calls[pod.uid] = self.bind_calls.get(pod.uid, 0) + 1
        yield self._tokens.reserve(self._clock.now) + self._costs.bind_call
        problem = self.api.bind(pod, node)
        return Status.error(problem) if problem else None

    def patch(self, key: Key, merge: Merge) -> Slow:
        yield self.call()
        if (current := self.api.get(key)) is None:
            kind, _, name = key
            return Status.error(f'{kind} "{name}" not found')
        made = merge(current) if callable(merge) else merge
        if isinstance(made, Status):
            return made
        self.api.patch(key, made)
        return None
