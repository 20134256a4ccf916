"""The top-level owners of pods, and whether each has the pods that it wants. The lab uses this too."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from workbench.model.kinds import Key
from workbench.model.kueue import QUEUE_NAME
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.tables import SCHEMAS
from workbench.sim.controllers.absent_owners import DISRUPTED, keeps_name

Row: TypeAlias = dict[str, Any]
Verdict: TypeAlias = tuple[str, str | None]

_REPLICATED = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
_KNOWN = (*_REPLICATED, "DaemonSet", "Job")
_WORST_FIRST = ("failed", "unknown", "short", "ok")
_LONGEST_CHAIN = 10


class Life(NamedTuple):
    """A pod that has an owner. Times are seconds."""

    pod: Pod
    created: float
    bound: float | None
    ended: float | None
    end_reason: str | None
    ready: bool
    message: str | None


@dataclass(slots=True, eq=False)
class Owner:
    key: Key
    created: float
    resource: Resource | None = None
    """Its latest version. The input may lack it."""
    deleted: float | None = None
    ended: float | None = None
    """When a Job got its last condition."""
    sizes: list[tuple[float, int]] = field(default_factory=list)
    """How many pods it wanted, and from when."""

    @property
    def title(self) -> str:
        return "/".join(self.key)


class Owners:
    def __init__(self) -> None:
        self._by_key: dict[Key, list[Owner]] = {}
        """Objects that bore one name in turn."""

    def see(self, old: Resource | None, new: Resource | None, now: float) -> None:
        resource = new or old
        assert resource
        name = resource.kind, resource.namespace, resource.name
        if old is None:
            self._by_key.setdefault(name, []).append(Owner(name, now))
        owner = self._by_key[name][-1]
        owner.resource = resource
        if new is None:
            owner.deleted = now
        elif new.kind == "Job" or new.kind in _REPLICATED:
            spec = new.typed.spec
            size = spec.wanted(0) if new.kind == "Job" else spec.replicas
            if not owner.sizes or owner.sizes[-1][1] != size:
                owner.sizes.append((now, size))
            if new.kind == "Job" and owner.ended is None and new.typed.status.ending:
                owner.ended = now

    def created(self, name: Key) -> float:
        return self._by_key[name][-1].created

    def _find(self, kind: str, namespace: str, name: str, time: float) -> Owner:
        known = self._by_key.get((kind, namespace, name))
        if known is None:
            known = self._by_key[kind, namespace, name] = [Owner((kind, namespace, name), time)]
        return known[max(bisect_right(known, time, key=attrgetter("created")) - 1, 0)]

    def _lineage(self, owner: Owner) -> tuple[Owner, Owner]:
        """The highest owner whose controller we know, and the very highest. For a CronJob's pod, those differ."""
        unit = owner
        for _ in range(_LONGEST_CHAIN):
            if not (owner.resource and (above := owner.resource.metadata.owner)):
                break
            owner = self._find(above[0], owner.key[1], above[1], owner.created)
            unit = owner if owner.resource and owner.key[0] in _KNOWN else unit
        return unit, owner

    def table(
        self, lives: Iterable[Life], queued: Callable[[Owner], Verdict | None]
    ) -> tuple[pa.Table, dict[int, str]]:
        """The table of workloads, and each pod's owner by uid. ``queued`` judges an owner that a queue holds back."""
        units: defaultdict[tuple[Owner, Owner], list[Life]] = defaultdict(list)
        for owner in [each for known in self._by_key.values() for each in known]:
            resource = owner.resource
            if resource and (
                resource.kind in _KNOWN or (QUEUE_NAME in resource.labels and resource.kind != "Workload")
            ):
                units.setdefault(self._lineage(owner), [])
        titles = {}
        for life in lives:
            assert life.pod.signature.owner
            kind, name = life.pod.signature.owner
            lineage = self._lineage(self._find(kind, life.pod.namespace, name, life.created))
            units[lineage].append(life)
            titles[life.pod.uid] = lineage[1].title
        parts: defaultdict[Owner, list[Row]] = defaultdict(list)
        for (unit, top), own in units.items():
            parts[top].append(_row(unit, own, queued(unit)))
        rows = [_merged(top, each) for top, each in parts.items()]
        return pa.Table.from_pylist(sorted(rows, key=itemgetter("created")), SCHEMAS["workloads"]), titles


