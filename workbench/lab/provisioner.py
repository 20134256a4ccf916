"""A stand-in for every dynamic provisioner, which would be a program of the storage's maker."""

from contextlib import suppress

from workbench.lab.client import Client, Refusal
from workbench.model.kinds import key_of
from workbench.model.node import BETA_ZONE, ZONE
from workbench.model.schema import Manifest
from workbench.model.storage import SELECTED_NODE

DELAY = 0.5
_ASKED_OF = "volume.beta.kubernetes.io/storage-provisioner"


def is_order(claim: Manifest) -> bool:
    """Whether the volume controller has passed this claim on to a provisioner."""
    spec = claim["spec"]
    return (
        _ASKED_OF in claim["metadata"].get("annotations", {}) and not spec.get("volumeName") and "selector" not in spec
    )


def provision(client: Client, claim: Manifest) -> None:
    """Make the claim's volume, in the zone of the node that the scheduler chose, if it chose one."""
    metadata, spec = claim["metadata"], claim["spec"]
    name, (_, namespace, claim_name) = f"pvc-{metadata['uid']}", key_of(claim)
    # The volume may be there already, or the node gone.
    with suppress(Refusal):
        selected = metadata["annotations"].get(SELECTED_NODE)
        labels = client.get(("Node", "", selected))["metadata"].get("labels", {}) if selected else {}
        shared = any(mode.endswith("Many") for mode in spec["accessModes"])
        zones = [{"key": key, "operator": "In", "values": [labels[key]]} for key in (ZONE, BETA_ZONE) if key in labels]
        volume = {
            **{field: spec.get(field) for field in ("accessModes", "volumeMode", "storageClassName")},
            "capacity": spec["resources"]["requests"],
            "claimRef": {"namespace": namespace, "name": claim_name, "uid": metadata["uid"]},
            "csi": {"driver": metadata["annotations"][_ASKED_OF], "volumeHandle": name},
        }
        if zones and not shared:
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": zones}]}}
        client.create({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume})
