"""Binds a pod with one API call."""

from workbench.framework.plugin import BuiltIn, CycleState, Slow
from workbench.objects.pod import Pod


class DefaultBinder(BuiltIn):
    def bind(self, pod: Pod, state: CycleState, node: str) -> Slow:
        return self.handle.bind(pod, node)
