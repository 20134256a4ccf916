"""PreBind's part: tell the volume controller what was chosen, and wait until it has bound every claim."""

from functools import partial
from typing import TypeAlias

from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.storage import CLAIM, SELECTED_NODE, VOLUME, give_to
from workbench.scheduler.framework.interface import Handle, Slow, Status
from workbench.scheduler.plugins.volumes.indexes import Topology

Choices: TypeAlias = dict[Resource, Resource | None]
"""Each waiting claim's volume, or None if one is to be made."""

_FOR_EVER = 2**32  # seconds; a duration has a limit, and the configuration's timeout has none


def bind_claims(handle: Handle, pod: Pod, node: str, chosen: Choices, timeout: int) -> Slow:
    for claim, volume in sorted(chosen.items(), key=lambda each: each[1] is None):
        if refusal := (yield from _announce(handle, claim, volume, node)):
            return refusal
    if not (yield from handle.poll(partial(_awaited, handle, pod, node, chosen), 1, min(timeout, _FOR_EVER))):
        return Status.error("binding volumes: context deadline exceeded")
    problem = _problem(handle, pod, node, chosen)
    return Status.error(f"binding volumes: {problem}") if problem else None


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


def _awaited(handle: Handle, pod: Pod, node: str, chosen: Choices) -> list[tuple[str, str, str | None]]:
    """The objects that the outcome rests on, or none once it is known."""
    claims = [handle.get(CLAIM, each.name, each.namespace) for each in chosen]
    if _problem(handle, pod, node, chosen) or all(claim.typed.bound for claim in claims):
        return []
    objects: list[tuple[str, str, str | None]] = [("Pod", pod.name, pod.namespace), ("Node", node, None)]
    for claim, taken in zip(claims, chosen.values(), strict=True):
        objects += (CLAIM, claim.name, claim.namespace), (VOLUME, _volume_name(claim, taken), None)
    return objects


def _volume_name(claim: Resource, taken: Resource | None) -> str:
    return taken.name if taken else claim.typed.spec.volume_name


def _problem(handle: Handle, pod: Pod, name: str, chosen: Choices) -> str | None:
    """Why there is no point in waiting longer."""
    if handle.get("Pod", pod.name, pod.namespace) is None:
        return f'pod does not exist any more: pod "{pod.name}" not found'
    if (node := handle.get("Node", name)) is None:
        return f'failed to get node "{name}": node "{name}" not found'
    for asked, taken in chosen.items():
        claim = handle.get(CLAIM, asked.name, asked.namespace)
        if claim is None:
            step = "binding" if taken else "provisioning pvc"
            return f'failed to check {step}: could not find v1.{CLAIM} "{asked.namespace}/{asked.name}"'
        volume = handle.get(VOLUME, _volume_name(claim, taken))
        if taken and volume is None:
            return f'failed to check binding: could not find v1.{VOLUME} "{taken.name}"'
        if taken and volume is not taken and volume.typed.claim_key is None:
            return f'ClaimRef got reset for pv "{volume.name}"'
        if not taken and claim is not asked and claim.annotations.get(SELECTED_NODE) != name:
            return f'provisioning failed for PVC "{claim.name}"'
        if volume and not Topology([node]).reached_by(volume.typed)[0]:
            return f'pv "{volume.name}" node affinity doesn\'t match node "{name}": no matching NodeSelectorTerms'
    return None
