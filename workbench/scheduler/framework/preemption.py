"""Evicts the victims that a PostFilter plugin has chosen."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.client import Client
from workbench.scheduler.environment import CLEAR_NOMINATION, SCHEDULER, Clock, Process
from workbench.scheduler.framework.status import Status
from workbench.scheduler.framework.waiting_pods import WaitingPods
from workbench.scheduler.settings import CyclePolicy


@dataclass
class Evictor:
    """Upstream: framework/preemption, Evaluator's prepareCandidate and prepareCandidateAsync."""

    policy: CyclePolicy
    cache: Cache
    waiting_pods: WaitingPods
    client: Client
    clock: Clock
    preempting: set[int] = field(default_factory=set)
    """The uids of the pods whose victims are being evicted in the background."""

    def preempt(self, pod: Pod, node: str, victims: Sequence[Pod], plugin: str) -> Generator[Nanoseconds, None, int]:
        """Clear the node of the victims and of lower nominations. This gives the number of API calls."""
        rejection = Status.unschedulable("preempted")
        bound = [each for each in victims if not self.waiting_pods.reject(each.uid, plugin, rejection)]
        outranked = [each for each in self.cache.nominees_on.get(node, {}).values() if each.priority < pod.priority]
        if self.policy.async_preemption:
            self.preempting.add(pod.uid)
            self.clock.spawn(self._in_background(pod, bound, outranked), background=False, owner=SCHEDULER)
        else:
            yield from self._evict(bound)
            yield from self._clear_nominations(outranked)
        return len(self._unmarked(bound)) + len(bound) + len(outranked)

    def _in_background(self, pod: Pod, victims: Sequence[Pod], outranked: Sequence[Pod]) -> Process:
        yield from self._clear_nominations(outranked)
        yield from self._evict(victims[:-1])
        # The last victim's deletion must be able to wake the pod, so the gate opens before it.
        self.preempting.discard(pod.uid)
        yield from self._evict(victims[-1:])

    def _evict(self, victims: Sequence[Pod]) -> Process:
        """The victims' calls run side by side. One that is leaving already is marked and deleted all the same."""
        if unmarked := self._unmarked(victims):
            yield max(self.client.call() for _ in unmarked)
            for victim in unmarked:
                self.client.api.touch(victim)
        if victims:
            yield max(self.client.call() for _ in victims)
            for victim in victims:
                self.client.api.terminate(victim, "preempted")

    def _unmarked(self, victims: Sequence[Pod]) -> list[Pod]:
        return [each for each in victims if self.policy.mark_victims and not each.preempted]

    def _clear_nominations(self, pods: Iterable[Pod]) -> Process:
        for pod in pods:
            yield self.client.call()
            self.client.api.patch_pod_status(pod, None, CLEAR_NOMINATION, notify=True)
