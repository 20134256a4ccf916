"""Kueue, from its own objects."""

import json
from random import Random

import pytest
from builders import create, node, patch, pod
from jobs.queues import K, admissions, config, groups, in_turn, job, kueue, of, play, running, team

import workbench as wb

RECLAIM = {"reclaimWithinCohort": "Any"}
FLAVORS = [kueue("ResourceFlavor", "spot")]
TWO = {"plain": 2, "spot": 2}


def flavor(run, name):
    return admissions(run, name).flavors.iloc[-1]


def times(run, name):
    return admissions(run, name).start.round().tolist()


def edit(at, kind, name, namespace, **merge):
    return {"at": at, "patch": {"kind": kind, "name": name, "namespace": namespace, "merge": merge}}


@pytest.mark.parametrize(("strategy", "last"), [("StrictFIFO", []), ("BestEffortFIFO", ["a/small"])])
def test_a_head_that_does_not_fit_blocks_only_a_strict_queue(strategy, last):
    run = play(team("a", 3, queueingStrategy=strategy), in_turn(job("a/first", 2), job("a/large", 2), job("a/small")))
    assert running(run) == ["a/first", *last]
    large = run.workloads.set_index("workload").loc["a/large"]
    assert (large.verdict, large.reason) == (
        "short",
        "not admitted: ClusterQueue a has too little unused quota for cpu",
    )
    assert run.why("small").admission.idxmax() == "order"


@pytest.mark.parametrize("delay", [1, 7])
def test_parked_workloads_return_after_the_requeue_delay(delay):
    events = [*in_turn(job("a/x"), job("a/y")), {"at": 30, "delete": {"kind": "Job", "namespace": "a", "name": "x"}}]
    assert times(play(team("a", 1), events, kueue_requeue_delay=delay), "a/y") == [30 + delay]


@pytest.mark.parametrize(("version", "field"), [("v1beta1", "cohort"), ("v1beta2", "cohortName")])
def test_borrowing_stops_at_either_limit(version, field):
    def admitted(own, theirs):
        teams = team("a", 1, own, version, **{field: "c"}) + team("b", 4, theirs, version, **{field: "c"})
        return len(running(play(teams, in_turn(*(job(f"a/j{i}") for i in range(6))))))

    assert [admitted({}, {}), admitted({"borrowingLimit": 1}, {}), admitted({}, {"lendingLimit": 2})] == [5, 2, 3]


def test_a_cohort_has_quota_and_limits_of_its_own():
    cohorts = [
        kueue("Cohort", "root", resourceGroups=groups(10)),
        kueue("Cohort", "c", parentName="root", resourceGroups=groups(1, borrowingLimit=2)),
    ]
    assert len(running(play(cohorts + team("a", 0, cohortName="c"), in_turn(*(job(f"a/j{i}") for i in range(5)))))) == 3


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"namespaceSelector": None}, "does not select"),
        ({"stopPolicy": "Hold"}, "stopped"),
        ({"resourceGroups": groups({"x": 1})}, "lacks"),
    ],
)
def test_a_queue_that_cannot_admit_says_why(spec, words):
    assert words in of(play([*team("a", 1, **spec), job("a/x")]), "a/x").message


def test_a_namespace_that_comes_to_match_is_requeued():
    objects = [wb.tenant("a"), *team("a", 1, namespaceSelector={"matchLabels": {"ok": "yes"}}), job("a/x")]
    assert times(play(objects, [patch(5, "Namespace", "a", metadata={"labels": {"ok": "yes"}})]), "a/x") == [6]


@pytest.mark.parametrize(("kind", "name"), [("ClusterQueue", "a"), ("LocalQueue", "default")])
def test_hold_spares_running_workloads_and_drain_does_not(kind, name):
    events = [
        edit(at, kind, name, "a", spec={"stopPolicy": each})
        for at, each in [(5, "Hold"), (9, "HoldAndDrain"), (20, "None")]
    ]
    run = play([*team("a", 1), job("a/x")], events)
    assert (times(run, "a/x"), round(run.pods.ended[0])) == ([0, 20], 9)


