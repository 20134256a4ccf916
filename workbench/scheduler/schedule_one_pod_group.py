"""A pod group's scheduling cycle. From their assumption on, its members go the way of any pod.

Upstream: schedule_one_podgroup.go.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.model.kinds import part, parts
from workbench.model.pod import Pod
from workbench.model.pod_groups import POD_GROUP
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.environment import CLEAR_NOMINATION, NominatingInfo, Process
from workbench.scheduler.framework.outcome import Outcome
from workbench.scheduler.pod_group_algorithm import UNSCHEDULABLE_GROUP, Placement, place, validate
from workbench.scheduler.pod_group_preemption import Preemption, preempt
from workbench.scheduler.queue.pod_group_queue import PodGroupQueue, QueuedPodGroup
from workbench.scheduler.schedule_one import Algorithm, Assumed, Loop

_PREEMPTION = "DefaultPreemption"
_CONDITION = "PodGroupInitiallyScheduled"
_REASONS = {"scheduled": "Scheduled", "unschedulable": "Unschedulable", "error": "SchedulerError"}


@dataclass(slots=True)
class PodGroupResult:
    placement: Placement
    outcomes: list[Outcome]
    """For each member. The first that no node took has the victims of the whole group."""
    message: str


def schedule_pod_group(
    algorithm: Algorithm, group: PodGroupState, pods: Sequence[Pod], *, preempts: bool
) -> PodGroupResult:
    """Work the cycle out. This changes nothing but where the next search starts.

    Upstream: podGroupCycle.
    """
    problem = validate(group, pods)
    placement = Placement("error", problem) if problem else place(algorithm, group, pods)
    message = placement.message
    preemption = Preemption("")
    if placement.result == "unschedulable" and preempts:
        preemption = preempt(algorithm, algorithm.profile.plugins[_PREEMPTION].handle, group, pods)
        message += f", pod group preemption: {preemption.reason}"
    no_rejectors = algorithm.hint_map.no_rejectors
    untried = Outcome(placement.result, no_rejectors, None, placement.message)
    outcomes = [each.outcome for each in placement.tried] + [untried] * (len(pods) - len(placement.tried))
    if placement.result == "scheduled":
        return PodGroupResult(placement, outcomes, message)
    told = message if preemption.nominations else f"{UNSCHEDULABLE_GROUP}, {message}"
    for index, (pod, outcome) in enumerate(zip(pods, outcomes, strict=True)):
        if placement.result == "error":
            outcome = Outcome("error", no_rejectors, None, message) if outcome.result != "error" else outcome
            outcome = replace(outcome, nominating=CLEAR_NOMINATION)
        elif outcome.result == "scheduled":
            outcome = Outcome("unschedulable", no_rejectors, None, told, CLEAR_NOMINATION)
        if pod.uid in preemption.nominations:
            outcome = replace(outcome, nominating=NominatingInfo(True, preemption.nominations[pod.uid]))
        outcomes[index] = outcome
    if preemption.victims:
        index = next((index for index, each in enumerate(outcomes) if each.rejectors.names), 0)
        outcomes[index] = replace(outcomes[index], victims=tuple(preemption.victims))
    return PodGroupResult(placement, outcomes, message)


@dataclass
class PodGroupCycle:
    loop: Loop
    queue: PodGroupQueue
    algorithms: dict[str, Algorithm]
    """By profile, without its PostFilter plugins."""

    def work_out(self, key: str, pods: Sequence[Pod]) -> PodGroupResult:
        name = pods[0].signature.scheduler_name
        preempts = any(each.name == _PREEMPTION for each in self.loop.algorithms[name].profile.points["postFilter"])
        return schedule_pod_group(self.algorithms[name], self.loop.cache.pod_groups[key], pods, preempts=preempts)

    def schedule_one_pod_group(self, group: QueuedPodGroup) -> Process:
        """No other pod is tried until every call for the members that failed has returned.

        Upstream: scheduleOnePodGroup and submitPodGroupAlgorithmResult.
        """
        loop = self.loop
        members = []
        for member in group.popped:
            if member.pod.terminating or member.uid in loop.cache.placed:
                self.queue.done(member)
            else:
                members.append(member)
        if not members:
            self.queue.add_attempted_pod_group(group, "scheduled")
            return
        pods = [member.pod for member in members]
        result = self.work_out(group.key, pods)
        tried = result.placement.tried
        yield sum(each.duration for each in tried) or self._shortest_cycle(pods[0])
        decided = loop.clock.now
        calls = {}
        for pod, outcome in zip(pods, result.outcomes, strict=True):
            if outcome.victims:
                calls[pod.uid] = yield from loop.evictor.preempt(pod, "", outcome.victims, _PREEMPTION)
        for index, (member, pod, outcome) in enumerate(zip(members, pods, result.outcomes, strict=True)):
            failure: Outcome | None = outcome
            if outcome.result == "scheduled" and (node := outcome.node):
                failure = loop.assume(Assumed(member, pod.on_node(node), node, tried[index].cycle, outcome, decided))
            if failure and (wait := loop.handle_scheduling_failure(member, failure, decided, calls.get(pod.uid, 0))):
                yield wait
                loop.patch_pod_status(pod, failure)
        yield from self._update_condition(group.key, result)
        self.queue.add_attempted_pod_group(group, result.placement.result)

    def _shortest_cycle(self, pod: Pod) -> Nanoseconds:
        return self.algorithms[pod.signature.scheduler_name].costs.cycle_time(0, 0, 0, ())

    def _update_condition(self, key: str, result: PodGroupResult) -> Process:
        """Once it is true, it stays true.

        Upstream: updatePodGroupCondition.
        """
        client = self.loop.client
        namespace, _, name = key.partition("/")
        if (current := client.api.get((POD_GROUP, namespace, name))) is None:
            return
        conditions = {each.get("type"): each for each in parts(part(current.manifest, "status"), "conditions")}
        old = conditions.get(_CONDITION, {})
        status = str(result.placement.result == "scheduled")
        new = {"type": _CONDITION, "status": status, "reason": _REASONS[result.placement.result]}
        new["message"] = result.message
        if old.get("status") != "True" and old | new != old:
            conditions[_CONDITION] = new
            yield from client.patch((POD_GROUP, namespace, name), {"status": {"conditions": [*conditions.values()]}})
