"""Chooses nodes for the pending members of a pod group, one after another, and never goes back on a choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from workbench.model.pod import Pod
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.environment import KEEP_NOMINATION
from workbench.scheduler.framework.plugin import defines
from workbench.scheduler.framework.status import REJECTS, SUCCESS, PluginFailure
from workbench.scheduler.framework.trial import Trial
from workbench.scheduler.schedule_one import Algorithm, ScheduleResult

UNSCHEDULABLE_GROUP = "pod group is unschedulable"


@dataclass(slots=True)
class Placement:
    """Upstream: schedule_one_podgroup.go, podGroupAlgorithmResult."""

    result: str = "scheduled"
    """Or ``unschedulable`` or ``error``."""
    message: str = ""
    tried: list[ScheduleResult] = field(default_factory=list)
    """For each member, as far as the search went."""

    @property
    def placed(self) -> list[ScheduleResult]:
        return [each for each in self.tried if each.outcome.result == "scheduled"]


def place(algorithm: Algorithm, group: PodGroupState, pods: Sequence[Pod]) -> Placement:
    """Each member sees those before it on their nodes. The ``algorithm`` has no PostFilter plugins.

    Upstream: schedule_one_podgroup.go, podGroupSchedulingDefaultAlgorithm.
    """
    judges = [each for each in algorithm.profile.plugins.values() if defines(each, "placement_feasible")]
    tried: list[ScheduleResult] = []
    with Trial(algorithm.cache) as trial:
        while True:
            for judge in judges:
                status = judge.placement_feasible(pods[0], len(group.scheduled), len(pods) - len(tried))
                if status and status.code != SUCCESS:
                    message = status.message if tried else f"{UNSCHEDULABLE_GROUP}, {status.message}"
                    return Placement("unschedulable" if status.code in REJECTS else "error", message, tried)
            if len(tried) == len(pods):
                break
            tried.append(_place_member(algorithm, trial, pods[len(tried)]))
            if (outcome := tried[-1].outcome).result == "error":
                return Placement("error", f"failed to schedule other pod from a pod group: {outcome.message}", tried)
    placement = Placement(tried=tried)
    return placement if placement.placed else Placement("unschedulable", UNSCHEDULABLE_GROUP, tried)


def _place_member(algorithm: Algorithm, trial: Trial, pod: Pod) -> ScheduleResult:
    result = algorithm.schedule_pod(pod)
    outcome = result.outcome
    if outcome.node is None:
        # A member that no node takes keeps its nomination, since its group may be waiting for victims to leave.
        return replace(result, outcome=replace(outcome, nominating=KEEP_NOMINATION)) if result.diagnosis else result
    try:
        trial.assume_and_reserve(result.cycle, outcome.node)
    except PluginFailure as failure:
        return replace(result, outcome=outcome.after(failure, record_rejector=True))
    return result


def validate(group: PodGroupState, pods: Sequence[Pod]) -> str | None:
    """What is wrong, if the members differ where they may not.

    Upstream: schedule_one_podgroup.go, validatePodGroup.
    """
    assert group.spec
    first, priority = pods[0].spec, group.spec.priority
    same = "all pods in a single pod group should have the same"
    for spec in (pod.spec for pod in (*pods, *group.scheduled.values())):
        if spec.scheduler_name != first.scheduler_name:
            return f'{same} .spec.schedulerName set, got: "{spec.scheduler_name}" and "{first.scheduler_name}"'
        if spec.priority != priority:
            return f"{same} priority as the pod group's priority, got {spec.priority} and {priority}"
        if spec.preemption_policy != first.preemption_policy:
            return f"{same} preemption policy, got {spec.preemption_policy} and {first.preemption_policy}"
    return None
