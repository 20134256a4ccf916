"""Keeps a pod off nodes where one of its host ports is taken."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import (
    SKIPPED,
    CycleState,
    DependsOn,
    Nodes,
    Plugin,
    Refusals,
    Status,
    ports_conflict,
)

_TAKEN = Status.unschedulable("node(s) didn't have free ports for the requested pod ports")


class NodePorts(Plugin):
    def __init__(self, *, sidecar_ports: bool = True) -> None:
        self.sidecar_ports = sidecar_ports

    def _conflict(self, pod: Pod, other: Pod) -> bool:
        return ports_conflict(pod, other, sidecars=self.sidecar_ports)

    def events(self) -> list[On]:
        return [On("Pod", "delete", hint=lambda pod, old, new: self._conflict(pod, old)), On("Node", "add")]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.ROOM if pod.spec.host_ports else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if pod.spec.host_ports else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        key = "ports", pod.spec.host_ports if self.sidecar_ports else pod.spec.main_host_ports
        return {_TAKEN: nodes.count(key, lambda other: self._conflict(pod, other)) > 0}
