"""Each workload's verdict names its cause, and is unknown only if something that we lack could change it."""

import json

import pytest
from builders import node, patch, pod
from controllers.owners import budget, job, owned, play, template, workload
from jobs import queues

import workbench as wb

ZONE = "topology.kubernetes.io/zone"
TERM = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
APART = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}}
ZONED = [node(f"{zone}{number}", labels={ZONE: zone}) for zone in "abc" for number in (1, 2)]
LOSE_A = [{"at": "1m", "lose": {"selector": f"{ZONE}=a"}}]
TOO_BIG = workload("Deployment", pods={"cpu": 8})


def thing(kind, name="x", version="v1", **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def karpenter(**spec):
    return thing("NodePool.karpenter.sh", "general", "karpenter.sh/v1", template={"spec": spec})


def autoscaler(least):
    target = {"kind": "Deployment", "name": "web"}
    return thing(
        "HorizontalPodAutoscaler", "web", "autoscaling/v2", scaleTargetRef=target, minReplicas=least, maxReplicas=9
    )


def row(objects, events=(), name="web", **options):
    return play(objects, events, **options).workloads.set_index("workload").loc[f"default/{name}"]


def test_losing_a_zone_names_anti_affinity():
    web = row([*ZONED, workload("Deployment", pods=APART, replicas=6)], LOSE_A)
    assert (web.verdict, web.cause, web.desired, web.ready) == ("short", "anti-affinity", 6, 4)
    assert web.reason.startswith("2 pods are unschedulable. On 4 nodes: anti-affinity (it shuns a pod with app=web")


@pytest.mark.parametrize("until", ["70s", "5m"])
def test_pods_on_lost_nodes_are_lacking_before_they_are_evicted(until):
    web = row([*ZONED, workload("Deployment", pods=APART, replicas=6)], LOSE_A, until=until)
    assert (web.verdict, web.cause, web.ready) == ("short", "node down", 4)


def test_a_statefulset_waits_for_a_lost_node_and_a_daemonset_wants_no_pod_there():
    objects = [node("n1"), node("n2", 1), workload("StatefulSet", pods={"cpu": 2}), workload("DaemonSet", "logs")]
    rows = play(objects, [{"at": 9, "lose": "n1"}], "30m").workloads.set_index("kind")
    assert "stuck Terminating" in rows.reason["StatefulSet"]
    assert rows.loc["DaemonSet", ["verdict", "desired", "ready"]].tolist() == ["ok", 1, 1]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("others", "pods", "cause", "words"),
    [
        ([thing("ResourceQuota", hard={"requests.cpu": "1"})], {"cpu": 2}, "quota", "limited: requests.cpu=1"),
        ([thing("LimitRange", limits=[{"type": "Pod", "min": {"cpu": 2}}])], {}, "limit range", "minimum cpu"),
        ([], {"priorityClassName": "gold"}, "missing class", "no PriorityClass 'gold'"),
        ([], {"cpu": 8}, "too little cpu", "asks 8000m; the roomiest node has 4000m free"),
    ],
)
def test_a_workload_without_its_pod_says_why(kind, others, pods, cause, words):
    web = row([node(), *others, workload(kind, pods=pods)])
    assert (web.verdict, web.cause, web.desired, web.ready) == ("short", cause, 1, 0)
    assert words in web.reason


def test_a_stuck_rollout_is_short_though_every_old_pod_is_ready():
    update = patch(9, "Deployment", "web", spec={"template": template("web", 3, image="new")})
    web = row([node(), workload("Deployment", pods={"cpu": 3})], [update])
    assert (web.verdict, web.ready) == ("short", 1)
    assert web.reason.startswith("Its rollout is stuck: 1 pod still of an old template. 1 pod is unschedulable.")


@pytest.mark.parametrize("strategy", [{"type": "OnDelete"}, {"rollingUpdate": {"partition": 1}}])
def test_pods_that_are_kept_old_on_purpose_are_ok(strategy):
    update = patch(9, "StatefulSet", "web", spec={"template": template("web", image="new")})
    web = row([node(), workload("StatefulSet", updateStrategy=strategy)], [update])
    assert (web.verdict, web.cause) == ("ok", "old pods")


