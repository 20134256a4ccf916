"""What classical and fair preemption have in common: who may be a victim, and in which order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from workbench.sim.kueue.cluster_queue import ClusterQueue
from workbench.sim.kueue.quota import Amounts, FlavorResource
from workbench.sim.kueue.workload import Workload


class Victim(NamedTuple):
    workload: Workload
    queue: ClusterQueue


@dataclass(slots=True)
class Claim:
    """A workload's search for victims."""

    workload: Workload
    queue: ClusterQueue
    usage: Amounts
    needed: Collection[FlavorResource]
    """The part of that which is not available."""

    def candidates(self, queue: ClusterQueue) -> list[Victim]:
        """Those of one ClusterQueue that the claimant's policy allows, in the order of taking."""
        policies, own = self.queue.spec.preemption, self.workload
        policy = policies.within_cluster_queue if queue is self.queue else policies.reclaim_within_cohort
        # Upstream's snapshot leaves out a ClusterQueue that is not active, and so its workloads.
        if policy == "Never" or queue.inactive:
            return []
        if policy == "LowerPriority" and min(queue.priorities, default=own.priority) >= own.priority:
            return []

        def is_allowed(other: Workload) -> bool:
            if policy == "LowerOrNewerEqualPriority" and other.priority == own.priority:
                return other.time > own.time
            return policy == "Any" or other.priority < own.priority

        found = [each for each in queue.admitted if is_allowed(each) and not each.usage.keys().isdisjoint(self.needed)]
        found.sort(key=lambda each: (not each.evicted, -each.past_usage.value() if each.past_usage else 0, order(each)))
        return [Victim(each, queue) for each in found]


Search: TypeAlias = Callable[[Claim], list[Victim]]
"""Gives the victims that make a claim fit, or none. It leaves all usage as it was."""


def order(workload: Workload) -> tuple[Any, ...]:
    """Upstream: ordering.go, CandidatesOrdering."""
    return not workload.evicted, workload.priority, -workload.admitted_ns, workload.tie


def remove(*victims: Victim) -> None:
    for workload, queue in victims:
        queue.charge(workload.usage, -1)


def restore(*victims: Victim) -> None:
    for workload, queue in victims:
        queue.charge(workload.usage)


def fewest(removed: list[Victim], fits: Callable[[], bool]) -> list[Victim]:
    """Spare each that the claim fits beside, from the last but one. All are restored afterwards."""
    victims = removed[-1:]
    for each in reversed(removed[:-1]):
        restore(each)
        if not fits():
            remove(each)
            victims.append(each)
    restore(*victims)
    return victims
