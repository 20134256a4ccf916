"""Scaling in a rollout, a DaemonSet's surge, and a StatefulSet's claims."""

import pytest
from builders import delete, node, patch
from controllers.owners import play, running, seconds, template, workload

import workbench as wb

NODES = [node(name, cpu=16) for name in ("n1", "n2", "n3")]
SURGE = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


def change(at, kind, **spec):
    return patch(at, kind, "web", spec=spec)


def alive(run):
    pods = run.pods[run.pods.ended.isna()]
    return int(pods.bound.count()), int(pods.bound.isna().sum())


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize(("replicas", "expected"), [(14, (12, 3)), (2, (2, 1)), (0, (0, 0))])
def test_scaling_in_a_stuck_rollout_is_shared_out_in_proportion(replicas, expected, paused):
    events = [
        change(10, "Deployment", template=template("web", cpu=99)),
        change(20, "Deployment", paused=paused),
        change(30, "Deployment", replicas=replicas),
    ]
    assert alive(play([*NODES, workload("Deployment", replicas=4, strategy=SURGE)], events)) == expected


def test_replicas_that_change_with_the_template_first_go_to_the_old_pods():
    events = [change(10, "Deployment", template=template("web", cpu=99), replicas=6)]
    assert alive(play([*NODES, workload("Deployment", replicas=2, strategy=SURGE)], events)) == (6, 1)


def test_a_daemon_sets_old_pod_stays_until_its_successor_is_available():
    daemons = workload("DaemonSet", updateStrategy=SURGE, minReadySeconds=10, pods={"terminationGracePeriodSeconds": 0})
    run = play([*NODES, daemons], [change(20, "DaemonSet", template=template("web", image="new"))])
    assert seconds(run.pods.created) == [0, 0, 0, 20, 30, 40]
    assert seconds(run.pods.ended.dropna()) == [30, 40, 50]
    assert sorted(running(run).node) == ["n1", "n2", "n3"]


def test_a_surge_that_finds_no_room_sticks_and_a_later_template_frees_it():
    events = [
        change(20, "DaemonSet", template=template("web", cpu=16)),
        change(60, "DaemonSet", template=template("web", cpu=2)),
    ]
    objects = [*NODES, workload("DaemonSet", updateStrategy=SURGE)]
    assert alive(play(objects, events, until=50)) == (3, 1)
    assert list(running(play(objects, events)).cpu) == [2, 2, 2]


class Claims(wb.Controller):
    def start(self):
        self.deleted = {}
        self.handle.watch(
            "PersistentVolumeClaim", lambda old, new: new or self.deleted.update({old.name: self.handle.now})
        )


@pytest.mark.parametrize(
    ("policy", "deleted"),
    [
        ({}, {}),
        ({"whenScaled": "Delete"}, {"data-web-1": 50}),
        ({"whenDeleted": "Delete"}, {"data-web-1": 100, "data-web-0": 130}),
    ],
)
def test_a_claim_that_is_not_retained_goes_once_its_pod_has(policy, deleted):
    storage = {"kind": "StorageClass", "metadata": {"name": "disk"}, "provisioner": "disk.example.com"}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk", "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": spec}]
    owner = workload(
        "StatefulSet", replicas=2, volumeClaimTemplates=claims, persistentVolumeClaimRetentionPolicy=policy
    )
    events = [change(20, "StatefulSet", replicas=1), delete(60, "Pod", "web-0"), delete(100, "StatefulSet", "web")]
    simulation = wb.Simulation(wb.Scenario([*NODES, storage, owner], events))
    simulation.start_controller(Claims())
    simulation.run()
    assert simulation.controllers["Claims"].deleted == pytest.approx(deleted, abs=0.5)


@pytest.mark.parametrize(
    ("hook", "made"), [("test", 0), ("test-success", 0), ("pre-delete", 0), ("post-install, test", 1)]
)
def test_a_helm_hook_takes_room_only_if_an_install_runs_it(hook, made, tmp_path):
    manifest = workload("Deployment")
    manifest["metadata"]["annotations"] = {"helm.sh/hook": hook}
    wb.Scenario([*NODES, manifest]).save(tmp_path / "chart.yaml")
    assert len(wb.simulate(wb.read(tmp_path / "chart.yaml")).pods) == made


@pytest.mark.parametrize("after", ["0s", "2s"])
def test_a_pod_that_is_bound_to_a_lost_node_gets_ready_only_once_that_recovers(after):
    made = workload("StatefulSet", replicas=0)
    made["spec"]["template"]["metadata"]["annotations"]["workbench/ready-after"] = after
    events = [{"at": 1, "lose": "n1"}, change(5, "StatefulSet", replicas=2), {"at": 30, "recover": "n1"}]
    assert seconds(play([NODES[0], made], events).pods.created) == [5, 30]


def test_a_daemon_set_s_pods_that_are_stuck_on_a_lost_node_use_up_max_unavailable():
    events = [{"at": 1, "lose": "n1"}, change(100, "DaemonSet", template=template("web", image="new"))]
    run = play([*NODES, workload("DaemonSet")], events, until=600)
    assert (len(run.pods), run.workloads.verdict.tolist()) == (3, ["short"])


def test_a_surge_removes_the_old_pod_of_a_node_that_is_no_longer_wanted():
    taint = patch(1, "Node", "n1", spec={"taints": [{"key": "sunset", "effect": "NoSchedule"}]})
    events = [taint, change(10, "DaemonSet", template=template("web", image="new"))]
    run = play([*NODES, workload("DaemonSet", updateStrategy=SURGE)], events)
    assert sorted(running(run).node) == ["n2", "n3"]


def test_another_spelling_of_the_same_request_starts_no_rollout():
    same = {"template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "1000m"}}}]}}}
    event = {"at": 5, "patch": {"kind": "Deployment", "name": "web", "strategic": {"spec": same}}}
    assert len(play([*NODES, workload("Deployment")], [event]).pods) == 1
