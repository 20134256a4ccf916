"""Keeps a pod off nodes that lack room for it, and scores by how full a node would be."""

from collections.abc import Hashable
from functools import cache
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from workbench.model.events import On
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.requests import pod_requests
from workbench.model.schema import Model
from workbench.scheduler.framework.interface import (
    Array,
    BySize,
    Configured,
    CycleState,
    DependsOn,
    Mask,
    Nodes,
    OfNode,
    OfPod,
    PluginArgs,
    Refusals,
    Status,
    has_room,
)
from workbench.scheduler.plugins.resources import (
    Curve,
    WeightedResource,
    is_scored,
    listed,
    smallest,
    with_overhead_in_cores,
)

_TOO_SMALL = Status.unresolvable()  # adds no reason, but tells preemption not to try
_NOTHING_OF_EACH = {"cpu": 0, "memory": 0, "ephemeral-storage": 0}
_LARGEST = 2**63 - 1
_HUGE = 2**56  # a hundred times more would overflow, here as upstream


class ScoringStrategy(Model):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    resources: tuple[WeightedResource, ...] = ()
    requested_to_capacity_ratio: Curve | None = None

    @model_validator(mode="after")
    def _has_curve(self) -> Self:
        if self.type == "RequestedToCapacityRatio" and self.requested_to_capacity_ratio is None:
            raise ValueError("RequestedToCapacityRatio needs requestedToCapacityRatio.shape")
        return self


def _operand(amount: int) -> Array:
    """NumPy takes an array of no dimensions in half the time that it needs for an int."""
    return np.array(min(amount, _LARGEST))


class NodeResourcesFit(Configured):
    class Args(PluginArgs):
        ignored_resources: tuple[str, ...] = ()
        ignored_resource_groups: tuple[str, ...] = ()
        scoring_strategy: ScoringStrategy = Field(default_factory=lambda: ScoringStrategy(type="LeastAllocated"))

        @model_validator(mode="after")
        def _groups_only(self) -> Self:
            if any("/" in group for group in self.ignored_resource_groups):
                raise ValueError("ignoredResourceGroups: a group is the part of a resource's name before the /")
            return self

    args: Args
    scores_by_load = True

    def __init__(
        self,
        args: Args | None = None,
        *,
        too_small_is_unresolvable: bool = True,
        check_zero_requests: bool = False,
        score_lacking_resources: bool = False,
        overhead_in_cores: bool = False,
        scale_down_wakes: bool = True,
    ) -> None:
        super().__init__(args)
        self.too_small_is_unresolvable = too_small_is_unresolvable
        self.check_zero_requests = check_zero_requests
        """Then a node that is overcommitted in one resource refuses a pod that asks only for another."""
        self.score_lacking_resources = score_lacking_resources
        """Then a resource that a node lacks scores 0 there, and keeps its weight."""
        self.overhead_in_cores = overhead_in_cores
        self.scale_down_wakes = scale_down_wakes

    def start(self) -> None:
        self._strategy = self.args.scoring_strategy
        self._listed = listed(self._strategy.resources)
        self._refusal = cache(self._new_refusal)
        curve = self._strategy.requested_to_capacity_ratio
        self._curve = np.array([curve.at(percent) for percent in range(101)] if curve else [])

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.ROOM

    def events(self) -> list[On]:
        # Any pod that leaves frees a place in its node's pod count, so no deletion can be ruled out.
        events = [On("Pod", "delete"), On("Node", "add", "allocatable", hint=self._grew_to_fit)]
        return [*events, On("Pod", "scale_down", hint=_freed_some)] if self.scale_down_wakes else events

    def _grew_to_fit(self, pod: Pod, old: Node | None, new: Node) -> bool:
        if not has_room(new, (), pod.requests):
            return False
        asked = ("pods", *pod.requests)
        return old is None or any(new.allocatable.get(name, 0) > old.allocatable.get(name, 0) for name in asked)

    def _new_refusal(self, resource: str) -> Status | None:
        """None for a resource that is ignored."""
        group, slash, _ = resource.partition("/")
        extended = slash and not group.endswith("kubernetes.io")
        if extended and (resource in self.args.ignored_resources or group in self.args.ignored_resource_groups):
            return None
        return Status.unschedulable("Too many pods" if resource == "pods" else f"Insufficient {resource}")

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> None:
        asks = []
        too_small = None
        least = smallest(nodes)
        requests = pod.requests
        if requests and self.check_zero_requests:
            requests = {**_NOTHING_OF_EACH, **requests}
        for name, amount in {"pods": 1, **requests}.items():
            if refusal := self._refusal(name):
                asks.append((refusal, name, min(amount, _LARGEST)))
                if name != "pods" and amount > least[name] and self.too_small_is_unresolvable:
                    beyond = nodes.allocatable(name) < amount
                    too_small = beyond if too_small is None else too_small | beyond
        state["asks"] = asks
        state["too small"] = too_small

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        refusals: dict[Status, Mask] = {}
        for status, name, amount in state["asks"]:
            if (short := nodes.insufficient(name, amount)) is not None:
                refusals[status] = short
        if state["too small"] is not None:
            refusals[_TOO_SMALL] = nodes.take(state["too small"])
        return refusals

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        if "scored" not in state:
            state["scored"] = self._to_score(pod, nodes)
        kind = self._strategy.type
        total: Array | None = None
        weights: Array | int = 0
        for name, weight, amount, on_every_node in state["scored"]:
            allocatable = nodes.allocatable(name)
            left = np.maximum(nodes.count(*_hundredfold_left(name)), amount) - amount
            share = left if kind == "LeastAllocated" else 100 * allocatable - left
            points = share // (allocatable if on_every_node else np.maximum(allocatable, 1))
            counts: Mask | bool = on_every_node or allocatable > 0
            if kind == "RequestedToCapacityRatio":
                points = self._curve[points] * counts
                counts = points > 0
            elif self.score_lacking_resources:
                counts = True
            points = points if weight == 1 else points * weight
            total = points if total is None else total + points
            weights = weights + counts * weight
        if total is None:
            return 0
        weights = _operand(weights) if isinstance(weights, int) else np.maximum(weights, 1)
        return (2 * total + weights) // (2 * weights) if kind == "RequestedToCapacityRatio" else total // weights

    def _to_score(self, pod: Pod, nodes: Nodes) -> list[tuple[str, int, Array, bool]]:
        asks = pod.signature.non_zero_requests
        if pod.spec.resources.requests or pod.spec.init_containers:
            # Upstream adds up the incoming pod anew: without its pod-level requests, and always with its sidecars.
            asks = pod_requests(pod.spec, {}, non_zero=True, pod_level=False)
        if self.overhead_in_cores:
            asks = with_overhead_in_cores(asks, pod)
        least = smallest(nodes)
        return [
            (name, weight, _operand(100 * asks.get(name, 0)), least[name] > 0)
            for name, weight in self._listed
            if is_scored(name, asks)
        ]


@cache
def _hundredfold_left(resource: str) -> tuple[Hashable, OfPod, OfNode]:
    """The column of allocatable less the non-zero requests, ready to be turned into a percentage."""
    return (
        ("left", resource),
        lambda pod: -100 * min(pod.signature.non_zero_requests.get(resource, 0), _HUGE // 1000),
        BySize(lambda node: 100 * min(node.allocatable.get(resource, 0), _HUGE)),
    )


def _freed_some(pod: Pod, old: Pod, new: Pod) -> bool:
    shrank = any(new.requests.get(name, 0) < old.requests.get(name, 0) for name in pod.requests)
    return new.uid == pod.uid or (new.node_name is not None and shrank)
