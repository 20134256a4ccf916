"""Turns the conditions of nodes into taints."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from workbench.model.kinds import Key
from workbench.model.node import BETA_REGION, BETA_ZONE, CORDON_TAINT, REGION, ZONE, Node
from workbench.model.units import SECOND, Nanoseconds
from workbench.model.workloads import LOST
from workbench.scheduler.environment import Process
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import node_key, readiness
from workbench.sim.kubelet import SILENT

_PERIOD = 5 * SECOND
_HEALTH: Key = ("Node", "", "")
"""Stands in the work queue for the check of all zones."""

_FOR_READINESS = {"False": "node.kubernetes.io/not-ready", "Unknown": "node.kubernetes.io/unreachable"}
_FOR_TROUBLE = {
    "MemoryPressure": "node.kubernetes.io/memory-pressure",
    "DiskPressure": "node.kubernetes.io/disk-pressure",
    "PIDPressure": "node.kubernetes.io/pid-pressure",
    "NetworkUnavailable": "node.kubernetes.io/network-unavailable",
}
_KEYS = {
    "NoSchedule": {*_FOR_READINESS.values(), *_FOR_TROUBLE.values(), CORDON_TAINT},
    "NoExecute": {*_FOR_READINESS.values()},
}


def _unreadiness(node: Node) -> list[str]:
    return [_FOR_READINESS[readiness(node)]] if readiness(node) in _FOR_READINESS else []


def _causes(node: Node) -> list[str]:
    """The keys of the NoSchedule taints that the node's state calls for."""
    keys = [taint for condition, taint in _FOR_TROUBLE.items() if node.conditions.get(condition) == "True"]
    return [*_unreadiness(node), *keys, *[CORDON_TAINT] * node.unschedulable]


def _ours(node: Node, effect: str) -> set[str]:
    return {taint.key for taint in node.taints if taint.effect == effect and taint.key in _KEYS[effect]}


def _zone(node: Node) -> tuple[str | None, str | None]:
    labels = node.labels
    return labels.get(BETA_REGION, labels.get(REGION)), labels.get(BETA_ZONE, labels.get(ZONE))


def _pace(size: int, down: int) -> Nanoseconds | None:
    """The time between two nodes of a zone. Where many are down the fault may be the network's, so it holds back."""
    if down < size and down >= 3 and down / size >= 0.55:
        return 100 * SECOND if size > 50 else None
    return 10 * SECOND


class _Health(NamedTuple):
    """What the check of all zones reads of a node."""

    zone: object
    ready: bool
    due: set[str]
    """The keys of the NoExecute taints that its state calls for."""
    present: set[str]


class _Census:
    """The nodes as they are. Keeping it up to date makes the loss of a zone of 700 nodes twice as quick."""

    def __init__(self) -> None:
        self.health: dict[str, _Health] = {}
        self.sizes: Counter[object] = Counter()
        self.down: Counter[object] = Counter()

    def update(self, old: Node | None, new: Node | None) -> None:
        if old:
            self._count(self.health.pop(old.name), -1)
        if new:
            health = _Health(_zone(new), readiness(new) == "True", {*_unreadiness(new)}, _ours(new, "NoExecute"))
            self.health[new.name] = health
            self._count(health, 1)

    def _count(self, health: _Health, sign: int) -> None:
        self.sizes[health.zone] += sign
        self.down[health.zone] += 0 if health.ready else sign


