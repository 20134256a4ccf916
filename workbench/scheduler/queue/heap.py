"""The order of the active and backoff queues."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

from workbench.model.units import Nanoseconds
from workbench.scheduler.queue.entry import QueuedPod


class Heap:
    """Pods by when they are due, then by the queue sort, then by age.

    A pod leaves by losing its ``slot``; its item is thrown away when it comes to the top.
    """

    def __init__(self, fresh_key: Callable[[QueuedPod], Any] | None = None) -> None:
        self.items: list[tuple[Nanoseconds, Any, int, QueuedPod]] = []
        self._fresh_key = fresh_key

    def push(self, entry: QueuedPod, due: Nanoseconds = 0) -> None:
        entry.slot = item = (due, entry.key, entry.uid, entry)
        heappush(self.items, item)

    def next_due(self) -> Nanoseconds | None:
        items = self.items
        while items and items[0][3].slot is not items[0]:
            heappop(items)
        return items[0][0] if items else None

    def pop(self) -> QueuedPod | None:
        items = self.items
        if self._fresh_key and (due := self.next_due()) is not None:
            for entry in self.pop_due(due):
                entry.key = self._fresh_key(entry)
                self.push(entry, due)
        while items:
            item = heappop(items)
            entry = item[3]
            if entry.slot is item:
                entry.slot = None
                return entry
        return None

    def pop_due(self, time: Nanoseconds) -> list[QueuedPod]:
        entries = []
        while (due := self.next_due()) is not None and due <= time:
            entries.append(heappop(self.items)[3])
            entries[-1].slot = None
        return entries

    def in_order(self) -> list[QueuedPod]:
        key = self._fresh_key or (lambda entry: entry.key)
        live = ((item[0], key(item[3]), *item[2:]) for item in self.items if item[3].slot is item)
        return [item[3] for item in sorted(live)]
