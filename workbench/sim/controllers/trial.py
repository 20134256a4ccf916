"""Tries pending pods on nodes that do not exist yet, with the scheduler's own filters, and leaves no trace."""

from typing import Self

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.framework.status import PluginFailure
from workbench.scheduler.scheduler import Scheduler


class Trial:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._cache = scheduler.cache
        self._before: dict[str, Node | None] = {}
        self.placed: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for uid in self.placed:
            self._cache.remove_pod(self._cache.placed[uid])
        for name in reversed(list(self._before)):
            self.withdraw(name)

    def offer(self, node: Node) -> None:
        row = self._cache.rows.get(node.name)
        self._before[node.name] = None if row is None else self._cache.nodes[row]
        self._cache.set_node(node)

    def withdraw(self, name: str) -> None:
        if before := self._before.pop(name):
            self._cache.set_node(before)
        else:
            self._cache.remove_node(self._cache.nodes[self._cache.rows[name]])

    def place(self, pod: Pod, only: str | None = None) -> bool:
        """Put the pod on the first node that takes it, or on this one, and say whether that worked."""
        cache = self._cache
        if not cache.nodes:
            return False
        try:
            feasible = self._scheduler.diagnose(pod).feasible
        except PluginFailure:
            return False
        row = cache.rows[only] if only else int(feasible.argmax())
        if feasible[row]:
            self.placed[pod.uid] = cache.nodes[row].name
            cache.assume_or_add_pod(pod.on_node(cache.nodes[row].name))
        return bool(feasible[row])
