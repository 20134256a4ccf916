"""Preemption without fair sharing. Upstream: preemption.go, classicalPreemptions."""

from collections.abc import Iterator
from heapq import merge
from itertools import pairwise

from workbench.sim.kueue.cluster_queue import ClusterQueue, Holder
from workbench.sim.kueue.preemption import BY_RANK, Claim, fewest, remove, restore
from workbench.sim.kueue.quota import QuotaNode


def classical_victims(claim: Claim) -> list[Holder]:
    queue = claim.queue
    may_borrow = queue.spec.preemption.borrow_within_cohort.policy != "Never"
    under_nominal = all(queue.usage.get(name, 0) < queue.quota[name] for name in claim.needed)
    rightful, contested = _outside_candidates(claim, with_contested=may_borrow or under_nominal)
    own = claim.candidates(queue)
    if not (rightful or contested or own):
        return []
    if not (rightful or contested) or not (may_borrow or under_nominal):
        passes = [True]
    else:
        passes = [True, False] if may_borrow or rightful else [False, True]
    for borrowing in passes:
        allowed = [each for each in contested if not borrowing or _may_take_while_borrowing(claim, each)]
        candidates = sorted([*rightful, *allowed, *own], key=lambda each: not each.workload.evicted)
        if victims := _one_pass(claim, candidates, borrowing):
            return victims
    return []


def _outside_candidates(claim: Claim, *, with_contested: bool) -> tuple[list[Holder], list[Holder]]:
    """A candidate is rightful if the claim fits the quota of a node below their common ancestor."""
    if claim.queue.spec.preemption.reclaim_within_cohort == "Never":
        return [], []
    owner, path = claim.queue.owner_of(claim.usage), claim.queue.path
    if not with_contested and owner in (None, path[-1]):
        return [], []
    found: dict[bool, list[list[Holder]]] = {True: [], False: []}
    is_rightful = False
    for below, ancestor in pairwise(path):
        is_rightful |= below is owner
        if is_rightful or with_contested:
            others = (child for child in ancestor.children if child is not below)
            found[is_rightful] += [claim.candidates(each) for child in others for each in _borrowers(child, claim)]
    return _merged(found[True]), _merged(found[False])


def _merged(lists: list[list[Holder]]) -> list[Holder]:
    """Each keeps its own order, which may go by past usage."""
    return list(merge(*lists, key=BY_RANK)) if len(lists) > 1 else lists[0] if lists else []


def _borrowers(node: QuotaNode, claim: Claim) -> Iterator[ClusterQueue]:
    if node.borrows(claim.needed):
        if isinstance(node, ClusterQueue):
            yield node
        for child in node.children:
            yield from _borrowers(child, claim)


def _may_take_while_borrowing(claim: Claim, candidate: Holder) -> bool:
    rule, priority = claim.queue.spec.preemption.borrow_within_cohort, candidate.workload.priority
    under_threshold = rule.max_priority_threshold is None or priority <= rule.max_priority_threshold
    return rule.policy != "Never" and priority < claim.workload.priority and under_threshold


def _one_pass(claim: Claim, candidates: list[Holder], borrowing: bool) -> list[Holder]:
    queue = claim.queue

    def fits() -> bool:
        return (borrowing or queue.owns(claim.usage)) and queue.fits(claim.usage)

    removed = []
    for candidate in candidates:
        if all(node in queue.path or node.borrows(claim.needed) for node in candidate.queue.path):
            remove(candidate)
            removed.append(candidate)
            if fits():
                return fewest(removed, fits)
    restore(*removed)
    return []
