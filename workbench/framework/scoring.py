"""PreScore, Score and NormalizeScore: how well each feasible node suits a pod."""

from math import inf

import numpy as np

from workbench.cluster.cluster import Cluster
from workbench.cluster.columns import Array
from workbench.cluster.nodes import Nodes
from workbench.framework.filtering import CycleError
from workbench.framework.plan import Plan
from workbench.framework.plugin import BuiltIn, CycleState, Plugin
from workbench.framework.profile import Profile
from workbench.framework.status import SKIP, SUCCESS, Status
from workbench.objects.pod import Pod


def score_nodes(
    cluster: Cluster, profile: Profile, plan: Plan, pod: Pod, shared: CycleState, nodes: Nodes
) -> dict[str, Array | int]:
    """Each plugin's normalised scores, not yet weighted. Those that never vary go to ``plan.constant_scores``."""
    scores: dict[str, Array | int] = {}
    preparing = profile.points["preScore"]
    for plugin in preparing:
        if not isinstance(plugin, BuiltIn) and plugin not in profile.points["score"]:
            _skips(plugin, pod, plan.state_of(plugin, shared), nodes)
    for step in plan.scoring:
        plugin, reads = step.plugin, cluster.pod_reads
        if plugin in preparing:
            state = plan.state_of(plugin, shared)
            result = None if _skips(plugin, pod, state, nodes) else _score(plugin, pod, state, nodes)
        else:
            result = _score(plugin, pod, step.state if step.cached else shared, nodes)
        if not isinstance(result, np.ndarray) and min(step.holds_until(cluster, reads), step.prepared_until) is inf:
            plan.scoring = [each for each in plan.scoring if each is not step]
            if result is not None:
                plan.constant_scores[plugin.name] = result
        elif result is not None:
            scores[plugin.name] = result
    return scores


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