def test_a_job_is_left_alone_without_a_queue_and_pods_can_be_counted():
    counted = [
        {
            "coveredResources": ["cpu", "pods"],
            "flavors": [
                {
                    "name": "plain",
                    "resources": [{"name": "cpu", "nominalQuota": 9}, {"name": "pods", "nominalQuota": 2}],
                }
            ],
        }
    ]
    jobs = [
        wb.job("free", pods=3),
        wb.job("three", pods=3, tenant="a"),
        job("a/two", pods=2),
        job("a/ram", memory="1Gi"),
    ]
    assert running(play(team("a", 0, resourceGroups=counted) + jobs)) == ["a/two", "default/free"]
    assert running(play([config(manageJobsWithoutQueueName=True), jobs[0]])) == []


def test_quota_returns_in_part_as_the_last_pods_run():
    waves = job("a/waves", pods=2)
    waves["spec"]["completions"] = 3
    waves["spec"]["template"]["metadata"]["annotations"] = {"workbench/runtime": "20s"}
    assert times(play([*team("a", 2), waves], [create(5, job("a/y"))]), "a/y") == [22]


def test_a_workload_priority_class_outranks_the_pods_priority():
    vip = job("a/vip")
    vip["metadata"]["labels"][f"{K}/priority-class"] = "high"
    high = {"apiVersion": f"{K}/v1beta2", "kind": "WorkloadPriorityClass", "metadata": {"name": "high"}, "value": 9}
    run = play([high, *team("a", 1), job("a/x", priority=5), vip])
    assert (running(run), run.pods.priority.tolist()) == (["a/vip"], [0])


def test_admission_sends_pods_to_their_flavors_nodes_and_eviction_undoes_it():
    taint = {"key": "spot", "effect": "NoSchedule"}
    spot = kueue(
        "ResourceFlavor",
        "spot",
        nodeLabels={"pool": "spot"},
        nodeTaints=[taint],
        tolerations=[{"key": "spot", "operator": "Exists"}],
    )
    objects = [
        spot,
        node("s", labels={"pool": "spot"}, taints=[taint]),
        *team(
            "a",
            {"spot": 1, "plain": 1},
            preemption={"withinClusterQueue": "LowerPriority"},
            flavorFungibility={"whenCanPreempt": "MayStopSearch"},
        ),
    ]
    run = play(objects, in_turn(job("a/low"), job("a/high", priority=1)))
    assert sorted(zip(run.pods.owner, run.pods.node, strict=True)) == [
        ("Job/a/high", "s"),
        ("Job/a/low", "n1"),
        ("Job/a/low", "s"),
    ]
    assert (
        flavor(play(objects, in_turn(job("a/x", spec={"nodeSelector": {"pool": "other"}})), until=20), "a/x") == "plain"
    )


@pytest.mark.parametrize(
    ("when", "chosen"), [("MayStopSearch", "plain"), ("Borrow", "plain"), ("TryNextFlavor", "spot")]
)
def test_borrowing_may_end_the_scan_of_flavors(when, chosen):
    teams = team("a", TWO, cohortName="c", flavorFungibility={"whenCanBorrow": when}) + team("b", TWO, cohortName="c")
    assert flavor(play(FLAVORS + teams, in_turn(job("a/x", 2), job("a/y", 2))), "a/y") == chosen


@pytest.mark.parametrize(
    ("preference", "chosen"), [("BorrowingOverPreemption", "spot"), ("PreemptionOverBorrowing", "plain")]
)
def test_the_preference_decides_between_preempting_and_borrowing(preference, chosen):
    spec = {
        "flavorFungibility": {"whenCanBorrow": "TryNextFlavor", "preference": preference},
        "preemption": {"withinClusterQueue": "LowerPriority"},
    }
    teams = team("a", {"plain": 2, "spot": 0}, cohortName="c", **spec) + team("b", {"spot": 2}, cohortName="c")
    assert flavor(play(FLAVORS + teams, in_turn(job("a/x", 2), job("a/y", 2, 1))), "a/y") == chosen


