"""The plain algorithm, run on a profile that is cut down and cached for each signature."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from workbench.model.pod import Pod
from workbench.scheduler.cache.memos import Bounded
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.caching.loads import Loads, with_scores_by_load
from workbench.scheduler.caching.plugins import Cached, with_cached_plugins
from workbench.scheduler.framework.plugin import DependsOn
from workbench.scheduler.framework.profile import Cycle, Profile
from workbench.scheduler.framework.status import Refusals
from workbench.scheduler.schedule_one import Algorithm, ScheduleResult


@dataclass(slots=True)
class Answer:
    """What a plugin that reads pods said in a failed attempt. None stands for a point where it was not asked."""

    plugin: Cached
    prepared: list[object] | None
    refusals: Refusals | None

    def holds(self, pod: Pod, nodes: Nodes) -> bool:
        """Whether it refuses the same nodes again, for the same reasons."""
        if self.prepared is not None and [self.plugin.pre_filter(pod, {}, nodes)] != self.prepared:
            return False
        if self.refusals is None:
            return True
        now = self.plugin.filter(pod, {}, nodes) or {}
        if len(now) != len(self.refusals):
            return False
        for status, mask in now.items():
            before = self.refusals.get(status)
            if before is not mask and (before is None or before.tobytes() != mask.tobytes()):
                return False
        return True


@dataclass(slots=True)
class SignatureCache:
    """The work that pods of one signature share, until a node or another object changes."""

    node_generation: int
    profile: Profile
    uncacheable: Collection[str]
    repeats_failures: bool = False
    """Whether no plugin up to PostFilter is uncacheable."""
    rechecks_failures: bool = False
    """Whether the PostFilter plugins also depend on no pods but victims."""
    failure: ScheduleResult | None = None
    failed_in: int = -1
    """The latest generation of the cache in which that failure is known to hold."""
    answers: list[Answer] | None = None
    """Those that may change, if the failure follows from them alone."""


@dataclass
class CachingAlgorithm(Algorithm):
    _signatures: Bounded[SignatureCache | None] = field(default_factory=lambda: Bounded(512))
    """None for a signature that has come only once."""
    _profiles: Bounded[Profile] = field(default_factory=lambda: Bounded(512))

    def __post_init__(self) -> None:
        super().__post_init__()
        self._loads = Loads(self.cache)
        points = self.profile.points
        self._in_cycle = {
            plugin.name: plugin
            for point in points
            if point not in ("preEnqueue", "queueSort")
            for plugin in points[point]
        }
        self._post_filters = {each.name: DependsOn.NODES for each in points["postFilter"]}
        """They are asked even about a pod for which they depend on nothing."""
        # A filter with no PreFilter to skip it takes its virtual time even when it has nothing to say.
        self._always_asked = {
            each.name
            for each in points["filter"]
            if each.name in self.costs.plugin_costs and each not in points["preFilter"]
        }

    def schedule_pod(self, pod: Pod) -> ScheduleResult:
        """Repeat the signature's last failure while it holds. Most attempts on a full cluster end here."""
        if pod.nominated_node_name or pod.uid in self.cache.nominations:
            return super().schedule_pod(pod)  # its own nomination sets it apart
        kept = self._signatures.get(pod.signature)
        if kept and kept.failure and (kept.failed_in == self.cache.generation or self._fails_again(pod, kept)):
            self.search.next_start_node_index += kept.failure.evaluated_nodes
            return kept.failure
        result = super().schedule_pod(pod)
        if result.outcome.node is None and result.diagnosis and not result.outcome.nominating.node:
            kept = self._signatures.get(pod.signature)
            if kept and kept.repeats_failures and not result.by_chance:
                self._keep_failure(kept, result)
        return result

    def new_cycle(self, pod: Pod) -> Cycle:
        kept = self._signatures.get(pod.signature)
        if kept is None or kept.node_generation != self.cache.node_generation:
            # Most signatures that have come once never come again.
            recurs = pod.signature.pods > 1 or pod.signature in self._signatures
            kept = self._new_signature_cache(pod, recurs=recurs)
            self._signatures.keep(pod.signature, kept if recurs else None)
        return Cycle(kept.profile, pod, kept.uncacheable)

    def _new_signature_cache(self, pod: Pod, *, recurs: bool) -> SignatureCache:
        dependencies = {}
        for name, plugin in self._in_cycle.items():
            if (depends_on := plugin.depends_on(pod)) or name in self._always_asked:
                dependencies[name] = depends_on
        profile = self._only(tuple(dependencies))
        dependencies = self._post_filters | dependencies
        uncacheable = [name for name, depends_on in dependencies.items() if depends_on is DependsOn.ANYTHING]
        kept = SignatureCache(self.cache.node_generation, profile, uncacheable)
        if not recurs:
            return kept
        kept.profile = with_cached_plugins(profile, dependencies, self.cache)
        apart = {*uncacheable, *self.costs.plugin_costs}
        if by_load := [each for each in profile.points["score"] if each.scores_by_load and each.name not in apart]:
            kept.profile = with_scores_by_load(kept.profile, by_load, pod, self._loads)
        filters = [*profile.points["preFilter"], *profile.points["filter"]]
        after = [dependencies[each.name] for each in profile.points["postFilter"]]
        kept.repeats_failures = DependsOn.ANYTHING not in after and not any(
            each.name in uncacheable for each in filters
        )
        kept.rechecks_failures = set(after) <= {DependsOn.NODES, DependsOn.VICTIMS}
        return kept

    def _only(self, names: tuple[str, ...]) -> Profile:
        """Without the plugins that have nothing to say. Where no two pods are alike, that saves a third of the time."""
        if names not in self._profiles:
            points = {point: [each for each in at if each.name in names] for point, at in self.profile.points.items()}
            points["postFilter"] = list(self.profile.points["postFilter"])
            self._profiles.keep(names, replace(self.profile, points=points))
        return self._profiles[names]

    # A failure can outlast a change of the cluster. On the openb trace, seeing that saves a sixth of the time.

    def _keep_failure(self, kept: SignatureCache, failure: ScheduleResult) -> None:
        kept.failure = failure
        kept.failed_in = self.cache.generation
        kept.answers = None
        cycle = failure.cycle
        assert failure.diagnosis
        if kept.rechecks_failures and not failure.diagnosis.pre_filter_status and self._has_no_victims(cycle.pod):
            preparing = cycle.profile.points["preFilter"]
            kept.answers = [
                Answer(
                    plugin,
                    [plugin.prepared] if plugin.pre_filter_reads_pods and plugin in preparing else None,
                    (plugin.refusals or {}) if plugin.name in cycle.worked else None,
                )
                for plugin in dict.fromkeys([*preparing, *cycle.profile.points["filter"]])
                if isinstance(plugin, Cached) and plugin.filter_reads_pods
            ]

    def _fails_again(self, pod: Pod, kept: SignatureCache) -> bool:
        if (
            kept.answers is not None
            and kept.node_generation == self.cache.node_generation
            and self._has_no_victims(pod)
        ):
            for answer in kept.answers:
                if not answer.holds(pod, self.nodes):
                    break
            else:
                kept.failed_in = self.cache.generation
                return True
        kept.failure = None
        return False

    def _has_no_victims(self, pod: Pod) -> bool:
        """With no room held and no pod to evict, PostFilter goes by the filters' answers alone."""
        return not (self.cache.nominations or self.cache.has_pod_below(pod.priority))
