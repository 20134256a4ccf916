"""Keeps a pod out of the queues until its last scheduling gate is removed."""

from workbench.events import On
from workbench.framework.plugin import BuiltIn
from workbench.framework.status import Status
from workbench.objects.pod import Pod


class SchedulingGates(BuiltIn):
    def events(self) -> list[On]:
        return [On("Pod", "gates", hint=lambda pod, old, new: new.uid == pod.uid)]

    def pre_enqueue(self, pod: Pod) -> Status | None:
        if gates := pod.shape.spec.scheduling_gates:
            return Status.unresolvable(f"waiting for scheduling gates: [{' '.join(gate.name for gate in gates)}]")
        return None
