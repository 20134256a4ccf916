"""PreScore, Score and NormalizeScore: how well each feasible node suits a pod."""

from math import inf

import numpy as np

from workbench.cluster.cluster import Cluster
from workbench.cluster.columns import Array
from workbench.cluster.nodes import Nodes
from workbench.framework.filtering import CycleError
from workbench.framework.plan import Plan, Step
from workbench.framework.plugin import BuiltIn, CycleState, Plugin
from workbench.framework.status import SKIP, SUCCESS, Status
from workbench.objects.pod import Pod

_NOTHING = np.zeros(0, np.int64)
_MOST_AHEAD = 200


class Scoring:
    """The scores of one attempt, on its feasible nodes."""

    __slots__ = ("_cluster", "_nodes", "_plan", "_pod", "_profile", "_rows", "_shared", "busy")

    def __init__(self, cluster: Cluster, plan: Plan, pod: Pod, shared: CycleState, rows: Array) -> None:
        self._cluster, self._profile, self._plan = cluster, plan.profile, plan
        self._pod, self._shared, self._rows, self._nodes = pod, shared, rows, Nodes(cluster, rows)
        self.busy = [step.names[0] for step in plan.by_load]
        """The plugins that had work to do."""
        for plugin in plan.profile.only_pre_scoring:
            _skips(plugin, pod, plan.state_of(plugin, shared), self._nodes)

    def total(self) -> Array | None:
        """The weighted sum, without the scores that are the same for every node. None if all are."""
        total = self._by_load() if self._plan.by_load else None
        if self._plan.scoring:
            for name, scores in self._weighted(self._plan.scoring, self._nodes).items():
                if isinstance(scores, np.ndarray):
                    total = scores if total is None else total + scores
                    self.busy.append(name)
        return total

    def each(self) -> dict[str, Array | int]:
        """Every plugin's scores, normalised and weighted, in the profile's order."""
        scores = self._weighted(self._plan.by_load + self._plan.scoring, self._nodes) | self._plan.constant_scores
        return {name: scores[name] for name in self._profile.weights if name in scores}

    def _by_load(self) -> Array:
        plan = self._plan
        if plan.known_scores is None:
            plan.known_scores = _NOTHING  # a plan may never be used again, so its first pod keeps nothing
            return self._sum(self._nodes)
        numbering = self._cluster.loads.numbering(self._cluster.nodes)
        if plan.numbering is not numbering:
            plan.numbering, plan.known_scores, plan.firsts_scored = numbering, np.full(numbering.limit, -1), 0
        numbers = self._nodes.take(numbering.of_rows)
        scores = plan.known_scores.take(numbers)
        if scores[scores.argmin()] < 0:
            rows = self._rows[scores < 0]
            if plan.profile.scores_any_node:
                # More rows cost next to nothing, so take in the newest loads before they cause a miss of their own.
                newest = numbering.firsts[max(plan.firsts_scored, len(numbering.firsts) - _MOST_AHEAD) :]
                rows, plan.firsts_scored = np.concatenate([rows, np.array(newest, int)]), len(numbering.firsts)
            plan.known_scores[numbering.of_rows.take(rows)] = self._sum(Nodes(self._cluster, rows))
            scores = plan.known_scores.take(numbers)
        return scores

    def _sum(self, nodes: Nodes) -> Array:
        total = np.zeros(len(nodes), np.int64)
        for scores in self._weighted(self._plan.by_load, nodes).values():
            total += scores
        return total

    def _weighted(self, steps: list[Step], nodes: Nodes) -> dict[str, Array | int]:
        """A plugin that skips this shape, or gives it one score everywhere, drops out of the plan."""
        cluster, plan, pod = self._cluster, self._plan, self._pod
        weighted: dict[str, Array | int] = {}
        for step in steps:
            plugin, reads = step.plugin, cluster.pod_reads
            if plugin in self._profile.points["preScore"]:
                state = plan.state_of(plugin, self._shared)
                scores = None if _skips(plugin, pod, state, nodes) else _score(plugin, pod, state, nodes)
            else:
                scores = _score(plugin, pod, step.state if step.cached else self._shared, nodes)
            if scores is not None:
                weight = self._profile.weights[plugin.name]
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
