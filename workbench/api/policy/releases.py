"""What sets each release apart. Each is told as its differences from its neighbour on the way to 1.34."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from workbench.model.errors import InputError
from workbench.model.kinds import part
from workbench.model.scenario import Scenario
from workbench.model.units import SECOND

DEFAULT = "1.34"
"""The newest release whose binaries the model was checked against."""

# A feature gate is several switches. Setting the first of a group sets the others, unless they are set too.
FOLLOWERS: dict[tuple[str, bool], dict[str, Any]] = {
    ("queueing_hints", True): {
        "filter_events": True,
        "in_flight": "log",
        "own_update": "hints",
        "pre_check": False,
        "bound_pods_wake_all": True,
    },
    ("queueing_hints", False): {
        "in_flight": "counter",
        "own_update": "wake",
        "pre_check": True,
        "bound_pods_wake_all": False,
    },
    ("pop_from_backoff", True): {"whole_second_backoff": True},
    ("pop_from_backoff", False): {"whole_second_backoff": False},
}


@dataclass(frozen=True, slots=True)
class Release:
    patch: str
    """The patch release that the preset follows."""
    switches: dict[str, Any] = field(default_factory=dict)
    """Those that differ from the defaults, which are 1.34's."""
    checked: bool = True
    """Whether it was compared with a binary, and does not rest on source alone."""
    has_max_stay_flag: bool = True
    config_version: str = "v1"
    config_lacks: tuple[str, ...] = ()
    """Fields of a profile that this version does not have."""

    def to(self, patch: str, switches: dict[str, Any], **facts: Any) -> "Release":
        return replace(self, patch=patch, switches=self.switches | switches, **facts)


_1_34 = Release("1.34.3")
_1_35 = _1_34.to(
    "1.35.7",
    {
        "tie_break": "heap",
        "batching": True,
        "score_alternatives": True,
        "nominate_for_expectation": True,
        "clear_without_post_filter": True,
        "bound_nominee_wakes": False,
        "forget_deleted_pods": True,
        "skip_terminating_victims": True,
        "gate_until_evicted": True,
        "gone_victim_activates": False,
        "activation_regates": False,
    },
    checked=False,
)
_1_36 = _1_35.to(
    "1.36.3",
    {
        "balance_score": "improvement",
        "volume_images": "summed",
        "declared_features": True,
        "pod_level_resize": True,
        "repeller_leaving_wakes": True,
        "own_labels_wake": True,
        "hints_see_nominees": True,
        "preempt_in_memory": True,
        "metrics": "1.36",
    },
)
_1_37 = _1_36.to(
    "1.37.0",
    {
        "taint_rule": False,
        "flush_gated": "every_stay",
        "gated_nominations": True,
        "batch_rescores": True,
        "one_term_wakes": True,
        "pod_event_kinds": True,
        "preempting_reason": "found a potential placement for pod on node $node, preempting $victims victims",
        "volume_images": "counted",
        "score_storage_capacity": True,
        "require_csi_driver": True,
        "metrics": "1.37",
    },
)

