"""Prefers nodes whose resources would be used in equal shares."""

from collections.abc import Hashable
from functools import cache, cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import (
    Array,
    BySize,
    Configured,
    CycleState,
    DependsOn,
    Nodes,
    OfNode,
    PluginArgs,
)
from workbench.scheduler.plugins.resources import WeightedResource, is_scored, listed, smallest

_ONE = np.array(1.0)
_TWO = np.array(2.0)
_HUNDRED = np.array(100.0)


class NodeResourcesBalancedAllocation(Configured):
    class Args(PluginArgs):
        resources: tuple[WeightedResource, ...] = ()

        @model_validator(mode="after")
        def _each_once(self) -> Self:
            if len({each.name for each in self.resources if each.weight <= 1}) < len(self.resources):
                raise ValueError("resources: each is listed once, and with weight 1")
            return self

    args: Args
    scores_by_load = True

    @cached_property
    def _listed(self) -> list[str]:
        return [name for name, _ in listed(self.args.resources)]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        if "asks" not in state:
            requests = pod.requests
            least = smallest(nodes)
            if requests.keys().isdisjoint(self._listed):
                return 0
            asks = state["asks"] = [
                (name, np.array(requests.get(name, 0))) for name in self._listed if is_scored(name, requests)
            ]
            state["pair"] = len(asks) == 2 and least[asks[0][0]] and least[asks[1][0]]
        shares = []
        for name, ask in state["asks"]:
            share = (nodes.requested(name) + ask) / nodes.column(*_capacity(name))
            shares.append(np.minimum(share, _ONE))
        deviation = abs(shares[0] - shares[1]) / _TWO if state["pair"] else _deviation(np.array(shares))
        scores: Array = ((_ONE - deviation) * _HUNDRED).astype(np.int64)
        return scores


@cache
def _capacity(resource: str) -> tuple[Hashable, OfNode]:
    """A column that is NaN on a node that has none, which leaves the resource out."""
    return ("capacity", resource), BySize(lambda node: float(node.allocatable.get(resource) or "nan"))


def _deviation(shares: Array) -> Array:
    """Of each column, without its NaNs. The sums go in upstream's order, since the score truncates."""
    present = ~np.isnan(shares)
    count = np.maximum(present.sum(axis=0), 1)
    mean = sum(np.nan_to_num(shares)) / count
    spread = np.sqrt(sum(np.nan_to_num((shares - mean) ** 2)) / count)
    half_gap = np.nan_to_num(np.fmax.reduce(shares) - np.fmin.reduce(shares)) / 2
    deviation: Array = np.where(count > 2, spread, half_gap)
    return deviation
