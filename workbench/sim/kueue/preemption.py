"""What classical and fair preemption have in common: who may be a victim, and in which order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from operator import attrgetter
from typing import TypeAlias

from workbench.sim.kueue.cluster_queue import ClusterQueue, Holder
from workbench.sim.kueue.quota import Amounts, FlavorResource
from workbench.sim.kueue.workload import Workload

BY_RANK = attrgetter("rank")


@dataclass(slots=True)
class Claim:
    """A workload's search for victims."""

    workload: Workload
    queue: ClusterQueue
    usage: Amounts
    needed: Collection[FlavorResource]
    """The part of that which is not available."""

    def candidates(self, queue: ClusterQueue) -> list[Holder]:
        """Those of one ClusterQueue that the claimant's policy allows, in the order of taking."""
        policies, own = self.queue.spec.preemption, self.workload
        policy = policies.within_cluster_queue if queue is self.queue else policies.reclaim_within_cohort
        # Upstream's snapshot leaves out a ClusterQueue that is not active, and so its workloads.
        if policy == "Never" or queue.inactive:
            return []
        if policy == "LowerPriority" and min(queue.priorities, default=own.priority) >= own.priority:
            return []
        found = [each for each in queue.admitted.values() if not each.workload.usage.keys().isdisjoint(self.needed)]
        if policy == "LowerPriority":
            found = [each for each in found if each.workload.priority < own.priority]
        elif policy == "LowerOrNewerEqualPriority":
            found = [each for each in found if (each.workload.priority, own.time) < (own.priority, each.workload.time)]
        return sorted(found, key=_by_past_usage if queue.goes_by_past_usage else BY_RANK)


def _by_past_usage(holder: Holder) -> tuple[object, ...]:
    workload = holder.workload
    return not workload.evicted, -workload.past_usage.value() if workload.past_usage else 0, holder.rank


Search: TypeAlias = Callable[[Claim], list[Holder]]
"""Gives the victims that make a claim fit, or none. It leaves all usage as it was."""


def remove(*victims: Holder) -> None:
    for each in victims:
        each.queue.charge(each.workload.usage, -1)


def restore(*victims: Holder) -> None:
    for each in victims:
        each.queue.charge(each.workload.usage)


def fewest(removed: list[Holder], fits: Callable[[], bool]) -> list[Holder]:
    """Spare each that the claim fits beside, from the last but one. All are restored afterwards."""
    victims = removed[-1:]
    for each in reversed(removed[:-1]):
        restore(each)
        if not fits():
            remove(each)
            victims.append(each)
    restore(*victims)
    return victims
