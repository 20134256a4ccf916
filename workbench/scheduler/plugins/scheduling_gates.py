"""Keeps a pod out of the queues until its last scheduling gate is removed."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import DependsOn, Plugin, Status


class SchedulingGates(Plugin):
    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NOTHING

    def events(self) -> list[On]:
        return [On("Pod", "gates", hint=lambda pod, old, new: new.uid == pod.uid)]

    def pre_enqueue(self, pod: Pod) -> Status | None:
        if gates := pod.signature.scheduling_gates:
            return Status.unresolvable(f"waiting for scheduling gates: [{' '.join(gates)}]")
        return None
