"""Evicts the victims that a PostFilter plugin has chosen."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.client import Client
from workbench.scheduler.environment import CLEAR_NOMINATION, SCHEDULER, Clock, Process
from workbench.scheduler.framework.status import PluginFailure, Status
from workbench.scheduler.framework.waiting_pods import WaitingPods
from workbench.scheduler.queue.queued_pod import GATED
from workbench.scheduler.queue.scheduling_queue import SchedulingQueue
from workbench.scheduler.settings import CyclePolicy


@dataclass
class Evictor:
    """Upstream: framework/preemption, Evaluator's prepareCandidate and prepareCandidateAsync."""

    policy: CyclePolicy
    cache: Cache
    queue: SchedulingQueue
    waiting_pods: WaitingPods
    client: Client
    clock: Clock
    preempting: set[int] = field(default_factory=set)
    """The uids of the pods whose victims are being evicted in the background."""
    in_pre_bind: dict[int, Callable[[PluginFailure], object]] = field(default_factory=dict)
    """By uid: how to cancel the binding cycle of a pod that a PreBind plugin is working for."""
    last_victims: dict[int, int] = field(default_factory=dict)
    """By the uid of a victim whose calls are under way: that of the preemptor which is gated until they return."""

    def preempt(self, pod: Pod, node: str, victims: Sequence[Pod], plugin: str) -> Generator[Nanoseconds, None, int]:
        """Clear the node of the victims and of lower nominations. This gives the number of API calls."""
        if self.policy.skip_terminating_victims and victims:
            victims = [each for each in victims if not each.terminating]
            if not victims and self.policy.async_preemption:
                return 0
        bound = [each for each in victims if not self._stop_in_memory(each, plugin)]
        outranked = [each for each in self.cache.nominees_on.get(node, {}).values() if each.priority < pod.priority]
        if self.policy.async_preemption:
            self.preempting.add(pod.uid)
            self.clock.spawn(self._in_background(pod, bound, outranked), background=False, owner=SCHEDULER)
        else:
            yield from self._evict(bound)
            yield from self._clear_nominations(outranked)
        return len(self._unmarked(bound)) + len(bound) + len(outranked)

    def _stop_in_memory(self, victim: Pod, plugin: str) -> bool:
        """Whether the victim was not bound yet, and has gone back to the queue with no call."""
        if not self.policy.preempt_in_memory:
            return self.waiting_pods.reject(victim.uid, plugin, Status.unschedulable("preempted"))
        if cancel := self.in_pre_bind.pop(victim.uid, None):
            cancel(PluginFailure("PreBind", "", Status.error("preempted")))
            return True
        return self.waiting_pods.reject(victim.uid, plugin, Status.error("preempted"))

    def _in_background(self, pod: Pod, victims: Sequence[Pod], outranked: Sequence[Pod]) -> Process:
        yield from self._clear_nominations(outranked)
        not_found = yield from self._evict(victims[:-1])
        # The last victim's deletion must be able to wake the pod, so the gate opens before the watch shows it.
        if self.policy.gate_until_evicted and victims and self._is_staying(victims[-1]):
            self.last_victims[victims[-1].uid] = pod.uid
            yield from self._evict(victims[-1:])
            self.last_victims.pop(victims[-1].uid, None)
            self.preempting.discard(pod.uid)
        else:
            self.preempting.discard(pod.uid)
            if (yield from self._evict(victims[-1:])):
                not_found = True
        # Upstream activates the pod after any failed call. One that is not gated has heard of the deletion itself.
        queued = self.queue.queued.get(pod.uid)
        if not_found and self.policy.gone_victim_activates and queued and queued.queue_name is GATED:
            self.queue.activate([pod])

    def _is_staying(self, victim: Pod) -> bool:
        """Whether the watch has yet to show it as terminating or gone.

        Upstream: IsPodRunningPreemption.
        """
        known = self.cache.known.get(victim.uid)
        return known is not None and not known.terminating

    def on_pod(self, old: Pod | None, new: Pod | None) -> None:
        """The last victim may leave of its own accord, before its calls return."""
        if old and old.uid in self.last_victims and (new is None or new.terminating):
            self.preempting.discard(self.last_victims.pop(old.uid))

    def _evict(self, victims: Sequence[Pod]) -> Generator[Nanoseconds, None, bool]:
        """The victims' calls run side by side. One that is leaving already is marked and deleted all the same.

        This gives whether a victim that was to be marked was not found.
        """
        not_found = False
        if unmarked := self._unmarked(victims):
            yield max(self.client.call() for _ in unmarked)
            for victim in unmarked:
                not_found |= victim.uid not in self.client.api.pods
                self.client.api.touch(victim)
        if victims:
            yield max(self.client.call() for _ in victims)
            for victim in victims:
                self.client.api.terminate(victim, "preempted")
        return not_found

    def _unmarked(self, victims: Sequence[Pod]) -> list[Pod]:
        return [each for each in victims if self.policy.mark_victims and not each.preempted]

    def _clear_nominations(self, pods: Iterable[Pod]) -> Process:
        for pod in pods:
            yield self.client.call()
            self.client.api.patch_pod_status(pod, None, CLEAR_NOMINATION, notify=True)
