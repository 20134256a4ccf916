from itertools import combinations

import pytest
from analysis.handmade import replications
from matplotlib import pyplot

import workbench as wb
from workbench.views.contrasts import ExperimentPlots
from workbench.views.figures import alt_text

BASE = [10, 20, 40, 16]
VALUES = {
    "default": BASE,
    "control": [11, 19, 41, 15],
    "no pop, initial 10s": [5, 11, 19, 8],
    "twin": [10.2, 20, 39, 16],
    "slow": [100, 210, 390, wb.analysis.MoreThan(160)],
    "noisy": [20, 9, 70, 11],
}


def result():
    return replications(VALUES, attempts_per_bind=VALUES, unreal={"slow": ["backoff"]})


def test_a_map_tells_the_kinds_of_verdict_apart():
    ax = wb.views.verdict_map(wb.analysis.across({0.8: result()}), "load")
    assert [text.get_text() for text in ax.texts] == ["-49%", "none", "\N{MULTIPLICATION SIGN}10\nor more", "?"]
    assert len({patch.get_facecolor() for patch in ax.patches}) == 4
    assert ax.get_yticklabels()[2].get_text() == "slow \N{DAGGER}"
    assert wb.analysis.across({0.8: result()}).loc["slow", 0.8].sign == 1
    assert "twin at 0.8: no effect (" in alt_text(ax.figure)
    with pytest.raises(wb.InputError, match="a table of verdicts"):
        wb.views.verdict_map(result().table("wait_mean"))


@pytest.mark.parametrize("plot", ["forest", "means", "pareto"])
def test_at_a_columns_width_the_plot_keeps_its_room_and_no_words_collide(plot):
    with pyplot.rc_context({"figure.figsize": (3.3, 3), "font.size": 8, "lines.linewidth": 0.5}):
        ax = getattr(ExperimentPlots(result()), plot)()
        ax.figure.draw_without_rendering()
    assert ax.get_position().width > 0.5
    assert {line.get_linewidth() for line in ax.lines if line.get_linestyle() == "-"} <= {0.5, 0.8}
    low, high = ax.get_xlim()
    ticks = [text for text in ax.get_xticklabels() if low <= text.get_position()[0] <= high]
    boxes = [text.get_window_extent() for text in (*ticks, *ax.texts, *ax.get_legend().get_texts(), ax.xaxis.label)]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= ax.figure.bbox.width for box in boxes)
