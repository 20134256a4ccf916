"""Evicts the pods that do not tolerate a NoExecute taint of their node, or no longer do."""

from collections.abc import Iterable
from math import inf

from workbench.model.kinds import Key
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.selectors import Taint
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import node_key


def _evicting(node: Node | None) -> list[Taint]:
    return [taint for taint in node.taints if taint.effect == "NoExecute"] if node else []


def _patience(pod: Pod, taints: Iterable[Taint]) -> float:
    """For how many seconds the pod tolerates all these taints."""
    seconds = inf
    for taint in taints:
        toleration = next((each for each in pod.spec.tolerations if each.covers(taint)), None)
        if toleration is None:
            return 0
        if toleration.toleration_seconds is not None:
            seconds = min(seconds, max(toleration.toleration_seconds, 0))
    return seconds


class TaintEviction(Controller):
    workers = 8

    def start(self) -> None:
        self._tainted: set[str] = set()
        self._due: dict[int, Nanoseconds] = {}
        self._watching = False
        self.api.watch("Node", self._on_node)

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        if (node := new or old) and _evicting(old) != _evicting(new):
            (self._tainted.add if _evicting(new) else self._tainted.discard)(node.name)
            for pod in self.directory.on_node[node.name].values():
                self.queue.add(pod_key(pod))
            if not self._watching:
                self._watching = True
                self.api.watch("Pod", self._on_pod)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if (pod := new or old) and (pod.node_name in self._tainted or pod.uid in self._due):
            if new is None:
                self._due.pop(pod.uid, None)
            self.queue.add(pod_key(pod))

    def sync(self, name: Key) -> Process:
        self.queue.cancel(name)
        if not (pod := self.api.get(name)) or pod.terminating or pod.finished:
            return
        seconds = _patience(pod, _evicting(self.api.get(node_key(pod.node_name))))
        if seconds == inf:
            self._due.pop(pod.uid, None)
            return
        due = self._due.setdefault(pod.uid, self.clock.now + int(seconds) * SECOND)
        if seconds and due > self.clock.now:
            self.queue.add_after(name, due - self.clock.now)
        else:
            yield self.call()
            self.api.terminate(pod, "evicted")
