"""Prefers nodes whose resources would be used in equal shares."""

from collections.abc import Hashable
from functools import cache, cached_property
from typing import Literal, Self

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
from workbench.scheduler.plugins.resources import WeightedResource, is_scored, listed, smallest, with_overhead_in_cores

_ZERO = np.array(0)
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

    def __init__(
        self,
        args: Args | None = None,
        *,
        balance_score: Literal["gap", "deviation", "improvement"] = "deviation",
        balance_skips_empty_pods: bool = True,
        overhead_in_cores: bool = False,
    ) -> None:
        super().__init__(args)
        self.balance_score = balance_score
        """An improvement is by how much the pod raises the node's score by deviation."""
        self.balance_skips_empty_pods = balance_skips_empty_pods
        self.overhead_in_cores = overhead_in_cores

    @cached_property
    def _listed(self) -> list[str]:
        return [name for name, _ in listed(self.args.resources)]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        if self.balance_score == "gap":
            return self._score_by_gap(pod, nodes)
        if "asks" not in state:
            requests = with_overhead_in_cores(pod.requests, pod) if self.overhead_in_cores else pod.requests
            least = smallest(nodes)
            if self.balance_skips_empty_pods and requests.keys().isdisjoint(self._listed):
                return 0
            asks = state["asks"] = [
                (name, np.array(requests.get(name, 0))) for name in self._listed if is_scored(name, requests)
            ]
            state["pair"] = len(asks) == 2 and least[asks[0][0]] and least[asks[1][0]]
        if not state["asks"]:
            return 100
        after = _balance(state["asks"], state["pair"], nodes)
        if self.balance_score == "deviation":
            return after
        before = _balance([(name, _ZERO) for name, _ in state["asks"]], state["pair"], nodes)
        scores: Array = 50 + (50 + after - before) // 2
        return scores

    def _score_by_gap(self, pod: Pod, nodes: Nodes) -> Array:
        """By the whole gap between the shares of cpu and memory, with non-zero requests. A full node scores 0."""
        asks = pod.signature.non_zero_requests
        asks = with_overhead_in_cores(asks, pod) if self.overhead_in_cores else asks
        cpu, memory = (
            (_non_zero_requested(name, nodes) + asks.get(name, 0)) / nodes.column(*_capacity(name))
            for name in ("cpu", "memory")
        )
        return np.where((cpu < 1) & (memory < 1), (1 - abs(cpu - memory)) * 100, 0).astype(np.int64)


def _balance(asks: list[tuple[str, Array]], pair: bool, nodes: Nodes) -> Array:
    """``pair`` says that there are two resources, and that every node has both."""
    shares = []
    for name, ask in asks:
        share = (nodes.requested(name) + ask) / nodes.column(*_capacity(name))
        shares.append(np.minimum(share, _ONE))
    deviation = abs(shares[0] - shares[1]) / _TWO if pair else _deviation(np.array(shares))
    scores: Array = ((_ONE - deviation) * _HUNDRED).astype(np.int64)
    return scores


def _non_zero_requested(resource: str, nodes: Nodes) -> Array:
    return nodes.count(("non-zero", resource), lambda pod: pod.signature.non_zero_requests.get(resource, 0))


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
