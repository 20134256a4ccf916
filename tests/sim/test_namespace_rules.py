"""Limit ranges, quotas and a namespace's node selector, and what a controller does when its pod is refused."""

import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import job, play, running, seconds, workload

import workbench as wb
from workbench.model.kinds import merge_patch
from workbench.model.readiness import READY_AFTER

NODES = [node("n1", cpu=64, labels={"tier": "gold"}, capacity={"nvidia.com/gpu": 8}), node("n2", cpu=64)]


def thing(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def quota(hard, **spec):
    return thing("ResourceQuota", "cap", spec={"hard": hard, **spec})


def limits(**limit):
    return thing("LimitRange", "rules", spec={"limits": [{"type": "Container", **limit}]})


def asking(resources, replicas=1, **spec):
    made = workload("ReplicaSet", replicas=replicas, pods=spec)
    made["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    return made


def outcome(objects, events=()):
    """The pods that were made, and the refusals that stand at the end."""
    simulation = wb.Simulation(wb.Scenario([*NODES, *objects], events))
    run = simulation.run()
    return run.pods, list(simulation._playback.world.api.refusals.values())


@pytest.mark.parametrize(
    ("limit", "resources", "cpu"),
    [
        ({"defaultRequest": {"cpu": "300m"}, "default": {"cpu": 1}}, {}, 300),
        ({"default": {"cpu": 1}, "min": {"cpu": "100m"}}, {}, 1000),
        ({"max": {"cpu": 2}}, {}, 2000),
        ({"min": {"cpu": "100m"}}, {}, 100),
        ({"defaultRequest": {"cpu": "300m"}}, {"limits": {"cpu": 2}}, 2000),
        ({"defaultRequest": {"cpu": "300m"}}, {"requests": {"cpu": 0}}, 0),
    ],
)
def test_a_limit_range_fills_in_what_a_container_leaves_out(limit, resources, cpu):
    simulation = wb.Simulation(wb.Scenario([*NODES, limits(**limit), asking(resources)]))
    simulation.run()
    (made,) = simulation._playback.world.api.pods.values()
    assert made.requests.get("cpu", 0) == cpu


@pytest.mark.parametrize(
    ("limit", "resources", "message"),
    [
        (
            {"min": {"cpu": 1}},
            {"requests": {"cpu": "0.5"}},
            "minimum cpu usage per Container is 1, but request is 500m",
        ),
        ({"max": {"memory": "1Gi"}}, {"limits": {"memory": "2Gi"}}, "per Container is 1Gi, but limit is 2Gi"),
        ({"default": {"cpu": 1}}, {"requests": {"cpu": 2}}, "2 must be less than or equal to cpu limit of 1"),
        ({"type": "Pod", "max": {"cpu": 1}}, {}, "maximum cpu usage per Pod is 1.  No limit is specified"),
        ({"maxLimitRequestRatio": {"cpu": 2}}, {"requests": {"cpu": 1}, "limits": {"cpu": 3}}, "ratio is 3.000000"),
    ],
)
def test_a_limit_range_refuses(limit, resources, message):
    pods, (refusal,) = outcome([limits(**limit), asking(resources)])
    assert pods.empty
    assert message in refusal


CPU = {"requests": {"cpu": 1}, "limits": {"cpu": 2}}
HIGH = {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}}
LOW = {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["high"]}]}}
ABROAD = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone", "namespaces": ["other"]}]}


