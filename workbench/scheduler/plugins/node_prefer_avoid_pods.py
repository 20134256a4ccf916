"""Steers the pods of a ReplicaSet or ReplicationController away from nodes whose annotation names it."""

import json

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import Array, CycleState, DependsOn, Nodes, Plugin

_ANNOTATION = "scheduler.alpha.kubernetes.io/preferAvoidPods"


def _avoided(node: Node) -> list[tuple[str, str]]:
    """The kind and name of each controller. An annotation that cannot be read names none."""
    try:
        entries = json.loads(node.annotations[_ANNOTATION])["preferAvoidPods"]
        controllers = [each["podSignature"]["podController"] for each in entries]
        return [(each["kind"], each["name"]) for each in controllers]
    except (KeyError, TypeError, ValueError):
        return []


class NodePreferAvoidPods(Plugin):
    def depends_on(self, pod: Pod) -> DependsOn:
        owner = pod.signature.owner
        return DependsOn.NODES if owner and owner[0] in ("ReplicaSet", "ReplicationController") else DependsOn.NOTHING

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        if not self.depends_on(pod) or not nodes.column("avoids any", lambda node: bool(_avoided(node))).any():
            return 100
        owner = pod.signature.owner
        return nodes.column(("welcomes", owner), lambda node: 0 if owner in _avoided(node) else 100)
