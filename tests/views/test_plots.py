import io
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
from analysis.handmade import attempt, move, pod, replications, retried, run_of
from matplotlib.colors import to_hex
from matplotlib.text import Text
from pytest import approx

import workbench as wb
from workbench.analysis import MoreThan
from workbench.views.contrasts import ExperimentPlots

PLOTS = ["queue_depth", "waits", "utilisation", "timeline"]
AWKWARD = "_$a_$<b>"


def drawn(ax):
    """Every text in the figure, once it has been rendered."""
    ax.figure.savefig(io.BytesIO(), dpi=30)
    return [each.get_text() for each in ax.figure.findobj(Text) if each.get_visible()]


def legend_colours(ax):
    legend = ax.get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(each.get_facecolor()) for text, each in pairs if hasattr(each, "get_facecolor")}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_axes_that_it_is_given_and_names_its_unit(name):
    ax = wb.views.axes()
    assert getattr(retried().plot, name)(ax=ax) is ax
    assert ax.get_xlabel().endswith("(s)")
    assert ax.has_data()


@pytest.mark.parametrize("name", PLOTS[:3])
def test_an_empty_run_gives_an_empty_plot(name):
    assert drawn(getattr(run_of(nodes=[], end=0).plot, name)())


def test_a_queue_has_one_colour_everywhere():
    depth, timeline = legend_colours(retried().plot.queue_depth()), legend_colours(retried().plot.timeline())
    for queue in ("active", "backoff", "unschedulable"):
        assert depth[queue] == timeline[queue] == wb.views.QUEUE_COLOURS[queue].lower()


def test_users_names_are_drawn_as_they_are():
    plot = retried(AWKWARD, labels={AWKWARD: AWKWARD}).plot
    assert drawn(plot.waits(by=AWKWARD)).count(AWKWARD) == 2
    assert drawn(plot.queue_depth(by=AWKWARD)).count(AWKWARD) == 2
    assert drawn(plot.timeline([AWKWARD], marks={1: AWKWARD})).count(AWKWARD) == 2
    assert drawn(wb.views.axes(title=AWKWARD, xlabel=AWKWARD)).count(AWKWARD) == 2
    values = {AWKWARD + "1": [1, 2, 3], AWKWARD: [2, 3, 5]}
    contrasts = ExperimentPlots(replications(values, measure=AWKWARD, wait_mean=values))
    for ax in (contrasts.forest(AWKWARD), contrasts.means(AWKWARD), contrasts.pareto(AWKWARD)):
        assert AWKWARD in drawn(ax)


def test_a_timeline_names_the_events_that_woke_the_pod():
    texts = drawn(retried().plot.timeline("big"))
    assert {"AssignedPodDelete", "NodeAdd", "backoff", "rejected", "bound"} <= set(texts)


def test_a_pod_with_hundreds_of_attempts_is_not_buried_under_markers():
    attempts = [attempt(0, time / 4, takes=0.002) for time in range(300)]
    moves = [move(0, each["finished"], "unschedulable", "ScheduleAttemptFailure") for each in attempts]
    ax = run_of([pod("a")], attempts=attempts, moves=moves).plot.timeline(["a"])
    assert "one of many attempts" in drawn(ax)
    assert sorted(len(line.get_xdata()) for line in ax.lines) == [2, 300]


def test_a_race_is_drawn_in_milliseconds():
    moves = [move(0, 1.5, "active", "PodAdd"), move(0, 1.502, "unschedulable", "ScheduleAttemptFailure")]
    run = run_of([pod("a", 1.5)], attempts=[attempt(0, 1.5, takes=0.002)], moves=moves)
    ax = run.plot.timeline("a", start="1498ms", end="1510ms", marks={"1501ms": "node added"})
    assert {"time (ms)", "1502", "node added"} <= set(drawn(ax))
    assert ax.get_xlim() == approx((1.498, 1.51))


