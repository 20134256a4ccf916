"""The unschedulable and gated pods."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from workbench.model.events import Event
from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.cache.promises import Narrowed
from workbench.scheduler.queue.hints import QueueingStrategy, Rejectors, ask
from workbench.scheduler.queue.queued_pod import QueuedPod

PreCheck: TypeAlias = Callable[[QueuedPod], bool]
"""Whether an event reaches a pod at all. It must say the same of pods with equal signatures and rejectors."""


class UnschedulablePods:
    """They are grouped by rejectors and signature, so that a hint is asked once for a whole group.

    Upstream: unschedulable_pods.go.
    """

    def __init__(self, by_uid: Mapping[int, QueuedPod]) -> None:
        self._by_uid = by_uid
        self.pods: dict[QueuedPod, dict[QueuedPod, None]] = {}
        """Each with its group, the longest stay first."""
        self._groups: defaultdict[Rejectors, defaultdict[PodSignature, dict[QueuedPod, None]]]
        self._groups = defaultdict(lambda: defaultdict(dict))

    def add(self, queued: QueuedPod) -> None:
        group = self.pods[queued] = self._groups[queued.rejected_by][queued.pod.signature]
        group[queued] = None

    def remove(self, queued: QueuedPod) -> None:
        del self.pods.pop(queued)[queued]

    def regroup(self, queued: QueuedPod) -> None:
        """Its signature may have changed. Its stay goes on."""
        del self.pods[queued][queued]
        self.add(queued)

    def worth_requeuing(
        self, event: Event, old: object, new: object, pre_check: PreCheck | None
    ) -> dict[QueuedPod, QueueingStrategy]:
        """The pods that their rejectors' hints would wake."""
        hinted: dict[QueuedPod, QueueingStrategy] = {}
        for rejectors, groups in self._groups.items():
            if not (groups and (hints := rejectors.hints_for(event))):
                continue
            conditions = [each.is_shared for each in hints if each.is_shared]
            for signature, group in list(groups.items()):
                first = next(iter(group), None)
                if first is None:
                    del groups[signature]
                elif pre_check and not pre_check(first):
                    continue
                elif conditions and not all(is_shared(first.pod) for is_shared in conditions):
                    concerned: Iterable[QueuedPod] = group
                    if len(hints) == 1 and isinstance(hint := hints[0].hint, Narrowed):
                        concerned = self._among(group, hint.whom(first.pod, rejectors.gate, old, new))
                    for queued in concerned:
                        if strategy := ask(hints, queued.pod, old, new):
                            hinted[queued] = strategy
                elif strategy := ask(hints, first.pod, old, new):
                    for queued in group:
                        hinted[queued] = strategy
        return hinted

    def _among(self, group: dict[QueuedPod, None], pods: list[Pod] | None) -> Iterable[QueuedPod]:
        if pods is None:
            return group
        return [self._by_uid[pod.uid] for pod in pods if self._by_uid.get(pod.uid) in group]
