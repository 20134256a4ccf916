"""Records of a fixed width, appended to one flat list and packed into integers now and then."""

import struct
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BATCH = 20_000  # values; packing them while they are still in the processor's cache is several times quicker


class Journal:
    """Each field is an integer, or is ``coded``: any hashable value, which is kept once and stored as its number."""

    def __init__(self, fields: str, coded: str) -> None:
        self._fields = fields.split()
        self._codes: dict[str, defaultdict[Any, int]] = {name: defaultdict(count().__next__) for name in coded.split()}
        self._packed: list[NDArray[np.int64]] = []
        self.recent: list[Any] = []
        """Extend this with one whole record at a time."""

    def since(self, start: int, *fields: str) -> Iterable[tuple[Any, ...]]:
        """``start`` is an earlier length of ``recent``, with no packing since."""
        width = len(self._fields)
        return zip(*(self.recent[start + self._fields.index(name) :: width] for name in fields), strict=True)

    def pack(self, *, always: bool = False) -> None:
        recent = self.recent
        width = len(self._fields)
        if always or len(recent) >= _BATCH:
            for name, codes in self._codes.items():
                field = slice(self._fields.index(name), None, width)
                recent[field] = map(codes.__getitem__, recent[field])
            packed = struct.pack(f"{len(recent)}q", *recent)  # quicker than NumPy's own conversion
            self._packed.append(np.frombuffer(packed, np.int64).reshape(-1, width).T.copy())
            recent.clear()

    def columns(self) -> dict[str, NDArray[np.int64]]:
        self.pack(always=True)
        self._packed = [np.concatenate(self._packed, axis=1)]
        return dict(zip(self._fields, self._packed[0], strict=True))

    def values(self, field: str) -> list[Any]:
        """What the numbers of a coded field stand for."""
        return list(self._codes[field])
