"""Whether the filters would pass a pod on some node, asked without an attempt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import Mask, OfPod
from workbench.scheduler.caching.plugins import with_cached_plugins
from workbench.scheduler.caching.reads import Reads
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.filtering import run_filter_plugins_with_nominated_pods, run_pre_filter_plugins
from workbench.scheduler.framework.guard import is_users
from workbench.scheduler.framework.plugin import POINTS, DependsOn, Plugin
from workbench.scheduler.framework.profile import Cycle, Profile
from workbench.scheduler.framework.status import PluginFailure
from workbench.scheduler.scheduler import Scheduler

_FILTERS = ("preFilter", "filter")


class Room(NamedTuple):
    state: str
    """``free``, ``held`` or ``none``"""
    plugin: str | None = None
    """With no room: the plugins that refuse the nodes."""
    held_by: str | None = None


FREE = Room("free")


def filters_of(profile: Profile) -> list[Plugin]:
    return list({plugin.name: plugin for point in _FILTERS for plugin in profile.points[point]}.values())


def has_own_filters(profiles: Iterable[Profile]) -> bool:
    return any(is_users(plugin) for profile in profiles for plugin in filters_of(profile))


def only(profile: Profile, plugins: Sequence[Plugin]) -> Profile:
    """A profile of these filters alone."""
    kept = {point: [each for each in profile.points[point] if each in plugins] for point in _FILTERS}
    return replace(profile, points=dict.fromkeys(POINTS, ()) | kept)


class Judge:
    """Answers for pods of one signature. Its cached plugins are its own, so the scheduler never sees them."""

    def __init__(self, scheduler: Scheduler, profile: Profile) -> None:
        self._cache = scheduler.cache
        self._waiting = scheduler.waiting_pods
        self._profile = profile
        self._reads = Reads(self._cache)
        self._nodes = self._reads.as_nodes
        self._generation = -1
        self._node_generation = -1
        self._room = FREE
        self._pivotal: Mask | None = None
        """The nodes on which alone a pod that comes or goes can change the answer; None if there is no telling."""
        self._untouched = 0
        self._minded: list[OfPod] = []
        """A pod that counts in one of these can change the answer on any node, as with spreading and affinity."""

    def forget(self) -> None:
        """Some changes will go by unseen."""
        self._pivotal = None

    @property
    def spare(self) -> int:
        """There is room for certain until this many more pods have been placed."""
        return self._untouched if self._pivotal is not None and not self._minded else 0

    def after(self, pod: Pod, moved: Sequence[Pod], filled: Sequence[int], freed: Sequence[int]) -> Room:
        """The answer now, if all that happened since the last is that pods filled and freed these rows."""
        if (pivotal := self._pivotal) is None:
            return self.ask(pod)
        for counts in self._minded:
            if any(map(counts, moved)):
                return self.ask(pod)
        if self._room is FREE:
            for row in filled:
                if pivotal[row]:
                    pivotal[row] = False
                    self._untouched -= 1
            return FREE if self._untouched else self.ask(pod)
        for row in freed:
            if pivotal[row]:
                return self._room if self._filter(pod).none_fit else self.ask(pod)
        return self._room

    def ask(self, pod: Pod) -> Room:
        self._pivotal = None
        if not self._cache.nodes:
            return Room("none")
        try:
            diagnosis = self._filter(pod)
            diagnosis.raise_errors()
        except PluginFailure as failure:
            return Room("none", failure.plugin)
        holds = self._cache.nominations or self._waiting
        self._untouched = int(np.count_nonzero(diagnosis.feasible))
        if self._untouched:
            self._room = FREE
        elif holds and (holder := self._holder(pod, diagnosis)):
            self._room = Room("held", held_by=holder.key)
        else:
            self._room = Room("none", ",".join(sorted(set(diagnosis.tally()[1]))) or None)
        if not holds:
            self._prepare_shortcut(pod, diagnosis)
        return self._room

    def _filter(self, pod: Pod) -> Diagnosis:
        if self._node_generation != self._cache.node_generation:
            self._node_generation = self._cache.node_generation
            declared = {plugin: plugin.depends_on(pod) for plugin in filters_of(self._profile)}
            speaking = only(self._profile, [plugin for plugin in declared if declared[plugin]])
            self._depends = {plugin.name: each for plugin, each in declared.items()}
            self._uncacheable = [name for name, each in self._depends.items() if each is DependsOn.ANYTHING]
            self._cached = with_cached_plugins(speaking, self._depends, self._cache)
        # In a generation that they have seen, cached filters answer from memory and read nothing.
        self._all_were_asked = self._generation != self._cache.generation
        self._generation = self._cache.generation
        self._reads.forget()
        self._cycle = Cycle(self._cached, pod, self._uncacheable)
        diagnosis = run_pre_filter_plugins(self._cycle, self._nodes)
        if diagnosis.pre_filter_status is None:
            run_filter_plugins_with_nominated_pods(self._cycle, diagnosis)
        return diagnosis

    def _prepare_shortcut(self, pod: Pod, diagnosis: Diagnosis) -> None:
        """Work out which comings and goings can be passed over, from what the filters declare and have just read."""
        depends = self._depends
        asked = [each.name for each in self._cached.points["filter"] if each.name in self._cycle.worked]
        local = [name for name in asked if depends[name] is DependsOn.ROOM]
        most = max(depends.values(), default=DependsOn.NOTHING)
        unwatched = self._uncacheable or has_own_filters([self._profile])
        self._minded = []
        if most <= DependsOn.ROOM and local in ([], asked[-1:]):
            self._pivotal = diagnosis.feasible if self._untouched else diagnosis.resolvable
        elif self._untouched and self._all_were_asked and not (self._reads.other or unwatched):
            read = self._reads.counts.copy()
            self._reads.forget()
            for name in local:
                self._profile.plugins[name].filter(pod, self._cycle.states[name], self._nodes)
            self._minded = list(read - self._reads.counts)
            self._pivotal = diagnosis.feasible

    def _holder(self, pod: Pod, diagnosis: Diagnosis) -> Pod | None:
        """A nominee or a pod waiting on Permit, on a node that would have room without such pods."""
        cache = self._cache
        holders: dict[int, list[Pod]] = {}
        if diagnosis.pre_filter_status:
            return None
        nominations, resolvable = cache.nominations, diagnosis.resolvable
        nominees = [other for other in nominations.values() if other.priority >= pod.priority]
        for other in (*(waiting.pod for waiting in self._waiting.values()), *nominees):
            row = cache.rows.get(other.node_name)
            if row is not None and resolvable[row] and other.uid != pod.uid:
                holders.setdefault(row, []).append(other)
        if not holders:
            return None
        without = self._nodes.what_if(np.array(list(holders)))
        for position, others in enumerate(holders.values()):
            for other in others:
                if other.uid in self._waiting:
                    without.remove(position, other)
        cache.nominations = {}
        try:
            fits = diagnosis.retry(without).feasible
        finally:
            cache.nominations = nominations
        return next((others[0] for others, fit in zip(holders.values(), fits, strict=True) if fit), None)
