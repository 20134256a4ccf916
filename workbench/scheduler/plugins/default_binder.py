"""Binds a pod with one API call."""

from workbench.model.pod import Pod
from workbench.scheduler.framework.plugin import BuiltIn, CycleState, Slow


class DefaultBinder(BuiltIn):
    def bind(self, pod: Pod, state: CycleState, node: str) -> Slow:
        return self.handle.bind(pod, node)
