"""The scheduling cycle up to the choice of a node: filter, then score or else PostFilter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf
from typing import Any, Protocol, TypeAlias

import numpy as np

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.diagnosis import Diagnosis, unavailable
from workbench.scheduler.framework.filtering import CycleError, Filtering
from workbench.scheduler.framework.plan import Plan
from workbench.scheduler.framework.planner import Planner
from workbench.scheduler.framework.plugin import BuiltIn, CycleState, is_stock
from workbench.scheduler.framework.profile import CyclePolicy, Profile
from workbench.scheduler.framework.scoring import Scoring
from workbench.scheduler.framework.search import Search
from workbench.scheduler.framework.status import REJECTS, SUCCESS, UNRESOLVABLE, Status
from workbench.scheduler.queue.hints import Registry, Rejectors

_MOST_FAILURES = 1 << 14


class Costs(Protocol):
    @property
    def plugin_costs(self) -> Mapping[str, Nanoseconds]: ...

    def cycle_time(self, nodes: int, examined: int, scored: int, plugins: Iterable[str]) -> Nanoseconds: ...


@dataclass(slots=True, eq=False)
class Outcome:
    """How an attempt went. Pods that fail alike share one."""

    result: str
    """``scheduled``, ``unschedulable`` or ``error``"""
    rejectors: Rejectors
    message: str | None = None
    node: str | None = None
    duration: Nanoseconds = 0
    examined: int = 0
    nominated: str | None = None
    """The node to nominate, ``""`` to give up a nomination, or None to leave it."""
    victims: tuple[Pod, ...] | None = None
    permit_wait: Nanoseconds | None = None
    permit_result: str | None = None


@dataclass(slots=True)
class Details:
    """Ask for these to have every node examined and the reasoning kept."""

    diagnosis: Diagnosis | None = None
    feasible: list[str] = field(default_factory=list)
    scores: dict[str, Array | int] = field(default_factory=dict)
    """Normalised and weighted."""


_Refusal: TypeAlias = tuple[Diagnosis, str, Rejectors, int, Nanoseconds, dict[str, Status]]
"""No node fits: why, in words too; the nodes examined and the time taken; what cacheable PostFilters have answered."""


class Algorithm:
    """Decides for the pods of one profile."""

    def __init__(
        self,
        profile: Profile,
        registry: Registry,
        cluster: Cluster,
        search: Search,
        policy: CyclePolicy,
        costs: Costs,
        *,
        cache: bool,
    ) -> None:
        self.profile, self.registry = profile, registry
        self._cluster, self._search, self._policy, self._costs = cluster, search, policy, costs
        subclassed = any(isinstance(each, BuiltIn) and not is_stock(each) for each in profile.points["filter"])
        self._nodes = Nodes(cluster) if subclassed else Nodes(cluster).everywhere  # it may write into shared masks
        self._planner = Planner(profile, cluster, costs.plugin_costs, cache=cache)
        self._plans = self._planner.kept
        self._may_err = not all(isinstance(plugin, BuiltIn) for plugin in profile.points["filter"])
        self._all_stock = all(map(is_stock, [*profile.points["filter"], *profile.points["postFilter"]]))
        self._wanted = lru_cache(profile.nodes_to_find)
        self._failure = lru_cache(_MOST_FAILURES)(_failure)
        self.latest: tuple[Plan, CycleState]
        """Of the last attempt that found a node, for Reserve and what follows."""

    def decide(self, pod: Pod, details: Details | None = None) -> Outcome:
        cluster, plan = self._cluster, self._plans.get(pod.signature)
        # Its own nomination sets a pod apart from others of its signature.
        alike = not (pod.nominated_node_name or pod.uid in cluster.nominations or details)
        if plan is not None and alike and (plan.failed_at == cluster.version or self._fails_again(pod, plan)):
            outcome: Outcome = plan.failure
        else:
            if details:
                plan = Plan(self.profile, pod, cluster.epoch, self._costs.plugin_costs)
            elif plan is None or plan.epoch != cluster.epoch:
                plan = self._planner.new_plan(pod)
            try:
                if plan.refused_at == cluster.version and alike:
                    outcome = self._post_filter(pod, plan, {}, plan.refusal)
                else:
                    outcome = self._decide(pod, plan, details, alike)
            except CycleError as error:
                return Outcome("error", self.registry.nobody, str(error), nominated="", duration=self._cost(0, 0, ()))
            if outcome.node is None and not outcome.nominated and plan.cached and alike:
                self._keep(outcome, pod, plan)
        self._search.start += outcome.examined
        return outcome

    def _keep(self, failure: Outcome, pod: Pod, plan: Plan) -> None:
        plan.failure, plan.failed_at, plan.grounds = failure, self._cluster.version, None
        if self._all_stock and not plan.preparing and self._filters_decide(pod):
            plan.grounds = [(step, step.refusals or {}) for step in plan.filtering if step.filtered_until is not inf]

    def _fails_again(self, pod: Pod, plan: Plan) -> bool:
        """Whether the plan's last failure still holds, although the cluster has changed."""
        cluster = self._cluster
        if plan.grounds is None:
            return False
        if (
            plan.epoch == cluster.epoch
            and self._filters_decide(pod)
            and plan.grounds_stand(pod, self._nodes, cluster.version)
        ):
            plan.failed_at = cluster.version
            return True
        plan.grounds = None
        return False

    def _filters_decide(self, pod: Pod) -> bool:
        """With no room held and no pod to evict, the built-in PostFilters go by the filters' answers alone."""
        cluster = self._cluster
        return not cluster.nominations and (not cluster.priorities or min(cluster.priorities) >= pod.priority)

    def diagnose(self, pod: Pod) -> Diagnosis:
        """The filters' verdicts alone. Asking changes no later decision."""
        plan = self._plans.get(pod.signature)
        if plan is None or plan.epoch != self._cluster.epoch:
            plan = self._planner.new_plan(pod)
        return Filtering(self._cluster, self._nodes, plan, pod, {}).run()

    def _cost(self, examined: int, scored: int, plugins: Iterable[str]) -> Nanoseconds:
        return self._costs.cycle_time(len(self._cluster.nodes), examined, scored, plugins)

    def _decide(self, pod: Pod, plan: Plan, details: Details | None, alike: bool) -> Outcome:
        cluster, nobody = self._cluster, self.registry.nobody
        if not cluster.nodes:
            message = "no nodes available to schedule pods"
            return Outcome("unschedulable", nobody, message, nominated="", duration=self._cost(0, 0, ()))
        state: CycleState = {}
        filtering = Filtering(cluster, self._nodes, plan, pod, state)
        diagnosis = filtering.run()
        if self._may_err and (error := diagnosis.error()):
            raise CycleError("Filter", *error)
        if details:
            details.diagnosis = diagnosis
        busy: tuple[str, ...] = ()
        for step in () if diagnosis.outright else plan.costly:
            busy += () if step.skipped else step.names
        refused, size = diagnosis.refused, len(cluster.nodes)
        if refused is not None and diagnosis.none_fit:
            refusal = self._refusal(diagnosis, filtering, busy)
            if plan.filters_cached and alike:
                plan.refusal, plan.refused_at = refusal, cluster.version
            return self._post_filter(pod, plan, state, refusal)
        self.latest = plan, state
        if pod.nominated_node_name and self._policy.nominated_node_first:
            row = cluster.rows.get(pod.nominated_node_name)
            if row is not None and (refused is None or not refused[row]):
                if details:
                    details.feasible = [pod.nominated_node_name]
                return Outcome("scheduled", nobody, node=pod.nominated_node_name, duration=self._cost(1, 1, busy))
        if details:
            rows, examined = np.flatnonzero(diagnosis.feasible), 0
            details.feasible = self._nodes.subset(rows).names
        else:
            wanted = self._wanted(_size(filtering.candidates, size))
            rows, examined = self._search.window(refused, filtering.candidates, wanted)
        position = 0
        if len(rows) > 1:
            scoring = Scoring(cluster, plan, pod, state, rows)
            if details:
                details.scores = scoring.each()
            best = scoring.best()
            position = best.item(self._search.draw(len(best)))
            for name in scoring.busy:
                busy += () if name in busy else (name,)
        duration = self._costs.cycle_time(size, examined, len(rows), busy)
        return Outcome("scheduled", nobody, None, cluster.nodes[rows.item(position)].name, duration, examined)

    def _refusal(self, diagnosis: Diagnosis, filtering: Filtering, busy: tuple[str, ...]) -> _Refusal:
        histogram, names, pending = diagnosis.tally()
        size, outright = len(self._cluster.nodes), diagnosis.outright
        head = f"0/{size} nodes are available: {outright.message}." if outright else unavailable(size, histogram)
        examined = 0 if outright else _size(filtering.candidates, size)
        rejectors = self.registry.rejectors(names + filtering.narrowers, pending)
        return diagnosis, head, rejectors, examined, self._cost(examined, 0, busy), {}

    def _post_filter(self, pod: Pod, plan: Plan, state: CycleState, refusal: _Refusal) -> Outcome:
        diagnosis, head, rejectors, examined, duration, answers = refusal
        reasons: tuple[str, ...] = ()
        nominated, victims = None, None
        for plugin in self.profile.points["postFilter"]:
            if (status := answers.get(plugin.name)) is None:
                step = plan.steps[plugin.name]
                status = plugin.post_filter(pod, step.state if step.cached else state, diagnosis) or Status()
                if step.cached and not status.node:
                    answers[plugin.name] = status
            if status.node is not None:
                nominated = status.node
            if status.victims is not None:
                victims = status.victims
            last = status.code == UNRESOLVABLE and self._policy.unresolvable_stops_post_filter
            if last or status.code not in REJECTS:
                reasons = () if status.code == SUCCESS else status.reasons
                break
            reasons += status.reasons
        return self._failure(rejectors, head, reasons, duration, examined, nominated, victims)


def _size(candidates: Mask | None, everything: int) -> int:
    return everything if candidates is None else int(np.count_nonzero(candidates))


def _failure(rejectors: Rejectors, head: str, reasons: tuple[str, ...], *rest: Any) -> Outcome:
    return Outcome("unschedulable", rejectors, f"{head} {', '.join(reasons)}" if reasons else head, None, *rest)