def test_the_fewest_and_newest_victims_go():
    jobs = job("a/tiny", 1, -1), job("a/old", 2), job("a/new", 2), job("a/vip", 2, 5)
    run = play(team("a", 5, preemption={"withinClusterQueue": "LowerPriority"}), in_turn(*jobs))
    assert running(run) == ["a/old", "a/tiny", "a/vip"]


@pytest.mark.parametrize(("policy", "winner"), [("LowerPriority", "a/new"), ("LowerOrNewerEqualPriority", "a/old")])
def test_an_older_equal_may_preempt(policy, winner):
    jobs = job("a/first", 1, runtime=40), job("a/old", 2), job("a/new", 1)
    assert running(play(team("a", 2, preemption={"withinClusterQueue": policy}), in_turn(*jobs))) == [winner]


@pytest.mark.parametrize(("policy", "winner"), [("Any", "a/x"), ("LowerPriority", "b/x"), ("Never", "b/x")])
def test_lent_quota_is_reclaimed(policy, winner):
    teams = team("a", 2, cohortName="c", preemption={"reclaimWithinCohort": policy}) + team("b", 0, cohortName="c")
    assert running(play(teams, in_turn(job("b/x", 2), job("a/x", 2)))) == [winner]


@pytest.mark.parametrize(("threshold", "winner"), [(1, "a/x"), (0, "b/x")])
def test_a_borrower_preempts_only_under_its_threshold(threshold, winner):
    policy = RECLAIM | {"borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": threshold}}
    teams = (
        team("a", 0, cohortName="c", preemption=policy) + team("b", 0, cohortName="c") + team("idle", 2, cohortName="c")
    )
    assert running(play(teams, in_turn(job("b/x", 2, 1), job("a/x", 2, 5)))) == [winner]


def test_a_blocked_head_reserves_its_own_quota_against_borrowers():
    teams = team("a", 4, cohortName="c", queueingStrategy="StrictFIFO") + team("b", 0, cohortName="c")
    assert running(play(teams, in_turn(job("b/x", 1), job("a/all", 4), job("b/y", 1)))) == ["b/x"]


@pytest.mark.parametrize(
    ("configuration", "weight", "share"),
    [
        (config(fairSharing={}), 1, 3),
        (config(fairSharing={}), 2, 4),
        (config(fairSharing={}), 0, 0),
        (config("v1beta1", fairSharing={"enable": True}), 1, 3),
        (config("v1beta1", fairSharing={"enable": False}), 1, 0),
    ],
)
def test_fair_sharing_divides_what_is_lent(configuration, weight, share):
    teams = team("a", 0, cohortName="c", preemption=RECLAIM, fairSharing={"weight": weight})
    teams += team("b", 0, cohortName="c") + team("idle", 6, cohortName="c")
    run = play([configuration, *teams], in_turn(*(job(f"{name}/j{i}") for name in "ba" for i in range(6))))
    assert (sum(name[0] == "a" for name in running(run)), len(running(run))) == (share, 6)


@pytest.mark.parametrize(
    ("strategy", "winner"), [("LessThanOrEqualToFinalShare", "b/x"), ("LessThanInitialShare", "a/x")]
)
def test_the_strategies_differ_over_one_large_victim(strategy, winner):
    teams = (
        team("a", 0, cohortName="c", preemption=RECLAIM)
        + team("b", 0, cohortName="c")
        + team("idle", 4, cohortName="c")
    )
    configuration = config(fairSharing={"preemptionStrategies": [strategy]})
    assert running(play([configuration, *teams], in_turn(job("b/x", 4), job("a/x", 1)))) == [winner]


def test_the_tournament_compares_cohorts_before_their_queues():
    cohorts = [kueue("Cohort", "root", resourceGroups=groups(4)), kueue("Cohort", "left", parentName="root")]
    teams = team("a", 0, cohortName="left") + team("b", 0, cohortName="left") + team("c", 0, cohortName="root")
    jobs = [job("a/x", 2), job("c/x", 1), create(10, job("b/y", 1, 9)), create(10, job("c/y", 1))]
    assert running(play([config(fairSharing={}), *cohorts, *teams, *jobs[:2]], jobs[2:])) == ["a/x", "c/x", "c/y"]


