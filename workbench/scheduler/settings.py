"""The switches of the two cycles and of the event handlers."""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.model.pod import Pod
from workbench.scheduler.cache.nodes import Nodes


@dataclass(frozen=True, slots=True)
class CyclePolicy:
    """The defaults are those of Kubernetes 1.34; ``docs/policy.md`` describes each."""

    tie_break: Callable[[Pod, Nodes], str] | None = None
    """Names one of the nodes with the highest score. With None, it is drawn at random."""
    background_requeue: bool = False
    nominate_in_memory: bool = True
    nominated_node_first: bool = True
    reserve_rejectors: bool = True
    unresolvable_stops_post_filter: bool = True
    async_preemption: bool = True
    mark_victims: bool = True
    pre_enqueue: bool = True
    filter_events: bool = True
    queueing_hints: bool = True
    pre_check: bool = False
    bound_pods_wake_all: bool = True
    freed_nomination_wakes: bool = True
    binding_failure_wakes: bool = True
