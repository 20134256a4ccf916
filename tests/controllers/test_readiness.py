"""Pods take time to get ready, and rollouts, budgets and drains wait for that."""

import pytest
from builders import node, patch, pod
from controllers.owners import budget, job, owned, play, seconds, workload

import workbench as wb

NODES = [node("n1", cpu=16), node("n2", cpu=16)]
ASK = {"exec": {"command": ["check", "--password", "hunter2"]}}


def read(tmp_path, objects, events=()):
    wb.Scenario(objects, events).save(tmp_path / "input.yaml")
    return wb.read(tmp_path / "input.yaml")


def stateful(after=None, sidecar=None, replicas=2, **probes):
    made = workload("StatefulSet", replicas=replicas)
    template = made["spec"]["template"]
    template["spec"]["containers"][0] |= probes
    if after:
        template["metadata"]["annotations"]["workbench/ready-after"] = after
    if sidecar:
        template["spec"]["initContainers"] = [{"name": "side", "restartPolicy": "Always", **sidecar}]
    return made


@pytest.mark.parametrize(
    ("made", "second"),
    [
        (stateful(readinessProbe=ASK | {"initialDelaySeconds": 20}), 20),
        (stateful(readinessProbe=ASK | {"successThreshold": 3, "periodSeconds": 4}), 8),
        (stateful(startupProbe=ASK | {"initialDelaySeconds": 30}, readinessProbe={"initialDelaySeconds": 5}), 30),
        (stateful(livenessProbe=ASK | {"initialDelaySeconds": 30}), 0),
        (stateful(sidecar={"startupProbe": {"initialDelaySeconds": 7}}, readinessProbe={"initialDelaySeconds": 5}), 12),
        (stateful("45s", readinessProbe={"initialDelaySeconds": 90}), 45),
    ],
)
def test_the_next_pod_waits_until_this_one_is_ready(tmp_path, made, second):
    scenario = read(tmp_path, [*NODES, made])
    assert seconds(wb.simulate(scenario).pods.created) == [0, second]
    assert b"hunter2" not in scenario.to_bytes()


def test_min_ready_seconds_count_from_readiness():
    made = stateful("20s")
    made["spec"]["minReadySeconds"] = 5
    assert seconds(play([*NODES, made]).pods.created) == [0, 25]


def test_a_pod_that_is_never_ready_holds_up_the_rest_until_a_patch_says_otherwise():
    ready = patch(50, "Pod", "web-0", status={"conditions": [{"type": "Ready", "status": "True"}]})
    assert seconds(play([*NODES, stateful("never", replicas=3)], [ready]).pods.created) == [0, 50]


def test_a_bad_start_up_time_is_bad_input():
    with pytest.raises(wb.InputError, match="workbench/ready-after: 'soon' is not a duration"):
        play([*NODES, stateful("soon")])


def dumped(name, ready_at=None, waiting=None, restarts=0, on="n1", kind="StatefulSet"):
    made = owned(pod(name, labels={"app": "web"}, nodeName=on), kind, "web")
    made["metadata"]["uid"] = name
    conditions = [
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"},
        {"type": "Ready", "status": str(bool(ready_at)), "lastTransitionTime": f"2026-01-01T{ready_at or '00:00:00'}Z"},
    ]
    state = {"name": "c", "restartCount": restarts, "state": {"waiting": {"reason": waiting}} if waiting else {}}
    phase = "Pending" if waiting == "ImagePullBackOff" else "Running"
    return made | {"status": {"phase": phase, "conditions": conditions, "containerStatuses": [state]}}


def test_new_pods_take_as_long_as_the_dumped_ones_did(tmp_path):
    pods = [dumped("web-0", "00:00:40"), dumped("web-1", "00:20:00", restarts=2), dumped("web-2", "09:00:00")]
    assert seconds(wb.simulate(read(tmp_path, [*NODES, stateful(replicas=5), *pods])).pods.created) == [0, 40]


def test_a_template_whose_pods_all_crash_makes_more_that_do(tmp_path):
    made = stateful(replicas=1)
    events = [
        patch(2, "StatefulSet", "web", spec={"replicas": 2}),
        {"at": 1, "delete": {"kind": "Pod", "name": "web-0"}},
    ]
    run = wb.simulate(read(tmp_path, [*NODES, made, dumped("web-0", waiting="CrashLoopBackOff")], events))
    assert list(run.pods.pod) == ["default/web-0"]


def test_a_drain_waits_for_each_replacement_to_be_ready():
    replicas = workload("ReplicaSet", replicas=3)
    replicas["spec"]["template"]["metadata"]["annotations"]["workbench/ready-after"] = "60s"
    pods = [dumped(name, "00:00:00", kind="ReplicaSet") for name in "abc"]
    run = play([*NODES, replicas, *pods, budget(maxUnavailable=1)], [{"at": 1, "drain": "n1"}])
    assert [60 <= gap <= 66 for gap in run.pods.created.diff().dropna()] == [True, True]


@pytest.mark.parametrize(("drained", "evicted"), [("n1", []), ("n2", ["default/b"])])
def test_a_pod_that_waits_on_its_image_is_no_cover_for_a_budget_and_needs_none(drained, evicted):
    pods = [dumped("a", "00:00:00"), dumped("b", waiting="ImagePullBackOff", on="n2")]
    run = play([*NODES, *pods, budget(minAvailable=1)], [{"at": 1, "drain": drained}], until=60)
    assert list(run.residents.dropna(subset="ended").pod) == evicted


def test_a_budget_that_needs_the_scale_of_a_job_allows_nothing():
    with pytest.warns(wb.ModelWarning, match="a drain is held up"):
        run = play([node(), job("web"), budget(maxUnavailable=1)], [{"at": 5, "drain": "n1"}])
    assert run.pods.ended.isna().tolist() == [True]


def resized(at, cpu):
    return patch(at, "Pod", "big", spec=pod(cpu=cpu)["spec"])


def test_a_dumped_pod_that_shrinks_frees_its_room():
    held = {"name": "c", "allocatedResources": {"cpu": "4"}, "resources": {"requests": {"cpu": "4"}}}
    big = pod("big", 4, nodeName="n1") | {"status": {"phase": "Running", "containerStatuses": [held]}}
    assert seconds(play([node(), big, pod("a", 2)], [resized(5, 1)]).pods.bound) == [5]


def test_a_pod_that_could_never_grow_so_far_keeps_its_size():
    later = [{"at": at, "create": pod(name)} for at, name in ((10, "a"), (30, "b"))]
    run = play([node(), pod("big", 2, nodeName="n1")], [resized(5, 9), resized(20, 3), *later])
    assert run.pods.bound.notna().tolist() == [True, False]


def test_a_static_pod_keeps_no_node_of_a_pool():
    spec = {"max": 2, "template": {"status": {"capacity": {"cpu": 4, "pods": 110}}}}
    pool = {"apiVersion": "workbench/v1", "kind": "NodePool", "metadata": {"name": "p"}, "spec": spec}
    run = play([pool, node(labels={"workbench/node-pool": "p"}), owned(pod(nodeName="n1"), "Node", "n1")])
    assert seconds(run.nodes.end) == [600]
    assert run.workloads.verdict.tolist() == ["ok"]
