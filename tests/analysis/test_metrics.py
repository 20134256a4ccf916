import pytest
from analysis.handmade import attempt, move, pod, retried, run_of
from builders import create, delete, node, patch, pod as manifest
from prometheus_client.parser import text_string_to_metric_families

import workbench as wb


def series(run, name, *labels):
    rows = run.metrics()
    rows = rows[rows.name == f"scheduler_{name}"]
    return rows.set_index(list(labels)).value.to_dict() if labels else rows.value.item()


def test_the_counts_are_those_scraped_from_kube_scheduler_1_34_3_on_the_same_scenario():
    gate = [{"name": "x"}]
    objects = [
        node(),
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "hi"}, "value": 100},
        manifest("old", cpu=3, nodeName="n1", terminationGracePeriodSeconds=1),
        manifest("tiny", cpu="100m", nodeName="n1"),
    ]
    events = [
        create(0.3, manifest("a", cpu=2)),
        create(0.6, manifest("huge", cpu=9)),
        create(0.9, manifest("sel", nodeSelector={"x": "y"})),
        create(1.2, manifest("g", schedulingGates=gate)),
        create(1.4, manifest("g2", cpu="100m", schedulingGates=gate)),
        create(1.6, manifest("gone", cpu=9)),
        delete(2.3, "Pod", "gone"),
        patch(3.3, "Pod", "g2", spec={"schedulingGates": None}),
        create(4.4, manifest("vip", cpu=2, priorityClassName="hi")),
    ]
    run = wb.simulate(wb.Scenario(objects, events, until=9.5), controllers="none")
    assert series(run, "pending_pods", "queue") == {"active": 0, "backoff": 0, "unschedulable": 3, "gated": 1}
    assert series(run, "queue_incoming_pods_total", "queue", "event") == {
        ("active", "AssignedPodDelete"): 2,
        ("active", "PopFromBackoffQ"): 3,
        ("active", "UnschedulablePodAdd"): 5,
        ("active", "UnschedulablePodUpdatePodSchedulingGatesEliminated"): 1,
        ("backoff", "AssignedPodDelete"): 3,
        ("unschedulable", "ScheduleAttemptFailure"): 9,
        ("unschedulable", "UnschedulablePodAdd"): 2,
    }
    rejectors = {"NodeAffinity": 1, "NodeResourcesFit": 3, "SchedulingGates": 1}
    assert series(run, "unschedulable_pods", "plugin") == rejectors
    assert series(run, "schedule_attempts_total", "result") == {"scheduled": 2, "unschedulable": 9}
    assert series(run, "pod_scheduling_sli_duration_seconds_count", "attempts") == {"1": 1, "2": 1}
    assert (series(run, "preemption_attempts_total"), series(run, "preemption_victims_sum")) == (9, 1)


def test_incoming_pods_are_counted_by_queue_and_event():
    assert series(retried(), "queue_incoming_pods_total", "queue", "event") == {
        ("active", "UnschedulablePodAdd"): 3,
        ("active", "PopFromBackoffQ"): 1,
        ("active", "NodeAdd"): 1,
        ("backoff", "AssignedPodDelete"): 1,
        ("unschedulable", "ScheduleAttemptFailure"): 3,
    }


@pytest.mark.parametrize(("release", "expected"), [("1.34", {"Add": 1, "Update": 2}), ("1.32", {"Update": 2})])
def test_gating_counts_as_unschedulable_or_not_at_all(release, expected):
    policy = {"release": release}
    gated = pod("a", attempts=0, state="gated")
    run = run_of([gated], moves=[move(0, 0, "gated", "Add")], policy=policy, recounts={"Update": 2})
    found = series(run, "queue_incoming_pods_total", "queue", "event")
    assert found == {("unschedulable", event): count for event, count in expected.items()}
    assert series(run, "pending_pods", "queue") == {"active": 0, "backoff": 0, "unschedulable": 0, "gated": 1}
    assert series(run, "unschedulable_pods", "plugin") == {"SchedulingGates": 1}


def test_old_releases_do_not_count_a_pods_own_update():
    run = run_of([pod("a")], moves=[move(0, 0, "active", "PodAdd"), move(0, 1, "backoff", "PodUpdate")])
    assert series(run, "queue_incoming_pods_total", "event") == {"PodAdd": 1}


def test_a_pod_in_flight_is_in_no_queue():
    assert set(series(retried(), "pending_pods", "queue").values()) == {0}


def test_a_sleeping_pod_counts_for_each_of_its_last_rejectors():
    attempts = [attempt(0, 0, rejectors="NodePorts"), attempt(0, 2, rejectors="NodeAffinity,TaintToleration")]
    moves = [move(0, time, "unschedulable", "ScheduleAttemptFailure") for time in (0.5, 2.5)]
    run = run_of([pod("a")], attempts=attempts, moves=moves)
    assert series(run, "unschedulable_pods", "plugin") == {"NodeAffinity": 1, "NodePorts": 0, "TaintToleration": 1}


