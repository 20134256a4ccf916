"""What sets each release apart. Each is told as its differences from the next one."""

from dataclasses import dataclass, field, replace
from typing import Any

from workbench.model.events import Hint, On
from workbench.model.units import SECOND
from workbench.scheduler.framework.events import EventStyle
from workbench.scheduler.plugins.inter_pod_affinity import has_a_topology_key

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

GATES = {
    "SchedulerQueueingHints": "queueing_hints",
    "SchedulerPopFromBackoffQ": "pop_from_backoff",
    "SchedulerAsyncPreemption": "async_preemption",
}
UNMODELLED_GATES = ("SchedulerAsyncAPICalls", "NominatedNodeNameForExpectation")
"""Off by default in every release here."""


@dataclass(frozen=True, slots=True)
class Release:
    switches: dict[str, Any] = field(default_factory=dict)
    """Those that differ from the defaults, which are 1.34's."""
    gates: tuple[str, ...] = ("SchedulerPopFromBackoffQ", "SchedulerAsyncPreemption")
    """Those that its binary lets one change."""
    has_max_stay_flag: bool = True
    config_version: str = "v1"
    config_lacks: tuple[str, ...] = ()
    """Fields of a profile that this version does not have."""
    style: EventStyle = field(default_factory=EventStyle)
    unregistered: tuple[tuple[str, str, str], ...] = ()
    """Plugin, kind and action: events that a built-in plugin did not yet register."""
    older_hints: dict[tuple[str, str], Hint] = field(default_factory=dict)
    """By plugin and kind."""
    without_hints: dict[str, list[On]] = field(default_factory=dict)
    """What built-in plugins registered before there were hints."""
    taint_rule: bool = True
    """Whether a plugin that registers node additions is given taint changes too."""
    plugin_facts: dict[str, dict[str, object]] = field(default_factory=dict)
    """By plugin, arguments to its constructor, where an older plugin's behaviour shows in the queue."""

    def before(self, switches: dict[str, Any], **facts: Any) -> "Release":
        return replace(self, switches=self.switches | switches, **facts)


_ANY_NODE, _NODE_LABELS = On("Node", "add", "update"), On("Node", "add", "label")
_POD_GONE, _CLAIMS = On("Pod", "delete"), On("PersistentVolumeClaim", "add", "update")
_STORAGE = ("StorageClass", "PersistentVolume", "CSINode", "CSIDriver", "CSIStorageCapacity")
_EVENTS_1_25 = {
    "SchedulingGates": [],
    "NodeUnschedulable": [On("Node", "add", "taint")],
    "NodeName": [_ANY_NODE],
    "TaintToleration": [_ANY_NODE],
    "NodeAffinity": [_ANY_NODE],
    "NodePorts": [_POD_GONE, _ANY_NODE],
    "NodeResourcesFit": [_POD_GONE, _ANY_NODE],
    "PodTopologySpread": [On("Pod"), On("Node", "add", "delete", "label")],
    "InterPodAffinity": [On("Pod"), _NODE_LABELS],
    "VolumeBinding": [_CLAIMS, _NODE_LABELS, *(On(kind, "add", "update") for kind in _STORAGE)],
    "VolumeZone": [
        _NODE_LABELS,
        On("StorageClass", "add"),
        On("PersistentVolumeClaim", "add"),
        On("PersistentVolume", "add", "update"),
    ],
    "VolumeRestrictions": [_POD_GONE, On("Node", "add"), _CLAIMS],
    "NodeVolumeLimits": [On("CSINode", "add"), _POD_GONE],
}
_EVENTS_1_30 = _EVENTS_1_25 | {
    "NodeUnschedulable": [_ANY_NODE],
    "NodeVolumeLimits": [*_EVENTS_1_25["NodeVolumeLimits"], On("PersistentVolumeClaim", "add")],
}

_1_34 = Release()
_1_32 = _1_34.before(
    {
        "pop_from_backoff": False,
        **FOLLOWERS["pop_from_backoff", False],
        "backoff_count": "attempts",
        "backoff_timer_slips": True,
        "freed_nomination_wakes": False,
        "async_preemption": False,
    },
    gates=("SchedulerQueueingHints", "SchedulerAsyncPreemption"),
    style=EventStyle(
        toleration_name="UpdatePodTolerations", gating_counts_as_incoming=False, recounts_own_updates=True
    ),
    unregistered=(("NodeResourcesFit", "Pod", "scale_down"), ("NodeVolumeLimits", "CSINode", "update")),
    older_hints={("InterPodAffinity", "Node"): has_a_topology_key},
)
_1_30 = _1_32.before(
    {"queueing_hints": False, **FOLLOWERS["queueing_hints", False], "node_monitor_grace": 40 * SECOND},
    gates=("SchedulerQueueingHints",),
    style=EventStyle(old_names=True, gating_counts_as_incoming=False, hears_binds=""),
    without_hints=_EVENTS_1_30,
)
_1_25 = _1_30.before(
    {
        "errors_back_off": False,
        "pre_enqueue": False,
        "reserve_rejectors": False,
        "unresolvable_stops_post_filter": False,
        "mark_victims": False,
        "job_backoff": "work_queue",
        "job_max_backoff": 360 * SECOND,
    },
    gates=(),
    style=replace(_1_30.style, first_node_change_only=True),
    without_hints=_EVENTS_1_25,
    taint_rule=False,
    plugin_facts={"VolumeRestrictions": {"minds_missing_claims": False}},
)
_1_20 = _1_25.before(
    {
        "max_stay": 60 * SECOND,
        "filter_events": False,
        "pre_check": False,
        "own_update": "active",
        "nominated_node_first": False,
        "binding_failure_wakes": False,
        "job_batch_period": 0,
        "job_counts_deletions": False,
    },
    has_max_stay_flag=False,
    config_version="v1beta1",
    config_lacks=("multiPoint", "scoringStrategy"),
    plugin_facts=_1_25.plugin_facts | {"DefaultPreemption": {"gives_up_nomination": False}},
)

RELEASES = {"1.20": _1_20, "1.25": _1_25, "1.30": _1_30, "1.32": _1_32, "1.34": _1_34}
