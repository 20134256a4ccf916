"""JobSet, LeaderWorkerSet, RayCluster and Kubeflow's jobs."""

import pytest
from builders import node, patch, pod
from controllers.owners import job, owned, play, running, seconds, template, workload

import workbench as wb

NODES = [node("n1", cpu=64), node("n2", cpu=64)]


def custom(kind, **spec):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "x"}, "spec": spec}


def jobs(name, replicas=1, parallelism=1, pods=None, **more):
    spec = {
        "parallelism": parallelism,
        "completions": parallelism,
        "backoffLimit": 0,
        "template": template(name, **pods or {}),
    }
    return {"name": name, "replicas": replicas, "template": {"spec": spec}, **more}


def ray(**workers):
    groups = [{"groupName": "small", "template": template("w", cpu=2), **workers}]
    return custom("RayCluster", headGroupSpec={"template": template("h")}, workerGroupSpecs=groups)


def torch(runtime=None):
    roles = {
        "Master": {"template": template("m", runtime=runtime)},
        "Worker": {"replicas": 3, "template": template("w", cpu=2)},
    }
    return custom("PyTorchJob", pytorchReplicaSpecs=roles)


def groups(**more):
    return custom(
        "LeaderWorkerSet", replicas=2, leaderWorkerTemplate={"size": 3, "workerTemplate": template("w", cpu=2), **more}
    )


@pytest.mark.parametrize(
    ("manifest", "cpus"),
    [
        (custom("JobSet", replicatedJobs=[jobs("a"), jobs("b", 2, 2, {"cpu": 2})]), [1, 2, 2, 2, 2]),
        (custom("JobSet", replicatedJobs=[jobs("a")], suspend=True), []),
        (ray(replicas=2), [1, 2, 2]),
        (ray(replicas=0, minReplicas=1, numOfHosts=3), [1, 2, 2, 2]),
        (ray(replicas=9, maxReplicas=1), [1, 2]),
        (groups(), [2] * 6),
        (groups(leaderTemplate=template("l")), [1, 1, 2, 2, 2, 2]),
        (torch(), [1, 2, 2, 2]),
    ],
)
def test_each_kind_makes_its_pods(manifest, cpus):
    assert sorted(running(play([*NODES, manifest])).cpu) == cpus


def test_a_change_of_the_counts_is_followed():
    events = [patch(10, "LeaderWorkerSet", "x", spec={"replicas": 1})]
    assert sorted(running(play([*NODES, groups()], events)).pod) == ["default/x-0", "default/x-0-1", "default/x-0-2"]


def test_the_workers_leave_when_the_master_has_completed():
    assert seconds(play([*NODES, torch(runtime=20)]).pods.ended) == [20, 51, 51, 51]


def test_a_job_set_waits_for_what_a_job_depends_on_and_restarts_as_a_whole():
    later = jobs("b", pods={"runtime": 5, "fails": 1}, dependsOn=[{"name": "a", "status": "Complete"}])
    manifest = custom(
        "JobSet", replicatedJobs=[jobs("a", pods={"runtime": 9}), later], failurePolicy={"maxRestarts": 1}
    )
    assert seconds(play([*NODES, manifest]).pods.created) == [0, 10, 16, 26]


@pytest.mark.parametrize(
    ("manifest", "label", "roles"),
    [
        (ray(replicas=3), "ray.io/group", ["headgroup", "small"]),
        (torch(), "training.kubeflow.org/replica-type", ["master", "worker"]),
    ],
)
def test_a_dumps_pods_are_adopted_and_an_evicted_one_comes_back_once_with_its_sidecar(manifest, label, roles):
    pods = [
        pod(f"p{each}", cpu=2, labels={label: roles[each > 0]}, nodeName=f"n{1 + (each == 3)}") for each in range(4)
    ]
    pods[3]["spec"]["containers"].append({"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": 5}}})
    run = play([*NODES, manifest, *(owned(each, manifest["kind"], "x") for each in pods)], [{"at": 5, "drain": "n2"}])
    assert (list(run.pods.cpu), list(run.pods.node), run.residents.ended.count()) == ([7], ["n1"], 1)


def test_a_dumps_jobs_and_sets_are_not_made_twice():
    children = [
        owned(job("x-a-0"), "JobSet", "x"),
        owned(workload("StatefulSet", "x", replicas=2), "LeaderWorkerSet", "x"),
    ]
    children += [
        owned(workload("StatefulSet", f"x-{each}", replicas=2, ordinals={"start": 1}), "Pod", f"x-{each}")
        for each in (0, 1)
    ]
    assert len(play([*NODES, custom("JobSet", replicatedJobs=[jobs("a")]), groups(), *children]).pods) == 7


def test_one_that_a_dump_shows_finished_makes_nothing():
    assert play([*NODES, torch() | {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}]).pods.empty


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (ray(replicas="two"), r"RayCluster default/x: spec.workerGroupSpecs\[0\].replicas: expected a whole number"),
        (ray(template={}), r"spec.workerGroupSpecs\[0\].template.spec: this field is required"),
        (custom("JobSet", replicatedJobs=[jobs("a", 10**9)]), "past the limit"),
    ],
)
def test_bad_input_names_its_field(manifest, message):
    with pytest.raises(wb.InputError, match=message):
        play([manifest])


def test_a_job_that_only_stands_in_for_an_operator_counts_against_no_quota_of_jobs():
    quota = {"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"count/jobs.batch": 0}}}
    spec = {"pytorchReplicaSpecs": {"Worker": {"replicas": 2, "template": template("train")}}}
    training = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "train"}, "spec": spec}
    assert len(play([node(), quota, training]).pods) == 2
