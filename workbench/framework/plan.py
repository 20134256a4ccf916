"""The work that pods of one shape share.

A plan lasts for one epoch of the cluster. It remembers each cacheable plugin's answer: for good if the plugin did
not look at any pod, and otherwise until the cluster next changes. Steps that can never refuse or rank a node drop
out. With a new plan for every attempt, nothing is shared; that is the reference for the tests.
"""

from collections.abc import Container
from math import inf
from typing import Any

from workbench.cluster.cluster import Cluster
from workbench.cluster.columns import Array
from workbench.cluster.loads import Numbering
from workbench.framework.plugin import CycleState, Plugin, Refusals
from workbench.framework.profile import Profile
from workbench.objects.pod import Pod


class Step:
    """One plugin's part in a plan. Each answer holds until the cluster's version passes its ``..._until``."""

    __slots__ = (
        *("cached", "filtered_until", "names", "plugin", "prepared", "prepared_until", "refusals", "skipped", "state"),
    )

    def __init__(self, plugin: Plugin, pod: Pod) -> None:
        self.plugin, self.names, self.cached = plugin, (plugin.name,), plugin.cacheable(pod)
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
        self.steps = steps = {name: Step(plugin, pod) for name, plugin in profile.plugins.items()}
        self.preparing = [steps[plugin.name] for plugin in profile.points["preFilter"]]
        self.filtering = [steps[plugin.name] for plugin in profile.points["filter"]]
        self.costly = [step for step in self.filtering if step.plugin.name in costly]
        scoring = [steps[plugin.name] for plugin in profile.points["score"]]
        self.by_load = [step for step in scoring if step.cached and step.plugin.scores_by_load]
        self.scoring = [step for step in scoring if step not in self.by_load]
        self.numbering: Numbering | None = None
        self.known_scores: Array | None = None
        """For each number of that numbering: the weighted sum of the scores that go by load, or -1."""
        self.firsts_scored = 0
        self.constant_scores: dict[str, int] = {}
        for step in self.preparing:
            step.prepared_until = -1
        self.filters_cached = all(step.cached for step in (*self.preparing, *self.filtering))
        self.cached = self.filters_cached and all(steps[each.name].cached for each in profile.points["postFilter"])
        """Whether a failure can be repeated without asking any plugin."""
        self.failure: Any = None
        self.refusal: Any = None
        self.failed_at = self.refused_at = -1

    def state_of(self, plugin: Plugin, shared: CycleState) -> CycleState:
        """The plugin's cycle state after the filters. What it writes there lasts for this attempt only."""
        step = self.steps[plugin.name]
        if not step.cached:
            return shared
        if step not in shared:
            shared[step] = dict(step.state)
        own: CycleState = shared[step]
        return own