@pytest.mark.parametrize(
    ("cap", "replicas", "made"),
    [
        (quota({"cpu": 3}), asking(CPU, 8), 3),
        (quota({"limits.cpu": 5}), asking(CPU, 8), 2),
        (quota({"count/pods": 5}), asking({}, 8), 5),
        (quota({"requests.memory": "1Ti"}), asking(CPU, 8), 0),
        (quota({"requests.nvidia.com/gpu": 2}), asking({"limits": {"nvidia.com/gpu": 1}}, 8), 2),
        (quota({"pods": 1}, scopes=["BestEffort"]), asking({}, 8), 1),
        (quota({"pods": 1}, scopes=["BestEffort"]), asking(CPU, 8), 8),
        (quota({"pods": 1}, scopes=["Terminating"]), asking(CPU, 8), 8),
        (quota({"pods": 1}, scopes=["NotTerminating", "NotBestEffort"]), asking(CPU, 8), 1),
        (quota({"pods": 1}, **HIGH), asking(CPU, 8, priorityClassName="high"), 1),
        (quota({"pods": 1}, **HIGH), asking(CPU, 8), 8),
        (quota({"pods": 1}, **LOW), asking(CPU, 8), 1),
        (
            quota({"pods": 0}, scopes=["CrossNamespacePodAffinity"]),
            asking(CPU, affinity={"podAntiAffinity": ABROAD}),
            0,
        ),
        (quota({"count/replicasets.apps": 0}), workload("Deployment"), 0),
        (quota({"pods": 1}), workload("DaemonSet"), 1),
        (quota({"pods": 2}), job(parallelism=5), 2),
    ],
)
def test_a_quota_caps_the_pods_in_its_scope(cap, replicas, made):
    pods, _ = outcome([thing("PriorityClass", "high", value=5), cap, replicas])
    assert len(pods) == made


@pytest.mark.parametrize(
    "rule",
    [
        quota({"requests.storage": "25Gi"}),
        quota({"persistentvolumeclaims": 2}),
        quota({"fast.storageclass.storage.k8s.io/requests.storage": "20Gi"}),
    ],
)
def test_a_refused_claim_stops_its_pod(rule):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "fast",
        "resources": {"requests": {"storage": "10Gi"}},
    }
    claims = [{"metadata": {"name": "data"}, "spec": spec}]
    stateful = workload("StatefulSet", replicas=4, podManagementPolicy="Parallel", volumeClaimTemplates=claims)
    pods, (refusal,) = outcome([rule, stateful])
    assert list(pods.pod) == ["default/web-0", "default/web-1"]
    assert refusal.startswith("exceeded quota: cap, requested: ")


@pytest.mark.parametrize("owner", [workload("Deployment", replicas=2), workload("DaemonSet"), job(parallelism=2)])
def test_a_controller_comes_back_after_its_back_off_and_the_run_waits_for_that(owner):
    raised = patch(100, "ResourceQuota", "cap", spec={"hard": {"pods": 9}})
    pods, refusals = outcome([quota({"pods": 0}), owner], [raised])
    assert seconds(pods.created) == [123 if owner["kind"] == "Job" else 164] * 2
    assert not refusals


def test_pods_that_end_give_their_share_back():
    run = play([*NODES, quota({"cpu": 2}), job(parallelism=6, completions=6, pods={"runtime": 10})])
    assert run.pods.end_reason.tolist() == ["completed"] * 6
    assert max(len(running(run, time)) for time in range(40)) == 2


def test_a_finished_pod_is_still_an_object_until_its_job_goes():
    first, second = (job(name, pods={"runtime": 1}) for name in "ab")
    pods, _ = outcome([quota({"count/pods": 1}), first], [create(10, second), delete(30, "Job", "a")])
    assert seconds(pods.created) == [0, 41]


def test_a_finished_pod_still_counts_after_its_quota_is_changed():
    first, second = (job(name, parallelism=2, pods={"runtime": 1}) for name in "ab")
    cap = quota({"count/pods": 2})
    raised = patch(5, "ResourceQuota", cap["metadata"]["name"], spec={"hard": {"count/pods": 3}})
    assert seconds(outcome([cap, first], [raised, create(10, second)])[0].created) == [0, 0, 10]


def test_a_pod_on_a_lost_node_is_let_off_its_quota_in_the_end():
    replicas = asking(CPU, affinity={"nodeAffinity": {}})
    first = outcome([replicas])[0].node[0]
    pods, refusals = outcome([quota({"pods": 1}), replicas], [{"at": 1, "lose": first}])
    assert pods.created[1] >= 600
    assert not refusals


