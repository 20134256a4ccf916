"""What filters ask of a whole column, kept up to date cell by cell, so that an attempt need not scan the nodes.

On 5,000 nodes, limits save a sixth of a run's time, and totals a fifth where pods are spread.
"""

from bisect import bisect_right
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

_MOST_LIMITS = 256
_BOOL: Final = np.dtype(bool)


class Limit:
    """The nodes on one side of a limit."""

    __slots__ = ("_mask", "flags", "stale")

    def __init__(self, marked: NDArray[np.bool_]) -> None:
        self.flags = bytearray(marked.data)
        self.stale = True
        self._mask: NDArray[np.bool_] | None = None

    def mask(self) -> NDArray[np.bool_] | None:
        """None if there are no such nodes. An array that has been given out never changes."""
        if self.stale:
            self._mask = np.frombuffer(bytes(self.flags), _BOOL) if True in self.flags else None
            self.stale = False
        return self._mask


class Limits:
    """All that have been asked of one column. A change of a cell touches only those that it crosses."""

    __slots__ = ("_amounts", "_in_order", "reached", "under")

    def __init__(self) -> None:
        self.under: dict[int, Limit] = {}
        self.reached: dict[int, Limit] = {}
        self._amounts: list[int] = []
        self._in_order: list[Limit] = []

    def add(self, values: NDArray[Any], amount: int, *, under: bool) -> Limit:
        if len(self._amounts) >= _MOST_LIMITS:
            for each in (self.under, self.reached, self._amounts, self._in_order):
                each.clear()
        limit = Limit(values < amount if under else values >= amount)
        (self.under if under else self.reached)[amount] = limit
        place = bisect_right(self._amounts, amount)
        self._amounts.insert(place, amount)
        self._in_order.insert(place, limit)
        return limit

    def move(self, row: int, before: int, after: int) -> None:
        one = bisect_right(self._amounts, before)
        other = bisect_right(self._amounts, after)
        for limit in self._in_order[one:other] if one < other else self._in_order[other:one]:
            limit.flags[row] ^= 1
            limit.stale = True


def totals_of(values: NDArray[Any], groups: NDArray[Any], size: int) -> NDArray[np.int64]:
    """A sum for each number in ``groups``, and at least ``size`` of them. The nodes of group 0 count for nothing."""
    totals = np.bincount(groups, values, size).astype(np.int64)
    totals[:1] = 0
    return totals


class Totals:
    """Keeps `totals_of` a column up to date."""

    __slots__ = ("_cells", "_groups", "values")

    def __init__(self, values: NDArray[Any], groups: NDArray[Any], size: int) -> None:
        self.values = totals_of(values, groups, size)
        self._groups = groups.data
        self._cells = self.values.data

    def add(self, row: int, amount: int) -> None:
        if group := self._groups[row]:
            self._cells[group] += amount
