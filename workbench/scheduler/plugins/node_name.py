"""Keeps a pod to the node that it names."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import CycleState, DependsOn, Nodes, Plugin


class NodeName(Plugin):
    def events(self) -> list[On]:
        return [On("Node", "add")]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NOTHING

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> None:
        """A pod that names a node counts as bound and is never queued, so there is nothing to refuse."""
