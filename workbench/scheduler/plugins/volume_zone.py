"""Keeps a pod in the zones and regions that its volumes are labelled with."""

from typing import TypeAlias

from workbench.model.events import On
from workbench.model.node import BETA_REGION, BETA_ZONE, REGION, ZONE, Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.storage import CLAIM, CLASS, VOLUME
from workbench.scheduler.framework.interface import SKIPPED, CycleState, DependsOn, Nodes, Plugin, Refusals, Status
from workbench.scheduler.plugins.volumes.claims import named_claims, names_claim, not_found

Zones: TypeAlias = frozenset[tuple[str, frozenset[str]]]
"""Labels, each with the values that a node may have."""

_ELSEWHERE = Status.unresolvable("node(s) had no available volume zone")
_MODERN_NAMES = {BETA_ZONE: ZONE, BETA_REGION: REGION, ZONE: ZONE, REGION: REGION}


def _zones(volume: Resource) -> Zones:
    """A label that is malformed asks nothing."""
    split = ((key, frozenset(volume.labels.get(key, "").split("__"))) for key in _MODERN_NAMES)
    return frozenset((key, values) for key, values in split if "" not in values)


def _outside(node: Node, zones: Zones) -> bool:
    labels = node.labels
    # A cluster of one zone need not label its nodes.
    return any(key in labels for key in _MODERN_NAMES) and any(
        labels.get(key, labels.get(_MODERN_NAMES[key])) not in values for key, values in zones
    )


class VolumeZone(Plugin):
    def events(self) -> list[On]:
        return [
            On(CLASS, "add", hint=lambda pod, old, new: new.typed.waits),
            On("Node", "add", "label"),
            On(CLAIM, "add", "update", hint=names_claim),
            On(VOLUME, "add", "update", hint=lambda pod, old, new: old is None or _zones(old) != _zones(new)),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.NODES if pod.spec.volumes else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        zones: Zones = frozenset()
        for name in named_claims(pod):
            found = self._zones_of(name, pod.namespace)
            if isinstance(found, str):
                return Status.unresolvable(found)
            zones |= found
        state["zones"] = zones
        return None if zones else SKIPPED

    def _zones_of(self, name: str, namespace: str) -> Zones | str:
        """What a claim asks of a node, or why that cannot be known."""
        if (found := self.handle.get(CLAIM, name, namespace)) is None:
            return not_found(CLAIM, name)
        claim = found.typed
        if claim.spec.volume_name:
            volume = self.handle.get(VOLUME, claim.spec.volume_name)
            return _zones(volume) if volume else not_found(VOLUME, claim.spec.volume_name)
        if not claim.class_name:
            return "PersistentVolumeClaim had no pv name and storageClass name"
        if (storage_class := self.handle.get(CLASS, claim.class_name)) is None:
            return not_found("storageclass.storage.k8s.io", claim.class_name)
        return frozenset() if storage_class.typed.waits else "PersistentVolume had no name"

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        zones = state["zones"]
        return {_ELSEWHERE: nodes.column(("outside zones", zones), lambda node: _outside(node, zones))}