def test_a_failed_job_says_what_took_its_pods():
    urgent = {"at": 5, "create": pod("urgent", 4, priority=9)}
    run = play([node(), job("web", backoffLimit=0)], [urgent])
    assert run.workloads.reason[0] == "BackoffLimitExceeded: 1 pod preempted; backoffLimit is 0."
    assert run.summary["victims"] == [{"of": "Job/default/web", "how": "preempted", "pods": 1}]
    card = run._repr_html_()
    assert card.index("failed: Job default/web") < card.index("pods preempted: 1 of Job") < card.index("attempts")


@pytest.mark.filterwarnings("ignore:a drain is held up")
def test_a_budget_that_blocks_a_drain_is_named():
    web = row([node(), workload("Deployment"), budget(minAvailable=1)], [{"at": 9, "drain": "n1"}])
    assert (web.verdict, web.reason) == ("ok", "PodDisruptionBudget web (minAvailable 1) blocks the drain of n1.")


GPUS = [{"key": "gpu", "effect": "NoSchedule"}]
SCALER = pod("scaler", 0, nodeName="n1")
SCALER["spec"]["containers"][0]["image"] = "example.com/autoscaling/cluster-autoscaler:v1.34.0"
SIX = workload("Deployment", replicas=6)
CLAIM = [{"name": "v", "persistentVolumeClaim": {"claimName": "gone"}}]
VERTICAL = thing(
    "VerticalPodAutoscaler", version="autoscaling.k8s.io/v1", targetRef={"kind": "Deployment", "name": "web"}
)


@pytest.mark.parametrize(
    ("objects", "verdict", "words"),
    [
        ([TOO_BIG, karpenter()], "unknown", "Karpenter's NodePool general may add a node"),
        ([TOO_BIG, SCALER], "unknown", "Cluster Autoscaler"),
        ([TOO_BIG, node("k1", labels={"karpenter.sh/nodepool": "x"})], "unknown", "Karpenter"),
        ([TOO_BIG, karpenter(taints=GPUS)], "short", "too little cpu"),
        ([TOO_BIG, karpenter(), thing("ResourceQuota", hard={"pods": "0"})], "short", "quota"),
        ([workload("Deployment", pods={"nodeSelector": {"team": "x"}}), karpenter()], "short", "team=x"),
        ([workload("Deployment", pods={"volumes": CLAIM}), karpenter()], "short", "not found"),
        ([workload("DaemonSet", pods={"cpu": 8}), karpenter()], "short", "too little cpu"),
        ([TOO_BIG, karpenter() | {"spec": {"limits": {"cpu": 4}}}], "short", "too little cpu"),
        ([TOO_BIG, karpenter() | {"spec": {"limits": {"cpu": 8}}}], "unknown", "Karpenter"),
        ([TOO_BIG, thing("MachineAutoscaler", version="autoscaling.openshift.io/v1beta1")], "unknown", "Autoscaler"),
        ([SIX, autoscaler(2)], "unknown", "may scale it down to 2"),
        ([SIX, autoscaler(5)], "short", "too little cpu"),
        ([TOO_BIG, VERTICAL], "unknown", "may change its requests"),
        ([workload("Deployment", pods={"schedulerName": "volcano"})], "unknown", "scheduler volcano"),
        ([workload("Deployment", pods={"schedulingGates": [{"name": "g"}]})], "unknown", "gate"),
        ([job("web", managedBy="example.com/mine")], "unknown", "example.com/mine"),
        ([thing("Rollout", "web", "argoproj.io/v1alpha1", template=template("web"))], "unknown", "Rollout"),
        ([thing("TrainJob", "web", "trainer.kubeflow.org/v1alpha1", runtimeRef={"name": "t"})], "unknown", "TrainJob"),
    ],
)
@pytest.mark.filterwarnings("ignore:no profile serves", "ignore:Job. spec.managedBy")
def test_only_what_could_change_a_verdict_makes_it_unknown(objects, verdict, words):
    web = row([node(), *objects])
    assert web.verdict == verdict
    assert words in web.reason