def test_waits_of_several_runs_share_an_axes_and_a_censored_curve_stops_short():
    ax = run_of([pod("a", 0, 1), pod("b", 0, 2)]).plot.waits(label="before")
    run_of([pod("a", 0, 1), pod("starved")]).plot.waits(label="after", ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["before", "after"]
    assert ax.lines[-1].get_xydata().tolist() == [[100, 0.5]]


def test_a_long_run_is_averaged_and_says_so():
    pods = [pod(f"p{index}", index, index, index + 0.5, cpu=4) for index in range(4000)]
    ax = run_of(pods, end=4000).plot.utilisation("cpu")
    assert ax.get_ylabel() == "share requested\n(mean over 10 s)"
    assert ax.get_xlabel() == "time (min)"
    assert ax.lines[0].get_ydata() == approx(0.5)


def test_a_span_that_runs_backwards_is_refused():
    with pytest.raises(wb.InputError, match="end: 1 s is not after the start"):
        retried().plot.queue_depth(start=2, end=1)


def test_a_forest_marks_the_control_unreal_policies_and_lower_bounds():
    values = {"default": [1, 2, 4], "control": [1, 2, 4], "off": [3, 6, MoreThan(12)]}
    ax = ExperimentPlots(replications(values, unreal={"off": ["max_backoff"]})).forest()
    assert {"control: other ties", "off \N{DAGGER}", "on lower bounds", "not a real setting"} <= set(drawn(ax))
    points = [line for line in ax.lines if line.get_marker() == "o"]
    assert np.concatenate([line.get_xdata() for line in points]) == approx([1, 1, 3])
    assert points[2].get_markerfacecolor() == "white"


def test_means_and_a_forest_side_by_side_have_the_same_rows():
    plot = ExperimentPlots(replications({"default": [1, 2], "control": [1, 2], "new": [3, 5]}))
    plots = [plot.means(), plot.forest(), plot.forest(baseline="new", ax=wb.views.axes(1, 2, sharey=True)[0])]
    assert len({tuple(text.get_text() for text in ax.get_yticklabels()) for ax in plots}) == 1


def test_a_forest_against_another_baseline_has_no_row_for_the_control():
    ax = ExperimentPlots(replications({"default": [1, 2], "control": [1, 2], "new": [3, 5]})).forest(baseline="new")
    assert [text.get_text() for text in ax.get_yticklabels()] == ["default", "new"]


@pytest.mark.parametrize("plot", ["queue_depth", "waits"])
def test_a_legend_of_many_classes_counts_those_that_it_has_no_room_for(plot):
    run = run_of([pod(f"p{number}", 0, number + 1) for number in range(40)])
    texts = getattr(run.plot, plot)(by="pod").get_legend().get_texts()
    assert (len(texts), texts[-1].get_text()) == (12, "and 29 more")


def test_a_forest_shows_differences_where_there_is_no_ratio():
    ax = ExperimentPlots(replications({"default": [0, 0], "new": [1, 3]})).forest()
    assert ax.get_xlabel().startswith("mean wait (s), as a difference from default")


def test_the_pareto_plot_stars_the_baseline_and_joins_the_front():
    waits, attempts = {"default": [5, 5], "a": [1, 1], "b": [4, 4]}, {"default": [5, 5], "a": [9, 9], "b": [2, 2]}
    ax = ExperimentPlots(replications(waits, attempts_per_bind=attempts)).pareto()
    assert ax.lines[0].get_xydata().tolist() == [[2, 4], [9, 1]]
    assert [line.get_xydata().tolist() for line in ax.lines if line.get_marker() == "*"] == [[[5, 5]]]


def test_the_card_escapes_text_and_says_who_is_stuck():
    tag = "<script>"
    run = run_of([pod(tag, message=tag)], scenario={"description": tag}, warnings=[tag])
    assert tag not in run._repr_html_()
    assert run._repr_html_().count("&lt;script&gt;") == 4
    assert "more than 100 s" in run._repr_html_()
    assert repr(retried()) == "Run(3 pods, 1 bound, 4 attempts, 20 s)"


def test_importing_costs_nothing_until_use_and_leaves_matplotlibs_settings_alone():
    script = """
import sys, workbench as wb
wb.Run, wb.load
assert not {"pandas", "scipy", "matplotlib", "ipywidgets"} & set(sys.modules)
import matplotlib
matplotlib.use("agg")
before = dict(matplotlib.rcParams)
wb.views.axes()
assert dict(matplotlib.rcParams) == before
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("room", ["analysis", "views"])
def test_no_submodule_shadows_a_public_name(room):
    module = getattr(wb, room)
    assert not set(module.__all__) & {each.name for each in pkgutil.iter_modules(module.__path__)}