class NodeLifecycle(Controller):
    acts_before_time_zero = True

    def start(self) -> None:
        self._silent_since: dict[str, Nanoseconds] = {}
        self._down: dict[str, None] = {}
        self._evicting: set[str] = set()
        self._last_taint: dict[object, Nanoseconds] = {}
        self.api.watch("Node", self._on_node)

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        node = new or old
        assert node
        name = node.name
        if name in self._silent_since and not (new and LOST in new.annotations):
            del self._silent_since[name]
            self.queue.cancel(node_key(name))
        if old and new and readiness(old) != readiness(new):
            for pod in list(self.directory.on_node[name].values()):
                self.api.touch(pod)
        if new and readiness(new) in _FOR_READINESS:
            self._down[name] = None
        else:
            self._down.pop(name, None)
        # A node that reports no readiness at all keeps a NoExecute taint that was written by hand.
        if new and new.taints and _ours(new, "NoExecute") and "Ready" in new.conditions:
            self._evicting.add(name)
        if self._down or self._evicting:
            self.queue.add_after(_HEALTH, self.to_tick(_PERIOD))
        if new and (LOST in new.annotations or _ours(new, "NoSchedule") != {*_causes(new)}):
            if added := _ours(new, "NoSchedule") - {*_causes(new)} - (_ours(old, "NoSchedule") if old else set()):
                self.note(f"as in Kubernetes, the taint {min(added)} is taken off a node that has no cause for it")
            self.queue.add(node_key(name))

    def sync(self, name: Key) -> Process:
        if name == _HEALTH:
            yield from self._check_zones()
        elif node := self.api.get(name):
            if LOST in node.annotations and readiness(node) != "Unknown":
                yield from self._miss_heartbeats(node)
            if node := self.api.get(name):
                yield from self._set_taints(node, "NoSchedule", _causes)

    def _miss_heartbeats(self, node: Node) -> Process:
        left = (
            self._silent_since.setdefault(node.name, self.clock.now) + self.policy.node_monitor_grace - self.clock.now
        )
        if left > 0:
            self.queue.add_after(node_key(node.name), left + -(self.clock.now + left) % _PERIOD)
            return
        yield self.call()
        if (node := self.api.get(node_key(node.name))) and LOST in node.annotations:
            conditions = [{"type": "Ready", "status": "Unknown", "reason": SILENT}]
            self.api.patch(node_key(node.name), {"status": {"conditions": conditions}})
            self._down[node.name] = None
            self.queue.add(_HEALTH)

    @cached_property
    def _census(self) -> _Census:
        census = _Census()
        self.directory.follow("Node", census.update)
        return census

    def _check_zones(self) -> Process:
        census = self._census
        at_first = census.health.copy()
        paces = {zone: _pace(size, census.down[zone]) for zone, size in census.sizes.items()}
        # With every node down it is more likely the control plane that is cut off, and nothing is evicted.
        cut_off = census.sizes == census.down
        evicting, self._evicting = self._evicting, set()
        held: set[object] = set()
        for name in [*sorted(evicting - self._down.keys()), *self._down]:
            if name not in at_first or not (health := census.health.get(name)):
                continue
            wanted = bool(at_first[name].due) and not cut_off
            zone = health.zone
            if wanted and not health.present and (zone in held or not self._take_turn(zone, paces)):
                held.add(zone)
                continue
            if wanted:
                self._evicting.add(name)
            if health.present != (health.due if wanted else set()):
                node = self.api.get(node_key(name))
                yield from self._set_taints(node, "NoExecute", _unreadiness if wanted else lambda _: [])
                held.clear()

    def _take_turn(self, zone: object, paces: Mapping[object, Nanoseconds | None]) -> bool:
        """Whether one more node of the zone may be tainted now."""
        if (pace := paces.get(zone, _pace(0, 0))) is None:
            return False
        if (wait := self._last_taint.get(zone, -pace) + pace - self.clock.now) > 0:
            self.queue.add_after(_HEALTH, wait)
            return False
        self._last_taint[zone] = self.clock.now
        return True

    def _set_taints(self, node: Node, effect: str, keys: Callable[[Node], list[str]]) -> Process:
        """The node may change during the call, so ``keys`` is asked again after it."""
        if _ours(node, effect) == {*keys(node)}:
            return
        yield self.call()
        if node := self.api.get(node_key(node.name)):
            written = (node.manifest.get("spec") or {}).get("taints") or ()
            others = [each for each in written if each["effect"] != effect or each["key"] not in _KEYS[effect]]
            taints = others + [{"key": each, "effect": effect} for each in keys(node)]
            self.api.patch(node_key(node.name), {"spec": {"taints": taints or None}})