def test_what_is_not_modelled_leaves_a_sound_workload_ok_and_gives_no_warning(recwarn):
    assert row([node(), workload("Deployment"), karpenter(), autoscaler(1), VERTICAL]).verdict == "ok"
    assert not recwarn


@pytest.mark.filterwarnings("ignore:extenders")
@pytest.mark.parametrize(("web", "verdict"), [(SIX, "unknown"), (TOO_BIG, "short")])
def test_an_extender_might_leave_room_but_makes_no_node_larger(web, verdict):
    policy = wb.Policy.kubernetes(config={"extenders": [{"urlPrefix": "http://extender.invalid", "filterVerb": "f"}]})
    assert row([node(), web], policy=policy).verdict == verdict


def test_worse_than_leaves_out_what_was_amiss_already():
    objects = [
        node("n1"),
        node("n2"),
        workload("Deployment", pods={"cpu": 3}, replicas=2),
        workload("Deployment", "big", {"cpu": 9}),
    ]
    worse = play(objects, [{"at": 9, "drain": "n1"}]).worse_than(play(objects))
    assert worse[["workload", "ready", "ready_before"]].to_numpy().tolist() == [["default/web", 1, 2]]


def test_asking_for_verdicts_on_the_way_changes_nothing():
    scenario = wb.Scenario(
        [*ZONED, workload("Deployment", pods=APART, replicas=7), workload("DaemonSet", "logs")], LOSE_A
    )
    simulation = wb.Simulation(scenario)
    for time in 0, 0.01, 0.03, 61, 200, 415:
        simulation.run(time)
    assert simulation.run().attempts.equals(wb.simulate(scenario).attempts)


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([workload("Deployment", pods={"cpu": 64})], "asks 64000m"),
        ([workload("Deployment", pods={"cpu": 3}, replicas=5)], "1 of 5 ready"),
        ([workload("Deployment"), thing("ResourceQuota", hard={"pods": "0"})], "exceeded quota"),
        ([workload("Deployment", replicas=2)], "ok: Deployment default/web, 2 of 2 ready"),
    ],
)
def test_explain_tells_of_workloads_that_lack_pods(objects, words):
    explanation = wb.explain(wb.Scenario([node(), *objects]))
    assert explanation.to_list() == []
    assert words in repr(explanation)


def test_explain_repeats_a_refusal_that_only_the_dump_knows():
    condition = {"type": "ReplicaFailure", "status": "True", "message": "admission webhook denied the request"}
    refused = workload("ReplicaSet") | {"status": {"conditions": [condition]}}
    assert "admission webhook denied the request" in repr(wb.explain(wb.Scenario([node(), refused])))


def test_explain_says_nothing_of_a_workload_that_has_its_pods():
    running = owned(pod(labels={"app": "web"}, nodeName="n1"), "ReplicaSet", "web")
    assert repr(wb.explain(wb.Scenario([node(), workload("ReplicaSet"), running]))) == "No pod is pending."


def test_a_managed_autoscaler_shows_only_by_its_status(tmp_path):
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    status = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": "private"}}
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": [node(), TOO_BIG, status]}))
    scenario = wb.read(tmp_path / "dump.json")
    assert "private" not in str(scenario.objects)
    assert wb.simulate(scenario).workloads.verdict.tolist() == ["unknown"]


def dumped(name, kind, on="n1", **metadata):
    made = owned(pod(name, 0, labels={"app": "web"}, nodeName=on), kind, "web") | {"status": {"phase": "Running"}}
    return made | {"metadata": made["metadata"] | metadata}