def test_local_queues_take_turns_by_their_past_usage():
    objects = [
        config(admissionFairSharing={"usageHalfLifeTime": "1h", "usageSamplingInterval": "1m"}),
        *team("a", 1, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}),
        kueue("LocalQueue", "light", "a", clusterQueue="a"),
        *(job(f"a/heavy{i}", priority=9, runtime=300) for i in range(3)),
    ]
    run = play(objects, [create(400, job("a/light", queue="light", runtime=10))])
    assert run.jobs.sort_values("started").job.tolist() == ["a/heavy0", "a/heavy1", "a/light", "a/heavy2"]


def test_a_workload_that_is_never_ready_backs_off_and_is_deactivated():
    strategy = {"backoffLimitCount": 3, "backoffBaseSeconds": 20, "backoffMaxSeconds": 50}
    objects = [
        config(waitForPodsReady={"timeout": "100s", "requeuingStrategy": strategy}),
        *team("a", 9),
        job("a/x", 8),
    ]
    run = play(objects, cpus=4)
    assert times(run, "a/x") == [0, 120, 260, 410]
    assert "deactivated" in of(run, "a/x").message
    assert times(play(objects, cpus=4, kueue_initial_backoff=5, kueue_ready_timeout=10), "a/x") == [0, 15, 35, 65]


def test_by_default_it_is_evicted_after_half_an_hour_for_ever():
    with pytest.warns(wb.ModelWarning, match="for ever"):
        run = play([*team("a", 9), job("a/x", 8)], cpus=4)
    assert times(run, "a/x")[:2] == [0, 1860]
    assert "too little cpu" in run.workloads.reason[0]
    assert len(times(play([*team("a", 9), job("a/x", 8)], cpus=4, until="24h"), "a/x")) == 20
    assert "backs off" in play([*team("a", 9), job("a/x", 8)], cpus=4, until=1800.001).jobs.message[0]
    assert times(play([config("v1beta1"), *team("a", 9), job("a/x", 8)], cpus=4), "a/x") == [0]


def test_blocked_admission_waits_with_the_head_that_it_chose():
    objects = [config(waitForPodsReady={"timeout": "100s", "blockAdmission": True}), *team("a", 9)]
    run = play(objects, in_turn(job("a/stuck", 8), job("a/next"), job("a/vip", priority=9)), until=150, cpus=4)
    assert 110 < of(run, "a/next").admitted < of(run, "a/vip").admitted < 115


def test_a_workload_that_loses_a_pod_has_time_to_recover():
    objects = [config(waitForPodsReady={"recoveryTimeout": "60s"}), *team("a", 9), job("a/x", 2, pods=2)]
    run = play(objects, [create(10, pod("vip", 2, priority=9))], until=100, cpus=4)
    assert run.job_states.start[run.job_states.state == "stopping"].round().tolist() == [71]


def member(name, cpu=1, runtime=None, total=2):
    made = pod(name, cpu, runtime, {f"{K}/queue-name": "default", f"{K}/pod-group-name": "g"}, "a")
    made["metadata"]["annotations"][f"{K}/pod-group-total-count"] = str(total)
    return made


def test_a_pod_group_is_admitted_whole_and_holds_quota_until_all_succeed():
    run = play(team("a", 3), in_turn(member("p", 1, 50), member("q", 2, 30), pod("r", 3, namespace="a")))
    assert run.pods.bound.round().tolist() == [20, 20, 71]
    assert run.why("p").seconds.idxmax() == "gated"
    assert run.why("r").seconds.idxmax() == "quota"


