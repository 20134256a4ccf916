"""The trials of a tuning, and their Pareto front."""

import io
from collections.abc import Callable
from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from workbench.analysis.words import describe, figure
from workbench.views.figures import alt
from workbench.views.style import MUTED, colours, ink, label, legend, prepare

_SIZE = (8.0, 4.0)


def plot_front(trials: pd.DataFrame, x: str, y: str, *, confirmed: bool, ax: Axes | None = None) -> Axes:
    """The first trial is today's policy."""
    ax = prepare(ax, _SIZE[1])
    label(ax, describe(x).label, describe(y).label)
    ax.set_title("Settings tried, as measured in the search" if len(trials) else "There was nothing to search for")
    if trials.empty:
        return ax

    palette = 5 * colours()

    def mark(rows: pd.DataFrame, name: str, **style: object) -> None:
        if len(rows):
            ax.plot(rows[x], rows[y], label=name, **{"linestyle": "none", "marker": "o", "markersize": 5, **style})  # type: ignore[arg-type]

    mark(trials[~trials.within_limits], "breaks a limit", color=MUTED, markerfacecolor="none", alpha=0.6)
    mark(trials[trials.within_limits], "within the limits", color=palette[0])
    steps = "steps-pre" if describe(x).more_is_better else "steps-post"
    front = trials[trials.on_front].sort_values(x)
    mark(front, "Pareto front", color=palette[4], linestyle="-", drawstyle=steps, markersize=9, zorder=1.9)
    mark(trials[:1], "today", color=ink(), marker="*", markersize=14)
    chosen = trials[trials.candidate]
    name = fill(
        f"{'confirmed' if confirmed else 'not confirmed'}: {''.join(chosen.setting)}", 30, break_long_words=False
    )
    mark(
        chosen, name, color=palette[2 if confirmed else 1], marker="D", markersize=9, markeredgecolor=ax.get_facecolor()
    )
    for values, axis, set_scale in ((trials[x], ax.xaxis, ax.set_xscale), (trials[y], ax.yaxis, ax.set_yscale)):
        if 0 < 8 * values.min() < values.max():
            set_scale("log")
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if values.max() < 300 * values.min() else (1,)))
            axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value)))
            axis.set_minor_formatter(NullFormatter())
    legend(ax)
    marked = [
        f"{row['setting']} is at {figure(row[y])} and {figure(row[x])}."
        for _, row in pd.concat([trials[:1], chosen]).iterrows()
    ]
    alt(ax, " ".join([f"The {describe(y).label} against the {describe(x).label} of {len(trials)} settings.", *marked]))
    return ax


def front_as_png(plot: Callable[[Axes], Axes]) -> bytes:
    """Draw on a figure of its own, which needs no display and does not show up in a notebook."""
    picture = Figure(figsize=_SIZE, layout="constrained")
    plot(picture.subplots())
    png = io.BytesIO()
    picture.savefig(png, format="png", dpi=130)
    return png.getvalue()
