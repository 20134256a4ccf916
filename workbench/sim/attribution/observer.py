"""Follows a run, and notes when there was room for each waiting pod.

Pods that the filters cannot tell apart form a group, which is judged once for each change of the cluster. So the
cost follows signatures and changes, however many pods wait.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

import pyarrow as pa

from workbench.model.pod import Pod, PodSignature
from workbench.model.tables import SCHEMAS
from workbench.scheduler.environment import SCHEDULER
from workbench.scheduler.framework.guard import is_users
from workbench.scheduler.framework.plugin import DependsOn, Plugin
from workbench.scheduler.framework.profile import Profile
from workbench.sim.attribution.admission import AdmissionObserver
from workbench.sim.attribution.gangs import GangJudge
from workbench.sim.attribution.ledger import BINDING, IGNORED, PERMIT, Ledger
from workbench.sim.attribution.likeness import Likeness
from workbench.sim.attribution.room import FREE, Judge, Room, filters_of, has_own_filters, only
from workbench.sim.world import World

_MOST_IDLE = 512


@dataclass(slots=True, eq=False)
class Group:
    number: int
    room: Room | None = None


@dataclass(slots=True, eq=False)
class Family:
    """The waiting pods of one signature, or one nominated pod.

    ``judge`` asks the filters that say the same of them all. If there are others, ``each`` asks all filters, and
    each pod is a group of its own.
    """

    judge: Judge
    each: Judge | None
    shared: Group
    members: dict[int, Group] = field(default_factory=dict)
    room: Room | None = None
    seen: int = 0
    due: int = 0
    """How long the log of filled rows was at the last judgement, and must grow before the next can differ."""


class Observer:
    """With ``ask_all=False``, users' filters are never called, and their latest refusal of a pod stands."""

    def __init__(self, world: World, *, ask_all: bool) -> None:
        self._world = world
        self._clock = world.clock
        self._ask_all = ask_all
        self._ledger = Ledger()
        self._numbers = count()
        self._admission: AdmissionObserver | None = None
        self.follow_scheduler()

    def follow_scheduler(self) -> None:
        """Start afresh, at time 0 or after a restart."""
        world = self._world
        self._scheduler = world.scheduler
        self._cache = world.scheduler.cache
        self._families: dict[Hashable, Family] = {}
        self._idle: dict[Hashable, Family] = {}
        self._family_of: dict[int, Hashable] = {}
        self._profiles: dict[Hashable, Profile] = {}
        self._journal: list[tuple[Pod, int]] = []
        self._cache.on_placement.append(self._on_placement)
        self._filled: list[int] = []
        self._changed = dict.fromkeys(self._cache.known)
        """The pods that may have changed group."""
        self._holding: dict[int, str] = {}
        self._generation = self._node_generation = -1
        self._tried: dict[int, int] = {}
        """The cycle of each pod that is a group of its own and in flight."""
        self._individuals = False
        profiles = (each.profile for each in self._scheduler.algorithms.values())
        self._likeness = None if has_own_filters(profiles) else Likeness(self._cache)
        world.api.watch("Pod", lambda old, new: self._changed.setdefault((new or old).uid), SCHEDULER)

    def _on_placement(self, pod: Pod, sign: int) -> None:
        if not self._cache.on_trial:
            self._journal.append((pod, sign))

    def step(self, until: float, timers: int) -> bool:
        """`World.step`, with a look at the cluster before time moves on."""
        for _ in range(timers):
            self.look()
            if not self._world.step(until):
                return False
        return True

    def look(self) -> None:
        """Judge what has changed, unless more is to happen at this very time."""
        if gatekeeper := self._world.gatekeeper:
            self._admission = self._admission or AdmissionObserver(gatekeeper)
            self._admission.look()
        changed = self._cache.generation != self._generation or self._changed or self._holding or self._individuals
        if changed and self._clock.moment_is_over():
            self._look()

    def tables(self, recorded: dict[str, pa.Table]) -> dict[str, pa.Table]:
        tables = self._ledger.tables(recorded, self._clock.now) | {"job_waits": SCHEMAS["job_waits"].empty_table()}
        return tables | self._admission.tables(tables["waits"]) if self._admission else tables

    def _look(self) -> None:
        cache = self._cache
        changed = self._changed
        holding = dict.fromkeys(cache.nominations, "nominated")
        holding.update(dict.fromkeys(self._scheduler.waiting_pods, "waiting"))
        if holding != self._holding:
            changed.update(dict.fromkeys(sorted(uid for uid, _ in holding.items() ^ self._holding.items())))
        changed.update((pod.uid, None) for pod, _ in self._journal)
        if self._likeness and self._likeness.refresh():
            changed.update(dict.fromkeys(self._family_of))
        joined = [uid for uid in changed if self._regroup(uid)]
        regrouped = cache.pod_groups and changed
        if cache.generation != self._generation or holding != self._holding or regrouped:
            self._judge_all(anew=bool(holding or self._holding) or cache.node_generation != self._node_generation)
        for uid in joined:
            self._welcome(uid)
        if self._individuals:
            self._judge_tried()
        self._generation, self._node_generation, self._holding = cache.generation, cache.node_generation, holding
        self._journal.clear()
        changed.clear()

    # Which group a pod is in.

    def _regroup(self, uid: int) -> bool:
        """Whether the pod joined a family."""
        scheduler, pod = self._scheduler, self._cache.known.get(uid)
        key: Hashable = None
        status = None
        if uid in scheduler.loop.assumed:
            status = PERMIT if uid in scheduler.waiting_pods else BINDING
        elif pod and not pod.node_name:
            if pod.terminating or pod.spec.scheduler_name not in scheduler.algorithms:
                status = IGNORED
            elif uid in self._cache.nominations:
                key = pod.signature, uid
            else:
                key = self._likeness.first_like(pod.signature) if self._likeness else pod.signature
        if status:
            self._ledger.enter(uid, self._clock.now, status)
        old = self._family_of.get(uid)
        if old is not None and old != key:
            self._leave(uid, old)
        if pod is None or key is None or key == old:
            return False
        self._join(pod, key)
        return True

    def _join(self, pod: Pod, key: Hashable) -> None:
        family = self._families.get(key) or self._idle.pop(key, None) or self._new_family(pod)
        if not family.members:
            family.shared, family.room = Group(next(self._numbers)), None
            family.seen = family.due = len(self._filled)
        group = family.members[pod.uid] = Group(next(self._numbers)) if family.each else family.shared
        self._families[key], self._family_of[pod.uid] = family, key
        self._ledger.enter(pod.uid, self._clock.now, group.number)

    def _leave(self, uid: int, key: Hashable) -> None:
        family = self._families[key]
        del self._family_of[uid], family.members[uid]
        if family.members:
            return
        del self._families[key]
        if len(self._idle) >= _MOST_IDLE:
            self._idle.clear()
        if isinstance(key, PodSignature):
            family.judge.forget()
            self._idle[key] = family

    def _new_family(self, pod: Pod) -> Family:
        profile = self._scheduler.algorithms[pod.spec.scheduler_name].profile
        filters = filters_of(profile)
        asked = [plugin for plugin in filters if self._ask_all or not is_users(plugin)]
        shared = [plugin for plugin in asked if plugin.depends_on(pod) is not DependsOn.ANYTHING]
        each = self._judge(pod, profile, asked) if len(shared) < len(filters) else None
        self._individuals |= each is not None
        return Family(self._judge(pod, profile, shared), each, Group(-1))

    def _judge(self, pod: Pod, profile: Profile, plugins: Sequence[Plugin]) -> Judge:
        key = profile.name, *(plugin.name for plugin in plugins)
        if key not in self._profiles:
            self._profiles[key] = only(profile, plugins)
        in_gang = pod.signature.pod_group and "GangScheduling" in profile.plugins
        return (GangJudge if in_gang else Judge)(self._scheduler, self._profiles[key])

    # Whether a group has room.

    def _judge_all(self, *, anew: bool) -> None:
        rows, filled, freed = self._cache.rows, self._filled, list[int]()
        moved = [pod for pod, _ in self._journal]
        for pod, sign in self._journal:
            if (row := rows.get(pod.node_name)) is not None:
                (filled if sign > 0 else freed).append(row)
        fills = len(filled)
        for family in [each for each in self._families.values() if anew or each.due <= fills]:
            pod, before, judge = self._cache.known[next(reversed(family.members))], family.room, family.judge
            family.room = room = judge.ask(pod) if anew else judge.after(pod, moved, filled[family.seen :], freed)
            family.seen = fills
            if family.each is None:
                family.due = fills + judge.spare
                if room is not before:
                    self._note(family.shared, room)
            elif room != before or room.state != "none":
                for uid in family.members:
                    self._judge_one(family, uid)

    def _welcome(self, uid: int) -> None:
        family = self._families[self._family_of[uid]]
        group = family.members[uid]
        if family.room is None:
            family.room = family.judge.ask(self._cache.known[uid])
        if group.room is None:
            self._judge_one(family, uid)
        self._ledger.room_on_arrival.setdefault(uid, group.room is FREE)

    def _judge_tried(self) -> None:
        """A plugin's answer may turn on the time or its own memory, so ask again around each attempt."""
        flying, before, self._tried = self._scheduler.queue.in_flight, self._tried, {}
        for uid in dict.fromkeys([*before, *islice(reversed(flying), 1)]):
            if (key := self._family_of.get(uid)) and (family := self._families[key]).each:
                if uid in flying:
                    self._tried[uid] = flying[uid].cycle
                if self._tried.get(uid) != before.get(uid):
                    self._judge_one(family, uid)

    def _judge_one(self, family: Family, uid: int) -> None:
        room, pod = family.room, self._cache.known[uid]
        assert room
        if family.each and room.state != "none":
            room = self._standing_refusal(pod) or family.each.ask(pod)
        self._note(family.members[uid], room)

    def _standing_refusal(self, pod: Pod) -> Room | None:
        queue = self._scheduler.queue
        entry = None if self._ask_all else queue.queued.get(pod.uid) or queue.in_flight.get(pod.uid)
        plugins = self._scheduler.algorithms[pod.spec.scheduler_name].profile.plugins
        own = [name for name in entry.rejected_by.names if is_users(plugins[name])] if entry else []
        return Room("none", ",".join(own)) if own else None

    def _note(self, group: Group, room: Room) -> None:
        if room == group.room:
            return
        taker = None
        if group.room is FREE:
            taker = room.held_by or next((pod.key for pod, sign in reversed(self._journal) if sign > 0), None)
        group.room = room
        self._ledger.rooms.append((group.number, self._clock.now, room, taker))
