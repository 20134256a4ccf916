"""Arrays with a row for each node, kept up to date as nodes and pods come and go."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workbench.objects.node import Node
from workbench.objects.pod import Pod

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
OfNode: TypeAlias = Callable[[Node], Any]
OfPod: TypeAlias = Callable[[Pod], int]

# Every column is updated on every change of a node, and perhaps of a pod, so their number is bounded.
_MOST_COLUMNS = 512
_MOST_SHAPES = 4096

GUARD: ContextVar[Callable[[Any], Any] | None] = ContextVar("guard", default=None)
"""Set while a user's plugin runs. A column's functions are called later too, and a fault is still its own."""


def zero(node: Node) -> int:
    return 0


def likeness(pod: Pod) -> Hashable:
    """Equal for pods that add the same to every column."""
    return (pod.shape,) if pod.terminating else pod.shape


class Column:
    """For each node, ``of_node(node)`` plus the sum of ``of_pod(pod)`` over its pods."""

    __slots__ = ("of_node", "of_pod", "read_only", "values")

    def __init__(self, of_node: OfNode, of_pod: OfPod | None, values: Array) -> None:
        self.of_node, self.of_pod = of_node, of_pod
        self.set(values)

    def set(self, values: Array) -> None:
        self.values, self.read_only = values, values.view()
        self.read_only.flags.writeable = False

    def cell(self, node: Node, pods: Iterable[Pod]) -> Array:
        return np.array([self.of_node(node) + sum(map(self.of_pod, pods)) if self.of_pod else self.of_node(node)])


class Columns:
    def __init__(self) -> None:
        self.by_key: dict[Hashable, Column] = {}
        self._weights: dict[Hashable, list[tuple[Column, int]]] = {}

    def create(
        self,
        key: Hashable,
        column: tuple[OfNode, OfPod | None],
        nodes: Sequence[Node],
        rows: Mapping[Any, int],
        alike: Iterable[Mapping[int, Pod]],
    ) -> Column:
        of_node, of_pod = column
        values: Array = np.zeros(len(nodes), np.int64)
        if nodes and of_node is not zero:
            values = np.array(list(map(of_node, nodes)), dtype=np.int64 if of_pod else None)
        if of_pod:
            for pods in alike:
                if weight := of_pod(next(iter(pods.values()))):
                    for pod in pods.values():
                        if pod.node_name in rows:
                            values[rows[pod.node_name]] += weight
        if len(self.by_key) >= _MOST_COLUMNS:
            self.clear()
        elif of_pod:
            self._weights.clear()
        created = self.by_key[key] = Column(of_node, of_pod, values)
        return created

    def clear(self) -> None:
        self.by_key.clear()
        self._weights.clear()

    def weights(self, pod: Pod) -> list[tuple[Column, int]]:
        """The columns that count this pod, and what it adds to each."""
        key = likeness(pod)
        if (found := self._weights.get(key)) is None:
            if len(self._weights) >= _MOST_SHAPES:
                self._weights.clear()
            weighed = ((column, int(column.of_pod(pod))) for column in self.by_key.values() if column.of_pod)
            found = self._weights[key] = [each for each in weighed if each[1]]
        return found

    def splice(self, row: int, drop: int, node: Node | None, pods: Iterable[Pod] = ()) -> None:
        """At ``row``, take out ``drop`` rows and put in one for ``node``."""
        for column in self.by_key.values():
            cell = column.cell(node, pods) if node else column.values[:0]
            column.set(np.concatenate([column.values[:row], cell, column.values[row + drop :]]))