def test_attempts_and_binds_fill_upstreams_buckets():
    run = retried()
    assert series(run, "schedule_attempts_total", "result") == {"scheduled": 1, "unschedulable": 3}
    assert series(run, "pod_scheduling_attempts_bucket", "le") == {"1": 0, "2": 0, "4": 1, "8": 1, "16": 1, "+Inf": 1}
    waits = series(run, "pod_scheduling_sli_duration_seconds_bucket", "attempts", "le")
    assert (len(waits), waits["3", "10.24"], waits["3", "20.48"], waits["3", "5242.88"]) == (21, 0, 1, 1)
    assert series(run, "scheduling_algorithm_duration_seconds_sum") == 2


def test_a_duration_on_a_bound_falls_in_that_bucket():
    run = run_of([pod("a")], attempts=[attempt(0, 77.7, takes=0.002)])
    buckets = series(run, "scheduling_algorithm_duration_seconds_bucket", "le")
    assert (buckets["0.001"], buckets["0.002"]) == (0, 1)


def test_gated_time_is_not_part_of_the_scheduling_duration_and_old_releases_name_it_otherwise():
    moves = [move(0, 0, "gated", "Add"), move(0, 30, "active", "Update")]
    attempts = [attempt(0, 30, "scheduled", takes=2, node="n1", permit_wait=1.5, permit_result="Success")]
    run = run_of([pod("a", 0, 32, attempts=15)], attempts=attempts, moves=moves, policy={"release": "1.25"})
    assert series(run, "pod_scheduling_duration_seconds_sum", "attempts") == {"15+": 2}
    assert series(run, "permit_wait_duration_seconds_sum", "result") == {"Success": 1.5}


def test_each_try_at_preemption_counts_but_only_a_chosen_candidate_has_victims():
    run = run_of([pod("a")], attempts=[attempt(0, time, victims=count) for time, count in enumerate([None, 0, 3])])
    assert series(run, "preemption_attempts_total") == 2
    assert (series(run, "preemption_victims_count"), series(run, "preemption_victims_sum")) == (1, 3)


def test_a_duration_that_a_real_run_lacks_is_left_out():
    run = run_of([pod("a")], attempts=[attempt(0, 0, decided=None)])
    assert not run.metrics().name.str.contains("algorithm").any()


@pytest.mark.parametrize("run", [retried(), run_of(), run_of([pod("a", profile='x"\\\n')], attempts=[attempt(0, 0)])])
def test_prometheus_reads_the_text_as_the_same_series(run):
    families = text_string_to_metric_families(run.metrics_text())
    parsed = [(each.name, each.labels, each.value) for family in families for each in family.samples]
    rows = run.metrics().drop(columns="type").to_dict("records")
    expected = [(row.pop("name"), row.pop("value"), {key: each for key, each in row.items() if each}) for row in rows]
    assert parsed == [(name, labels, value) for name, value, labels in expected]


@pytest.mark.filterwarnings("ignore:the preset for 1.3. rests on its source alone")
def test_each_release_has_its_own_metrics():
    objects = [node(), manifest("gone", cpu=9), manifest("late", nodeSelector={"x": "y"})]
    events = [delete(2, "Pod", "gone"), patch(3, "Node", "n1", metadata={"labels": {"x": "y"}})]
    deaf = wb.Policy.kubernetes("1.36").with_hints("NodeAffinity", [wb.On("Node", "label", hint=lambda *_: False)])
    policies = {release: release for release in ("1.20", "1.25", "1.29", "1.35", "1.37")} | {"1.36": deaf}
    runs = {name: wb.simulate(wb.Scenario(objects, events, 400), policy) for name, policy in policies.items()}

    def having(name):
        return sorted(release for release, run in runs.items() if f"# TYPE scheduler_{name} " in run.metrics_text())

    assert having("e2e_scheduling_duration_seconds") == ["1.20"]
    assert having("unschedulable_pods") == having("scheduling_attempt_duration_seconds") == sorted(runs)[1:]
    assert having("pod_scheduling_duration_seconds") == ["1.20", "1.25", "1.29"]
    assert having("queue_incoming_entities_total") == ["1.37"]
    assert "gated" not in series(runs["1.25"], "pending_pods", "queue")
    assert list(series(runs["1.25"], "preemption_victims_bucket", "le"))[:2] == ["5", "10"]
    assert [series(runs[each], "pod_scheduled_after_flush_total") for each in ("1.36", "1.37")] == [1, 0]
    assert [series(runs[each], "unschedulable_pods", "plugin")["NodeResourcesFit"] for each in ("1.35", "1.36")] == [
        1,
        0,
    ]
