"""What the two plugins that score by resources share."""

from collections.abc import Iterable, Mapping

from pydantic import Field, StrictInt

from workbench.cluster.nodes import Nodes
from workbench.objects.schema import Model

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")


class WeightedResource(Model):
    name: str
    weight: StrictInt = Field(default=1, ge=0, le=100)


def scored_resources(configured: Iterable[WeightedResource], requests: Mapping[str, int]) -> list[tuple[str, int]]:
    """Names and weights. An extended resource counts only for a pod that asks for it."""
    listed = [(each.name, each.weight or 1) for each in configured] or [("cpu", 1), ("memory", 1)]
    return [(name, weight) for name, weight in listed if name in _ALWAYS_SCORED or requests.get(name)]


def smallest(nodes: Nodes, resource: str) -> int:
    """The least that any node of the cluster has of a resource."""
    return nodes.memo(("smallest", resource), lambda every: int(every.allocatable(resource).min()), nodes_only=True)
