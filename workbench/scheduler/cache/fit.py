"""Whether one pod fits one node, for hints and the queue's preCheck."""

from collections.abc import Collection, Mapping

from workbench.model.node import Node
from workbench.model.pod import Pod

_EVERY_ADDRESS = "0.0.0.0"


def has_room(node: Node, pods: Collection[Pod], requests: Mapping[str, int]) -> bool:
    """Whether the node can take one more pod with these requests, beside ``pods``."""
    for resource, amount in requests.items():
        for pod in pods:
            amount += pod.requests.get(resource, 0)
        if amount > node.allocatable.get(resource, 0):
            return False
    return len(pods) < node.allocatable.get("pods", 0)


def ports_conflict(pod: Pod, other: Pod, *, sidecars: bool = True) -> bool:
    return any(
        mine[1:] == theirs[1:] and (mine[0] == theirs[0] or _EVERY_ADDRESS in (mine[0], theirs[0]))
        for mine in (pod.spec.host_ports if sidecars else pod.spec.main_host_ports)
        for theirs in (other.spec.host_ports if sidecars else other.spec.main_host_ports)
    )
