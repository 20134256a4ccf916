"""Finds a scheduling field, or an annotation of ours, that slipped to where nothing else reads it."""

from functools import lru_cache
from typing import Any

from workbench.inputs.catalogue import CONTROLLERS
from workbench.inputs.privacy import PRIVATE_TO_CONTAINER
from workbench.model.errors import InputError, closest
from workbench.model.jobs import CHECKPOINT, ESTIMATE, JOB_RUNTIME
from workbench.model.kinds import Key, located, part
from workbench.model.pod import RUNTIME
from workbench.model.readiness import READY_AFTER
from workbench.model.schema import HOMES, Manifest, misplaced
from workbench.model.workloads import FAILURE_PROBABILITY

_OF_JOBS = (JOB_RUNTIME, ESTIMATE, CHECKPOINT)
_UNREAD = frozenset(PRIVATE_TO_CONTAINER).union(
    """configMap dnsConfig downwardAPI emptyDir hostAliases hostPath imagePullSecrets projected readinessGates
    resizePolicy secret securityContext strategy updateStrategy volumeDevices volumeMounts""".split()  # noqa: SIM905
)


def refuse_slipped(kind: str, manifest: Manifest, where: str, key: Key) -> None:
    try:
        if kind == "Pod" or kind in CONTROLLERS:
            _refuse_buried(manifest)
            _refuse_stray_annotations(kind, manifest)
    except InputError as error:
        raise located(error, where, key) from None


def _refuse_buried(value: Any, path: str = "", *, unread: bool = False) -> None:
    if isinstance(value, list):
        for index, each in enumerate(value):
            _refuse_buried(each, f"{path}[{index}]", unread=unread)
    elif isinstance(value, dict):
        for key, each in value.items():
            # A probe has a grace period of its own.
            if unread and key in HOMES and key != "terminationGracePeriodSeconds":
                raise InputError(f"{path}.{key}: {misplaced(key)}".lstrip("."))
            if isinstance(each, (dict, list)) and key != "managedFields":
                _refuse_buried(each, f"{path}.{key}", unread=unread or key in _UNREAD)


def _refuse_stray_annotations(kind: str, manifest: Manifest) -> None:
    """Misspelt, or anywhere but on the pod, ``workbench/runtime`` would leave it running for ever."""
    home = "metadata.annotations" if kind == "Pod" else "spec.template.metadata.annotations"
    for path in dict.fromkeys(["metadata.annotations", "metadata.labels", home, home.replace("annotations", "labels")]):
        for key in part(manifest, *path.split(".")):
            if (meant := _ours(key)) and meant != key:
                raise InputError(f"{path}.{key}: unknown annotation; did you mean {meant!r}?")
            if meant in (JOB_RUNTIME, CHECKPOINT) and kind not in ("Job", "CronJob"):
                raise InputError(f"{path}.{key}: this is only for a Job")
            place = "metadata.annotations" if meant in _OF_JOBS else home
            if meant and path != place:
                raise InputError(f"{path}.{key}: this has no effect here; it goes in {place}")


@lru_cache(maxsize=4096)
def _ours(key: str) -> str | None:
    return closest(key, [*_OF_JOBS, RUNTIME, FAILURE_PROBABILITY, READY_AFTER], cutoff=0.85)
