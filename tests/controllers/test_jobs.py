import numpy as np
import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import job, play, running, seconds

import workbench as wb

BIG = node(cpu=100)
OLD = wb.Policy.kubernetes("1.25")


def pauses(run):
    """From each pod's end to the creation of the next."""
    return seconds(run.pods.created[1:].to_numpy() - run.pods.ended[:-1].to_numpy())


def test_a_job_runs_its_completions_so_many_at_a_time():
    run = play([BIG, job(completions=5, parallelism=2, pods={"runtime": 10})])
    assert seconds(run.pods.created) == [0, 0, 11, 11, 22]
    assert set(run.pods.end_reason) == {"completed"}
    assert dict(run.pods.labels[0])["batch.kubernetes.io/job-name"] == "job"


def test_without_completions_the_first_success_stops_new_pods():
    assert len(play([BIG, job(parallelism=3, pods={"runtime": 10})]).pods) == 3
    assert len(play([BIG, job(pods={"runtime": 10})]).pods) == 1


def test_the_present_backoff_doubles_to_ten_minutes_and_the_failure_past_the_limit_ends_the_job():
    assert pauses(play([BIG, job(backoffLimit=8, pods={"runtime": 5, "fails": 1})])) == [
        10,
        20,
        40,
        80,
        160,
        320,
        600,
        600,
    ]


def test_the_old_backoff_retries_at_once_and_doubles_to_six_minutes():
    run = play([BIG, job(backoffLimit=8, pods={"runtime": 5, "fails": 1})], policy=OLD)
    assert pauses(run) == [1, 10, 20, 40, 80, 160, 320, 360]


def test_before_pod_events_were_batched_the_old_wait_ran_from_the_previous_sync():
    run = play([BIG, job(backoffLimit=3, pods={"runtime": 4, "fails": 1})], policy="1.20")
    assert pauses(run) == [0, 6, 16]


def test_four_failures_at_once_count_as_four_now_and_counted_as_one():
    objects = [BIG, job(parallelism=4, completions=4, backoffLimit=8, pods={"runtime": 5, "fails": 1})]
    assert seconds(play(objects).pods.created[::4]) == [0, 85, 690]
    assert seconds(play(objects, policy=OLD).pods.created[::4]) == [0, 6, 21]


def test_any_event_of_the_job_cuts_the_old_wait_short_but_not_the_present_one():
    objects = [BIG, job(backoffLimit=2, pods={"runtime": 5, "fails": 1})]
    poke = [patch(13, "Job", "job", metadata={"labels": {"poked": "yes"}})]
    assert seconds(play(objects, poke, policy=OLD).pods.created) == [0, 6, 13]
    assert seconds(play(objects, poke).pods.created) == [0, 15, 40]


def test_a_success_resets_the_wait():
    run = play([BIG, job(completions=30, backoffLimit=99, pods={"runtime": 5, "fails": 0.4})])
    streak, expected = 0, []
    for reason in run.pods.end_reason[:-1]:
        streak = streak + 1 if reason == "failed" else 0
        expected.append(min(10 * 2 ** (streak - 1), 600) if streak else 1)
    assert pauses(run) == expected
    assert max(expected) > 10


def test_policies_meet_the_same_failures_and_seeds_do_not():
    objects = [BIG, job(completions=300, backoffLimit=999, pods={"runtime": 5, "fails": 0.3})]
    fates = [
        list(play(objects, policy=policy, seed=seed).pods.end_reason)
        for policy, seed in ((None, 0), (OLD, 0), (None, 1))
    ]
    assert fates[0] == fates[1] != fates[2]
    assert 0.24 < np.mean([each == "failed" for each in fates[0]]) < 0.36


