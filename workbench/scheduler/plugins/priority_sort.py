"""Higher priority first; among equals, whoever arrived or last failed earlier."""

from workbench.scheduler.framework.interface import Plugin, QueuedPod


class PrioritySort(Plugin):
    def sort_key(self, queued: QueuedPod) -> int:
        # One integer sorts as the pair would, and the heaps compare it in half the time.
        return queued.timestamp_ns - (queued.pod.priority << 64)
