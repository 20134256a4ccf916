"""The unschedulable and gated pods, grouped so that a hint is asked once for all that are alike."""

from collections.abc import Callable

from workbench.events import Event
from workbench.objects.pod import Pod, Shape
from workbench.queue.entry import QueuedPod
from workbench.queue.hints import Rejectors, Wake, ask


class Sleepers:
    def __init__(self, *, share_hints: bool = True) -> None:
        self._share_hints = share_hints
        self._groups: dict[Rejectors, dict[Shape, dict[int, QueuedPod]]] = {}

    def add(self, entry: QueuedPod) -> None:
        try:
            self._groups[entry.rejectors][entry.pod.shape][entry.uid] = entry
        except KeyError:
            self._groups.setdefault(entry.rejectors, {})[entry.pod.shape] = {entry.uid: entry}

    def remove(self, entry: QueuedPod) -> None:
        shapes, shape = self._groups[entry.rejectors], entry.pod.shape
        alike = shapes[shape]
        del alike[entry.uid]
        if not alike:
            del shapes[shape]

    def roused(
        self, event: Event, old: object, new: object, reaches: Callable[[Pod], bool] | None
    ) -> list[tuple[int, Wake, QueuedPod]]:
        """The pods that the event wakes, oldest first. ``reaches`` must say the same of all pods of a shape."""
        woken: list[tuple[int, Wake, QueuedPod]] = []
        for rejectors, shapes in self._groups.items():
            if not (shapes and (listeners := rejectors.listeners(event))):
                continue
            for alike in shapes.values():
                sample = next(iter(alike.values())).pod
                if reaches and not reaches(sample):
                    continue
                if len(alike) > 1 and self._share_hints and all(each.shared(sample) for each in listeners):
                    if wake := ask(listeners, sample, old, new):
                        woken += [(uid, wake, entry) for uid, entry in alike.items()]
                    continue
                for uid, entry in alike.items():
                    if wake := ask(listeners, entry.pod, old, new):
                        woken.append((uid, wake, entry))
        woken.sort()
        return woken
