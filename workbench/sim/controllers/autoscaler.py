"""Keeps a workload between its autoscaler's ``minReplicas`` and ``maxReplicas``. There are no metrics here."""

from collections import defaultdict

from workbench.model.kinds import Key
from workbench.model.resource import Resource
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import Process
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import key

_PERIOD = 15 * SECOND
_SCALABLE = ("Deployment", "LeaderWorkerSet", "ReplicaSet", "ReplicationController", "StatefulSet")


def _target(autoscaler: Resource) -> Key:
    reference = autoscaler.typed.spec.scale_target_ref
    return reference.kind, autoscaler.namespace, reference.name


class Autoscalers(Controller):
    """Each is looked at every 15 s from its creation."""

    kinds = ("HorizontalPodAutoscaler",)

    def start(self) -> None:
        self._created: dict[Key, Nanoseconds] = {}
        self._of_target: defaultdict[Key, dict[Key, None]] = defaultdict(dict)
        self.api.watch(self.kinds[0], self._on_autoscaler)
        for kind in _SCALABLE:
            self.api.watch(kind, self._on_target)

    def _on_autoscaler(self, old: Resource | None, new: Resource | None) -> None:
        if old:
            self._of_target[_target(old)].pop(key(old), None)
        if new and not old:
            self._created[key(new)] = self.clock.now
        if new and _target(new)[0] in _SCALABLE:
            self._of_target[_target(new)][key(new)] = None
            self.queue.add(key(new))

    def _on_target(self, old: Resource | None, new: Resource | None) -> None:
        for name in self._of_target.get(key(new), ()) if new else ():
            self.queue.add(name)

    def sync(self, name: Key) -> Process:
        autoscaler = self.api.get(name)
        if not (target := autoscaler and self.api.get(_target(autoscaler))):
            return
        spec, replicas = autoscaler.typed.spec, target.spec.get("replicas")
        replicas = replicas if isinstance(replicas, int) else 1
        wanted = min(max(replicas, spec.min_replicas), spec.max_replicas)
        # Scaling a workload to 0 turns its autoscaler off.
        if replicas in (0, wanted):
            return
        if len(self._of_target[key(target)]) > 1:
            self.note("HorizontalPodAutoscaler: two have the same target, so neither scales it")
            return
        age = self.clock.now - self._created[name]
        if (wait := -age % _PERIOD if age else _PERIOD) and not self.context.instant:
            self.queue.add_after(name, wait)
            return
        yield self.call()
        if self.api.get(key(target)):
            self.api.patch(key(target), {"spec": {"replicas": wanted}})
