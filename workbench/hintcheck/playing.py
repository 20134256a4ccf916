"""Plays a scenario, and notes who sleeps at each moment of rest: when no attempt or watch event is under way."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from workbench.api.policy.policy import Policy, build_setup
from workbench.model.events import ASSIGNED_POD_ADD, ASSIGNED_POD_DELETE, NODE_ADD, NODE_DELETE, Event
from workbench.model.pod import Pod
from workbench.model.scenario import Scenario
from workbench.model.units import Nanoseconds
from workbench.scheduler.framework.filtering import CycleError
from workbench.scheduler.framework.plugin import Plugin
from workbench.scheduler.framework.status import SUCCESS
from workbench.scheduler.queue.entry import GATED, UNSCHEDULABLE
from workbench.scheduler.queue.hints import Rejectors
from workbench.sim.changes import node_events, object_event, pod_events
from workbench.sim.world import World

Verdict = dict[str, tuple[str, str] | None]
"""By node: the plugin that refuses the pod and its reason, or None if the pod could run there."""

PENDING_POD = Event("Pod", "pending", "a pending pod's change")


class Seen(NamedTuple):
    time: Nanoseconds
    event: Event
    only: int | None
    """The uid of a pending pod, which alone hears of its own updates."""


class Sleep(NamedTuple):
    pod: str
    uid: int
    cycle: int
    rejectors: Rejectors
    gated: bool
    since: Nanoseconds
    """The pop of its last attempt."""
    failed: Nanoseconds


class Rest(NamedTuple):
    time: Nanoseconds
    steps: int
    sleeps: list[Sleep]


class Play:
    """One run, as ``workbench run`` would make it."""

    def __init__(self, scenario: Scenario, policy: Policy, prepare: Callable[[Plugin], None] | None = None) -> None:
        self.setup, self._until = build_setup(policy), scenario.until_ns or 0
        for profile in self.setup.profiles:
            for plugin in profile.plugins.values() if prepare else ():
                prepare(plugin)  # type: ignore[misc]
        self.world = World(scenario, self.setup, seed=0, controllers=True)
        self.seen: list[Seen] = []
        self._steps = self.ties = 0
        search = self.world.scheduler.search
        search.draw = partial(self._draw, search.draw)  # type: ignore[method-assign]
        for kind in ("Pod", "Node", "*"):
            self.world.api.watch(kind, partial(self._see, kind))
        self.world.start()

    def _draw(self, draw: Callable[[int], int], choices: int) -> int:
        self.ties += choices > 1
        return draw(choices)

    def _see(self, kind: str, old: Any, new: Any) -> None:
        style, only = self.setup.style, None
        if kind == "*":
            events = [object_event((new or old).kind, old, new, style)]
        elif kind == "Node":
            events = node_events(old, new, style) if old and new else [NODE_ADD if new else NODE_DELETE]
        elif (new or old).node_name:
            updated = old and new and old.node_name
            events = pod_events(old, new, style) if updated else [ASSIGNED_POD_ADD if new else ASSIGNED_POD_DELETE]
        elif old and new:
            edited = old.written is not new.written
            events, only = pod_events(old, new, style) if edited else [], new.uid
        else:
            events = [PENDING_POD]
        self.seen += [Seen(self.world.clock.now, event, only) for event in events]

    def next_rest(self) -> Rest | None:
        world, scheduler, stepped = self.world, self.world.scheduler, False
        while world.step(self._until):
            self._steps, stepped = self._steps + 1, True
            if self._at_rest():
                break
        if not (stepped and self._at_rest()):
            return None
        sleeps = [
            Sleep(each.pod.key, uid, each.cycle, each.rejectors, each.where is GATED, each.popped_ns, each.failed_ns)
            for uid, each in scheduler.queue.queued.items()
            if each.where in (UNSCHEDULABLE, GATED) and not each.pod.terminating
        ]
        return Rest(world.clock.now, self._steps, sleeps)

    def _at_rest(self) -> bool:
        world, scheduler = self.world, self.world.scheduler
        busy = scheduler.queue.waiter is None or scheduler.queue.in_flight or scheduler.evicting
        return not busy and world.api.last_delivery <= world.clock.now and world.clock.moment_is_over()

    def run(self, steps: int | None = None) -> "Play":
        for _ in islice(iter(partial(self.world.step, self._until), False), steps):
            pass
        return self

    def run_to_attempt(self, cycle: int) -> "Play":
        while self.world.scheduler.queue.cycle < cycle and self.world.step(self._until):
            pass
        return self

    def verdict(self, sleep: Sleep) -> Verdict:
        """This calls the plugins, so it may disturb one that keeps state."""
        scheduler = self.world.scheduler
        if (entry := scheduler.queue.queued.get(sleep.uid) or scheduler.queue.in_flight.get(sleep.uid)) is None:
            return {}
        pod: Pod = entry.pod
        algorithm, names = (
            scheduler.algorithms[pod.spec.scheduler_name],
            [each.name for each in scheduler.cluster.nodes],
        )
        for plugin in algorithm.profile.points["preEnqueue"] if self.setup.queue.pre_enqueue else ():
            if (status := plugin.pre_enqueue(pod)) and status.code != SUCCESS:
                return dict.fromkeys(names, (plugin.name, status.message))
        try:
            refused = algorithm.diagnose(pod).statuses() if names else {}
        except CycleError:
            return {}
        reasons = {row: (plugin, status.message) for row, (plugin, status) in refused.items()}
        return {name: reasons.get(row) for row, name in enumerate(names)}

    def journal(self, name: str, width: int) -> list[tuple[Any, ...]]:
        """The rows of the attempts or moves so far. Making tables would take longer than the run."""
        flat = getattr(self.world.recorder, name).recent
        return list(zip(*[iter(flat)] * width, strict=True))
