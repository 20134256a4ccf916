import json
from collections import Counter

import pytest
from builders import create, node, pod

from workbench import InputError, Scenario
from workbench.model.decoder import Decoder
from workbench.workloads import churn


def owned(manifest, kind):
    manifest["metadata"]["ownerReferences"] = [{"kind": kind, "name": "owner", "controller": True}]
    return manifest


def copies(scenario):
    decoder = Decoder()
    return [decoder.pod(each.body) for each in scenario.events]


def test_arrivals_load_the_free_room_in_the_dumps_own_mix():
    nodes = [
        node("n1", cpu=16),
        node("cordoned", cpu=64, unschedulable=True),
        node("control-plane", cpu=64, taints=[{"key": "control-plane", "effect": "NoSchedule"}]),
    ]
    web = [pod(f"web-{n}", cpu=1, labels={"app": "web"}, nodeName="n1") for n in range(3)]
    dump = Scenario([*nodes, *web, pod("db", cpu=3, labels={"app": "db"}, namespace="data", nodeName="n1")])
    scenario = churn(dump, load=0.8, runtime="1m", hours=20)
    pods = copies(scenario)
    assert sum(each.requests["cpu"] * each.runtime for each in pods) / 72_000 == pytest.approx(0.8 * 10_000, rel=0.05)
    mix = Counter((each.namespace, each.labels["app"], each.labels["size"], each.node_name) for each in pods)
    assert mix["default", "web", "1-cpu", None] / mix["data", "db", "3-cpu", None] == pytest.approx(3, rel=0.1)
    assert (scenario.objects, scenario.until, dump.events, dump.about) == (dump.objects, 72_000, (), {})


def test_replicas_give_one_signature_with_no_owner_and_no_secret():
    replicas = [
        owned(pod(f"web-{n}", labels={"pod-template-hash": "abc"}, volumes=[{"name": f"token-{n}"}]), "ReplicaSet")
        for n in range(2)
    ]
    replicas[0]["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    scenario = churn(Scenario([node(), *replicas]))
    (signature,) = {each.signature for each in copies(scenario)}
    assert (signature.owner, signature.labels) == (None, {"size": "1-cpu", "churn": "true"})
    assert len({id(each.body["spec"]) for each in scenario.events}) == 1
    assert "hunter2" not in json.dumps([each.body for each in scenario.events])


@pytest.mark.parametrize(
    "only",
    [
        owned(pod(), "DaemonSet"),
        pod(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
        pod(schedulingGates=[{"name": "quota"}]),
        pod(cpu=3, nodeName="n1"),
        pod(nodeSelector={"disk": "ssd"}),
        {**pod(), "status": {"phase": "Succeeded"}},
    ],
)
def test_a_pod_whose_copies_could_not_run_is_not_copied(only):
    with pytest.raises(InputError, match="churn needs a pod to copy"):
        churn(Scenario([node(cpu=4), only]))


def test_a_copy_keeps_its_priority_class():
    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 9}
    scenario = churn(Scenario([node(), pod(priorityClassName="urgent"), urgent]))
    assert scenario.events[0].body["spec"]["priorityClassName"] == "urgent"


def test_arrivals_never_take_a_name_that_is_in_use():
    scenario = churn(Scenario([node(), pod("churn-0")], [create(0, pod("churn-1"))]))
    assert [each.key[2] for each in scenario.events[:3]] == ["churn-1", "churn-2", "churn-3"]


def test_a_bad_argument_is_named():
    with pytest.raises(InputError, match="scenario: expected a Scenario"):
        churn("dump.yaml")
    with pytest.raises(InputError, match="the limit is 2,000,000"):
        churn(Scenario([node(), pod()]), runtime="1ms")
