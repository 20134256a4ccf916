"""What the next pod takes over from a dump's pods, and from whom."""

import copy

import pytest
from builders import node, patch, pod
from controllers.owners import job, owned, template, workload

import workbench as wb

NODES = [node("n1", cpu=16, labels={"pool": "a"}), node("n2", cpu=16, labels={"pool": "a"})]
PROXY = {"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "2"}}}
SPOT = {"key": "spot", "operator": "Exists"}
DRAIN = [{"at": 1, "drain": "n1"}]


def dumped(kind="ReplicaSet", owner="web", name="web-0", cpu=1, extra=(), image="app", **spec):
    made = owned(pod(name, cpu, labels={"app": "web"}, nodeName="n1", **spec), kind, owner)
    made["spec"]["containers"][0]["image"] = image
    made["spec"]["containers"] += extra
    return made | {"status": {"phase": "Running"}}


def new_pods(objects, events=DRAIN, until=None):
    simulation = wb.Simulation(wb.Scenario([*NODES, *objects], events, until))
    simulation.run()
    return [each for each in simulation._playback.world.api.pods.values() if each.created_ns]


@pytest.mark.parametrize("owner", [workload("ReplicaSet"), workload("StatefulSet"), job("web")])
def test_a_replacement_keeps_what_admission_added(owner):
    old = dumped(
        owner["kind"], cpu=3, extra=[PROXY], image="mirror/app", tolerations=[SPOT], nodeSelector={"pool": "a"}
    )
    (new,) = new_pods([owner, old])
    assert new.requests["cpu"] == 5000
    assert new.spec.tolerations[0].key == "spot"
    assert new.spec.node_selector == {"pool": "a"}


@pytest.mark.parametrize(("cpu", "total"), [(1, 5000), (4, 6000)])
def test_a_rollout_keeps_the_sidecar_and_a_request_until_the_template_changes_it(cpu, total):
    old = dumped(owner="web-abc", cpu=3, extra=[PROXY])
    old["metadata"]["labels"]["pod-template-hash"] = "abc"
    rollout = patch(5, "Deployment", "web", spec={"template": template("web", cpu, image="app:2")})
    (new,) = new_pods([workload("Deployment"), old], [rollout])
    assert (new.requests["cpu"], new.spec.containers[0].image) == (total, "app:2")


def test_an_outdated_pod_passes_nothing_on():
    stateful = workload("StatefulSet", updateStrategy={"type": "OnDelete"}) | {"status": {"updateRevision": "new"}}
    old = dumped("StatefulSet", cpu=3, extra=[PROXY])
    old["metadata"]["labels"]["controller-revision-hash"] = "old"
    assert [each.requests["cpu"] for each in new_pods([stateful, old])] == [1000]
    assert [each.requests["cpu"] for each in new_pods([workload("ReplicaSet"), dumped(cpu=3, image="app:0")])] == [1000]


def test_a_limit_range_of_the_input_outranks_the_one_that_the_pod_met():
    replicas, old = workload("ReplicaSet"), dumped(cpu=3)
    del replicas["spec"]["template"]["spec"]["containers"][0]["resources"]
    old["metadata"]["annotations"] = {"kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu request"}
    limits = [{"type": "Container", "defaultRequest": {"cpu": 2}}]
    rule = {"kind": "LimitRange", "metadata": {"name": "rules"}, "spec": {"limits": limits}}
    assert [new_pods(each)[0].requests["cpu"] for each in ([replicas, old], [replicas, old, rule])] == [3000, 2000]


def test_another_workload_lends_only_what_its_class_gives():
    spec = {"runtimeClassName": "vm", "overhead": {"cpu": "1"}, "priority": 9, "nodeSelector": {"pool": "b"}}
    other = dumped(owner="other", name="other", **spec)
    replicas = workload("ReplicaSet", replicas=0, pods={"runtimeClassName": "vm"})
    (new,) = new_pods([replicas, other], [patch(1, "ReplicaSet", "web", spec={"replicas": 1})])
    assert (new.requests["cpu"], new.priority, new.spec.node_selector) == (2000, 0, {})


def test_a_class_that_a_dump_of_all_classes_lacks_is_gone():
    kept = {"kind": "PriorityClass", "metadata": {"name": "other", "uid": "u"}, "value": 1}
    replicas = workload("ReplicaSet", pods={"priorityClassName": "retired"})
    assert not new_pods([kept, replicas, dumped(priorityClassName="retired", priority=7)])


@pytest.mark.parametrize(("kind", "same_name", "at"), [("StrimziPodSet", True, 31), ("ReplicaSet", False, 1)])
def test_an_evicted_pod_whose_owner_has_no_controller_here_comes_back(kind, same_name, at):
    (new,) = new_pods([dumped(kind, cpu=3, tolerations=[SPOT])])
    assert (new.name == "web-0", round(new.created), new.node_name, new.requests["cpu"]) == (same_name, at, "n2", 3000)
    (third,) = new_pods([dumped(kind)], [*DRAIN, {"at": 50, "uncordon": "n1"}, {"at": 60, "drain": "n2"}])
    assert third.node_name == "n1"


def test_a_bare_pod_and_a_deleted_one_stay_away():
    bare = copy.deepcopy(dumped())
    del bare["metadata"]["ownerReferences"]
    assert not new_pods([bare])
    assert not new_pods([dumped("Cluster")], [{"at": 1, "delete": {"kind": "Pod", "name": "web-0"}}])


def test_a_pod_s_overhead_stands_in_for_its_runtime_class():
    owner = workload("ReplicaSet", pods={"runtimeClassName": "kata"})
    (new,) = new_pods([owner, dumped(runtimeClassName="kata", overhead={"cpu": "2"})])
    assert new.requests["cpu"] == 3000
