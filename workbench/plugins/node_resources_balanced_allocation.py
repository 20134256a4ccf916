"""Prefers nodes whose resources would be used in equal shares."""

from typing import Self

import numpy as np
from pydantic import model_validator

from workbench.cluster.columns import Array
from workbench.cluster.nodes import Nodes
from workbench.framework.plugin import BuiltIn, CycleState, PluginArgs
from workbench.objects.pod import Pod
from workbench.plugins.resources import WeightedResource, scored_resources, smallest

_ONE, _TWO, _HUNDRED = np.array(1.0), np.array(2.0), np.array(100.0)  # quicker operands than floats


class NodeResourcesBalancedAllocation(BuiltIn):
    class Args(PluginArgs):
        resources: tuple[WeightedResource, ...] = ()

        @model_validator(mode="after")
        def _each_once(self) -> Self:
            if len({each.name for each in self.resources if each.weight <= 1}) < len(self.resources):
                raise ValueError("resources: each is listed once, and with weight 1")
            return self

    args: Args
    scores_by_load = True

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        if "asks" not in state:
            names = [name for name, _ in scored_resources(self.args.resources, pod.requests)]
            if pod.requests.keys().isdisjoint(names):
                return 0
            state["asks"] = [(name, np.array(pod.requests.get(name, 0))) for name in names]
            state["pair"] = len(names) == 2 and all(smallest(nodes, name) for name in names)
        shares = [
            np.minimum((nodes.requested(name) + ask) / _capacity(nodes, name), _ONE) for name, ask in state["asks"]
        ]
        deviation = abs(shares[0] - shares[1]) / _TWO if state["pair"] else _deviation(np.array(shares))
        scores: Array = ((_ONE - deviation) * _HUNDRED).astype(np.int64)
        return scores


def _capacity(nodes: Nodes, resource: str) -> Array:
    """NaN on a node that has none, which leaves the resource out."""
    return nodes.column(("capacity", resource), lambda node: float(node.allocatable.get(resource) or "nan"))


def _deviation(shares: Array) -> Array:
    """Of each column, without its NaNs. The sums go in upstream's order, since the score truncates."""
    present = ~np.isnan(shares)
    count = np.maximum(present.sum(axis=0), 1)
    mean = sum(np.nan_to_num(shares)) / count
    spread = np.sqrt(sum(np.nan_to_num((shares - mean) ** 2)) / count)
    half_gap = np.nan_to_num(np.fmax.reduce(shares) - np.fmin.reduce(shares)) / 2
    deviation: Array = np.where(count > 2, spread, half_gap)
    return deviation
