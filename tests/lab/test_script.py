import pytest
from builders import create, delete, node, patch, pod

from workbench.lab.script import Script
from workbench.lab.writer import Translator
from workbench.model.scenario import Scenario


def named(kind, name="x", **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def script(objects, events=(), controllers=True):
    return Script.of(Scenario(objects, events), controllers=controllers)


def test_pending_pods_are_made_last_and_in_the_order_written():
    finished = {**pod("done"), "status": {"phase": "Succeeded"}}
    objects = [pod("b"), pod("a"), pod("resident", nodeName="n1"), finished, node()]
    assert [change.key[2] for change in script(objects).setup] == ["n1", "resident", "b", "a"]


@pytest.mark.parametrize("kind", ["MutatingWebhookConfiguration", "APIService", "Secret", "Lease"])
def test_what_would_make_the_server_call_out_or_is_private_never_reaches_it(kind):
    played = script([named(kind)], [create(1, named(kind, "y"))])
    assert played.setup == played.events == []


def test_a_new_workload_starts_at_time_zero_but_one_that_has_pods_is_there_before():
    owned = pod("old-1")
    owned["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "old", "controller": True}]
    played = script([owned, named("ReplicaSet", "new"), named("ReplicaSet", "old")])
    assert [change.key[2] for change in played.setup] == ["old", "old-1"]
    assert [(change.at_ns, change.key[2]) for change in played.events] == [(0, "new")]


@pytest.mark.parametrize(
    ("event", "needed"),
    [
        (create(1, pod()), False),
        (patch(1, "Node", "n1", spec={"taints": [{"key": "k", "effect": "NoSchedule"}]}), False),
        (patch(1, "Node", "n1", spec={"taints": [{"key": "k", "effect": "NoExecute"}]}), True),
        (patch(1, "Node", "n1", status={"conditions": [{"type": "Ready", "status": "True"}]}), False),
        (patch(1, "Node", "n1", status={"conditions": [{"type": "DiskPressure", "status": "True"}]}), True),
        (delete(1, "Node", "n1"), True),
        (create(1, named("Job")), True),
    ],
)
def test_the_controller_manager_runs_only_if_it_has_work(event, needed):
    assert script([node()], [event]).controllers is needed
    assert not script([node()], [event], controllers=False).controllers


def test_start_times_are_written_only_if_a_pod_may_preempt():
    assert script([pod("a"), pod("b", priority=5)]).starts_matter
    assert not script([pod("a"), pod("b", priority=5, preemptionPolicy="Never")]).starts_matter


def test_a_dumped_pod_brings_its_namespace_and_a_class_for_its_priority():
    dumped = pod(namespace="shop", priority=7, priorityClassName="left-out", requests={"nvidia.com/gpu": 1})
    dumped["metadata"] |= {"uid": "old", "resourceVersion": "9", "finalizers": ["example.com/hold"]}
    translator = Translator(controllers=False)
    namespace, priority = translator.implied(dumped)
    made = translator.translate(dumped)
    assert namespace["metadata"]["name"] == "shop"
    assert (priority["metadata"]["name"], priority["value"]) == (made["spec"]["priorityClassName"], 7)
    assert not {"uid", "resourceVersion", "finalizers"} & {name for name, value in made["metadata"].items() if value}
    assert made["spec"]["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": 1}
    assert dumped["spec"]["priorityClassName"] == "left-out"


def test_a_volume_names_its_claim_by_the_uid_that_the_server_gave():
    translator = Translator(controllers=True)
    translator.uids["PersistentVolumeClaim", "default", "data"] = "given"
    for reference in ({"name": "data"}, {"name": "data", "uid": "of another cluster"}):
        volume = translator.translate(named("PersistentVolume", spec={"claimRef": reference}))
        assert volume["spec"]["claimRef"]["uid"] == "given"