def _row(owner: Owner, lives: Sequence[Life], held: Verdict | None) -> Row:
    alive = [life for life in lives if life.ended is None and not life.pod.terminating]
    done = [life.ended for life in lives if life.end_reason == "completed" and life.ended is not None]
    job = owner.resource.typed if owner.resource and owner.key[0] == "Job" else None
    # A static pod's owner is its node, and neither it nor a DaemonSet's pod is missed once the node has gone.
    per_node = owner.key[0] == "Node" or (owner.resource and owner.key[0] == "DaemonSet")
    sizes = owner.sizes or [(owner.created, len(alive) if per_node else _peak(lives))]
    desired, ready, finished = sizes[-1][1], sum(life.ready for life in alive), owner.deleted
    if job:
        desired = job.spec.wanted(max(len(done) + job.status.succeeded * (owner.ended is None), 0))
    elif not owner.sizes:
        desired = max(desired - len(done), len(alive))
    verdict: Verdict = "ok", None
    if job and job.status.ending == "Failed":
        verdict, finished, desired = ("failed", job.status.conditions[-1].reason or None), owner.ended, sizes[-1][1]
    elif (job and owner.ended is not None) or (done and not desired):
        finished, desired = max(done, default=owner.ended), sizes[-1][1]
    elif owner.deleted is not None:
        verdict, desired = ("ok", "it was deleted"), 0
    elif held:
        verdict = held
    elif _is_queued_elsewhere(owner):
        verdict = "unknown", f"it has the label {QUEUE_NAME}, but no Kueue of this run admits it"
    elif job and job.spec.suspend:
        verdict, desired = ("ok", "it is suspended"), 0
    elif ready < max(desired, len(alive)):
        verdict = "short", _shortfall(alive, desired)
    times = {
        "created": owner.created,
        "started": _first_whole(lives, sizes, keeps_done=bool(job)),
        "finished": finished,
    }
    return {"verdict": verdict[0], "reason": verdict[1], "desired": desired, "ready": ready, **times}


def _is_queued_elsewhere(owner: Owner) -> bool:
    """A Job with Kueue's label that no queue has taken is unknown only if it would never start."""
    resource = owner.resource
    if resource is None or QUEUE_NAME not in resource.labels or resource.kind == "CronJob":
        return False
    return resource.kind != "Job" or bool(resource.typed.spec.suspend)


def _shortfall(alive: Sequence[Life], desired: int) -> str:
    if pending := next((life for life in alive if life.bound is None), None):
        return pending.message or "a pod is pending"
    return f"it has {len(alive)} of {desired} pods" if len(alive) < desired else "a pod is not ready"


def _peak(lives: Sequence[Life]) -> int:
    """The most pods that existed at once. That stands for what an owner of an unknown kind wants."""
    first = min((life.created for life in lives), default=0)
    at_first = sum(life.created == first for life in lives)
    # The replacement of such a pod comes while it is still terminating.
    lives = [life for life in lives if life.end_reason not in DISRUPTED or keeps_name(life.pod)]
    steps = [(life.created, 1) for life in lives] + [(life.ended, -1) for life in lives if life.ended is not None]
    peak, level = at_first, 0
    for _, step in sorted(steps):
        level += step
        peak = max(peak, level)
    return peak


def _first_whole(lives: Sequence[Life], sizes: Sequence[tuple[float, int]], *, keeps_done: bool) -> float | None:
    """When as many pods were bound as it wanted. A Job's pod that has succeeded goes on counting."""
    steps = [(time, 0, size) for time, size in sizes]
    for life in lives:
        if life.bound is not None:
            steps.append((life.bound, 2, 1))
            if life.ended is not None and not (keeps_done and life.end_reason == "completed"):
                steps.append((life.ended, 1, -1))
    bound, wanted = 0, sizes[0][1]
    for time, kind, value in sorted(steps, key=itemgetter(0, 1)):
        bound, wanted = (bound + value, wanted) if kind else (bound, value)
        if bound >= wanted > 0:
            return time
    return None


def _merged(top: Owner, rows: list[Row]) -> Row:
    """An owner of other owners is as well as those of them that are not over, or else as the last."""
    row = rows[0]
    if len(rows) > 1:
        present = [each for each in rows if each["finished"] is None] or [max(rows, key=itemgetter("created"))]
        row = min(present, key=lambda each: _WORST_FIRST.index(each["verdict"]))
        row = row | {name: sum(each[name] for each in present) for name in ("desired", "ready")}
        row["started"] = min((each["started"] for each in rows if each["started"] is not None), default=None)
    return row | {"kind": top.key[0], "workload": "/".join(top.key[1:]), "created": top.created}
