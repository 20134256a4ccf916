"""A user's controller, on the work queue and the workers that the built-in ones have."""

import builtins
from collections import Counter
from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import Any

from workbench.model.errors import InputError
from workbench.model.kinds import key_of, make_key
from workbench.model.scenario import Change
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Duration, nanoseconds
from workbench.scheduler.client import Slow
from workbench.scheduler.environment import Handler, Process
from workbench.scheduler.framework.blame import PluginError, guarded
from workbench.scheduler.framework.status import Status
from workbench.sim.controllers import base
from workbench.sim.controllers.workqueue import WorkQueue

_MOST_SYNCS_AT_ONE_TIME = 10_000
_MOST_TIMERS = 100_000


class Controller:
    """Subclass it, and give an instance to `Simulation.start_controller`. ``docs/controllers.md`` has an example."""

    name = ""
    """By default, that of its class."""
    workers = 1
    queue: "Queue"
    handle: "ControllerHandle"
    stopped: float | None = None
    """When its process ended, in seconds. After a draining shutdown, that is when the drain did."""

    def start(self) -> None:
        """Connect watches, which add keys to `queue`."""

    def sync(self, key: Any) -> Slow | None:
        """Do the work for one key. To take time, ``yield from`` the handle's calls."""
        raise NotImplementedError("a controller needs a sync(self, key)")


class Queue(WorkQueue[Any]):
    def add_after(self, key: Hashable, delay: Duration, *, background: bool = False) -> None:
        is_past = str(delay).startswith("-")  # as a number, a text or a timedelta
        super().add_after(key, 0 if is_past else nanoseconds(delay), background=background)


class ControllerHandle(base.Controller):
    """Runs a user's controller, and is its way to the cluster. The methods are named as a plugin's handle's are."""

    queue_type = Queue
    queue: Queue

    def __init__(self, context: base.Context, controller: Controller, apply: Callable[[Change], None]) -> None:
        self.workers = controller.workers
        super().__init__(context, f"controller {controller.name}")
        controller.handle = self
        controller.queue = self.queue
        self.controller = controller
        self._apply = apply
        self._syncs: dict[Hashable, Process] = {}
        """Those under way. Holding them keeps their ``finally`` from running when the process ends."""
        self._syncs_now: Counter[Hashable] = Counter()
        self._synced_at = self.clock.now
        self._unsent = ""
        """A call that was made, and has not been waited for."""
        self._worked_at = self._progress_at = self.clock.fired
        self._fewest_pods = len(self.api.pods)

    # For the controller.

    @property
    def now(self) -> float:
        return self.clock.now / SECOND

    def get(self, kind: str, name: str, namespace: str | None = None) -> Any:
        return self.api.get(make_key(kind, namespace, name))

    def list(self, kind: str, namespace: str | None = None) -> builtins.list[Any]:
        objects = self.api.objects.get(kind, {})
        return [each for key, each in objects.items() if namespace is None or key[1] in (namespace, "")]

    def watch(self, kind: str, handler: Handler) -> None:
        """Call ``handler(None, new)`` for each object that exists, and then ``handler(old, new)`` on each change."""
        handler = guarded(handler, self.owner, f"its watch of {kind}", self._check_sent)
        self.api.watch(kind, handler, self.owner)
        for existing in self.list(kind):
            handler(None, existing)

    def sleep(self, duration: Duration) -> Process:
        self._worked_at = self.clock.fired
        yield nanoseconds(duration)

    def create(self, manifest: Manifest) -> Slow:
        return self._request(Change(0, "create", key_of(manifest), deepcopy(manifest)))

    def patch(self, kind: str, name: str, merge: Manifest, namespace: str | None = None) -> Slow:
        return self._request(Change(0, "patch", make_key(kind, namespace, name), deepcopy(merge)))

    def delete(self, kind: str, name: str, namespace: str | None = None) -> Slow:
        return self._request(Change(0, "delete", make_key(kind, namespace, name), {}))

    def _request(self, change: Change) -> Slow:
        self._unsent = change.verb
        return self._send(change)

    def _send(self, change: Change) -> Slow:
        self._unsent = ""
        self._worked_at = self.clock.fired
        yield self.call()
        kind, _, name = change.key
        existing = self.api.get(change.key)
        if bool(existing) == (change.verb == "create"):
            return Status.error(f'{kind} "{name}" {"already exists" if existing else "not found"}')
        if change.verb != "delete":
            self._apply(change)
            if change.verb == "create" and (refusal := self.api.refusals.get(change.key)):
                return Status.error(f'{kind} "{name}" is forbidden: {refusal}')
        elif kind == "Pod":
            self.api.terminate(existing, "deleted")
        else:
            self.api.delete(change.key)
        return None

    def _check_sent(self, answer: object, arguments: object) -> None:
        if verb := self._unsent:
            self._unsent = ""
            raise TypeError(f"a call takes time, so write `yield from self.handle.{verb}(...)`, in sync")

    # For the simulation.

    def start(self) -> None:
        try:
            guarded(self.controller.start, self.owner, "start", self._check_sent)()
        except PluginError:
            self.stop(drain=False)
            raise

    def sync(self, key: Hashable) -> Process:
        if self._synced_at != self.clock.now:
            self._synced_at = self.clock.now
            self._syncs_now.clear()
        self._syncs_now[key] += 1
        if self._syncs_now[key] > _MOST_SYNCS_AT_ONE_TIME:
            raise PluginError(f"{self.owner} syncs {key!r} again and again while no time passes; use add_after")
        self._worked_at = self.clock.fired
        if steps := guarded(self.controller.sync, self.owner, "sync", self._check_sent)(key):
            self._syncs[key] = steps
            for wait in steps:  # noqa: UP028 (`yield from` would close it with the worker)
                yield wait
            del self._syncs[key]

    def stop(self, *, drain: bool) -> None:
        """Shut the queue down, and end the process as soon as that call returns."""
        if drain:
            self.queue.shut_down_with_drain(self._exit)
        else:
            self.queue.shut_down()
            self._exit()

    def _exit(self) -> None:
        self.running = False
        self.controller.stopped = self.now
        self.clock.cancel_all(self.owner)
        self.api.disconnect(self.owner)

    def refuse_endless(self, *, end_in_sight: bool) -> None:
        """With no end in sight, only a new low in the number of pods is progress, and that cannot recur for ever."""
        pods = len(self.api.pods)
        if end_in_sight or pods < self._fewest_pods:
            self._fewest_pods = pods
            self._progress_at = self.clock.fired
        elif self._worked_at > self._progress_at + _MOST_TIMERS:
            self._progress_at = self.clock.fired
            raise InputError(f"{self.owner} is still at work at {self.now:,.0f} s, and may never rest; set until")