def test_evicted_pods_are_gone_for_good_and_hold_quota_while_they_run():
    events = in_turn(member("p"), member("q"), pod("r", namespace="a"), job("a/vip", 3, 9))
    run = play(team("a", 3, preemption={"withinClusterQueue": "LowerPriority"}), events)
    assert (run.pods.end_reason.tolist()[:3], len(run.pods), times(run, "a/vip")) == (["preempted"] * 3, 4, [70])
    assert run.jobs.state.tolist() == ["waiting", "failed", "running"]


def test_pods_are_left_alone_without_their_integration():
    with pytest.warns(wb.ModelWarning, match="lacks pod"):
        assert play([config(), *team("a", 0), member("p")]).pods.bound.notna().all()


def dumped(name, stamp, admitted):
    """A Job with its Workload and, if it is admitted, its pod."""
    made = job(f"a/{name}", 2)
    made["metadata"] |= {"uid": name, "creationTimestamp": f"2026-01-01T00:00:{stamp:02}Z"}
    owner = [{"apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": True}]
    workload = kueue(
        "Workload",
        f"job-{name}",
        "a",
        queueName="default",
        priority=0,
        podSets=[{"name": "main", "count": 1, "template": made["spec"]["template"]}],
    )
    workload["metadata"] |= {"ownerReferences": owner, "creationTimestamp": made["metadata"]["creationTimestamp"]}
    made["spec"]["suspend"] = not admitted
    if not admitted:
        return [made, workload]
    assignment = {"name": "main", "count": 1, "flavors": {"cpu": "spot"}, "resourceUsage": {"cpu": "2"}}
    workload["status"] = {
        "admission": {"clusterQueue": "a", "podSetAssignments": [assignment]},
        "conditions": [{"type": "QuotaReserved", "status": "True", "lastTransitionTime": "2026-01-01T00:01:00Z"}],
    }
    its_pod = pod(f"{name}-x", 2, namespace="a", nodeName="n1")
    its_pod["metadata"]["ownerReferences"] = owner
    return [made | {"status": {"active": 1, "startTime": "2026-01-01T00:01:00Z"}}, workload, its_pod]


@pytest.mark.parametrize("missing", [None, "Workload", "Job"])
def test_a_dump_goes_on_from_where_it_stood(missing, tmp_path):
    under_way = [each for each in dumped("on", 1, True) if each["kind"] != missing]
    text = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nwaitForPodsReady: {timeout: 5m}"
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "c"},
        "data": {"controller_manager_config.yaml": text},
    }
    items = [*dumped("late", 9, False), *dumped("early", 5, False), *under_way, node(cpu=99), config_map]
    items += [*FLAVORS, kueue("ResourceFlavor", "plain"), *team("a", TWO)]
    (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": items}))
    scenario = wb.read(tmp_path / "dump.json")
    run = wb.simulate(scenario)
    assert "Configuration" in [each["kind"] for each in scenario.objects]
    assert (run.pods.owner.tolist(), run.residents.ended.isna().all()) == (["Job/a/early"], True)
    assert flavor(run, "a/early") == ("spot" if missing == "Workload" else "plain")


def test_deactivating_a_workload_stops_its_job():
    run = play(
        [*FLAVORS, *team("a", TWO), *dumped("on", 1, True)],
        [edit(5, "Workload", "job-on", "a", spec={"active": False})],
    )
    assert "deactivated" in of(run, "a/on").message


def test_what_is_not_modelled_is_unknown_or_refused():
    with pytest.warns(wb.ModelWarning, match="admission checks"):
        run = play([*team("a", 1, admissionChecksStrategy={"admissionChecks": [{"name": "x"}]}), job("a/x")])
    assert run.workloads.verdict.tolist() == ["unknown"]
    with pytest.raises(wb.InputError, match=r"resources\.excludeResourcePrefixes"):
        play([config(resources={"excludeResourcePrefixes": ["x"]})])
    with pytest.raises(wb.InputError, match="need a cohort"):
        play(team("a", 1, {"borrowingLimit": 1}))


@pytest.mark.parametrize("seed", range(12))
def test_no_quota_or_limit_is_exceeded_and_no_job_is_lost(seed):
    random = Random(seed)
    objects = [
        *FLAVORS,
        kueue("Cohort", "left", parentName="root"),
        config(**({"fairSharing": {}} if seed % 2 else {})),
    ]
    for name in "abc":
        preemption = {
            "withinClusterQueue": random.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]),
            "reclaimWithinCohort": random.choice(["Never", "LowerPriority", "Any"]),
        }
        spec = {
            "cohortName": random.choice(["left", "root"]),
            "queueingStrategy": random.choice(["StrictFIFO", "BestEffortFIFO"]),
        }
        objects += team(
            name, {"plain": 4, "spot": 4}, {"borrowingLimit": 3, "lendingLimit": 2}, preemption=preemption, **spec
        )
    jobs = [
        job(
            f"{random.choice('aabc')}/j{i}",
            random.randint(1, 2),
            random.randint(0, 2),
            pods=random.randint(1, 2),
            runtime=random.randint(5, 90),
        )
        for i in range(40)
    ]
    run = play(objects, [create(random.uniform(0, 100), each) for each in jobs])
    assert (run.jobs.state == "completed").all()
    spans = run.job_states.dropna(subset="flavors").merge(run.jobs[["uid", "tenant", "requests"]])
    spans["cpu"] = [each["cpu"] for each in spans.requests]
    for time in spans.start:
        used = spans[(spans.start <= time) & (spans.end > time)].groupby(["flavors", "tenant"]).cpu.sum()
        assert used.empty or (used.max() <= 7 and (used - 2).clip(lower=0).groupby("flavors").sum().max() <= 6)


