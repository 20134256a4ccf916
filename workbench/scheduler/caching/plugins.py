"""A plugin that remembers its answers for one signature, for as long as what it depends on stays the same."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from workbench.model.pod import Pod
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.caching.reads import reads_of
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.plugin import CycleState, DependsOn, Plugin, defines
from workbench.scheduler.framework.profile import Profile
from workbench.scheduler.framework.status import Refusals, Status


class Cached(Plugin):
    """Stands in at PreFilter, Filter and PostFilter. It must be dropped when a node or another object changes."""

    def __init__(self, inner: Plugin, depends_on: DependsOn, cache: Cache) -> None:
        self.inner = inner
        self.name = inner.name
        self.pre_filter_reads_pods = depends_on > DependsOn.ROOM and defines(inner, "pre_filter")
        self.filter_reads_pods = depends_on > DependsOn.NODES
        self.state: CycleState = {}
        """What its latest PreFilter and Filter wrote. Each attempt gets a copy."""
        self._prepared_state: CycleState = {}
        self.prepared: Status | Collection[str] | None = None
        self.refusals: Refusals | None = None
        self._cache = cache
        self._reads = reads_of(inner.handle)
        self._prepared_in: int | None = None
        self._filtered_in: int | None = None
        """Generations of the cache."""
        for method in ("add_pod", "remove_pod"):
            if defines(inner, method):
                setattr(self, method, getattr(inner, method))

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | Collection[str] | None:
        if self._prepared_in is None or (self.pre_filter_reads_pods and self._prepared_in != self._cache.generation):
            self.state = self._prepared_state = {}
            self._filtered_in = None
            self._prepared_in = self._cache.generation
            if self._reads:
                self._reads.forget()
                self.prepared = self.inner.pre_filter(pod, self.state, self._reads.as_nodes)
                self.pre_filter_reads_pods = self._reads.saw_pods
            else:
                self.prepared = self.inner.pre_filter(pod, self.state, nodes)
        state.update(self._prepared_state)
        return self.prepared

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals | None:
        if nodes.hypothetical:
            return self.inner.filter(pod, state, nodes)
        if self._filtered_in is None or (self.filter_reads_pods and self._filtered_in != self._cache.generation):
            self._filtered_in = self._cache.generation
            self.state = self._prepared_state.copy()
            if self._reads:
                self._reads.forget()
                self.refusals = self.inner.filter(pod, self.state, self._reads.as_nodes)
                self.filter_reads_pods = self._reads.saw_pods or self.pre_filter_reads_pods
            else:
                self.refusals = self.inner.filter(pod, self.state, nodes)
        state.update(self.state)
        return self.refusals

    def post_filter(self, pod: Pod, state: CycleState, diagnosis: Diagnosis) -> Status | None:
        """Its answer is not kept, but its state is, so it can remember what it found."""
        return self.inner.post_filter(pod, self.state, diagnosis)


def with_cached_plugins(profile: Profile, dependencies: dict[str, DependsOn], cache: Cache) -> Profile:
    """The profile for one signature, whose plugins have declared these dependencies."""
    wrappers: dict[str, Any] = {}
    points = dict(profile.points)
    for point in ("preFilter", "filter", "postFilter"):
        for plugin in points[point]:
            if plugin.name not in wrappers and dependencies[plugin.name] is not DependsOn.ANYTHING:
                wrappers[plugin.name] = Cached(plugin, dependencies[plugin.name], cache)
        points[point] = [wrappers.get(plugin.name, plugin) for plugin in points[point]]
    return replace(profile, points=points)
