"""Which kinds we read, and how a manifest is named, read and patched."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from workbench.model import classes, devices, kueue, limit_ranges, quotas, storage, workloads
from workbench.model.errors import InputError
from workbench.model.resource import Object
from workbench.model.schema import Manifest

Key: TypeAlias = tuple[str, str, str]
"""Kind, namespace (empty for a kind that has none) and name."""

SCHEMAS: dict[str, type[Object]] = {
    "LimitRange": limit_ranges.LimitRange,
    "ResourceQuota": quotas.ResourceQuota,
    "PodDisruptionBudget": classes.PodDisruptionBudget,
    "PriorityClass": classes.PriorityClass,
    "RuntimeClass": classes.RuntimeClass,
    "Service": classes.Service,
    "DeviceClass": devices.DeviceClass,
    "ResourceClaim": devices.ResourceClaim,
    "ResourceClaimTemplate": devices.ResourceClaimTemplate,
    "ResourceSlice": devices.ResourceSlice,
    "CSIDriver": storage.CSIDriver,
    "CSINode": storage.CSINode,
    "CSIStorageCapacity": storage.CSIStorageCapacity,
    "PersistentVolume": storage.PersistentVolume,
    "PersistentVolumeClaim": storage.PersistentVolumeClaim,
    "StorageClass": storage.StorageClass,
    "VolumeAttachment": storage.VolumeAttachment,
    "CronJob": workloads.CronJob,
    "DaemonSet": workloads.DaemonSet,
    "Deployment": workloads.Deployment,
    "HorizontalPodAutoscaler": workloads.HorizontalPodAutoscaler,
    "Job": workloads.Job,
    "NodePool": workloads.NodePool,
    "ReplicaSet": workloads.ReplicaSet,
    "ReplicationController": workloads.ReplicationController,
    "StatefulSet": workloads.StatefulSet,
}

CLUSTER_SCOPED = frozenset(
    """APIService CSIDriver CSINode ClusterRole ClusterRoleBinding CustomResourceDefinition DeviceClass IngressClass
    MutatingWebhookConfiguration Namespace Node NodePool PersistentVolume PriorityClass ResourceSlice RuntimeClass
    StorageClass ValidatingWebhookConfiguration VolumeAttachment
    ClusterQueue Cohort ResourceFlavor WorkloadPriorityClass""".split()  # noqa: SIM905
)

AUTOSCALER_STATUS = "ConfigMap", "kube-system", "cluster-autoscaler-status"
"""Where the cloud runs Cluster Autoscaler, this is the only sign of it."""

# Admission reads these, so at time 0 they exist before all else.
ADMITTED_FIRST = (
    "LimitRange",
    "Namespace",
    "PriorityClass",
    "ResourceQuota",
    "RuntimeClass",
    "StorageClass",
    *kueue.KINDS,
)


class Document(Manifest):
    """A manifest that knows which file it came from."""

    __slots__ = ("source",)
    source: str

    @classmethod
    def of(cls, manifest: Manifest, source: str) -> "Document":
        document = cls(manifest)
        document.source = source
        return document


def make_key(kind: str, namespace: str | None, name: str) -> Key:
    return kind, "" if kind in CLUSTER_SCOPED else namespace or "default", name


def key_of(manifest: Manifest) -> Key:
    if not isinstance(manifest, dict):
        raise InputError(f"expected a Kubernetes object, not {type(manifest).__name__}")
    kind, metadata = manifest.get("kind"), manifest.get("metadata")
    if not kind or not isinstance(kind, str):
        raise InputError("kind: this field is required, as text")
    if not isinstance(metadata, dict):
        raise InputError(f"{kind}: metadata: this field is required, as a map")
    name, namespace = metadata.get("name"), metadata.get("namespace")
    if not name:
        raise InputError(f"{kind}: metadata.name: this field is required")
    for field, value in (("name", name), ("namespace", namespace or "")):
        if not isinstance(value, str):
            raise InputError(f"{kind}: metadata.{field}: expected text, not {value!r}; put it in quotes")
    return make_key(kind, namespace, name)


def located(error: object, source: str, key: Key | None = None) -> InputError:
    """The error, led by its file and its object."""
    title = f"{key[0]} {'/'.join(filter(None, key[1:]))}" if key else ""
    return InputError(": ".join(part for part in (source, title, str(error)) if part))


def source_of(manifest: object) -> str:
    return getattr(manifest, "source", "")


def merge_patch(target: object, patch: object) -> object:
    """A JSON merge patch (RFC 7386). The result shares whatever the patch leaves alone."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value)
    return merged


def part(value: Any, *path: str) -> Manifest:
    """The map at a path of a manifest that has not been checked yet; empty if there is none."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def parts(fields: Manifest, key: str) -> list[Manifest]:
    """Likewise, the maps in a list."""
    return [part(each) for each in fields[key]] if isinstance(fields.get(key), list) else []


def finished(pod: Manifest) -> bool:
    return part(pod, "status").get("phase") in ("Succeeded", "Failed")


def without(fields: Manifest, keys: Iterable[str]) -> Manifest:
    rest = fields.copy()
    for key in keys:
        rest.pop(key, None)
    return rest
