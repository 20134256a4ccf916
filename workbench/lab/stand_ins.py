"""Harmless values in place of those that scheduling only compares: equal exactly where the originals are."""

import hashlib
import json

from workbench.model.storage import IN_TREE

INERT_DRIVER = "inert.workbench.invalid"
"""Of a volume that counts against no limit. No program serves it."""

# The scheduler itself counts an in-tree disk as one of these drivers', so their names cannot change.
_MIGRATED = {provisioner: driver for _, _, provisioner, driver in IN_TREE} | {
    "kubernetes.io/azure-file": "file.csi.azure.com",
    "kubernetes.io/vsphere-volume": "csi.vsphere.vmware.com",
}
_BUILT_IN = {*_MIGRATED.values(), "kubernetes.io/no-provisioner"}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def host(name: str) -> str:
    return f"x{digest(name)}.invalid"


def driver(name: str) -> str:
    """Of a provisioner or CSI driver. The controller manager would run an in-tree provisioner itself."""
    return name if name in _BUILT_IN else _MIGRATED.get(name) or host(name)


def disk(name: str) -> str:
    """EBS's form suits every kind of disk. It names one either alone or after its zone."""
    if str(name).startswith("aws://"):
        return "aws://" + "/".join(map(disk, name.removeprefix("aws://").split("/")))
    return f"vol-{digest(name)}"


def azure_disk(uri: str) -> str:
    return f"/subscriptions/0/resourceGroups/0/providers/Microsoft.Compute/disks/{disk(uri)}"


def iscsi_target(name: str) -> str:
    return f"iqn.2000-01.invalid.workbench:{digest(name)}"


def image(name: str) -> str:
    """The tag stays, since the scheduler takes an image without one for ``:latest``."""
    repository, _, tag = name.rpartition(":")
    if not repository or "/" in tag:
        return name and f"image-{digest(name)}"
    return f"image-{digest(repository)}:{tag}"


def host_ip(address: str) -> str:
    """From the range that is set aside for documentation. The two ways to say "every address" stay."""
    text = digest(address)
    return address if address in ("", "0.0.0.0") else f"2001:db8::1{text[:3]}:1{text[3:6]}:1{text[6:9]}:1{text[9:12]}"
