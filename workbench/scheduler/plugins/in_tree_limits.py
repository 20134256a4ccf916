"""Keeps a cloud's in-tree disks on a node within the number that it can attach, unless a CSI driver has taken over."""

import re
from collections.abc import Iterator

import numpy as np

from workbench.model.events import On
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.storage import CLAIM, CLASS, MIGRATED_PLUGINS, VOLUME
from workbench.scheduler.framework.interface import CycleState, DependsOn, Nodes, Plugin, Refusals, Status
from workbench.scheduler.plugins.volumes.claims import all_claims

_TOO_MANY = Status.unschedulable("node(s) exceed max volume count")
_INSTANCE_TYPES = ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type")


class InTreeLimits(Plugin):
    """Upstream: nodevolumelimits/non_csi.go."""

    provisioner: str
    source: str
    """The field of a volume that holds such a disk."""
    disk_key: str

    def default_limit(self, node: Node) -> int:
        return 16

    def events(self) -> list[On]:
        return [On("Node", "add"), On("Pod", "delete"), On(CLAIM, "add")]

    def depends_on(self, pod: Pod) -> DependsOn:
        if any(volume.ephemeral for volume in pod.spec.volumes):
            return DependsOn.ANYTHING  # the claim is named after the pod
        return DependsOn.PODS if pod.spec.volumes and any(self._disks(pod)) else DependsOn.NOTHING

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals | None:
        if not (disks := set(self._disks(pod))):
            return None
        limits = nodes.column(self.name, self._limit)
        # Only a node with that many volumes of any sort needs a closer look.
        over = nodes.count("volumes", lambda other: len(other.spec.volumes)) + len(disks) > limits
        for position in np.flatnonzero(over).tolist():
            node = nodes[position]
            held = {disk for other in node.pods for disk in self._disks(other)}
            over[position] = len(held | disks) > limits[position] and not self._is_migrated(node.name)
        return {_TOO_MANY: over}

    def _limit(self, node: Node) -> int:
        resource = self.provisioner.replace("kubernetes.io/", "attachable-volumes-")
        return node.allocatable.get(resource, self.default_limit(node))

    def _is_migrated(self, node: str) -> bool:
        csi_node = self.handle.get("CSINode", node)
        return csi_node is not None and self.provisioner in csi_node.annotations.get(MIGRATED_PLUGINS, "").split(",")

    def _disks(self, pod: Pod) -> Iterator[str]:
        """A claim with no volume yet counts if its class would make such a disk."""
        sources = list(pod.spec.volumes)
        for name, _ in all_claims(pod):
            if (claim := self.handle.get(CLAIM, name, pod.namespace)) is None:
                continue
            storage_class = self.handle.get(CLASS, claim.typed.class_name)
            if volume := self.handle.get(VOLUME, claim.typed.spec.volume_name):
                sources.append(volume.typed.spec)
            elif storage_class and storage_class.typed.provisioner == self.provisioner:
                yield f"claim {pod.namespace}/{name}"
        yield from (str(disk.get(self.disk_key)) for source in sources if (disk := getattr(source, self.source)))


class EBSLimits(InTreeLimits):
    provisioner = "kubernetes.io/aws-ebs"
    source = "aws_elastic_block_store"
    disk_key = "volumeID"

    def default_limit(self, node: Node) -> int:
        is_nitro = any(re.search(r"^[cmr]5|t3|z1d", node.labels.get(label, "")) for label in _INSTANCE_TYPES)
        return 25 if is_nitro else 39


class GCEPDLimits(InTreeLimits):
    provisioner = "kubernetes.io/gce-pd"
    source = "gce_persistent_disk"
    disk_key = "pdName"


class AzureDiskLimits(InTreeLimits):
    provisioner = "kubernetes.io/azure-disk"
    source = "azure_disk"
    disk_key = "diskName"
