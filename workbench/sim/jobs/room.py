"""Whether a job's pods would find nodes: by their requests, their node selector and affinity, and taints."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

import numpy as np

from workbench.model.node import CORDON_TAINT, Node
from workbench.model.pod import Pod
from workbench.model.selectors import Taint, untolerated
from workbench.scheduler.cache.columns import Array
from workbench.sim.jobs.job import Job, PodSet

_CORDON = Taint(key=CORDON_TAINT, effect="NoSchedule")


def needs(requests: Mapping[str, int]) -> dict[str, int]:
    return {**requests, "pods": 1}


class Room:
    """What is free on each node, as a column for each resource."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = list(nodes)
        self.rows = {node.name: row for row, node in enumerate(self.nodes)}
        names = dict.fromkeys(name for node in self.nodes for name in node.allocatable)
        self.free = {name: np.array([node.allocatable.get(name, 0) for node in self.nodes], float) for name in names}
        self.total: Counter[str] = Counter({name: int(column.sum()) for name, column in self.free.items()})
        self._open: dict[Hashable, Array] = {}
        self._slots: dict[Hashable, int] = {}

    def copy(self) -> "Room":
        twin = object.__new__(Room)
        free = {name: column.copy() for name, column in self.free.items()}
        vars(twin).update(vars(self), free=free, total=self.total.copy(), _slots={})
        return twin

    def give(self, pod: Pod, sign: int) -> None:
        """With a sign of 1 the pod leaves its node, and with -1 it comes."""
        if (row := self.rows.get(pod.node_name or "")) is None:
            return
        self._slots.clear()
        for name, amount in needs(pod.signature.counted_requests).items():
            if name in self.free:
                self.free[name][row] += sign * amount
                self.total[name] += sign * amount

    def give_all(self, rows: Array, requests: Mapping[str, int]) -> None:
        """Like pods leave these nodes."""
        self._slots.clear()
        for name, amount in needs(requests).items():
            if name in self.free:
                np.add.at(self.free[name], rows, float(amount))
                self.total[name] += amount * len(rows)

    def slots(self, pod_set: PodSet, taken: Mapping[str, Array] | None = None) -> Array:
        """How many of these pods each node could take, if so much were ``taken`` from it first."""
        slots = self._is_open(pod_set)
        for name, amount in needs(pod_set.requests).items():
            free = self.free.get(name, 0.0) - (taken or {}).get(name, 0.0)
            slots = np.minimum(slots, free // amount)
        return np.asarray(np.maximum(slots, 0))

    def holds(self, pod_set: PodSet, promised: Mapping[str, int]) -> bool:
        """``promised`` is for pods that are admitted, and have no node yet."""
        if self.lacks(pod_set, promised):
            return False
        if pod_set.shape not in self._slots:
            self._slots[pod_set.shape] = int(self.slots(pod_set).sum())
        return self._slots[pod_set.shape] >= pod_set.count

    def lacks(self, pod_set: PodSet, promised: Mapping[str, int]) -> list[str]:
        """The resources of which all nodes together have too little."""
        total, count = self.total, pod_set.count
        return [name for name, each in needs(pod_set.requests).items() if each * count > total[name] - promised[name]]

    def _is_open(self, pod_set: PodSet) -> Array:
        """Infinite for a node that these pods may use, and else 0."""
        spec = pod_set.spec
        rules = spec.node_rules, spec.toleration_rules
        if rules not in self._open:
            passes = [
                spec.selects_node(node.name, node.labels)
                and not untolerated(
                    (*node.taints, *[_CORDON] * node.unschedulable), spec.tolerations, "NoSchedule", "NoExecute"
                )
                for node in self.nodes
            ]
            self._open[rules] = np.where(passes, np.inf, 0.0)
        return self._open[rules]


class Outlook:
    """The room for one job as it would be after others have ended. Pods that are terminating are gone already."""

    def __init__(
        self, job: Job, now: Room, leaving: Iterable[Pod], promised: Counter[str], rows: dict[Job, Array]
    ) -> None:
        self._pod_set = job.pod_sets[0]
        self._now, self._later = now, now.copy()
        self._promised = promised.copy()
        self._rows = rows
        for pod in leaving:
            self._later.give(pod, 1)

    def fits(self) -> bool:
        return self._later.holds(self._pod_set, self._promised)

    def release(self, other: Job) -> None:
        """Suppose that this running job has ended."""
        pod_set = other.pod_sets[0]
        if other not in self._rows:
            rows = [self._now.rows.get(pod.node_name or "") for pod in other.pods.values()]
            self._rows[other] = np.array([row for row in rows if row is not None], int)
        self._later.give_all(self._rows[other], pod_set.requests)
        if unplaced := max(pod_set.count - other.bound, 0):
            self._promised.subtract({name: amount * unplaced for name, amount in needs(pod_set.requests).items()})

    def spares(self, other: Job) -> bool:
        """Whether the job would still fit if this waiting one started now and ran on, wherever its pods went."""
        own, theirs = self._pod_set, other.pod_sets[0]
        taken = needs(theirs.requests)
        if self._later.lacks(
            own, {name: self._promised[name] + taken.get(name, 0) * theirs.count for name in needs(own.requests)}
        ):
            return False
        slots = self._later.slots(own)
        most = np.minimum(self._now.slots(theirs), theirs.count)
        losses = slots - self._later.slots(own, {name: most * amount for name, amount in taken.items()})
        # Its pods can spoil no more nodes than they are, and each only so many slots.
        each_pod = max(-(-taken.get(name, 0) // amount) for name, amount in needs(own.requests).items())
        worst = min(np.sort(losses)[::-1][: theirs.count].sum(), each_pod * theirs.count)
        return bool(slots.sum() - worst >= own.count)
