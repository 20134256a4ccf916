"""One simulated cluster: the clock, the API server, the nodes, the controllers and the scheduler."""

from collections import Counter
from functools import cache, partial
from math import inf

import pyarrow as pa

from workbench.model.calendar import time_zero
from workbench.model.kinds import Key, key_of, located, source_of
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.scenario import NODE_EVENTS, Change, Scenario
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import SCHEDULER, Observers
from workbench.scheduler.queue.queued_pod import GATED
from workbench.scheduler.scheduler import Configuration, Scheduler
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock
from workbench.sim.controllers.base import Context, Controller
from workbench.sim.controllers.directory import Directory
from workbench.sim.controllers.manager import start_controllers
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.controllers.volumes import note_missing_volumes
from workbench.sim.jobs.gatekeeper import Gatekeeper
from workbench.sim.jobs.manager import JobManager
from workbench.sim.jobs.policy import AdmissionPolicy
from workbench.sim.kubelet import Kubelet
from workbench.sim.owners import Owner, Owners, Verdict
from workbench.sim.player import Player
from workbench.sim.quiescence import Quiescence
from workbench.sim.recorder import Recorder


class World:
    """With no policy for ``controllers``, none runs. ``caching=False`` gives the same tables, slowly."""

    def __init__(
        self,
        scenario: Scenario,
        config: Configuration,
        controllers: ControllerPolicy | None,
        *,
        seed: int,
        detailed: bool = True,
        caching: bool = True,
        admission: AdmissionPolicy | None = None,
    ) -> None:
        self.notes: Counter[str] = Counter()
        """What the input holds and the model leaves out, and how often."""
        self.error: str | None = None
        """What a timer raised. Its work was cut off half-way, so the run cannot go on."""
        self._scenario = scenario
        self._seed = seed
        self._caching = caching
        self._events_end = scenario.events[-1].at_ns if scenario.events else 0
        self.clock = Clock()
        self.api = ApiServer(self.clock, config.costs, self._note, config.features)
        self.recorder = Recorder(self.clock, self.api, detailed=detailed)
        self._connect_scheduler(config)
        self.kubelet = Kubelet(self.clock, self.api, seed, self._note)
        self.context = Context(
            clock=self.clock,
            api=self.api,
            directory=Directory(self.api),
            scheduler=self.scheduler,
            costs=config.costs,
            policy=controllers or ControllerPolicy(),
            note=self._note,
            seed=seed,
            source=self.source,
            busy_until=self._busy_until,
            events_end=lambda: self._events_end,
            time_zero=cache(partial(time_zero, scenario.objects, scenario.about)),
        )
        self.owners = Owners()
        self.api.observe("*", self._on_resource)
        admission = admission or AdmissionPolicy()
        self.jobs = JobManager(self.context, self.kubelet, admission, scenario.objects, jobs_run=bool(controllers))
        self.jobs.expect([*scenario.objects, *(each.body for each in scenario.events if each.verb == "create")])
        self.controllers: list[Controller] = []
        if controllers:
            kinds = {each["kind"] for each in scenario.objects} | {change.key[0] for change in scenario.events}
            start_controllers(self.context, kinds, self.controllers)
        self.api.load(manifest for manifest in scenario.objects if manifest["kind"] != "Pod")
        note_missing_volumes(self.api, self._note)
        self.scheduler.start_plugins()
        self.api.load(manifest for manifest in scenario.objects if manifest["kind"] == "Pod")
        self.context.instant = True
        for controller in self.controllers:
            if controller.acts_before_time_zero:
                self.api.at_once(controller.catch_up)
        self.context.instant = False

    def _connect_scheduler(self, config: Configuration) -> None:
        recorder = self.recorder
        self.notes |= Counter(config.remarks)
        self._quiescence = quiescence = Quiescence(self.clock, self.api)
        observers = Observers(
            moved=recorder.move,
            attempted=recorder.attempt,
            recounted=recorder.recounts.update,
            binding_began=quiescence.binding_began,
            binding_failed=quiescence.binding_failed,
            note=self._note,
        )
        self.scheduler = Scheduler(config, self.clock, self.api, observers, seed=self._seed, caching=self._caching)
        quiescence.scheduler = self.scheduler

    def _note(self, remark: str) -> None:
        self.notes[remark] += 1

    def _on_resource(self, old: Resource | None, new: Resource | None) -> None:
        self.owners.see(old, new, self.clock.now / SECOND)

    @property
    def gatekeeper(self) -> Gatekeeper | None:
        """If jobs need admission in this run."""
        return self.jobs.gatekeeper

    def source(self, key: Key) -> str:
        """Where the object was last written."""
        sources = [source_of(each) for each in self._scenario.objects if key_of(each) == key]
        sources += (each.source for each in self._scenario.events if each.key == key and each.at_ns <= self.clock.now)
        return sources[-1] if sources else ""

    def _busy_until(self) -> Nanoseconds:
        return max(self.kubelet.busy_until, self._events_end)

    # Playing.

    def let_controllers_act(self) -> None:
        """Without the scenario's events or the scheduler, let controllers bring about the state that they want."""
        self.context.instant = True
        # Those that make a pod's claims hear of the pods of time 0 only after the watch's delay.
        while self.controllers and self.clock.step(max(self.api.last_delivery, self.context.costs.watch_delay)):
            pass

    def start(self) -> None:
        """Let the scenario play and the scheduler work."""
        for change in self._scenario.events:
            self._note_idle_drain(change)
        self.player = Player(self.clock, self.api, self._scenario.events, self._note)
        self.scheduler.loop.wake()

    def _note_idle_drain(self, change: Change) -> None:
        if not self.controllers and change.key[0] == "Node" and change.body == NODE_EVENTS["drain"]:
            self._note("without controllers, a drain only cordons its node")

    def step(self, until: int | float = inf, timers: int = 1) -> bool:
        """Fire so many timers. False if they run out by ``until`` or, with no ``until``, if the run is over."""
        try:
            return self.clock.step(until, timers, self._is_over if until == inf else None)
        except BaseException as error:
            self.error = f"{type(error).__name__}: {error}"
            raise

    def _is_over(self) -> bool:
        if self.context.endless:
            problem = "it would replace its pods for ever, so the run was stopped; set until"
            self.notes[str(located(problem, "", self.endless))] = 1
            return True
        return self._quiescence.has_settled()

    @property
    def endless(self) -> Key | None:
        """A workload that would replace its pods for ever, if one has been found."""
        return self.context.endless

    # Changes from outside, between two timers.

    def apply(self, change: Change) -> None:
        """Play one more event, now."""
        self._note_idle_drain(change)
        self._events_end = max(self._events_end, self.clock.now)
        if self.controllers:
            start_controllers(self.context, {change.key[0]}, self.controllers)
        self.jobs.expect([change.body] if change.verb == "create" else [])
        self.player.apply(change)

    def restart_scheduler(self, config: Configuration) -> None:
        """All that the old one knew is lost, and its calls and attempts end where they stand."""
        cycle = self.scheduler.queue.cycle
        self.clock.cancel_all(SCHEDULER)
        self.api.disconnect(SCHEDULER)
        self.api.costs = config.costs
        self._connect_scheduler(config)
        self.context.scheduler = self.scheduler
        self.scheduler.queue.cycle = cycle
        self.api.list_for(SCHEDULER, [kind for kind in self.api.objects if kind != "Pod"])
        self.scheduler.start_plugins()
        self.api.list_for(SCHEDULER, ["Pod"])
        self.scheduler.loop.wake()

    # Results.

    def why_untried(self, pod: Pod) -> str | None:
        """Why the scheduler makes no attempt on a pending pod, if it does not."""
        queued = self.scheduler.queue.queued.get(pod.uid)
        if pod.spec.scheduler_name not in self.scheduler.algorithms:
            return f"no profile serves schedulerName {pod.spec.scheduler_name}"
        if queued and queued.queue_name is GATED:
            if group := self.scheduler.cache.pod_groups.get(pod.signature.pod_group or ""):
                if group.spec is None:
                    return f"waiting for the PodGroup {pod.signature.pod_group}, which does not exist"
                if len(group.members) < group.min_count:
                    return f"gated by GangScheduling: its gang has {len(group.members)} of {group.min_count} pods"
            plugins, gate = self.scheduler.algorithms[pod.spec.scheduler_name].profile.plugins, queued.rejected_by.gate
            if gate == "DynamicResources" and (status := plugins[gate].pre_enqueue(pod)):
                return f"gated by {gate}: " + status.message.removeprefix(f'pod "{pod.key}": ')
            gates = "".join(f" {each.name}" for each in pod.spec.scheduling_gates)
            return f"gated by {gate}{gates and ':'}{gates}"
        return "it is being deleted" if pod.terminating else None

    def tables(self) -> dict[str, pa.Table]:
        queue = self.scheduler.queue
        pending = queue.queued | queue.in_flight

        def why(pod: Pod) -> str | None:
            return self.why_untried(pod) or (pending[pod.uid].message if pod.uid in pending else pod.failure)

        obstacles = self.jobs.obstacles()
        reasons = {job: f"not admitted: {each.message}" for job, each in obstacles.items()}
        held: dict[Key, Verdict] = {
            job.api_key: ("unknown" if each.unknown else "short", reasons[job]) for job, each in obstacles.items()
        }

        def queued(owner: Owner) -> Verdict | None:
            return held.get(owner.key)

        workloads, owners = self.owners.table(self.recorder.owned(why, self.context.directory.is_ready), queued)
        tables = self.recorder.tables(pending, why, {"owner": owners, "job_uid": self.jobs.job_uids()})
        return tables | self.jobs.tables(reasons.get) | {"workloads": workloads}
