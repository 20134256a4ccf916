"""Tells when the scheduler has nothing left to try, which is what ends a run without ``until``."""

from workbench.model.pod import Pod
from workbench.model.pod_groups import PodGroup
from workbench.model.resource import Resource
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import SCHEDULER
from workbench.scheduler.queue.queued_pod import ACTIVE, GATED, UNSCHEDULABLE, QueuedPod
from workbench.scheduler.scheduler import Scheduler
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock

_PATIENCE = 3600 * SECOND
"""A pod that a user's flush rule passes over for this long, with nothing changing, counts as never retried."""


class Quiescence:
    """It hears of each change just before the scheduler does, so connect it first."""

    scheduler: Scheduler

    def __init__(self, clock: Clock, api: ApiServer) -> None:
        self._clock = clock
        self._changed_in = 0
        """The number of the last pop before the cluster last changed."""
        self._changed_at: Nanoseconds = 0
        self._renewed: dict[int, int] = {}
        """By uid: the cycle of a failure that no longer says anything, since the pod was edited or found a node."""
        self._released: set[int] = set()
        self._failed_binds: set[int] = set()
        self._unsettled: list[QueuedPod] = []
        api.watch("Pod", self._on_pod, SCHEDULER)
        api.watch("Node", self._on_change, SCHEDULER)
        api.watch("*", self._on_object, SCHEDULER)

    def _on_change(self, old: object, new: object) -> None:
        self._changed_in = self.scheduler.queue.cycle
        self._changed_at = self._clock.now
        self._renewed.clear()
        self._released.clear()

    def _on_object(self, old: Resource | None, new: Resource | None) -> None:
        """A pod group's status only tells of its last attempt."""
        if not (old and new and isinstance(new.typed, PodGroup) and old.spec == new.spec):
            self._on_change(old, new)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        old = None if old and old.finished else old
        new = None if new and new.finished else new
        took_room = old and (old.node_name or (not new and old.uid in self.scheduler.waiting_pods))
        if took_room or (new and new.node_name):
            self._on_change(old, new)
        elif old and not (new and new.uid in self.scheduler.cache.placed):
            if old.nominated_node_name and (not new or new.nominated_node_name != old.nominated_node_name):
                self._release(old)
            if new and (old.signature is not new.signature or old.annotations != new.annotations):
                self._renew(new)

    def binding_began(self, pod: Pod) -> None:
        # Slow binds that fail in turn would otherwise keep a run going for ever.
        if pod.uid not in self._failed_binds:
            self._renew(pod)

    def binding_failed(self, pod: Pod, point: str) -> None:
        if point != "Permit":
            self._failed_binds.add(pod.uid)
        self._release(pod)

    def _renew(self, pod: Pod) -> None:
        queue = self.scheduler.queue
        queued = queue.queued.get(pod.uid) or queue.in_flight.get(pod.uid)
        if queued and queued.failed_cycle > self._changed_in:
            self._renewed[pod.uid] = queued.failed_cycle

    def _release(self, pod: Pod) -> None:
        """A reservation or nomination ended. That can recur for ever, so only a pod's first counts as a change."""
        if pod.uid not in self._released:
            self._released.add(pod.uid)
            self._changed_in = self.scheduler.queue.cycle

    def has_settled(self) -> bool:
        """Whether every pending pod has failed since the cluster last changed, or will never be tried again."""
        queue = self.scheduler.queue
        # This is asked after every timer. One pod that may still schedule is an answer, so keep those found at hand.
        if queue.in_flight and next(reversed(queue.in_flight.values())).failed_cycle <= self._changed_in:
            return False
        while self._unsettled:
            if self._may_still_schedule(self._unsettled[-1]):
                return False
            self._unsettled.pop()
        self._unsettled = list(filter(self._may_still_schedule, [*queue.queued.values(), *queue.in_flight.values()]))
        return not self._unsettled

    def _may_still_schedule(self, queued: QueuedPod) -> bool:
        queue = self.scheduler.queue
        if queued is not queue.in_flight.get(queued.uid) and queued is not queue.queued.get(queued.uid):
            return False
        failure_stands = queued.failed_cycle > self._changed_in and self._renewed.get(queued.uid) != queued.failed_cycle
        if failure_stands and not queued.deleted:
            return False
        if queued.queue_name is UNSCHEDULABLE:
            return self._will_be_flushed(queued)
        stalled = queue.waiter is not None and queued.queue_name is ACTIVE
        return queued.queue_name is not GATED and not stalled

    def _will_be_flushed(self, queued: QueuedPod) -> bool:
        rules = self.scheduler.queue.rules
        if rules.flush_after is None:
            return False
        patience = (rules.max_stay or 0) + rules.flush_period + _PATIENCE
        return self._clock.now <= max(queued.failed_ns, self._changed_at) + patience
