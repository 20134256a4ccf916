"""How pod groups are read under each release, and what the tools around a run say of them."""

import pytest
import yaml
from builders import create, delete, node, patch, pod
from group_builders import POLICY, bound, gang, group, member, members, play, preempted
from notebook_builders import workbench
from stories import same_tables

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore:.*source alone")


@pytest.mark.parametrize("release", ["1.34", "1.36", "1.37"])
def test_without_the_gate_members_go_one_by_one_and_the_run_says_so(release):
    with pytest.warns(wb.ModelWarning) as said:
        run = play([node(cpu=2), *gang()], policy=release)
    assert len(bound(run)) == 2
    assert any("GenericWorkload=true" in str(each.message) for each in said)
    assert any("spec.schedulingGroup is left out" in str(each.message) for each in said)


@pytest.mark.parametrize(
    ("release", "gate", "problem"),
    [
        ("1.34", "GenericWorkload", "does not exist in 1.34"),
        ("1.36", "GenericWorkload", "an earlier form of pod groups"),
        ("1.37", "TopologyAwareWorkloadScheduling", "topology-aware placement of pod groups is not modelled"),
    ],
)
def test_gates_that_cannot_be_followed_are_refused(release, gate, problem):
    with pytest.raises(wb.InputError, match=problem):
        wb.Policy.kubernetes(release, feature_gates={gate: True})


def served(manifest):
    return manifest | {"metadata": manifest["metadata"] | {"uid": "1"}}


def test_a_dump_of_1_37_with_a_pod_group_has_the_gate_on():
    nodes = [node(cpu=2)]
    nodes[0]["status"]["nodeInfo"] = {"kubeletVersion": "v1.37.0"}
    with pytest.warns(wb.ModelWarning, match="1.37 is used"):
        assert not bound(play([*nodes, served(group()), *members()], policy=None))


RACK = {"schedulingConstraints": {"topology": [{"key": "rack"}]}}


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (group() | {"spec": {}}, "spec.schedulingPolicy: this field is required"),
        (group(min_count=-1), "spec.schedulingPolicy.gang.minCount"),
        (group() | {"spec": {"schedulingPolicy": {"basic": {}, "gang": {"minCount": 1}}}}, "exactly one of basic and"),
        (group(disruptionMode="PodGroup"), "spec.disruptionMode: expected a map"),
        (group(priorityClassName="nope"), "there is no PriorityClass 'nope'"),
        (group() | {"apiVersion": "scheduling.k8s.io/v1alpha2"}, "1.37 serves a PodGroup as"),
        (served(group(**RACK)), "TopologyAwareWorkloadScheduling is not modelled"),
    ],
)
def test_a_pod_group_that_cannot_be_followed_is_refused(bad, problem):
    with pytest.raises(wb.InputError, match=f"PodGroup default/g: .*{problem}"):
        play([node(), bad])


def test_a_field_whose_own_gate_is_off_is_dropped_with_a_warning():
    with pytest.warns(wb.ModelWarning, match="schedulingConstraints is left out"):
        assert len(bound(play([node(), group(**RACK), *members()]))) == 3


@pytest.mark.parametrize(
    "change",
    [patch(1, "PodGroup", "g", spec={"priority": 5}), patch(1, "Pod", "g-0", spec={"schedulingGroup": None})],
)
def test_only_min_count_may_change(change):
    with pytest.raises(wb.InputError, match="change"):
        play([node(), *gang()], [change])


def test_a_group_takes_its_priority_from_its_class():
    high = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
    named = {"priorityClassName": "high"}
    run = play([node(), pod(cpu=4, nodeName="n1"), group(**named), *members(**named), high])
    assert preempted(run) == ["a"]


def test_another_projects_pod_group_is_not_ours():
    theirs = group() | {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "spec": {"minMember": 1}}
    assert not bound(play([node(), theirs, *members()]))


def test_a_job_with_a_pod_group_and_a_workload_runs_from_a_file(tmp_path):
    template = {"spec": member("x", restartPolicy="Never")["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}}
    job["spec"] = {"parallelism": 3, "completions": 3, "template": template}
    workload = group() | {"kind": "Workload", "spec": {"podGroupTemplates": [{"name": "t", **group()["spec"]}]}}
    own = group(workloadRef={"workloadName": "g", "templateName": "t"})
    (tmp_path / "in.yaml").write_text(yaml.safe_dump_all([node(cpu=2), workload, own, job]))
    gates = "--kubernetes", "1.37", "--feature-gates", "GenericWorkload=true"
    assert workbench("run", tmp_path / "in.yaml", *gates, "--attribute", "--out", tmp_path / "out").returncode == 0
    run = wb.load(tmp_path / "out")
    assert not bound(run)
    assert run.workloads.verdict.tolist() == ["short"]
    assert "pending with the pod group default/g" in run.workloads.reason[0]


def test_explain_judges_the_members_together():
    fitting = wb.explain(wb.Scenario([node(cpu=2), node("n2", cpu=1), *gang()]), POLICY)
    assert [each.feasible for each in fitting.values()] == [["n1", "n2"], ["n1", "n2"], ["n2"]]
    failing = wb.explain(wb.Scenario([node(cpu=2), *gang()]), POLICY, pod="g-0")
    assert "is not placed with its pod group default/g: pod group is unschedulable" in repr(failing)
    preempting = wb.explain(wb.Scenario([node(), pod(cpu=4, nodeName="n1"), *gang(priority=9)]), POLICY)
    assert {(each.nominated, *each.victims) for each in preempting.values()} == {("n1", "default/a")}
    assert "2 of 3 pods" in wb.explain(wb.Scenario([node(), group(), *members(2)]), POLICY)["g-0"].untried


def test_why_counts_room_for_the_whole_gang():
    run = play([node(), pod("big", cpu=2, nodeName="n1"), *gang()], [delete(12, "Pod", "big")])
    why = run.why("g-0")
    assert why.seconds[["no_room", "backoff"]].round(1).tolist() == [12, 7]
    assert set(why.parts.plugin.dropna()) == {"GangScheduling"}


@pytest.mark.parametrize("at", [0.0005, 0.01, 1, 6])
def test_a_fork_goes_on_as_the_run_does(at):
    scenario = wb.Scenario([node(cpu=2), *gang(), *members(2, "h")], [create(5, node("n2")), create(7, group("h", 2))])
    simulation = wb.Simulation(scenario, POLICY)
    simulation.run(until=at)
    fork, restarted = simulation.fork(), simulation.fork(POLICY.replace(max_backoff="1s"))
    assert same_tables(fork.run(), simulation.run())
    assert len(bound(restarted.run())) == 5


def test_no_metric_counts_the_members_of_a_group_as_entities():
    metrics = play([node(), *gang()]).metrics_text()
    assert "queue_incoming_pods_total" in metrics
    assert "entities" not in metrics


def test_the_lab_refuses_pod_groups():
    with pytest.raises(wb.InputError, match="cannot play pod groups"):
        wb.lab.run(wb.Scenario([node(), *gang()]), POLICY)
