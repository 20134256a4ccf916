"""Makes the plans of one profile, and keeps those of the signatures that recur."""

from collections.abc import Container
from functools import lru_cache

from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plan import Plan
from workbench.scheduler.framework.plugin import BuiltIn, Plugin, is_stock
from workbench.scheduler.framework.profile import Profile

_MOST_PLANS = 512


class Planner:
    def __init__(self, profile: Profile, cluster: Cluster, costly: Container[str], *, cache: bool) -> None:
        self._cluster, self._nodes, self._costly, self._cache = cluster, Nodes(cluster), costly, cache
        self.kept: dict[PodSignature, Plan | None] = {}
        """None for a signature that has come once. A plan may be of an earlier epoch."""
        # A filter with no PreFilter to skip it takes its time even when it has nothing to say.
        timed = {each for each in profile.points["filter"] if each.name in costly} - set(profile.points["preFilter"])
        built_in = (each for each in profile.plugins.values() if isinstance(each, BuiltIn) and each not in timed)
        may_idle = [each for each in built_in if cache and "idle" in vars(type(each))]
        self._by_cluster = [each for each in may_idle if is_stock(each) and not each.idle_reads_pod]
        self._by_pod = [each for each in may_idle if each not in self._by_cluster]
        self._idle: list[Plugin] = []
        self._epoch = -1
        self._without = lru_cache(profile.without)

    def new_plan(self, pod: Pod) -> Plan:
        """Without the plugins that have nothing to say about the pod's signature."""
        epoch, nodes, kept = self._cluster.epoch, self._nodes, self.kept
        if epoch != self._epoch:
            self._epoch, self._idle = epoch, [each for each in self._by_cluster if each.idle(pod, nodes)]
        idle = *self._idle, *[each for each in self._by_pod if each.idle(pod, nodes)]
        plan = Plan(self._without(idle), pod, epoch, self._costly)
        if self._cache:
            recurs = pod.signature.pods > 1 or pod.signature in kept  # most signatures that come once never come again
            for signature in list(kept) if len(kept) >= _MOST_PLANS else [pod.signature]:
                if old := kept.pop(signature, None):
                    old.refusal = None  # it refers back to its plan, which would then wait for the garbage collector
            kept[pod.signature] = plan if recurs else None
        return plan
