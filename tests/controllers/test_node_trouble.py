import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import budget, play, running, seconds, workload

import workbench as wb

ON_N1 = {"nodeName": "n1"}


def condition(at, name, kind="Ready", status="False"):
    return patch(at, "Node", name, status={"conditions": [{"type": kind, "status": status}]})


def no_execute(at, *keys):
    return patch(at, "Node", "n1", spec={"taints": [{"key": key, "effect": "NoExecute"} for key in keys]})


def tolerating(name, **limits):
    tolerations = [{"key": key, "operator": "Exists", "tolerationSeconds": limit} for key, limit in limits.items()]
    return pod(name, cpu=0, tolerations=tolerations, terminationGracePeriodSeconds=0, **ON_N1)


def second_node(at=1):
    return create(at, node("n2"))


def test_plain_pods_on_healthy_nodes_give_the_same_tables_with_and_without_controllers():
    scenario = wb.workloads.batch_cluster(nodes=5, load=0.9, hours=0.2, seed=0)
    on, off = (wb.simulate(scenario, controllers=choice) for choice in ("all", "none"))
    assert on.end == off.end
    for table in "pods", "attempts", "moves", "nodes":
        assert getattr(on, table).equals(getattr(off, table))


@pytest.mark.parametrize(("kind", "bad", "good"), [("Ready", "False", "True"), ("DiskPressure", "True", "False")])
def test_a_condition_keeps_pods_off_a_node_until_it_clears(kind, bad, good):
    sick = node()
    sick["status"]["conditions"] = [{"type": kind, "status": bad}]
    objects, events = [sick, pod()], [condition(20, "n1", kind, good)]
    assert seconds(play(objects, events).pods.bound) == [20]
    assert seconds(play(objects, events, controllers="none").pods.bound) == [0]


def test_no_execute_evicts_each_pod_when_its_shortest_toleration_runs_out():
    pods = [tolerating("none", x=99), tolerating("short", x=50, y=20), tolerating("ever", x=None, y=None)]
    run = play([node(), *pods], [no_execute(10, "x", "y")])
    assert seconds(run.residents.ended.fillna(-1)) == [10, 30, -1]
    assert run.residents.end_reason[0] == "evicted"


def test_an_eviction_timer_is_not_moved_by_a_later_taint_and_is_cancelled_when_the_taints_go():
    objects = [node(), tolerating("a", x=50, y=5)]
    assert seconds(play(objects, [no_execute(10, "x"), no_execute(20, "x", "y")]).residents.ended) == [60]
    run = play(objects, [no_execute(10, "x"), no_execute(20)])
    assert run.residents.ended.isna().all()
    assert run.end < 21


def test_nodes_that_are_not_ready_lose_their_pods_after_five_minutes_and_ten_seconds_apart():
    nodes = [node(f"n{number}") for number in range(5)]
    pods = [pod(name, nodeName=name, terminationGracePeriodSeconds=0) for name in ("n0", "n1")]
    run = play([*nodes, *pods], [condition(2, "n0"), condition(2, "n1")])
    assert seconds(run.residents.ended) == [305, 315]


@pytest.mark.parametrize(("down", "evicted"), [(2, 2), (3, 0), (4, 0)])
def test_when_most_of_a_small_cluster_is_down_nothing_is_evicted(down, evicted):
    names = [f"n{number}" for number in range(4)]
    objects = [*map(node, names), *(pod(name, nodeName=name) for name in names)]
    assert play(objects, [condition(2, name) for name in names[:down]]).residents.ended.count() == evicted


def test_a_whole_zone_that_is_down_is_evicted():
    nodes = [node(f"n{number}", labels={"topology.kubernetes.io/zone": zone}) for number, zone in enumerate("aaab")]
    pods = [pod(f"p{number}", nodeName=f"n{number}") for number in range(3)]
    run = play([*nodes, *pods], [condition(2, f"n{number}") for number in range(3)])
    assert seconds(run.residents.ended) == [335, 345, 355]


def test_after_a_node_is_lost_a_replica_is_replaced_in_350_s_and_a_stateful_pod_is_not():
    objects, events = (
        [node(), workload("Deployment"), workload("StatefulSet", "db")],
        [second_node(), {"at": 9, "lose": "n1"}],
    )
    run = play(objects, events)
    assert seconds(run.pods.created) == [0, 0, 360]
    assert run.pods.ended.isna().all()
    assert seconds(play(objects, events, policy="1.30").pods.created) == [0, 0, 350]
    for way_out, time in ({"at": 1001, "recover": "n1"}, 1001), (delete(1001, "Node", "n1"), 1060):
        assert seconds(play(objects, [*events, way_out]).pods.created) == [0, 0, 360, time]


