"""What the two plugins that score by resources share."""

from collections.abc import Iterable, Mapping

from pydantic import Field, StrictInt

from workbench.model.schema import Model
from workbench.scheduler.framework.interface import Nodes

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


class WeightedResource(Model):
    name: str
    weight: StrictInt = Field(default=1, ge=0, le=100)


def listed(configured: Iterable[WeightedResource]) -> list[tuple[str, int]]:
    """Names and weights."""
    return [(each.name, each.weight or 1) for each in configured] or [("cpu", 1), ("memory", 1)]


def is_scored(resource: str, requests: Mapping[str, int]) -> bool:
    """An extended resource counts only for a pod that asks for it."""
    return resource in _ALWAYS_SCORED or bool(requests.get(resource))


def smallest(nodes: Nodes) -> Mapping[str, int]:
    """For each resource, the least that any node of the cluster has."""
    return nodes.memo("smallest", _Smallest, ())


class _Smallest(dict[str, int]):
    def __init__(self, every: Nodes) -> None:
        self._every = every

    def __missing__(self, resource: str) -> int:
        return self.setdefault(resource, int(self._every.allocatable(resource).min()))
