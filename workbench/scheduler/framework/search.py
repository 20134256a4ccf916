"""Which of the feasible nodes get scored, and how ties are drawn. All profiles share one of these."""

from collections.abc import Callable
from functools import lru_cache
from typing import Final

import numpy as np

from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.columns import Array, Mask

_TIES = 0  # the spawn key of this purpose; workloads use the others
_BLOCK: Final = 1024


@lru_cache(maxsize=64)
def _preorder(size: int) -> Array:
    """A key that sorts the places of a binary heap as root, left subtree, right subtree."""
    paths = np.arange(1, size + 1)
    depths = np.frexp(paths)[1]
    keys: Array = (paths << (size.bit_length() - depths)) * 64 + depths
    return keys


class Search:
    """Upstream: the Scheduler's nextStartNodeIndex, and the random number in selectHost."""

    def __init__(self, cache: Cache, seed: int, cycle: Callable[[], int]) -> None:
        self._cache = cache
        self._cycle = cycle
        self._key = int(np.random.SeedSequence(seed, spawn_key=(_TIES,)).generate_state(1, np.uint64)[0])
        self.ties = 0
        """How many choices were left to chance."""
        self._block = -1
        self._words: Array
        self.next_start_node_index = 0
        """Where the next search begins. It goes on by the number of nodes examined."""

    def find_feasible(self, refused: Mask | None, candidates: Mask | None, wanted: int) -> tuple[Array, int]:
        """The rows of the first ``wanted`` feasible nodes, and how many nodes were examined to find them.

        Upstream: schedule_one.go, findNodesThatPassFilters.
        """
        size = len(self._cache.nodes)
        start = self.next_start_node_index = self.next_start_node_index % size
        if wanted >= size:
            return np.arange(size) if refused is None else (~refused).nonzero()[0], size
        order = self._cache.search_order()
        if refused is None:
            return order[start : start + wanted], wanted
        feasible = size - int(np.count_nonzero(refused))
        if candidates is not None:
            order = order[candidates[order]]
            size = len(order) // 2
            start %= size
        if feasible <= wanted:
            return order[:size][~refused[order[:size]]], size
        # The search ends at one feasible node more than it wants. That is seldom much further than on average.
        for length in (wanted + wanted // 4) * size // feasible, size:
            rows = order[start : start + length]
            places = (~refused[rows]).nonzero()[0]
            if len(places) > wanted:
                break
        return rows[places[:wanted]], places.item(wanted)

    def top_of_heap(self, rows: Array, best: Array) -> int:
        """Of the ``best`` positions in ``rows``, the one that a heap of those nodes, in the order found, pops first.

        Upstream: schedule_one.go, sortedNodeScores (kubernetes#135231).
        """
        size = len(self._cache.nodes)
        start = self.next_start_node_index
        found = np.zeros(size, bool)
        found[rows] = True
        order = self._cache.search_order()[start : start + size]
        turns = np.zeros(size, int)
        turns[order[found[order]]] = _preorder(len(rows))
        return int(best.item(turns[rows[best]].argmin()))

    def draw_rejectors(self, deciding: dict[str, Mask]) -> tuple[str, ...]:
        """Each node names one of the plugins that decided on it, at random."""
        masks = np.array(list(deciding.values()))
        named = (masks & (masks.sum(axis=0) == 1)).any(axis=1)
        if (masks.any(axis=1) & ~named).any():
            lots = (1 + np.random.default_rng(self.draw(2**62)).random(masks.shape)) * masks
            named[lots.argmax(axis=0)[masks.any(axis=0)]] = True
        return tuple(plugin for plugin, is_named in zip(deciding, named.tolist(), strict=True) if is_named)

    def draw(self, choices: int) -> int:
        """A uniform draw from ``range(choices)``.

        It is a hash (SplitMix64) of the seed and the cycle's number, so a cached cycle shifts no later draw.
        """
        self.ties += choices > 1
        block, place = divmod(self._cycle(), _BLOCK)
        if block != self._block:
            words = np.arange(block * _BLOCK, (block + 1) * _BLOCK, dtype=np.uint64) * 0x9E3779B97F4A7C15 + self._key
            words = (words ^ words >> 30) * 0xBF58476D1CE4E5B9
            words = (words ^ words >> 27) * 0x94D049BB133111EB
            self._words = words ^ words >> 31
            self._block = block
        word: int = self._words.item(place)
        return word * choices >> 64
