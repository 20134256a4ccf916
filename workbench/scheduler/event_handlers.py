"""Each change that a watch reports updates the cache, and then reaches the pods that it may help.

Upstream: eventhandlers.go.
"""

from dataclasses import dataclass
from functools import partial
from typing import Final

from workbench.model.events import ASSIGNED_POD_ADD, ASSIGNED_POD_DELETE, NODE_ADD, NODE_DELETE, Event
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.selectors import untolerated
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.fit import has_room, ports_conflict
from workbench.scheduler.cache.terms import terms_of
from workbench.scheduler.environment import Observers
from workbench.scheduler.framework.events import EventStyle, node_events, object_event, pod_events
from workbench.scheduler.framework.status import Status
from workbench.scheduler.framework.waiting_pods import WaitingPods
from workbench.scheduler.profiles import Profiles
from workbench.scheduler.queue.queued_pod import GATED, UNSCHEDULABLE, QueuedPod
from workbench.scheduler.queue.scheduling_queue import SchedulingQueue
from workbench.scheduler.queue.stock_rules import in_flight_log, own_update_hints
from workbench.scheduler.queue.unschedulable_pods import PreCheck
from workbench.scheduler.settings import CyclePolicy

_POD_UPDATE: Final = Event("Pod", "update", "")

# A release that does not filter events by rejector still watches only these.
_ALWAYS_WATCHED = {
    "PersistentVolume": ("add", "update"),
    "PersistentVolumeClaim": ("add", "update"),
    "CSINode": ("add", "update"),
    "Service": ("add", "update", "delete"),
    "StorageClass": ("add",),
}


