"""A "what if" that takes many pods off many nodes at once, for preemption."""

from collections.abc import Sequence

import numpy as np

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import Array, Column, Mask, wrapped
from workbench.scheduler.cache.nodes import Nodes, WhatIf
from workbench.scheduler.cache.promises import Tagged
from workbench.scheduler.cache.tags import tags_of


class Line:
    """One or more pods of one node, in some order. It remembers what they add to each column, so keep it."""

    def __init__(self, pods: Sequence[Pod]) -> None:
        self.pods = pods
        self.tags = {tag for pod in pods for tag in tags_of(pod.signature)}
        self.weights: dict[Column, bytes] = {}
        """As 64-bit integers."""
        self.zeros = bytes(8 * len(pods))

    def weigh(self, column: Column) -> bytes:
        assert column.of_pod
        weights = np.array([wrapped(column.of_pod(pod)) for pod in self.pods], np.int64).tobytes()
        self.weights[column] = weights
        return weights


class Lineup:
    """A line for each of some nodes. Its arrays have an entry for each pod, line after line."""

    def __init__(self, nodes: Nodes, lines: Sequence[Line]) -> None:
        self.nodes = nodes.what_if(np.arange(len(lines)))
        self.lines = lines
        lengths = np.array([len(line.pods) for line in lines])
        self.starts: Array = lengths.cumsum() - lengths
        """For each line: the entry of its first pod."""
        self.positions: Array = np.arange(len(lines)).repeat(lengths)
        """Each pod's node."""
        self.turns: Array = np.arange(len(self.positions)) - self.starts[self.positions]
        """Each pod's place in its line."""
        self._weights: dict[Column, Array] = {}

    def without(self, absent: Mask) -> WhatIf:
        """The nodes without these pods."""
        return _Without(self.nodes, self, absent, np.arange(len(self.lines)))

    def weights(self, column: Column) -> Array:
        """What each pod adds to a column."""
        if column not in self._weights:
            tag = column.of_pod.tag if isinstance(column.of_pod, Tagged) else None
            parts = [
                line.weights.get(column) or line.weigh(column) if tag is None or tag in line.tags else line.zeros
                for line in self.lines
            ]
            self._weights[column] = np.frombuffer(b"".join(parts), np.int64)
        return self._weights[column]


class _Without(WhatIf):
    __slots__ = ("_absent", "_lineup", "_places")

    def __init__(self, nodes: WhatIf, lineup: Lineup, absent: Mask, places: Array) -> None:
        super().__init__(nodes._cache, nodes.rows)
        self._lineup = lineup
        self._absent = absent
        self._places = places
        """Each node's line."""

    def _read(self, column: Column) -> Array:
        values = super()._read(column)
        if column.of_pod:
            values -= np.add.reduceat(self._lineup.weights(column) * self._absent, self._lineup.starts)[self._places]
        return values

    def _changes_at(self, position: int, node: Node) -> dict[int, tuple[Pod, int]]:
        place = self._places[position]
        marked = zip(self._lineup.lines[place].pods, self._absent[self._lineup.starts[place] :], strict=False)
        removed = {pod.uid: (pod, -1) for pod, absent in marked if absent}
        later = super()._changes_at(position, node)
        return {uid: change for uid, change in (removed | later).items() if not (uid in removed and uid in later)}

    def subset(self, positions: Array) -> WhatIf:
        plain = super().subset(positions)
        part = _Without(plain, self._lineup, self._absent, self._places[positions])
        part._changes = plain._changes
        part._yields_to = plain._yields_to
        return part

    def what_if(self, positions: Array) -> WhatIf:
        return self.subset(positions)