def test_a_job_that_runs_in_waves_stays_ready_after_the_first():
    waves = job("a/waves", 4)
    waves["spec"]["completions"] = 2
    waves["spec"]["template"]["metadata"]["annotations"] = {"workbench/runtime": "20s"}
    objects = [config(waitForPodsReady={"timeout": "60s"}), *team("a", 9), waves]
    run = play(objects, [create(10, pod("squatter", 4, 200))], cpus=4)
    assert (of(run, "a/waves").state, "stopping" in set(run.job_states.state)) == ("completed", False)


def test_the_workloads_of_a_stopped_queue_are_not_preempted():
    teams = team("a", 2, cohortName="c", preemption=RECLAIM) + team("b", 0, cohortName="c")
    hold = edit(15, "ClusterQueue", "b", None, spec={"stopPolicy": "Hold"})
    assert running(play(teams, [create(10, job("b/x", 2)), hold, create(20, job("a/x", 2))])) == ["b/x"]


def test_deleting_a_waiting_workload_asks_for_a_requeue():
    gone = [
        {"at": at, "delete": {"kind": "Job", "namespace": "a", "name": name}} for at, name in [(40, "z"), (45, "x")]
    ]
    run = play(team("a", 1), [*in_turn(job("a/x"), job("a/y"), job("a/z")), *gone], kueue_requeue_delay=10)
    assert times(run, "a/y") == [50]


@pytest.mark.parametrize("arrival", [10, 20])
def test_a_head_that_lacks_another_resource_starts_its_scan_of_flavors_over(arrival):
    memory = {"name": "ram", "resources": [{"name": "memory", "nominalQuota": "1Gi"}]}
    resources = [*groups(TWO), {"coveredResources": ["memory"], "flavors": [memory]}]
    objects = [*FLAVORS, kueue("ResourceFlavor", "ram"), *team("a", 0, resourceGroups=resources)]
    objects.append(job("a/x", 0, memory="1Gi", runtime=30))
    assert flavor(play(objects, [create(arrival, job("a/y", memory="1Gi"))]), "a/y") == "plain,ram"


def test_a_workload_that_timed_out_has_its_old_age_back_once_admitted():
    objects = [
        config(waitForPodsReady={"timeout": "50s", "requeuingStrategy": {"backoffBaseSeconds": 1}}),
        *team("a", 4, preemption={"withinClusterQueue": "LowerOrNewerEqualPriority"}),
        pod("squatter", 4, 60),
        job("a/old", 2),
        job("a/short", 0.5, priority=1, runtime=100),
    ]
    nudge = edit(300, "ClusterQueue", "a", None, spec={"resourceGroups": groups(5)})
    run = play(objects, [create(10, job("a/new", 5)), nudge], cpus=4, until=310)
    assert (running(run), of(run, "a/old").preemptions) == (["a/old"], 0)