def test_a_preempted_pod_is_a_failure_now_unless_a_failure_policy_ignores_it():
    ignore = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    urgent = [create(5, pod("urgent", runtime=1, priority=9))]

    def made(policy=None, **spec):
        pods = play([node(cpu=1), job(backoffLimit=0, pods={"runtime": 99}, **spec)], urgent, policy=policy).pods
        return seconds(pods[pods.priority == 0].created)

    assert (made(), made(OLD.replace(job_counts_deletions=False)), made(podFailurePolicy=ignore)) == (
        [0],
        [0, 6],
        [0, 45],
    )


def test_a_job_that_fails_deletes_its_other_pods():
    fail = patch(5, "Pod", play([BIG, job()]).pods.pod[0].partition("/")[2], status={"phase": "Failed"})
    run = play([BIG, job(parallelism=3, completions=9, backoffLimit=0)], [fail])
    assert list(run.pods.end_reason) == ["failed", "deleted", "deleted"]


def test_the_deadline_counts_time_spent_pending_and_does_not_outlive_the_job():
    run = play([node(cpu=0), job(activeDeadlineSeconds=50)])
    assert (seconds(run.pods.ended), list(run.pods.end_reason)) == ([50], ["deleted"])
    assert play([BIG, job(activeDeadlineSeconds=5000, pods={"runtime": 5})]).end < 10


def test_a_suspended_job_has_no_pods_and_their_removal_is_no_failure():
    events = [patch(at, "Job", "job", spec={"suspend": at == 20}) for at in (10, 20, 75)]
    run = play([BIG, job(suspend=True, backoffLimit=0, activeDeadlineSeconds=70, pods={"runtime": 60})], events)
    assert seconds(run.pods.created) == [10, 75]
    assert list(run.pods.end_reason) == ["deleted", "completed"]


def test_a_job_that_is_resumed_after_the_deadline_of_its_last_start_fails():
    """As the real controller of 1.34.3 has it."""
    events = [patch(at, "Job", "job", spec={"suspend": at == 3}) for at in (3, 13)]
    run = play([BIG, job(activeDeadlineSeconds=10)], events)
    assert (len(run.pods), run.workloads.cause[0]) == (1, "deadline")


def test_an_indexed_job_repeats_just_the_indexes_that_failed():
    spec = {"completions": 8, "parallelism": 3, "completionMode": "Indexed", "backoffLimit": 99}
    pods = play([BIG, job(pods={"runtime": 5, "fails": 0.3}, **spec)]).pods
    indexes = pods.labels.map(lambda labels: int(dict(labels)["batch.kubernetes.io/job-completion-index"]))
    assert sorted(indexes[pods.end_reason == "completed"]) == list(range(8))
    assert list(indexes[:3]) == [0, 1, 2]
    assert len(pods) > 8


def test_deleting_a_job_removes_its_pods():
    run = play([BIG, job(parallelism=2, pods={"terminationGracePeriodSeconds": 3})], [delete(5, "Job", "job")])
    assert len(running(run, time=5)) == 2
    assert seconds(run.pods.ended) == [8, 8]
    assert list(run.pods.end_reason) == ["deleted", "deleted"]


def test_a_job_that_can_never_end_does_not_keep_the_run_going():
    with pytest.warns(wb.ModelWarning, match="Job default/job: it would replace its pods for ever"):
        play([BIG, job(backoffLimit=2**31 - 1, pods={"runtime": 1, "fails": 1})])


def test_a_plain_pod_can_fail_too():
    doomed = pod(runtime=1)
    doomed["metadata"]["annotations"]["workbench/failure-probability"] = "1"
    assert list(play([BIG, doomed]).pods.end_reason) == ["failed"]


def test_the_back_off_of_a_pod_on_a_lost_node_counts_from_when_it_stopped_being_ready():
    objects = [node("n1", labels={"pool": "a"}), node("n2"), job(pods={"nodeSelector": {"pool": "a"}})]
    run = play(objects, [{"at": 3, "lose": "n1"}, {"at": 60, "drain": "n1"}], until=100)
    assert seconds(run.pods.created) == [0, 65]