_1_33 = _1_34.to(
    "1.33.4",
    {
        "backoff_count": "attempts",
        "gate_filters_events": False,
        "flush_gated": "every_tick",
        "dynamic_resources": False,
        "pod_level_resources": False,
        "merge_spread_label_keys": False,
        "sidecar_ports": False,
        "unlabelled_namespace_matches": False,
        "too_small_is_unresolvable": False,
        "taint_reason": "node(s) had untolerated taint {$key: $value}",
        "claim_in_use_reason": (
            "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
        ),
    },
)
_1_32 = _1_33.to(
    "1.32.3",
    {
        "pop_from_backoff": False,
        **FOLLOWERS["pop_from_backoff", False],
        "backoff_timer_slips": True,
        "freed_nomination_wakes": False,
        "async_preemption": False,
        "scale_down_wakes": False,
        "volume_limit_wakes": False,
        "topology_must_change": False,
        "toleration_event": "UpdatePodTolerations",
        "recounts_own_updates": True,
        "pod_resize": False,
        "balance_skips_empty_pods": False,
        "volume_conflict_reason": "node(s) had volume node affinity conflict",
        "metrics": "1.30",
    },
)
_1_31 = _1_32.to(
    "1.31.4",
    {
        "queueing_hints": False,
        **FOLLOWERS["queueing_hints", False],
        "hintless_events": "1.31",
        "old_event_names": True,
        "bound_change_names": True,
        "node_delete_wakes": False,
        "recounts_own_updates": False,
        "count_attachments": False,
        "sidecars_add_to_load": False,
        "left_out_nodes": "unlisted",
        "node_monitor_grace": 40 * SECOND,
    },
)
_1_30 = _1_31.to(
    "1.30.3",
    {
        "hintless_events": "1.30",
        "bind_wakes_spread": False,
        "bound_change_names": False,
        "affinity_label_keys": False,
        "in_tree_limits": True,
        "narrow_to_local_volumes": True,
    },
)
_1_29 = _1_30.to(
    "1.29.4",
    {
        "taint_rule": False,
        "hintless_events": "1.25",
        "first_node_change_only": True,
        "init_images": False,
        "stop_without_scores": False,
        "left_out_nodes": "tried",
        "unknown_node_errs": True,
        "metrics": "1.29",
    },
)
_1_25 = _1_29.to(
    "1.25.3",
    {
        "errors_back_off": False,
        "pre_enqueue": False,
        "reserve_rejectors": False,
        "unresolvable_stops_post_filter": False,
        "mark_victims": False,
        "awaits_any_terminating": True,
        "run_all_filters": True,
        "count_pre_filter_reason": True,
        "sidecars": False,
        "min_domains": False,
        "spread_node_policies": False,
        "spread_label_keys": False,
        "read_write_once_pod": False,
        "narrow_to_local_volumes": False,
        "empty_selector_counts_all": True,
        "spread_skips_free_pods": False,
        "overhead_in_cores": True,
        "beta_zone_labels_match": False,
        "zone_pre_filter": False,
        "stale_image_spread": True,
        "check_zero_requests": True,
        "job_backoff": "work_queue",
        "job_max_backoff": 360 * SECOND,
        "metrics": "1.25",
    },
)
_1_20 = _1_25.to(
    "1.20.3",
    {
        "max_stay": 60 * SECOND,
        "filter_events": False,
        "pre_check": False,
        "own_update": "active",
        "nominated_node_first": False,
        "binding_failure_wakes": False,
        "gives_up_nomination": False,
        "run_all_filters": False,
        "weighted_preferences": False,
        "prefer_avoid_pods": True,
        "score_lacking_resources": True,
        "balance_score": "gap",
        "spread_rounds": False,
        "namespace_selector": False,
        "check_storage_capacity": False,
        "ephemeral_volumes": False,
        "narrow_to_named_nodes": False,
        "post_filter_message": False,
        "taint_reason": "node(s) had taint {$key: $value}, that the pod didn't tolerate",
        "selector_reason": "node(s) didn't match Pod's node affinity",
        "pod_affinity_reason": "node(s) didn't match pod affinity/anti-affinity",
        "job_batch_period": 0,
        "job_counts_deletions": False,
        "metrics": "1.20",
    },
    has_max_stay_flag=False,
    config_version="v1beta1",
    config_lacks=("multiPoint", "scoringStrategy"),
)

RELEASES = {
    each.patch.rpartition(".")[0]: each
    for each in (_1_20, _1_25, _1_29, _1_30, _1_31, _1_32, _1_33, _1_34, _1_35, _1_36, _1_37)
}

_KUBELET_VERSION = re.compile(r"v?1\.(\d{1,3})(?!\d)")


def release_name(release: object) -> str:
    """``v1.34.3`` is 1.34. The number 1.3 can only be 1.30, whose last digit YAML and papermill drop."""
    name = (
        f"{release:.2f}" if isinstance(release, float) else ".".join(str(release).strip().lstrip("vV").split(".")[:2])
    )
    if name not in RELEASES:
        raise InputError(f"there is no preset for Kubernetes {release!r}; choose from {', '.join(RELEASES)}")
    return name


def minor(release: str) -> int:
    return int(release.split(".")[1])


def release_of(scenario: Scenario) -> tuple[str, str | None]:
    """The preset for the release that the nodes report and, unless that is plainly the default, why it was chosen.

    No kubelet may be newer than its control plane, so the newest one counts. Without a preset for it the next is
    taken, since an earlier one would drop fields that the dump may use.
    """
    nodes = [each for each in scenario.objects if each["kind"] == "Node"]
    nodes = nodes or [change.body for change in scenario.events if change.key[0] == "Node"]
    versions = {str(part(node, "status", "nodeInfo").get("kubeletVersion")) for node in nodes}
    reported = sorted({int(match[1]) for match in map(_KUBELET_VERSION.match, versions) if match})
    if not reported or reported == [minor(DEFAULT)]:
        return DEFAULT, None
    release = next((name for name in RELEASES if minor(name) >= reported[-1]), max(RELEASES, key=minor))
    found = " and ".join(f"1.{each}" for each in reported)
    found += "" if minor(release) == reported[-1] else ", which has no preset"
    return release, f"the nodes report Kubernetes {found}, so {release} is used; name a release to use another"
