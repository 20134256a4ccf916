"""The plots of one run."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from workbench.analysis import occupancy, queues
from workbench.analysis.censored import Survival
from workbench.analysis.levels import Curves, Window, moments, sampled
from workbench.analysis.pods import (
    Array,
    By,
    class_name,
    class_title,
    classes,
    numbers,
    seconds,
    suggest_key,
    waits,
)
from workbench.analysis.replications import known
from workbench.analysis.tenants import Shares
from workbench.analysis.words import figure
from workbench.model.errors import InputError
from workbench.model.tables import Tables
from workbench.model.units import Duration
from workbench.views import figures, style, timeline

_MOST_STEPS = 1500
_BINS = 400
_MOST_NAMED = 12
_MOST_TENANTS = 6
_SHORTEST_WAIT = 1e-3


class RunPlots:
    """``run.plot``. Each plot draws on the Axes that it is given, or on a new one, and returns it.

    ``start`` and ``end`` pick a span of the run. ``by`` is as in `Run.measures`.
    """

    def __init__(self, run: Tables) -> None:
        self._run = run

    def __repr__(self) -> str:
        return "RunPlots(queue_depth, shares, timeline, utilisation, waits)"

    def queue_depth(
        self, *, by: By | None = None, start: Duration = 0, end: Duration | None = None, ax: Axes | None = None
    ) -> Axes:
        """The pending pods over time, stacked by queue or, with ``by``, by class."""
        window = self._window(start, end)
        depths, note = steps(queues.depths(self._run, by), window, self._run.end)
        ax = style.prepare(ax)
        entries: dict[str, Artist] = {}
        below = np.zeros(len(depths))
        for name, colour in zip(depths.columns, cycle(style.colours())):
            above = below + numbers(depths[name])
            colour = style.QUEUE_COLOURS[name] if by is None else colour
            band = ax.fill_between(depths.index, below, above, step="post", color=colour, linewidth=0)
            if by is not None or name != "gated" or depths[name].any():
                entries[timeline.place_name(name) if by is None else class_name(name)] = band
            below = above
        ax.set_ylim(0, max(below.max() * 1.05, 1, ax.get_ylim()[1]))
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        style.label(ax, y=f"pending pods{note}")
        style.time_axis(ax, *window)
        entries = {**_first_few(dict(reversed(entries.items()))), **style.labelled(ax)}
        style.legend(ax, entries, title=None if by is None else class_title(by))
        stacked = f"stacked by {'queue' if by is None else class_title(by)}: {figures.listed(list(entries))}"
        figures.alt(ax, f"Pending pods over time, {stacked}. The peak is {below.max():,.0f}.")
        return ax

    def utilisation(
        self, *resources: str, start: Duration = 0, end: Duration | None = None, ax: Axes | None = None
    ) -> Axes:
        """The share of each resource that bound pods request. The default is all that any pod requests."""
        window = self._window(start, end)
        shares, note = steps(occupancy.utilisation(self._run), window, self._run.end)
        for name in resources:
            if name not in shares:
                raise InputError(f"no pod requests a resource {name!r}{suggest_key(name, list(shares.columns))}")
        ax = style.prepare(ax)
        names = resources or [name for name in shares if name != "pods" and shares[name].notna().any()]
        lines = {name: ax.step(shares.index, shares[name], where="post")[0] for name in names}
        ax.set_ylim(0, max(1.02, np.nanmax(shares[list(names)].to_numpy(), initial=0) * 1.02))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        style.label(ax, y=f"share requested{note}")
        style.time_axis(ax, *window)
        style.legend(ax, {**lines, **style.labelled(ax)})
        peaks = [f"{name} {shares[name].fillna(0).max():.0%}" for name in names]
        figures.alt(ax, f"The share of each resource that is requested, over time. Peaks: {figures.listed(peaks)}.")
        return ax

    def shares(
        self,
        *tenants: str,
        by: str = "tenant",
        start: Duration = 0,
        end: Duration | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Each tenant's dominant share over time, and dashed, its entitlement. The default is the six largest."""
        window = self._window(start, end)
        shares = Shares(self._run, (0.0, self._run.end), by)
        largest = shares.names[np.sort(np.argsort(-shares.mean(shares.entitled), kind="stable")[:_MOST_TENANTS])]
        names = [known(by, name, list(shares.names)) for name in tenants] or list(largest)
        frame = shares.frame()
        curves, note = steps(frame.loc[:, frame.columns.isin(names, level=1)], window, self._run.end, _BINS)
        ax = style.prepare(ax)
        entries: dict[str, Artist] = {}
        for name, colour in zip(names, cycle(style.colours())):
            (entries[name],) = ax.step(curves.index, curves["share", name], "-", where="post", color=colour)
            ax.step(curves.index, curves["entitlement", name], "--", where="post", color=colour, linewidth=0.9)
        ax.set_ylim(0, 1.02)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        style.label(ax, y=f"dominant share{note}")
        style.time_axis(ax, *window)
        dashed = Line2D([], [], linestyle="--", color=style.ink(), linewidth=0.9)
        style.legend(ax, {**entries, "(entitlement)": dashed, **style.labelled(ax)}, title=by)
        peaks = [f"{name} {curves['share', name].max():.0%}" for name in names]
        figures.alt(ax, f"Each {by}'s share over time, against its entitlement. Peaks: {figures.listed(peaks)}.")
        return ax

    def waits(self, *, by: By | None = None, warmup: Duration = 0, label: str = "", ax: Axes | None = None) -> Axes:
        """The share of pods still waiting after each length of time, on logarithmic axes.

        A curve that ends in an arrowhead ends in a pod that was never bound. To compare runs, draw each on the
        same ``ax`` with its own ``label``.
        """
        pods = waits(self._run)
        pods = pods[pods.created >= seconds("warmup", warmup)]
        groups: Mapping[Hashable, Array] = {"": np.ones(len(pods), bool)} if by is None else classes(pods, by)
        ax = style.prepare(ax)
        for name, members in groups.items():
            if members.any():
                curve = Survival(numbers(pods.wait)[members], pods.bound.isna().to_numpy()[members])
                _draw_survival(ax, curve, ", ".join(filter(None, [label, class_name(name)])))
        ax.set(xscale="log", yscale="log")
        curves = [line for line in ax.lines if line.get_gid() == "waits"]
        ax.set_ylim(min([0.01, *(np.asarray(line.get_ydata())[-2] / 1.5 for line in curves)]), 1.2)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.10g}%"))
        ax.minorticks_off()
        style.label(ax, "wait (s)", "share of pods still waiting")
        named = {str(line.get_label()): line for line in curves if line.get_label()}
        style.legend(ax, _first_few(named), title=None if by is None else class_title(by))
        ends = [f"{line.get_label()} {figure(np.asarray(line.get_xdata())[-1])} s".strip() for line in curves]
        longest = f" The longest wait: {figures.listed(ends)}." if ends else ""
        figures.alt(ax, f"The share of pods still waiting after each length of time.{longest}")
        return ax

    def timeline(
        self,
        pods: str | int | Sequence[str | int] | None = None,
        *,
        start: Duration | None = None,
        end: Duration | None = None,
        marks: Mapping[Duration, str] | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The way of one or several pods through the queues, with their attempts and the events that woke them.

        Parameters
        ----------
        pods
            One name or uid, drawn with a lane for each queue; or a list, drawn with a row for each pod.
            The default is the ten pods that waited longest.
        start, end
            The default is the time for which these pods were pending.
        marks
            Moments to point out, such as ``{"1.5s": "node added"}``: the tables hold no event that woke nobody.
        """
        chosen = waits(self._run).nlargest(10, "wait").uid.sort_values().tolist() if pods is None else pods
        names: list[Any] = [chosen] if isinstance(chosen, str | int | np.integer) else list(chosen)
        if not 0 < len(names) <= timeline.MOST_PODS:
            raise InputError(f"pods: a timeline draws 1 to {timeline.MOST_PODS} pods, not {len(names)}")
        stories = pd.concat([queues.story(self._run, name) for name in dict.fromkeys(names)], ignore_index=True)
        first, last = timeline.pending_span(stories)
        window = self._window(first if start is None else start, end, last)
        marked = {seconds("marks", time): str(text) for time, text in (marks or {}).items()}
        titles = self._run.pods.set_index("uid").pod
        return timeline.draw(stories, titles, window, marked, ax, lanes=isinstance(chosen, str | int | np.integer))

    def _window(self, start: Duration, end: Duration | None, default_end: float = 0) -> Window:
        first = seconds("start", start)
        if end is None:
            return first, next(last for last in (default_end, self._run.end, first + 1) if last > first)
        if (last := seconds("end", end)) <= first:
            raise InputError(f"end: {last:g} s is not after the start, at {first:g} s")
        return first, last


def _first_few(entries: Mapping[str, Artist]) -> Mapping[str, Artist]:
    """A longer legend would be taller than its figure."""
    if len(entries) <= _MOST_NAMED:
        return entries
    first = dict(list(entries.items())[: _MOST_NAMED - 1])
    return {**first, f"and {len(entries) - len(first)} more": Patch(visible=False)}


def steps(curves: Curves, window: Window, end: float, most: int = _MOST_STEPS) -> tuple[pd.DataFrame, str]:
    """The window's part of curves that stop at ``end``. More steps than pixels are averaged, and the note says so."""
    first, last = np.clip(window, 0.0, end)
    edges = moments(curves, (first, last))
    if len(edges) <= most or first == last:
        return sampled(curves, edges), ""
    bins = np.linspace(first, last, _BINS + 1)
    means = {}
    for name, curve in curves.items():
        times = np.append(curve.index, end).clip(first, last)
        area = np.cumsum(np.nan_to_num(numbers(curve)) * np.diff(times))
        means[name] = np.diff(np.interp(bins, times, np.insert(area, 0, 0))) / np.diff(bins)
    frame = pd.DataFrame(means, index=bins[:-1]).reindex(bins, method="ffill")
    return frame, f"\n(mean over {float(f'{bins[1] - bins[0]:.2g}'):g} s)"


def _draw_survival(ax: Axes, curve: Survival, name: str) -> None:
    times = np.maximum([0, *curve.values], _SHORTEST_WAIT)
    # The gid tells the curves of this and earlier calls from whatever else is on the Axes.
    (line,) = ax.step(times, [1, *curve.shares], where="post", gid="waits")
    line.set_label(name)
    if curve.shares[-1] > 0:
        ax.plot(times[-1], curve.shares[-1], ">", color=line.get_color(), linestyle="", markersize=6)
