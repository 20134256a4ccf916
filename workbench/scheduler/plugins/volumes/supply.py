"""Where a waiting claim can get a volume: from those that exist, or from its class's provisioner."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from workbench.model.resource import Resource
from workbench.model.storage import SELECTED_NODE, VOLUME, PersistentVolumeClaim, StorageClass
from workbench.scheduler.framework.interface import Array, Handle, Mask
from workbench.scheduler.plugins.volumes.indexes import Feed, Topology, topology_of

_MOST_WANTS = 1024


def _by_size(volume: Resource) -> tuple[int, str]:
    return volume.typed.size, volume.name


class Stock:
    """The free volumes of one class, and the nodes that can reach them.

    Nodes that reach the same volumes form a group, and an offer is one volume to one group.
    """

    def __init__(self, volumes: Iterable[Resource], topology: Topology) -> None:
        self.volumes = sorted(volumes, key=_by_size)
        self._numbers = {volume: number for number, volume in enumerate(self.volumes)}
        self._free = np.ones(len(self.volumes), bool)
        self._suiting: dict[Hashable, Mask] = {}
        by_affinity: defaultdict[Hashable, list[int]] = defaultdict(list)
        for number, volume in enumerate(self.volumes):
            by_affinity[volume.typed.spec.node_affinity].append(number)
        places = list(by_affinity.values())
        reached: list[list[int]] = [[] for _ in topology.nodes]
        for place, numbers in enumerate(places):
            for row in np.flatnonzero(topology.reached_by(self.volumes[numbers[0]].typed)).tolist():
                reached[row].append(place)
        groups: dict[tuple[int, ...], int] = {}
        self._group_of = np.array([groups.setdefault(tuple(each), len(groups)) for each in reached], int)
        offers = sorted((group, number) for own, group in groups.items() for place in own for number in places[place])
        self._groups = len(groups)
        self._offered_to, self._offered = np.array(offers, int).reshape(-1, 2).T

    def mark(self, volume: Resource, *, free: bool) -> None:
        if volume in self._numbers:
            self._free[self._numbers[volume]] = free

    def match(self, claims: Iterable[PersistentVolumeClaim]) -> list[Array]:
        """For each claim in turn and each node: the number of the smallest volume left that suits it, or -1."""
        standing = self._free[self._offered]
        matches = []
        for claim in claims:
            offers = np.flatnonzero(standing & self._suits(claim))
            groups = self._offered_to[offers]
            best = np.concatenate([offers[:1], offers[1:][groups[1:] > groups[:-1]]])
            standing[best] = False
            chosen = np.full(self._groups, -1)
            chosen[self._offered_to[best]] = self._offered[best]
            matches.append(chosen[self._group_of])
        return matches

    def _suits(self, claim: PersistentVolumeClaim) -> Mask:
        if claim.wants not in self._suiting:
            if len(self._suiting) >= _MOST_WANTS:
                self._suiting.clear()
            suits = np.array([volume.typed.suits(claim) for volume in self.volumes], bool)
            self._suiting[claim.wants] = suits[self._offered]
        return self._suiting[claim.wants]


class Match:
    """The volume that one claim would take on each node."""

    def __init__(self, volumes: Sequence[Resource], numbers: Array) -> None:
        self._volumes = volumes
        self._numbers = numbers
        self.missing: Mask = numbers < 0

    @property
    def sizes(self) -> Array:
        """In bytes, and -1 where there is none."""
        numbers, places = np.unique(self._numbers, return_inverse=True)
        return np.array([_bytes(self._volumes[each].typed.size) if each >= 0 else -1 for each in numbers])[places]

    def on(self, row: int) -> Resource | None:
        return None if self.missing[row] else self._volumes[int(self._numbers[row])]


class Supply:
    """The cluster's storage, with what the scheduler has assumed and its watches do not show yet."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._volumes = Feed(handle, VOLUME)
        self._capacities = Feed(handle, "CSIStorageCapacity")
        self._topology = Topology([])
        self._stocks: dict[str, Stock] = {}
        self._largest: dict[str, Array] = {}
        self._set_aside: defaultdict[tuple[str, str] | None, set[Resource]] = defaultdict(set)
        """By claim: the volumes that name it."""
        self._assumed: dict[Resource, tuple[str, str]] = {}
        """A volume's claim. It lapses with this version of the volume."""
        self._selected: dict[Resource, str] = {}
        """A claim's node, likewise."""

    def topology(self) -> Topology:
        if (current := topology_of(self._handle)) is not self._topology:
            self._topology = current
            self._stocks = {}
            self._largest = {}
        return current

    def _read_volumes(self) -> None:
        gone, came = self._volumes.news()
        for volume in gone:
            self._set_aside[self._assumed.pop(volume, volume.typed.claim_key)].discard(volume)
            self._mark(volume, free=False)
        for volume in came:
            if volume.typed.free:
                self._stocks.pop(volume.typed.class_name, None)
            elif volume.typed.claim_key:
                self._set_aside[volume.typed.claim_key].add(volume)

    def _mark(self, volume: Resource, *, free: bool) -> None:
        if stock := self._stocks.get(volume.typed.class_name):
            stock.mark(volume, free=free)

    def _stock(self, name: str) -> Stock:
        if name not in self._stocks:
            own = (each for each in self._handle.list(VOLUME) if each.typed.free and each.typed.class_name == name)
            self._stocks[name] = Stock(own, self._topology)
            for volume in self._assumed:
                self._mark(volume, free=False)
        return self._stocks[name]

    # Volumes that exist.

    def match(self, claims: Sequence[Resource]) -> dict[Resource, Match]:
        """From the smallest claim up, each takes the volume set aside for it or else the smallest that suits it."""
        self._read_volumes()
        topology = self.topology()
        matches = {}
        by_class = defaultdict(list)
        claims = sorted(claims, key=lambda claim: claim.typed.size)
        for claim in claims:
            if volume := self._set_aside_for(claim.typed):
                matches[claim] = Match([volume], np.where(topology.reached_by(volume.typed), 0, -1))
            else:
                by_class[claim.typed.class_name].append(claim)
        for name, own in by_class.items():
            stock = self._stock(name)
            for claim, numbers in zip(own, stock.match(each.typed for each in own), strict=True):
                matches[claim] = Match(stock.volumes, numbers)
        return {claim: matches[claim] for claim in claims}

    def _set_aside_for(self, claim: PersistentVolumeClaim) -> Resource | None:
        named = (
            each for each in self._set_aside.get(claim.key, ()) if each in self._assumed or each.typed.names(claim)
        )
        fitting = (each for each in named if each.typed.class_name == claim.class_name and each.typed.can_hold(claim))
        return min(fitting, key=_by_size, default=None)

    # Volumes that could be made.

    def selected_node(self, claim: Resource) -> str | None:
        return self._selected.get(claim, claim.annotations.get(SELECTED_NODE))

    def has_room(self, claim: PersistentVolumeClaim, storage_class: StorageClass) -> Mask:
        driver = self._handle.get("CSIDriver", storage_class.provisioner)
        topology = self.topology()
        if not (driver and driver.typed.spec.storage_capacity):
            return np.ones(len(topology.nodes), bool)
        if any(self._capacities.news()):
            self._largest.clear()
        if claim.class_name not in self._largest:
            largest = self._largest[claim.class_name] = np.zeros(len(topology.nodes), np.int64)
            for each in (each.typed for each in self._handle.list("CSIStorageCapacity")):
                if each.storage_class_name == claim.class_name and each.node_topology:
                    rows = topology.selected_by(each.node_topology)
                    largest[rows] = np.maximum(largest[rows], _bytes(each.largest))
        return self._largest[claim.class_name] >= _bytes(claim.size)

    def pool_sizes(self, claim: PersistentVolumeClaim, storage_class: StorageClass) -> Array:
        """On each node, the capacity of the first pool that has room for the claim, in bytes; -1 with none."""
        topology = self.topology()
        sizes = np.full(len(topology.nodes), -1)
        driver = self._handle.get("CSIDriver", storage_class.provisioner)
        pools = self._handle.list("CSIStorageCapacity") if driver and driver.typed.spec.storage_capacity else []
        for each in (each.typed for each in reversed(pools)):
            if each.storage_class_name == claim.class_name and each.node_topology and each.largest >= claim.size:
                sizes[topology.selected_by(each.node_topology)] = _bytes(each.capacity or 0)
        return sizes

    # What Reserve promises.

    def assume(self, claim: Resource, volume: Resource | None, node: str) -> None:
        """Give the claim this volume or, with none, a volume to be made for this node."""
        if volume is None:
            self._selected[claim] = node
        elif volume.typed.free:
            self._assumed[volume] = claim.typed.key
            self._set_aside[claim.typed.key].add(volume)
            self._mark(volume, free=False)

    def forget(self, claim: Resource, volume: Resource | None) -> None:
        if volume is None:
            self._selected.pop(claim, None)
        elif key := self._assumed.pop(volume, None):
            self._set_aside[key].discard(volume)
            self._mark(volume, free=True)


def _bytes(thousandths: int) -> int:
    """In thousandths, a large pool would be past a 64-bit integer."""
    return min(-(-thousandths // 1000), 2**63 - 1)