def test_dumped_pods_stay_as_they_are_but_count():
    dumped = [{**pod(name, nodeName="n1"), "status": {"phase": "Running"}} for name in "ab"]
    pods, (refusal,) = outcome([quota({"cpu": 1}), limits(max={"cpu": "500m"}), *dumped, asking({})])
    assert pods.empty
    assert refusal == "exceeded quota: cap, requested: cpu=500m, used: cpu=2, limited: cpu=1"


def test_a_bare_pod_that_is_refused_is_named_in_a_warning_and_the_run_goes_on():
    events = [
        create(1, pod("b")),
        delete(1, "Pod", "z"),
        delete(2, "Pod", "b"),
        delete(3, "Pod", "a"),
        create(4, pod("c")),
    ]
    with pytest.warns(wb.ModelWarning, match="admission refused a Pod in namespace default: exceeded quota: cap"):
        run = play([*NODES, quota({"pods": 1}), pod("a"), pod("z")], events)
    assert list(run.pods.pod) == ["default/a", "default/c"]


def test_a_namespace_sends_its_pods_to_its_nodes():
    namespace = thing("Namespace", "default")
    namespace["metadata"]["annotations"] = {"scheduler.alpha.kubernetes.io/node-selector": "tier=gold"}
    other = workload("ReplicaSet", "other", pods={"nodeSelector": {"tier": "tin"}})
    pods, (refusal,) = outcome([namespace, asking(CPU, 4), other])
    assert list(pods.node) == ["n1"] * 4
    assert "tier=tin conflicts with tier=gold" in refusal


@pytest.mark.parametrize(
    ("kind", "field"), [("PriorityClass", "priorityClassName"), ("RuntimeClass", "runtimeClassName")]
)
def test_a_missing_class_stops_one_workload_until_it_comes(kind, field):
    objects = [workload("Deployment", "stray", pods={field: "late"}), workload("Deployment")]
    pods, (refusal,) = outcome(objects)
    assert len(pods) == 1
    assert f"there is no {kind} 'late'" in refusal
    late = thing(kind, "late", **{"value": 1} if kind == "PriorityClass" else {"handler": "late"})
    assert seconds(outcome(objects, [create(4, late)])[0].created) == [0, 5]


def test_an_empty_word_asks_for_the_default():
    stateful = workload("StatefulSet", replicas=2, podManagementPolicy="", updateStrategy={"type": ""})
    stateful["spec"]["template"]["spec"] |= {"restartPolicy": "", "schedulerName": ""}
    assert outcome([stateful])[0].bound.notna().tolist() == [True, True]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (quota({"request.cpu": 1}), "spec.hard: .* did you mean 'requests.cpu'"),
        (quota({"pods": 1}, scopes=["Besteffort"]), r"spec.scopes\[0\]"),
        (limits(defaultRequests={"cpu": 1}), "did you mean 'defaultRequest'"),
    ],
)
def test_a_slip_in_a_rule_is_bad_input(rule, message):
    with pytest.raises(wb.InputError, match=message):
        play([rule])


@pytest.mark.parametrize(
    ("owner", "ready", "second"),
    [
        (workload("Deployment", replicas=2), 0, 20.1),
        (workload("Deployment", replicas=2), 6, 51.2),
        (workload("StatefulSet", replicas=2, podManagementPolicy="Parallel"), 6, 51.2),
        (job(parallelism=2, completions=2), 0, 14),
        (job(parallelism=2, completions=2), 6, 24),
    ],
)
def test_each_change_of_status_is_one_more_refusal_as_timed_on_the_real_controllers(owner, ready, second):
    slow = merge_patch(owner, {"spec": {"template": {"metadata": {"annotations": {READY_AFTER: f"{ready}s"}}}}})
    cap = {"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"pods": 1}}}
    run = play([node(), cap, slow], [patch(13, "ResourceQuota", "cap", spec={"hard": {"pods": 2}})])
    assert run.pods.created.tolist() == pytest.approx([0, second], abs=0.5)
