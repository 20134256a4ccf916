"""The unschedulable and gated pods, grouped so that a hint is asked once for all that are alike."""

from collections.abc import Callable
from operator import itemgetter

from workbench.model.events import Event
from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.queue.entry import QueuedPod
from workbench.scheduler.queue.hints import Rejectors, Wake, ask

_UID = itemgetter(0)


class Sleepers:
    def __init__(self, *, share_hints: bool = True) -> None:
        self._share_hints = share_hints
        self._groups: dict[Rejectors, dict[PodSignature, dict[int, QueuedPod]]] = {}

    def add(self, entry: QueuedPod) -> None:
        try:
            self._groups[entry.rejectors][entry.pod.signature][entry.uid] = entry
        except KeyError:
            self._groups.setdefault(entry.rejectors, {})[entry.pod.signature] = {entry.uid: entry}

    def remove(self, entry: QueuedPod) -> None:
        signatures, signature = self._groups[entry.rejectors], entry.pod.signature
        alike = signatures[signature]
        del alike[entry.uid]
        if not alike:
            del signatures[signature]

    def take_roused(
        self, event: Event, old: object, new: object, reaches: Callable[[Pod], bool] | None, but: int
    ) -> list[tuple[int, Wake, QueuedPod]]:
        """Take out the pods that the event wakes, oldest first. ``reaches`` must treat a signature alike."""
        woken: list[tuple[int, Wake, QueuedPod]] = []
        for rejectors, signatures in self._groups.items():
            if not (signatures and (listeners := rejectors.listeners(event))):
                continue
            questions = [each.shared for each in listeners if each.shared]
            for signature, alike in list(signatures.items()):
                sample = next(iter(alike.values())).pod
                if reaches and not reaches(sample):
                    continue
                if self._share_hints and but not in alike and (not questions or _all_say(questions, sample)):
                    if wake := ask(listeners, sample, old, new):
                        del signatures[signature]
                        for uid, entry in alike.items():
                            woken.append((uid, wake, entry))
                    continue
                for uid, entry in list(alike.items()):
                    if uid != but and (wake := ask(listeners, entry.pod, old, new)):
                        woken.append((uid, wake, entry))
                        self.remove(entry)
        woken.sort(key=_UID)
        return woken


def _all_say(questions: list[Callable[[Pod], bool]], pod: Pod) -> bool:
    return all(question(pod) for question in questions)
