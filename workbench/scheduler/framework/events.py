"""From a changed object to the cluster events that it is, under the names that each release gives them.

Upstream: framework/events.go.
"""

from dataclasses import dataclass
from functools import cache

from workbench.model.devices import generated_claims
from workbench.model.events import Event
from workbench.model.node import Node
from workbench.model.pod import Pod


@dataclass(frozen=True, slots=True)
class EventStyle:
    """How a release sorts and names events. The defaults are those of Kubernetes 1.34."""

    old_event_names: bool = False
    bound_change_names: bool = False
    """Whether, among the old names, a bound pod's relabelling and its scale-down have their own."""
    pod_event_kinds: bool = False
    """Whether names tell a pod's own update from another pending pod's (kubernetes#135905)."""
    toleration_event: str = "UpdatePodToleration"
    first_node_change_only: bool = False
    """Then annotations are no event either."""
    node_delete_wakes: bool = True
    recounts_own_updates: bool = False
    bind_wakes_spread: bool = True
    """Whether, without hints, a bound pod also reaches the pods of its namespace that PodTopologySpread refused."""

    def pod_add_label(self) -> str:
        if self.old_event_names:
            return "PodAdd"
        return "UnscheduledPodAdd" if self.pod_event_kinds else "UnschedulablePodAdd"


_NODE_CHANGES = (
    ("taint", "NodeSpecUnschedulableChange", "NodeUpdateNodeTaint"),
    ("allocatable", "NodeAllocatableChange", "NodeUpdateNodeAllocatable"),
    ("label", "NodeLabelChange", "NodeUpdateNodeLabel"),
    ("taint", "NodeTaintChange", "NodeUpdateNodeTaint"),
    ("condition", "NodeConditionChange", "NodeUpdateNodeCondition"),
    ("annotation", "NodeAnnotationChange", "NodeUpdateNodeAnnotation"),
    ("features", "NodeUpdateNodeDeclaredFeature", "NodeUpdateNodeDeclaredFeature"),
)
_BOUND_CHANGES = {"label": "PodLabelChange", "scale_down": "PodRequestScaledDown"}
_OLD_KINDS = {"PersistentVolume": "Pv", "PersistentVolumeClaim": "Pvc"}
_GROUPS = {
    **dict.fromkeys(
        ["CSIDriver", "CSINode", "CSIStorageCapacity", "StorageClass", "VolumeAttachment"], "storage.k8s.io"
    ),
    **dict.fromkeys(["DeviceClass", "ResourceClaim", "ResourceSlice"], "resource.k8s.io"),
}


def node_events(old: Node, new: Node, style: EventStyle) -> list[Event]:
    """Upstream: NodeSchedulingPropertiesChange."""
    changed = (
        old.unschedulable and not new.unschedulable,
        old.allocatable != new.allocatable,
        old.labels != new.labels,
        old.taints != new.taints,
        old.conditions != new.conditions,
        old.annotations != new.annotations and not style.first_node_change_only,
        old.declared_features != new.declared_features,
    )
    events = [
        Event("Node", action, old_name if style.old_event_names else name)
        for (action, old_name, name), happened in zip(_NODE_CHANGES, changed, strict=True)
        if happened
    ]
    return events[:1] if style.first_node_change_only else events


@cache
def _plain_update(prefix: str) -> Event:
    return Event("Pod", "update", f"{prefix}Update")


def _prefix(pod: Pod, style: EventStyle) -> str:
    if pod.node_name:
        return "AssignedPod"
    if style.old_event_names:
        return "Pod"
    return "TargetPod" if style.pod_event_kinds else "UnschedulablePod"


def pod_events(old: Pod, new: Pod, style: EventStyle) -> list[Event]:
    """For a pod that stays pending, or stays bound.

    Upstream: PodSchedulingPropertiesChange.
    """
    prefix = _prefix(new, style)
    plain = [_plain_update(prefix)]
    new_claims = new.signature.has_claims and generated_claims(old) != generated_claims(new)
    if old.signature is new.signature and not new_claims:
        return plain
    changes = (
        ("label", "UpdatePodLabel", old.labels != new.labels),
        (
            "scale_down",
            "UpdatePodScaleDown",
            any(new.requests.get(name, 0) < was for name, was in old.requests.items()),
        ),
        ("gates", "UpdatePodSchedulingGatesEliminated", old.spec.scheduling_gates and not new.spec.scheduling_gates),
        ("toleration", style.toleration_event, len(old.spec.tolerations) != len(new.spec.tolerations)),
        ("claims", "UpdatePodGeneratedResourceClaim", new_claims),
    )
    found = [(action, prefix + name) for action, name, happened in changes if happened]
    if style.old_event_names:
        names = _BOUND_CHANGES if style.bound_change_names and new.node_name else {}
        found = [(action, names.get(action, plain[0].label)) for action, _ in found]
    return [Event("Pod", action, label) for action, label in found] or plain


def object_event(kind: str, old: object, new: object, style: EventStyle) -> Event:
    action = "add" if old is None else "delete" if new is None else "update"
    grouped = f"{_GROUPS[kind]}/{kind}" if kind in _GROUPS else kind
    name = _OLD_KINDS.get(kind, kind) if style.old_event_names else grouped
    return Event(kind, action, name + action.title())
