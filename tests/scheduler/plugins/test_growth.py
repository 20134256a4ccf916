"""An attempt does not look at the selectors and pods of other workloads."""

import pytest
from builders import create, node, patch, pod
from stories import play, row
from strategies import HOST, REQUIRED

from workbench.model.selectors import LabelSelector
from workbench.scheduler.cache.lineup import Line


def labels(app):
    """As a chart has them: only the middle one tells workloads apart."""
    return {"component": "server", "instance": f"a{app}", "tier": "back"}


def budget(name, selected, allowed):
    return {
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": selected}},
        "status": {"disruptionsAllowed": allowed},
    }


def apart(app):
    return {"podAntiAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": labels(app)}, "topologyKey": HOST}]}}


def low(app, on):
    return pod(f"low{app}", labels=labels(app), nodeName=on, terminationGracePeriodSeconds=0)


def with_services(app):
    service = {"kind": "Service", "metadata": {"name": f"a{app}"}, "spec": {"selector": labels(app)}}
    return [service, pod(f"p{app}", labels=labels(app))]


def with_anti_affinity(app):
    return [pod(f"p{app}", labels=labels(app), affinity=apart(app))]


def with_preemption(app):
    high = pod(f"p{app}", labels=labels(-app - 1), priority=9, affinity=apart(-app - 1))
    return [low(app, f"n{app}"), budget(f"a{app}", labels(app), 1), high]


@pytest.mark.parametrize("workload", [with_services, with_anti_affinity, with_preemption])
@pytest.mark.parametrize(("kind", "method"), [(LabelSelector, "matches"), (Line, "weigh")])
def test_work_follows_the_number_of_workloads(workload, kind, method, monkeypatch):
    calls = []
    original = getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda *arguments: calls.append(1) or original(*arguments))

    def work(size):
        calls.clear()
        run = play([each for app in range(size) for each in (node(f"n{app}", 1), *workload(app))])
        assert run.summary["pending"] == 0
        return len(calls)

    assert work(60) <= 5 * work(15)


@pytest.mark.parametrize(
    "change",
    [
        create(2, budget("new", labels(1), 0)),
        patch(2, "PodDisruptionBudget", "own", status={"disruptionsAllowed": 0}),
        patch(2, "PodDisruptionBudget", "other", spec={"selector": {"matchLabels": labels(1)}}),
    ],
)
@pytest.mark.parametrize("changes", [True, False])
def test_preemption_sees_a_budget_change_between_two_attempts(change, changes):
    residents = [low(0, "n0"), low(1, "n1"), low(2, "n2")]
    for priority, each in enumerate(residents):
        each["spec"]["priority"] = priority
    budgets = [budget("own", labels(1), 1), budget("other", labels(7), 0)]
    events = [create(1, pod("first", priority=9)), create(3, pod("second", priority=9)), *[change] * changes]
    run = play([*(node(f"n{number}", 1) for number in range(3)), *residents, *budgets], events)
    assert row(run, "second").node == ("n2" if changes else "n1")
