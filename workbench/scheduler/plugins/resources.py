"""What the plugins that score by resources share."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Self

from pydantic import Field, StrictInt, model_validator

from workbench.model.pod import Pod
from workbench.model.schema import Model
from workbench.scheduler.framework.interface import Nodes

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


class WeightedResource(Model):
    name: str
    weight: StrictInt = Field(default=1, ge=0, le=100)


class ShapePoint(Model):
    utilization: StrictInt = Field(default=0, ge=0, le=100)
    score: StrictInt = Field(default=0, ge=0, le=10)


class Curve(Model):
    shape: tuple[ShapePoint, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if any(left.utilization >= right.utilization for left, right in pairwise(self.shape)):
            raise ValueError("the utilization of each point of the shape must be above that of the one before")
        return self

    def at(self, utilization: int) -> int:
        points = [(point.utilization, point.score * 10) for point in self.shape]
        for (u0, s0), (u1, s1) in pairwise(points):
            if u0 < utilization <= u1:
                return s0 + int((s1 - s0) * (utilization - u0) / (u1 - u0))  # Go truncates towards zero
        return points[0][1] if utilization <= points[0][0] else points[-1][1]


def listed(configured: Iterable[WeightedResource]) -> list[tuple[str, int]]:
    """Names and weights."""
    return [(each.name, each.weight or 1) for each in configured] or [("cpu", 1), ("memory", 1)]


def is_scored(resource: str, requests: Mapping[str, int]) -> bool:
    """An extended resource counts only for a pod that asks for it."""
    return resource in _ALWAYS_SCORED or bool(requests.get(resource))


def with_overhead_in_cores(requests: Mapping[str, int], pod: Pod) -> Mapping[str, int]:
    """The pod's requests, with its cpu overhead rounded up to whole cores and then taken for millicores."""
    overhead = pod.spec.overhead.get("cpu", 0)
    return {**requests, "cpu": requests["cpu"] - overhead + math.ceil(overhead / 1000)} if overhead else requests


def smallest(nodes: Nodes) -> Mapping[str, int]:
    """For each resource, the least that any node of the cluster has."""
    return nodes.memo("smallest", _Smallest, ())


class _Smallest(dict[str, int]):
    def __init__(self, every: Nodes) -> None:
        self._every = every

    def __missing__(self, resource: str) -> int:
        return self.setdefault(resource, int(self._every.allocatable(resource).min()))