def test_a_node_that_recovers_in_time_keeps_its_pods_and_reports_those_that_ended():
    objects = [node(), node("n2"), pod("stays", **ON_N1), pod("ends", runtime=20, **ON_N1)]
    run = play(objects, [{"at": 10, "lose": "n1"}, {"at": 200, "recover": "n1"}])
    assert seconds(run.residents.ended.fillna(-1)) == [-1, 200]


def test_the_pods_of_a_deleted_node_are_collected_unless_it_comes_back():
    objects, events = [node(), workload("Deployment")], [second_node(), delete(5, "Node", "n1")]
    run = play(objects, events)
    assert (seconds(run.pods.created), list(running(run).node)) == ([0, 60], ["n2"])
    assert len(play(objects, [*events, create(30, node())]).pods) == 1


def test_a_cordon_keeps_new_pods_off_until_it_is_lifted():
    events = [{"at": 1, "cordon": "n1"}, create(2, pod("new")), {"at": 20, "uncordon": "n1"}]
    run = play([node(), pod("old")], events)
    assert (seconds(run.pods.bound), run.pods.ended.count()) == ([0, 20], 0)


def test_a_drain_evicts_all_but_daemon_pods():
    objects = [node(), workload("Deployment", replicas=2), workload("DaemonSet", "logs", pods={"cpu": 0}), pod("bare")]
    run = play(objects, [second_node(), {"at": 5, "drain": "n1"}])
    assert seconds(run.pods[run.pods.end_reason == "evicted"].ended) == [35, 35, 35]
    assert sorted(running(run).node) == ["n1", "n2", "n2", "n2"]


@pytest.mark.parametrize("limit", [{"maxUnavailable": 1}, {"minAvailable": 2}, {"minAvailable": "60%"}])
def test_a_drain_goes_one_pod_at_a_time_if_a_budget_says_so(limit):
    run = play([node(), workload("Deployment", replicas=3), budget(**limit)], [second_node(), {"at": 5, "drain": "n1"}])
    assert seconds(run.pods.created) == [0, 0, 0, 5, 10, 15]


def test_a_drain_that_a_budget_blocks_does_not_keep_the_run_going_and_resumes_when_it_can():
    objects, drain = [node(), workload("Deployment", replicas=3), budget(maxUnavailable=1)], {"at": 5, "drain": "n1"}
    assert len(running(play(objects, [drain]))) == 2
    assert list(running(play(objects, [drain, second_node(500)])).node) == ["n2"] * 3


def test_preemption_sees_the_status_of_a_budget_that_was_written_without_one():
    low = [pod("guarded", labels={"app": "web"}, **ON_N1), pod("other", nodeName="n2", priority=1)]
    for allowed, victim in (0, "default/other"), (1, "default/guarded"):
        objects = [node(cpu=1), node("n2", cpu=1), *low, budget(minAvailable=1 - allowed), pod("urgent", priority=9)]
        assert list(play(objects).residents.dropna(subset="ended").pod) == [victim]


def test_a_taint_of_the_node_controller_that_was_set_by_hand_is_removed_with_a_warning():
    with pytest.warns(wb.ModelWarning, match="node.kubernetes.io/not-ready is taken off"):
        run = play([node(taints=[{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]), pod()])
    assert seconds(run.pods.bound) == [0]


def test_node_events_can_be_typed_in_a_file_and_survive_being_saved(tmp_path):
    file = tmp_path / "a.yaml"
    wb.Scenario([node(), pod()]).save(file)
    file.write_text(file.read_text().replace("events: []", "events: [{at: 5s, drain: n1}]"))
    wb.read(file).save(file)
    assert list(wb.simulate(wb.read(file)).pods.end_reason) == ["evicted"]


def test_a_node_event_names_one_node_that_exists():
    with pytest.raises(wb.InputError, match="drain: expected the name of one node"):
        wb.Scenario(events=[{"at": 1, "drain": ["n1"]}])
    with pytest.raises(wb.InputError, match="did you mean 'worker-1'"):
        play([node("worker-1")], [{"at": 1, "lose": "worker1"}])


@pytest.mark.parametrize(
    ("budgets", "message"),
    [
        ([budget(minAvailable=2)], "held up by PodDisruptionBudget default/web"),
        ([budget(maxUnavailable=0)], "held up by PodDisruptionBudget default/web"),
        ([budget()], "held up by PodDisruptionBudget default/web"),
        ([budget(minAvailable=0), budget(minAvailable=0) | {"metadata": {"name": "twin"}}], "two disruption budgets"),
    ],
)
def test_a_drain_that_can_never_evict_says_so(budgets, message):
    with pytest.warns(wb.ModelWarning, match=message):
        run = play([node(), workload("Deployment", replicas=2), *budgets], [second_node(), {"at": 5, "drain": "n1"}])
    assert list(running(run).node) == ["n1", "n1"]
