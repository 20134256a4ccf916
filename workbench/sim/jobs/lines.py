"""Waiting jobs in the order of their arrival. One that returns takes its old place."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from math import inf
from operator import attrgetter
from typing import Any

from workbench.sim.jobs.job import Job

_ARRIVAL = attrgetter("uid")
_LEAVES = 2**24


class Line(Sequence[Job]):
    def __init__(self) -> None:
        self._jobs: list[Job] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def __getitem__(self, place: Any) -> Any:
        return self._jobs[place]

    def __iter__(self) -> Iterator[Job]:
        return iter(self._jobs)

    def __repr__(self) -> str:
        return repr(self._jobs)

    def add(self, job: Job) -> None:
        insort(self._jobs, job, key=_ARRIVAL)

    def remove(self, job: Job) -> None:
        del self._jobs[bisect_left(self._jobs, job.uid, key=_ARRIVAL)]


class LineOfLikes(Line):
    """Jobs of one shape. Backfilling finds the first short one without a pass over them all."""

    def __init__(self) -> None:
        super().__init__()
        self._least: dict[int, float] = {}
        """A binary tree with a leaf for each uid, where node n has the children 2n and 2n + 1: the least estimate."""

    def add(self, job: Job) -> None:
        super().add(job)
        self._set(job.uid, job.estimate)

    def remove(self, job: Job) -> None:
        super().remove(job)
        self._set(job.uid, inf)

    def _set(self, uid: int, estimate: float) -> None:
        node = _LEAVES + uid
        while node and self._least.get(node, inf) != estimate:
            if estimate == inf:
                del self._least[node]
            else:
                self._least[node] = estimate
            estimate = min(estimate, self._least.get(node ^ 1, inf))
            node //= 2

    def first(self, within: float) -> Job | None:
        """The oldest whose estimate is at most this."""
        if within == inf:
            return self._jobs[0]
        if self._least.get(1, inf) > within:
            return None
        node = 1
        while node < _LEAVES:
            node = 2 * node + (self._least.get(2 * node, inf) > within)
        return self._jobs[bisect_left(self._jobs, node - _LEAVES, key=_ARRIVAL)]
