"""A world, and what was done to it from outside. From those a run can be played again, for a fork or for `why`."""

import gc
import warnings
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

from workbench.api.narrator import Narrator
from workbench.api.policy.describe_code import describe_code
from workbench.api.policy.policy import Policy, admission_policy, configure, controller_policy
from workbench.api.replay import WHERE_STATE_BELONGS
from workbench.api.snapshot import Snapshot
from workbench.model import BUILD
from workbench.model.errors import InputError, ModelWarning
from workbench.model.scenario import Change, Scenario
from workbench.model.units import SECOND, Nanoseconds
from workbench.model.values import without_collection
from workbench.scheduler.framework.blame import PluginError
from workbench.scheduler.scheduler import Configuration
from workbench.sim.attribution.observer import Observer
from workbench.sim.attribution.room import has_own_filters
from workbench.sim.controllers.custom import Controller, ControllerHandle
from workbench.sim.steering import Steering
from workbench.sim.stopwatch import Stopwatch
from workbench.sim.world import World

TIMERS_A_SLICE = 100
_LONGEST_REPLAY = 1000  # timers; beyond that, a new snapshot pays
_MOST_UNCOLLECTED = 300_000


@dataclass(frozen=True)
class Start:
    """The arguments of a simulation."""

    scenario: Scenario
    policy: Policy
    seed: int
    controllers: str
    record: str
    time_plugins: bool
    caching: bool


class Moment(NamedTuple):
    time: Nanoseconds
    timers_fired: int


class Intervention(NamedTuple):
    moment: Moment
    method: Callable[..., object]
    """Of a `Playback`."""
    arguments: tuple[Any, ...]
    failed: bool = False


