"""Events that choose their objects by label, and patches that merge as kubectl's do."""

import json
import subprocess

import pytest
from builders import create, node, pod
from controllers.owners import play, running, workload

import workbench as wb
from workbench.model.kinds import merge_patch
from workbench.model.node import ZONE
from workbench.model.patches import as_merge_patch, strategic_merge

ZONES = [node(name, labels={"zone": name[0], ZONE: name[0]}) for name in ("a1", "a2", "b1")]
IN_A = {"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["b", "c"]}]}


@pytest.mark.parametrize(
    "nodes", ["zone=a", {"selector": "zone in (a)"}, {"selector": {"zone": "a"}}, {"selector": IN_A}]
)
def test_losing_a_zone_is_one_event_and_survives_a_file(nodes, tmp_path):
    events = [create(1, node("a3", labels={"zone": "a", ZONE: "a"})), {"at": 5, "lose": nodes}]
    wb.Scenario([*ZONES, workload("Deployment", replicas=4)], events, "10m").save(tmp_path / "zone.yaml")
    run = wb.simulate(wb.read(tmp_path / "zone.yaml"))
    assert list(running(run).node).count("b1") == 4


def test_a_selector_keeps_to_its_namespace():
    pods = [pod("a", labels={"app": "x"}), pod("b"), pod("c", labels={"app": "x"}, namespace="other")]
    run = play([node(), *pods], [{"at": 5, "delete": {"kind": "Pod", "selector": "app=x"}}])
    assert list(running(run).pod) == ["default/b", "other/c"]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"drain": "zone=aa"}, "no such object has these labels at that time; did you mean 'zone=a'"),
        ({"drain": {"selector": "zone=a=b"}}, "is not like app=web"),
        ({"drain": {"selector": "zone=a", "name": "a1"}}, "not both"),
        ({"patch": {"kind": "Node", "name": "a1", "merge": {}, "strategic": {}}}, "either"),
        ({"patch": {"kind": "Node", "name": "a1", "strategic": {"status": {"conditions": [{}]}}}}, r"\[0\].type"),
    ],
)
def test_a_bad_event_names_its_fault(event, message):
    with pytest.raises(wb.InputError, match=message):
        play(ZONES, [{"at": 1, **event}])


def test_a_strategic_patch_of_one_request_keeps_the_other(tmp_path):
    change = {"spec": {"template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": 2}}}]}}}}
    events = [{"at": 5, "patch": {"kind": "Deployment", "name": "web", "strategic": change}}]
    wb.Scenario([node(), workload("Deployment", pods={"requests": {"memory": "1Gi"}})], events).save(
        tmp_path / "s.yaml"
    )
    before, after = wb.simulate(wb.read(tmp_path / "s.yaml")).pods.itertuples()
    assert (after.cpu, after.memory) == (2 * before.cpu, before.memory)


def test_a_misspelt_container_is_not_added_as_a_new_one():
    change = {"spec": {"template": {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": 2}}}]}}}}
    events = [{"at": 5, "patch": {"kind": "Deployment", "name": "web", "strategic": change}}]
    with pytest.raises(wb.InputError, match=r"containers\[0\].image: .* none is named 'app'; it has c"):
        play([node(), workload("Deployment")], events)


@pytest.mark.parametrize(
    "change",
    [
        {
            "containers": [
                {"name": "c", "image": "new"},
                {"name": "d", "image": "d"},
                {"name": "a", "ports": [{"containerPort": 2}]},
            ]
        },
        {"containers": [{"name": "b", "$patch": "delete"}], "tolerations": [{"key": "y"}], "nodeSelector": None},
        {"containers": [{"name": "d"}, {"$patch": "replace"}], "nodeSelector": {"$patch": "replace", "x": "y"}},
        {"$setElementOrder/containers": [{"name": "b"}, {"name": "a"}, {"name": "c"}]},
        {"volumes": [{"name": "v", "$retainKeys": ["name", "hostPath"], "hostPath": {"path": "/v"}}]},
    ],
)
def test_a_strategic_merge_is_that_of_kubectl(change, program):
    containers = [{"name": name, "image": name, "ports": [{"containerPort": 1}]} for name in "abc"]
    volumes = [{"name": "v", "emptyDir": {}}]
    target = pod(containers=containers, tolerations=[{"key": "x"}], nodeSelector={"env": "a"}, volumes=volumes)
    line = [program("kubectl"), "patch", "--local", "-f-", "-ojson", "-p", json.dumps({"spec": change})]
    real = json.loads(subprocess.check_output(line, input=json.dumps(target).encode(), env={}))
    ours = strategic_merge(target, {"spec": change})
    assert ours["spec"] == real["spec"]
    assert merge_patch(target, as_merge_patch(target, ours)) == ours
