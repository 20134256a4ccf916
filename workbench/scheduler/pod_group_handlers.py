"""Keeps the state of each pod group up to date. It hears of a change just before the other handlers do.

Upstream: the handlers for pod groups in eventhandlers.go.
"""

from dataclasses import dataclass

from workbench.model.pod import Pod
from workbench.model.pod_groups import PodGroup
from workbench.model.resource import Resource
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.queue.pod_group_queue import PodGroupQueue


@dataclass
class PodGroupHandlers:
    states: dict[str, PodGroupState]
    queue: PodGroupQueue

    def on_pod(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        if pod is None or (key := pod.signature.pod_group) is None:
            return
        if new and not new.finished:
            self._state(key).members.add(pod.uid)
        elif key in self.states:
            self.states[key].members.discard(pod.uid)
            self._tidy(key)

    def on_placement(self, pod: Pod, sign: int) -> None:
        if (key := pod.signature.pod_group) is None:
            return
        if sign > 0:
            self._state(key).scheduled[pod.uid] = pod
        else:
            del self.states[key].scheduled[pod.uid]
            self._tidy(key)

    def on_object(self, old: Resource | None, new: Resource | None) -> None:
        resource = new or old
        if resource is None or not isinstance(resource.typed, PodGroup):
            return
        key = f"{resource.namespace}/{resource.name}"
        self._state(key).spec = new.typed.spec if new else None
        if old is None or new is None:
            self.queue.pod_group_came_or_went(key, "PodGroupAdd" if new else "PodGroupDelete")
        self._tidy(key)

    def _state(self, key: str) -> PodGroupState:
        if key not in self.states:
            self.states[key] = PodGroupState()
        return self.states[key]

    def _tidy(self, key: str) -> None:
        state = self.states[key]
        if not (state.spec or state.members or state.scheduled):
            del self.states[key]
