"""Finds a scheduling field that slipped into a part of a manifest which nothing else reads."""

from typing import Any

from workbench.inputs.privacy import PRIVATE_TO_CONTAINER
from workbench.objects.errors import InputError
from workbench.objects.schema import HOMES, misplaced

_UNREAD = frozenset(PRIVATE_TO_CONTAINER).union(
    """configMap dnsConfig downwardAPI emptyDir hostAliases hostPath imagePullSecrets projected readinessGates
    resizePolicy secret securityContext strategy updateStrategy volumeDevices volumeMounts""".split()  # noqa: SIM905
)


def refuse_buried(value: Any, path: str = "", *, unread: bool = False) -> None:
    if isinstance(value, list):
        for index, each in enumerate(value):
            refuse_buried(each, f"{path}[{index}]", unread=unread)
    elif isinstance(value, dict):
        for key, each in value.items():
            # A probe has a grace period of its own.
            if unread and key in HOMES and key != "terminationGracePeriodSeconds":
                raise InputError(f"{path}.{key}: {misplaced(key)}".lstrip("."))
            if isinstance(each, (dict, list)) and key != "managedFields":
                refuse_buried(each, f"{path}.{key}", unread=unread or key in _UNREAD)
