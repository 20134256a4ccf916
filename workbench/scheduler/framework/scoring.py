"""PreScore, Score and NormalizeScore: how well each feasible node suits a pod."""

from math import inf

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.filtering import CycleError
from workbench.scheduler.framework.plan import Plan, Step
from workbench.scheduler.framework.plugin import BuiltIn, CycleState, Plugin
from workbench.scheduler.framework.status import SKIP, SUCCESS, Status

_UNKNOWN = 2**63 - 1
_MOST_AHEAD = 200


class Scoring:
    """The scores of one attempt, on its feasible nodes."""

    __slots__ = ("_cluster", "_plan", "_pod", "_rows", "_shared", "busy")

    def __init__(self, cluster: Cluster, plan: Plan, pod: Pod, shared: CycleState, rows: Array) -> None:
        self._cluster, self._plan, self._pod = cluster, plan, pod
        self._shared, self._rows = shared, rows
        self.busy = plan.costly_by_load
        """The plugins that had work to do, as far as they can cost time."""
        for plugin in plan.profile.only_pre_scoring:
            _skips(plugin, pod, plan.state_of(plugin, shared), Nodes(cluster, rows))

    def best(self) -> Array:
        """The positions of the nodes with the highest weighted sum."""
        total, top = self._by_load() if self._plan.by_load else (None, None)
        if self._plan.scoring:
            for name, scores in self._weighted(self._plan.scoring, Nodes(self._cluster, self._rows)).items():
                if isinstance(scores, np.ndarray):
                    total, top = scores if total is None else total + scores, None
                    self.busy += (name,)
        if total is None:
            return np.arange(len(self._rows))
        best: Array = (total == total[total.argmax() if top is None else top, ...]).nonzero()[0]
        return best

    def each(self) -> dict[str, Array | int]:
        """Every plugin's scores, normalised and weighted, in the profile's order."""
        plan = self._plan
        scores = self._weighted(plan.by_load + plan.scoring, Nodes(self._cluster, self._rows)) | plan.constant_scores
        return {name: scores[name] for name in plan.profile.weights if name in scores}

    def _by_load(self) -> tuple[Array, np.intp | None]:
        """The sum of the scores that go by load, and the position of a highest if that was seen on the way."""
        plan = self._plan
        if not plan.used:
            plan.used = True  # a change of any node ends a plan, so its first pod keeps nothing
            return self._sum(self._rows), None
        numbering = self._cluster.numbering()
        loads = len(numbering.numbers)
        if plan.numbering is not numbering:
            plan.numbering, plan.known_scores, plan.loads_seen = numbering, np.full(2 * loads, _UNKNOWN), 0
        elif loads > len(plan.known_scores):
            plan.known_scores = np.concatenate([plan.known_scores, np.full(loads, _UNKNOWN)])
        known, numbers = plan.known_scores, numbering.of_rows[self._rows]
        scores = known[numbers]
        top = scores.argmax()
        if scores.item(top) == _UNKNOWN and plan.loads_seen < loads and plan.profile.scores_any_node:
            # More rows cost next to nothing, so take in all the newest loads, before each causes a miss of its own.
            rows, plan.loads_seen = numbering.latest[plan.loads_seen : loads], loads
            if len(rows) <= _MOST_AHEAD:
                known[numbering.of_rows[rows]] = self._sum(rows)
                scores = known[numbers]
                top = scores.argmax()
        if scores.item(top) != _UNKNOWN:
            return scores, top
        unknown = scores == scores[top, ...]
        known[numbers[unknown]] = scores[unknown] = self._sum(self._rows[unknown])
        return scores, None

    def _sum(self, rows: Array) -> Array:
        total = None
        for scores in self._weighted(self._plan.by_load, Nodes(self._cluster, rows)).values():
            total = scores if total is None else total + scores
        return total if isinstance(total, np.ndarray) else np.full(len(rows), total or 0)

    def _weighted(self, steps: list[Step], nodes: Nodes) -> dict[str, Array | int]:
        """A plugin that skips this signature, or gives it one score everywhere, drops out of the plan."""
        cluster, plan, pod = self._cluster, self._plan, self._pod
        weighted: dict[str, Array | int] = {}
        for step in steps:
            plugin, reads = step.plugin, cluster.pod_reads
            if plugin in plan.profile.points["preScore"]:
                state = plan.state_of(plugin, self._shared)
                scores = None if _skips(plugin, pod, state, nodes) else _score(plugin, pod, state, nodes)
            else:
                scores = _score(plugin, pod, step.state if step.cached else self._shared, nodes)
            if scores is not None:
                weight = plan.profile.weights[plugin.name]
                weighted[plugin.name] = scores if weight == 1 else scores * weight
            if not isinstance(scores, np.ndarray) and min(step.holds_until(cluster, reads), step.prepared_until) is inf:
                plan.scoring = [each for each in plan.scoring if each is not step]
                if isinstance(constant := weighted.get(plugin.name), int):
                    plan.constant_scores[plugin.name] = constant
        return weighted


def _skips(plugin: Plugin, pod: Pod, state: CycleState, nodes: Nodes) -> bool:
    status = plugin.pre_score(pod, state, nodes)
    if status is not None and status.code not in (SUCCESS, SKIP):
        raise CycleError("PreScore", plugin.name, status)
    return status is not None and status.code == SKIP


def _score(plugin: Plugin, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
    scores: Array | int | Status = plugin.score(pod, state, nodes)
    if isinstance(scores, np.ndarray):
        scores = plugin.normalize_score(pod, state, scores)
    if isinstance(scores, Status):
        raise CycleError("Score", plugin.name, scores)
    if not isinstance(plugin, BuiltIn):
        for extreme in (np.min(scores), np.max(scores)):
            if not 0 <= extreme <= 100:
                raise CycleError("Score", plugin.name, Status.error(f"score {extreme} is outside the range 0 to 100"))
    return scores
