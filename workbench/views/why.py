"""Where waits went, and which wake-ups were of use, drawn."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workbench.analysis.pods import class_name, numbers
from workbench.analysis.why import WORDS, span
from workbench.views import figures, style, timeline

_COLOURS = {
    "ignored": "#E4E4E4",
    "unseen": "#555555",
    "quota": "#8C6D31",
    "order": "#7B4FA3",
    "gated": style.QUEUE_COLOURS["gated"],
    "no_room": "#BDBDBD",
    "held": "#F0E442",
    "asleep": style.QUEUE_COLOURS["unschedulable"],
    "backoff": style.QUEUE_COLOURS["backoff"],
    "behind": style.QUEUE_COLOURS["active"],
    "cycle": "#000000",
    "permit": "#56B4E9",
    "binding": style.QUEUE_COLOURS["in_flight"],
}
_ROOMS = {"free": ("room existed", "#009E73"), "held": ("room held for another", "#C9B800")}
_VISIBLE = 0.002  # of the longest bar

_USELESS, _USEFUL = style.QUEUE_COLOURS["unschedulable"], style.QUEUE_COLOURS["running"]


def draw_causes(means: pd.DataFrame, title: str, ax: Axes | None, *, share: bool) -> Axes:
    ax = style.prepare(ax, height=max(2.4, 1.0 + 0.4 * len(means)))
    widths = means[list(WORDS)]
    if share:
        widths = widths.div(means.wait, axis=0).fillna(0)
        ax.set_xticks(np.linspace(0, 1, 5))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    rows, left, longest = np.arange(len(means)), np.zeros(len(means)), widths.sum(axis=1).max() or 1
    entries: dict[str, Artist] = {}
    for cause, words in WORDS.items():
        ax.barh(rows, numbers(widths[cause]), 0.62, left, color=_COLOURS[cause], linewidth=0)
        left = left + numbers(widths[cause])
        if widths[cause].max() > _VISIBLE * longest:
            entries[words] = Patch(color=_COLOURS[cause])
    for row, wait in enumerate(means.wait):
        ax.annotate(
            span(wait), (left[row], row), (4, 0), textcoords="offset points", va="center", fontsize=style.note_size()
        )
    ax.set_xlim(0, 1.25 * longest)
    style.name_rows(ax, [class_name(name) for name in means.index])
    style.label(ax, "share of the wait, and the mean wait" if share else "mean wait (s)", title)
    style.legend(ax, entries)
    main = means[list(WORDS)].idxmax(axis=1).map(WORDS)
    bars = [
        f"{class_name(name)}: {span(wait)} ({words})"
        for name, wait, words in zip(means.index, means.wait, main, strict=True)
    ]
    figures.alt(ax, f"The mean wait, split by cause. Each bar and its largest part: {figures.listed(bars)}.")
    return ax


def draw_chances(chances: pd.DataFrame, ax: Axes) -> Axes:
    """Shade a pod's timeline where there was room, and name the pods that took it."""
    window, box = ax.get_xlim(), ax.get_legend()
    shown = chances[(chances.end >= window[0]) & (chances.start <= window[1])]
    entries = (
        {text.get_text(): mark for text, mark in zip(box.get_texts(), box.legend_handles, strict=True) if mark}
        if box
        else {}
    )
    for room, (words, colour) in _ROOMS.items():
        if len(spans := shown[shown.room == room]):
            x = spans[["start", "end", "end", "start"]].to_numpy()
            corners = list(np.dstack([x, np.broadcast_to([0, 0, 1, 1], x.shape)]))
            # The outline keeps a span of milliseconds visible.
            bands = PolyCollection(corners, color=colour, alpha=0.25, linewidth=0.8, zorder=0.6)
            bands.set_transform(ax.get_xaxis_transform())
            ax.add_collection(bands, autolim=False)
            entries[words] = Patch(color=colour, alpha=0.25)
    lost = shown[shown.taken_by.notna() & (shown.end <= window[1])]
    if len(lost):
        ax.set_ylim(top=-1.3)
        marks = ax.plot(lost.end, [-0.75] * len(lost), "D", color=style.ink(), markersize=3, linestyle="")
        entries["room taken by"] = marks[0]
        timeline.name_points(ax, lost.taken_by.str.removeprefix("default/"), lost.end, -0.75, rise=5)
    style.legend(ax, entries, title=box.get_title().get_text() if box else None)
    return ax


def plot_wakeups(table: pd.DataFrame, *, rows: int = 12, ax: Axes | None = None) -> Axes:
    """Draw the first ``rows`` of a table from `wakeups`: those with the most useless wake-ups."""
    table = table.head(rows)
    ax = style.prepare(ax, height=max(2.4, 1.0 + 0.3 * len(table)))
    places = range(len(table))
    ax.barh(places, table.useless, 0.62, color=_USELESS)
    ax.barh(places, table.wakeups - table.useless, 0.62, table.useless, color=_USEFUL)
    for row, total, share in zip(places, table.wakeups, table.share, strict=True):
        ax.annotate(
            f"{share:.0%}", (total, row), (4, 0), textcoords="offset points", va="center", fontsize=style.note_size()
        )
    ax.set_xlim(0, 1.25 * max(table.wakeups, default=1))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    names = [f"{plugin.replace(',', ', ')}: {event}" for plugin, event in zip(table.plugin, table.event, strict=True)]
    style.name_rows(ax, names)
    style.label(ax, "wake-ups, and the share that were useless")
    style.legend(ax, {"useless": Patch(color=_USELESS), "useful": Patch(color=_USEFUL)})
    bars = [f"{name}, {row.useless:,} of {row.wakeups:,}" for name, row in zip(names, table.itertuples(), strict=True)]
    figures.alt(ax, f"Useless wake-ups, by plugin and event: {figures.listed(bars)}.")
    return ax
