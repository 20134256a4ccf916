"""Prefers nodes whose resources would be used in equal shares."""

import numpy as np

from workbench.cluster.columns import Array
from workbench.cluster.nodes import Nodes
from workbench.framework.plugin import BuiltIn, CycleState, PluginArgs
from workbench.framework.status import SKIPPED, Status
from workbench.objects.pod import Pod
from workbench.plugins.resources import WeightedResource, scored_resources, smallest


class NodeResourcesBalancedAllocation(BuiltIn):
    class Args(PluginArgs):
        resources: tuple[WeightedResource, ...] = ()

    args: Args

    def pre_score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        names = state["names"] = [name for name, _ in scored_resources(self.args.resources, pod.requests)]
        return SKIPPED if pod.requests.keys().isdisjoint(names) else None

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array:
        names = state["names"]
        complete = all(smallest(nodes, name) for name in names)
        shares = []
        for name in names:
            allocatable = nodes.allocatable(name)
            if not complete:
                allocatable = np.where(allocatable > 0, allocatable, np.nan)  # a node that has none leaves it out
            shares.append(np.minimum((nodes.requested(name) + pod.requests.get(name, 0)) / allocatable, 1.0))
        deviation = abs(shares[0] - shares[1]) / 2 if complete and len(shares) == 2 else _deviation(np.array(shares))
        return ((1 - deviation) * 100).astype(np.int64)


def _deviation(shares: Array) -> Array:
    """Of each column, without its NaNs. The sums go in upstream's order, since the score truncates."""
    present = ~np.isnan(shares)
    count = np.maximum(present.sum(axis=0), 1)
    mean = sum(np.nan_to_num(shares)) / count
    spread = np.sqrt(sum(np.nan_to_num((shares - mean) ** 2)) / count)
    half_gap = np.nan_to_num(np.fmax.reduce(shares) - np.fmin.reduce(shares)) / 2
    return np.where(count > 2, spread, half_gap)
