"""Which of the feasible nodes get scored, and how ties are drawn. All profiles share one of these."""

from collections.abc import Callable

import numpy as np

from workbench.cluster.cluster import Cluster
from workbench.cluster.columns import Array, Mask

_TIES = 0  # the spawn key of this purpose; workloads use the others
_WORD = 2**64 - 1


class Search:
    def __init__(self, cluster: Cluster, seed: int, cycle: Callable[[], int]) -> None:
        self._cluster, self._cycle = cluster, cycle
        self._key = int(np.random.SeedSequence(seed, spawn_key=(_TIES,)).generate_state(1, np.uint64)[0])
        self.start = 0
        """Where the next search begins. It goes on by the number of nodes examined."""

    def window(self, refused: Mask | None, candidates: Mask | None, wanted: int) -> tuple[Array, int]:
        """The rows of the first ``wanted`` feasible nodes, and how many nodes were examined to find them."""
        size = len(self._cluster.nodes)
        self.start %= size
        order = self._cluster.search_order() if wanted < size else None
        if refused is None:
            rows = np.arange(self.start, self.start + wanted) if wanted < size else np.arange(size)
            rows = rows % size if self.start + wanted > size else rows
            return rows if order is None else order.take(rows), len(rows)
        feasible = ~refused
        if candidates is not None:
            order = np.flatnonzero(candidates) if order is None else order[candidates[order]]
            size = len(order)
        places, examined = (feasible if order is None else feasible.take(order)).nonzero()[0], size
        if len(places) > wanted:
            start = self.start % size
            first = int(places.searchsorted(start))
            last = first + wanted
            examined = (int(places[last % len(places)]) - start) % size
            over = last - len(places)
            places = places[first:last] if over <= 0 else np.concatenate([places[first:], places[:over]])
        return places if order is None else order.take(places), examined

    def draw(self, choices: int) -> int:
        """A uniform draw from ``range(choices)``.

        It is a hash (SplitMix64) of the seed and the cycle's number, so a cached cycle shifts no later draw.
        """
        word = (self._key + self._cycle() * 0x9E3779B97F4A7C15) & _WORD
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _WORD
        word = (word ^ word >> 27) * 0x94D049BB133111EB & _WORD
        return (word ^ word >> 31) * choices >> 64
