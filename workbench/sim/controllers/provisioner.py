"""A plain stand-in for every dynamic provisioner. It never fails, and never runs out of storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from workbench.model.node import BETA_ZONE, ZONE, Node
from workbench.model.schema import Manifest
from workbench.model.storage import CLAIM, SELECTED_NODE, VOLUME, PersistentVolumeClaim, StorageClass, reference_to
from workbench.model.units import SECOND
from workbench.sim.apiserver import ApiServer
from workbench.sim.clock import Clock

_DELAY = SECOND // 2


class Provisioner:
    def __init__(self, clock: Clock, api: ApiServer) -> None:
        self._clock, self._api = clock, api
        self._making: set[tuple[str, str]] = set()
        self._numbers, self._hurried = count(1), False

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """Volumes that are ordered meanwhile are made at once."""
        self._hurried = True
        yield
        self._hurried = False

    def would_serve(self, claim: PersistentVolumeClaim, storage_class: StorageClass) -> bool:
        """Like the CSI provisioners, it takes no claim that has a selector."""
        placed = not storage_class.waits or SELECTED_NODE in claim.metadata.annotations
        return storage_class.provisions and placed and claim.spec.selector is None and claim.key not in self._making

    def order(self, claim: PersistentVolumeClaim, storage_class: StorageClass) -> None:
        self._making.add(claim.key)
        if self._hurried:
            self._make(claim.key, storage_class)
        else:
            self._clock.after(_DELAY, lambda: self._make(claim.key, storage_class))

    def _make(self, key: tuple[str, str], storage_class: StorageClass) -> None:
        self._making.remove(key)
        found = self._api.get((CLAIM, *key))
        if found is None or found.typed.spec.volume_name or not self.would_serve(found.typed, storage_class):
            return
        selected = found.annotations.get(SELECTED_NODE)
        node = self._api.get(("Node", "", selected))
        if selected is not None and node is None:
            # This asks the scheduler to choose again.
            self._api.patch((CLAIM, *key), {"metadata": {"annotations": {SELECTED_NODE: None}}})
            return
        name = next(name for number in self._numbers if not self._api.get((VOLUME, "", name := f"pvc-{number}")))
        terms = self._around(node, found.typed, storage_class) if node else _allowed(storage_class)
        spec = {
            **{field: found.spec.get(field) for field in ("accessModes", "volumeMode", "volumeAttributesClassName")},
            "capacity": {"storage": found.spec["resources"]["requests"]["storage"]},
            "storageClassName": storage_class.metadata.name,
            "persistentVolumeReclaimPolicy": storage_class.reclaim_policy,
            "claimRef": reference_to(found.typed),
            "csi": {"driver": storage_class.driver, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": terms}} if terms else None,
        }
        self._api.create({"apiVersion": "v1", "kind": VOLUME, "metadata": {"name": name}, "spec": spec})

    def _around(self, node: Node, claim: PersistentVolumeClaim, storage_class: StorageClass) -> list[Manifest]:
        """The node's place under the keys that its CSINode gives the driver, or else its zone."""
        csi_node = self._api.get(("CSINode", "", node.name))
        drivers = {each.name: each.topology_keys for each in csi_node.typed.spec.drivers} if csi_node else {}
        shared = any(mode.endswith("Many") for mode in claim.spec.access_modes)
        keys = drivers.get(storage_class.driver) or (() if shared else (ZONE, BETA_ZONE))
        place = {key: [node.labels[key]] for key in keys if key in node.labels}
        return [_term(place)] if place else _allowed(storage_class)


def _allowed(storage_class: StorageClass) -> list[Manifest]:
    terms = (term.match_label_expressions for term in storage_class.allowed_topologies)
    return [_term({each.key: list(each.values) for each in term}) for term in terms]


def _term(place: dict[str, list[str]]) -> Manifest:
    return {"matchExpressions": [{"key": key, "operator": "In", "values": values} for key, values in place.items()]}
