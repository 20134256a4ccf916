"""When no node fits, finds the one where evicting lower-priority pods costs least."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from math import inf
from operator import attrgetter
from string import Template
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, StrictInt, model_validator

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Count
from workbench.scheduler.framework.interface import (
    CLEAR_NOMINATION,
    KEEP_NOMINATION,
    UNSCHEDULABLE,
    Array,
    Budgets,
    Configured,
    CycleState,
    DependsOn,
    Diagnosis,
    Histogram,
    Line,
    Lineup,
    NodeInfo,
    Nodes,
    PluginArgs,
    Status,
    Victim,
    unavailable,
)
from workbench.scheduler.plugins.group_victims import select_victims

_BUDGET = "PodDisruptionBudget"
_NOT_HELPFUL = ("Preemption is not helpful for scheduling",)
_NO_VICTIMS = ("No preemption victims found for incoming pod",)
_NEVER = Status(UNSCHEDULABLE, ("preemption: not eligible due to preemptionPolicy=Never.",), victims=())
_WAITING = Status(
    UNSCHEDULABLE, ("preemption: not eligible due to a terminating pod on the nominated node.",), victims=()
)
_EVICTING = Status.unresolvable("waiting for the preemption for this pod to be finished")


class Candidate(NamedTuple):
    cost: tuple[float, ...]
    """It begins with the number of victims that break a budget."""
    node: str
    victims: list[Pod]

    @classmethod
    def of(cls, node: str, marked: Sequence[tuple[Pod, bool]]) -> "Candidate":
        victims = [pod for pod, _ in marked]
        violations = sum(violating for _, violating in marked)
        priority, started = min(map(_importance, victims))
        cost = violations, -priority, sum(pod.priority + 2**31 for pod in victims), len(victims), -started
        return cls(cost, node, victims)


Finding: TypeAlias = Candidate | tuple[str, ...]
"""For one node: whom to evict, or why that would not help."""


class Residents(NamedTuple):
    """A node's pods of lower priority. This holds for any preemptor, until the node's pods or their budgets change."""

    node: str
    generation: int
    budgets: set[Resource]
    marked: list[tuple[Pod, bool]]
    """Each pod, and whether evicting it would break a budget. Those that would come first, then the more important."""
    line: Line
    findings: dict[bytes, Finding]

    def finding(self, evicted: bytes) -> Finding:
        """``evicted`` has a flag for each pod."""
        if evicted not in self.findings:
            victims = list(compress(self.marked, evicted))
            self.findings[evicted] = Candidate.of(self.node, victims) if victims else _NO_VICTIMS
        return self.findings[evicted]


def _importance(pod: Pod) -> tuple[int, float]:
    """Smaller for a pod that matters more. One that has not started counts as starting now."""
    return -pod.priority, inf if pod.started_ns is None else pod.started_ns


@lru_cache(maxsize=1024)
def _no_candidate(size: int, hopeless: int, refusals: Histogram, gives_up: bool) -> Status:
    message = unavailable(size, (*refusals, (_NOT_HELPFUL, hopeless)))
    nominating = CLEAR_NOMINATION if gives_up or hopeless == size else KEEP_NOMINATION
    return Status(UNSCHEDULABLE, (f"preemption: {message}",), nominating=nominating, victims=())


class DefaultPreemption(Configured):
    class Args(PluginArgs):
        min_candidate_nodes_percentage: StrictInt = Field(default=10, ge=0, le=100)
        min_candidate_nodes_absolute: Count = 100

        @model_validator(mode="after")
        def _some(self) -> Self:
            if not (self.min_candidate_nodes_percentage or self.min_candidate_nodes_absolute):
                raise ValueError("minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0")
            return self

    args: Args

    def __init__(
        self,
        args: Args | None = None,
        *,
        gives_up_nomination: bool = True,
        awaits_any_terminating: bool = False,
        gate_filters_events: bool = True,
        preempting_reason: str = "",
    ) -> None:
        super().__init__(args)
        self.awaits_any_terminating = awaits_any_terminating
        """Then any pod of lower priority that is leaving the nominated node stops a new preemption."""
        self.gate_filters_events = gate_filters_events
        self.preempting_reason = preempting_reason
        """What it says when it has found a ``$node`` and so many ``$victims``."""
        self.gives_up_nomination = gives_up_nomination
        """If False, a pod that finds no victims keeps its nomination, unless no eviction could help on any node."""

    def start(self) -> None:
        self._budgets: set[Resource] = set()
        self._residents: dict[tuple[str, int], Residents] = {}
        """By node, and by how many of its pods have a lower priority."""

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.VICTIMS

    def events(self) -> list[On]:
        # This only lets the other rejectors judge a pod that is gated while its victims are evicted.
        return [On("Pod", "delete", hint=lambda pod, old, new: False)] if self.gate_filters_events else []

    def pre_enqueue(self, pod: Pod) -> Status | None:
        return _EVICTING if pod.uid in self.handle.preempting else None

    def post_filter(self, pod: Pod, state: CycleState, diagnosis: Diagnosis) -> Status:
        """Upstream: framework/preemption, Evaluator's Preempt."""
        if pod.spec.preemption_policy == "Never":
            return _NEVER
        if pod.nominated_node_name and self._awaits_victims(pod, diagnosis):
            return _WAITING
        size = len(diagnosis.nodes)
        hopeless = diagnosis.count_unresolvable()
        refusals: Histogram = ((_NO_VICTIMS, size - hopeless),)
        if hopeless < size and self.handle.has_pod_below(pod.priority):
            candidates, refusals = self._search(pod, state, diagnosis, diagnosis.resolvable.nonzero()[0])
            if candidates:
                return self._nominate(min(candidates, key=attrgetter("cost")))
        return _no_candidate(size, hopeless, refusals, self.gives_up_nomination)

    def _nominate(self, best: Candidate) -> Status:
        status = Status.nominate(best.node, best.victims)
        if not self.preempting_reason:
            return status
        reason = Template(self.preempting_reason).safe_substitute(node=best.node, victims=len(best.victims))
        return replace(status, reasons=(f"preemption: {reason}",))

    def _awaits_victims(self, pod: Pod, diagnosis: Diagnosis) -> bool:
        node = self.handle.node(pod.nominated_node_name or "")
        if node is None or not diagnosis.resolvable[node.position]:
            return False
        leaving = (other for other in node.pods if other.terminating and other.priority < pod.priority)
        return any(other.preempted or self.awaits_any_terminating for other in leaving)

    def _search(
        self, pod: Pod, state: CycleState, diagnosis: Diagnosis, rows: Array
    ) -> tuple[list[Candidate], Histogram]:
        """From a random node on, until there are enough candidates and one of them breaks no budget."""
        args = self.args
        wanted = max(len(rows) * args.min_candidate_nodes_percentage // 100, args.min_candidate_nodes_absolute, 1)
        offset = self.handle.draw(len(rows))
        rows = np.concatenate([rows[offset:], rows[:offset]])
        remaining = rows[_count_lower(diagnosis.nodes, pod)[rows] > 0]
        refusals = Counter({_NO_VICTIMS: len(rows) - len(remaining)})
        candidates: list[Candidate] = []
        harmless = False
        while len(remaining):
            # Where every candidate so far breaks a budget, the search is likely to go on to the end.
            size = len(remaining) if candidates and not harmless else wanted
            for finding in self._findings(pod, state, diagnosis, remaining[:size]):
                if type(finding) is not Candidate:
                    refusals[finding] += 1  # type: ignore[index]
                    continue
                candidates.append(finding)
                harmless = harmless or not finding.cost[0]
                if harmless and len(candidates) >= wanted:
                    return candidates, ()
            remaining = remaining[size:]
        return candidates, tuple(refusals.items())

    def _findings(self, pod: Pod, state: CycleState, diagnosis: Diagnosis, rows: Array) -> list[Finding]:
        """What was found for this signature still holds, if only that node mattered and it has not changed.

        With 500 pods that preempt, that makes a run eight times as fast.
        """
        if self.handle.has_pod_groups:
            found = select_victims(pod, diagnosis, rows, self.handle)
            return list(map(_finding, diagnosis.nodes.subset(rows).names, found))
        if self.handle.is_nominated(pod) or not diagnosis.is_local():
            return self._select_victims(pod, diagnosis, rows)
        known: dict[int, tuple[int, Finding]] = state.setdefault("findings", {})
        generations = dict(zip(rows.tolist(), diagnosis.nodes.subset(rows).generations(), strict=True))
        if stale := [row for row, now in generations.items() if row not in known or known[row][0] != now]:
            for row, finding in zip(stale, self._select_victims(pod, diagnosis, np.array(stale)), strict=True):
                known[row] = generations[row], finding
        return [known[row][1] for row in generations]

    def _select_victims(self, pod: Pod, diagnosis: Diagnosis, rows: Array) -> list[Finding]:
        """Empty each node of lower pods, then put them back one by one. All nodes go through each round together.

        Upstream: SelectVictimsOnNode.
        """
        nodes = diagnosis.nodes.subset(rows)
        residents = self._residents_of(nodes, pod)
        lineup = Lineup(nodes, [each.line for each in residents])
        evicted = np.ones(len(lineup.turns), bool)
        emptied = diagnosis.retry(lineup.without(evicted))
        turns = np.where(emptied.feasible[lineup.positions], lineup.turns, -1)
        for turn in range(turns.max() + 1):
            returning = turns == turn
            fits = diagnosis.retry(lineup.without(evicted & ~returning)).feasible
            evicted = evicted & ~(returning & fits[lineup.positions])
        flags = evicted.tobytes()
        refused = emptied.statuses()
        findings: list[Finding] = []
        for position, (start, each) in enumerate(zip(lineup.starts.tolist(), residents, strict=True)):
            if position in refused:
                _, status = refused[position]
                findings.append(status.reasons)
            else:
                findings.append(each.finding(flags[start : start + len(each.marked)]))
        return findings

    def _residents_of(self, nodes: Nodes, pod: Pod) -> list[Residents]:
        nodes.memo((self, "budgets"), self._notice_budgets)
        keys = zip(nodes.names, _count_lower(nodes, pod).tolist(), strict=True)
        found = []
        for position, (key, generation) in enumerate(zip(keys, nodes.generations(), strict=True)):
            kept = self._residents.get(key)
            if kept is None or kept.generation != generation or not kept.budgets <= self._budgets:
                kept = self._residents[key] = self._line_up(nodes[position], pod, generation)
            found.append(kept)
        return found

    def _notice_budgets(self, nodes: Nodes) -> None:
        """A budget with a new selector may cover pods on any node."""
        before = self._budgets
        self._budgets = set(self.handle.list(_BUDGET))
        if _reach(self._budgets - before) - _reach(before - self._budgets):
            self._residents.clear()

    def _line_up(self, node: NodeInfo, pod: Pod, generation: int) -> Residents:
        """Upstream: filterPodsWithPDBViolation."""
        budgets = Budgets(self.handle)
        lower = sorted((each for each in node.pods if each.priority < pod.priority), key=_importance)
        marked = [(other, budgets.evict(other)) for other in lower]
        marked.sort(key=lambda each: not each[1])
        line = Line([other for other, _ in marked])
        return Residents(node.name, generation, set(budgets.allowed), marked, line, {})


def _finding(node: str, found: list[Victim] | Status) -> Finding:
    if isinstance(found, Status):
        return found.reasons
    return Candidate.of(node, [each for victim in found for each in victim.marked]) if found else _NO_VICTIMS


def _count_lower(nodes: Nodes, pod: Pod) -> Array:
    priority = pod.priority
    return nodes.count(("below", priority), lambda other: other.priority < priority)


def _reach(budgets: Iterable[Resource]) -> set[tuple[str, str, str]]:
    selectors = ((budget, budget.typed.spec.selector) for budget in budgets)
    return {(budget.namespace, budget.name, selector.identity) for budget, selector in selectors if selector}
