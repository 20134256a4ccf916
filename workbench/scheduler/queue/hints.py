"""Who wakes on an event: a sleeping pod is judged by the plugins that refused it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from workbench.model.events import Event, Hint, On
from workbench.model.pod import Pod

Wake: TypeAlias = int
"""What an event does to a sleeping pod. A greater one is more urgent."""
STAY, AFTER_BACKOFF, AT_ONCE = 0, 1, 2


class Listener(NamedTuple):
    hint: Hint | None
    wake: Wake
    shared: Callable[[Pod], bool] | None
    """Whether the hint says the same of every pod of this one's signature. None if it always does."""


_ANYONE = (Listener(None, AFTER_BACKOFF, None),)


class Registry:
    """The events that each plugin of one profile has registered."""

    def __init__(
        self, events: Mapping[str, Sequence[On]], shared: Mapping[str, Callable[[Pod], bool]], *, filtering: bool
    ) -> None:
        self.events, self.shared, self.filtering = events, shared, filtering
        self._interned: dict[object, Rejectors] = {}
        self.nobody = self.rejectors(())

    def rejectors(self, names: tuple[str, ...], pending: tuple[str, ...] = (), gate: str = "") -> "Rejectors":
        key = names, pending, gate
        if key not in self._interned:
            tidy = tuple(sorted(set(names))), tuple(sorted(set(pending))), gate
            self._interned[key] = self._interned.setdefault(tidy, Rejectors(self, *tidy))
        return self._interned[key]

    def registers(self, plugin: str, event: Event) -> list[On]:
        return [on for on in self.events.get(plugin, ()) if on.matches(event)]


class Rejectors:
    """The plugins that refused a pod's last attempt. Equal sets are one object."""

    __slots__ = ("_listeners", "gate", "label", "names", "pending", "registry")

    def __init__(self, registry: Registry, names: tuple[str, ...], pending: tuple[str, ...], gate: str) -> None:
        self.registry, self.names, self.pending, self.gate = registry, names, pending, gate
        self.label = ",".join(names)
        self._listeners: dict[Event, Sequence[Listener]] = {}

    def gated_by(self, plugin: str) -> "Rejectors":
        return self.registry.rejectors((*self.names, plugin), self.pending, plugin)

    def listeners(self, event: Event) -> Sequence[Listener]:
        """The hints to ask about this event, the most urgent first."""
        if event not in self._listeners:
            self._listeners[event] = self._find(event)
        return self._listeners[event]

    def _find(self, event: Event) -> Sequence[Listener]:
        registry = self.registry
        if not (self.names and registry.filtering):
            return _ANYONE
        if self.gate and not registry.registers(self.gate, event):
            return ()
        found = (
            Listener(on.hint, AT_ONCE if name in self.pending else AFTER_BACKOFF, on.hint and registry.shared.get(name))
            for name in self.names
            for on in registry.registers(name, event)
        )
        return sorted(found, key=lambda listener: -listener.wake)

    def judge(self, pod: Pod, event: Event, old: object, new: object) -> Wake:
        return ask(self.listeners(event), pod, old, new)


def ask(listeners: Sequence[Listener], pod: Pod, old: object, new: object) -> Wake:
    for hint, wake, _ in listeners:
        if hint is None or hint(pod, old, new):
            return wake
    return STAY
