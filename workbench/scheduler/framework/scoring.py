"""PreScore, Score and NormalizeScore: how well each feasible node suits a pod."""

import numpy as np

from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.profile import Cycle
from workbench.scheduler.framework.status import SKIP, SUCCESS, PluginFailure, Status


def run_pre_score_plugins(cycle: Cycle, nodes: Nodes) -> list[str]:
    """This gives the plugins that skip their score.

    Upstream: runtime/framework.go, RunPreScorePlugins.
    """
    skipped = []
    for plugin in cycle.profile.points["preScore"]:
        status = plugin.pre_score(cycle.pod, cycle.states[plugin.name], nodes)
        if status and status.code == SKIP:
            skipped.append(plugin.name)
        elif status and status.code != SUCCESS:
            raise PluginFailure("PreScore", plugin.name, status)
    return skipped


def run_score_plugins(cycle: Cycle, nodes: Nodes, skipped: list[str]) -> dict[str, Array | int]:
    """Each plugin's scores, normalised and weighted. A plain number is that of every node.

    Upstream: runtime/framework.go, RunScorePlugins.
    """
    weighted = {}
    for plugin in cycle.profile.points["score"]:
        if plugin.name in skipped:
            continue
        state = cycle.states[plugin.name]
        scores: Array | int | Status = plugin.score(cycle.pod, state, nodes)
        if isinstance(scores, np.ndarray):
            cycle.worked.add(plugin.name)
            scores = plugin.normalize_score(cycle.pod, state, scores)
        if isinstance(scores, Status):
            raise PluginFailure("Score", plugin.name, scores)
        weight = cycle.profile.weights[plugin.name]
        weighted[plugin.name] = scores if weight == 1 else scores * weight
    return weighted
