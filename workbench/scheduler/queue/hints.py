"""Queueing hints: the plugins that refused a pod say whether an event is worth another attempt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Final, NamedTuple

from workbench.model.events import Event, Hint, On
from workbench.model.pod import Pod


class QueueingStrategy(IntEnum):
    """What becomes of an unschedulable pod. A greater one is more urgent.

    Upstream: scheduling_queue.go, queueingStrategy.
    """

    SKIP = 0
    """It stays."""
    AFTER_BACKOFF = 1
    """It goes to the backoff queue or, if its backoff is over, to the active queue."""
    IMMEDIATELY = 2
    """It goes to the active queue."""


SKIP: Final = QueueingStrategy.SKIP
AFTER_BACKOFF: Final = QueueingStrategy.AFTER_BACKOFF
IMMEDIATELY: Final = QueueingStrategy.IMMEDIATELY


class Registration(NamedTuple):
    """The events of one plugin."""

    events: Sequence[On]
    shares_hints: Callable[[Pod], bool]
    """Whether its hints say the same of all pods with this one's signature."""


class QueueingHintFunction(NamedTuple):
    """Upstream: scheduling_queue.go, QueueingHintFunction."""

    hint: Hint | None
    strategy: QueueingStrategy
    """If the hint says yes, or there is none."""
    is_shared: Callable[[Pod], bool] | None = None


class QueueingHintMap:
    """The events that each plugin of one profile has registered. Without ``filtering``, any event wakes any pod.

    With ``gate_filters``, a gated pod hears only of the events that its gating plugin has registered.
    """

    def __init__(
        self, registrations: Mapping[str, Registration], *, filtering: bool, gate_filters: bool = True
    ) -> None:
        self.gate_filters = gate_filters
        self.registrations = registrations
        self.filtering = filtering
        self._interned: dict[object, Rejectors] = {}
        self.no_rejectors = self.rejectors(())

    def rejectors(self, names: tuple[str, ...], pending: tuple[str, ...] = (), gate: str = "") -> "Rejectors":
        """``pending`` are those that said Pending, and ``gate`` is the PreEnqueue plugin that holds the pod."""
        key = names, pending, gate
        if key not in self._interned:
            tidy = tuple(sorted(set(names))), tuple(sorted(set(pending))), gate
            self._interned[key] = self._interned.setdefault(tidy, Rejectors(self, *tidy))
        return self._interned[key]

    def registered(self, plugin: str, event: Event) -> list[On]:
        registration = self.registrations.get(plugin)
        return [on for on in registration.events if on.matches(event)] if registration else []


class Rejectors:
    """The names of the plugins that refused a pod's last attempt. Equal sets are one object.

    Upstream: QueuedPodInfo's UnschedulablePlugins, PendingPlugins and GatingPlugin.
    """

    def __init__(self, hint_map: QueueingHintMap, names: tuple[str, ...], pending: tuple[str, ...], gate: str) -> None:
        self.hint_map = hint_map
        self.names = names
        self.pending = pending
        self.gate = gate
        self._hints: dict[Event, list[QueueingHintFunction]] = {}

    def __repr__(self) -> str:
        return f"Rejectors({', '.join(self.names)})"

    def gated_by(self, plugin: str) -> "Rejectors":
        return self.hint_map.rejectors((*self.names, plugin), self.pending, plugin)

    def is_pod_worth_requeuing(self, pod: Pod, event: Event, old: object, new: object) -> QueueingStrategy:
        """Ask the plugins that refused the pod whether the event could help it.

        Upstream: scheduling_queue.go, isPodWorthRequeuing.
        """
        return ask(self.hints_for(event), pod, old, new)

    def hints_for(self, event: Event) -> list[QueueingHintFunction]:
        """The hints to ask about this event, the most urgent first."""
        if event not in self._hints:
            self._hints[event] = sorted(self._find_hints(event), key=lambda each: -each.strategy)
        return self._hints[event]

    def _find_hints(self, event: Event) -> Iterator[QueueingHintFunction]:
        hint_map = self.hint_map
        if not (self.names and hint_map.filtering):
            yield QueueingHintFunction(None, AFTER_BACKOFF)
        elif not (self.gate and hint_map.gate_filters) or hint_map.registered(self.gate, event):
            for name in self.names:
                strategy = IMMEDIATELY if name in self.pending else AFTER_BACKOFF
                for on in hint_map.registered(name, event):
                    yield QueueingHintFunction(on.hint, strategy, on.hint and hint_map.registrations[name].shares_hints)


def ask(hints: Sequence[QueueingHintFunction], pod: Pod, old: object, new: object) -> QueueingStrategy:
    """The strategy of the first hint that says yes."""
    for hint, strategy, _ in hints:
        if hint is None or hint(pod, old, new):
            return strategy
    return SKIP
