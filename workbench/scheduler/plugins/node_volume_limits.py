"""Keeps the volumes on a node within the number that each CSI driver can attach there."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.model.events import On
from workbench.model.kinds import Key, make_key
from workbench.model.pod import Pod
from workbench.model.podspec import Volume
from workbench.model.resource import Resource
from workbench.model.storage import CLAIM, CLASS, IN_TREE, VOLUME, VolumeSpec
from workbench.scheduler.framework.interface import (
    SKIPPED,
    Array,
    CycleState,
    DependsOn,
    Mask,
    Nodes,
    Plugin,
    Refusals,
    Status,
    WhatIf,
)
from workbench.scheduler.plugins.volumes.claims import all_claims, not_found, uses_claim
from workbench.scheduler.plugins.volumes.indexes import ByNode, Feed, Mounts, Topology, topology_of

_TOO_MANY = Status.unschedulable("node(s) exceed max volume count")
_NO_LIMIT = 2**62


class Disk(NamedTuple):
    driver: str
    handle: str


def _in_tree(*sources: Volume | VolumeSpec) -> list[Disk]:
    found = ((getattr(source, field), key, driver) for source in sources for field, key, _, driver in IN_TREE)
    return [
        Disk(driver, str(disk.get(key)).removeprefix("aws://").split("/")[-1]) for disk, key, driver in found if disk
    ]


def _attaches(pod: Pod) -> bool:
    return bool(pod.spec.volumes and (all_claims(pod) or _in_tree(*pod.spec.volumes)))


def _limit_grew(pod: Pod, old: Resource, new: Resource) -> bool:
    return any(count > old.typed.limits.get(driver, 0) for driver, count in new.typed.limits.items())


def _may_take_its_place(pod: Pod, old: Resource, new: None) -> bool:
    return any(
        volume.persistent_volume_claim or any(disk.driver == old.typed.spec.attacher for disk in _in_tree(volume))
        for volume in pod.spec.volumes
    )


class NodeVolumeLimits(Plugin):
    def __init__(
        self, *, count_attachments: bool = True, volume_limit_wakes: bool = True, require_csi_driver: bool = False
    ) -> None:
        self.count_attachments = count_attachments
        self.volume_limit_wakes = volume_limit_wakes
        self.require_csi_driver = require_csi_driver
        """Then a driver with ``preventPodSchedulingIfMissing`` must be on the node."""

    def start(self) -> None:
        self._mounts = Mounts(self._disks)
        self._feeds = {kind: Feed(self.handle, kind) for kind in ("CSINode", "VolumeAttachment", CLAIM, VOLUME, CLASS)}
        self._limits: defaultdict[str, ByNode] = defaultdict(lambda: ByNode(_NO_LIMIT))
        self._counts: defaultdict[str, ByNode] = defaultdict(ByNode)
        self._attachments: defaultdict[str, set[Resource]] = defaultdict(set)
        self._readers: defaultdict[Key, set[str]] = defaultdict(set)
        """The nodes whose counts rest on each object."""

    def events(self) -> list[On]:
        return [
            On("CSINode", "add"),
            *([On("CSINode", "update", hint=_limit_grew)] if self.volume_limit_wakes else []),
            On("Pod", "delete", hint=lambda pod, old, new: _attaches(old)),
            On(CLAIM, "add", hint=uses_claim),
            On("VolumeAttachment", "delete", hint=_may_take_its_place),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        if any(volume.ephemeral for volume in pod.spec.volumes):
            return DependsOn.ANYTHING  # the claim is named after the pod
        return DependsOn.PODS if _attaches(pod) else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if _attaches(pod) else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        for name, _ in all_claims(pod):
            if self.handle.get(CLAIM, name, pod.namespace) is None:
                missing = Status.unresolvable(f"looking up PVC {pod.namespace}/{name}: {not_found(CLAIM, name)}")
                return {missing: np.ones(len(nodes), bool)}
        self._read_limits()
        disks = {disk for disk in self._disks(pod) if disk.driver in self._limits}
        topology = self._recount(nodes) if disks else Topology([])
        over = np.zeros(len(nodes), bool)
        for driver in {disk.driver for disk in disks}:
            over |= self._over_limit(driver, {disk for disk in disks if disk.driver == driver}, topology, nodes)
        refusals: dict[Status, Mask] = {}
        for driver in self._required_drivers(pod):
            lacking = nodes.take(nodes.memo((self, driver), partial(self._lacking, driver)))
            for earlier in refusals.values():
                lacking = lacking & ~earlier
            refusals[Status.unschedulable(f"{driver} CSI driver is not installed on the node")] = lacking
            over &= ~lacking
        return {**refusals, _TOO_MANY: over}

    def _required_drivers(self, pod: Pod) -> list[str]:
        names = dict.fromkeys(disk.driver for disk in self._disks(pod)) if self.require_csi_driver else ()
        drivers = (self.handle.get("CSIDriver", name) for name in names)
        return [each.name for each in drivers if each and each.typed.spec.prevent_pod_scheduling_if_missing]

    def _lacking(self, driver: str, every: Nodes) -> Mask:
        listed = self.handle.list("CSINode")
        installed = {node.name for node in listed if any(each.name == driver for each in node.typed.spec.drivers)}
        return np.array([name not in installed for name in every.names], bool)

    def _over_limit(self, driver: str, disks: set[Disk], topology: Topology, nodes: Nodes) -> Mask:
        new: Array = nodes.take(np.sum([~self._mounts.holding(topology, [disk]) for disk in disks], axis=0))
        room = nodes.take(self._limits[driver].array(topology) - self._counts[driver].array(topology))
        for position, changes in enumerate(nodes.changes if isinstance(nodes, WhatIf) else ()):
            if any(other.spec.volumes for other, _ in changes.values()):
                node = nodes[position]
                held = self._mounts.held(node.pods)
                limit = self._limits[driver].array(topology)[topology.rows[node.name]]
                new[position] = len(disks - held)
                room[position] = limit - self._count(node.name, held)[driver]
        over: Mask = (new > 0) & (new > room)
        return over

    # What pods and attachments put on a node.

    def _get(self, reader: str | None, kind: str, name: str, namespace: str | None = None) -> Any:
        if reader:
            self._readers[make_key(kind, namespace, name)].add(reader)
        found = self.handle.get(kind, name, namespace)
        return found and found.typed

    def _disks(self, pod: Pod) -> Iterator[Disk]:
        yield from _in_tree(*pod.spec.volumes)
        for name, _ in all_claims(pod):
            if not (claim := self._get(pod.node_name, CLAIM, name, pod.namespace)):
                continue
            if volume := claim.spec.volume_name and self._get(pod.node_name, VOLUME, claim.spec.volume_name):
                csi = volume.spec.csi
                yield from [Disk(csi.driver, csi.volume_handle)] if csi else _in_tree(volume.spec)
            elif storage_class := self._get(pod.node_name, CLASS, claim.class_name):
                yield Disk(storage_class.driver, f"claim {pod.namespace}/{name}")

    def _count(self, node: str, held: set[Disk]) -> Counter[str]:
        attached = set()
        for spec in (each.typed.spec for each in self._attachments.get(node, ())):
            volume = self._get(node, VOLUME, spec.source.persistent_volume_name)
            if volume and volume.spec.csi:
                attached.add(Disk(spec.attacher, volume.spec.csi.volume_handle))
        return Counter(disk.driver for disk in held | attached)

    # Catching up with the cluster.

    def _read_limits(self) -> None:
        gone, came = self._feeds["CSINode"].news()
        for each in gone:
            for driver in each.typed.limits:
                self._limits[driver][each.name] = _NO_LIMIT
        for each in came:
            for driver, count in each.typed.limits.items():
                self._limits[driver][each.name] = count

    def _recount(self, nodes: Nodes) -> Topology:
        topology = topology_of(self.handle)
        stale = set()
        for each in set.union(*self._feeds["VolumeAttachment"].news()) if self.count_attachments else ():
            self._attachments[each.typed.spec.node_name] ^= {each}
            stale.add(each.typed.spec.node_name)
        for kind in CLAIM, VOLUME, CLASS:
            for each in set.union(*self._feeds[kind].news()):
                stale |= self._readers.pop((kind, each.namespace, each.name), set())
        for name in self._mounts.refresh(nodes, topology, stale):
            counts = self._count(name, self._mounts.on_node[name])
            for driver in {*counts, *self._counts}:
                self._counts[driver][name] = counts[driver]
        return topology
