"""The work that pods of one signature share.

A plan lasts for one epoch of the cluster. It remembers each cacheable plugin's answer: for good if the plugin did
not look at any pod, and otherwise until the cluster next changes. Steps that can never refuse or rank a node drop
out. With a new plan for every attempt, nothing is shared; that is the reference for the tests.
"""

from collections.abc import Container
from math import inf
from typing import Any

from workbench.model.pod import Pod
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.loads import Numbering
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import CycleState, Plugin, Refusals
from workbench.scheduler.framework.profile import Profile


class Step:
    """One plugin's part in a plan. Each answer holds until the cluster's version passes its ``..._until``."""

    __slots__ = (
        *("cached", "filtered_until", "names", "plugin", "prepared", "prepared_until", "refusals", "skipped", "state"),
    )

    def __init__(self, plugin: Plugin, pod: Pod) -> None:
        self.plugin, self.names, self.cached = plugin, (plugin.name,), bool(plugin.cacheable(pod))
        self.state: CycleState = {}
        self.prepared: Any = None
        self.prepared_until: float = inf
        self.skipped = False
        self.refusals: Refusals | None = None
        self.filtered_until: float = -1

    def holds_until(self, cluster: Cluster, reads_before: int) -> float:
        """For how long the answer that the plugin has just given is good."""
        if not self.cached:
            return -1
        return inf if cluster.pod_reads == reads_before else cluster.version


class Plan:
    def __init__(self, profile: Profile, pod: Pod, epoch: int, costly: Container[str]) -> None:
        self.profile, self.epoch = profile, epoch
        self.used = False
        """Whether it has scored a pod by load."""
        self.steps = steps = {name: Step(plugin, pod) for name, plugin in profile.plugins.items()}
        self.preparing: list[Step] = []
        self.filtering: list[Step] = []
        self.costly: list[Step] = []
        self.by_load: list[Step] = []
        self.scoring: list[Step] = []
        self.costly_by_load: tuple[str, ...] = ()
        self.filters_cached = True
        for plugin in profile.points["preFilter"]:
            self.preparing.append(step := steps[plugin.name])
            step.prepared_until = -1
            self.filters_cached &= step.cached
        for plugin in profile.points["filter"]:
            self.filtering.append(step := steps[plugin.name])
            self.costly += [step] if plugin.name in costly else []
            self.filters_cached &= step.cached
        for plugin in profile.points["score"]:
            step = steps[plugin.name]
            if step.cached and plugin.scores_by_load:
                self.by_load.append(step)
                self.costly_by_load += step.names if plugin.name in costly else ()
            else:
                self.scoring.append(step)
        self.numbering: Numbering | None = None
        self.known_scores: Array
        """For each number of that numbering: the weighted sum of the scores that go by load, once it is known."""
        self.loads_seen = 0
        self.constant_scores: dict[str, int] = {}
        self.cached = self.filters_cached
        """Whether a failure can be repeated without asking any plugin."""
        for plugin in profile.points["postFilter"]:
            self.cached &= steps[plugin.name].cached
        self.failure: Any = None
        self.refusal: Any = None
        self.failed_at = self.refused_at = -1
        self.grounds: list[tuple[Step, Refusals]] | None = None
        """The filters' answers that may change, if the failure follows from those alone."""

    def grounds_stand(self, pod: Pod, nodes: Nodes, version: int) -> bool:
        """Whether those filters refuse the same nodes again, for the same reasons."""
        for step, before in self.grounds or ():
            now = step.refusals = step.plugin.filter(pod, step.state, nodes) or {}
            step.filtered_until = version
            if len(now) != len(before):
                return False
            for status, mask in now.items():
                old = before.get(status)
                if old is not mask and (old is None or old.tobytes() != mask.tobytes()):
                    return False
        return True

    def state_of(self, plugin: Plugin, shared: CycleState) -> CycleState:
        """The plugin's cycle state after the filters. What it writes there lasts for this attempt only."""
        step = self.steps[plugin.name]
        if not step.cached:
            return shared
        if step not in shared:
            shared[step] = dict(step.state)
        own: CycleState = shared[step]
        return own
