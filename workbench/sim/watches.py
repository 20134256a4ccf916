"""The scheduler's event handlers: each change updates the cache, and then wakes the pods that it may help."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from workbench.model.events import ASSIGNED_POD_ADD, ASSIGNED_POD_DELETE, NODE_ADD, NODE_DELETE, Event
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Note
from workbench.model.selectors import untolerated
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.fit import has_room, ports_conflict
from workbench.scheduler.cache.terms import terms_of
from workbench.scheduler.framework.permits import Permits
from workbench.scheduler.framework.status import Status
from workbench.scheduler.queue.entry import UNSCHEDULABLE
from workbench.scheduler.queue.queue import SchedulingQueue
from workbench.sim.apiserver import ApiServer
from workbench.sim.changes import node_events, object_event, pod_events
from workbench.sim.setup import Profiles, Setup

# A release that does not filter events by rejector still watches only these.
_ALWAYS_WATCHED = {
    *(
        (kind, action)
        for kind in ("PersistentVolume", "PersistentVolumeClaim", "CSINode")
        for action in ("add", "update")
    ),
    *(("Service", action) for action in ("add", "update", "delete")),
    ("StorageClass", "add"),
}


class Watches:
    def __init__(
        self, setup: Setup, profiles: Profiles, cluster: Cluster, queue: SchedulingQueue, permits: Permits, note: Note
    ) -> None:
        self._setup, self._profiles, self._note = setup, profiles, note
        self._cluster, self._queue, self._permits = cluster, queue, permits
        self.changed_in = 0
        """The number of the last pop before the cluster last changed."""
        self.recounts: Counter[str] = Counter()
        self._released: set[int] = set()

    def connect(self, api: ApiServer) -> None:
        api.watch("Pod", self._on_pod)
        api.watch("Node", self._on_node)
        api.watch("*", self._on_object)

    @property
    def hears_status_writes(self) -> bool:
        """Whether anything reacts when the scheduler's own report of a failure comes back."""
        queue = self._setup.queue
        return (
            queue.own_update != "hints"
            or queue.in_flight != "log"
            or not queue.filter_events
            or self._setup.style.recounts_own_updates
            or self._profiles.registered(Event("Pod", "update", ""))
        )

    def _changed(self) -> None:
        self.changed_in = self._queue.cycle
        self._released.clear()

    def released(self, pod: Pod) -> None:
        """A reservation or nomination ended. That can recur for ever, so only a pod's first counts as a change."""
        if pod.uid not in self._released:
            self._released.add(pod.uid)
            self.changed_in = self._queue.cycle

    def send(
        self, event: Event, old: object, new: object, reaches: Callable[[Pod], bool] | None = None, but: int = -1
    ) -> None:
        if self._profiles.registered(event) or not self._setup.queue.filter_events:
            self._queue.on_event(event, old, new, reaches, but)

    # Pods.

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old and old.finished:
            old = None
        if new and new.finished:
            new = None
        self._cluster.see(old, new)
        if old and old.node_name:
            self._on_bound_pod(old, new)
        elif new and not new.node_name:
            if old is None:
                self._add_pending(new)
            elif self._profiles.serves(old):
                self._update_pending(old, new)
        else:
            if old and self._profiles.serves(old):
                self._drop_pending(old, gone=new is None)
            if new:
                self._on_bound_pod(None, new)

    def _add_pending(self, pod: Pod) -> None:
        if not self._profiles.serves(pod):
            self._note(f"no profile serves schedulerName {pod.spec.scheduler_name!r}, so such a pod is never tried")
            return
        if pod.spec.scheduling_gates and not self._setup.queue.pre_enqueue:
            self._note("spec.schedulingGates is ignored, since this policy has no PreEnqueue")
        if pod.nominated_node_name:
            self._cluster.nominate(pod, pod.nominated_node_name)
        self._queue.add(pod, "PodAdd" if self._setup.style.old_names else "UnschedulablePodAdd")

    def _update_pending(self, old: Pod, new: Pod) -> None:
        cluster, before, after = self._cluster, old.nominated_node_name, new.nominated_node_name
        if new.uid in cluster.placed:
            return
        if before and before != after:
            self._nomination_freed(old)
        if before or after or new.uid in cluster.nominations:
            cluster.nominate(new, after if before or after else cluster.nominations[new.uid][1])
        edited = old.signature is not new.signature or old.annotations != new.annotations
        # Where managed fields count as a change, so does a status write that sets a field for the first time.
        first_write = (old.failure is None) != (new.failure is None) or bool(before) != bool(after)
        significant = edited or (first_write and self._setup.queue.own_update == "active")
        events = pod_events(old, new, self._setup.style)
        self._queue.update(old, new, events, significant=significant)
        entry = self._queue.queued.get(new.uid) or self._queue.in_flight.get(new.uid)
        if entry and edited:
            entry.failed_in = 0
        if entry and entry.where is UNSCHEDULABLE and self._setup.style.recounts_own_updates:
            self.recounts.update(event.label for event in events)

    def _drop_pending(self, pod: Pod, *, gone: bool) -> None:
        self._queue.delete(pod)
        self._cluster.nominate(pod, None)
        if gone and self._permits.reject(pod.uid, "", Status.unschedulable("removed")):
            self._changed()
            self.send(ASSIGNED_POD_DELETE, self._cluster.placed[pod.uid], None)
        elif pod.nominated_node_name:
            self._nomination_freed(pod)

    def _nomination_freed(self, pod: Pod) -> None:
        self.released(pod)
        if self._setup.cycle.freed_nomination_wakes:
            self.send(ASSIGNED_POD_DELETE, pod, None, lambda other: other.priority <= pod.priority)

    def _on_bound_pod(self, old: Pod | None, new: Pod | None) -> None:
        self._changed()
        if new is None:
            assert old
            self._cluster.unplace(old.uid)
            self.send(ASSIGNED_POD_DELETE, old, None)
            return
        self._cluster.place(new)
        reaches = None if self._setup.cycle.bound_pods_wake_all else partial(self._may_await, new)
        for event in pod_events(old, new, self._setup.style) if old else (ASSIGNED_POD_ADD,):
            self.send(event, old, new, reaches)

    def _may_await(self, bound: Pod, pod: Pod) -> bool:
        refusers = self._queue.queued[pod.uid].rejectors.names
        if pod.namespace == bound.namespace and self._setup.style.hears_binds in refusers:
            return True
        labels = self._cluster.namespace_labels(bound.namespace)
        return any(term.role == "affinity" and term.matches(bound, labels) for term in terms_of(pod.signature))

    # Nodes.

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        self._changed()
        style = self._setup.style
        if new is None:
            assert old
            self._cluster.remove_node(old)
            if not style.old_names:
                self.send(NODE_DELETE, old, None)
            return
        self._cluster.set_node(new)
        reaches = partial(self._pre_check, new) if self._setup.cycle.pre_check else None
        events = node_events(old, new, style) if old else [NODE_ADD]
        if old and not self._setup.queue.filter_events and not self._queue.contents()[UNSCHEDULABLE]:
            events = [Event("Node", "update", "Unknown")]
        for event in events:
            self.send(event, old, new, reaches)

    def _pre_check(self, node: Node, pod: Pod) -> bool:
        others = self._cluster.pods_on[node.name].values()
        return (
            pod.spec.selects_node(node.name, node.labels)
            and not untolerated(node.taints, pod.spec.tolerations, "NoSchedule")
            and has_room(node, others, pod.requests)
            and not any(ports_conflict(pod, other) for other in others)
        )

    # Everything else.

    def _on_object(self, old: Resource | None, new: Resource | None) -> None:
        resource = new or old
        assert resource
        self._changed()
        self._cluster.set_object(resource, exists=new is not None)
        event, queue = object_event(resource.kind, old, new, self._setup.style), self._setup.queue
        immediate = resource.manifest.get("volumeBindingMode") != "WaitForFirstConsumer"
        if (event.kind, event.action) == ("StorageClass", "add") and immediate and not queue.queueing_hints:
            return
        if self._profiles.registered(event) or (event.kind, event.action) in _ALWAYS_WATCHED:
            self.send(event, old, new)
