"""Whether the filters would pass a pod on some node, asked without an attempt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from workbench.cluster.columns import Mask
from workbench.cluster.nodes import Nodes
from workbench.engine.scheduler import Scheduler
from workbench.framework.diagnosis import Diagnosis
from workbench.framework.filtering import CycleError, Filtering
from workbench.framework.plan import Plan
from workbench.framework.plugin import POINTS, BuiltIn, Plugin
from workbench.framework.profile import Profile
from workbench.objects.pod import Pod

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
    return not all(isinstance(plugin, BuiltIn) for profile in profiles for plugin in filters_of(profile))


def only(profile: Profile, plugins: Sequence[Plugin]) -> Profile:
    """A profile of these filters alone."""
    kept = {point: [each for each in profile.points[point] if each in plugins] for point in _FILTERS}
    return replace(profile, points=dict.fromkeys(POINTS, ()) | kept)


class Judge:
    """Answers for pods of one shape. Its plan is its own, so the scheduler's caches never see it."""

    def __init__(self, scheduler: Scheduler, profile: Profile) -> None:
        self._cluster, self._waiting, self._profile = scheduler.cluster, scheduler.permits.waiting, profile
        self._nodes = Nodes(self._cluster)
        self._plan: Plan | None = None
        self._room = FREE
        self._pivotal: Mask | None = None
        """The nodes on which alone a pod that comes or goes can change the answer; None if there is no telling."""
        self._untouched = 0

    def forget(self) -> None:
        """Some changes will go by unseen."""
        self._pivotal = None

    def after(self, pod: Pod, filled: Sequence[int], freed: Sequence[int]) -> Room:
        """The answer now, if all that happened since the last is that pods came to these rows and left those."""
        if (pivotal := self._pivotal) is None:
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
        try:
            diagnosis = self._filter(pod)
        except CycleError as error:
            return Room("none", error.plugin)
        if fault := diagnosis.error():
            return Room("none", fault[0])
        feasible, holds = diagnosis.feasible, self._cluster.nominations or self._waiting
        self._untouched = int(np.count_nonzero(feasible))
        if self._untouched:
            self._room = FREE
        elif holds and (holder := self._holder(pod, diagnosis)):
            self._room = Room("held", held_by=holder.key)
        else:
            self._room = Room("none", ",".join(sorted(set(diagnosis.tally()[1]))) or None)
        if not holds and self._is_monotone():
            self._pivotal = feasible if self._untouched else diagnosis.resolvable
        return self._room

    def _filter(self, pod: Pod) -> Diagnosis:
        cluster = self._cluster
        if self._plan is None or self._plan.epoch != cluster.epoch:
            self._plan = Plan(self._profile, pod, cluster.epoch, ())
        if not cluster.nodes:
            return Diagnosis(self._nodes, lambda nodes: self._filter(pod))
        return Filtering(cluster, self._nodes, self._plan, pod, {}).run()

    def _is_monotone(self) -> bool:
        """Whether no filter looks at pods but perhaps the last, and that one only at the room they take."""
        assert self._plan
        steps = self._plan.filtering
        if steps and isinstance(steps[-1].plugin, BuiltIn) and steps[-1].plugin.monotone:
            steps = steps[:-1]
        prepared = all(step.prepared_until is inf for step in self._plan.preparing)
        return prepared and all(step.filtered_until is inf for step in steps)

    def _holder(self, pod: Pod, diagnosis: Diagnosis) -> Pod | None:
        """A nominee or a pod waiting on Permit, on a node that would have room without such pods."""
        cluster, holders = self._cluster, dict[int, list[Pod]]()
        if diagnosis.outright:
            return None
        nominations, resolvable = cluster.nominations, diagnosis.resolvable
        nominees = [other for other, _ in nominations.values() if other.priority >= pod.priority]
        for other in (*(waiting.pod for waiting in self._waiting.values()), *nominees):
            row = cluster.rows.get(other.node_name)
            if row is not None and resolvable[row] and other.uid != pod.uid:
                holders.setdefault(row, []).append(other)
        if not holders:
            return None
        without = self._nodes.what_if(np.array(list(holders)))
        for position, others in enumerate(holders.values()):
            for other in others:
                if other.uid in self._waiting:
                    without.remove(position, other)
        cluster.nominations = {}
        try:
            fits = diagnosis.retry(without).feasible
        finally:
            cluster.nominations = nominations
        return next((others[0] for others, fit in zip(holders.values(), fits, strict=True) if fit), None)
