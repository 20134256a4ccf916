"""Volumes, claims and the storage kinds, with the rules that the scheduler and the volume controller share."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, Field, StrictBool

from workbench.model.resource import Metadata, Object
from workbench.model.schema import Count, Manifest, Model, Quantities, Quantity
from workbench.model.selectors import LabelSelector, NodeSelector

VOLUME, CLAIM, CLASS = "PersistentVolume", "PersistentVolumeClaim", "StorageClass"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
MIGRATED_PLUGINS = "storage.alpha.kubernetes.io/migrated-plugins"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
BETA_CLASS = "volume.beta.kubernetes.io/storage-class"
# The in-tree disks that count as a driver's: the field, the key that names the disk, the provisioner, the driver.
IN_TREE = (
    ("aws_elastic_block_store", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("azure_disk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("gce_persistent_disk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("portworx_volume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
)


def _has_storage(amounts: Mapping[str, int]) -> Mapping[str, int]:
    if not amounts.get("storage"):
        raise ValueError("storage is required, and must be above zero")
    return amounts


Size: TypeAlias = Annotated[Quantities, AfterValidator(_has_storage)]
Source: TypeAlias = Mapping[str, Any] | None


class CommonSpec(Model):
    access_modes: tuple[Literal["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"], ...] = Field(
        min_length=1
    )
    storage_class_name: str | None = None
    volume_mode: Literal["Filesystem", "Block"] = "Filesystem"
    volume_attributes_class_name: str = ""


class ClaimResources(Model):
    ignored = "claims limits"
    requests: Size


class ClaimSpec(CommonSpec):
    ignored = "dataSource dataSourceRef"
    resources: ClaimResources
    selector: LabelSelector | None = None
    volume_name: str = ""


class ClaimStatus(Model):
    ignored = """accessModes allocatedResources allocatedResourceStatuses capacity conditions
        currentVolumeAttributesClassName modifyVolumeStatus resizeStatus"""
    phase: Literal["Pending", "Bound", "Lost"] = "Pending"


class PersistentVolumeClaim(Object):
    spec: ClaimSpec
    status: ClaimStatus = Field(default_factory=ClaimStatus)

    @cached_property
    def key(self) -> tuple[str, str]:
        return self.metadata.namespace or "default", self.metadata.name

    @property
    def size(self) -> int:
        return self.spec.resources.requests["storage"]

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(BETA_CLASS, self.spec.storage_class_name or "")

    @property
    def bound(self) -> bool:
        return bool(self.spec.volume_name) and BIND_COMPLETED in self.metadata.annotations

    @cached_property
    def wants(self) -> Hashable:
        """Equal for claims that the same volumes suit."""
        spec = self.spec
        modes = spec.access_modes, spec.volume_mode, spec.volume_attributes_class_name
        return self.class_name, self.size, modes, spec.selector and spec.selector.identity


class ClaimTemplate(Model):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: ClaimSpec


class EphemeralSource(Model):
    volume_claim_template: ClaimTemplate


class ClaimReference(Model):
    ignored = "apiVersion fieldPath kind resourceVersion"
    namespace: str = ""
    name: str = ""
    uid: str = ""


class CSISource(Model):
    ignored = """controllerExpandSecretRef controllerPublishSecretRef fsType nodeExpandSecretRef nodePublishSecretRef
        nodeStageSecretRef readOnly volumeAttributes"""
    driver: str
    volume_handle: str


class VolumeAffinity(Model):
    required: NodeSelector


class VolumeSpec(CommonSpec):
    ignored = """azureFile cephfs fc flexVolume flocker glusterfs hostPath iscsi local mountOptions nfs
        photonPersistentDisk quobyte rbd scaleIO storageos vsphereVolume"""
    capacity: Size
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeAffinity | None = None
    persistent_volume_reclaim_policy: Literal["Retain", "Delete", "Recycle"] = "Retain"
    csi: CSISource | None = None
    aws_elastic_block_store: Source = None
    azure_disk: Source = None
    cinder: Source = None
    gce_persistent_disk: Source = None
    portworx_volume: Source = None


class VolumeStatus(Model):
    ignored = "lastPhaseTransitionTime message reason"
    phase: Literal["Pending", "Available", "Bound", "Released", "Failed"] = "Pending"


class PersistentVolume(Object):
    spec: VolumeSpec
    status: VolumeStatus = Field(default_factory=VolumeStatus)

    @property
    def size(self) -> int:
        return self.spec.capacity["storage"]

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(BETA_CLASS, self.spec.storage_class_name or "")

    @property
    def claim_key(self) -> tuple[str, str] | None:
        reference = self.spec.claim_ref
        return None if reference is None else (reference.namespace, reference.name)

    @property
    def free(self) -> bool:
        return self.spec.claim_ref is None and self.status.phase == "Available"

    def names(self, claim: PersistentVolumeClaim) -> bool:
        """Whether ``claimRef`` means this claim, and not an earlier one of its name."""
        reference, uid = self.spec.claim_ref, claim.metadata.uid
        if reference is None or self.claim_key != claim.key:
            return False
        # A claim written by hand has no uid to tell it by.
        return reference.uid in ("", uid) or (not uid and self.status.phase not in ("Released", "Failed"))

    def can_hold(self, claim: PersistentVolumeClaim) -> bool:
        """What is asked even of a volume that is set aside for the claim."""
        return (
            self.size >= claim.size
            and self.spec.volume_mode == claim.spec.volume_mode
            and self.spec.volume_attributes_class_name == claim.spec.volume_attributes_class_name
            and self.metadata.deletion_timestamp is None
        )

    def offers_access(self, claim: PersistentVolumeClaim) -> bool:
        return set(claim.spec.access_modes).issubset(self.spec.access_modes)

    def suits(self, claim: PersistentVolumeClaim) -> bool:
        """What is asked of a free volume, but for its node affinity."""
        selector = claim.spec.selector
        return (
            self.class_name == claim.class_name
            and self.can_hold(claim)
            and self.offers_access(claim)
            and (selector is None or selector.matches(self.metadata.labels))
        )


def reference_to(claim: PersistentVolumeClaim) -> Manifest:
    """A ``claimRef``. Having a uid is what tells a binding from a reservation."""
    return {"kind": CLAIM, "namespace": claim.key[0], "name": claim.key[1], "uid": claim.metadata.uid or "unknown"}


def give_to(claim: PersistentVolumeClaim, volume: PersistentVolume) -> Manifest:
    """The merge patch that binds the volume's side."""
    annotations = {} if volume.spec.claim_ref else {BOUND_BY_CONTROLLER: "yes"}
    return {"metadata": {"annotations": annotations}, "spec": {"claimRef": reference_to(claim)}}


