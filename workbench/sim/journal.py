"""Records of a fixed width, appended to one flat list and packed into integers now and then."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

_BATCH: Final = 20_000  # values; packing them while they are still in the processor's cache is several times quicker


class Journal:
    """Each field is an integer, or is ``coded``: any hashable value, which is kept once and stored as its number."""

    def __init__(self, fields: str, coded: str) -> None:
        self._fields = fields.split()
        self._codes: dict[str, defaultdict[Any, int]] = {name: defaultdict(count().__next__) for name in coded.split()}
        self._packed: dict[str, list[NDArray[Any]]] = {name: [] for name in self._fields}
        self.recent: list[Any] = []
        """Extend this with one whole record at a time."""

    def since(self, start: int, *fields: str) -> Iterable[tuple[Any, ...]]:
        """``start`` is an earlier length of ``recent``, with no packing since."""
        width = len(self._fields)
        return zip(*(self.recent[start + self._fields.index(name) :: width] for name in fields), strict=True)

    def pack(self, *, always: bool = False) -> None:
        if not always and len(self.recent) < _BATCH:
            return
        for place, (name, packed) in enumerate(self._packed.items()):
            values = self.recent[place :: len(self._fields)]
            numbers = map(self._codes[name].__getitem__, values) if name in self._codes else values
            packed.append(np.fromiter(numbers, np.int32 if name in self._codes else np.int64, len(values)))
        self.recent.clear()

    def columns(self) -> dict[str, NDArray[Any]]:
        self.pack(always=True)
        self._packed = {name: [np.concatenate(packed)] for name, packed in self._packed.items()}
        return {name: whole for name, (whole,) in self._packed.items()}

    def values(self, field: str) -> list[Any]:
        """What the numbers of a coded field stand for."""
        return list(self._codes[field])
