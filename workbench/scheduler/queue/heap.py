"""The order of the active and backoff queues."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

from workbench.model.units import Nanoseconds
from workbench.scheduler.queue.queued_pod import QueuedPod


class Heap:
    """Pods by when they are due, then by the queue sort, then by age.

    A pod leaves by losing its ``heap_item``, which is thrown away when it comes to the top.
    With a ``fresh_key``, the pods that are due first are sorted anew at each pop.
    """

    def __init__(self, fresh_key: Callable[[QueuedPod], Any] | None = None) -> None:
        self.items: list[tuple[Any, ...]] = []
        """Each is a due time, a sort key, a uid and a pod."""
        self._fresh_key = fresh_key

    def push(self, queued: QueuedPod, due: Nanoseconds = 0) -> None:
        """This takes the place of any item that the pod had."""
        item: tuple[Any, ...] = (due, queued.sort_key, queued.uid, queued)
        queued.heap_item = item
        heappush(self.items, item)

    def next_due(self) -> Nanoseconds | None:
        while self.items:
            item = self.items[0]
            due: Nanoseconds = item[0]
            if item[-1].heap_item is item:
                return due
            heappop(self.items)
        return None

    def pop(self) -> QueuedPod | None:
        """The first pod, whether it is due or not."""
        if self._fresh_key and (due := self.next_due()) is not None:
            for each in self.pop_due(due):
                each.sort_key = self._fresh_key(each)
                self.push(each, due)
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
        items = []
        for item in self.items:
            due, key, uid, queued = item
            if queued.heap_item is item:
                items.append((due, self._fresh_key(queued) if self._fresh_key else key, uid, queued))
        return [queued for _, _, _, queued in sorted(items)]
