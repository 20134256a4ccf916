"""Preemption with fair sharing. Upstream: preemption.go, fairPreemptions."""

from collections import deque
from collections.abc import Sequence
from typing import TypeAlias

from workbench.model.kueue import Strategy
from workbench.sim.kueue.cluster_queue import ClusterQueue, Holder
from workbench.sim.kueue.preemption import Claim, fewest, remove, restore
from workbench.sim.kueue.quota import QuotaNode
from workbench.sim.kueue.tree import queues_under

Candidates: TypeAlias = dict[QuotaNode, deque[Holder]]


def fair_victims(strategies: Sequence[Strategy], claim: Claim) -> list[Holder]:
    queue = claim.queue
    queues = [each for each in queues_under(queue.path[-1]) if each is queue or each.borrows(claim.needed)]
    candidates: Candidates = {each: deque(claim.candidates(each)) for each in queues}
    removed: list[Holder] = []
    set_aside: Candidates = {}

    def take(victim: Holder) -> bool:
        """Whether that is enough."""
        remove(victim)
        removed.append(victim)
        queue.charge(claim.usage, -1)
        enough = queue.fits(claim.usage)
        queue.charge(claim.usage)
        return enough

    # Shares are those with the claimant admitted.
    queue.charge(claim.usage)
    within_nominal, enough = not queue.borrows(claim.needed), False
    while not enough and (target := _richest(queue.path[-1], queue, candidates)):
        while candidates[target]:
            victim = candidates[target].popleft()
            if target is queue or within_nominal or _is_fair(strategies[0], queue, victim):
                enough = take(victim)
                break
            set_aside.setdefault(target, deque()).append(victim)
    while not enough and strategies[1:] and (target := _richest(queue.path[-1], queue, set_aside)):
        victim = set_aside.pop(target)[0]
        enough = _is_fair(strategies[1], queue, victim) and take(victim)
    queue.charge(claim.usage, -1)
    if enough:
        return fewest(removed, lambda: queue.fits(claim.usage))
    restore(*removed)
    return []


def _richest(node: QuotaNode, own: ClusterQueue, candidates: Candidates) -> ClusterQueue | None:
    """The ClusterQueue to take from next, found by descending to the highest share."""
    if isinstance(node, ClusterQueue):
        return node if candidates.get(node) else None
    targets = {
        child: target
        for child in node.children
        if (child in own.path or child.borrows(child.usage)) and (target := _richest(child, own, candidates))
    }

    def in_a_tie(child: QuotaNode) -> tuple[object, ...]:
        if not isinstance(child, ClusterQueue):
            return (False,)
        first = candidates[child][0]
        return True, not first.workload.evicted, child is own, first.rank

    return targets[max(sorted(targets, key=in_a_tie), key=QuotaNode.share)] if targets else None


def _is_fair(strategy: Strategy, own: ClusterQueue, victim: Holder) -> bool:
    """The shares compared are those of the two children of the common ancestor."""
    ours = [node for node in own.path if node not in victim.queue.path][-1]
    theirs = [node for node in victim.queue.path if node not in own.path][-1]
    if strategy == "LessThanInitialShare":
        return ours.share() < theirs.share()
    remove(victim)
    final = theirs.share()
    restore(victim)
    return ours.share() <= final