@pytest.mark.parametrize("kind", ["ReplicaSet", "CloneSet", "DaemonSet"])
@pytest.mark.parametrize("event", [{"drain": "n1"}, {"lose": "n1"}])
def test_an_owner_that_the_dump_lacks_is_ok_once_its_pods_are_elsewhere(kind, event):
    pods = [dumped(name, kind, name, generateName="web-") for name in ("n1", "n2")]
    web = row([node("n1"), node("n2"), *pods], [{"at": 5, **event}], until="10m")
    wanted = 1 if kind == "DaemonSet" and "lose" in event else 2
    assert (web.verdict, web.desired, web.ready) == ("ok", wanted, wanted)


@pytest.mark.parametrize(("replicas", "verdict"), [(1, "ok"), (3, "unknown")])
def test_a_foreign_kind_wants_its_replicas(replicas, verdict):
    clones = thing("CloneSet", "web", "apps.kruise.io/v1alpha1", replicas=replicas, template=template("web"))
    web = row([node(), clones, dumped("a", "CloneSet")])
    assert (web.verdict, web.desired, web.ready) == (verdict, replicas, 1)


def test_a_kind_that_only_describes_pods_is_no_workload():
    runtime = thing("ServingRuntime", version="serving.kserve.io/v1alpha1", containers=[{"name": "c", "image": "x"}])
    assert play([node(), runtime]).workloads.empty


@pytest.mark.parametrize(
    ("hard", "schedule", "verdict", "words"),
    [
        ({}, "0 5 * * *", "ok", "no Job"),
        ({}, "*/5 * * * *", "short", "4 pods are unschedulable. On 1 node"),
        ({"count/jobs.batch": 0}, "*/5 * * * *", "short", "exceeded quota"),
    ],
)
def test_a_cronjob_has_a_verdict_with_or_without_jobs(hard, schedule, verdict, words):
    jobs = {"spec": job(pods={"cpu": 8, "runtime": 9})["spec"]}
    cron = thing("CronJob", "web", "batch/v1", schedule=schedule, jobTemplate=jobs)
    web = row([node(), cron, thing("ResourceQuota", hard=hard)], until="22m")
    assert (web.verdict, words in web.reason) == (verdict, True)


@pytest.mark.filterwarnings("ignore:.*queue-name")
def test_what_waits_in_kueue_is_short_and_what_it_has_admitted_is_ok():
    label = {f"{queues.K}/queue-name": "default"}
    web = workload("Deployment", replicas=3)
    web["metadata"]["labels"] = label
    web["spec"]["template"]["metadata"]["labels"] |= label
    for cpus, verdict, cause in (2, "short", "job queue"), (3, "ok", "none"):
        run = queues.play([*queues.team("default", cpus), web, queues.job("default/big", cpu=9)])
        rows = run.workloads.set_index("kind").fillna({"cause": "none"})
        assert rows.loc["Deployment", ["verdict", "cause", "ready"]].tolist() == [verdict, cause, cpus]
        assert rows.loc["Job", ["verdict", "cause"]].tolist() == ["short", "job queue"]
        assert "quota for cpu" in rows.reason["Job"]


def test_a_statefulsets_max_unavailable_is_passed_over_as_in_1_34(recwarn):
    objects = [node(), workload("StatefulSet", replicas=2, updateStrategy={"rollingUpdate": {"maxUnavailable": 2}})]
    run = play(objects, [patch(9, "StatefulSet", "web", spec={"template": template("web", image="new")})])
    assert (run.pods.created.round().tolist(), recwarn.list) == ([0, 0, 39, 69], [])


def test_a_job_that_a_lost_node_fails_names_the_eviction():
    objects = [
        node("n1", labels={"big": "yes"}),
        node("n2"),
        job(pods={"nodeSelector": {"big": "yes"}}, backoffLimit=0),
    ]
    row = wb.simulate(wb.Scenario(objects, [{"at": 1, "lose": "n1"}])).workloads.iloc[0]
    assert (row.cause, row.reason) == ("eviction", "BackoffLimitExceeded: 1 pod evicted; backoffLimit is 0.")
