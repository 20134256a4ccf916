"""Results that took a look at every node, kept for as long as what they read stays the same."""

from collections.abc import Collection, Hashable
from typing import Any, TypeVar

from workbench.model.node import Node

T = TypeVar("T")
_FIELDS = ("labels", "taints", "unschedulable", "images")


def one_label(key: str) -> str:
    """Names one label, where ``"labels"`` names all."""
    return f"labels.{key}"


class Bounded(dict[Any, T]):
    """A dict of results that can be worked out again. When it is full, it starts afresh."""

    __slots__ = ("limit",)

    def __init__(self, limit: int) -> None:
        self.limit = limit

    def keep(self, key: Hashable, value: T) -> T:
        if len(self) >= self.limit:
            self.clear()
        self[key] = value
        return value


class Memos:
    """Naming what a result reads saves a quarter of a run's time, where the nodes' other fields keep changing."""

    def __init__(self) -> None:
        self.of_anything: Bounded[Any] = Bounded(1024)
        """These last until any node or object changes."""
        self.of_nodes: Bounded[tuple[Any, Collection[str]]] = Bounded(1024)
        """Each with the fields and labels that it rests on, beside the nodes' names and allocatable."""

    def node_changed(self, old: Node, new: Node) -> None:
        changed = {name for name in _FIELDS if getattr(old, name) != getattr(new, name)}
        changed.update(one_label(key) for key, _ in old.labels.items() ^ new.labels.items())
        for key, (_, reads) in list(self.of_nodes.items()):
            if not changed.isdisjoint(reads):
                del self.of_nodes[key]
