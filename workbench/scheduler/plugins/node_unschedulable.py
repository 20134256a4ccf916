"""Keeps pods off cordoned nodes."""

from workbench.model.events import On
from workbench.model.node import CORDON_TAINT, Node
from workbench.model.pod import Pod
from workbench.model.selectors import Taint
from workbench.scheduler.framework.interface import CycleState, DependsOn, Mask, Nodes, Plugin, Refusals, Status

_CORDONED = Status.unresolvable("node(s) were unschedulable")


class NodeUnschedulable(Plugin):
    def start(self) -> None:
        self._taint = Taint(key=CORDON_TAINT, effect="NoSchedule")

    def events(self) -> list[On]:
        return [
            On("Node", "add", "taint", hint=_opened),
            On("Pod", "toleration", hint=lambda pod, old, new: new.uid == pod.uid and self._tolerates(new)),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        any_cordoned = self.handle.nodes.memo("any cordoned", lambda every: _cordoned(every).any(), ["unschedulable"])
        return DependsOn.NODES if any_cordoned else DependsOn.NOTHING

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals | None:
        return None if self._tolerates(pod) else {_CORDONED: _cordoned(nodes)}

    def _tolerates(self, pod: Pod) -> bool:
        return any(toleration.covers(self._taint) for toleration in pod.spec.tolerations)


def _cordoned(nodes: Nodes) -> Mask:
    return nodes.column("unschedulable", lambda node: node.unschedulable)


def _opened(pod: Pod, old: Node | None, new: Node) -> bool:
    return not new.unschedulable and (old is None or old.unschedulable)
