"""A plain model of an autoscaler: nodes come for pods that would fit them, and go when they stand empty."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

from workbench.model.decoder import Decoder
from workbench.model.kinds import Key
from workbench.model.node import HOSTNAME, Node
from workbench.model.pod import Pod, PodSignature
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import Process
from workbench.scheduler.queue.queued_pod import GATED
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.daemonset import suits
from workbench.sim.controllers.directory import node_key, owner_key
from workbench.sim.controllers.trial import Trial

POOL = "workbench/node-pool"
_PERIOD = 10 * SECOND
_SCAN: Key = ("NodePool", "", "")


def _is_daemon(pod: Pod) -> bool:
    """A static pod, whose owner is its node, comes and goes with that node too."""
    owner = pod.signature.owner
    return owner is not None and owner[0] in ("DaemonSet", "Node")


class NodePools(Controller):
    kinds = ("NodePool",)
    acts_before_time_zero = True

    def start(self) -> None:
        self._decoder = Decoder()
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._next_names: dict[str, str] = {}
        self._coming: dict[str, Node] = {}
        """Ordered or starting, each as it will be once it is up and has its DaemonSet pods."""
        self._ordered_for: dict[str, int] = {}
        self._in_vain: set[int] = set()
        """Pods that still waited when the node that had come for them left. They get no other."""
        self._idle_since: dict[str, Nanoseconds] = {}
        for kind in "Pod", "Node", "*":
            self.api.watch(kind, self._on_change)

    def _on_change(self, old: object, new: object) -> None:
        if isinstance(old, Resource) and old.kind == "NodePool" and new is None:
            for node in self._members(old.name):
                self._remove(node)
        self.queue.add_after(_SCAN, self.to_tick(_PERIOD))

    def _members(self, pool: str) -> list[str]:
        nodes = (*self.api.objects["Node"].values(), *self._coming.values())
        return list(dict.fromkeys(node.name for node in nodes if node.labels.get(POOL) == pool))

    def sync(self, name: Key) -> Process:
        pools = {pool: self._members(pool.name) for pool in self.api.objects["NodePool"].values()}
        for pool, members in pools.items():
            while len(members) < pool.typed.spec.min:
                members.append(self._order(pool, self._forecast(pool), at_once=self.context.instant))
        needed = set() if self.context.instant else self._grow(pools)
        for pool, members in pools.items():
            self._shrink(pool, members, needed)
        if self.context.instant:
            self.queue.add_after(_SCAN, _PERIOD)
        yield 0

    # Growing.

    def _waiting(self) -> list[Pod]:
        entries = (*self.context.scheduler.queue.queued.values(), *self.context.scheduler.queue.in_flight.values())
        cache = self.context.scheduler.cache
        pods = (entry.pod for entry in entries if entry.queue_name is not GATED and entry.uid not in self._in_vain)
        waiting = (pod for pod in pods if pod.uid not in cache.placed and pod.uid not in cache.nominations)
        movable = (pod for pod in waiting if pod.uid in cache.known and not _is_daemon(pod))
        return sorted(movable, key=lambda pod: (-pod.priority, -pod.requests.get("cpu", 0), pod.uid))

    def _grow(self, pools: dict[Resource, list[str]]) -> set[str]:
        """Order nodes for the pods that fit neither those that are there nor those to come. Gives the nodes used."""
        if not (waiting := self._waiting()):
            return set()
        hopeless: set[PodSignature] = set()
        with Trial(self.context.scheduler) as trial:
            for node in self._coming.values():
                trial.offer(self._as_it_will_be(node))
            for pod in waiting:
                if pod.signature not in hopeless and not trial.place(pod) and not self._order_for(pod, pools, trial):
                    hopeless.add(pod.signature)
        return set(trial.placed.values())

    def _order_for(self, pod: Pod, pools: dict[Resource, list[str]], trial: Trial) -> bool:
        for pool, members in pools.items():
            if len(members) < pool.typed.spec.max:
                node = self._forecast(pool)
                trial.offer(self._as_it_will_be(node))
                if trial.place(pod, node.name):
                    members.append(self._order(pool, node))
                    self._ordered_for[node.name] = pod.uid
                    return True
                trial.withdraw(node.name)
        return False

    def _forecast(self, pool: Resource) -> Node:
        """The pool's next node."""
        name = self._next_names.get(pool.name)
        while not name or name in self._coming or self.api.get(node_key(name)):
            name = self._next_names[pool.name] = f"{pool.name}-{next(self._numbers[pool.name])}"
        written, status = pool.typed.spec.template.metadata, pool.typed.spec.template.status
        if "pods" not in (status.capacity if status.allocatable is None else status.allocatable):
            self.note(f"NodePool {pool.name}: a template without status.capacity.pods has room for no pod")
        labels = {**written.labels, HOSTNAME: name, POOL: pool.name}
        metadata = {"name": name, "labels": labels, "annotations": dict(written.annotations)}
        return self._decoder.node({**pool.spec["template"], "apiVersion": "v1", "kind": "Node", "metadata": metadata})

    def _as_it_will_be(self, node: Node) -> Node:
        """Less what the DaemonSets that have no pod there yet will take."""
        present = {owner_key(pod) for pod in self.context.scheduler.cache.pods_on.get(node.name, {}).values()}
        room = Counter(node.allocatable)
        for name, daemons in self.api.objects["DaemonSet"].items():
            written = daemons.spec["template"]["spec"]
            pinned, spec = written.get("nodeName"), daemons.typed.spec.template.spec
            if name not in present and suits(spec, pinned, node, "NoSchedule", "NoExecute"):
                pod = self._decoder.pod({"kind": "Pod", "metadata": {"name": "a"}, "spec": {**written, "priority": 0}})
                room.subtract({**pod.requests, "pods": 1})
        return replace(node, allocatable={resource: max(amount, 0) for resource, amount in room.items()})

    def _order(self, pool: Resource, node: Node, *, at_once: bool = False) -> str:
        del self._next_names[pool.name]
        if at_once:
            self.api.create(node.manifest)
        else:
            self._coming[node.name] = node
            self.clock.spawn(self._boot(pool, node))
        return node.name

    def _boot(self, pool: Resource, node: Node) -> Process:
        spec, name = pool.typed.spec, node_key(node.name)
        yield spec.boot_delay
        if node.name in self._coming and not self.api.get(name):
            written: Manifest = node.manifest.get("spec") or {}
            taints = [*node.taints, *[spec.startup_taint] * bool(spec.startup_time)]
            self.api.create({**node.manifest, "spec": {**written, "taints": [each.model_dump() for each in taints]}})
            yield spec.startup_time
            if (started := self.api.get(name)) and spec.startup_taint in started.taints:
                kept = [each.model_dump() for each in started.taints if each != spec.startup_taint]
                self.api.patch(name, {"spec": {"taints": kept or None}})
        # Until the scheduler has heard of it, a scan would order the node again.
        self.clock.at(self.api.last_delivery, partial(self._coming.pop, node.name, None))

    # Shrinking.

    def _shrink(self, pool: Resource, members: list[str], needed: set[str]) -> None:
        spec, size, now = pool.typed.spec, len(members), self.clock.now
        for name in reversed(members):
            if name in self._coming or name in needed or self._is_busy(name):
                self._idle_since.pop(name, None)
            elif (left := self._idle_since.setdefault(name, now) + spec.idle_time - now) <= 0 and size > spec.min:
                self._remove(name)
                size -= 1
            elif size > spec.min:
                self.queue.add_after(_SCAN, left + -(now + left) % _PERIOD)

    def _is_busy(self, name: str) -> bool:
        for pods in self.directory.on_node[name], self.context.scheduler.cache.pods_on.get(name, {}):
            for pod in reversed(pods.values()):  # the DaemonSets' pods came first
                if not _is_daemon(pod):
                    return True
        return False

    def _remove(self, name: str) -> None:
        for known in self._coming, self._idle_since:
            known.pop(name, None)
        if (pod := self.api.pods.get(self._ordered_for.pop(name, -1))) and not pod.node_name:
            self._in_vain.add(pod.uid)
        if self.api.get(node_key(name)):
            self.api.delete(node_key(name))
        for pod in list(self.directory.on_node[name].values()):
            if _is_daemon(pod):
                self.api.delete(pod_key(pod))
