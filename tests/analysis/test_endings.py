"""A pod that is killed is not served."""

import pytest
from builders import create, delete, node, patch, pod
from pytest import approx

import workbench as wb
from workbench.analysis import MoreThan


def victim(runtime=1000, grace=0, **spec):
    return pod("victim", 4, runtime=runtime, terminationGracePeriodSeconds=grace, **spec)


def run_of(first, *events, until=None):
    return wb.simulate(wb.Scenario([node(), first], events, until))


URGENT = create(40, pod("urgent", 4, runtime=100, priority=10))
TAINT = patch(40, "Node", "n1", spec={"taints": [{"key": "k", "effect": "NoExecute"}]})


def test_a_preempted_pod_is_unfinished_and_its_work_is_lost():
    run = run_of(victim(), URGENT)
    measures, its = run.measures(), run.measures(by="priority").loc[0]
    assert measures[["pods", "bound", "censored", "completed"]].tolist() == [2, 2, 1, 1]
    assert measures["work_lost"] == its.work_lost == approx(40, abs=0.1)
    assert isinstance(measures["slowdown"], MoreThan) and isinstance(its.slowdown, MoreThan)
    assert float(its.slowdown) == approx(1.04, abs=1e-3)
    assert not isinstance(measures["wait_max"], MoreThan)
    assert wb.analysis.waits(run)[["killed", "censored"]].values.tolist() == [[True, True], [False, False]]
    assert "killed" in run._repr_html_()


@pytest.mark.parametrize(
    ("first", "events", "censored", "completed", "work_lost"),
    [
        (victim(), [], 0, 1, 0),
        (victim(grace=30), [URGENT], 1, 1, 70),
        (victim(runtime=50, grace=30), [URGENT], 0, 2, 0),
        (victim(runtime=None), [URGENT], 1, 1, 40),
        (victim(nodeName="n1"), [URGENT], 1, 1, 40),
        (victim(), [TAINT], 1, 0, 40),
        (victim(), [delete(40, "Pod", "victim")], 1, 0, 0),
        (victim(activeDeadlineSeconds=40), [], 1, 0, 0),
        (victim(runtime=None), [delete(40, "Pod", "victim")], 0, 0, 0),
    ],
    ids="alone in-grace ends-in-grace no-runtime resident evicted deleted deadline deleted-service".split(),  # noqa: SIM905
)
def test_each_way_to_end(first, events, censored, completed, work_lost):
    measures = run_of(first, *events).measures()
    assert measures[["censored", "completed", "work_lost"]].tolist() == [
        censored,
        completed,
        approx(work_lost, abs=0.2),
    ]


def test_a_pod_that_still_runs_is_neither():
    assert run_of(victim(), until=40).measures()[["censored", "completed", "work_lost"]].tolist() == [0, 0, 0]


def test_what_ended_in_the_warm_up_is_left_out():
    assert run_of(victim(), URGENT).measures(warmup=60)[["completed", "work_lost"]].tolist() == [1, 0]
