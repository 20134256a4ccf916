"""The plots of an experiment."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import Interval
from workbench.analysis.pods import ALL, class_name
from workbench.analysis.replications import CONTROL, Replications, class_in_words
from workbench.analysis.words import describe
from workbench.views import style

Points = dict[str, tuple[Interval, bool]]
"""For each policy: a point with its line, and whether it rests on lower bounds."""

_DAGGER, _TIMES = "\N{DAGGER}", "\N{MULTIPLICATION SIGN}"
_MARKERS = "osD^vPX"
# Where to put ticks within each power of ten, by the ratio of the axis's ends.
_LOG_TICKS = {2.2: (1, 1.1, 1.25, 1.5, 2, 3, 4, 5, 6, 7, 8, 9), 12: (1, 1.5, 2, 3, 5, 7), 300: (1, 2, 5), np.inf: (1,)}


class ExperimentPlots:
    """``experiment.plot``. Each plot draws on the Axes that it is given, or on a new one, and returns it.

    A dagger marks a policy that no real scheduler accepts. A hollow point rests on lower bounds.
    ``group`` picks one class of pods.
    """

    def __init__(self, experiment: Replications) -> None:
        self._of = experiment

    def __repr__(self) -> str:
        return "ExperimentPlots(forest, means, pareto)"

    def forest(
        self,
        measure: str = "wait_mean",
        *,
        group: Hashable | list[Hashable] = None,
        baseline: str = "",
        relative: bool = True,
        ax: Axes | None = None,
    ) -> Axes:
        """Each policy's paired ratio to the baseline, with its confidence interval.

        ``group`` may be a list of classes, such as ``experiment.groups``. The plot shows differences in place of
        ratios if ``relative`` is false, or if the measure is zero somewhere.
        """
        groups = group if isinstance(group, list) else [group]
        tables = {each: self._of.differences(measure, group=each, baseline=baseline) for each in groups}
        relative = relative and all(rows.ratio[rows.pairs > 0].notna().all() for rows in tables.values())
        columns = ["ratio", "ratio_low", "ratio_high"] if relative else ["difference", "low", "high"]
        baseline = str(baseline) or self._of.baseline
        # The control is not compared with another baseline. It keeps a row only to line up with a plot beside this.
        shares_rows = ax is not None and len(ax.get_shared_y_axes().get_siblings(ax)) > 1
        with_control = shares_rows or baseline in (self._of.baseline, CONTROL)
        names = [name for name in self._of.unreal if name != CONTROL or with_control]
        blank = dict.fromkeys(names, (Interval(np.nan, np.nan, np.nan), False))
        blank[baseline] = Interval(int(relative), np.nan, np.nan), False
        points = {
            each: blank | {name: (Interval(*row[columns]), row.bounded > 0) for name, row in rows.iterrows()}
            for each, rows in tables.items()
        }
        ax = self._rows(points, ax)
        ax.axvline(int(relative), color=style.INK, linewidth=0.8, zorder=1)
        what, against = describe(measure), self._name(baseline)
        if relative:
            _log_x(ax, _TIMES)
        kind = f"{what.words}, as a ratio to" if relative else f"{what.label}, as a difference from"
        style.label(ax, f"{kind} {against}\n{self._footnote(group)}")
        return ax

    def means(
        self,
        measure: str = "wait_mean",
        *,
        group: Hashable | list[Hashable] = None,
        log: bool = False,
        ax: Axes | None = None,
    ) -> Axes:
        """Each policy's mean over the seeds, on a line from its lowest seed to its highest.

        ``group`` may be a list of classes. Much of that range is the workload's and is common to all policies,
        so the lines may overlap where `forest` shows a clear effect.
        """
        groups = group if isinstance(group, list) else [group]
        ax = self._rows({each: self._means(measure, each) for each in groups}, ax)
        if log:
            _log_x(ax)
        elif ax.dataLim.x0 >= 0:
            ax.set_xlim(left=0)
        style.label(ax, f"{describe(measure).label}\n{self._footnote(group, 'mean and range')}")
        return ax

    def pareto(
        self,
        x: str = "attempts_per_bind",
        y: str = "wait_mean",
        *,
        group: Hashable = None,
        maximise: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The policies' means on two measures, with the Pareto front joined up and the baseline starred.

        The bars say how sure each point's place is against the baseline: they are the intervals of `forest`.
        """
        points = self._of.pareto(x, y, group=group, maximise=maximise)
        across, up = self._beside_baseline(x, group), self._beside_baseline(y, group)
        ax = style.prepare(ax, height=4.4)
        front = points[points.on_front][[x, y]].astype(float).sort_values(x)
        entries: dict[str, Artist] = {
            "Pareto front": ax.plot(front[x], front[y], color=style.COLOURS[0], linestyle="-", marker="o")[0]
        }
        for name in across:
            (wide, cut_x), (tall, cut_y) = across[name], up[name]
            kind, look = self._kind(name, points)
            ax.plot(wide[1:], [tall.estimate] * 2, [wide.estimate] * 2, tall[1:], **_line(look["color"], 0.3))
            ax.plot(wide.estimate, tall.estimate, **look, **_face(cut_x or cut_y))
            entries.setdefault(kind, Line2D([], [], **look))
        self._name_points(ax, points[[x, y]].astype(float).dropna())
        bars = f"means, with {100 * self._of.confidence:g}% intervals against the baseline,"
        style.label(ax, f"{describe(x).label}\n{self._footnote(group, bars)}", describe(y).label)
        style.legend(ax, {**entries, **self._notes(any(cut for _, cut in [*across.values(), *up.values()]))})
        return ax

    def _kind(self, name: str, points: pd.DataFrame) -> tuple[str, dict[str, Any]]:
        if name == self._of.baseline:
            return "baseline", {
                "marker": "*",
                "markersize": 14,
                "color": style.COLOURS[1],
                "linestyle": "",
                "zorder": 4,
            }
        if name == CONTROL:
            return self._name(name), {"marker": "+", "color": style.COLOURS[1], "linestyle": ""}
        if points.on_front[name]:
            return "Pareto front", {"marker": "o", "color": style.COLOURS[0], "linestyle": ""}
        return "beaten on both", {"marker": "s", "markersize": 5, "color": style.MUTED, "linestyle": ""}

    def _name_points(self, ax: Axes, points: pd.DataFrame) -> None:
        """Write each name by its point, or as little above it as keeps it clear of points and names."""
        ax.margins(x=0.12, y=0.1)
        ax.autoscale_view()
        size = np.array([0.75 * ax.bbox.width, ax.bbox.height]) * 72 / ax.figure.dpi
        taken = [(x - 6, x + 1, y - 4) for x, y in ax.transLimits.transform(points.to_numpy()) * size]
        for name, at in points.sort_values(points.columns[-1]).iterrows():
            text = self._name(name)
            left, bottom = ax.transLimits.transform(at.to_numpy()) * size
            left, right, rise = left + 7, left + 7 + 5 * len(text), 4
            while any(left < end and begin < right and abs(bottom + rise - y) < 10 for begin, end, y in taken):
                rise += 2
            taken.append((left, right, bottom + rise))
            link: dict[str, Any] = {"arrowstyle": "-", "color": "#B0B0B0", "linewidth": 0.5, "relpos": (0, 0.3)}
            note = ax.annotate(text, tuple(at), (7, rise), textcoords="offset points", arrowprops=link)
            note.set(zorder=5, fontsize=8, color=style.INK, parse_math=False, in_layout=False)

    def _means(self, measure: str, group: Hashable) -> Points:
        return {
            name: (
                Interval(*values.astype(float).agg(["mean", "min", "max"])),
                any(isinstance(each, MoreThan) for each in values),
            )
            for name, values in self._of.values(measure, group=group).items()
        }

    def _beside_baseline(self, measure: str, group: Hashable) -> Points:
        rows = self._of.differences(measure, group=group).reindex(list(self._of.unreal))
        mean = rows["mean"].astype(float)
        low = (mean * rows.ratio_low / rows.ratio).fillna(mean + rows.low - rows.difference)
        high = (mean * rows.ratio_high / rows.ratio).fillna(mean + rows.high - rows.difference)
        return {
            name: (Interval(point.estimate, low[name], high[name]), bounded)
            for name, (point, bounded) in self._means(measure, group).items()
        }

    def _rows(self, points: dict[Any, Points], ax: Axes | None) -> Axes:
        """A row for each policy, and in it a point with its interval for each class."""
        policies, several = list(next(iter(points.values()))), len(points) > 1
        ax = style.prepare(ax, height=1.2 + len(policies) * (0.25 + 0.11 * len(points)))
        offsets = np.linspace(-0.4, 0.4, len(points) + 2)[1:-1]
        entries: dict[str, Artist] = {}
        for (group, row), offset, colour, marker in zip(points.items(), offsets, cycle(style.COLOURS), cycle(_MARKERS)):
            look: dict[str, Any] = {"marker": marker, "markersize": 5 if several else 6, "linestyle": ""}
            for y, (name, (interval, bounded)) in enumerate(row.items()):
                shade = style.MUTED if name == CONTROL and not several else colour
                ax.plot(interval[1:], [y + offset] * 2, **_line(shade))
                ax.plot(interval.estimate, y + offset, color=shade, **look, **_face(bounded))
            if several:
                entries[ALL if group is None else class_name(group)] = Line2D([], [], color=colour, **look)
        style.name_rows(ax, [self._name(name) for name in policies])
        notes = self._notes(any(bounded for row in points.values() for _, bounded in row.values()))
        style.legend(ax, {**entries, **notes}, title=self._of.by if several else None)
        return ax

    def _name(self, policy: str) -> str:
        if policy == CONTROL:
            return "control: other ties"
        return f"{policy} {_DAGGER}" if self._of.unreal[policy] else policy

    def _footnote(self, group: object, lines: str = "") -> str:
        whose = "" if group is None or isinstance(group, list) else f"{class_in_words(self._of.by, group)}; "
        seeds, lines = len(self._of.seeds), lines or f"paired {100 * self._of.confidence:g}% intervals"
        return whose + (f"{lines} over {seeds} seeds" if seeds > 1 else "one seed")

    def _notes(self, bounded: bool) -> dict[str, Artist]:
        notes: dict[str, Artist] = {}
        if bounded:
            notes["on lower bounds"] = Line2D([], [], marker="o", linestyle="", color=style.INK, **_face(True))
        if any(self._of.unreal.values()):
            notes["not a real setting"] = Line2D(
                [], [], marker=r"$\dagger$", linestyle="", color=style.INK, mew=0, ms=9
            )
        return notes


def _line(colour: str, alpha: float = 1) -> dict[str, Any]:
    return {"color": colour, "linestyle": "-", "linewidth": 1.4, "alpha": alpha}


def _face(hollow: bool) -> dict[str, Any]:
    return {"markerfacecolor": "white"} if hollow else {}


def _log_x(ax: Axes, prefix: str = "") -> None:
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high / low < 1.2:
        ax.set_xlim(low := low / 1.1, high := high * 1.1)
    steps = next(steps for span, steps in _LOG_TICKS.items() if high / low < span)
    ax.xaxis.set_major_locator(LogLocator(subs=steps))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{prefix}{value:,.10g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
