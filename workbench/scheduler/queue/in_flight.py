"""What becomes of an event that arrives while a pod is being tried.

The attempt judged the cluster as it was before the event, so the pod may fail for a reason that no longer holds.
"""

from typing import Any

from workbench.model.events import Event
from workbench.scheduler.queue.entry import QueuedPod
from workbench.scheduler.queue.hints import AFTER_BACKOFF, AT_ONCE, STAY, Wake


class InFlightRule:
    """No rule: such events are lost."""

    def popped(self, entry: QueuedPod) -> None:
        pass

    def saw(self, event: Event, old: object, new: object) -> None:
        pass

    def verdict(self, entry: QueuedPod, failed_at: int) -> Wake:
        return STAY


class Flag(InFlightRule):
    """One flag for all pods, which the next pop clears even if a requeue is still under way."""

    raised = False

    def popped(self, entry: QueuedPod) -> None:
        self.raised = False

    def saw(self, event: Event, old: object, new: object) -> None:
        self.raised = True

    def verdict(self, entry: QueuedPod, failed_at: int) -> Wake:
        return AT_ONCE if self.raised else STAY


class Counter(InFlightRule):
    """Any event since the latest pop before the failure requeues the pod, relevant or not."""

    cycle, moved_in = 0, -1

    def popped(self, entry: QueuedPod) -> None:
        self.cycle = entry.cycle

    def saw(self, event: Event, old: object, new: object) -> None:
        self.moved_in = self.cycle

    def verdict(self, entry: QueuedPod, failed_at: int) -> Wake:
        return AFTER_BACKOFF if self.moved_in >= failed_at else STAY


class Log(InFlightRule):
    """The pod's new rejectors judge each event since its own pop."""

    def __init__(self) -> None:
        # A chain of [event, old, new, next]. A pod in flight holds its end; links that nobody holds are freed.
        self._end: list[Any] = []

    def popped(self, entry: QueuedPod) -> None:
        entry.mark = self._end

    def saw(self, event: Event, old: object, new: object) -> None:
        link, self._end = self._end, []
        link += event, old, new, self._end

    def verdict(self, entry: QueuedPod, failed_at: int) -> Wake:
        wake, link = AFTER_BACKOFF if entry.activated else STAY, entry.mark
        while link:
            event, old, new, link = link
            wake = max(wake, entry.rejectors.judge(entry.pod, event, old, new))
        return wake


RULES: dict[str, type[InFlightRule]] = {"none": InFlightRule, "flag": Flag, "counter": Counter, "log": Log}
