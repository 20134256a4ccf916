"""What all controllers have: a work queue, workers, and a client with a rate limit of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from workbench.engine.apiserver import ApiServer
from workbench.engine.clock import Clock, Process
from workbench.engine.controllers.policy import ControllerPolicy
from workbench.engine.controllers.workqueue import WorkQueue
from workbench.engine.costs import Costs, TokenBucket
from workbench.objects.errors import InputError
from workbench.objects.kinds import Key, located
from workbench.objects.schema import Note
from workbench.objects.units import Nanoseconds


@dataclass(slots=True)
class Context:
    """What controllers are given."""

    clock: Clock
    api: ApiServer
    costs: Costs
    policy: ControllerPolicy
    note: Note
    seed: int
    source: Callable[[Key], str]
    """The file that an object came from."""
    instant: bool = False
    """Whether calls take no time, as when only the state that controllers bring about is wanted."""


class Controller:
    """A subclass connects its watches in `start`, where they add keys to `queue`, and does the work in `sync`.

    It hears of a change after the watch's delay, but reads objects as they are. So it always sees its own
    writes, and needs none of upstream's expectations.
    """

    kinds: ClassVar[tuple[str, ...]] = ()
    """It runs only in a scenario that has one of these. With none, it always runs."""
    workers: ClassVar[int] = 5

    def __init__(self, context: Context) -> None:
        self.context, self.policy, self.note = context, context.policy, context.note
        self.clock, self.api = context.clock, context.api
        self.queue: WorkQueue[Key] = WorkQueue(self.clock, on_ready=self._wake_worker)
        self._tokens = TokenBucket(self.policy.controller_qps, self.policy.controller_burst)
        self._idle = self.workers

    def start(self) -> None:
        """Connect watches. No object exists yet; those of time 0 all arrive before the first sync."""

    def sync(self, key: Key) -> Process:
        """Bring about what the object asks for. It may be gone. Yield `call` before each write."""
        raise NotImplementedError

    def call(self) -> Nanoseconds:
        """How long an API call takes from now, with the wait for the client's rate limit."""
        return 0 if self.context.instant else self._tokens.reserve(self.clock.now) + self.context.costs.api_call

    def side_by_side(self, writes: Sequence[Callable[[], object]]) -> Process:
        """Start all the calls at once, and wait for the last."""
        start = self.clock.now
        for write, delay in [(write, self.call()) for write in writes]:
            if (wait := start + delay - self.clock.now) > 0:
                yield wait
            write()

    def slow_start(self, writes: Sequence[Callable[[], object]]) -> Process:
        """Make the calls in batches of 1, 2, 4 and so on."""
        start = 0
        while start < len(writes):
            yield from self.side_by_side(writes[start : 2 * start + 1])
            start = 2 * start + 1

    def _wake_worker(self) -> None:
        if self._idle:
            self._idle -= 1
            self.clock.after(0, lambda: self.clock.spawn(self._work()))

    def _work(self) -> Process:
        while (key := self.queue.get()) is not None:
            try:
                yield from self.sync(key)
            except InputError as error:
                raise located(error, self.context.source(key), key) from None
            self.queue.done(key)
        self._idle += 1
