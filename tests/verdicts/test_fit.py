"""`fit` plays a release's rollout, and blames it only for what is worse than without it."""

import json
import subprocess

import pytest
import yaml
from builders import node, pod
from controllers.owners import job, owned, template, workload
from notebook_builders import WORKBENCH

import workbench as wb

NO_GAP = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


def web(cpu=1, image="app", **spec):
    return workload("Deployment", pods={"cpu": cpu, "image": image}, **spec)


def thing(kind, name="x", version="v1", **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def fit(objects, release, **options):
    return wb.fit(wb.Scenario(objects), release, **options)


def verdicts(answer):
    return dict(zip(answer.workloads.workload.str.removeprefix("default/"), answer.workloads.verdict, strict=True))


def test_an_upgrade_replaces_its_pods_and_is_not_blamed_for_old_trouble():
    answer = fit([node(cpu=8), web(replicas=2), workload("Deployment", "giant", {"cpu": 99})], web(2, replicas=2))
    assert (answer.fits, verdicts(answer), answer.already) == (True, {"web": "ok"}, ["Deployment default/giant"])


def test_a_smaller_release_does_not_fit_if_its_first_pod_finds_no_room():
    answer = fit([node(), web(2, replicas=2, strategy=NO_GAP)], web(1, replicas=2, strategy=NO_GAP))
    assert answer.fits is False
    assert "Its rollout is stuck" in repr(answer)


def test_an_unchanged_release_fits_a_full_cluster():
    same = web(2, replicas=2, strategy=NO_GAP)
    assert fit([node(), same], same).fits is True


def test_replicas_that_are_left_to_an_autoscaler_stay():
    assert fit([node(cpu=8), web(replicas=5)], web(image="new")).workloads.desired.tolist() == [5]


def test_a_slow_rollout_is_played_to_its_end():
    slow = web(image="new", replicas=3, strategy=NO_GAP)
    slow["spec"]["template"]["metadata"]["annotations"] = {"workbench/ready-after": "45m"}
    answer = fit([node(), web(replicas=3)], slow)
    assert (answer.fits, answer.seconds // 600) == (True, 9)
    assert fit([node(), web(replicas=3)], slow, until="1h").fits is False


@pytest.mark.parametrize(
    ("cluster", "release"),
    [
        (web(replicas=3), web(image="new", replicas=3, minReadySeconds=3000, strategy=NO_GAP)),
        (
            workload("Deployment", pods={"cpu": 4, "terminationGracePeriodSeconds": 3600}),
            web(4, "new", strategy={"type": "Recreate"}),
        ),
        (workload("Deployment", pods={"runtime": 60}), job(pods={"runtime": 7200}, parallelism=6, completions=6)),
    ],
)
def test_a_long_silence_is_not_taken_for_the_end(cluster, release):
    assert fit([node(), cluster], release).fits is True


@pytest.mark.parametrize(("workers", "fits"), [(3, True), (4, False)])
def test_an_operators_kind_that_we_model_gets_an_answer(workers, fits):
    group = {"groupName": "w", "replicas": workers, "template": template("w")}
    head = {"template": template("h")}
    ray = thing("RayCluster", version="ray.io/v1", headGroupSpec=head, workerGroupSpecs=[group])
    assert fit([node()], ray).fits is fits


@pytest.mark.filterwarnings("ignore:admission refused")
@pytest.mark.parametrize("counted", ["jobs.batch", "cronjobs.batch", "deployments.apps", "replicasets.apps"])
def test_a_quota_on_objects_stops_a_release(counted):
    cron = thing("CronJob", version="batch/v1", schedule="@daily", jobTemplate={"spec": job()["spec"]})
    answer = fit([node(), thing("ResourceQuota", hard={f"count/{counted}": 0})], [web(), cron])
    assert (answer.fits, answer.workloads.cause.dropna().tolist()) == (False, ["quota"])


@pytest.mark.filterwarnings("ignore:the nodes report")
def test_a_cluster_is_judged_by_the_release_that_its_nodes_report():
    old = node()
    old["status"]["nodeInfo"] = {"kubeletVersion": "v1.30.4-eks-1"}
    assert [fit([old], web(), policy=each).run.info["policy"]["release"] for each in (None, "1.34")] == ["1.30", "1.34"]


def test_a_namespace_must_be_a_name():
    with pytest.raises(wb.InputError, match="namespace: expected"):
        fit([node()], web(), namespace="My Shop")


def test_a_release_that_pushes_others_out_does_not_fit():
    urgent = workload("Deployment", "urgent", {"cpu": 4, "priorityClassName": "high"})
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
    answer = fit([node(), web(2), pod("alone", nodeName="n1")], [urgent, high])
    assert (answer.fits, verdicts(answer)) == (False, {"urgent": "ok", "web": "short", "alone": "short"})
    assert len(answer.victims) == 2


@pytest.mark.filterwarnings("ignore:admission refused")
def test_the_namespace_brings_its_quota_and_must_not_contradict_the_file():
    quota = thing("ResourceQuota", hard={"pods": "1"})
    quota["metadata"]["namespace"] = "shop"
    assert [fit([node(), quota], web(replicas=2), namespace=each).fits for each in (None, "shop")] == [True, False]
    assert fit([node(), quota], [pod("a", namespace="shop"), pod("b", namespace="shop")]).fits is False
    with pytest.raises(wb.InputError, match=r"Pod default/a: metadata\.namespace"):
        fit([node()], pod("a"), namespace="shop")


def test_new_pods_get_the_sidecar_that_the_old_ones_were_given():
    running = owned(pod("web-0", labels={"app": "web"}, nodeName="n1"), "StatefulSet", "web")
    running["spec"]["containers"].append({"name": "proxy", "resources": {"requests": {"cpu": "2"}}})
    cluster = [node(), workload("StatefulSet"), running]
    assert [fit(cluster, workload("StatefulSet", pods={"cpu": cpu})).fits for cpu in (2, 3)] == [True, False]


@pytest.mark.parametrize(("cpu", "fits"), [(3, True), (5, False)])
def test_a_cronjob_is_run_once_whatever_its_schedule(cpu, fits):
    spec = {"spec": job(pods={"cpu": cpu})["spec"]}
    for schedule in "* * * * *", "0 0 1 6 *":
        assert fit([node()], thing("CronJob", version="batch/v1", schedule=schedule, jobTemplate=spec)).fits is fits


def test_a_job_cannot_change_unless_helm_makes_it_anew():
    changed = job(pods={"cpu": 4, "image": "new"})
    with pytest.raises(wb.InputError, match=r"Job default/job: spec\.template"):
        fit([node(), job()], changed)
    changed["metadata"]["annotations"] = {"helm.sh/hook": "pre-upgrade"}
    assert fit([node(), job()], changed).fits is True


def test_what_an_operator_would_make_is_unknown():
    database = thing("Cluster", version="postgresql.cnpg.io/v1", instances=3)
    monitor = thing("ServiceMonitor", version="monitoring.coreos.com/v1", endpoints=[{"port": "http"}])
    rollout = thing("Rollout", version="argoproj.io/v1alpha1", template=template("x"))
    assert [fit([node()], [web(), each]).fits for each in (database, rollout, monitor)] == [None, None, True]
    assert fit([node()], [web(), thing("ScaledObject", version="keda.sh/v1alpha1", minReplicaCount=9)]).fits is None
    assert fit([node()], [web(9), database]).fits is False
    assert fit([node(), database], database).fits is True


@pytest.mark.parametrize(("cpu", "status"), [(1, 0), (9, 1)])
def test_the_command_takes_what_helm_prints_on_standard_input(tmp_path, cpu, status):
    wb.Scenario([node()]).save(tmp_path / "dump.yaml")
    test = pod("test", 99)
    test["metadata"] = {"name": "test", "annotations": {"helm.sh/hook": "test"}}
    chart = "---\n# Source: chart/empty.yaml\n---\n" + yaml.safe_dump_all([thing("ConfigMap"), web(cpu), test])
    line = [*WORKBENCH, "fit", "dump.yaml", "--apply", "-", "-n", "shop", "--json"]
    done = subprocess.run(line, cwd=tmp_path, input=chart, capture_output=True, text=True, check=False)
    answer = json.loads(done.stdout)
    assert (done.returncode, done.stderr, answer["fits"]) == (status, "", not status)
    assert [row["workload"] for row in answer["workloads"]] == ["shop/web"]


@pytest.mark.parametrize(("when", "fits"), [("pre-install,pre-upgrade", True), ("post-install", False)])
@pytest.mark.parametrize("hook", [job(pods={"cpu": 3}), pod(cpu=3)])
def test_a_hook_ends_and_needs_room_only_at_its_own_time(hook, when, fits):
    hook = hook | {"metadata": {"name": "migrate", "annotations": {"helm.sh/hook": when}}}
    answer = fit([node()], [web(3), hook])
    assert (answer.fits, verdicts(answer)["web"], answer.seconds < 15) == (fits, "ok", True)
