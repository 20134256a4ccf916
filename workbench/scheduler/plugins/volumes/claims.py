"""The claims that a pod uses."""

from workbench.model.pod import Pod
from workbench.model.resource import Resource


def named_claims(pod: Pod) -> list[str]:
    """Those that its spec names, and so not those of its ephemeral volumes."""
    return [each.persistent_volume_claim.claim_name for each in pod.spec.volumes if each.persistent_volume_claim]


def all_claims(pod: Pod) -> list[tuple[str, bool]]:
    """The name of each, and whether it is that of an ephemeral volume."""
    return [
        (source.claim_name, False) if (source := each.persistent_volume_claim) else (f"{pod.name}-{each.name}", True)
        for each in pod.spec.volumes
        if each.persistent_volume_claim or each.ephemeral is not None
    ]


def names_claim(pod: Pod, old: Resource | None, new: Resource) -> bool:
    return new.namespace == pod.namespace and new.name in named_claims(pod)


def uses_claim(pod: Pod, old: Resource | None, new: Resource) -> bool:
    return new.namespace == pod.namespace and any(name == new.name for name, _ in all_claims(pod))


def not_found(kind: str, name: str) -> str:
    return f'{kind.lower()} "{name}" not found'
