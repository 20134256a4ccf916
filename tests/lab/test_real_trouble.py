"""Drains, lost nodes and CronJobs, on the real controllers."""

from datetime import UTC, datetime, timedelta

import pytest
from builders import node, pod
from controllers.owners import budget, job, workload

import workbench as wb
from workbench.lab import nodes
from workbench.lab.plane import MANAGER, ControlPlane
from workbench.lab.schedules import NEVER, Timetable

pytestmark = pytest.mark.filterwarnings("ignore:.*the machine is busy", "ignore:a drain is held up")


def cron_job(name, schedule, last=None, **spec):
    spec |= {"schedule": schedule, "jobTemplate": {"spec": job(name, {"runtime": 1})["spec"]}}
    return {"kind": "CronJob", "metadata": {"name": name}, "spec": spec, "status": {"lastScheduleTime": last}}


@pytest.fixture
def short_grace(program, monkeypatch):
    """The real node controller waits 5 s for a heartbeat, and not 50 s."""
    for name in ("etcd", "kube-apiserver", "kube-scheduler", MANAGER):
        program(name)
    start, flags = ControlPlane._start, ["--node-monitor-grace-period=5s", "--node-monitor-period=1s"]
    monkeypatch.setattr(
        ControlPlane, "_start", lambda plane, name, *rest: start(plane, name, *rest, *flags * (name == MANAGER))
    )
    monkeypatch.setattr(nodes, "_HEARTBEAT", 1)
    return wb.Policy.kubernetes().replace(node_monitor_grace="5s")


def test_a_drain_a_lost_node_and_an_overdue_cron_job(short_grace):
    def on(role, **spec):
        return {"nodeSelector": {"role": role}, "terminationGracePeriodSeconds": 1, **spec}

    impatient = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}]
    impatient[0]["tolerationSeconds"] = 1
    objects = [
        *(node(name, cpu=16, labels={"role": name}) for name in ("drained", "lost", "well")),
        workload("Deployment", "guarded", on("drained"), replicas=3),
        budget("guarded", maxUnavailable=1),
        workload("DaemonSet", "agent", on("drained")),
        workload("Deployment", "web", on("lost", tolerations=impatient)),
        workload("StatefulSet", "db", on("lost", tolerations=impatient)),
        pod("stuck", runtime=6, labels={"app": "stuck"}, **on("lost")),
        cron_job("overdue", "0 * * * *", last="2025-06-01T07:00:00Z"),
        cron_job("done", "0 * * * *", last="2025-06-01T08:00:00Z"),
    ]
    objects[-2]["spec"]["jobTemplate"]["spec"]["template"]["spec"] |= on("well")
    events = [{"at": 3, "drain": "drained"}, {"at": 3, "lose": {"selector": "role=lost"}}]
    scenario = wb.Scenario(objects, events, until=16, about={"time_zero": "2025-06-01T08:10:00Z"})
    for run in wb.simulate(scenario, short_grace), wb.lab.run(scenario):
        apps = [labels["app"] for labels in run.pods.labels]
        assert sorted(zip(apps, run.pods.end_reason.fillna(run.pods.bound.notna().map(str)), strict=True)) == [
            ("agent", "True"),
            ("db", "True"),
            ("guarded", "False"),
            *[("guarded", "True")] * 2,
            ("guarded", "evicted"),
            ("overdue", "completed"),
            ("stuck", "True"),
            ("web", "False"),
            ("web", "True"),
        ]


@pytest.mark.parametrize(
    ("written", "due"),
    [
        (cron_job("often", "*/2 * * * *"), [2, 4]),
        (cron_job("abroad", "13 10 * * *", timeZone="Europe/Paris"), [3]),
        (cron_job("overdue", "5,14 * * * *", last="2025-06-01T07:14:00Z"), [0, 4]),
        (cron_job("too-late", "5,14 * * * *", last="2025-06-01T07:14:00Z", startingDeadlineSeconds=60), [4]),
        (cron_job("later", "0 9 * * *"), []),
    ],
)
def test_a_schedule_moves_to_the_wall_clock(written, due):
    timetable = Timetable(datetime(2025, 6, 1, 8, 10, 30, tzinfo=UTC), timedelta(minutes=5))
    moved = timetable.moved(written, datetime(2027, 1, 2, 15, 40, 30).astimezone())
    assert moved == (f"{','.join(str(40 + each) for each in due)} 15 * * *" if due else NEVER)
