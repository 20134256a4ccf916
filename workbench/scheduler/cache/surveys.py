"""Results that took a look at every node, kept for as long as what they read of the nodes stays the same."""

from collections.abc import Collection, Hashable
from typing import Any, TypeVar

from workbench.model.node import Node

T = TypeVar("T")
_MOST_SURVEYS = 1024
_FIELDS = ("labels", "taints", "unschedulable", "images")


def one_label(key: str) -> str:
    """Names one label, where ``"labels"`` names all."""
    return f"labels.{key}"


class Surveys:
    def __init__(self) -> None:
        self.values: dict[Hashable, Any] = {}
        self._reads: dict[Hashable, Collection[str]] = {}

    def keep(self, key: Hashable, value: T, reads: Collection[str]) -> T:
        """``reads`` names the fields and labels that the value rests on, beside the nodes' names and allocatable."""
        if len(self.values) >= _MOST_SURVEYS:
            self.clear()
        self.values[key], self._reads[key] = value, reads
        return value

    def clear(self) -> None:
        self.values.clear()
        self._reads.clear()

    def node_changed(self, old: Node, new: Node) -> None:
        changed = {name for name in _FIELDS if getattr(old, name) != getattr(new, name)}
        changed.update(one_label(key) for key, _ in old.labels.items() ^ new.labels.items())
        for key in [key for key, reads in self._reads.items() if not changed.isdisjoint(reads)]:
            del self.values[key], self._reads[key]
