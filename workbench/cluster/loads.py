"""Numbers the nodes by their load, so that a score worked out for one serves all that are loaded alike."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count

import numpy as np

from workbench.objects.node import Node
from workbench.objects.pod import Pod, Shape

_SPARE_NUMBERS = 8192
_MOST_SHAPES = 4096
_BITS = 96  # for one sum


class Numbering:
    """Nodes have one number if they have the same allocatable and their pods' requests add up to the same."""

    def __init__(self, nodes: Sequence[Node], sums: dict[str | None, int]) -> None:
        self.limit = len(nodes) + _SPARE_NUMBERS
        self._numbers: defaultdict[Hashable, int] = defaultdict(count().__next__)
        sizes: defaultdict[Hashable, int] = defaultdict(count().__next__)
        self._sizes = [sizes[tuple(node.allocatable.items())] for node in nodes]
        loads = zip(self._sizes, (sums.get(node.name, 0) for node in nodes), strict=True)
        self.of_rows = np.array([self._numbers[load] for load in loads])
        self.firsts: list[int] = []
        """For each number that has been given out since, the row that got it first."""

    def update(self, row: int, sums: int) -> bool:
        """False once the numbers have run out."""
        known = len(self._numbers)
        number = self.of_rows[row] = self._numbers[self._sizes[row], sums]
        if number == known:
            self.firsts.append(row)
        return len(self._numbers) < self.limit


class Loads:
    def __init__(self) -> None:
        # All of a node's sums stand side by side in one long integer, so that one addition updates them.
        self._sums: dict[str | None, int] = {}
        self._places: defaultdict[Hashable, int] = defaultdict(count(0, _BITS).__next__)
        self._of_shape: dict[Shape, int] = {}
        self._numbering: Numbering | None = None

    def add(self, pod: Pod, sign: int, row: int | None) -> None:
        shape = pod.shape
        if shape not in self._of_shape:
            if len(self._of_shape) >= _MOST_SHAPES:
                self._of_shape.clear()
            both = enumerate((shape.requests, shape.non_zero_requests))
            self._of_shape[shape] = sum(
                amount << self._places[sort, name] for sort, amounts in both for name, amount in amounts.items()
            )
        sums = self._sums[pod.node_name] = self._sums.get(pod.node_name, 0) + sign * self._of_shape[shape]
        if self._numbering and row is not None and not self._numbering.update(row, sums):
            self._numbering = None

    def nodes_changed(self) -> None:
        self._numbering = None

    def numbering(self, nodes: Sequence[Node]) -> Numbering:
        """A new object whenever old numbers have lost their meaning."""
        self._numbering = self._numbering or Numbering(nodes, self._sums)
        return self._numbering