@pytest.mark.parametrize(("retriable", "last"), [("true", "waiting"), ("false", "running")])
def test_a_group_whose_pods_failed_keeps_its_quota_for_new_ones(retriable, last):
    members = [member("p", runtime=5), member("q", runtime=5)]
    for each in members:
        each["metadata"]["annotations"] |= {f"{K}/retriable-in-group": retriable, "workbench/failure-probability": "1"}
    assert of(play([*team("a", 2), *members], in_turn(job("a/next")), until=60), "a/next").state == last


def limit_range(**limit):
    metadata = {"name": "l", "namespace": "a"}
    return {"kind": "LimitRange", "metadata": metadata, "spec": {"limits": [{"type": "Container", **limit}]}}


@pytest.mark.parametrize("limit", [{"max": {"cpu": 2}}, {"default": {"cpu": 2}}, {"min": {"cpu": 2}}])
@pytest.mark.parametrize(("strategy", "other"), [("BestEffortFIFO", 20), ("StrictFIFO", 50)])
def test_a_job_that_a_limit_range_forbids_waits_with_no_quota(limit, strategy, other):
    events = [*in_turn(job("a/x", 1 if "min" in limit else 3), job("a/y", 2))]
    events.append({"at": 50, "delete": {"kind": "LimitRange", "namespace": "a", "name": "l"}})
    objects = [limit_range(**limit), *team("a", 5, queueingStrategy=strategy)]
    run = play(objects, events)
    assert (times(run, "a/x"), times(run, "a/y")) == ([50], [other])
    assert "LimitRange" in of(play(objects, events, until=30), "a/x").message


@pytest.mark.parametrize("admission", ["none", "fifo"])
def test_a_limit_range_refuses_a_jobs_pods_and_not_the_job(admission):
    run = play([limit_range(default={"cpu": 2}), wb.job("x", cpu=3, tenant="a")], until=60, admission=admission)
    assert (run.workloads.verdict.tolist(), run.jobs.state.tolist()) == (["short"], ["starting"])


def test_a_job_has_no_workload_until_its_priority_class_exists():
    classed = wb.job("x", tenant="a", spec={"priorityClassName": "high"})
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}
    objects = [*team("a", 1, preemption={"withinClusterQueue": "LowerPriority"}), classed, job("a/y")]
    run = play(objects, [create(50, high)])
    assert (times(run, "a/y"), times(run, "a/x"), of(run, "a/x").priority) == ([0], [50], 9)


@pytest.mark.parametrize(("covered", "chosen"), [(True, "plain,spot"), (False, "plain")])
def test_a_request_of_zero_gets_a_flavor_if_it_is_covered(covered, chosen):
    flavors = [{"name": "spot", "resources": [{"name": "memory", "nominalQuota": 0}]}]
    resources = groups(1) + [{"coveredResources": ["memory"], "flavors": flavors}] * covered
    run = play([*FLAVORS, *team("a", 0, resourceGroups=resources), job("a/x", memory="0")])
    assert flavor(run, "a/x") == chosen


@pytest.mark.parametrize(("version", "field"), [("v1beta2", "cohort"), ("v1beta1", "cohortName")])
def test_the_other_versions_name_for_the_cohort_is_refused(version, field):
    with pytest.raises(wb.InputError, match=f"spec.{field}: {version} calls this"):
        play(team("a", 1, None, version, **{field: "c"}))


def test_a_queue_name_on_another_kind_is_flagged():
    metadata = {"name": "web", "namespace": "a", "labels": {f"{K}/queue-name": "other"}}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod()["spec"]}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    with pytest.warns(wb.ModelWarning, match="not modelled for the kind Deployment"):
        run = play([{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}])
    assert run.workloads.verdict.tolist() == ["unknown"]
