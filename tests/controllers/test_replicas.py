import numpy as np
import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import owned, play, running, seconds, template, workload

import workbench as wb

NODES = [node(f"n{number}", cpu=8) for number in (1, 2, 3)]
QUICK = {"terminationGracePeriodSeconds": 2}


def new_image(at, kind, **pods):
    return patch(at, kind, "web", spec={"template": template("web", image="app:2", **pods)})


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet"])
def test_it_makes_its_pods_scales_on_a_patch_and_takes_them_along_when_deleted(kind):
    scale = [patch(at, kind, "web", spec={"replicas": replicas}) for at, replicas in ((10, 5), (20, 2))]
    run = play([*NODES, workload(kind, replicas=3, pods=QUICK)], [*scale, delete(40, kind, "web")])
    assert [len(running(run, time)) for time in (9, 19, 39, 43)] == [3, 5, 2, 0]
    assert len(run.pods) == 5


def test_a_replication_controller_selects_by_its_templates_labels():
    controller = workload("ReplicationController", replicas=2, selector=None) | {"apiVersion": "v1"}
    assert len(running(play([*NODES, controller]))) == 2


def test_a_large_scale_up_arrives_at_the_controllers_own_rate():
    objects = [node(cpu=999, pods=999), workload("Deployment", replicas=630)]
    assert round(play(objects).pods.created.max()) == 30
    assert round(play(objects, policy=wb.Policy.kubernetes().replace(controller_qps=100)).pods.created.max()) == 6


def test_a_victim_is_replaced_while_it_still_holds_its_room_but_a_stateful_one_only_once_it_is_gone():
    for kind, replaced in ("Deployment", 5), ("StatefulSet", 35):
        run = play([node(cpu=1), workload(kind)], [create(5, pod("urgent", priority=9))])
        ours = run.pods[run.pods.priority == 0]
        assert (seconds(ours.created), ours.end_reason.iloc[0]) == ([0, replaced], "preempted")
    assert set(ours.pod) == {"default/web-0"}


def test_a_scale_down_takes_pending_pods_first_and_then_the_cheap_ones():
    def member(name, cost, **spec):
        made = owned(pod(name, labels={"app": "web"}, **spec), "ReplicaSet", "web")
        made["metadata"]["annotations"] = {"controller.kubernetes.io/pod-deletion-cost": cost}
        return made

    pods = [member("cheap", "-5", nodeName="n1"), member("dear", "5", nodeName="n1"), member("waiting", "9")]
    run = play([node(cpu=2), workload("ReplicaSet", replicas=1), *pods])
    assert list(run.residents.ended.notna()) == [True, False]
    assert list(run.pods.end_reason) == ["deleted"]


def test_a_replica_set_adopts_a_pod_that_it_selects_and_replaces_one_that_it_no_longer_does():
    relabel = patch(5, "Pod", "a", metadata={"labels": {"app": "debug"}})
    run = play([*NODES, workload("ReplicaSet", replicas=2), pod("a", labels={"app": "web"})], [relabel])
    assert seconds(run.pods.created) == [0, 0, 5]
    assert len(running(run)) == 3


def test_a_rolling_update_stays_within_its_surge_and_its_unavailable_pods():
    instant = {"terminationGracePeriodSeconds": 0}
    objects = [*NODES, workload("Deployment", replicas=8, minReadySeconds=10, pods=instant)]
    run = play(objects, [new_image(60, "Deployment", **instant)])
    sizes = [len(running(run, time)) for time in np.arange(60, 100, 0.002)[::7]]
    assert (min(sizes) >= 6, max(sizes)) == (True, 10)
    assert seconds(run.pods.created[8:]) == [60] * 4 + [70] * 4
    assert list(run.pods.ended.notna()) == [True] * 8 + [False] * 8


def test_a_rollout_whose_pods_do_not_fit_stalls_and_can_be_undone():
    undo = patch(100, "Deployment", "web", spec={"template": template("web")})
    run = play([*NODES, workload("Deployment", replicas=4)], [new_image(10, "Deployment", cpu=99), undo])
    assert len(running(run, 99)) == 3
    assert list(run.pods[run.pods.cpu == 99].end_reason) == ["deleted"] * 2
    assert running(run).pod.str.rpartition("-")[0].value_counts().tolist() == [4]


def test_recreate_waits_until_the_old_pods_are_gone():
    objects = [*NODES, workload("Deployment", replicas=2, strategy={"type": "Recreate"})]
    assert seconds(play(objects, [new_image(10, "Deployment")]).pods.created) == [0, 0, 40, 40]


def test_a_paused_deployment_scales_but_rolls_out_only_when_resumed():
    pause, resume = (patch(at, "Deployment", "web", spec={"paused": at < 9, "replicas": 2}) for at in (5, 20))
    run = play([*NODES, workload("Deployment")], [pause, new_image(10, "Deployment"), resume])
    assert seconds(run.pods.created) == [0, 5, 20, 20]


