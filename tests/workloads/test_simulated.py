"""The workloads and the files in data/, as the scheduler meets them."""

from pathlib import Path

import pytest
from builders import node, pod

import workbench as wb

DATA = Path(__file__).parents[2] / "data"


def cores_in_use(run, start):
    pods = run.pods.dropna(subset="bound")
    held = pods.ended.fillna(run.end).clip(lower=start) - pods.bound.clip(lower=start)
    return (pods.cpu * held).sum() / (run.end - start)


def test_utilisation_settles_at_the_offered_load():
    run = wb.simulate(wb.workloads.batch_cluster(load=0.6, hours=4))
    assert cores_in_use(run, start=1800) / 640 == pytest.approx(0.6, rel=0.06)


def test_churn_fills_the_free_room_to_its_load():
    dump = wb.Scenario([node(cpu=41), pod(nodeName="n1")])
    run = wb.simulate(wb.workloads.churn(dump, load=0.5, runtime="20s"))
    assert cores_in_use(run, start=120) / 40 == pytest.approx(0.5, rel=0.06)


@pytest.mark.parametrize("kind", ["size", "affinity", "changing"])
def test_a_backlog_is_still_pending_when_the_run_ends(kind):
    run = wb.simulate(wb.workload("backlog", hours=0.02, backlog=2, backlog_kind=kind))
    stuck = run.attempts[run.attempts.pod == "default/backlog-0"]
    assert (run.end, set(stuck.result)) == (72, {"unschedulable"})
    assert (stuck.message.nunique() > 1) == (kind == "changing")


def test_on_the_gpu_cluster_pods_that_need_a_whole_node_wait_longest():
    run = wb.simulate(wb.workload("gpu", hours=3))
    waits = run.pods.bound.fillna(run.end) - run.pods.created
    assert waits.groupby(run.pods.labels.str["size"]).mean().idxmax() == "8-gpu"


def test_every_pod_of_the_trace_is_bound(trace):
    assert wb.simulate(wb.workloads.openb(*trace, load=0.9)).pods.bound.notna().sum() == 4


@pytest.mark.parametrize(
    ("file", "bound"),
    [
        ("one-pod.yaml", {"waiter": 5.5}),
        ("starvation.yaml", {"large": 52.5, "small-5": 40.5}),
        ("preemption.yaml", {"urgent": 6.5, "latecomer": 16.5}),
    ],
)
def test_the_small_scenarios_show_what_their_readme_says(file, bound):
    pods = wb.simulate(wb.read(DATA / file)).pods.set_index("pod")
    assert {name: pods.bound[f"default/{name}"] for name in bound} == pytest.approx(bound, abs=0.1)
