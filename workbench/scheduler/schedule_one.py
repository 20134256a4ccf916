"""One pod's way from the queue to a node: the scheduling cycle, the binding cycle, and what follows a failure.

Upstream: schedule_one.go.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.client import Client
from workbench.scheduler.costs import Costs
from workbench.scheduler.environment import CLEAR_NOMINATION, SCHEDULER, Clock, NominatingInfo, Observers, Process
from workbench.scheduler.event_handlers import EventHandlers
from workbench.scheduler.framework import binding, filtering, scoring
from workbench.scheduler.framework.batch import Batch
from workbench.scheduler.framework.diagnosis import Diagnosis, Histogram, count, unavailable
from workbench.scheduler.framework.outcome import Outcome
from workbench.scheduler.framework.preemption import Evictor
from workbench.scheduler.framework.profile import Cycle, Profile
from workbench.scheduler.framework.search import Search
from workbench.scheduler.framework.status import PluginFailure, Status
from workbench.scheduler.framework.waiting_pods import WaitingPods
from workbench.scheduler.queue.hints import QueueingHintMap
from workbench.scheduler.queue.pod_group_queue import QueuedPodGroup
from workbench.scheduler.queue.queued_pod import QueuedPod
from workbench.scheduler.queue.scheduling_queue import SchedulingQueue
from workbench.scheduler.settings import CyclePolicy


@dataclass(slots=True)
class ScheduleResult:
    """Upstream: scheduler.go, ScheduleResult, with FitError."""

    outcome: Outcome
    duration: Nanoseconds
    evaluated_nodes: int
    cycle: Cycle
    diagnosis: Diagnosis | None = None
    by_chance: bool = False
    """Whether the same refusals could give other rejectors next time."""


@dataclass
class Algorithm:
    """Chooses a node for a pod of one profile. It changes nothing but where the next search starts."""

    profile: Profile
    hint_map: QueueingHintMap
    cache: Cache
    search: Search
    policy: CyclePolicy
    costs: Costs
    exhaustive: bool = False
    """Whether to score every feasible node, however large the cluster is."""
    batch: Batch | None = None

    def __post_init__(self) -> None:
        self.nodes = Nodes(self.cache).everywhere
        self._outcome = lru_cache(1 << 14)(Outcome)

    def new_cycle(self, pod: Pod) -> Cycle:
        """With every plugin of the profile, and nothing remembered."""
        return Cycle(self.profile, pod, self.profile.uncacheable(pod))

    def schedule_pod(self, pod: Pod) -> ScheduleResult:
        """Filter the nodes. Then score them and take the best or, if none fits, run PostFilter.

        Upstream: schedulePod, and the first half of schedulingCycle.
        """
        cycle = self.new_cycle(pod)
        if not self.cache.nodes:
            return self._failed(cycle, "unschedulable", "no nodes available to schedule pods")
        try:
            diagnosis = self.find_nodes_that_fit_pod(cycle)
            diagnosis.raise_errors()
            if diagnosis.none_fit:
                return self.run_post_filter(cycle, diagnosis)
            if pod.nominated_node_name and (nominated := self.evaluate_nominated_node(cycle, diagnosis)):
                return nominated
            if self.batch and (hinted := self.evaluate_hint(self.batch, cycle, diagnosis)):
                return hinted
            rows, evaluated = self.search_feasible_nodes(cycle, diagnosis)
            cycle.feasible = self.nodes.subset(rows)
            position = 0
            if len(rows) > 1:
                totals = self.prioritize_nodes(cycle)
                position = self.select_host(cycle, totals)
                if self.batch:
                    self.batch.store(pod, rows, totals, position)
        except PluginFailure as failure:
            return self._failed(cycle, "error", str(failure))
        self.search.next_start_node_index += evaluated
        time = self.costs.cycle_time(len(self.cache.nodes), evaluated, len(rows), cycle.worked)
        return ScheduleResult(self._scheduled(rows.item(position)), time, evaluated, cycle, diagnosis)

    def find_nodes_that_fit_pod(self, cycle: Cycle) -> Diagnosis:
        """Run PreFilter and Filter, on all nodes at once.

        Upstream: findNodesThatFitPod.
        """
        diagnosis = filtering.run_pre_filter_plugins(cycle, self.nodes)
        if diagnosis.pre_filter_status is None:
            filtering.run_filter_plugins_with_nominated_pods(cycle, diagnosis)
        return diagnosis

    def evaluate_nominated_node(self, cycle: Cycle, diagnosis: Diagnosis) -> ScheduleResult | None:
        """A pod that has preempted takes its nominated node, unscored, if it fits there.

        Upstream: evaluateNominatedNode.
        """
        row = self.cache.rows.get(cycle.pod.nominated_node_name)
        if row is None or not self.policy.nominated_node_first or not diagnosis.feasible[row]:
            return None
        return self._unscored(row, cycle, diagnosis)

    def evaluate_hint(self, batch: Batch, cycle: Cycle, diagnosis: Diagnosis) -> ScheduleResult | None:
        """Upstream: runtime/batch.go, GetNodeHint."""
        rescore = partial(self._totals_of, cycle) if self.policy.batch_rescores else None
        row = None if rescore and cycle.pod.nominated_node_name else batch.hint(cycle.pod, diagnosis.feasible, rescore)
        return None if row is None else self._unscored(row, cycle, diagnosis)

    def _totals_of(self, cycle: Cycle, rows: Array) -> Array:
        cycle.feasible = self.nodes.subset(rows)
        return self.prioritize_nodes(cycle)

    def _unscored(self, row: int, cycle: Cycle, diagnosis: Diagnosis) -> ScheduleResult:
        cycle.scores = {}
        cycle.feasible = self.nodes.subset(np.array([row]))
        time = self.costs.cycle_time(len(self.nodes), 1, 1, cycle.worked)
        return ScheduleResult(self._scheduled(row), time, 0, cycle, diagnosis)

    def search_feasible_nodes(self, cycle: Cycle, diagnosis: Diagnosis) -> tuple[Array, int]:
        """The rows of the nodes to score, and how many nodes upstream would have examined to find them."""
        candidates = len(self.cache.nodes) if cycle.candidates is None else count(cycle.candidates)
        wanted = len(self.cache.nodes) if self.exhaustive else self.profile.num_feasible_nodes_to_find(candidates)
        return self.search.find_feasible(diagnosis.refused, cycle.candidates, wanted)

    def prioritize_nodes(self, cycle: Cycle) -> Array:
        """The weighted sum of the scores of each feasible node.

        Upstream: prioritizeNodes.
        """
        skipped = scoring.run_pre_score_plugins(cycle, cycle.feasible)
        cycle.scores = scoring.run_score_plugins(cycle, cycle.feasible, skipped)
        # A score that every node has cannot change the choice.
        arrays = [each for each in cycle.scores.values() if isinstance(each, np.ndarray)]
        return sum(arrays[1:], arrays[0]) if arrays else np.zeros(len(cycle.feasible), int)

    def select_host(self, cycle: Cycle, totals: Array) -> int:
        """The position of a node with the highest total.

        Upstream: selectHost.
        """
        highest = totals[totals.argmax(), ...]  # max() and a comparison with its scalar take three times as long
        best = (totals == highest).nonzero()[0]
        tie_break = self.policy.tie_break
        if tie_break == "random" or len(best) == 1:
            return int(best.item(self.search.draw(len(best))))
        if isinstance(tie_break, str):
            return self.search.top_of_heap(cycle.feasible.take(np.arange(len(self.cache.nodes))), best)
        tied = cycle.feasible.subset(best)
        return int(best[tied.names.index(tie_break(cycle.pod, tied))])

    def run_post_filter(self, cycle: Cycle, diagnosis: Diagnosis) -> ScheduleResult:
        """No node fits. Say why, and let preemption look for victims."""
        size = len(self.cache.nodes)
        histogram, refused_by, pending = diagnosis.tally()
        message = self._fit_error(cycle, diagnosis, histogram)
        evaluated = size if cycle.candidates is None else count(cycle.candidates)
        if diagnosis.pre_filter_status:
            evaluated = 0
        draws = self.search.ties
        if self.policy.run_all_filters and len(set(refused_by)) > 1:
            refused_by = self.search.draw_rejectors(diagnosis.deciding())
        by_chance = self.search.ties != draws
        self.search.next_start_node_index += evaluated
        time = self.costs.cycle_time(size, evaluated, 0, cycle.worked)
        stops = self.policy.unresolvable_stops_post_filter
        status = filtering.run_post_filter_plugins(cycle, diagnosis, unresolvable_stops=stops)
        if status.reasons and self.policy.post_filter_message:
            message += f" {status.message}"
        nominating = status.nominating
        if self.policy.clear_without_post_filter and not self.profile.points["postFilter"]:
            nominating = CLEAR_NOMINATION
        rejectors = self.hint_map.rejectors(refused_by + cycle.narrowed_by, pending)
        outcome = self._outcome("unschedulable", rejectors, None, message, nominating, status.victims)
        return ScheduleResult(outcome, time, evaluated, cycle, diagnosis, by_chance)

    def _fit_error(self, cycle: Cycle, diagnosis: Diagnosis, histogram: Histogram) -> str:
        """Upstream: types.go, FitError's Error."""
        size = len(self.cache.nodes)
        if diagnosis.pre_filter_status:
            if not self.policy.count_pre_filter_reason:
                return f"0/{size} nodes are available: {diagnosis.pre_filter_status.message}."
        elif cycle.left_out and self.policy.left_out_nodes != "listed":
            histogram = tuple(each for each in histogram if each[0] != cycle.left_out.reasons)
        return unavailable(size, histogram)

    def _scheduled(self, row: int) -> Outcome:
        return self._outcome("scheduled", self.hint_map.no_rejectors, self.cache.nodes[row].name)

    def _failed(self, cycle: Cycle, result: str, message: str) -> ScheduleResult:
        """No plugin counts as the pod's rejector, and it gives up its nomination."""
        outcome = self._outcome(result, self.hint_map.no_rejectors, None, message, CLEAR_NOMINATION)
        return ScheduleResult(outcome, self.costs.cycle_time(len(self.cache.nodes), 0, 0, ()), 0, cycle)


