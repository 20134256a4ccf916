"""Sends a pod where its volumes are or can be made, and binds its waiting claims before the pod itself."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import Field, StrictInt

from workbench.model.events import On
from workbench.model.node import HOSTNAME
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.storage import CLAIM, CLASS, MIGRATED_PLUGINS, VOLUME
from workbench.scheduler.framework.interface import (
    SKIPPED,
    Array,
    Configured,
    CycleState,
    DependsOn,
    Mask,
    Nodes,
    PluginArgs,
    Refusals,
    Slow,
    Status,
)
from workbench.scheduler.plugins.resources import Curve, ShapePoint
from workbench.scheduler.plugins.volumes.claims import all_claims, not_found, uses_claim
from workbench.scheduler.plugins.volumes.prebind import Choices, bind_claims
from workbench.scheduler.plugins.volumes.scoring import score_by_class
from workbench.scheduler.plugins.volumes.supply import Match, Supply

_IMMEDIATE = Status.unresolvable("pod has unbound immediate PersistentVolumeClaims")
_NO_VOLUME = Status.unresolvable("node(s) didn't find available persistent volumes to bind")
_NO_ROOM = Status.unresolvable("node(s) did not have enough free storage")
_VOLUME_GONE = Status.unresolvable("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")


@dataclass(slots=True)
class _Attempt:
    """No verdict depends on a node's pods, so all are reached at once, over all nodes."""

    rows: dict[str, int]
    refusals: dict[Status, Mask]
    matches: dict[Resource, Match | None] = field(default_factory=dict)
    """By waiting claim. None for one whose volume is being made."""
    chosen: Choices = field(default_factory=dict)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _topologies_changed(pod: Pod, old: Resource | None, new: Resource) -> bool:
    return old is None or old.typed.allowed_topologies != new.typed.allowed_topologies


def _migration_changed(pod: Pod, old: Resource | None, new: Resource) -> bool:
    return old is None or old.annotations.get(MIGRATED_PLUGINS, "") != new.annotations.get(MIGRATED_PLUGINS, "")


def _stopped_tracking(pod: Pod, old: Resource, new: Resource) -> bool:
    inline = any(volume.csi and volume.csi.get("driver") == new.name for volume in pod.spec.volumes)
    return inline and old.typed.spec.storage_capacity and not new.typed.spec.storage_capacity


def _capacity_grew(pod: Pod, old: Resource | None, new: Resource) -> bool:
    return old is None or new.typed.largest > old.typed.largest