def test_an_owner_that_is_deleted_and_made_again_gets_new_pods():
    for kind in "Deployment", "ReplicaSet", "StatefulSet":
        made = workload(kind, replicas=2)
        run = play([*NODES, made], [delete(10, kind, "web"), create(10, made)])
        assert list(run.pods.ended.notna()) == [True, True, False, False], kind


def test_deleting_a_namespace_removes_what_is_in_it():
    namespace = {"kind": "Namespace", "metadata": {"name": "default"}}
    objects = [*NODES, namespace, workload("Deployment"), pod("bare"), pod("other", namespace="kept")]
    assert list(running(play(objects, [delete(5, "Namespace", "default")])).pod) == ["kept/other"]


def test_one_pending_pod_holds_back_an_ordered_stateful_set_but_not_a_parallel_one():
    for policy, made in ("OrderedReady", 3), ("Parallel", 5):
        run = play([node(cpu=2), workload("StatefulSet", replicas=5, podManagementPolicy=policy)])
        assert list(run.pods.pod) == [f"default/web-{number}" for number in range(made)]


def test_a_stateful_set_updates_from_the_top_down_to_its_partition():
    strategy = {"rollingUpdate": {"partition": 1}}
    run = play([*NODES, workload("StatefulSet", replicas=3, updateStrategy=strategy)], [new_image(10, "StatefulSet")])
    assert list(run.pods.pod[3:]) == ["default/web-2", "default/web-1"]
    assert seconds(run.pods.created[3:]) == [40, 70]


def test_a_stateful_pod_comes_back_to_the_volume_of_its_claim():
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["n3"]}]}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/disk"}}
    spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    volume = {"kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec}
    stateful = workload("StatefulSet", volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}])
    assert list(play([*NODES, volume, stateful], [delete(20, "Pod", "web-0")]).pods.node) == ["n3", "n3"]


def taint(key, effect):
    return [{"key": key, "effect": effect}]


def test_daemon_pods_go_through_the_scheduler_to_cordoned_full_and_new_nodes_but_not_tainted_ones():
    nodes = [node("cordoned", unschedulable=True), node("full", cpu=0), node("gpu", taints=taint("gpu", "NoSchedule"))]
    run = play([*nodes, workload("DaemonSet")], [create(5, node("new"))])
    assert list(run.pods.node.fillna("")) == ["cordoned", "", "new"]
    assert "1 Insufficient cpu" in run.pods.message[1]


def test_a_daemon_pod_leaves_a_node_that_stops_matching_but_stays_under_a_no_schedule_taint():
    nodes = [node(name, labels={"logs": "yes"}) for name in ("n1", "n2")]
    events = [
        patch(5, "Node", "n1", metadata={"labels": {"logs": None}}),
        patch(5, "Node", "n2", spec={"taints": taint("x", "NoSchedule")}),
    ]
    run = play([*nodes, workload("DaemonSet", pods={"nodeSelector": {"logs": "yes"}})], events)
    assert (len(run.pods), list(running(run).node)) == (2, ["n2"])


def test_a_daemon_set_updates_one_node_at_a_time():
    run = play([*NODES, workload("DaemonSet")], [new_image(10, "DaemonSet")])
    assert seconds(run.pods.created) == [0, 0, 0, 40, 70, 100]
    assert list(running(run).node) == ["n1", "n2", "n3"]


def test_pods_have_the_same_names_under_any_seed_and_share_one_shape():
    objects = [*NODES, workload("Deployment", replicas=5)]
    assert list(play(objects, seed=1).pods.pod) == list(play(objects, seed=2).pods.pod)
    simulation = wb.Simulation(wb.Scenario(objects))
    simulation.run()
    assert len({id(each.manifest["spec"]) for row in simulation.nodes for each in row.pods}) == 1


@pytest.mark.parametrize(
    "pods", [{"runtime": 60}, {"tolerations": [{"key": "x", "operator": "Exists", "tolerationSeconds": 60}]}]
)
def test_a_run_without_an_end_stops_when_only_replacing_is_left(pods):
    nodes = [node(taints=taint("x", "NoExecute") if "tolerations" in pods else [])]
    objects = [*nodes, workload("Deployment", pods=pods), pod("long", runtime=3600, nodeName="other")]
    with pytest.warns(wb.ModelWarning, match="Deployment default/web: it would replace its pods for ever"):
        run = play(objects)
    assert 3600 < run.end < 4800
    assert play(objects, until=9000).pods.created.max() > 8900


def test_explain_can_let_the_controllers_make_their_pods_first():
    scenario = wb.Scenario([*NODES, workload("Deployment", replicas=700), workload("DaemonSet", "logs")])
    assert (len(wb.explain(scenario)), len(wb.explain(scenario, controllers="all"))) == (0, 703)
