"""Higher priority first; among equals, whoever arrived or last failed earlier."""

from workbench.framework.plugin import BuiltIn
from workbench.queue.entry import QueuedPod


class PrioritySort(BuiltIn):
    def sort_key(self, queued: QueuedPod) -> tuple[int, int]:
        return -queued.pod.priority, queued.timestamp_ns
