"""Removes what a deleted owner, namespace or node leaves behind."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from workbench.model.kinds import Key
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import key, node_key, readiness

_PERIOD, _QUARANTINE = 20 * SECOND, 40 * SECOND
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


class Garbage(Controller):
    """What an object owned when it was deleted goes too, even if a namesake has taken its place by then."""

    def start(self) -> None:
        self._deletions: defaultdict[Key, list[Callable[[], object]]] = defaultdict(list)
        self.api.observe("*", self._observe)

    def _observe(self, old: Resource | None, new: Resource | None) -> None:
        if new or not old:
            return
        if old.kind == "Namespace":
            inside = self.api.inside(old.name)
            pods, others = ([each for each in inside if isinstance(each, Pod) is side] for side in (True, False))
        else:
            family = self.directory.families.pop(key(old), None)
            pods, others = (
                [*family.unfinished.values()] if family else [],
                [*self.directory.dependants[key(old)].values()],
            )
            self.directory.disowned.update(pod.uid for pod in pods)
        if pods or others:
            self._deletions[key(old)] += [partial(self._delete, key(each)) for each in others]
            self._deletions[key(old)] += [partial(self.api.terminate, pod, "deleted") for pod in pods]
            self.queue.add_after(key(old), self.context.costs.watch_delay)

    def _delete(self, name: Key) -> None:
        if self.api.get(name):
            self.api.delete(name)

    def sync(self, name: Key) -> Process:
        yield from self.side_by_side(self._deletions.pop(name, []))


class Orphans(Controller):
    """Upstream's pod collector. It looks every 20 s, and gives a missing node 40 s to come back."""

    def start(self) -> None:
        self._due: dict[str, Nanoseconds] = {}
        """For each node that is gone or out of service, when its pods may go."""
        self._watching = False
        self.api.watch("Node", self._on_node)

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        node = new or old
        assert node
        if new and not (readiness(new) != "True" and any(taint.key == _OUT_OF_SERVICE for taint in new.taints)):
            if self._due.pop(node.name, None) is not None:
                self.queue.cancel(node_key(node.name))
            return
        self._due[node.name] = self.clock.now + self.to_tick(_PERIOD) + (0 if new else _QUARANTINE)
        self._review(node.name)
        if not self._watching:
            self._watching = True
            self.api.watch("Pod", self._on_pod)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if (pod := new or old) and pod.node_name in self._due:
            self._review(pod.node_name)

    def _review(self, node: str) -> None:
        if self.directory.on_node[node]:
            self.queue.add_after(node_key(node), max(self._due[node] - self.clock.now, self.to_tick(_PERIOD)))
        else:
            self.queue.cancel(node_key(node))

    def sync(self, name: Key) -> Process:
        for pod in list(self.directory.on_node[name[2]].values()):
            if name[2] in self._due and (pod.terminating or not self.api.get(name)):
                yield self.call()
                if pod.uid in self.api.pods:
                    self.api.delete(pod_key(pod), "evicted")
