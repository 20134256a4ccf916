"""The order of the active and backoff queues."""

from collections.abc import Callable, Hashable
from heapq import heappop, heappush, merge
from typing import Any, NamedTuple, TypeAlias, cast

from workbench.model.units import Nanoseconds
from workbench.scheduler.queue.queued_pod import QueuedPod

Item: TypeAlias = tuple[Any, ...]
"""A due time, a sort key, a uid and a pod."""


def _first(items: list[Item]) -> QueuedPod | None:
    """The pod at the top of a heap, once the items that are out of date are thrown away."""
    while items:
        item = items[0]
        queued: QueuedPod = item[-1]
        if queued.heap_item is item:
            return queued
        heappop(items)
    return None


def _in_order(items: list[Item]) -> list[QueuedPod]:
    return [item[-1] for item in sorted(items) if item[-1].heap_item is item]


class Heap:
    """Pods by when they are due, then by the queue sort, then by age. A pod leaves by losing its ``heap_item``."""

    def __init__(self) -> None:
        self.items: list[Item] = []

    def push(self, queued: QueuedPod, due: Nanoseconds = 0) -> None:
        """This takes the place of any item that the pod had."""
        item: Item = (due, queued.sort_key, queued.uid, queued)
        queued.heap_item = item
        heappush(self.items, item)

    def next_due(self) -> Nanoseconds | None:
        due: Nanoseconds | None = self.items[0][0] if _first(self.items) else None
        return due

    def pop(self) -> QueuedPod | None:
        """The first pod, whether it is due or not."""
        while self.items:
            item = heappop(self.items)
            queued: QueuedPod = item[-1]
            if queued.heap_item is item:
                queued.heap_item = None
                return queued
        return None

    def pop_due(self, time: Nanoseconds) -> list[QueuedPod]:
        """All that are due by this time, in order."""
        popped = []
        while (due := self.next_due()) is not None and due <= time:
            queued: QueuedPod = heappop(self.items)[-1]
            queued.heap_item = None
            popped.append(queued)
        return popped

    def in_order(self) -> list[QueuedPod]:
        """The pods, as they would leave now."""
        return _in_order(self.items)


class Ranking(NamedTuple):
    """A queue sort whose order changes while pods wait."""

    group: Callable[[QueuedPod], Hashable] | None
    """Without it, each pod is a group, and the group's key becomes its sort key."""
    keys: Callable[[list[QueuedPod]], list[Any]]
    """The keys, as of now, of the groups that these pods are the first of."""


class RankedHeap(Heap):
    """Each group is a heap too. Of the pods that are due first, a pop takes the first of the best group."""

    def __init__(self, ranking: Ranking) -> None:
        super().__init__()
        self._ranking = ranking
        self._groups: dict[Nanoseconds, dict[Hashable, list[Item]]] = {}

    def push(self, queued: QueuedPod, due: Nanoseconds = 0) -> None:
        super().push(queued, due)
        name = self._ranking.group(queued) if self._ranking.group else queued.uid
        group = self._groups.setdefault(due, {}).setdefault(name, [])
        heappush(group, cast(Item, queued.heap_item))

    def pop(self) -> QueuedPod | None:
        due = self.next_due()
        if due is None:
            return None
        groups = self._groups[due]
        firsts = [first for first in map(_first, groups.values()) if first]
        if len(firsts) < 0.9 * len(groups):
            self._groups[due] = {name: items for name, items in groups.items() if items}
        keys = self._ranking.keys(firsts)
        if self._ranking.group is None:
            for first, key in zip(firsts, keys, strict=True):
                first.sort_key = key
        _, _, queued = min(zip(keys, [first.uid for first in firsts], firsts, strict=True))
        queued.heap_item = None
        return queued

    def pop_due(self, time: Nanoseconds) -> list[QueuedPod]:
        self._groups = {due: groups for due, groups in self._groups.items() if due > time}
        return sorted(super().pop_due(time), key=lambda queued: (queued.backoff_expiration, queued))

    def in_order(self) -> list[QueuedPod]:
        """As they would leave if no key changed from one pop to the next."""
        pods: list[QueuedPod] = []
        for due in sorted(self._groups):
            groups = [_in_order(items) for items in self._groups[due].values()]
            pods += merge(*groups, key=lambda first: (self._ranking.keys([first]), first.uid))
        return pods
