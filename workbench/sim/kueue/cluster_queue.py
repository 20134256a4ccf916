"""A ClusterQueue: its quota, the workloads that hold it, and the order of those that wait."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Any

from workbench.model.kueue import ClusterQueueSpec, FlavorSpec
from workbench.sim.kueue.past_usage import PastUsage
from workbench.sim.kueue.quota import QuotaNode
from workbench.sim.kueue.workload import Workload

_PLACE = attrgetter("place")


class Pending:
    """Upstream's heap and its inadmissible workloads.

    Workloads that are alike are parked together, so they stand in one line, and only its first is in the heap. That
    makes a requeue cost the number of lines, however many workloads wait.
    """

    def __init__(self) -> None:
        self._lines: dict[Any, list[Workload]] = {}
        """By past usage, namespace and kind: what makes workloads equal to upstream."""
        self._heaps: dict[PastUsage | None, list[tuple[Any, int, Hashable]]] = {}
        self._numbers = count()
        self._parked: set[Hashable] = set()
        """Kinds that found no quota, and namespaces that are not selected."""
        self._asleep: dict[Hashable, None] = {}
        """The lines that have left the heap since they are parked."""
        self.preemptor: Workload | None = None

    def add(self, workload: Workload) -> None:
        workload.place = -workload.priority, workload.time, workload.tie
        workload.line = workload.past_usage, workload.job.tenant, (workload.priority, workload.job.shape)
        line = self._lines.setdefault(workload.line, [])
        insort(line, workload, key=_PLACE)
        if line[0] is workload:
            self._offer(workload.line)

    def remove(self, workload: Workload) -> None:
        name, workload.line = workload.line, None
        line = self._lines[name]
        place = bisect_left(line, workload.place, key=_PLACE)
        del line[place]
        if not line:
            del self._lines[name]
        elif place == 0:
            self._offer(name)
        if self.preemptor is workload:
            self.preemptor = None

    def _offer(self, name: Any) -> None:
        heappush(self._heaps.setdefault(name[0], []), (self._lines[name][0].place, next(self._numbers), name))

    def _is_parked(self, name: Any) -> bool:
        return name[1] in self._parked or name[2] in self._parked

    def park(self, workload: Workload, *, namespace: bool = False) -> None:
        name: Any = workload.line
        self._parked.add(name[1] if namespace else name[2])

    def requeue(self) -> None:
        self._parked.clear()
        for name in self._asleep:
            if name in self._lines:
                self._offer(name)
        self._asleep.clear()

    def firsts(self) -> Iterator[Workload]:
        """The first of each LocalQueue that has a past usage, and of all others."""
        for heap in self._heaps.values():
            while heap:
                place, _, name = heap[0]
                line = self._lines.get(name)
                if line and line[0].place is place:
                    if not self._is_parked(name):
                        yield line[0]
                        break
                    self._asleep[name] = None
                heappop(heap)

    def head(self) -> Workload | None:
        if not (self.preemptor or any(self._heaps.values())):
            return None
        firsts = list(self.firsts())
        if self.preemptor and not self._is_parked(self.preemptor.line):
            firsts.append(self.preemptor)
        return min(firsts, key=self._rank) if len(firsts) > 1 else firsts[0] if firsts else None

    def _rank(self, workload: Workload) -> tuple[Any, ...]:
        usage = workload.past_usage.value() if workload.past_usage else 0
        return usage, workload is not self.preemptor, workload.place


@dataclass(slots=True, eq=False)
class Holder:
    """A workload that holds quota, and so may be a victim."""

    workload: Workload
    queue: "ClusterQueue"
    rank: tuple[Any, ...]
    """The lowest is preempted first. Upstream: ordering.go, CandidatesOrdering."""


class ClusterQueue(QuotaNode):
    """One that a LocalQueue names exists here, even if the cluster lacks it."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.spec = ClusterQueueSpec()
        self.group_of: dict[str, int] = {}
        """Each covered resource's place among the resource groups."""
        self.flavors: dict[str, FlavorSpec] = {}
        self.inactive = f"ClusterQueue {name} does not exist"
        """Why it admits nothing, if so."""
        self.left_out = ""
        self.pending = Pending()
        self.admitted: dict[Workload, Holder] = {}
        self.priorities: Counter[int] = Counter()
        """Of the admitted."""
        self.generation = 0
        """Counts the times that quota may have come free."""

    @property
    def goes_by_past_usage(self) -> bool:
        return self.spec.admission_scope.admission_mode == "UsageBasedAdmissionFairSharing"

    def hold(self, workload: Workload, sign: int) -> None:
        """A workload's usage starts to count, or with a sign of -1 stops."""
        self.charge(workload.usage, sign)
        self.priorities[workload.priority] += sign
        if sign > 0:
            self.admitted[workload] = Holder(workload, self, _rank(workload))
        else:
            del self.admitted[workload]
            self.generation += 1
            if not self.priorities[workload.priority]:
                del self.priorities[workload.priority]
        if workload.past_usage:
            workload.past_usage.hold(by_resource(workload), sign)

    def mark_evicted(self, workload: Workload) -> None:
        workload.evicted = True
        self.admitted[workload].rank = _rank(workload)


def _rank(workload: Workload) -> tuple[Any, ...]:
    return not workload.evicted, workload.priority, -workload.admitted_ns, workload.tie


def by_resource(workload: Workload) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for (_, resource), amount in workload.usage.items():
        amounts[resource] += amount
    return amounts
