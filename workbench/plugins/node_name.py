"""Keeps a pod to the node that it names."""

from workbench.cluster.nodes import Nodes
from workbench.events import On
from workbench.framework.plugin import BuiltIn, CycleState
from workbench.objects.pod import Pod


class NodeName(BuiltIn):
    idle_reads_pod = False

    def events(self) -> list[On]:
        return [On("Node", "add")]

    def idle(self, pod: Pod, nodes: Nodes) -> bool:
        return True

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> None:
        """A pod that names a node counts as bound and is never queued, so there is nothing to refuse."""
