"""``--feature-gates``, read as kube-scheduler reads it."""

from collections.abc import Mapping
from typing import NamedTuple

from workbench.api.policy.releases import RELEASES, minor
from workbench.api.policy.switches import DEFAULTS
from workbench.model.errors import InputError, closest
from workbench.model.schema import Note


class Gate(NamedTuple):
    switch: str
    first: int
    last: int = 99
    """The minor versions in which a binary lets one change it."""


GATES = {
    "SchedulerQueueingHints": Gate("queueing_hints", 28, 33),
    "SchedulerPopFromBackoffQ": Gate("pop_from_backoff", 33),
    "SchedulerAsyncPreemption": Gate("async_preemption", 32),
    "NominatedNodeNameForExpectation": Gate("nominate_for_expectation", 34),
    "OpportunisticBatching": Gate("batching", 35),
    "PodSchedulingReadiness": Gate("pre_enqueue", 26, 29),
    "PodDisruptionConditions": Gate("mark_victims", 25, 30),
    "SidecarContainers": Gate("sidecars", 28, 32),
    "PodLevelResources": Gate("pod_level_resources", 32),
    "InPlacePodVerticalScaling": Gate("pod_resize", 27, 34),
    "InPlacePodLevelResourcesVerticalScaling": Gate("pod_level_resize", 35),
    "MinDomainsInPodTopologySpread": Gate("min_domains", 24, 29),
    "NodeInclusionPolicyInPodTopologySpread": Gate("spread_node_policies", 25, 32),
    "MatchLabelKeysInPodTopologySpread": Gate("spread_label_keys", 25),
    "MatchLabelKeysInPodTopologySpreadSelectorMerge": Gate("merge_spread_label_keys", 34),
    "MatchLabelKeysInPodAffinity": Gate("affinity_label_keys", 29, 32),
    "TaintTolerationComparisonOperators": Gate("toleration_comparisons", 35),
    "NodeDeclaredFeatures": Gate("declared_features", 35, 36),
    "StorageCapacityScoring": Gate("score_storage_capacity", 33),
    "VolumeLimitScaling": Gate("require_csi_driver", 35),
    "DynamicResourceAllocation": Gate("dynamic_resources", 26, 34),
    "GenericWorkload": Gate("pod_groups", 37),
}
UNMODELLED_GATES = (
    "SchedulerAsyncAPICalls",
    "InPlacePodVerticalScalingSchedulerPreemption",
    "CompositePodGroup",
    "PodGroupPreemptionPolicy",
    "WorkloadWithJob",
    "TopologyAwareWorkloadScheduling",
)
"""Off by default in every release here."""
_IDLE_GATES = ("SchedulerPreQueueingHints", "InterPodAffinityHostnameFastPath")
"""They only save time."""
_KNOWN = (*GATES, *UNMODELLED_GATES, *_IDLE_GATES)

_WORDS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def settable(release: str) -> list[str]:
    """The switches that this release's binary has a gate for."""
    return [gate.switch for gate in GATES.values() if gate.first <= minor(release) <= gate.last]


def read_gates(gates: str | Mapping[str, bool], release: str, note: Note) -> tuple[dict[str, bool], dict[str, bool]]:
    """The switches that the gates set, and the gates that we do not model."""
    switches, others = {}, {}
    for gate, on in _pairs(gates).items():
        if on and gate == "TopologyAwareWorkloadScheduling":
            raise InputError(f"feature gates: {gate}: topology-aware placement of pod groups is not modelled")
        if gate in GATES:
            _check_settable(gate, on, release, note)
            switches[GATES[gate].switch] = on
        elif gate not in _KNOWN and (meant := closest(gate, _KNOWN, cutoff=0.9)):
            raise InputError(f"feature gates: there is no gate {gate!r}; did you mean {meant!r}?")
        else:
            others[gate] = on
            if gate not in _IDLE_GATES and (on or gate not in UNMODELLED_GATES):
                note(f"feature gate {gate} is not modelled, so the run is as with its default")
    return switches, others


def _pairs(gates: str | Mapping[str, bool]) -> dict[str, bool]:
    words = (
        [each.partition("=")[::2] for each in gates.split(",") if each.strip()]
        if isinstance(gates, str)
        else gates.items()
    )
    pairs = {}
    for gate, word in words:
        if (on := _WORDS.get(str(word).strip().lower())) is None:
            raise InputError(f"feature gates: {gate.strip()} needs =true or =false, not {word!r}")
        pairs[gate.strip()] = on
    return pairs


def _check_settable(gate: str, on: bool, release: str, note: Note) -> None:
    preset, switch = DEFAULTS | RELEASES[release].switches, GATES[gate].switch
    if switch == "pod_groups" and on and release in ("1.35", "1.36"):
        raise InputError(f"feature gates: {gate}: {release} has an earlier form of pod groups; only 1.37's is modelled")
    if switch not in settable(release) and on != preset[switch]:
        state = "is locked on in" if preset[switch] else "does not exist in"
        raise InputError(f"feature gates: {gate} {state} {release}; in Python, try policy.replace({switch}={on})")
    if switch == "queueing_hints" and on and preset["hintless_events"] != "1.34":
        note(f"{release} had only a few queueing hints; the run uses all those of 1.34")
    if switch == "dynamic_resources" and on and not preset[switch]:
        note(f"{release} had an earlier form of dynamic resource allocation; the run uses that of 1.34")
