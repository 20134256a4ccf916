"""A profile's plugins at each extension point, and one attempt's way through them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import CycleState, DependsOn, Plugin
from workbench.scheduler.framework.status import Status
from workbench.scheduler.queue.hints import Registration
from workbench.scheduler.settings import CyclePolicy


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """Upstream: runtime/framework.go, frameworkImpl."""

    name: str
    plugins: Mapping[str, Plugin]
    """Also those at no extension point, which act through their handle."""
    points: Mapping[str, Sequence[Plugin]]
    """By the names in `POINTS`."""
    weights: Mapping[str, int]
    register: Callable[[Plugin], Registration]
    """What a plugin registers under this policy, once it has started."""
    policy: CyclePolicy
    percentage_of_nodes_to_score: int = 0

    def num_feasible_nodes_to_find(self, candidates: int) -> int:
        """After how many feasible nodes the search stops.

        Upstream: schedule_one.go, numFeasibleNodesToFind.
        """
        if not self.weights and self.policy.stop_without_scores:
            return 1
        if candidates < 100:
            return candidates
        percentage = self.percentage_of_nodes_to_score or max(5, 50 - candidates // 125)
        return max(100, candidates * percentage // 100)

    def uncacheable(self, pod: Pod) -> list[str]:
        """The plugins whose answers about this pod depend on anything."""
        return [name for name, plugin in self.plugins.items() if plugin.depends_on(pod) is DependsOn.ANYTHING]


class Cycle:
    """What one attempt has found so far.

    Upstream: cycle_state.go, CycleState.
    """

    candidates: Mask | None = None
    """The nodes that PreFilter left, if it narrowed them."""
    narrowed_by: tuple[str, ...] = ()
    """The plugins that did. They count among a failed pod's rejectors, even if they left every node."""
    left_out: Status | None = None
    """What the other nodes were told."""
    feasible: Nodes
    """The nodes that the search found."""

    def __init__(self, profile: Profile, pod: Pod, uncacheable: Collection[str]) -> None:
        self.profile = profile
        self.pod = pod
        self.uncacheable = uncacheable
        """The plugins that depend on anything."""
        self.states: defaultdict[str, CycleState] = defaultdict(dict)
        """By plugin. The uncacheable ones share one."""
        self.skipped: set[str] = set()
        """The filters that their PreFilter has skipped."""
        self.worked: set[str] = set()
        """The plugins that have filtered or ranked nodes, which takes virtual time."""
        self.scores: dict[str, Array | int] = {}
        """Of the feasible nodes, by plugin, normalised and weighted."""
        if uncacheable:
            shared: CycleState = {}
            self.states.update(dict.fromkeys(uncacheable, shared))
