"""Makes room for a whole pod group, anywhere in the cluster.

Upstream: framework/preemption/podgrouppreemption.go.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.model.pod import Pod
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.status import PluginFailure
from workbench.scheduler.framework.trial import Trial
from workbench.scheduler.framework.victims import Victim
from workbench.scheduler.pod_group_algorithm import place
from workbench.scheduler.schedule_one import Algorithm


@dataclass(slots=True)
class Preemption:
    reason: str
    nominations: dict[int, str | None] = field(default_factory=dict)
    """By uid. There are none unless the group now waits for victims."""
    victims: list[Pod] = field(default_factory=list)


def preempt(algorithm: Algorithm, handle: Handle, group: PodGroupState, pods: Sequence[Pod]) -> Preemption:
    """Place the group once, as if all of lower priority were gone. Then put back whatever it can bear."""
    cache, priority = algorithm.cache, pods[0].priority
    if pods[0].spec.preemption_policy == "Never":
        return Preemption("not eligible due to preemptionPolicy=Never.")
    nominated = dict.fromkeys(pod.nominated_node_name for pod in pods if pod.nominated_node_name)
    leaving = (pod for node in nominated for pod in cache.pods_on[node].values() if pod.terminating and pod.preempted)
    if Victim.among(leaving, priority, handle):
        return Preemption("ongoing preemption on nominated nodes", {pod.uid: pod.nominated_node_name for pod in pods})
    placed = cache.placed.values() if cache.has_pod_below(priority) else ()
    candidates = Victim.among((pod for pod in placed if cache.rows.get(pod.node_name) is not None), priority, handle)
    if not candidates:
        return Preemption("No preemption victims found for incoming preemptor")
    with Trial(cache) as emptied:
        emptied.remove(pod for victim in candidates for pod in victim.pods)
        placement = place(algorithm, group, pods)
        if placement.result != "scheduled":
            return Preemption(placement.message)
        chosen = {each.cycle.pod: str(each.outcome.node) for each in placement.placed}
        local = all(each.diagnosis and each.diagnosis.is_local() for each in placement.placed)
        victims = [pod for each in _select_victims(algorithm, candidates, chosen, local=local) for pod in each.pods]
    reason = f"found a placement for podgroup, preempting {len(victims)} victims"
    return Preemption(reason, {pod.uid: node for pod, node in chosen.items()}, victims)


def _select_victims(
    algorithm: Algorithm, candidates: list[Victim], chosen: dict[Pod, str], *, local: bool
) -> list[Victim]:
    """If the filters are ``local``, a pod that comes back can only be in the way of the members on its own node."""
    members_on: dict[str | None, dict[Pod, str]] = {}
    for pod, node in chosen.items():
        members_on.setdefault(node, {})[pod] = node
    victims = []
    for victim in candidates:
        near: dict[Pod, str] = {}
        for pod in victim.pods:
            algorithm.cache.assume_or_add_pod(pod)
            near |= members_on.get(pod.node_name, {})
        if not _all_fit(algorithm, near if local else chosen):
            victims.append(victim)
            for pod in victim.pods:
                algorithm.cache.remove_pod(pod)
    return victims


def _all_fit(algorithm: Algorithm, chosen: dict[Pod, str]) -> bool:
    with Trial(algorithm.cache) as trial:
        for pod, node in chosen.items():
            cycle = algorithm.new_cycle(pod)
            try:
                if not algorithm.find_nodes_that_fit_pod(cycle).feasible[algorithm.cache.rows[node]]:
                    return False
                trial.assume_and_reserve(cycle, node)
            except PluginFailure:
                return False
    return True
