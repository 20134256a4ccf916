"""The volume controller: it binds claims to volumes, has volumes made for them, and releases them."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from workbench.model.kinds import Key
from workbench.model.resource import Resource
from workbench.model.schema import Manifest, Note
from workbench.model.storage import (
    BIND_COMPLETED,
    BOUND_BY_CONTROLLER,
    CLAIM,
    CLASS,
    VOLUME,
    PersistentVolume,
    PersistentVolumeClaim,
    give_to,
)
from workbench.model.units import SECOND
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import ApiServer
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.provisioner import Provisioner

Step: TypeAlias = tuple[int, Callable[[], object]]
"""How many API calls upstream spends, and what they bring about."""

_RESYNC = 15 * SECOND
_NO_VOLUME = (
    "a claim is bound to a PersistentVolume that is not in the input, so no pod that uses it can be scheduled; "
    "add the output of kubectl get persistentvolumes"
)


def note_missing_volumes(api: ApiServer, note: Note) -> None:
    for claim in api.objects[CLAIM].values():
        if claim.typed.bound and api.get((VOLUME, "", claim.typed.spec.volume_name)) is None:
            note(_NO_VOLUME)
    if api.objects[CLAIM] and not api.objects["CSIStorageCapacity"]:
        used = {each.typed.provisioner for each in api.objects[CLASS].values()}
        for driver in api.objects["CSIDriver"].values():
            if driver.name in used and driver.spec.get("storageCapacity"):
                note(
                    f"the input has no CSIStorageCapacity, so no node has room for a new volume of {driver.name}; "
                    "add the output of kubectl get -A csistoragecapacities"
                )


class VolumeController(Controller):
    workers = 1

    def start(self) -> None:
        self._provisioner = Provisioner(self.clock, self.api)
        self._unclaimed: dict[str, dict[frozenset[str], list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
        """By class and access modes: sizes and names, in order."""
        self._set_aside: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._unbound: dict[Key, None] = {}
        self._resync_due = True
        self.api.observe(VOLUME, self._index)
        self.api.observe(CLAIM, self._release)
        self.api.watch(VOLUME, self._on_volume)
        self.api.watch(CLAIM, self._on_claim)
        self.api.watch(CLASS, lambda old, new: self._resync_later())
        self.clock.after(0, lambda: self.api.load(self._catch_up()))

    def _catch_up(self) -> Iterator[Manifest]:
        """Bind the objects of time 0. This runs inside a load of nothing more, so that watchers hear of it at once."""
        # A claim that names its volume goes first, so that no other takes it.
        for key in [key for key in self._unbound if self.api.get(key).typed.spec.volume_name]:
            self._finish(key)
        while (queued := self.queue.get()) is not None:
            self._finish(queued)
            self.queue.done(queued)
        self._resync_due = False
        yield from ()

    def _finish(self, key: Key) -> None:
        with self._provisioner.hurried():
            while step := self._next_step(key):
                step[1]()

    def sync(self, key: Key) -> Process:
        if step := self._next_step(key):
            for _ in range(step[0]):
                yield self.call()
            # The objects may have changed during the calls.
            if step := self._next_step(key):
                step[1]()

    # What it hears.

    def _index(self, old: Resource | None, new: Resource | None) -> None:
        for each in filter(None, (old, new)):
            volume, entry = each.typed, (each.typed.size, each.name)
            if volume.claim_key:
                self._set_aside[volume.claim_key] ^= {each.name}
                continue
            shelf = self._unclaimed[volume.class_name][frozenset(volume.spec.access_modes)]
            if each is new:
                insort(shelf, entry)
            else:
                del shelf[bisect_left(shelf, entry)]
        if old and not new and (reference := old.typed.spec.claim_ref):
            claim = self.api.get(key := (CLAIM, reference.namespace, reference.name))
            if claim and claim.typed.bound and claim.typed.spec.volume_name == old.name:
                self.api.patch(key, {"status": {"phase": "Lost"}})

    def _on_volume(self, old: Resource | None, new: Resource | None) -> None:
        if new is None or (new.typed.claim_key and new.typed.status.phase == "Bound"):
            return
        self.queue.add((VOLUME, "", new.name))
        if (reference := new.typed.spec.claim_ref) and reference.uid:
            self.queue.add((CLAIM, reference.namespace, reference.name))
        else:
            self._resync_later()

    def _on_claim(self, old: Resource | None, new: Resource | None) -> None:
        if old:
            self._unbound.pop((CLAIM, old.namespace, old.name), None)
        # At time 0 a claim may come before its volume, so it is judged later.
        if new and not (old and self._is_settled(new.typed)):
            self._unbound[CLAIM, new.namespace, new.name] = None
            self.queue.add((CLAIM, new.namespace, new.name))

    def _resync_later(self) -> None:
        """A new volume or class does not wake the claims that wait. They are all looked at again every 15 s."""
        if self._unbound and not self._resync_due:
            self._resync_due = True
            self.clock.after(_RESYNC - self.clock.now % _RESYNC, self._resync)

    def _resync(self) -> None:
        self._resync_due = False
        for key in self._unbound:
            self.queue.add(key)

    # What it does.

    def _next_step(self, key: Key) -> Step | None:
        if (found := self.api.get(key)) is None:
            return None
        if key[0] == VOLUME:
            reference = found.typed.spec.claim_ref
            phase = found.typed.status.phase
            if phase == "Available" or (reference and (reference.uid or phase == "Bound")):
                return None
            return 1, partial(self.api.patch, key, {"status": {"phase": "Available"}})
        claim = found.typed
        if self._is_settled(claim):
            self._unbound.pop(key, None)
            return None
        if volume := self._named_by(claim) if claim.spec.volume_name else self._best_for(claim):
            return 3 if volume.spec.claim_ref and volume.spec.claim_ref.uid else 4, partial(self._bind, claim, volume)
        if claim.spec.volume_name:
            return None
        if default := self.api.decoder.defaults(found.manifest):
            return 1, partial(self.api.patch, key, default)
        storage_class = self.api.get((CLASS, "", claim.class_name))
        if storage_class and self._provisioner.would_serve(claim, storage_class.typed):
            return 1, partial(self._provisioner.order, claim, storage_class.typed)
        return None

    def _is_settled(self, claim: PersistentVolumeClaim) -> bool:
        volume = self._volume(claim.spec.volume_name)
        return claim.bound and claim.status.phase == "Bound" and (volume is None or volume.claim_key is not None)

    def _volume(self, name: str) -> PersistentVolume | None:
        found = self.api.get((VOLUME, "", name))
        return found.typed if found else None

    def _named_by(self, claim: PersistentVolumeClaim) -> PersistentVolume | None:
        volume = self._volume(claim.spec.volume_name)
        if volume is None or volume.claim_key:
            return volume if volume and volume.names(claim) else None
        fits = volume.class_name == claim.class_name and volume.can_hold(claim) and volume.offers_access(claim)
        return volume if fits or claim.bound else None

    def _best_for(self, claim: PersistentVolumeClaim) -> PersistentVolume | None:
        """One that is set aside for it, or else the smallest among those with the fewest access modes."""
        for volume in filter(None, map(self._volume, sorted(self._set_aside.get(claim.key, ())))):
            if volume.names(claim) and volume.can_hold(claim) and volume.offers_access(claim):
                return volume
        storage_class = self.api.get((CLASS, "", claim.class_name))
        if storage_class and storage_class.typed.waits:
            return None
        shelves = self._unclaimed[claim.class_name]
        for modes in sorted((each for each in shelves if each.issuperset(claim.spec.access_modes)), key=len):
            shelf = shelves[modes]
            for place in range(bisect_left(shelf, (claim.size, "")), len(shelf)):
                if (found := self._volume(shelf[place][1])) and found.suits(claim):
                    return found
        return None

    def _bind(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        name, bound = volume.metadata.name, {"status": {"phase": "Bound"}}
        annotations = {BIND_COMPLETED: "yes"} | ({} if claim.spec.volume_name else {BOUND_BY_CONTROLLER: "yes"})
        self.api.patch((VOLUME, "", name), give_to(claim, volume) | bound)
        merge = {"metadata": {"annotations": annotations}, "spec": {"volumeName": name}}
        self.api.patch((CLAIM, *claim.key), merge | bound)

    def _release(self, old: Resource | None, new: Resource | None) -> None:
        """Only a deletion releases a volume, so one whose claim was left out of a dump stays as it is."""
        if old is None or new:
            return
        for volume in filter(None, map(self._volume, sorted(self._set_aside.get(old.typed.key, ())))):
            key, reference = (VOLUME, "", volume.metadata.name), volume.spec.claim_ref
            if not (reference and (reference.uid or volume.status.phase == "Bound") and volume.names(old.typed)):
                continue
            match volume.spec.persistent_volume_reclaim_policy:
                case "Delete":
                    self.api.delete(key)
                case "Recycle":
                    self.api.patch(key, {"spec": {"claimRef": None}, "status": {"phase": "Available"}})
                case "Retain":
                    self.api.patch(key, give_to(old.typed, volume) | {"status": {"phase": "Released"}})
