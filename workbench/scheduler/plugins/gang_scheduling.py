"""Lets the pods of a gang through only if at least its ``minCount`` can go together."""

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.model.pod_groups import POD_GROUP, PodGroup
from workbench.model.resource import Resource
from workbench.scheduler.framework.interface import CycleState, DependsOn, Plugin, Status

_TOO_FEW = Status.unresolvable("waiting for minCount pods from a gang to appear in scheduling queue")
_WAIT = Status.wait("5m")


class GangScheduling(Plugin):
    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.PODS if pod.signature.pod_group else DependsOn.NOTHING

    def events(self) -> list[On]:
        return [On("Pod", "add", hint=_is_fellow), On(POD_GROUP, "update", hint=_asks_for_fewer)]

    def pre_enqueue(self, pod: Pod) -> Status | None:
        group = self.handle.pod_group(pod)
        return _TOO_FEW if group and len(group.members) < group.min_count else None

    def placement_feasible(self, pod: Pod, scheduled: int, remaining: int) -> Status | None:
        group = self.handle.pod_group(pod)
        if group and scheduled + remaining < group.min_count:
            progress = f"{scheduled} scheduled, {remaining} remaining"
            return Status.unschedulable(f"minCount ({group.min_count}) cannot be satisfied: {progress}")
        return None

    def permit(self, pod: Pod, state: CycleState, node: str) -> Status | None:
        if (group := self.handle.pod_group(pod)) is None:
            return None
        if len(group.scheduled) < group.min_count:
            return _WAIT
        for other in self.handle.waiting_pods:
            if other.uid in group.scheduled:
                self.handle.allow(other)
        return None


def _is_fellow(pod: Pod, old: None, new: Pod) -> bool:
    return new.signature.pod_group == pod.signature.pod_group


def _asks_for_fewer(pod: Pod, old: Resource, new: Resource) -> bool:
    if f"{new.namespace}/{new.name}" != pod.signature.pod_group or not isinstance(new.typed, PodGroup):
        return False
    before, after = old.typed.spec.scheduling_policy.gang, new.typed.spec.scheduling_policy.gang
    return after is not None and after.min_count < before.min_count
