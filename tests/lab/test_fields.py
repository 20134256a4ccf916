"""What reaches the real programs."""

import json

import pytest
from builders import node, pod
from volume_builders import DRIVER, attachment, csi_node, storage_class, tracking_driver, volume, with_disk

from workbench.lab.plane import ControlPlane
from workbench.lab.writer import Translator

MARK = "from-the-input"
SOURCES = {
    "hostPath": {"path": f"/tmp/{MARK}"},
    "local": {"path": f"/{MARK}"},
    "nfs": {"server": MARK, "path": f"/{MARK}"},
    "glusterfs": {"endpoints": MARK, "path": MARK},
    "flexVolume": {"driver": MARK, "options": {"url": MARK}},
    "gitRepo": {"repository": MARK},
    "iscsi": {"targetPortal": MARK, "portals": [MARK], "iqn": f"iqn.{MARK}", "lun": 0},
    "rbd": {"monitors": [MARK], "image": MARK, "keyring": MARK},
    "azureDisk": {"diskName": MARK, "diskURI": f"https://{MARK}"},
    "awsElasticBlockStore": {"volumeID": f"aws://{MARK}/{MARK}"},
    "vsphereVolume": {"volumePath": MARK},
    "csi": {"driver": MARK, "volumeHandle": MARK, "volumeAttributes": {"server": MARK}},
    "aKindOfTheFuture": {"path": MARK},
}
CONTAINER = {
    "name": "c",
    "image": f"{MARK}:5000/app:1",
    "command": [MARK],
    "env": [{"name": "A", "value": MARK}],
    "livenessProbe": {"httpGet": {"host": MARK}},
    "ports": [{"containerPort": 80, "hostPort": 80, "hostIP": MARK}],
}
POD = pod(containers=[CONTAINER], hostAliases=[{"ip": MARK}]) | {"status": {"podIP": MARK}}


def of_kind(kind, **fields):
    return {"kind": kind, "metadata": {"name": "x", "annotations": {MARK: MARK}}, **fields}


OBJECTS = [
    *(volume("v", source={name: each}, mountOptions=[MARK]) for name, each in SOURCES.items()),
    *(with_disk("a", {name: each}) for name, each in SOURCES.items()),
    storage_class(provisioner=f"kubernetes.io/{MARK}", parameters={"resturl": MARK}, mountOptions=[MARK]),
    {"kind": "CSIDriver", "metadata": {"name": MARK}, "spec": {"tokenRequests": [{"audience": MARK}]}},
    csi_node("n1", driver=MARK),
    of_kind("VolumeAttachment", spec={"attacher": MARK, "source": {"inlineVolumeSpec": SOURCES}}),
    of_kind("PersistentVolumeClaim", spec={"dataSourceRef": {"name": MARK}}),
    of_kind("Service", spec={"externalName": MARK, "externalIPs": [MARK]}, status={"loadBalancer": MARK}),
    of_kind("RuntimeClass", handler=MARK),
    of_kind("Node", spec={"providerID": MARK}, status={"addresses": [MARK], "images": [{"names": [MARK]}]}),
    POD,
    *(of_kind(kind, spec={"template": POD}) for kind in ("Deployment", "StatefulSet", "DaemonSet", "Job")),
]


@pytest.mark.parametrize("manifest", OBJECTS, ids=lambda each: each["kind"])
def test_no_path_address_or_provisioner_is_sent_in_a_create_or_a_patch(manifest):
    translator = Translator(controllers=True)
    assert MARK in json.dumps(manifest)
    assert MARK not in json.dumps(
        [translator.translate(manifest), translator.translate_patch(manifest["kind"], manifest)]
    )


def sent(manifest):
    return Translator(controllers=True).translate(manifest)


@pytest.mark.parametrize("policy", ["Delete", "Recycle"])
def test_no_volume_is_ever_reclaimed(policy):
    written = volume("v", source={"hostPath": {"path": "/tmp/data"}}, persistentVolumeReclaimPolicy=policy)
    assert policy not in json.dumps(
        [sent(written), Translator(controllers=True).translate_patch(written["kind"], written)]
    )


def test_all_that_names_a_driver_still_names_the_same_one():
    names = {
        sent(storage_class(provisioner=DRIVER))["provisioner"],
        sent(tracking_driver())["metadata"]["name"],
        sent(csi_node("n1"))["spec"]["drivers"][0]["name"],
        sent(volume("v"))["spec"]["csi"]["driver"],
        sent(attachment("v", "n1"))["spec"]["attacher"],
    }
    assert len(names) == 1 and names != {sent(storage_class(provisioner="other"))["provisioner"]}
    assert sent(storage_class())["provisioner"] == "kubernetes.io/no-provisioner"
    assert sent(storage_class(provisioner="kubernetes.io/aws-ebs"))["provisioner"] == "ebs.csi.aws.com"


def test_an_image_without_a_tag_is_still_the_nodes_latest():
    holder = node() | {"status": {"images": [{"names": ["registry:5000/app:latest"]}]}}
    image = sent(pod(containers=[{"image": "registry:5000/app"}]))["spec"]["containers"][0]["image"]
    assert sent(holder)["status"]["images"][0]["names"] == [f"{image}:latest"]


@pytest.mark.parametrize(
    "change",
    [
        lambda value: {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": value}}},
        lambda value: {"spec": {"containers": [{"name": "c", "env": [{"name": "A", "value": value}]}]}},
        lambda value: {"spec": {"volumes": [{"name": "v", "configMap": {"name": value}}]}},
        lambda value: {"spec": {"serviceAccountName": value}},
    ],
)
def test_a_change_of_what_is_left_out_still_starts_a_rollout(change):
    translate = Translator(controllers=True).translate_patch
    a, b, again = (translate("Deployment", {"spec": {"template": change(value)}}) for value in "aba")
    assert a == again != b


def test_null_in_a_patch_still_removes_a_field():
    removal = {"metadata": {"labels": {"a": None}}, "spec": {"taints": None}}
    assert Translator(controllers=False).translate_patch("Node", removal) == removal


def test_the_scheduler_gets_no_extender_and_no_foreign_plugins_arguments(tmp_path):
    plane = object.__new__(ControlPlane)
    plane.kubeconfig, plane._binaries = tmp_path, type("Release", (), {"minor": 34})
    plugins = [{"name": "LoadWatcher", "args": {"address": MARK}}, {"name": "NodeResourcesFit", "args": {"kept": 1}}]
    config = plane._confined({"extenders": [{"urlPrefix": MARK}], "profiles": [{"pluginConfig": plugins}]})
    assert MARK not in json.dumps(config) and config["profiles"][0]["pluginConfig"][1] == plugins[1]
