"""Controllers that come with their pods, and what is wrong with those that are written by hand."""

from typing import ClassVar

import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import job, owned, play, running, seconds, template, workload

import workbench as wb

NODES = [node("n1"), node("n2")]


def dumped(name, kind, owner, labels=None, phase="Running", **spec):
    made = pod(name, labels={"app": "web", **(labels or {})}, **{"nodeName": "n1", **spec}) | {
        "status": {"phase": phase}
    }
    return owned(made, kind, owner) if kind else made


def replicas(label, *names, kind="ReplicaSet", **spec):
    return [dumped(name, kind, f"web-{label}", {"pod-template-hash": label}, **spec) for name in names]


def replica_set(label, size, **pods):
    made = workload("ReplicaSet", f"web-{label}", replicas=size, template=template("web", **pods))
    made["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = label
    made["spec"]["selector"] = {"matchLabels": made["spec"]["template"]["metadata"]["labels"]}
    return owned(made, "Deployment", "web")


@pytest.mark.parametrize(
    "rest",
    [
        [replica_set("old", 0, image="app:0"), replica_set("abc", 2), *replicas("abc", "a", "b")],
        replicas("abc", "a", "b"),
        replicas("abc", "a", "b", kind=None),
    ],
    ids=["whole", "without its ReplicaSets", "without owner references"],
)
def test_a_dumped_deployment_makes_no_pod_twice_and_replaces_one_like_the_others(rest):
    run = play([*NODES, workload("Deployment", replicas=2), *rest], [delete(10, "Pod", "a")])
    assert seconds(run.pods.created) == [10]
    assert dict(run.pods.labels[0])["pod-template-hash"] == "abc"
    assert run.residents.ended.count() == 1


def test_a_dump_taken_during_a_rollout_finishes_it_even_without_its_replica_sets():
    old = replicas("old", "a", "b")
    for each in old:
        each["spec"]["containers"][0]["image"] = "app:0"
    run = play([*NODES, workload("Deployment", replicas=2), *replicas("new", "c"), *old])
    assert list(run.residents.dropna(subset="ended").pod) == ["default/a", "default/b"]
    assert [name.rpartition("-")[0] for name in run.pods.pod] == ["default/web-new"]


def test_the_revision_tells_the_present_replica_set_when_the_templates_are_written_differently():
    objects = [workload("Deployment"), replica_set("abc", 1, dnsPolicy="ClusterFirst")]
    for each in objects:
        each["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": "3"}
    assert play([*NODES, *objects, *replicas("abc", "a")]).pods.empty


def test_dumped_stateful_and_daemon_pods_are_up_to_date_whatever_their_hash():
    theirs = {"controller-revision-hash": "theirs"}
    assert play([*NODES, workload("StatefulSet"), dumped("web-0", "StatefulSet", "web", theirs)]).pods.empty
    run = play([*NODES, workload("DaemonSet"), dumped("a", "DaemonSet", "web", theirs)])
    assert (list(run.pods.node), run.residents.ended.count()) == (["n2"], 0)


def test_a_replacement_takes_its_priority_from_a_sibling_when_the_dump_lacks_the_class():
    deployment = workload("Deployment", replicas=2, pods={"priorityClassName": "high"})
    assert list(
        play([*NODES, deployment, *replicas("abc", "a", priorityClassName="high", priority=7)]).pods.priority
    ) == [7]
    assert play([*NODES, deployment]).pods.empty


@pytest.mark.parametrize(
    ("status", "phases", "new"),
    [
        ({}, ["Succeeded", "Succeeded"], 1),
        ({"succeeded": 2}, ["Succeeded"], 1),
        ({"succeeded": 1, "uncountedTerminatedPods": {"succeeded": ["uid"]}}, [], 1),
        ({"failed": 7}, [], 0),
        ({"conditions": [{"type": "Complete", "status": "True"}]}, [], 0),
        ({"succeeded": 2}, ["Running"], 0),
    ],
)
def test_a_dumped_job_does_only_what_is_left(status, phases, new):
    pods = [dumped(f"p{number}", "Job", "job", phase=phase) for number, phase in enumerate(phases)]
    assert len(play([*NODES, job(completions=3, pods={"runtime": 1}) | {"status": status}, *pods]).pods) == new


def test_a_dumped_indexed_job_skips_its_completed_indexes():
    indexed = job(completions=5, completionMode="Indexed", pods={"runtime": 1})
    run = play([*NODES, indexed | {"status": {"succeeded": 3, "completedIndexes": "0-1,3"}}])
    assert [name.rpartition("-")[0] for name in run.pods.pod] == ["default/job-2", "default/job-4"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (workload("Deployment", pods={"NodeSelector": {}}), r"spec\.template\.spec\.NodeSelector: .*'nodeSelector'"),
        (
            workload("StatefulSet", pods={"cpu": "2x"}),
            r"spec\.template\.spec\.containers\[0\]\.resources\.requests\.cpu",
        ),
        (workload("DaemonSet", tolerations=[]), r"spec\.tolerations: this field does not belong"),
        (workload("ReplicaSet", selector={"matchLabels": {"app": "other"}}), "selector: it must name labels"),
        (workload("Deployment", replicas=10**9), r"spec\.replicas: 1,000,000,000 is past the limit of 1,000,000"),
        (workload("Deployment", strategy={"rollingUpdate": {"maxSurge": "half"}}), "maxSurge: expected a whole"),
        (job(parallelism=-1), r"spec\.parallelism"),
        (job(pods={"fails": "30%"}), r"spec\.template\.metadata\.annotations: workbench/failure-probability"),
        (job(pods={"runtime": "soon"}), r"spec\.template\.metadata\.annotations: workbench/runtime"),
    ],
)
def test_an_error_names_the_file_the_object_and_the_whole_path_even_without_controllers(manifest, message, tmp_path):
    wb.Scenario([manifest]).save(tmp_path / "app.yaml")
    with pytest.raises(wb.InputError, match=rf"app\.yaml: {manifest['kind']} default/\w+: .*{message}"):
        wb.simulate(wb.read(tmp_path / "app.yaml"), controllers="none")


def test_the_limit_on_replicas_holds_for_their_sum():
    with pytest.raises(wb.InputError, match="all workloads together are past the limit"):
        play([workload("Deployment", name, replicas=600_000) for name in "ab"])


def test_a_field_that_is_not_modelled_gets_one_counted_warning():
    with pytest.warns(wb.ModelWarning, match=r"Job: spec.managedBy names another controller.* \(2 times\)"):
        play([*NODES, *(job(name, managedBy="example.com/x") for name in "ab")])


class Quota(wb.Plugin):
    seen: ClassVar = []

    def pre_filter(self, pod, state, nodes):
        self.seen.append(limit := self.handle.get("Allowance", "team", "default").spec["cpu"])
        return wb.Status.unresolvable("over the allowance") if pod.requests["cpu"] > 1000 * limit else None

    def events(self):
        return [wb.On("Allowance", "update")]


def test_a_plugin_reads_an_object_of_any_kind_and_is_woken_by_its_patch():
    allowance = {"apiVersion": "example.com/v1", "kind": "Allowance", "metadata": {"name": "team"}, "spec": {"cpu": 0}}
    events = [create(1, allowance), create(2, workload("Deployment")), patch(20, "Allowance", "team", spec={"cpu": 2})]
    run = play(NODES, events, policy=wb.Policy.kubernetes().with_plugin(Quota()))
    assert (seconds(running(run).bound), Quota.seen) == ([20], [0, 2])
    assert "AllowanceUpdate" in set(run.moves.event)
