"""The switches of the two cycles and of the event handlers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from workbench.model.pod import Pod
from workbench.scheduler.cache.nodes import Nodes


@dataclass(frozen=True, slots=True)
class CyclePolicy:
    """The defaults are those of Kubernetes 1.34; ``docs/policy.md`` describes each."""

    tie_break: Literal["random", "heap"] | Callable[[Pod, Nodes], str] = "random"
    """A function names one of the nodes with the highest score."""
    batching: bool = False
    batch_rescores: bool = False
    run_all_filters: bool = False
    stop_without_scores: bool = True
    left_out_nodes: Literal["listed", "unlisted", "tried"] = "listed"
    unknown_node_errs: bool = False
    count_pre_filter_reason: bool = False
    post_filter_message: bool = True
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
    gate_filters_events: bool = True
    bound_nominee_wakes: bool = True
    gated_nominations: bool = False
    nominate_for_expectation: bool = False
    clear_without_post_filter: bool = False
    forget_deleted_pods: bool = False
    skip_terminating_victims: bool = False
    gate_until_evicted: bool = False
    gone_victim_activates: bool = True
    preempt_in_memory: bool = False
