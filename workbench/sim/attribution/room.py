"""Whether the filters would pass a pod on some node, asked without an attempt."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.columns import Array, Column, Mask, OfPod
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.filtering import CycleError, Filtering
from workbench.scheduler.framework.plan import Plan
from workbench.scheduler.framework.plugin import POINTS, BuiltIn, Plugin
from workbench.scheduler.framework.profile import Profile
from workbench.sim.scheduler import Scheduler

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


class Watched(Nodes):
    """All the nodes. It notes which counts of pods the filters read."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.read: list[OfPod] = []
        self._version, self._reads_before, self._fresh = -1, 0, False

    def begin(self) -> None:
        # At a version that they have seen, the filters answer from their plan and read nothing.
        self._fresh, self._version = self._version != self._cluster.version, self._cluster.version
        self._reads_before = self._cluster.pod_reads
        self.read.clear()

    @property
    def complete(self) -> bool:
        """Whether those counts are all that the answer owes to pods."""
        return self._fresh and self._cluster.pod_reads - self._reads_before == len(self.read)

    @property
    def everywhere(self) -> Nodes:
        return self

    def _read(self, column: Column) -> Array:
        if column.of_pod:
            self.read.append(column.of_pod)
        return super()._read(column)


class Judge:
    """Answers for pods of one signature. Its plan is its own, so the scheduler's caches never see it."""

    def __init__(self, scheduler: Scheduler, profile: Profile) -> None:
        self._cluster, self._waiting, self._profile = scheduler.cluster, scheduler.permits.waiting, profile
        self._nodes = Watched(self._cluster)
        self._plan: Plan | None = None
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
        try:
            diagnosis = self._filter(pod)
        except CycleError as error:
            return Room("none", error.plugin)
        if fault := diagnosis.error():
            return Room("none", fault[0])
        holds = self._cluster.nominations or self._waiting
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
        cluster = self._cluster
        self._nodes.begin()
        if self._plan is None or self._plan.epoch != cluster.epoch:
            self._plan = Plan(self._profile, pod, cluster.epoch, ())
        if not cluster.nodes:
            return Diagnosis(self._nodes, lambda nodes: self._filter(pod))
        return Filtering(cluster, self._nodes, self._plan, pod, {}).run()

    def _prepare_shortcut(self, pod: Pod, diagnosis: Diagnosis) -> None:
        """Work out which comings and goings can be passed over, from what the filters have just read."""
        assert self._plan
        steps, read = self._plan.filtering, Counter(self._nodes.read)
        local = [step for step in steps if isinstance(step.plugin, BuiltIn) and step.plugin.monotone]
        fixed = all(step.prepared_until is inf for step in self._plan.preparing)
        self._minded = []
        if fixed and all(step.filtered_until is inf for step in (steps[:-1] if local == steps[-1:] else steps)):
            self._pivotal = diagnosis.feasible if self._untouched else diagnosis.resolvable
        elif self._untouched and self._nodes.complete and all(step.cached for step in self._plan.steps.values()):
            self._nodes.read.clear()
            for step in local:
                step.plugin.filter(pod, step.state, self._nodes)
            self._minded = list(read - Counter(self._nodes.read))
            self._pivotal = diagnosis.feasible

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
