"""PreBind's part: tell the volume controller what was chosen, and wait until it has bound every claim."""

from typing import Any, TypeAlias

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.storage import CLAIM, SELECTED_NODE, VOLUME, give_to
from workbench.scheduler.framework.interface import Handle, Slow, Status
from workbench.scheduler.plugins.volumes.indexes import Topology

Choices: TypeAlias = dict[Resource, Resource | None]
"""Each waiting claim's volume, or None if one is to be made."""
Pairs: TypeAlias = list[tuple[Any, Any]]
"""Each of those claims and its volume as they are now, or None for one that does not exist."""


def bind_claims(handle: Handle, pod: Pod, node: str, chosen: Choices, timeout: int) -> Slow:
    for claim, volume in sorted(chosen.items(), key=lambda each: each[1] is None):
        if refusal := (yield from _announce(handle, claim, volume, node)):
            return refusal
    judged = None
    for _ in range(timeout):
        yield from handle.sleep(1)
        if handle.get("Pod", pod.name, pod.namespace) is None:
            return Status.error(f'binding volumes: pod does not exist any more: pod "{pod.name}" not found')
        # Thousands of pods can wait for minutes, and most polls find nothing new.
        if (seen := _look(handle, node, chosen)) == judged:
            continue
        judged = seen
        if problem := _problem(node, chosen, *seen):
            return Status.error(f"binding volumes: {problem}")
        if all(claim.typed.bound for claim, _ in seen[1]):
            return None
    return Status.error("binding volumes: context deadline exceeded")


def _announce(handle: Handle, claim: Resource, volume: Resource | None, node: str) -> Slow:
    """What an earlier attempt has written is not written again, since that would be no event."""
    target = volume or claim
    current = handle.get(target.kind, target.name, target.namespace)
    if volume and volume.typed.spec.claim_ref and volume.typed.spec.claim_ref.uid:
        return None
    if not volume and claim.annotations.get(SELECTED_NODE) == node:
        return None
    if current is not None and current is not target:
        return Status.error(
            f'Operation cannot be fulfilled on {target.kind.lower()}s "{target.name}": the object has been modified; '
            "please apply your changes to the latest version and try again"
        )
    merge = give_to(claim.typed, volume.typed) if volume else {"metadata": {"annotations": {SELECTED_NODE: node}}}
    return (yield from handle.patch(target.kind, target.name, merge, target.namespace))


def _look(handle: Handle, name: str, chosen: Choices) -> tuple[Node | None, Pairs]:
    node = handle.node(name)
    pairs = []
    for asked, taken in chosen.items():
        claim = handle.get(CLAIM, asked.name, asked.namespace)
        pairs.append((claim, claim and handle.get(VOLUME, taken.name if taken else claim.typed.spec.volume_name)))
    return node.node if node else None, pairs


def _problem(name: str, chosen: Choices, node: Node | None, pairs: Pairs) -> str | None:
    """Why there is no point in waiting longer."""
    if node is None:
        return f'failed to get node "{name}": node "{name}" not found'
    for (asked, taken), (claim, volume) in zip(chosen.items(), pairs, strict=True):
        if claim is None:
            step = "binding" if taken else "provisioning pvc"
            return f'failed to check {step}: could not find v1.{CLAIM} "{asked.namespace}/{asked.name}"'
        if taken and volume is None:
            return f'failed to check binding: could not find v1.{VOLUME} "{taken.name}"'
        if taken and volume is not taken and volume.typed.claim_key is None:
            return f'ClaimRef got reset for pv "{volume.name}"'
        if not taken and claim is not asked and claim.annotations.get(SELECTED_NODE) != name:
            return f'provisioning failed for PVC "{claim.name}"'
        if volume and not Topology([node]).reached_by(volume.typed)[0]:
            return f'pv "{volume.name}" node affinity doesn\'t match node "{name}": no matching NodeSelectorTerms'
    return None
