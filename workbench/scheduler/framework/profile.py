"""A profile: the plugins at each extension point, ready to run."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from workbench.model.events import On
from workbench.scheduler.framework.plugin import POINTS, BuiltIn, Plugin, is_stock


@dataclass(frozen=True, slots=True)
class CyclePolicy:
    """How the two cycles behave. The defaults are those of Kubernetes 1.34; ``docs/policy.md`` describes each."""

    background_requeue: bool = False
    nominate_in_memory: bool = True
    nominated_node_first: bool = True
    freed_nomination_wakes: bool = True
    binding_failure_wakes: bool = True
    reserve_rejectors: bool = True
    unresolvable_stops_post_filter: bool = True
    async_preemption: bool = True
    mark_victims: bool = True
    pre_check: bool = False
    bound_pods_wake_all: bool = True


@dataclass(slots=True, eq=False)
class Profile:
    name: str
    points: Mapping[str, Sequence[Plugin]]
    """By the names in `POINTS`."""
    weights: Mapping[str, int]
    events: Callable[[Plugin], Sequence[On]]
    """What a plugin registers under this policy."""
    percentage_of_nodes_to_score: int = 0
    bystanders: Sequence[Plugin] = ()
    """Plugins at no extension point, which act through their handle."""
    plugins: Mapping[str, Plugin] = field(init=False)
    only_pre_scoring: Sequence[Plugin] = field(init=False)
    scores_any_node: bool = field(init=False)
    """Whether the scores that go by load may be asked of nodes that do not fit. A user's plugin never is."""

    def __post_init__(self) -> None:
        self.plugins = {plugin.name: plugin for point in POINTS for plugin in self.points[point]}
        self.plugins |= {plugin.name: plugin for plugin in self.bystanders}
        idle = (plugin for plugin in self.points["preScore"] if plugin not in self.points["score"])
        self.only_pre_scoring = [plugin for plugin in idle if not isinstance(plugin, BuiltIn)]
        self.scores_any_node = all(is_stock(each) for each in self.points["score"] if each.scores_by_load)

    def without(self, idle: Container[Plugin]) -> "Profile":
        """For the two cycles alone, so without the queue's plugins too."""
        points = {point: [each for each in plugins if each not in idle] for point, plugins in self.points.items()}
        return replace(self, points=points | {"preEnqueue": [], "queueSort": []}, bystanders=())

    def nodes_to_find(self, candidates: int) -> int:
        """After how many feasible nodes the search stops."""
        if not self.points["score"]:
            return 1
        if candidates < 100:
            return candidates
        percentage = self.percentage_of_nodes_to_score or max(5, 50 - candidates // 125)
        return max(100, candidates * percentage // 100)
