"""A model's run beside the real one."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from workbench.analysis.levels import changes, level
from workbench.analysis.pods import left_at, numbers, waits
from workbench.model.tables import Tables
from workbench.views import figures, style

SIDE_COLOURS = {"model": style.COLOURS[0], "real": style.COLOURS[1]}
_MARKS = {"failed": "|", "scheduled": "o"}


def draw_comparison(model: Tables, real: Tables, pods: pd.DataFrame) -> Any:
    heights = [2.2, 0.6 + 0.3 * len(pods)]
    panels = style.axes(2, size=style.size_for(sum(heights)), height_ratios=heights, sharex=True)
    _pending(panels[0], model, real)
    _attempts(panels[1], model, real, pods)
    panels[0].set_xlabel("")
    figures.alt(panels[0], "Pending pods over time, in the model and on the real scheduler.")
    parted = f"{pods.differs.notna().sum()} of the {len(pods)} shown"
    figures.alt(panels[1], f"Each pod's attempts in both runs, which part on {parted}.")
    return panels


def _pending(ax: Axes, model: Tables, real: Tables) -> None:
    """How many pods were waiting, in each run."""
    for (side, colour), run, width in zip(SIDE_COLOURS.items(), (model, real), (2.6, 1.3), strict=True):
        pods = waits(run)
        start, end = numbers(pods.created), left_at(pods)
        times = changes(start, end, (0.0, run.end))
        ax.step(times, level(start, end, times), where="post", color=colour, linestyle="-", linewidth=width, label=side)
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="y", integer=True)
    style.label(ax, y="pending pods")
    style.time_axis(ax, 0, max(model.end, real.end))
    style.legend(ax)


def _attempts(ax: Axes, model: Tables, real: Tables, pods: pd.DataFrame) -> None:
    """Each of these pods' attempts, the model's above the real ones, with a cross where they part."""
    for (side, colour), run, shift in zip(SIDE_COLOURS.items(), (model, real), (-0.19, 0.19), strict=True):
        rows = {uid: row + shift for row, uid in enumerate(pods[f"{side}_uid"]) if pd.notna(uid)}
        shown = waits(run).query("uid in @rows")
        ax.hlines(shown.uid.map(rows), shown.created, shown.created + shown.wait, colour, linewidth=0.6)
        tried = run.attempts[run.attempts.uid.isin(rows)]
        for marker, some in zip(
            _MARKS.values(), (tried.result != "scheduled", tried.result == "scheduled"), strict=True
        ):
            ax.plot(tried.time[some], tried.uid[some].map(rows), marker, color=colour, linestyle="", markersize=5)
    ax.plot(pods.time.astype(float), range(len(pods)), "x", color=style.ink(), linestyle="", markersize=6)
    style.name_rows(ax, [name.removeprefix("default/") for name in pods.pod])
    style.time_axis(ax, 0, max(model.end, real.end))
    marks = {**_MARKS, "they part": "x"}
    style.legend(
        ax, {name: Line2D([], [], marker=mark, color=style.ink(), linestyle="") for name, mark in marks.items()}
    )
