"""Keeps a pod to the node that it names."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import BuiltIn, CycleState


class NodeName(BuiltIn):
    idle_reads_pod = False

    def events(self) -> list[On]:
        return [On("Node", "add")]

    def idle(self, pod: Pod, nodes: Nodes) -> bool:
        return True

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> None:
        """A pod that names a node counts as bound and is never queued, so there is nothing to refuse."""
