"""Pods' ways through the queues, drawn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.text import Annotation

from workbench.analysis.levels import Window
from workbench.analysis.queues import POPPED_EARLY, REQUEUED
from workbench.analysis.words import figure
from workbench.model.units import counted
from workbench.views import figures, layout, style

MOST_PODS = 60

_LANES = ("running", "in_flight", "active", "backoff", "unschedulable", "gated")
_ATTEMPTS = {"scheduled": ("bound", "o"), "unschedulable": ("rejected", "x"), "error": ("error", "s")}
_BAR = 0.17
_MOST_NOTES = 40
_NARROWEST = 160  # points: the plot of a figure that is one column wide
_MOST_MARKED = 40
_MOST_NAMED_ROWS = 4  # with more, names would hide the next row, so each event is named once


def place_name(place: str) -> str:
    return place.replace("_", " ")


def pending_span(stories: pd.DataFrame) -> Window:
    """From the first creation to the last bind, with a margin."""
    pending = stories[stories.place != "running"]
    first, last = (pending.start.min(), pending.end.max()) if len(pending) else (0, 0)
    margin = (last - first) or 1
    return max(0.0, float(first - 0.02 * margin)), float(last + 0.08 * margin)


def draw(
    stories: pd.DataFrame, names: pd.Series, window: Window, marks: Mapping[float, str], ax: Axes | None, *, lanes: bool
) -> Axes:
    """Draw the rows of `story`: with a lane for each place, or else with a row for each pod."""
    if lanes:
        rows = [place for place in _LANES if place != "gated" or (stories.place == place).any()]
        titles, key = [place_name(place) for place in rows], stories.place
    else:
        rows = stories.uid.unique().tolist()
        titles, key = [names[uid].removeprefix("default/") for uid in rows], stories.uid
    stays = stories.assign(y=pd.Index(rows).get_indexer(key), woken=_woken(stories))
    stays = stays[(stays.end >= window[0]) & (stays.start <= window[1])]

    ax = style.prepare(ax, height=max(2.2, 0.9 + 0.44 * len(rows)))
    style.name_rows(ax, titles)
    style.time_axis(ax, *window)
    # Hundreds of markers would hide the stays, so a pod that is tried so often has them only at the end of its way.
    crowded = (stays.place == "in_flight").groupby(stays.uid).transform("sum") > _MOST_MARKED
    marked = stays[~crowded | (stays.groupby("uid").cumcount(ascending=False) < 4)]
    bars = _draw_stays(ax, stays, outlined=~crowded | lanes)
    if lanes:
        _draw_links(ax, marked)
    points = _draw_points(ax, marked) | _draw_rug(ax, stays[crowded & (stays.place == "in_flight") & (not lanes)])
    woken = marked[marked.woken & (marked.start >= window[0])]
    _name_events(ax, woken if lanes or len(rows) <= _MOST_NAMED_ROWS else woken.drop_duplicates("event", keep="last"))
    _draw_marks(ax, marks, window)
    title = names[stories.uid.iloc[0]] if lanes and len(stories) else None
    style.legend(ax, points if lanes else {**bars, **points}, title=title)
    figures.alt(ax, _in_words(stories, names))
    return ax


def _in_words(stories: pd.DataFrame, names: pd.Series) -> str:
    ways = []
    for uid, stays in stories.groupby("uid", sort=False):
        attempts = counted(int((stays.place == "in_flight").sum()), "attempt")
        bound = stays.start[stays.place == "running"]
        fate = f"bound at {figure(bound.iloc[0])} s" if len(bound) else "not bound"
        ways.append(f"{names[uid]}, {fate} after {attempts}")
    return f"A timeline of stays in the scheduler's queues: {figures.listed(ways)}."


def _woken(stories: pd.DataFrame) -> pd.Series:
    """The stays that an event began, but for a pod's first and for its return from an attempt."""
    return ~stories.event.isin(["", REQUEUED]) & stories.uid.duplicated()