class TopologyValues(Model):
    key: str
    values: tuple[str, ...] = Field(min_length=1)


class TopologyTerm(Model):
    match_label_expressions: tuple[TopologyValues, ...] = ()


class StorageClass(Object):
    ignored = "allowVolumeExpansion mountOptions parameters"
    provisioner: str = Field(min_length=1)
    volume_binding_mode: Literal["Immediate", "WaitForFirstConsumer"] = "Immediate"
    reclaim_policy: Literal["Delete", "Retain"] = "Delete"
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def waits(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"

    @property
    def provisions(self) -> bool:
        return self.provisioner != "kubernetes.io/no-provisioner"

    @property
    def driver(self) -> str:
        return next((driver for _, _, old, driver in IN_TREE if old == self.provisioner), self.provisioner)


class DriverSpec(Model):
    ignored = """attachRequired fsGroupPolicy nodeAllocatableUpdatePeriodSeconds podInfoOnMount requiresRepublish
        seLinuxMount tokenRequests volumeLifecycleModes"""
    storage_capacity: StrictBool = False
    prevent_pod_scheduling_if_missing: StrictBool = False


class CSIDriver(Object):
    spec: DriverSpec = Field(default_factory=DriverSpec)


class VolumeLimit(Model):
    count: Count | None = None


class NodeDriver(Model):
    ignored = "nodeID"
    name: str
    topology_keys: tuple[str, ...] = ()
    allocatable: VolumeLimit = Field(default_factory=VolumeLimit)


class CSINodeSpec(Model):
    drivers: tuple[NodeDriver, ...] = ()


class CSINode(Object):
    spec: CSINodeSpec = Field(default_factory=CSINodeSpec)

    @property
    def limits(self) -> dict[str, int]:
        return {each.name: each.allocatable.count for each in self.spec.drivers if each.allocatable.count is not None}


class CSIStorageCapacity(Object):
    storage_class_name: str
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None

    @property
    def largest(self) -> int:
        """The largest volume that can be made."""
        return (self.capacity or 0) if self.maximum_volume_size is None else self.maximum_volume_size


class AttachmentSource(Model):
    ignored = "inlineVolumeSpec"
    persistent_volume_name: str = ""


class AttachmentSpec(Model):
    attacher: str
    node_name: str
    source: AttachmentSource


class VolumeAttachment(Object):
    ignored = "status"
    spec: AttachmentSpec
