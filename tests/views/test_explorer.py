import pytest
from builders import create, delete, node, pod

import workbench as wb
from workbench.api.explorer import _small_cluster
from workbench.views.effects import no_effect


def crowded():
    """One pod sleeps from 1 s until room is made at 20 s. Another never fits."""
    events = [create(1, pod("next", cpu=4)), create(2, pod("huge", cpu=9)), delete(20, "Pod", "old")]
    return wb.Scenario([node(), pod("old", cpu=4, nodeName="n1")], events, until="60s")


def text(widget):
    own = widget.value if type(widget).__name__ == "HTML" else ""
    return own + "".join(map(text, getattr(widget, "children", ())))


def listed(widget):
    own = [[name for _, name in widget.options]] if type(widget).__name__ == "Select" else []
    return own + [names for child in getattr(widget, "children", ()) for names in listed(child)]


@pytest.fixture
def view():
    return wb.explorer(crowded())


def test_the_default_workload_follows_the_load_and_the_baseline_stays_until_pinned():
    view = wb.explorer()
    pods = len(view.run.pods)
    view.controls["load"].value = 0.5
    assert len(view.run.pods) < 0.7 * pods
    assert "Baseline: 1.34, backoff 1s to 10s, flush every 30s, max stay 300s, load 0.9" in text(view)
    view.pin()
    assert "load 0.9" not in text(view)
    assert repr(view) == "Explorer(1.34, backoff 1s to 10s, flush every 30s, max stay 300s, load 0.5)"


def test_a_slider_gives_the_run_that_simulate_gives(view):
    view.controls["max_stay"].value = "5s"
    view.controls["flush_period"].value = "5s"
    policy = wb.Policy.kubernetes().replace(max_stay="5s", flush_period="5s")
    assert view.run.moves.equals(wb.simulate(crowded(), policy).moves)
    assert "UnschedulableTimeout" in set(view.run.moves.event)
    assert "no real scheduler accepts this flush_period" in text(view)
    assert view.controls["load"].disabled


def test_sliders_follow_the_release_unless_they_were_moved():
    view = wb.explorer(crowded(), wb.Policy.kubernetes().replace(qps=5, initial_backoff="3s"))
    view.controls["max_backoff"].value = "60s"
    view.controls["release"].value = "1.20"
    values = [view.controls[name].value for name in ("initial_backoff", "max_backoff", "max_stay")]
    assert values == ["3s", "60s", "60s"]
    assert (view.policy.release, view.policy.switches["qps"]) == ("1.20", 5)


def test_the_scrubber_shows_the_three_queues_and_where_a_pod_is(view):
    view.controls["pod"].value = "next"
    view.controls["time"].value = 10
    assert listed(view) == [[], [], ["default/next", "default/huge"]]
    assert "At 10 s, next is in unschedulable" in text(view)
    assert "Attempt 1 failed: 0/1 nodes are available: 1 Insufficient cpu" in text(view)
    view.controls["time"].value = 30
    assert listed(view) == [[], [], ["default/huge"]]
    assert "next is running on n1" in text(view)


def test_an_unknown_name_is_reported_as_text(view):
    view.controls["pod"].value = "<b>$a_$"
    assert "&lt;b&gt;$a_$&#x27; was never pending" in text(view)
    view.controls["pod"].value = "huge"
    assert all(ax.axison for ax in view.figure.axes)


def test_a_run_that_fails_says_so_and_leaves_the_last_one():
    def workload(load):
        if load > 1:
            raise wb.InputError("load: <too> high")
        return crowded()

    view = wb.explorer(workload)
    before = view.run
    view.controls["load"].value = 1.1
    assert "This run failed, so the last one is still shown: load: &lt;too&gt; high" in text(view)
    assert view.run is before
    view.controls["load"].value = 1.0
    assert "This run failed" not in text(view)


def test_a_scenario_with_no_pods_says_what_it_lacks():
    view = wb.explorer(wb.Scenario([node()]))
    assert listed(view) == [[], [], []]
    assert "The input has no pods" in text(view)
    assert "nan" not in text(view)


def test_it_opens_on_a_case_where_each_slider_changes_some_wait():
    view = wb.explorer()
    opening, before = view.policy, view.run.pods.bound
    for change in ({"initial_backoff": "5s"}, {"flush_period": "5s"}, {"max_stay": "60s"}, {"max_backoff": "1s"}):
        assert (wb.simulate(_small_cluster(0.9), opening.replace(**change)).pods.bound - before).abs().max() > 10
    view.controls["max_backoff"].value = "300s"
    assert (view.run.pods.bound - before).abs().max() > 60
    assert "no effect" not in text(view)


def test_a_dump_gets_arrivals_from_the_load_slider():
    view = wb.explorer(wb.Scenario([node(), pod("web", nodeName="n1")]))
    assert view.run.pods.bound.count() > 10
    view.controls["load"].value = 0
    assert "No pod is pending" in text(view)


def test_it_says_when_a_setting_had_no_effect(view):
    view.controls["max_backoff"].value = "300s"
    assert "Moving the max backoff had no effect: no pod fails often enough to reach it" in text(view)


def quickly_freed():
    return wb.Scenario([node(), pod("old", cpu=4, nodeName="n1"), pod("next", cpu=4)], [delete(0.5, "Pod", "old")])


@pytest.mark.parametrize(
    ("scenario", "release", "change", "why"),
    [
        (wb.Scenario([node(), pod()]), "1.34", {"max_backoff": "60s"}, "no attempt fails"),
        (wb.Scenario([node(), pod(cpu=9)]), "1.34", {"initial_backoff": "5s"}, "no pod is tried a second time"),
        (quickly_freed(), "1.34", {"initial_backoff": "5s"}, "an idle scheduler takes pods out of backoff early"),
        (crowded(), "1.32", {"initial_backoff": "5s"}, "backoff is over before there is room"),
        (quickly_freed(), "1.34", {"flush_period": "5s"}, "the longest sleep is 0.5"),
        (crowded(), "1.34", {"max_stay": "5s"}, "took the attempts from 4 to 5, but had no effect on any wait"),
    ],
)
def test_the_reason_is_that_of_the_run(scenario, release, change, why):
    policy = wb.Policy.kubernetes(release)
    runs = (wb.simulate(scenario, each) for each in (policy, policy.replace(**change)))
    assert why in no_effect(*change, *runs, {"initial_backoff": 1, "max_backoff": 10, "max_stay": 300})
