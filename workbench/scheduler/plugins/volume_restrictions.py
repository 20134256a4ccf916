"""Keeps apart the pods that cannot share a volume: inline disks, and ReadWriteOncePod claims."""

from collections.abc import Hashable, Iterator

import numpy as np

from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.model.storage import CLAIM
from workbench.scheduler.framework.interface import (
    SKIPPED,
    CycleState,
    DependsOn,
    Nodes,
    Plugin,
    Refusals,
    Status,
    WhatIf,
)
from workbench.scheduler.plugins.volumes.claims import named_claims, names_claim, not_found
from workbench.scheduler.plugins.volumes.indexes import Mounts, topology_of

_DISK_TAKEN = Status.unschedulable("node(s) had no available disk")
_CLAIM_TAKEN = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)


def _disks(pod: Pod) -> Iterator[tuple[str, bool]]:
    """Each inline disk, and whether the pod only reads it."""
    for volume in pod.spec.volumes:
        if disk := volume.aws_elastic_block_store:
            yield f"ebs {disk.get('volumeID')}", False
        elif disk := volume.gce_persistent_disk:
            yield f"gce {disk.get('pdName')}", bool(disk.get("readOnly"))
        elif disk := volume.iscsi:
            yield f"iscsi {disk.get('iqn')}", bool(disk.get("readOnly"))
        elif disk := volume.rbd:
            for monitor in disk.get("monitors") or ():
                yield f"rbd {monitor} {disk.get('pool') or 'rbd'} {disk.get('image')}", bool(disk.get("readOnly"))


def _clashing(pod: Pod) -> set[tuple[str, bool]]:
    """The uses of disks that cannot be on a node beside this pod's."""
    return {(disk, theirs) for disk, ours in _disks(pod) for theirs in (False, True) if not (ours and theirs)}


def _held(pod: Pod) -> list[Hashable]:
    return [*_disks(pod), *((pod.namespace, name) for name in named_claims(pod))]


def _was_in_the_way(pod: Pod, old: Pod, new: None) -> bool:
    return old.namespace == pod.namespace and not (
        _clashing(pod).isdisjoint(_disks(old)) and set(named_claims(pod)).isdisjoint(named_claims(old))
    )


class VolumeRestrictions(Plugin):
    def __init__(self, *, read_write_once_pod: bool = True, claim_in_use_reason: str = _CLAIM_TAKEN) -> None:
        self.read_write_once_pod = read_write_once_pod
        """If False, it reads no claim, and so does not mind a missing one either."""
        self._claim_taken = Status.unschedulable(claim_in_use_reason)

    def start(self) -> None:
        self._mounts = Mounts(_held)

    def events(self) -> list[On]:
        return [On("Pod", "delete", hint=_was_in_the_way), On("Node", "add"), On(CLAIM, "add", hint=names_claim)]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.PODS if pod.spec.volumes and _held(pod) else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        exclusive = state["exclusive"] = set()
        for name in named_claims(pod) if self.read_write_once_pod else ():
            if (claim := self.handle.get(CLAIM, name, pod.namespace)) is None:
                return Status.unresolvable(not_found(CLAIM, name))
            if "ReadWriteOncePod" in claim.typed.spec.access_modes:
                exclusive.add(name)
        clashing = state["clashing"] = _clashing(pod)
        if not (exclusive or clashing):
            return SKIPPED
        topology = topology_of(self.handle)
        self._mounts.refresh(nodes, topology)
        state["in use"] = sum(self._mounts.holding(topology, [(pod.namespace, name)]).any() for name in exclusive)
        state["disk taken"] = self._mounts.holding(topology, clashing)
        return None if clashing or state["in use"] else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        disk_taken = nodes.take(state["disk taken"]).copy()
        in_use = np.full(len(nodes), state["in use"])
        for position, changes in enumerate(nodes.changes if isinstance(nodes, WhatIf) else ()):
            if state["clashing"] and changes:
                disk_taken[position] = not self._mounts.held(nodes[position].pods).isdisjoint(state["clashing"])
            # Here upstream tells claims by name alone, whatever their namespace.
            for other, sign in changes.values():
                in_use[position] += sign * sum(name in state["exclusive"] for name in named_claims(other))
        return {_DISK_TAKEN: disk_taken, self._claim_taken: (in_use > 0) & ~disk_taken}