def _draw_stays(ax: Axes, stays: pd.DataFrame, outlined: pd.Series) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    # Brief stays go on top, and their outline keeps them visible at any scale.
    for place in ("running", "gated", "unschedulable", "backoff", "active", "in_flight"):
        here, colour = stays[stays.place == place], style.QUEUE_COLOURS[place]
        if len(here):
            x = here[["start", "end", "end", "start"]].to_numpy()
            y = here.y.to_numpy()[:, None] + [-_BAR, -_BAR, _BAR, _BAR]
            outline = 0.8 * outlined[here.index].to_numpy(dtype=float)
            shapes = PolyCollection(list(np.dstack([x, y])), color=colour, linewidth=outline, antialiased=outline > 0)
            ax.add_collection(shapes, autolim=False)
            entries[place_name(place)] = Patch(color=colour)
    return dict(reversed(entries.items()))


def _draw_links(ax: Axes, stays: pd.DataFrame) -> None:
    after = stays.uid.duplicated()
    ax.vlines(stays.start[after], stays.y.shift()[after], stays.y[after], color="#B0B0B0", linewidth=0.6, zorder=0.8)


def _draw_points(ax: Axes, stays: pd.DataFrame) -> dict[str, Artist]:
    look: dict[str, Any] = {"linestyle": "", "color": style.ink(), "markersize": 5, "markeredgewidth": 1}
    entries: dict[str, Artist] = {}
    for result, (name, marker) in _ATTEMPTS.items():
        if len(ended := stays[stays.result == result]):
            entries[name] = ax.plot(ended.end, ended.y, marker=marker, markerfacecolor=ax.get_facecolor(), **look)[0]
    if len(woken := stays[stays.woken]):
        entries["moved by an event"] = ax.plot(woken.start, woken.y - _BAR, marker=7, **look)[0]
    return entries


def _draw_rug(ax: Axes, attempts: pd.DataFrame) -> dict[str, Artist]:
    if attempts.empty:
        return {}
    look: dict[str, Any] = {"linestyle": "", "marker": 3, "markersize": 3, "markeredgewidth": 0.4, "color": style.ink()}
    return {"one of many attempts": ax.plot(attempts.start, attempts.y + _BAR, **look)[0]}


def _name_events(ax: Axes, woken: pd.DataFrame) -> None:
    """Where there is no room for all: the last, which often ends the wait, then each new one."""
    for y, row in woken.groupby("y"):
        causes = row[row.event != POPPED_EARLY]
        ranked = pd.concat([causes.tail(1), row.drop_duplicates("event"), row]).drop_duplicates(["start", "event"])
        name_points(ax, ranked.event, ranked.start, y - _BAR, rise=7)


def name_points(ax: Axes, names: pd.Series, times: pd.Series, y: float, *, rise: float) -> None:
    """Name as many as there is room for when the figure is drawn, the first ones first."""
    for name, time in zip(names.head(_MOST_NOTES), times, strict=False):
        _write(ax, name, (time, y), "data", rise).set_gid(layout.NOTE)


def _draw_marks(ax: Axes, marks: Mapping[float, str], window: Window) -> None:
    taken: list[list[Window]] = []
    for time, text in sorted(marks.items()):
        if window[0] <= time <= window[1]:
            width = (len(text) + 2) * 0.6 * style.note_size() / _NARROWEST * (window[1] - window[0])
            leftwards = time + width > window[1] and time - window[0] > window[1] - time
            left, right = (time - width, time) if leftwards else (time, time + width)
            # A mark goes on the first line that has room for it, however narrow the figure is made.
            free = [all(right < start or end < left for start, end in spans) for spans in taken]
            if not any(free):
                taken.append([])
            line = [*free, True].index(True)
            taken[line].append((left, right))
            ax.axvline(time, color=style.ink(), linestyle=":", linewidth=1)
            note = _write(ax, text, (time, 1), ax.get_xaxis_transform(), -(style.note_size() + 1.5) * (line + 1))
            note.set(ha="right" if leftwards else "left", x=-2 if leftwards else 2)
    ax.set_ylim(top=-0.7 - 0.4 * len(taken))


def _write(ax: Axes, text: str, at: tuple[float, float], coordinates: Any, rise: float) -> Annotation:
    note = ax.annotate(text, at, (1, rise), xycoords=coordinates, textcoords="offset points")
    note.set(fontsize=style.note_size(), color=style.ink(), parse_math=False, in_layout=False)
    note.set_bbox({"facecolor": ax.get_facecolor(), "edgecolor": "none", "alpha": 0.8, "pad": 0.5})
    return note
