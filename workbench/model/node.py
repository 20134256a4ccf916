"""A node as the scheduler sees it."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import StrictBool, StrictInt

from workbench.model.podspec import Condition
from workbench.model.schema import Manifest, Model, Quantities
from workbench.model.selectors import Taint

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION = "failure-domain.beta.kubernetes.io/region"
CORDON_TAINT = "node.kubernetes.io/unschedulable"


class NodeSpec(Model):
    ignored = "configSource externalID podCIDR podCIDRs providerID"
    taints: tuple[Taint, ...] = ()
    unschedulable: StrictBool = False


class NodeImage(Model):
    names: tuple[str, ...] = ()
    size_bytes: StrictInt = 0


class NodeStatus(Model):
    ignored = """addresses config daemonEndpoints features nodeInfo phase runtimeHandlers
        volumesAttached volumesInUse"""
    capacity: Quantities = {}
    allocatable: Quantities | None = None
    conditions: tuple[Condition, ...] = ()
    images: tuple[NodeImage, ...] = ()
    declared_features: tuple[str, ...] = ()


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One version of a node. A change makes a new one, so treat it as read-only."""

    name: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    taints: tuple[Taint, ...]
    unschedulable: bool
    allocatable: Mapping[str, int]
    """Millicores of cpu, and whole units of all else."""
    conditions: Mapping[str, str]
    images: Mapping[str, int]
    """Bytes, by each name of each image."""
    manifest: Manifest
    declared_features: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Node({self.name})"
