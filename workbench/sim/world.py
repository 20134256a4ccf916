"""One simulated cluster: the clock, the API server, the scheduler, and the rule for when a run is over."""

from collections import Counter
from math import inf

import pyarrow as pa

from workbench.model.kinds import Key, key_of, located, source_of
from workbench.model.pod import Pod
from workbench.model.scenario import NODE_EVENTS, Scenario
from workbench.model.units import Nanoseconds
from workbench.scheduler.queue.entry import GATED, QueuedPod
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock
from workbench.sim.controllers.base import Context
from workbench.sim.controllers.directory import Directory
from workbench.sim.controllers.manager import start_controllers
from workbench.sim.controllers.volumes import note_missing_volumes
from workbench.sim.kubelet import Kubelet
from workbench.sim.player import Player
from workbench.sim.recorder import Recorder
from workbench.sim.scheduler import Scheduler
from workbench.sim.setup import Setup


class World:
    """``cache=False`` shares no work between pods. It gives the same tables, slowly."""

    def __init__(
        self,
        scenario: Scenario,
        setup: Setup,
        *,
        seed: int,
        controllers: bool,
        detailed: bool = True,
        cache: bool = True,
    ) -> None:
        self.notes: Counter[str] = Counter()
        """What the input holds and the model leaves out, and how often."""
        self.clock = Clock()
        self.api = ApiServer(self.clock, setup.costs, self._note)
        self.recorder = Recorder(self.clock, self.api, detailed=detailed)
        self.scheduler = Scheduler(setup, self.clock, self.api, self.recorder, self._note, seed=seed, cache=cache)
        self.kubelet = Kubelet(self.clock, self.api, seed, self._note)
        self._scenario = scenario
        self._unsettled: list[QueuedPod] = []
        self._context = Context(
            *(self.clock, self.api, Directory(self.api), self.scheduler, setup.costs, setup.controllers),
            *(self._note, seed, self.source, self._busy_until),
        )
        kinds = {manifest["kind"] for manifest in scenario.objects} | {change.key[0] for change in scenario.events}
        self.controllers = start_controllers(self._context, kinds) if controllers else []
        self.api.load(manifest for manifest in scenario.objects if manifest["kind"] != "Pod")
        note_missing_volumes(self.api, self._note)
        self.scheduler.start_plugins()
        self.api.load(manifest for manifest in scenario.objects if manifest["kind"] == "Pod")
        self._context.instant = True
        for controller in self.controllers:
            if controller.acts_before_time_zero:
                self.api.at_once(controller.catch_up)
        self._context.instant = False

    def _note(self, remark: str) -> None:
        self.notes[remark] += 1

    def source(self, key: Key) -> str:
        """Where the object was last written."""
        sources = [source_of(each) for each in self._scenario.objects if key_of(each) == key]
        sources += (each.source for each in self._scenario.events if each.key == key and each.at_ns <= self.clock.now)
        return sources[-1] if sources else ""

    def _busy_until(self) -> Nanoseconds:
        return max([self.kubelet.busy_until, *(change.at_ns for change in self._scenario.events[-1:])])

    def let_controllers_act(self) -> None:
        """Without the scenario's events or the scheduler, let controllers bring about the state that they want."""
        self._context.instant = True
        while self.controllers and self.clock.step(self.api.last_delivery):
            pass

    def start(self) -> None:
        """Let the scenario play and the scheduler work."""
        for change in () if self.controllers else self._scenario.events:
            if change.key[0] == "Node" and change.body == NODE_EVENTS["drain"]:
                self._note("without controllers, a drain only cordons its node")
        self.player = Player(self.clock, self.api, self._scenario.events, self._note)
        self.clock.at(0, lambda: self.clock.spawn(self.scheduler.loop(), background=True))

    def step(self, until: float = inf, timers: int = 1) -> bool:
        """Fire so many timers. False if they run out by ``until`` or, with no ``until``, if the run is over."""
        return self.clock.step(until, timers, self._is_over if until is inf else None)

    def _is_over(self) -> bool:
        if endless := self._context.endless:
            remark = located("it would replace its pods for ever, so the run was stopped; set until", "", endless)
            self.notes[str(remark)] = 1
            return True
        # One hopeful pod is an answer, and mostly the latest to be popped is one.
        flying = self.scheduler.queue.in_flight
        if flying and flying[next(reversed(flying))].failed_in <= self.scheduler.watches.changed_in:
            return False
        return self._settled()

    @property
    def endless(self) -> Key | None:
        """A workload that would replace its pods for ever, if one has been found."""
        return self._context.endless

    def _settled(self) -> bool:
        """Whether every pending pod has failed since the cluster last changed, or will never be tried again."""
        # This is asked after every timer, so keep the hopeful pods that were found at hand.
        while self._unsettled:
            if self._hopeful(self._unsettled[-1]):
                return False
            self._unsettled.pop()
        queue = self.scheduler.queue
        self._unsettled = list(filter(self._hopeful, [*queue.queued.values(), *queue.in_flight.values()]))
        return not self._unsettled

    def _hopeful(self, entry: QueuedPod) -> bool:
        queue = self.scheduler.queue
        present = queue.queued.get(entry.uid) is entry or queue.in_flight.get(entry.uid) is entry
        return present and entry.failed_in <= self.scheduler.watches.changed_in and queue.will_retry(entry)

    def why_untried(self, pod: Pod) -> str | None:
        """Why the scheduler makes no attempt on a pending pod, if it does not."""
        entry = self.scheduler.queue.queued.get(pod.uid)
        if pod.spec.scheduler_name not in self.scheduler.algorithms:
            return f"no profile serves schedulerName {pod.spec.scheduler_name}"
        if entry and entry.where is GATED:
            gates = "".join(f" {gate.name}" for gate in pod.spec.scheduling_gates)
            return f"gated by {entry.rejectors.gate}{gates and ':'}{gates}"
        return "it is being deleted" if pod.terminating else None

    def tables(self) -> dict[str, pa.Table]:
        queue = self.scheduler.queue
        pending = queue.queued | queue.in_flight

        def why(pod: Pod) -> str | None:
            return self.why_untried(pod) or (pending[pod.uid].reported if pod.uid in pending else pod.failure)

        return self.recorder.tables(pending, why)
