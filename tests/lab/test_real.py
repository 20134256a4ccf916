"""These start real programs. Without them they are skipped, but in CI they fail."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from builders import create, node, patch, pod
from volume_builders import claim, storage_class, user, volume

import workbench as wb
from workbench.lab.plane import ControlPlane

pytestmark = pytest.mark.filterwarnings("ignore:.*the machine is busy")
SLACK = "2s"  # The order of things is what counts here, and a test machine may be slow.


@pytest.fixture(autouse=True)
def programs(program):
    for name in ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"):
        program(name)


def test_the_real_scheduler_preempts_as_the_model_does(tmp_path, monkeypatch):
    for name in ("KUBECONFIG", "HTTPS_PROXY", "HTTP_PROXY", "ETCD_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(tmp_path / "absent")},
    }
    scenario = wb.Scenario(
        [
            node(),
            pod("victim", 4, namespace="shop", terminationGracePeriodSeconds=1),
            pod("gated", schedulingGates=[{"name": "example.com/wait"}]),
        ],
        [create(1.5, pod("urgent", 4, runtime=1, priority=10)), create(6, pod("urgent", 8))],
        config=config,
    )
    wb.lab.run(scenario).save(tmp_path)
    real = wb.load(tmp_path)

    assert (real.info["source"], real.info["ended_by"]) == ("lab", "settled")
    assert real.info["versions"]["kube-scheduler"].startswith("1.34.")
    assert real.pods.fillna({"end_reason": ""})[["pod", "attempts", "state", "end_reason"]].values.tolist() == [
        ["shop/victim", 1, "ended", "preempted"],
        ["default/gated", 0, "gated", ""],
        ["default/urgent", 2, "ended", "completed"],
        ["default/urgent", 1, "unschedulable", ""],
    ]
    assert real.attempts.dropna(subset="victims")[["nominated", "victims"]].values.tolist() == [["n1", 1]]
    assert wb.compare(wb.simulate(scenario), real, tolerance=SLACK).differences.empty


def workload(kind, name, annotations=None, **spec):
    template = pod(name, runtime=0.2 if kind == "Job" else None, labels={"app": name})
    template["metadata"] = {
        "labels": {"app": name},
        "annotations": template["metadata"]["annotations"] | (annotations or {}),
    }
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    spec["template"] = {"metadata": template["metadata"], "spec": template["spec"]}
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def test_real_controllers_make_pods_and_leave_a_dumped_pod_alone():
    dumped = pod("web-old", labels={"app": "web"}, nodeName="n1", priority=3)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "old", "controller": True}
    dumped["metadata"] |= {"uid": "older", "resourceVersion": "7", "ownerReferences": [owner]}
    real = wb.lab.run(
        wb.Scenario(
            [
                node(cpu=16),
                dumped,
                workload("ReplicaSet", "web", replicas=2),
                workload("StatefulSet", "db", replicas=2, serviceName="db"),
                workload("Job", "good", completions=2),
                workload("Job", "bad", {"workbench/failure-probability": "1"}, backoffLimit=0),
            ]
        )
    )
    fates = sorted(
        zip((each["app"] for each in real.pods.labels), real.pods.end_reason.fillna(real.pods.state), strict=True)
    )
    assert fates == [("bad", "failed"), *[("db", "running")] * 2, *[("good", "completed")] * 2, ("web", "running")]
    assert real.residents[["pod", "state", "priority"]].values.tolist() == [["default/web-old", "running", 3]]
    verdicts = dict(zip(real.workloads.workload, real.workloads.verdict, strict=True))
    assert verdicts == {"default/web": "ok", "default/db": "ok", "default/good": "ok", "default/bad": "failed"}
    assert real.residents.owner.tolist() == ["ReplicaSet/default/web"]


def test_what_the_api_server_refuses_is_named_and_nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    misnamed = pod("a")
    misnamed["spec"]["containers"][0]["name"] = "Not a name"
    with pytest.raises(wb.InputError, match=r"Pod default/a: the API server refuses .*Not a name"):
        wb.lab.run(wb.Scenario([misnamed]))
    assert not list(tmp_path.iterdir())


def test_the_real_controllers_leave_a_volumes_folder_alone_and_still_bind_and_provision(tmp_path):
    (tmp_path / "data").mkdir()
    gone = {"namespace": "default", "name": "gone", "uid": "11111111-1111-1111-1111-111111111111"}
    on_disk = {"source": {"hostPath": {"path": str(tmp_path / "data")}}}
    objects = [
        node(),
        volume("released", persistentVolumeReclaimPolicy="Delete", claimRef=gone, **on_disk),
        volume("patched", claimRef=gone, **on_disk),
        *(storage_class(), volume("free", of="local", on="n1", **on_disk), claim("static", of="local")),
        *(storage_class("gluster", "kubernetes.io/glusterfs"), claim("dynamic", of="gluster")),
        user("a", "static", "dynamic"),
        claim("leaving", of="gluster", metadata={"deletionTimestamp": "2027-01-01T00:00:00Z"}),
        user("b", "leaving"),
    ]
    reclaim = patch(0.5, "PersistentVolume", "patched", spec={"persistentVolumeReclaimPolicy": "Delete"})
    real = wb.lab.run(wb.Scenario(objects, [reclaim]), until="10s")  # or it may wait for the flush to retry b
    assert (tmp_path / "data").is_dir() and real.pods.node[0] == "n1"
    assert "is being deleted" in real.pods.message[1]


def test_a_run_ends_although_the_real_scheduler_does_not_try_a_pod_again(monkeypatch):
    # A race in preemption can leave a pod gated for ever. Here the flush is merely later than the lab's patience.
    monkeypatch.setattr("workbench.lab.running._patience", lambda policy: 1)
    scenario = wb.Scenario([node(), pod("large", cpu=9)], [create(1, pod("small"))])
    with pytest.warns(wb.ModelWarning, match="stopped trying 1 of the pending pods, such as default/large"):
        real = wb.lab.run(scenario, controllers="none")
    assert real.end < 300 and real.pods.bound.isna().tolist() == [True, False]


def test_a_control_plane_listens_on_loopback_and_wants_its_token():
    with ControlPlane() as plane:
        plane.client.create(node())
        assert [each["metadata"]["name"] for each in plane.client.items("Node")] == ["n1"]
        ours = [each for each in psutil.Process().children() if each.name() in ("etcd", "kube-apiserver")]
        sockets = ((each.name(), socket) for each in ours for socket in each.net_connections())
        listening = [(name, socket.laddr.ip) for name, socket in sockets if socket.status == "LISTEN"]
        assert listening == [("kube-apiserver", "127.0.0.1")]
        assert plane.kubeconfig.parent.stat().st_mode & 0o077 == 0
        plane.client._token = "wrong"
        with pytest.raises(wb.lab.LabError, match="Unauthorized"):
            plane.client.items("Node")
    assert not any(each.is_running() for each in ours)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_or_file_outlives_a_signal(number, tmp_path):
    wb.Scenario([node()], until="1h").save(tmp_path / "long.yaml")
    (private := tmp_path / "private").mkdir()
    command = [sys.executable, "-m", "workbench", "lab", tmp_path / "long.yaml", "--out", tmp_path / "out"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(private)}) as lab:
        try:
            until(lambda: list(private.glob("*/certs/apiserver.crt")))
            children = psutil.Process(lab.pid).children()
        finally:
            lab.send_signal(number)
    assert len(children) == 3

    def alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    until(lambda: not any(map(alive, children)) and not list(private.iterdir()))
    assert not (tmp_path / "out").exists()


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")
