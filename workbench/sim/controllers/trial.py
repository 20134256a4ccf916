"""Tries pending pods on nodes that do not exist yet, with the scheduler's own filters, and leaves no trace."""

from typing import Self

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.framework.filtering import CycleError
from workbench.sim.scheduler import Scheduler


class Trial:
    def __init__(self, scheduler: Scheduler) -> None:
        self._cluster, self._algorithms = scheduler.cluster, scheduler.algorithms
        self._before: dict[str, Node | None] = {}
        self.placed: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for uid in self.placed:
            self._cluster.unplace(uid)
        for name in reversed(list(self._before)):
            self.withdraw(name)

    def offer(self, node: Node) -> None:
        row = self._cluster.rows.get(node.name)
        self._before[node.name] = None if row is None else self._cluster.nodes[row]
        self._cluster.set_node(node)

    def withdraw(self, name: str) -> None:
        if before := self._before.pop(name):
            self._cluster.set_node(before)
        else:
            self._cluster.remove_node(self._cluster.nodes[self._cluster.rows[name]])

    def place(self, pod: Pod, only: str | None = None) -> bool:
        """Put the pod on the first node that takes it, or on this one, and say whether that worked."""
        cluster = self._cluster
        if not cluster.nodes:
            return False
        try:
            feasible = self._algorithms[pod.spec.scheduler_name].diagnose(pod).feasible
        except CycleError:
            return False
        row = cluster.rows[only] if only else int(feasible.argmax())
        if feasible[row]:
            self.placed[pod.uid] = cluster.nodes[row].name
            cluster.place(pod.on_node(cluster.nodes[row].name))
        return bool(feasible[row])
