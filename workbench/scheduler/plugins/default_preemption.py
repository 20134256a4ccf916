"""When no node fits, finds the one where evicting lower-priority pods costs least."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import inf
from operator import attrgetter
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
    Configured,
    CycleState,
    DependsOn,
    Diagnosis,
    Histogram,
    PluginArgs,
    Status,
    unavailable,
)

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

    def __init__(self, args: Args | None = None, *, gives_up_nomination: bool = True) -> None:
        super().__init__(args)
        self.gives_up_nomination = gives_up_nomination
        """If False, a pod that finds no victims keeps its nomination, unless no eviction could help on any node."""

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.VICTIMS

    def events(self) -> list[On]:
        # This only lets the other rejectors judge a pod that is gated while its victims are evicted.
        return [On("Pod", "delete", hint=lambda pod, old, new: False)]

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
                best = min(candidates, key=attrgetter("cost"))
                return Status.nominate(best.node, best.victims)
        return _no_candidate(size, hopeless, refusals, self.gives_up_nomination)

    def _awaits_victims(self, pod: Pod, diagnosis: Diagnosis) -> bool:
        node = self.handle.node(pod.nominated_node_name or "")
        if node is None or not diagnosis.resolvable[node.position]:
            return False
        return any(other.terminating and other.preempted and other.priority < pod.priority for other in node.pods)

    def _search(
        self, pod: Pod, state: CycleState, diagnosis: Diagnosis, rows: Array
    ) -> tuple[list[Candidate], Histogram]:
        """From a random node on, until there are enough candidates and one of them breaks no budget."""
        args = self.args
        priority = pod.priority
        wanted = max(len(rows) * args.min_candidate_nodes_percentage // 100, args.min_candidate_nodes_absolute, 1)
        offset = self.handle.draw(len(rows))
        rows = np.concatenate([rows[offset:], rows[:offset]])
        promising = rows[diagnosis.nodes.count(("below", priority), lambda other: other.priority < priority)[rows] > 0]
        refusals = Counter({_NO_VICTIMS: len(rows) - len(promising)})
        candidates: list[Candidate] = []
        for start in range(0, len(promising), wanted):
            for finding in self._findings(pod, state, diagnosis, promising[start : start + wanted]):
                if type(finding) is not Candidate:
                    refusals[finding] += 1  # type: ignore[index]
                    continue
                candidates.append(finding)
                if len(candidates) >= wanted and not all(each.cost[0] for each in candidates):
                    return candidates, ()
        return candidates, tuple(refusals.items())

    def _findings(self, pod: Pod, state: CycleState, diagnosis: Diagnosis, rows: Array) -> list[Finding]:
        """What was found for this signature still holds, if only that node mattered and it has not changed.

        With 500 pods that preempt, that makes a run eight times as fast.
        """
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
        trial = diagnosis.nodes.what_if(rows)
        budgets = self.handle.list("PodDisruptionBudget")
        lower = [[other for other in node.pods if other.priority < pod.priority] for node in trial]
        for position, pods in enumerate(lower):
            for other in pods:
                trial.remove(position, other)
        emptied = diagnosis.retry(trial)
        lines = {
            position: _reprieve_order(lower[position], budgets) for position in emptied.feasible.nonzero()[0].tolist()
        }
        victims: dict[int, list[tuple[Pod, bool]]] = {position: [] for position in lines}
        for turn in range(max(map(len, lines.values()), default=0)):
            returning = [(position, line[turn]) for position, line in lines.items() if turn < len(line)]
            for position, (other, _) in returning:
                trial.add(position, other)
            fits = diagnosis.retry(trial).feasible.tolist()
            for position, each in returning:
                if not fits[position]:
                    trial.remove(position, each[0])
                    victims[position].append(each)
        findings: list[Finding] = [_NO_VICTIMS] * len(rows)
        for position, (_, status) in emptied.statuses().items():
            findings[position] = status.reasons
        for position, marked in victims.items():
            if marked:
                findings[position] = Candidate.of(trial[position].node.name, marked)
        return findings


def _reprieve_order(pods: list[Pod], budgets: Sequence[Resource]) -> list[tuple[Pod, bool]]:
    """Each pod, and whether evicting it would break a budget. Those that would come first, then the more important."""
    allowed = {budget: budget.typed.status.disruptions_allowed for budget in budgets}
    marked = []
    for pod in sorted(pods, key=_importance):
        charged = [budget for budget in budgets if _charges(budget, pod)]
        for budget in charged:
            allowed[budget] -= 1
        marked.append((pod, any(allowed[budget] < 0 for budget in charged)))
    return sorted(marked, key=lambda each: not each[1])


def _charges(budget: Resource, pod: Pod) -> bool:
    selector = budget.typed.spec.selector
    if budget.namespace != pod.namespace or not pod.labels or selector is None or selector.empty:
        return False
    return bool(selector.matches(pod.labels)) and pod.name not in budget.typed.status.disrupted_pods
