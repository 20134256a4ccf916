"""The scheduling queue with pod groups. The pending members of a group move together, as one entry.

The entry stands in the active queue, or backs off on the heap that is never popped early. It is never unschedulable.
While it is gated, the member that PreEnqueue refused stands among the gated pods, and listens for them all.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Final

from workbench.model.events import Event
from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.environment import Clock
from workbench.scheduler.queue.hints import AFTER_BACKOFF, QueueingStrategy, Rejectors
from workbench.scheduler.queue.queued_pod import ACTIVE, BACKOFF, GATED, IN_FLIGHT, QueuedPod
from workbench.scheduler.queue.rules import QueueRules
from workbench.scheduler.queue.scheduling_queue import FAILURE, QueuePlugins, SchedulingQueue

_POD_ADD: Final = Event("Pod", "add", "UnscheduledPodAdd")


class QueuedPodGroup(QueuedPod):
    """It has a timestamp, counts and a backoff of its own. Its ``pod`` is its first member, at the group's priority.

    Upstream: types.go, QueuedPodGroupInfo.
    """

    def __init__(self, key: str, first: QueuedPod) -> None:
        super().__init__(first.pod, first.timestamp_ns, first.rejected_by.hint_map.no_rejectors)
        self.key = key
        self.queue_name = GATED
        self.members: dict[int, QueuedPod] = {}
        """By uid. During its cycle, only those that have come since the pop."""
        self.popped: list[QueuedPod] = []
        """The members of its latest cycle, in their order."""
        self.returned: list[QueuedPod] = []
        """Those that have failed during that cycle. They stay in flight until it ends."""
        self.listener: QueuedPod | None = None
        """The member that gates it. With none, a gated group lacks its PodGroup."""

    def in_order(self) -> list[QueuedPod]:
        """The members with more attempts come first, and then the older ones."""
        return sorted(self.members.values(), key=lambda each: (-each.attempts, each.timestamp_ns, each.uid))


class PodGroupQueue(SchedulingQueue):
    """Each member is still in ``queued`` or ``in_flight``, and its ``queue_name`` is that of its group.

    Upstream: the branches for pod groups in scheduling_queue.go.
    """

    def __init__(
        self,
        rules: QueueRules,
        plugins: QueuePlugins,
        nodes: Nodes,
        clock: Clock,
        moved: Callable[[tuple[int, Nanoseconds, str, str]], None],
        states: Mapping[str, PodGroupState],
    ) -> None:
        super().__init__(rules, plugins, nodes, clock, moved)
        self.groups: dict[str, QueuedPodGroup] = {}
        """By ``namespace/name``: those with pending members, and the one whose cycle is under way."""
        self._states = states

    # What the scheduling loop does.

    def pop(self, chosen: QueuedPod | None = None) -> QueuedPod | None:
        """A group takes its members into flight. `add_attempted_pod_group` must follow."""
        group = super().pop(chosen)
        if isinstance(group, QueuedPodGroup) and group.members:
            # The entry left under the uid of its first member. Each member gets a pop of its own instead.
            del self.in_flight[group.uid]
            self.queued[group.uid] = group.members[group.uid]
            self.cycle -= 1
            group.popped = group.in_order()
            group.members = {}
            for member in group.popped:
                super().pop(member)
        return group

    def add_unschedulable(self, queued: QueuedPod, rejectors: Rejectors, pod_scheduling_cycle: int) -> None:
        """A member goes back to its group, wherever that stands."""
        key = queued.pod.signature.pod_group
        if key is None:
            super().add_unschedulable(queued, rejectors, pod_scheduling_cycle)
            return
        queued.rejected_by = rejectors
        group = self.groups.get(key)
        if group and group.queue_name is IN_FLIGHT:
            group.returned.append(queued)
        elif self._take_back(queued):
            self._join(key, queued, FAILURE)

    def add_attempted_pod_group(self, group: QueuedPodGroup, result: str) -> None:
        """After a failure the group backs off, whatever has happened since. After a success the rest go on at once.

        Upstream: AddAttemptedPodGroupIfNeeded.
        """
        returned = {each.uid: each for each in group.returned if self._take_back(each)}
        group.members = returned | group.members
        group.returned = []
        if not group.members:
            del self.groups[group.key]
            return
        self._describe(group)
        if result == "scheduled":
            group.rejections = group.errors = group.backoff_expiration = 0
            if not returned:
                group.timestamp_ns = self._clock.now
        else:
            blamed = ("GangScheduling",) if result == "unschedulable" else ()
            self._count_failure(group, group.rejected_by.hint_map.rejectors(blamed))
        self._requeue(group, AFTER_BACKOFF, FAILURE)

    def _take_back(self, member: QueuedPod) -> bool:
        """Whether it is still pending."""
        del self.in_flight[member.uid]
        if not member.deleted:
            member.timestamp_ns = member.failed_ns = self._clock.now
            member.failed_cycle = member.cycle
            self.queued[member.uid] = member
        return not member.deleted

    # What the cluster does.

    def add(self, pod: Pod, label: str) -> None:
        key = pod.signature.pod_group
        if key is None:
            super().add(pod, label)
        elif pod.uid not in self.in_flight:
            member = self.queued[pod.uid] = QueuedPod(pod, self._clock.now, self._plugins.no_rejectors(pod))
            self._join(key, member, label)

    def _join(self, key: str, member: QueuedPod, label: str) -> None:
        """This changes neither the group's timestamp nor its backoff.

        Upstream: addPodGroupMember.
        """
        if key not in self.groups:
            self.groups[key] = QueuedPodGroup(key, member)
        group = self.groups[key]
        group.members[member.uid] = member
        member.queue_name = IN_FLIGHT  # in no queue yet, so that its next move is recorded
        if group.queue_name is IN_FLIGHT:
            member.queue_name = ACTIVE  # but in no heap, until the cycle ends
            self._moved((member.uid, self._clock.now, ACTIVE, label))
        elif len(group.members) == 1 or self._must_move(group, member.pod):
            self._requeue(group, AFTER_BACKOFF, label)
        else:
            self._follow(group, member, label)

    def _must_move(self, group: QueuedPodGroup, newcomer: Pod) -> bool:
        """Whether a new member lifts the group's gate, or brings one."""
        if group.queue_name is not GATED:
            return self._plugins.gating_plugin(newcomer) is not None
        if (listener := group.listener) is None:
            return False
        rejectors = listener.rejected_by
        heard = rejectors.is_pod_worth_requeuing(listener.pod, _POD_ADD, None, newcomer)
        return bool(heard) and self._plugins.gating_plugin(listener.pod) != rejectors.gate

    def delete(self, pod: Pod) -> None:
        """Upstream: deletePodGroupMember."""
        super().delete(pod)
        group = self.groups.get(pod.signature.pod_group or "")
        member = group.members.pop(pod.uid, None) if group else None
        if group is None or member is None or group.queue_name is IN_FLIGHT:
            return
        if not group.members:
            group.heap_item = None
            del self.groups[group.key]
            return
        self._describe(group)
        first = group.members[group.uid]
        if member is group.listener:
            group.listener = first
            self._gate(first, member.rejected_by.gate, _POD_ADD.label)
        elif group.queue_name is not GATED and self._plugins.gating_plugin(first.pod):
            self._requeue(group, AFTER_BACKOFF, _POD_ADD.label)

    def pod_group_came_or_went(self, key: str, label: str) -> None:
        """Upstream: AddPodGroup and DeletePodGroup."""
        group = self.groups.get(key)
        if group and group.queue_name is not IN_FLIGHT:
            group.rejections = group.errors = group.backoff_expiration = 0
            self._requeue(group, AFTER_BACKOFF, label)

    # How a group moves.

    def _requeue_with_strategy(
        self, queued: QueuedPod, strategy: QueueingStrategy, label: str, signal: bool = True
    ) -> None:
        """Whatever wakes or activates a member does so to its group."""
        key = queued.pod.signature.pod_group
        if key is None:
            super()._requeue_with_strategy(queued, strategy, label, signal)
        elif self.groups[key].queue_name is not IN_FLIGHT:
            self._requeue(self.groups[key], strategy, label)

    def _requeue(self, group: QueuedPodGroup, strategy: QueueingStrategy, label: str) -> None:
        self._take_out(group.listener or group)
        group.listener = None
        self._describe(group)
        group.sort_key = self._plugins.sort_key(group)
        if self._states[group.key].spec is None or self._gate_by_a_member(group, label):
            self._enter(group, GATED, label)
        elif strategy is AFTER_BACKOFF and group.backoff_expiration > self._clock.now:
            self._error_backoff.push(group, group.backoff_expiration)
            self._backoff_timer.tick_by(group.backoff_expiration - self.rules.backoff_slack)
            self._enter(group, BACKOFF, label)
        else:
            self._move_to_active(group, label)
            self._signal()

    def _describe(self, group: QueuedPodGroup) -> None:
        first = next(iter(group.members.values()))
        spec = self._states[group.key].spec
        group.uid = first.uid
        group.pod = replace(first.pod, priority=spec.priority) if spec else first.pod
        group.size = len(group.members)

    def _gate_by_a_member(self, group: QueuedPodGroup, label: str) -> bool:
        for member in group.members.values():
            if plugin := self._plugins.gating_plugin(member.pod):
                group.listener = member
                self._gate(member, plugin, label)
                return True
        return False

    def _move_to_active(self, queued: QueuedPod, label: str) -> None:
        if isinstance(queued, QueuedPodGroup):
            self._active.push(queued)
            self._enter(queued, ACTIVE, label)
        else:
            super()._move_to_active(queued, label)

    def _enter(self, group: QueuedPodGroup, queue_name: str, label: str) -> None:
        group.queue_name = queue_name
        for member in group.members.values():
            self._follow(group, member, label)

    def _follow(self, group: QueuedPodGroup, member: QueuedPod, label: str) -> None:
        member.sort_key = group.sort_key
        if group.listener:
            member.rejected_by = member.rejected_by.gated_by(group.listener.rejected_by.gate)
        if member.queue_name is not group.queue_name:
            member.queue_name = group.queue_name
            self._moved((member.uid, self._clock.now, group.queue_name, label))

    def _replace_pod(self, queued: QueuedPod, pod: Pod) -> None:
        if self._stands_for_itself(queued):
            super()._replace_pod(queued, pod)
        else:
            queued.pod = pod

    def _gated_flush_due(self, queued: QueuedPod) -> Nanoseconds | None:
        return super()._gated_flush_due(queued) if self._stands_for_itself(queued) else None

    def _stands_for_itself(self, queued: QueuedPod) -> bool:
        return queued.pod.signature.pod_group is None or queued in self._unschedulable.pods

    # Looking inside.

    def pods(self, queue_name: str) -> list[QueuedPod]:
        """A group is shown as its members."""
        pods: list[QueuedPod] = []
        for entry in super().pods(queue_name):
            pods += entry.in_order() if isinstance(entry, QueuedPodGroup) else [entry]
        if queue_name == GATED:
            for group in self.groups.values():
                if group.queue_name is GATED:
                    pods += [each for each in group.members.values() if each is not group.listener]
        return pods
