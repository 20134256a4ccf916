"""Arrays with a row for each node, kept up to date as nodes and pods come and go."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, SupportsInt, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.cache.promises import Tagged
from workbench.scheduler.cache.rows import Rows
from workbench.scheduler.cache.summaries import Limit, Limits, Totals
from workbench.scheduler.cache.tags import tags_of

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
OfNode: TypeAlias = Callable[[Node], Any]
OfPod: TypeAlias = Callable[[Pod], Any]
"""It gives a whole number or a boolean, perhaps NumPy's."""

# Every column is updated on every change of a node, and perhaps of a pod, so their number is bounded.
_MOST_COLUMNS = 512
_MOST_SIGNATURES = 4096
_MOST_TOTALS = 8
_FEW_PODS = 256

GUARD: ContextVar[Callable[[Any], Any] | None] = ContextVar("guard", default=None)
"""Set while a user's plugin runs. A column's functions are called later too, and a fault is still its own."""


def zero(node: Node) -> int:
    return 0


def coded(of_node: Callable[[Node], Hashable]) -> OfNode:
    """A number for each value, and 0 for None. NumPy can then group nodes without another look at each."""
    codes: dict[Hashable, int] = {None: 0}
    return lambda node: codes.setdefault(of_node(node), len(codes))


def wrapped(number: SupportsInt) -> int:
    """As a sum of 64 bits overflows, here and upstream."""
    return (int(number) + 2**63) % 2**64 - 2**63


class Column:
    """For each node, ``of_node(node)`` plus the sum of ``of_pod(pod)`` over its pods."""

    def __init__(self, of_node: OfNode, of_pod: OfPod | None, values: Array) -> None:
        self.of_node = of_node
        self.of_pod = of_pod
        self.set(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.of_node, self.of_pod, self.values)  # a memoryview cannot be copied

    def set(self, values: Array) -> None:
        self.values = values
        self.read_only = values.view()
        self.read_only.flags.writeable = False
        if self.of_pod:  # only pods change single cells
            self.cells = values.data  # several times quicker than NumPy for one cell
            self.watched = False
            """Whether it has a floor or any summary."""
            self.floor = -(2**63)
            """No cell is lower."""
            self.highest_limit = -(2**63)
            self.limits = Limits()
            self.totals: dict[int, Totals] = {}

    def cell(self, node: Node, pods: Iterable[Pod]) -> Array:
        value = self.of_node(node)
        return np.array([wrapped(value + sum(map(self.of_pod, pods))) if self.of_pod else value])

    def splice(self, row: int, drop: int, cells: Array) -> None:
        self.set(np.concatenate([self.values[:row], cells, self.values[row + drop :]]))

    def limit(self, amount: int, *, under: bool) -> Limit:
        self.watched = True
        self.highest_limit = max(self.highest_limit, amount)
        if under and len(self.values):
            self.floor = self.values.item(self.values.argmin())
        return self.limits.add(self.values, amount, under=under)

    def summed(self, groups: Array, size: int) -> Array:
        # The totals keep their groups alive, so the id stays theirs.
        if (found := self.totals.get(id(groups))) is None:
            if len(self.totals) >= _MOST_TOTALS:
                self.totals.clear()
            found = self.totals[id(groups)] = Totals(self.values, groups, size)
            self.watched = True
        return found.values


class Columns:
    def __init__(self) -> None:
        self.by_key: dict[Hashable, Column] = {}
        self._counting: defaultdict[Hashable, list[Column]] = defaultdict(list)
        """The columns that count pods, by their tag or None."""
        self._weights: dict[Hashable, list[tuple[Column, int]]] = {}
        self._weighed: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        """The keys of the weights by tag, once any column has a tag."""

    def create(self, key: Hashable, created: Column, rows: Rows, classes: Iterable[Mapping[int, Pod]]) -> Column:
        """``created`` holds the nodes' part so far."""
        if len(self.by_key) >= _MOST_COLUMNS:
            self._drop_small()
            if len(self.by_key) >= _MOST_COLUMNS // 2:
                self.clear()
        if of_pod := created.of_pod:
            for pods in classes:
                if weight := int(of_pod(next(iter(pods.values())))):
                    for pod in pods.values():
                        if (row := rows.get(pod.node_name)) is not None:
                            created.values[row] = wrapped(created.values.item(row) + weight)
            tag = of_pod.tag if isinstance(of_pod, Tagged) else None
            self._forget_weights(tag if self._has_tags() else None)
            self._counting[tag].append(created)
        self.by_key[key] = created
        return created

    def clear(self) -> None:
        self.by_key.clear()
        self._counting.clear()
        self._forget_weights(None)

    def _has_tags(self) -> bool:
        return len(self._counting) > (None in self._counting)

    def _forget_weights(self, tag: Hashable) -> None:
        """Of the pods with this tag, or of all."""
        if tag is None:
            self._weights.clear()
            self._weighed.clear()
        for key in self._weighed.pop(tag, ()):
            self._weights.pop(key, None)

    def weights(self, pod: Pod) -> list[tuple[Column, int]]:
        """The columns that count this pod, and what it adds to each."""
        key = pod.signature, pod.terminating
        if (found := self._weights.get(key)) is None:
            if len(self._weights) >= _MOST_SIGNATURES:
                self._forget_weights(None)
            columns = self._counting[None]
            for tag in tags_of(pod.signature) if self._has_tags() else ():
                columns = columns + self._counting.get(tag, [])
                self._weighed[tag].add(key)
            found = self._weights[key] = [
                (column, weight) for column in columns if column.of_pod and (weight := int(column.of_pod(pod)))
            ]
        return found

    def add(self, pod: Pod, sign: int, row: int) -> None:
        for column, weight in self.weights(pod):
            cells = column.cells
            before = cells[row]
            after = before + sign * weight
            try:
                cells[row] = after
            except ValueError:
                after = cells[row] = wrapped(after)
            if column.watched:
                if after < column.floor:
                    column.floor = after
                if after < column.highest_limit or before < column.highest_limit:
                    column.limits.move(row, before, after)
                if column.totals:
                    for totals in column.totals.values():
                        totals.add(row, after - before)

    def splice(self, row: int, drop: int, node: Node | None, pods: Iterable[Pod] = ()) -> None:
        """At ``row``, take out ``drop`` rows and put in one for ``node``."""
        self._drop_small()
        for column in self.by_key.values():
            column.splice(row, drop, column.cell(node, pods) if node else column.values[:0])

    def _drop_small(self) -> None:
        """A column that finds its few pods by tag is quicker to make again than to keep up to date.

        Where a pool grows for 1,000 Deployments, this makes the run twice as quick.
        """
        for key, column in list(self.by_key.items()):
            of_pod = column.of_pod
            if isinstance(of_pod, Tagged) and column.of_node is zero and column.values.sum() < _FEW_PODS:
                del self.by_key[key]
                self._counting[of_pod.tag].remove(column)
                self._forget_weights(of_pod.tag)
                if not self._counting[of_pod.tag]:
                    del self._counting[of_pod.tag]

    def revise(self, row: int, node: Node, pods: Iterable[Pod]) -> None:
        """The node at ``row`` has changed. A column that stays the same keeps its limits."""
        for column in self.by_key.values():
            if column.of_pod:
                column.totals.clear()  # their groups may be out of date, and so never asked for again
            if column.of_node is not zero:
                cell = column.cell(node, pods)
                if cell.tolist() != column.values[row : row + 1].tolist():
                    column.splice(row, 1, cell)
