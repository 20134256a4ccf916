"""Keeps a pod off nodes where one of its host ports is taken."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.cache.fit import ports_conflict
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import BuiltIn, CycleState, Refusals
from workbench.scheduler.framework.status import SKIPPED, Status

_TAKEN = Status.unschedulable("node(s) didn't have free ports for the requested pod ports")


class NodePorts(BuiltIn):
    def events(self) -> list[On]:
        return [On("Pod", "delete", hint=lambda pod, old, new: ports_conflict(pod, old)), On("Node", "add")]

    def idle(self, pod: Pod, nodes: Nodes) -> bool:
        return not (pod.spec.init_containers or any(each.ports for each in pod.spec.containers))

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if pod.spec.host_ports else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        return {_TAKEN: nodes.count(("ports", pod.spec.host_ports), lambda other: ports_conflict(pod, other)) > 0}
