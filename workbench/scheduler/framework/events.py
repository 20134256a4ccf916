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

    old_names: bool = False
    first_node_change_only: bool = False
    """Then annotations are no event either."""
    toleration_name: str = "UpdatePodToleration"
    gating_counts_as_incoming: bool = True
    recounts_own_updates: bool = False
    hears_binds: str = "PodTopologySpread"
    """Without hints, a bound pod also reaches the pods of its namespace that this plugin refused."""


_NODE_CHANGES = (
    ("taint", "NodeSpecUnschedulableChange", "NodeUpdateNodeTaint"),
    ("allocatable", "NodeAllocatableChange", "NodeUpdateNodeAllocatable"),
    ("label", "NodeLabelChange", "NodeUpdateNodeLabel"),
    ("taint", "NodeTaintChange", "NodeUpdateNodeTaint"),
    ("condition", "NodeConditionChange", "NodeUpdateNodeCondition"),
    ("annotation", "NodeAnnotationChange", "NodeUpdateNodeAnnotation"),
)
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
    )
    events = [
        Event("Node", action, old_name if style.old_names else name)
        for (action, old_name, name), happened in zip(_NODE_CHANGES, changed, strict=True)
        if happened
    ]
    return events[:1] if style.first_node_change_only else events


@cache
def _plain_update(bound: bool, old_names: bool) -> Event:
    return Event(
        "Pod", "update", "AssignedPodUpdate" if bound else "PodUpdate" if old_names else "UnschedulablePodUpdate"
    )


def pod_events(old: Pod, new: Pod, style: EventStyle) -> list[Event]:
    """For a pod that stays pending, or stays bound.

    Upstream: PodSchedulingPropertiesChange.
    """
    plain = [_plain_update(bool(new.node_name), style.old_names)]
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
        ("toleration", style.toleration_name, len(old.spec.tolerations) != len(new.spec.tolerations)),
        ("claims", "UpdatePodGeneratedResourceClaim", new_claims),
    )
    prefix = "AssignedPod" if new.node_name else "UnschedulablePod"
    found = [(action, prefix + name) for action, name, happened in changes if happened]
    return [Event("Pod", action, plain[0].label if style.old_names else label) for action, label in found] or plain


def object_event(kind: str, old: object, new: object, style: EventStyle) -> Event:
    action = "add" if old is None else "delete" if new is None else "update"
    grouped = f"{_GROUPS[kind]}/{kind}" if kind in _GROUPS else kind
    name = _OLD_KINDS.get(kind, kind) if style.old_names else grouped
    return Event(kind, action, name + action.title())
