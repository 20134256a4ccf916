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


def _has_zone(node: Node) -> bool:
    """A cluster of one zone need not label its nodes."""
    return any(key in node.labels for key in _MODERN_NAMES)


class VolumeZone(Plugin):
    def __init__(self, *, beta_zone_labels_match: bool = True, zone_pre_filter: bool = True) -> None:
        self.beta_zone_labels_match = beta_zone_labels_match
        """Whether a volume's beta label is met by a node's label of the modern name."""
        self.zone_pre_filter = zone_pre_filter
        """If False, a claim whose zones cannot be known is refused node by node, and only where there are zones."""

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
                state["problem"] = Status.unresolvable(found)
                return state["problem"] if self.zone_pre_filter else None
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
        if "problem" in state:
            return {state["problem"]: nodes.column("has zone", _has_zone)}
        zones = state["zones"]
        return {_ELSEWHERE: nodes.column(("outside zones", zones), lambda node: self._outside(node, zones))}

    def _outside(self, node: Node, zones: Zones) -> bool:
        labels = dict(node.labels)
        if self.beta_zone_labels_match:
            labels = {beta: labels[modern] for beta, modern in _MODERN_NAMES.items() if modern in labels} | labels
        return _has_zone(node) and any(labels.get(key) not in values for key, values in zones)