class VolumeBinding(Configured):
    class Args(PluginArgs, Curve):
        shape: tuple[ShapePoint, ...] = Field(
            default_factory=lambda: (ShapePoint(utilization=0, score=10), ShapePoint(utilization=100, score=0)),
            min_length=1,
        )
        bind_timeout_seconds: StrictInt = Field(default=600, ge=0)

    args: Args

    def __init__(
        self,
        args: Args | None = None,
        *,
        check_storage_capacity: bool = True,
        score_storage_capacity: bool = False,
        narrow_to_local_volumes: bool = False,
        volume_conflict_reason: str = "node(s) didn't match PersistentVolume's node affinity",
    ) -> None:
        super().__init__(args)
        self.check_storage_capacity = check_storage_capacity
        self.score_storage_capacity = score_storage_capacity
        self.narrow_to_local_volumes = narrow_to_local_volumes
        self._out_of_reach = Status.unresolvable(volume_conflict_reason)

    def start(self) -> None:
        self._supply = Supply(self.handle)

    def events(self) -> list[On]:
        return [
            On(CLASS, "add", "update", hint=_topologies_changed),
            On(CLAIM, "add", "update", hint=uses_claim),
            On(VOLUME, "add", "update"),
            On("Node", "add", "label"),
            On("CSINode", "add", "update", hint=_migration_changed),
            On("CSIDriver", "update", hint=_stopped_tracking),
            On("CSIStorageCapacity", "add", "update", hint=_capacity_grew),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.ANYTHING if pod.spec.volumes and all_claims(pod) else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | set[str] | None:
        claims: list[Resource] = []
        for name, ephemeral in all_claims(pod):
            claims.append(self.handle.get(CLAIM, name, pod.namespace))
            if problem := _unusable(claims[-1], name, pod if ephemeral else None):
                return Status.unresolvable(problem)
        if not claims:
            return SKIPPED
        waiting = [claim for claim in claims if not claim.typed.bound]
        if not all(map(self._waits, waiting)):
            return _IMMEDIATE
        reasons = self._out_of_reach, _NO_VOLUME, _NO_ROOM, _VOLUME_GONE
        attempt = _Attempt(self._supply.topology().rows, {reason: np.zeros(len(nodes), bool) for reason in reasons})
        self._judge_bound([claim for claim in claims if claim.typed.bound], attempt.refusals)
        if waiting:
            self._judge_waiting(waiting, attempt)
        state[self.name] = attempt
        return self._hosts([claim for claim in claims if claim.typed.bound]) if self.narrow_to_local_volumes else None

    def _hosts(self, bound: list[Resource]) -> set[str] | None:
        """The host names that all the claims' local volumes have. Upstream takes them for names of nodes."""
        volumes = [self.handle.get(VOLUME, claim.typed.spec.volume_name) for claim in bound]
        named = list(filter(None, map(_host_names, volumes))) if all(volumes) else []
        return set.intersection(*named) if named else None

    def _waits(self, claim: Resource) -> bool:
        storage_class = self.handle.get(CLASS, claim.typed.class_name)
        return storage_class is not None and storage_class.typed.waits and not claim.typed.spec.volume_name

    def _judge_bound(self, claims: list[Resource], refusals: dict[Status, Mask]) -> None:
        for claim in claims:
            if (volume := self.handle.get(VOLUME, claim.typed.spec.volume_name)) is None:
                refusals[_VOLUME_GONE] = ~refusals[self._out_of_reach]
                return
            refusals[self._out_of_reach] |= ~self._supply.topology().reached_by(volume.typed)

    def _judge_waiting(self, claims: list[Resource], attempt: _Attempt) -> None:
        """Of the claims that need a volume made, the first that cannot have one gives a node's reason."""
        supply = self._supply
        refusals = attempt.refusals
        topology = self._supply.topology()
        for claim in claims:
            if (node := supply.selected_node(claim)) is not None:
                attempt.matches[claim] = None
                refusals[_NO_VOLUME] |= np.arange(len(topology.nodes)) != topology.rows.get(node, -1)
        attempt.matches.update(supply.match([claim for claim in claims if claim not in attempt.matches]))
        for claim, match in attempt.matches.items():
            storage_class = self.handle.get(CLASS, claim.typed.class_name).typed
            needy = ~(refusals[_NO_VOLUME] | refusals[_NO_ROOM]) & (match.missing if match else True)
            allowed = topology.allowed_by(storage_class) & storage_class.provisions
            refusals[_NO_VOLUME] |= needy & ~allowed
            if self.check_storage_capacity:
                refusals[_NO_ROOM] |= needy & allowed & ~supply.has_room(claim.typed, storage_class)

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        return {status: nodes.take(mask) for status, mask in state[self.name].refusals.items() if mask.any()}

    def pre_score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if self.score_storage_capacity and self.name in state and state[self.name].matches else SKIPPED

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array:
        """By the volumes that exist or, on a node that has none for the pod, by the pools for new ones."""
        matches = state[self.name].matches
        claims = [claim.typed for claim in matches]
        volumes = [(claim.typed, match.sizes) for claim, match in matches.items() if match]
        pools = [
            (each, self._supply.pool_sizes(each, self.handle.get(CLASS, each.class_name).typed)) for each in claims
        ]
        existing = score_by_class(volumes, self.args, shared=False)
        new = score_by_class(pools, self.args, shared=True)
        return nodes.take(np.where(existing >= 0, existing, np.maximum(new, 0)))

    def reserve(self, pod: Pod, state: CycleState, node: str) -> None:
        if attempt := state.get(self.name):
            for claim, match in attempt.matches.items():
                attempt.chosen[claim] = match and match.on(attempt.rows[node])
                self._supply.assume(claim, attempt.chosen[claim], node)

    def unreserve(self, pod: Pod, state: CycleState, node: str) -> None:
        if attempt := state.get(self.name):
            for claim, volume in attempt.chosen.items():
                self._supply.forget(claim, volume)

    def pre_bind(self, pod: Pod, state: CycleState, node: str) -> Slow | None:
        attempt = state.get(self.name)
        if attempt is None or not attempt.chosen:
            return None
        return bind_claims(self.handle, pod, node, attempt.chosen, self.args.bind_timeout_seconds)


def _host_names(volume: Resource) -> set[str]:
    affinity = volume.typed.spec.node_affinity
    names: set[str] = set()
    for term in affinity.required.node_selector_terms if affinity and affinity.required else ():
        named = [set(each.values) for each in term.match_expressions if (each.key, each.operator) == (HOSTNAME, "In")]
        names |= set.intersection(*named) if named else set()
    return names


def _unusable(claim: Resource | None, name: str, owner: Pod | None) -> str | None:
    """``owner`` is the pod, if the claim is that of one of its ephemeral volumes."""
    if claim is None:
        waiting = f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
        return waiting if owner else not_found(CLAIM, name)
    if claim.typed.status.phase == "Lost":
        return f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{claim.typed.spec.volume_name}"'
    if claim.metadata.deletion_timestamp:
        return f'persistentvolumeclaim "{name}" is being deleted'
    if owner and claim.metadata.owner != ("Pod", owner.name):
        return f"PVC {claim.namespace}/{name} was not created for pod {owner.key} (pod is not owner)"
    return None