@dataclass
class EventHandlers:
    policy: CyclePolicy
    style: EventStyle
    profiles: Profiles
    cache: Cache
    queue: SchedulingQueue
    waiting_pods: WaitingPods
    observers: Observers

    def hears_status_writes(self) -> bool:
        """Whether anything may react when the scheduler's own report of a failure comes back."""
        rules = self.queue.rules
        return (
            rules.own_update is not own_update_hints
            or rules.in_flight is not in_flight_log
            or not self.policy.filter_events
            or self.style.recounts_own_updates
            or self.profiles.has_users_sort
            or self.profiles.is_event_of_interest(_POD_UPDATE)
        )

    def _move_all(
        self,
        event: Event,
        old: object,
        new: object,
        pre_check: PreCheck | None = None,
        exclude: QueuedPod | None = None,
    ) -> None:
        if self.profiles.is_event_of_interest(event) or not self.policy.filter_events:
            self.queue.move_all_to_active_or_backoff(event, old, new, pre_check, exclude)

    # Pods.

    def on_pod(self, old: Pod | None, new: Pod | None) -> None:
        """The scheduler does not watch pods that have finished, so an end looks like a deletion."""
        if old and old.finished:
            old = None
        if new and new.finished:
            new = None
        self.cache.update_pod(old, new)
        if old and old.node_name:
            self._on_assigned_pod(old, new)
        elif new and not new.node_name:
            if old is None:
                self._add_pod_to_scheduling_queue(new)
            elif self.profiles.responsible_for_pod(old):
                self._update_pod_in_scheduling_queue(old, new)
        else:
            if old and self.profiles.responsible_for_pod(old):
                self._delete_pod_from_scheduling_queue(old, gone=new is None)
            if new:
                self._on_assigned_pod(None, new)

    def _add_pod_to_scheduling_queue(self, pod: Pod) -> None:
        signature = pod.signature
        if not self.profiles.responsible_for_pod(pod):
            self.observers.note(
                f"no profile serves schedulerName {signature.scheduler_name!r}, so such a pod is never tried"
            )
            return
        if signature.scheduling_gates and not self.policy.pre_enqueue:
            self.observers.note("spec.schedulingGates is ignored, since this policy has no PreEnqueue")
        self.queue.add(pod, self.style.pod_add_label())
        if pod.nominated_node_name and (
            self.policy.gated_nominations or self.queue.queued[pod.uid].queue_name is not GATED
        ):
            self.cache.nominate(pod, pod.nominated_node_name)

    def _update_pod_in_scheduling_queue(self, old: Pod, new: Pod) -> None:
        if new.uid in self.cache.placed:
            return
        if old.nominated_node_name and old.nominated_node_name != new.nominated_node_name:
            self._nomination_freed(old)
        if old.nominated_node_name or new.nominated_node_name:
            self.cache.nominate(new, new.nominated_node_name)
        elif nominee := self.cache.nominations.get(new.uid):  # its status does not show the nomination yet
            self.cache.nominate(new, nominee.node_name)
        events = pod_events(old, new, self.style)
        self.queue.update(old, new, events)
        queued = self.queue.queued.get(new.uid)
        if self.style.recounts_own_updates and queued and queued.queue_name is UNSCHEDULABLE:
            self.observers.recounted(event.label for event in events)

    def _delete_pod_from_scheduling_queue(self, pod: Pod, *, gone: bool) -> None:
        self.queue.delete(pod)
        self.cache.nominate(pod, None)
        if gone and self.waiting_pods.reject(pod.uid, "", Status.unschedulable("removed")):
            self._move_all(ASSIGNED_POD_DELETE, self.cache.placed[pod.uid], None)
        elif gone and self.policy.forget_deleted_pods and (assumed := self.cache.placed.get(pod.uid)):
            self.cache.remove_pod(assumed)
            self._move_all(ASSIGNED_POD_DELETE, assumed, None)
        elif pod.nominated_node_name and (gone or self.policy.bound_nominee_wakes):
            self._nomination_freed(pod)

    def _nomination_freed(self, pod: Pod) -> None:
        if self.policy.freed_nomination_wakes:
            self._move_all(ASSIGNED_POD_DELETE, pod, None, lambda other: other.pod.priority <= pod.priority)

    def binding_failed(self, assumed: Pod, *, wakes_itself: bool) -> None:
        """The room that a pod gives back counts as a deletion."""
        if self.policy.binding_failure_wakes:
            exclude = None if wakes_itself else self.queue.queued.get(assumed.uid)
            self._move_all(ASSIGNED_POD_DELETE, assumed, None, exclude=exclude)

    def _on_assigned_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new is None:
            assert old
            self.cache.remove_pod(old)
            self._move_all(ASSIGNED_POD_DELETE, old, None)
            return
        self.cache.assume_or_add_pod(new)
        pre_check = None if self.policy.bound_pods_wake_all else partial(self._may_wait_for, new)
        for event in pod_events(old, new, self.style) if old else (ASSIGNED_POD_ADD,):
            self._move_all(event, old, new, pre_check)

    def _may_wait_for(self, bound: Pod, queued: QueuedPod) -> bool:
        """Upstream: scheduling_queue.go, getUnschedulablePodsWithCrossTopologyTerm."""
        pod = queued.pod
        was_skewed = "PodTopologySpread" in queued.rejected_by.names
        if was_skewed and pod.namespace == bound.namespace and self.style.bind_wakes_spread:
            return True
        labels = self.cache.namespace_labels(bound.namespace)
        return any(term.role == "affinity" and term.matches(bound, labels) for term in terms_of(pod.signature))

    # Nodes.

    def on_node(self, old: Node | None, new: Node | None) -> None:
        """Upstream: addNodeToCache, updateNodeInCache and deleteNodeFromCache."""
        if new is None:
            assert old
            self.cache.remove_node(old)
            if self.style.node_delete_wakes:
                self._move_all(NODE_DELETE, old, None)
            return
        self.cache.set_node(new)
        pre_check = partial(self._pre_check_for_node, new) if self.policy.pre_check else None
        events = node_events(old, new, self.style) if old else [NODE_ADD]
        if old and not self.policy.filter_events and not self.queue.pods(UNSCHEDULABLE):
            events = [Event("Node", "update", "Unknown")]
        for event in events:
            self._move_all(event, old, new, pre_check)

    def _pre_check_for_node(self, node: Node, queued: QueuedPod) -> bool:
        """Upstream: preCheckForNode."""
        pod = queued.pod
        others = self.cache.pods_on[node.name].values()
        return (
            pod.spec.selects_node(node.name, node.labels)
            and not untolerated(node.taints, pod.spec.tolerations, "NoSchedule")
            and has_room(node, others, pod.requests)
            and not any(ports_conflict(pod, other, sidecars=False) for other in others)
        )

    # Everything else.

    def on_object(self, old: Resource | None, new: Resource | None) -> None:
        """Any other kind. Its event is passed on only if the scheduler would watch that kind."""
        resource = new or old
        assert resource
        self.cache.set_object(resource, exists=new is not None)
        event = object_event(resource.kind, old, new, self.style)
        immediate = resource.manifest.get("volumeBindingMode") != "WaitForFirstConsumer"
        if (event.kind, event.action) == ("StorageClass", "add") and immediate and not self.policy.queueing_hints:
            return
        if self.profiles.is_event_of_interest(event) or event.action in _ALWAYS_WATCHED.get(event.kind, ()):
            self._move_all(event, old, new)
