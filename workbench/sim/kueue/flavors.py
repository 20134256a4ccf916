"""Gives each pod set a flavor for each resource group. Upstream: flavorassigner.go."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from workbench.model.kueue import FlavorSpec
from workbench.model.podspec import PodSpec
from workbench.model.selectors import untolerated
from workbench.sim.kueue.cluster_queue import ClusterQueue, Holder
from workbench.sim.kueue.preemption import Claim, Search, remove, restore
from workbench.sim.kueue.quota import FlavorResource
from workbench.sim.kueue.workload import Workload, requests_of


class Mode(IntEnum):
    NO_FIT = 0
    NO_VICTIMS = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


class Grade(NamedTuple):
    mode: Mode
    level: int = 0
    victims: list[Holder] | None = None


@dataclass(slots=True, eq=False)
class Assignment:
    workload: Workload
    queue: ClusterQueue
    possible: bool = True
    level: int = 0
    flavors: list[dict[str, str]] = field(default_factory=list)
    usage: dict[FlavorResource, int] = field(default_factory=dict)
    needed: dict[FlavorResource, list[Holder]] = field(default_factory=dict)
    """What only preemption could give it, each with the victims for that alone."""
    victims: list[Holder] = field(default_factory=list)
    scan: dict[tuple[int, int], int] = field(default_factory=dict)


def is_eligible(spec: PodSpec, flavor: FlavorSpec) -> bool:
    """Only the labels that this flavor has are compared."""
    labels = flavor.node_labels
    if flavor.node_taints and untolerated(
        flavor.node_taints, (*spec.tolerations, *flavor.tolerations), "NoSchedule", "NoExecute"
    ):
        return False
    if any(labels.get(name, value) != value for name, value in spec.node_selector.items()):
        return False
    required = spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    return not terms or any(
        all(each.matches(labels) for each in term.match_expressions if each.key in labels) for term in terms
    )


class Assigner:
    def __init__(self, search: Search, fair: bool) -> None:
        self._search, self._fair = search, fair

    def assign(self, workload: Workload, queue: ClusterQueue) -> Assignment:
        assignment = Assignment(workload, queue)
        for number, pod_set in enumerate(workload.job.pod_sets):
            by_group: dict[int | None, dict[str, int]] = {}
            for name, amount in requests_of(pod_set, queue.group_of).items():
                if amount or name in queue.group_of:
                    by_group.setdefault(queue.group_of.get(name), {})[name] = amount
            assignment.flavors.append({})
            for group, requests in by_group.items():
                if group is None or not self._choose(assignment, number, group, requests):
                    assignment.possible = False
                    assignment.scan = {at: place for at, place in assignment.scan.items() if at[0] != number}
                    return assignment
        if len(assignment.usage) == len(assignment.needed) == len(assignment.flavors) == 1:
            (assignment.victims,) = assignment.needed.values()  # the trial was the whole search
        elif assignment.needed:
            assignment.victims = self._search(Claim(workload, queue, assignment.usage, assignment.needed))
        return assignment

    def _choose(self, assignment: Assignment, number: int, group: int, requests: Mapping[str, int]) -> bool:
        """Scan one resource group's flavors for one pod set. False if none will do."""
        workload, queue = assignment.workload, assignment.queue
        flavors, fungibility = queue.spec.resource_groups[group].flavors, queue.spec.flavor_fungibility

        def rank(grade: Grade) -> tuple[int, ...]:
            level_first = fungibility.preference == "PreemptionOverBorrowing"
            return min(grade.mode, Mode.PREEMPT), -grade.level * level_first, grade.mode, -grade.level

        best: tuple[Grade, str, dict[str, Grade]] | None = None
        for place in range(workload.scan.get((number, group), 0), len(flavors)):
            flavor = flavors[place].name
            if not is_eligible(workload.job.pod_sets[number].spec, queue.flavors[flavor]):
                continue
            grades = {name: self._grade(assignment, (flavor, name), amount) for name, amount in requests.items()}
            worst = min(grades.values(), key=rank)
            if worst.mode is Mode.NO_FIT:
                continue
            goes_on = (
                worst.mode is Mode.NO_VICTIMS
                or (worst.mode is not Mode.FIT and fungibility.when_can_preempt == "TryNextFlavor")
                or (worst.level > 0 and fungibility.when_can_borrow == "TryNextFlavor")
            )
            if best is None or not goes_on or rank(worst) > rank(best[0]):
                best = worst, flavor, grades
            if not goes_on:
                if place + 1 < len(flavors):
                    assignment.scan[number, group] = place + 1
                break
        if best is None:
            return False
        _, flavor, grades = best
        for name, grade in grades.items():
            assignment.flavors[number][name] = flavor
            if requests[name]:
                assignment.usage[flavor, name] = assignment.usage.get((flavor, name), 0) + requests[name]
            assignment.level = max(assignment.level, grade.level)
            if grade.mode is not Mode.FIT:
                assignment.needed[flavor, name] = grade.victims or []
        return True

    def _grade(self, assignment: Assignment, name: FlavorResource, amount: int) -> Grade:
        queue = assignment.queue
        amount += assignment.usage.get(name, 0)
        asked = {name: amount}
        level = queue.level(asked)
        if amount <= max(queue.available(name), 0):
            return Grade(Mode.FIT, level)
        policies = queue.spec.preemption
        may_preempt = (
            amount <= queue.quota[name]
            or level < queue.path[-1].height
            or policies.borrow_within_cohort.policy != "Never"
            or (self._fair and policies.reclaim_within_cohort != "Never")
        )
        if not may_preempt or amount > queue.potential(name):
            return Grade(Mode.NO_FIT)
        victims = self._search(Claim(assignment.workload, queue, asked, asked))
        if not victims:
            return Grade(Mode.NO_VICTIMS, level)
        remove(*victims)
        level = queue.level(asked)
        restore(*victims)
        return Grade(Mode.PREEMPT if any(each.queue is queue for each in victims) else Mode.RECLAIM, level, victims)


def shortage(workload: Workload, queue: ClusterQueue) -> str:
    """Why the quota that is available now does not hold a workload, or nothing if it does."""
    taken: dict[FlavorResource, int] = {}
    for pod_set in workload.job.pod_sets:
        requests = requests_of(pod_set, queue.group_of)
        if uncovered := [name for name in requests if requests[name] and name not in queue.group_of]:
            return f"ClusterQueue {queue.name} has no quota for {uncovered[0]}"
        for group in queue.spec.resource_groups:
            names = [name for name in group.covered_resources if name in requests]
            problem = f"no flavor of ClusterQueue {queue.name} suits its node selector and tolerations"
            for flavor in (each.name for each in group.flavors if is_eligible(pod_set.spec, queue.flavors[each.name])):
                asked = {(flavor, name): taken.get((flavor, name), 0) + requests[name] for name in names}
                short = [name[1] for name, amount in asked.items() if amount > max(queue.available(name), 0)]
                if not short:
                    taken |= asked
                    break
                problem = f"ClusterQueue {queue.name} has too little unused quota for {' and '.join(short)}"
            else:
                if names:
                    return problem
    return ""
