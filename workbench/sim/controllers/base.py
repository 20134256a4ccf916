"""What all controllers have: a work queue, workers, and a client with a rate limit of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from workbench.model.errors import Forbidden, InputError
from workbench.model.kinds import Key, located
from workbench.model.schema import Note
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.costs import Costs, TokenBucket
from workbench.scheduler.environment import Process
from workbench.scheduler.scheduler import Scheduler
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock
from workbench.sim.controllers.directory import Directory
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.controllers.retries import Retries
from workbench.sim.controllers.workqueue import ControllerDefault, WorkQueue

_PATIENCE = 900 * SECOND


def _ignore(job: Key, suspended: bool) -> None:
    pass


@dataclass(slots=True)
class Context:
    """What controllers are given."""

    clock: Clock
    api: ApiServer
    directory: Directory
    scheduler: Scheduler
    costs: Costs
    policy: ControllerPolicy
    note: Note
    seed: int
    source: Callable[[Key], str]
    """The file that an object came from."""
    busy_until: Callable[[], Nanoseconds]
    """When the scenario's events, and the pods that run only once, will be over."""
    events_end: Callable[[], Nanoseconds]
    """When the scenario's last event comes."""
    time_zero: Callable[[], datetime]
    """The date that time 0 stands for."""
    replicas: dict[Key, int] = field(default_factory=dict)
    """Of the large workloads, whose sum has a limit."""
    owner_kinds: set[str] = field(default_factory=set)
    """The kinds whose pods some controller looks after."""
    endless: Key | None = None
    """A workload that was found to replace its pods for ever."""
    instant: bool = False
    """Whether calls take no time, as when only the state that controllers bring about is wanted."""
    job_synced: Callable[[Key, bool], None] = field(default_factory=lambda: _ignore)
    """Told when the Job controller has written a Job's status, and whether it saw the Job suspended."""
    stop_reasons: dict[Key, str] = field(default_factory=dict)
    """For the Jobs that a queue has suspended: whether their pods count as preempted or as evicted."""

    def replaced(self, owner: Key, created: Nanoseconds) -> None:
        """A pod of this owner ended by itself. If it was made long after all else was over, so will the next be."""
        if created > self.busy_until() + _PATIENCE:
            self.never_ends(owner)

    def never_ends(self, owner: Key) -> None:
        self.endless = owner
        self.clock.stop_requested = True


class Controller:
    """A subclass connects its watches in `start`, where they add keys to `queue`, and does the work in `sync`.

    It hears of a change after the watch's delay, but reads objects as they are. So it always sees its own
    writes, and needs none of upstream's expectations.
    """

    kinds: ClassVar[tuple[str, ...]] = ()
    """It runs only in a scenario that has one of these. With none, it always runs."""
    workers = 5
    queue_type: ClassVar[type[WorkQueue[Any]]] = WorkQueue
    acts_before_time_zero: ClassVar[bool] = False
    """Whether a real cluster would already show its work on the objects of time 0."""

    def __init__(self, context: Context, owner: str = "") -> None:
        self.owner = owner
        """Of its workers' timers, so that they can be ended."""
        self.running = True
        self.context, self.policy, self.note = context, context.policy, context.note
        self.clock, self.api, self.directory = context.clock, context.api, context.directory
        self.queue: WorkQueue[Key] = self.queue_type(self.clock, on_ready=self._wake_worker)
        self.retries = Retries(self.clock, self.api, ControllerDefault(), self.retry)
        # Upstream has one timer for a key, so of a retry and any other wait only the earlier counts.
        self.queue.on_timer = lambda key: self.retries.cancel(key)
        self._tokens = TokenBucket(self.policy.controller_qps, self.policy.controller_burst)
        self._idle = self.workers

    def start(self) -> None:
        """Connect watches. No object exists yet; those of time 0 all arrive before the first sync."""

    def sync(self, key: Key) -> Process:
        """Bring about what the object asks for. It may be gone. Yield `call` before each write.

        A write that admission refuses ends the sync, which is then tried again.
        """
        raise NotImplementedError

    def answerable(self, key: Key) -> Key:
        """The object that an error in this one's sync names."""
        return key

    def retry(self, key: Key) -> None:
        self.queue.cancel(key)
        self.queue.add(key)

    def catch_up(self) -> None:
        """Do all that is queued, with no time passing."""
        for _ in self._work():
            pass

    def to_tick(self, period: Nanoseconds) -> Nanoseconds:
        """The time until a periodic check would next run. No timer ticks while there is nothing to check."""
        return -self.clock.now % period

    def call(self) -> Nanoseconds:
        """How long an API call takes from now, with the wait for the client's rate limit."""
        return 0 if self.context.instant else self._tokens.reserve(self.clock.now) + self.context.costs.api_call

    def side_by_side(self, writes: Sequence[Callable[[], object]]) -> Process:
        """Start all the calls at once, and wait for the last. One that is refused does not stop the others."""
        start, refusal = self.clock.now, None
        for write, delay in [(write, self.call()) for write in writes]:
            if (wait := start + delay - self.clock.now) > 0:
                yield wait
            try:
                write()
            except Forbidden as error:
                refusal = error
        if refusal:
            raise refusal

    def slow_start(self, writes: Sequence[Callable[[], object]]) -> Process:
        """Make the calls in batches of 1, 2, 4 and so on, up to the first batch in which one is refused."""
        start = 0
        while start < len(writes):
            yield from self.side_by_side(writes[start : 2 * start + 1])
            start = 2 * start + 1

    def _wake_worker(self) -> None:
        if self._idle:
            self._idle -= 1
            self.clock.after(0, lambda: self.clock.spawn(self._worker(), owner=self.owner), owner=self.owner)

    def _worker(self) -> Process:
        yield from self._work()
        self._idle += 1

    def _work(self) -> Process:
        while self.running and (key := self.queue.get()) is not None:
            try:
                yield from self.sync(key)
                self.retries.succeeded(key)
            except Forbidden as refusal:
                self.retries.failed(key, refusal)
            except InputError as error:
                key = self.answerable(key)
                raise located(error, self.context.source(key), key) from None
            self.queue.done(key)
