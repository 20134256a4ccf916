"""Numbers the nodes by their load, so that a score worked out for one serves all that are loaded alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count, repeat

import numpy as np

from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.cache.columns import Array

_SPARE_NUMBERS = 8192
_MOST_SIGNATURES = 4096
_BITS = 96  # for one sum


class Numbering:
    """Nodes have one number if they have the same allocatable and their pods' requests add up to the same."""

    def __init__(self, sizes: list[int], sums: list[int]) -> None:
        self.sizes, self.limit = sizes, len(sizes) + _SPARE_NUMBERS
        self.numbers: defaultdict[Hashable, int] = defaultdict(count().__next__)
        self.of_rows = np.fromiter(map(self.numbers.__getitem__, zip(sizes, sums, strict=True)), np.int64)
        self.latest = np.zeros(self.limit, np.int64)
        """For each number, the row that got it last. That row may have another by now."""
        self.latest[self.of_rows] = np.arange(len(sizes))


class Loads:
    def __init__(self) -> None:
        # All of a node's sums stand side by side in one long integer, so that one addition updates them.
        self._sums: dict[str | None, int] = {}
        next_place = count(0, _BITS).__next__
        self._places: list[defaultdict[str, int]] = [defaultdict(next_place), defaultdict(next_place)]
        self._of_signature: dict[PodSignature, int] = {}
        self.numbering: Numbering | None = None

    def add(self, pod: Pod, sign: int, row: int | None) -> None:
        load = self._of_signature.get(pod.signature) or self._pack(pod.signature)
        sums = self._sums[pod.node_name] = self._sums.get(pod.node_name, 0) + sign * load
        if (numbering := self.numbering) and row is not None:
            number = numbering.of_rows[row] = numbering.numbers[numbering.sizes[row], sums]
            numbering.latest[number] = row
            if number + 1 == numbering.limit:
                self.numbering = None

    def _pack(self, signature: PodSignature) -> int:
        if len(self._of_signature) >= _MOST_SIGNATURES:
            self._of_signature.clear()
        load = 0
        for places, amounts in (self._places[0], signature.requests), (self._places[1], signature.non_zero_requests):
            for name, amount in amounts.items():
                load += amount << places[name]
        self._of_signature[signature] = load
        return load

    def renumber(self, sizes: Array, names: Iterable[str | None]) -> Numbering:
        self.numbering = Numbering(sizes.tolist(), list(map(self._sums.get, names, repeat(0))))
        return self.numbering