@dataclass(slots=True)
class Assumed:
    """A pod between its scheduling cycle and its bind."""

    queued: QueuedPod
    pod: Pod
    """As it is on its node."""
    node: str
    cycle: Cycle
    outcome: Outcome
    decided: Nanoseconds
    announced: Nanoseconds | None = None
    """When its status will name the node, if the scheduler has begun that call."""
    cancelled: bool = False


@dataclass
class Loop:
    """Scheduling cycles run one after another. Binding cycles run beside them, and beside each other."""

    policy: CyclePolicy
    algorithms: Mapping[str, Algorithm]
    queue: SchedulingQueue
    cache: Cache
    waiting_pods: WaitingPods
    evictor: Evictor
    handlers: EventHandlers
    client: Client
    clock: Clock
    observers: Observers
    assumed: dict[int, Assumed] = field(default_factory=dict)
    result: ScheduleResult | None = None
    """Of the scheduling cycle whose time is passing. Until it has, whoever steers may put in another."""
    before_pop: Callable[[], bool] | None = None
    """If this says True, the loop ends before its next pop. Whoever steers then starts it again."""
    schedule_one_pod_group: Callable[[QueuedPodGroup], Process] | None = None

    def wake(self) -> None:
        """Start the loop, once all else that is due now has happened."""
        self.clock.at(self.clock.now, self.schedule_one(), background=True, owner=SCHEDULER)

    def schedule_one(self, chosen: QueuedPod | None = None) -> Process:
        """Take one pod after another, until the queue has none to give.

        Upstream: ScheduleOne, and the second half of schedulingCycle.
        """
        while chosen or not (self.before_pop and self.before_pop()):
            queued = self.queue.pop(chosen)
            chosen = None
            if queued is None:
                self.queue.waiter = self.wake
                return
            if self.schedule_one_pod_group and isinstance(queued, QueuedPodGroup):
                yield from self.schedule_one_pod_group(queued)
                continue
            pod = queued.pod
            if pod.terminating or pod.uid in self.cache.placed:  # skipPodSchedule
                self.queue.done(queued)
                continue
            self.result = self.algorithms[pod.signature.scheduler_name].schedule_pod(pod)
            yield self.result.duration
            outcome = self.result.outcome
            cycle = self.result.cycle
            self.result = None
            decided = self.clock.now
            calls = 0
            if outcome.node:
                failure = self.assume(Assumed(queued, pod.on_node(outcome.node), outcome.node, cycle, outcome, decided))
                if failure is None:
                    continue
                outcome = failure
            elif outcome.victims is not None and (node := outcome.nominating.node):
                plugin = cycle.profile.points["postFilter"][-1].name
                calls = yield from self.evictor.preempt(pod, node, outcome.victims, plugin)
            if wait := self.handle_scheduling_failure(queued, outcome, decided, calls):
                yield wait
                self.patch_pod_status(pod, outcome)

    def assume(self, assumed: Assumed) -> Outcome | None:
        """Give the pod its room, run Reserve and Permit, and start its binding cycle. Or else give the failure.

        Upstream: assume, and the end of schedulingCycle.
        """
        pod = assumed.pod
        if pod.uid in self.cache.placed:
            return self._outcome_of(assumed, _error(f"pod {pod.key} was bound by someone else"))
        if pod.signature.gpu_milli and (row := self.cache.rows.get(assumed.node)) is not None:
            pod.gpu_device = binding.choose_device(assumed.cycle, Nodes(self.cache, np.array([row])))
        self.cache.assume_or_add_pod(pod)
        self.cache.nominate(pod, None)
        self.assumed[pod.uid] = assumed
        try:
            binding.run_reserve_plugins(assumed.cycle, pod, assumed.node)
            timeouts = binding.run_permit_plugins(assumed.cycle, pod, assumed.node)
        except PluginFailure as failure:
            self._forget(assumed)
            return self._outcome_of(assumed, failure)
        if timeouts:
            self._announce(assumed)
            self.waiting_pods.add(pod, timeouts, partial(self._end_wait_on_permit, assumed))
        else:
            self.clock.spawn(self.binding_cycle(assumed), background=True, owner=SCHEDULER)
        return None

    def _end_wait_on_permit(self, assumed: Assumed, rejection: PluginFailure | None) -> None:
        code = rejection.status.code if rejection else Status.success().code
        assumed.outcome = replace(assumed.outcome, permit_wait=self.clock.now - assumed.decided, permit_result=code)
        then = self.handle_binding_cycle_error(assumed, rejection) if rejection else self.binding_cycle(assumed)
        self.clock.at(max(self.clock.now, assumed.announced or 0), then, background=True, owner=SCHEDULER)

    def _announce(self, assumed: Assumed) -> None:
        """The bind will take a while, so tell others by a nomination where the pod is expected (kubernetes#135103)."""
        queued = assumed.queued
        if self.policy.nominate_for_expectation and queued.pod.nominated_node_name != assumed.node:
            queued.pod = queued.pod.with_status(queued.pod.failure, assumed.node)
            self.client.bind_calls[queued.uid] = 1
            assumed.announced = self.clock.now + self.client.call()
            nominating = NominatingInfo(True, assumed.node)
            patch = partial(self.client.api.patch_pod_status, queued.pod, None, nominating, notify=True)
            self.clock.at(assumed.announced, patch, background=True, owner=SCHEDULER)

    def _begin_pre_bind_work(self, assumed: Assumed) -> Process:
        """From now until PreBind ends, a preemptor can cancel the binding cycle."""
        self.evictor.in_pre_bind[assumed.pod.uid] = partial(self._cancel_binding, assumed)
        self._announce(assumed)
        if assumed.announced is not None and assumed.announced > self.clock.now:
            yield assumed.announced - self.clock.now

    def _cancel_binding(self, assumed: Assumed, failure: PluginFailure) -> None:
        assumed.cancelled = True
        then = self.handle_binding_cycle_error(assumed, failure)
        self.clock.at(max(self.clock.now, assumed.announced or 0), then, background=True, owner=SCHEDULER)

    def binding_cycle(self, assumed: Assumed) -> Process:
        """Upstream: bindingCycle."""
        queued = assumed.queued
        pod = assumed.pod
        node = assumed.node
        self.observers.binding_began(pod)
        failure = None
        try:
            if assumed.cycle.profile.points["preBind"]:
                yield from self._pre_bind(assumed)
                if assumed.cancelled:
                    return
            yield from binding.run_bind_plugins(assumed.cycle, pod, node)
            # A Bind plugin that reports success without a call has bound the pod by means of its own.
            current = self.client.api.pods.get(pod.uid)
            if not (current and current.node_name) and (problem := self.client.api.bind(pod, node)):
                raise _error(problem)
        except PluginFailure as error:
            failure = error
        if failure:
            yield from self.handle_binding_cycle_error(assumed, failure)
            return
        del self.assumed[pod.uid]
        self.queue.done(queued)
        calls = self.client.bind_calls.pop(pod.uid, 0)
        times = queued.popped_ns, assumed.decided, assumed.decided, self.clock.now
        self.observers.attempted((queued.cycle, pod.uid, assumed.outcome, calls, *times))
        binding.run_post_bind_plugins(assumed.cycle, pod, node)

    def _pre_bind(self, assumed: Assumed) -> Process:
        pod = assumed.pod
        begin = partial(self._begin_pre_bind_work, assumed)
        for wait in binding.run_pre_bind_plugins(assumed.cycle, pod, assumed.node, begin):
            yield wait
            if assumed.cancelled:
                return
        self.evictor.in_pre_bind.pop(pod.uid, None)

    def handle_binding_cycle_error(self, assumed: Assumed, failure: PluginFailure) -> Process:
        """Give the room back. It may help others, and after an error this pod too.

        Upstream: handleBindingCycleError.
        """
        pod = assumed.pod
        self._forget(assumed)
        self.observers.binding_failed(pod, failure.point)
        outcome = self._outcome_of(assumed, failure)
        if outcome.result == "error":
            self.handlers.binding_failed(pod, wakes_itself=True)
        calls = self.client.bind_calls.pop(pod.uid, 0)
        if wait := self.handle_scheduling_failure(assumed.queued, outcome, assumed.decided, calls, blocks_loop=False):
            yield wait
            self.patch_pod_status(pod, outcome)
        if outcome.result != "error":
            self.handlers.binding_failed(pod, wakes_itself=False)

    def _forget(self, assumed: Assumed) -> None:
        pod = assumed.pod
        binding.run_unreserve_plugins(assumed.cycle, pod, assumed.node)
        del self.assumed[pod.uid]
        self.evictor.in_pre_bind.pop(pod.uid, None)
        if self.cache.placed.get(pod.uid) is pod:
            self.cache.remove_pod(pod)

    def _outcome_of(self, assumed: Assumed, failure: PluginFailure) -> Outcome:
        return assumed.outcome.after(failure, record_rejector=self.policy.reserve_rejectors)

    def handle_scheduling_failure(
        self, queued: QueuedPod, outcome: Outcome, decided: Nanoseconds, calls: int, blocks_loop: bool = True
    ) -> Nanoseconds:
        """Requeue the pod, and say how long the write of its status will take: 0 if nothing in it changes.

        Upstream: handleSchedulingFailure.
        """
        now = finished = self.clock.now
        nominating = outcome.nominating
        may_change = nominating.override and (nominating.node or queued.uid in self.cache.nominations)
        if may_change and self.policy.nominate_in_memory and not queued.deleted:
            self.cache.nominate(queued.pod, nominating.node)
        if self.policy.background_requeue:
            finished += self.client.call()
            calls += 1
            requeue = partial(self.queue.add_unschedulable, queued, outcome.rejectors, self.queue.cycle)
            self.clock.at(finished, requeue, background=True, owner=SCHEDULER)
        else:
            self.queue.add_unschedulable(queued, outcome.rejectors, self.queue.cycle)
        wait = 0
        if outcome.message != queued.message or (
            nominating.override and nominating.node != queued.pod.nominated_node_name
        ):
            queued.message = outcome.message
            wait = max(self.client.call(), 1)
            calls += 1
        released = now + wait if blocks_loop else decided
        self.observers.attempted(
            (queued.cycle, queued.uid, outcome, calls, queued.popped_ns, decided, released, finished)
        )
        return wait

    def patch_pod_status(self, pod: Pod, outcome: Outcome) -> None:
        """Upstream: updatePod."""
        notify = self.handlers.hears_status_writes()
        self.client.api.patch_pod_status(pod, outcome.message, outcome.nominating, notify=notify)


def _error(message: str) -> PluginFailure:
    return PluginFailure("Bind", "", Status.error(message))
