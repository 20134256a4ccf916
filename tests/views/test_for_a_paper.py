import io
import itertools

import matplotlib
import pandas as pd
import pytest
from analysis.handmade import retried
from matplotlib import pyplot
from matplotlib.colors import to_hex

import workbench as wb
from workbench.analysis import MoreThan
from workbench.views.figures import alt_text, for_phone


def own_figure(plot):
    return plot(ax=pyplot.subplots(figsize=(3.3, 2.6))[1])


def by_rcparams(plot):
    with matplotlib.rc_context({"figure.figsize": (3.3, 2.6)}):
        return plot()


def made_narrow_later(plot):
    ax = plot()
    ax.figure.draw_without_rendering()
    ax.figure.set_size_inches(3.3, 2.6)
    return ax


@pytest.mark.parametrize("make", [own_figure, by_rcparams, made_narrow_later])
@pytest.mark.parametrize("name", ["queue_depth", "timeline"])
def test_in_one_column_the_plot_keeps_its_width_and_a_pdf_has_truetype_fonts(make, name):
    ax = make(getattr(retried().plot, name))
    figure, pdf = ax.figure, io.BytesIO()
    figure.savefig(pdf, format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()
    figure.draw_without_rendering()
    assert list(figure.get_size_inches()) == [3.3, 2.6]
    assert ax.get_position().width > 0.65
    boxes = [each.get_window_extent() for each in (ax, ax.get_legend(), ax.xaxis.label)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_words_that_were_wrapped_are_whole_again_in_a_wider_figure():
    words = "the mean wait of the largest pods, as a ratio to that under the default policy"
    ax = wb.views.axes(xlabel=words, size=(3.3, 2.6))
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel().split("\n")[0] < words
    ax.figure.set_size_inches(8, 3)
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel() == words


def test_margins_that_the_user_set_stay():
    figure, ax = pyplot.subplots()
    retried().plot.waits(ax=ax)
    figure.subplots_adjust(left=0.4)
    figure.draw_without_rendering()
    assert ax.get_position().x0 == 0.4


def test_plots_follow_rcparams():
    settings = {"font.size": 7, "axes.prop_cycle": "cycler(color=['red', 'blue'])", "lines.linewidth": 3}
    with matplotlib.rc_context(settings):
        ax = retried().plot.utilisation()
    assert {text.get_fontsize() for text in (*ax.get_xticklabels(), *ax.get_legend().get_texts())} == {7}
    assert (to_hex(ax.lines[0].get_color()), ax.lines[0].get_linewidth()) == ("#ff0000", 3)
    assert ax.spines.top.get_visible()
    assert not ax.get_xgridlines()[0].get_visible()


def test_plots_describe_themselves_and_other_figures_go_by_their_labels():
    left, right = wb.views.axes(1, 2, xlabel="load", ylabel="wait (s)")
    retried().plot.timeline("big", ax=left)
    right.plot([1, 2], label="1.34")
    wb.views.legend(right)
    first, second = alt_text(left.figure).split(" Panel 2: ")
    assert "default/big, bound at" in first
    assert second == "A plot of wait (s) against load. Legend: 1.34."
    wb.views.alt(left.figure, "Mine.")
    assert left.figure._repr_mimebundle_()[1] == {"alt": "Mine."}


def test_a_picture_for_a_phone_leaves_the_figure_as_it_was():
    left, right = wb.views.axes(1, 2, sharey=True)
    height, width, _ = pyplot.imread(io.BytesIO(for_phone(left.figure))).shape
    assert width <= 730 < height
    assert (left.figure.get_figwidth(), right.get_subplotspec().colspan.start) == (11, 1)
    assert len(pyplot.get_fignums()) == 1


def test_a_table_has_units_plain_headings_and_whole_counts():
    values = {"pods": [4179.0], "wait_max": pd.Series([MoreThan(177.25)], dtype=object), "busy": [0.1126], "x": [None]}
    assert wb.views.table(pd.DataFrame(values)).iloc[0].to_dict() == {
        "pods": "4,179",
        "longest wait (s)": "more than 177",
        "scheduler's busy share": "11.3%",
        "x": "\N{EN DASH}",
    }


def test_a_timeline_of_many_pods_names_each_event_once():
    run = wb.simulate(wb.workloads.batch_cluster(2, 1.5, 0.02, sizes={16: 1}, runtime="10s"), "1.32")
    names = [each.get_text() for each in run.plot.timeline().texts]
    assert sorted(names) == ["AssignedPodDelete", "BackoffComplete"]
