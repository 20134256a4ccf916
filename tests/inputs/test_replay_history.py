"""A replay has each node, taint and condition from its true time."""

import pytest
from builders import node, pod

import workbench as wb


def at(second):
    return f"2026-03-02T01:{second // 60:02}:{second % 60:02}Z"


def dumped_node(created="2026-03-01T00:00:00Z", conditions=(), **spec):
    made = node(**spec)
    made["metadata"]["creationTimestamp"] = created
    made["status"]["conditions"] = [
        {"type": kind, "status": status, "lastTransitionTime": at(since)} for kind, status, since in conditions
    ]
    return made


def dumped_pod(name, created, bound=None, ended=None, on="n1", cpu=1):
    made = pod(name, cpu, **{} if bound is None else {"nodeName": on})
    made["metadata"] |= {"creationTimestamp": at(created), "uid": name}
    if bound is not None:
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": at(bound)}
        made["status"] = {"phase": "Running", "startTime": at(bound), "conditions": [scheduled]}
    if ended:
        states = [{"name": "c", "state": {"terminated": {"finishedAt": at(ended)}}}]
        made["status"] |= {"phase": "Succeeded", "containerStatuses": states}
    return made


def replay(tmp_path, objects, **options):
    wb.Scenario(objects).save(tmp_path / "dump.yaml")
    return wb.simulate(wb.read(tmp_path / "dump.yaml", replay=True), **options)


@pytest.mark.parametrize("controllers", ["all", "none"])
@pytest.mark.parametrize(
    "closed",
    [
        dumped_node(taints=[{"key": "repair", "effect": "NoSchedule", "timeAdded": at(100)}]),
        dumped_node(taints=[{"key": "repair", "effect": "NoSchedule"}]),
        dumped_node(unschedulable=True),
        dumped_node(
            conditions=[("DiskPressure", "True", 100)],
            taints=[{"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}],
        ),
        dumped_node(
            conditions=[("Ready", "False", 100)],
            taints=[{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}],
        ),
    ],
)
def test_a_node_takes_pods_until_it_was_closed(tmp_path, closed, controllers):
    pods = [dumped_pod("a", 0, 0), dumped_pod("b", 50, 50), dumped_pod("c", 200)]
    assert replay(tmp_path, [closed, *pods], controllers=controllers).pods.bound.notna().tolist() == [True, True, False]


@pytest.mark.parametrize(("ready", "bound", "wait"), [(60, 60, 60), (900, 20, 20)])
def test_a_node_takes_pods_from_when_it_first_was_ready(tmp_path, ready, bound, wait):
    run = replay(
        tmp_path, [node("small", 0), dumped_node(at(20), [("Ready", "True", ready)]), dumped_pod("a", 0, bound)]
    )
    assert run.pods.bound.round().tolist() == [wait]
    assert run.nodes.start.tolist() == [0, 20]


def test_a_pod_of_a_vanished_node_takes_no_room_on_the_others(tmp_path):
    gone = dumped_pod("gone", 0, 0, ended=600, on="old", cpu=4)
    run = replay(tmp_path, [dumped_node(), gone, dumped_pod("a", 10, 10)])
    assert run.pods.bound.round().tolist() == [10]
    assert run.info["scenario"]["on_vanished_nodes"] == 1
    assert replay(tmp_path, [node("mine"), gone]).pods.node.tolist() == ["mine"]


def test_the_real_waits_stand_beside_ours_also_in_the_folder(tmp_path):
    replay(tmp_path, [dumped_node(), dumped_pod("a", 0, 30), dumped_pod("b", 5)]).save(tmp_path / "run")
    run = wb.load(tmp_path / "run")
    assert run.pods.real_wait.fillna(-1).tolist() == [30, -1]
    assert "mean 0.0 s against 30.0 s" in run._repr_html_()
    assert "real_wait" not in wb.simulate(wb.read(tmp_path / "dump.yaml")).pods