class Playback:
    def __init__(self, start: Start) -> None:
        self.start = start
        self.policy = start.policy
        self.interventions: list[Intervention] = []
        self.stopwatch = Stopwatch() if start.time_plugins else None
        self.observer: Observer | None = None
        self.narrator: Narrator | None = None
        self._snapshot: Snapshot[Playback] | None = None
        """Of this playback, at some earlier moment."""
        self.own_controllers: dict[str, ControllerHandle] = {}
        config = self._configure(start.policy)
        controllers = controller_policy(start.policy) if start.controllers == "all" else None
        admission = deepcopy(admission_policy(start.policy))
        with without_collection():
            modes = {"detailed": start.record == "all", "caching": start.caching}
            self.world = World(start.scenario, config, controllers, seed=start.seed, admission=admission, **modes)
        self.world.start()
        self.has_own_filters = has_own_filters(config.profiles)
        self.steering = Steering(self.world.scheduler)

    def _configure(self, policy: Policy) -> Configuration:
        return configure(policy, self.stopwatch.timed) if self.stopwatch else configure(policy)

    @property
    def moment(self) -> Moment:
        return Moment(self.world.clock.now, self.world.clock.fired)

    def step(self, until: float, timers: int = TIMERS_A_SLICE) -> bool:
        """As `World.step`, for a long run."""
        if not (self.observer or self.world).step(until, timers):
            return False
        self.world.recorder.pack()
        for handle in self.own_controllers.values():
            handle.refuse_endless(end_in_sight=until != inf or self.world.player.next is not None)
        if gc.get_count()[0] > _MOST_UNCOLLECTED:
            gc.collect(0)  # automatic collection is off, but a plugin may make cycles
        return True

    def intervene(self, method: Callable[..., object], *arguments: Any) -> None:
        """Call one of the methods below, and note it. Even a call that fails may have left a trace."""
        self.interventions.append(Intervention(self.moment, method, arguments))
        try:
            method(self, *arguments)
        except (InputError, PluginError) as error:
            self.interventions[-1] = self.interventions[-1]._replace(failed=True)
            if method in (Playback.choose, Playback.stop_at):  # the scheduler was at work
                self.world.error = f"{type(error).__name__}: {error}"
            raise

    def apply(self, change: Change) -> None:
        self.world.apply(change)

    def stop_at(self, kinds: Set[str]) -> None:
        self.steering.stop_at(kinds)

    def choose(self, position: int) -> None:
        self.steering.choose(position)

    def restart_scheduler(self, policy: Policy) -> None:
        self.world.restart_scheduler(self._configure(policy))
        if (rule := admission_policy(policy).admission) != admission_policy(self.policy).admission:
            self.world.jobs.change_rule(deepcopy(rule))
        self.policy = policy
        self.has_own_filters |= has_own_filters(self.world.scheduler.config.profiles)
        self.steering = Steering(self.world.scheduler)
        if self.observer:
            self.observer.follow_scheduler()

    def start_controller(self, controller: Controller) -> None:
        context = replace(self.world.context, policy=controller_policy(self.start.policy))
        handle = ControllerHandle(context, deepcopy(controller), self.world.apply)
        self.own_controllers[controller.name] = handle
        handle.start()

    def stop_controller(self, name: str, drain: bool) -> None:
        self.own_controllers[name].stop(drain=drain)

    def describe_interventions(self) -> list[dict[str, Any]]:
        """Plain data, as a run folder holds it. It names objects, and keeps nothing of their content."""
        described: list[dict[str, Any]] = []
        policy = self.start.policy
        for (time, _), method, (argument, *others), failed in self.interventions:
            if failed:
                continue
            at = {"at": time / SECOND}
            if method is Playback.apply:
                described.append(at | {argument.verb: "/".join(filter(None, argument.key))})
            elif method is Playback.restart_scheduler:
                described.append(at | {"policy_before": policy.describe()})
                policy = argument
            elif method is Playback.start_controller:
                source = describe_code(argument)["source_sha256"]
                described.append(at | {"start_controller": argument.name, "source_sha256": source})
            elif method is Playback.stop_controller:
                described.append(at | {"stop_controller": argument, "drain": others[0]})
            elif method is Playback.choose:
                if not (described and "choices" in described[-1]):
                    described.append(at | {"choices": 0})
                described[-1]["choices"] += 1
        return described

    def fork(self) -> "Playback":
        """A copy. No process can be copied half-way, so if one is under way, play on from an earlier copy."""
        with warnings.catch_warnings(action="ignore", category=ModelWarning), without_collection():
            if fork := self._copy():
                return fork
            fork = self._snapshot.restore() if self._snapshot else Playback(self.start)
            fork._snapshot = self._snapshot
            now, fired = self.moment
            if fired - fork.moment.timers_fired > _LONGEST_REPLAY:
                for earlier in range(fired - TIMERS_A_SLICE, fired):
                    fork.replay(self.interventions, Moment(now, earlier), wait=False)
                    if not fork.world.clock.has_processes():
                        fork._copy()
                        self._snapshot = fork._snapshot
                        break
            fork.replay(self.interventions, self.moment)
        if fork._fingerprint() != self._fingerprint():
            raise InputError(f"a replay of this run went differently, so it cannot be forked: {WHERE_STATE_BELONGS}")
        return fork

    def _copy(self) -> "Playback | None":
        """If there can be one now, its snapshot is kept for later forks. Compiled classes cannot be copied."""
        if BUILD == "compiled" or self.world.clock.has_processes():
            return None
        try:
            snapshot = Snapshot(self, Start, Intervention, Policy)
            twin = snapshot.restore()
        except Exception:  # a plugin may hold anything, and a replay needs no copy of it
            return None
        twin._snapshot = self._snapshot = snapshot
        return twin

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_snapshot": None}

    def replay(self, interventions: Sequence[Intervention], end: Moment, *, wait: bool = True) -> None:
        """Go where another playback from the same start has been. Without ``wait``, stop at the last timer."""
        for moment, method, arguments, _ in interventions[len(self.interventions) :]:
            if moment.timers_fired > end.timers_fired:
                break
            self._play_to(moment)
            with suppress(InputError, PluginError):
                self.intervene(method, *arguments)
        self._play_to(end, wait)

    def _play_to(self, moment: Moment, wait: bool = True) -> None:
        clock = self.world.clock
        while (left := moment.timers_fired - clock.fired) > 0 and self.step(moment.time, min(left, TIMERS_A_SLICE)):
            pass
        if self.observer:
            self.observer.look()
        if wait:
            clock.now = moment.time

    def _fingerprint(self) -> object:
        """Equal for two playbacks that went the same way."""
        scheduler = self.world.scheduler
        placed = {uid: pod.node_name for uid, pod in scheduler.cache.placed.items()}
        queued = {uid: (each.queue_name, each.cycle) for uid, each in scheduler.queue.queued.items()}
        return self.moment, self.world.clock.timers_set, placed, queued
