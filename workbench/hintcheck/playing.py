"""Plays a scenario, and notes who sleeps at each moment of rest: when no attempt or watch event is under way."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from workbench.api.policy.policy import Policy, configure, controller_policy
from workbench.model.events import ASSIGNED_POD_ADD, ASSIGNED_POD_DELETE, NODE_ADD, NODE_DELETE, Event
from workbench.model.pod import Pod
from workbench.model.scenario import Scenario
from workbench.model.units import Nanoseconds
from workbench.scheduler.framework.events import node_events, object_event, pod_events
from workbench.scheduler.framework.plugin import Plugin
from workbench.scheduler.framework.status import SUCCESS, PluginFailure
from workbench.scheduler.queue.hints import Rejectors
from workbench.scheduler.queue.queued_pod import GATED, UNSCHEDULABLE
from workbench.scheduler.queue.rules import OwnUpdate, Wakeup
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

    def __init__(
        self, scenario: Scenario, policy: Policy, wrap: Callable[[Plugin], Plugin] = lambda plugin: plugin
    ) -> None:
        self.config = configure(policy, wrap)
        self._until = scenario.until_ns or 0
        self.passed_over: dict[tuple[int, Event], str] = {}
        """By uid and event: the rule that kept a pod from a wake-up that its hints asked for."""
        rules = self.config.rules
        if "wake" in policy.rules:
            rules = replace(rules, wake=partial(self._wake, rules.wake))
        if "own_update" in policy.rules:
            rules = replace(rules, own_update=partial(self._own_update, rules.own_update))
        self.world = World(scenario, replace(self.config, rules=rules), controller_policy(policy), seed=0)
        self.seen: list[Seen] = []
        self._steps = 0
        for kind in ("Pod", "Node", "*"):
            self.world.api.watch(kind, partial(self._see, kind))
        self.world.start()

    def _wake(self, rule: Callable[[Wakeup], Any], wakeup: Wakeup) -> Any:
        hinted = list(wakeup.hinted)
        woken = rule(wakeup)
        self.passed_over.update(((each.uid, wakeup.event), "wake") for each in hinted if each not in woken)
        return woken

    def _own_update(self, rule: Callable[[OwnUpdate], Any], update: OwnUpdate) -> Any:
        strategy = rule(update)
        if not strategy and update.hinted:
            self.passed_over[update.queued.uid, update.event] = "own_update"
        return strategy

    def _see(self, kind: str, old: Any, new: Any) -> None:
        style, only = self.config.style, None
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
            Sleep(
                each.pod.key,
                uid,
                each.cycle,
                each.rejected_by,
                each.queue_name is GATED,
                each.popped_ns,
                each.failed_ns,
            )
            for uid, each in scheduler.queue.queued.items()
            if each.queue_name in (UNSCHEDULABLE, GATED) and not each.pod.terminating
        ]
        return Rest(world.clock.now, self._steps, sleeps)

    def _at_rest(self) -> bool:
        world, scheduler = self.world, self.world.scheduler
        busy = scheduler.queue.waiter is None or scheduler.queue.in_flight or scheduler.loop.evictor.preempting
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
        profile = scheduler.algorithms[pod.spec.scheduler_name].profile
        names = [each.name for each in scheduler.cache.nodes]
        for plugin in profile.points["preEnqueue"] if self.config.cycle.pre_enqueue else ():
            if (status := plugin.pre_enqueue(pod)) and status.code != SUCCESS:
                return dict.fromkeys(names, (plugin.name, status.message))
        try:
            refused = scheduler.diagnose(pod).statuses() if names else {}
        except PluginFailure:
            return {}
        reasons = {row: (plugin, status.message) for row, (plugin, status) in refused.items()}
        return {name: reasons.get(row) for row, name in enumerate(names)}

    def journal(self, name: str, width: int) -> list[tuple[Any, ...]]:
        """The rows of the attempts or moves so far. Making tables would take longer than the run."""
        flat = getattr(self.world.recorder, name).recent
        return list(zip(*[iter(flat)] * width, strict=True))
