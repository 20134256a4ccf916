"""Binds a pod with one API call."""

from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import CycleState, DependsOn, Plugin, Slow


class DefaultBinder(Plugin):
    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES

    def bind(self, pod: Pod, state: CycleState, node: str) -> Slow:
        return self.handle.bind(pod, node)
