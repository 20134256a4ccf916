"""CronJobs, finished Jobs' time to live, and autoscalers' limits."""

import pytest
from builders import create, delete, node, patch
from controllers.owners import job, owned, play, running, seconds, workload

import workbench as wb

SUNDAY = {"time_zero": "2025-06-01T08:10:00Z"}


def cron_job(schedule="*/15 * * * *", runtime=60, **spec):
    spec |= {"schedule": schedule, "jobTemplate": {"spec": job("etl", {"runtime": runtime})["spec"]}}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "etl"}, "spec": spec}


def minutes(objects, events=(), until="1h", about=SUNDAY):
    run = wb.simulate(wb.Scenario([node(), *objects], events, until, about=about))
    return seconds(run.pods.created / 60)


def completed(name, start, end, **spec):
    conditions = [{"type": "Complete", "status": "True", "lastTransitionTime": end}]
    status = {"startTime": start, "completionTime": end, "succeeded": 1, "conditions": conditions}
    return job(name, **spec) | {"status": status}


@pytest.mark.parametrize(
    ("written", "made"),
    [
        (cron_job(), [5, 20, 35, 50]),
        (cron_job("30 8 * * SUN"), [20]),
        (cron_job("30 8 * * MON"), []),
        (cron_job("30 10 * * *", timeZone="Europe/Paris"), [20]),
        (cron_job("@hourly"), [50]),
        (cron_job("0 0 31 2 *"), []),
        (cron_job(suspend=True), []),
        (cron_job(runtime=1200), [5, 20, 35, 50]),
        (cron_job(runtime=1200, concurrencyPolicy="Forbid"), [5, 25, 45]),
        (cron_job(runtime=1200, concurrencyPolicy="Forbid", startingDeadlineSeconds=60), [5, 35]),
    ],
)
def test_jobs_come_on_schedule_from_the_scenarios_date(written, made):
    assert minutes([written]) == made


def test_a_job_that_is_replaced_loses_its_pod():
    run = play([node(), cron_job(runtime=1200, concurrencyPolicy="Replace")], until="40m")
    assert run.pods.end_reason.fillna("").tolist() == ["deleted", ""]


def test_of_the_times_that_it_missed_it_makes_up_for_one():
    resume = patch("40m", "CronJob", "etl", spec={"suspend": False})
    assert minutes([cron_job(suspend=True)], [resume]) == [40, 50]


def test_a_new_schedule_begins_at_its_next_time():
    sooner = patch("7m", "CronJob", "etl", spec={"schedule": "*/15 * * * *"})
    assert minutes([cron_job("@daily")], [sooner]) == [20, 35, 50]


def test_a_dump_goes_on_from_its_latest_time_and_its_pods_run_as_long_as_the_last_did():
    last = owned(completed("etl-1", "2025-06-01T08:00:00Z", "2025-06-01T08:10:00Z"), "CronJob", "etl")
    dumped = cron_job(runtime=None) | {"status": {"lastScheduleTime": "2025-06-01T08:00:00Z"}}
    run = play([node(), dumped, last], until="16m")
    assert (seconds(run.pods.created), seconds(run.pods.ended)) == ([300], [900])


def test_a_run_without_an_end_waits_for_the_first_job_alone():
    assert minutes([cron_job()], until=None) == [5]


def test_a_deleted_cron_job_takes_its_jobs_along_and_makes_no_more():
    run = play([node(), cron_job(runtime=3600)], [delete("20m", "CronJob", "etl")], until="1h")
    assert run.pods.end_reason.tolist() == ["deleted"]


def quota(**hard):
    return {"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": hard}}


@pytest.mark.parametrize(("history", "made"), [(1, [5, 20, 35, 50]), (3, [5, 20])])
def test_the_history_counts_towards_a_quota_of_jobs(history, made):
    assert minutes([cron_job(successfulJobsHistoryLimit=history), quota(**{"count/jobs.batch": 2})]) == made


def test_a_job_that_a_quota_refused_comes_once_there_is_room():
    events = [patch("6m", "ResourceQuota", "cap", spec={"hard": {"count/jobs.batch": 1}})]
    assert minutes([cron_job(), quota(**{"count/jobs.batch": 0})], events, until="15m") == [6]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (cron_job("* * * *"), "schedule: .* five fields"),
        (cron_job("61 * * * *"), "schedule: .* cannot be read"),
        (cron_job(timeZone="Paris"), "timeZone: 'Paris' is not a time zone"),
    ],
)
def test_a_bad_schedule_is_named(written, message):
    with pytest.raises(wb.InputError, match=f"CronJob default/etl: .*{message}"):
        minutes([written])


def test_a_date_that_is_none_is_named():
    with pytest.raises(wb.InputError, match=r"about\.time_zero: 'noon' is not a time"):
        minutes([cron_job()], about={"time_zero": "noon"})


def test_a_finished_job_keeps_its_name_until_its_time_to_live_is_over():
    once = job(pods={"runtime": 10}, ttlSecondsAfterFinished=30)
    assert seconds(play([node(), once], [create(45, once)]).pods.created) == [0, 45]
    with pytest.raises(wb.InputError, match="already exists"):
        play([node(), once], [create(35, once)])


def test_a_dumped_jobs_time_to_live_counts_from_its_end():
    done = completed("job", "2025-06-01T08:00:00Z", "2025-06-01T08:05:00Z", ttlSecondsAfterFinished=600)
    assert minutes([done], [create("6m", job())]) == [6]
    with pytest.raises(wb.InputError, match="already exists"):
        minutes([done], [create("4m", job())])


def autoscaler(least, most):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": least, "maxReplicas": most}
    return {"kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec}


@pytest.mark.parametrize(("replicas", "left"), [(1, 3), (4, 4), (9, 5), (0, 0)])
def test_an_autoscaler_keeps_its_target_within_its_limits_unless_that_is_off(replicas, left):
    run = play([node(cpu=16), workload("Deployment", replicas=replicas), autoscaler(3, 5)])
    assert len(running(run)) == left


def test_an_autoscaler_undoes_a_scale_down_at_its_next_look():
    events = [patch(20, "Deployment", "web", spec={"replicas": 1})]
    run = play([node(), workload("Deployment", replicas=2), autoscaler(2, 5)], events)
    assert seconds(run.pods.created) == [0, 0, 30]
