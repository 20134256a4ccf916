"""The plots of an experiment."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, Locator, NullFormatter

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import Interval
from workbench.analysis.pods import ALL, class_name
from workbench.analysis.replications import CONTROL, DAGGER, Replications, class_in_words
from workbench.analysis.verdicts import Verdict
from workbench.analysis.words import describe, figure
from workbench.model.errors import InputError
from workbench.views import figures, style

Points = dict[str, tuple[Interval, bool]]
"""For each policy: a point with its line, and whether it rests on lower bounds."""

_TIMES = "\N{MULTIPLICATION SIGN}"
_MARKERS = "osD^vPX"
# Where ticks may stand within each power of ten, from the most to the fewest.
_LOG_TICKS = (
    (1, 1.1, 1.25, 1.5, 2, 3, 4, 5, 6, 7, 8, 9),
    (1, 1.25, 1.5, 2, 3, 4, 6, 8),
    (1, 1.5, 2, 3, 5, 7),
    (1, 2, 5),
    (1, 3),
)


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
        """Each policy's paired ratio to the baseline, with its confidence interval, over a band that is the margin.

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
        ax.axvline(int(relative), color=style.ink(), linewidth=0.8, zorder=1)
        what, against = describe(measure), self._name(baseline)
        if relative:
            margin = self._of.margin
            ax.axvspan(1 - margin, 1 + margin, color=style.MUTED, alpha=0.12, linewidth=0, zorder=0)
            _log_x(ax, _TIMES)
        kind = f"{what.words}, as a ratio to" if relative else f"{what.label}, as a difference from"
        style.label(ax, f"{kind} {against}\n{self._footnote(group)}")
        _describe(ax, f"{kind} {against}", points)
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
        points = {each: self._means(measure, each) for each in groups}
        ax = self._rows(points, ax)
        _describe(ax, f"{describe(measure).label}, with its range over the seeds", points)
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
        (line,) = ax.plot(front[x], front[y], **_line(style.MUTED, 0.6))
        entries: dict[str, Artist] = {}
        # Policies often lie on top of each other, so their names go in the legend and not beside them.
        looks = zip(cycle(style.colours()), cycle(_MARKERS))
        for name in across:
            (wide, cut_x), (tall, cut_y) = across[name], up[name]
            own = {self._of.baseline: (style.ink(), "*"), CONTROL: (style.MUTED, "+")}
            colour, marker = own.get(name) or next(looks)
            look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": _size(2 if marker == "*" else 1.2)}
            ax.plot(wide[1:], [tall.estimate] * 2, [wide.estimate] * 2, tall[1:], **_line(colour, 0.35))
            ax.plot(wide.estimate, tall.estimate, linestyle="", zorder=3, **look, **_face(cut_x or cut_y))
            entries[self._name(name)] = Line2D([], [], linestyle="", **look)
        bars = f"means, with {100 * self._of.confidence:g}% intervals against {self._of.baseline},"
        style.label(ax, f"{describe(x).label}\n{self._footnote(group, bars)}", describe(y).label)
        bounded = any(cut for _, cut in [*across.values(), *up.values()])
        style.legend(ax, {**entries, "Pareto front": line, **self._notes(bounded)})
        what = f"Each policy's {describe(y).words} against its {describe(x).words}"
        figures.alt(ax, f"{what}. On the Pareto front: {figures.listed(list(front.index))}.")
        return ax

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
        for (group, row), offset, colour, marker in zip(
            points.items(), offsets, cycle(style.colours()), cycle(_MARKERS)
        ):
            look: dict[str, Any] = {"marker": marker, "markersize": _size(0.8 if several else 1), "linestyle": ""}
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
        return "control: other ties" if policy == CONTROL else self._of.marked(policy)

    def _footnote(self, group: object, lines: str = "") -> str:
        whose = (
            "" if group is None or isinstance(group, list) else f"{class_in_words(self._of.by, group, self._of.of)}; "
        )
        joint = "joint" if self._of.together(group[0] if isinstance(group, list) else group) > 1 else "paired"
        seeds, lines = len(self._of.seeds), lines or f"{joint} {100 * self._of.confidence:g}% intervals"
        return whose + (f"{lines} over {seeds} seeds" if seeds > 1 else "one seed")

    def _notes(self, bounded: bool) -> dict[str, Artist]:
        notes: dict[str, Artist] = {}
        if bounded:
            notes["on lower bounds"] = Line2D([], [], marker="o", linestyle="", color=style.ink(), **_face(True))
        return notes | (_dagger() if any(self._of.unreal.values()) else {})


def verdict_map(cells: pd.DataFrame, xlabel: str = "", *, ax: Axes | None = None) -> Axes:
    """Draw what ``analysis.across`` gives: a row for each policy, and a column for each experiment.

    A cell is blue where the policy does better and orange where it does worse, and darker for a larger effect.
    """
    if not isinstance(cells, pd.DataFrame) or not any(isinstance(each, Verdict) for each in cells.to_numpy().flat):
        raise InputError("verdict_map: expected a table of verdicts, as workbench.analysis.across gives")
    what = describe(cells.attrs.get("measure", "measure"))
    ax = style.prepare(ax, height=1.2 + 0.45 * len(cells))
    entries: dict[str, Artist] = {}
    said, unreal = [], cells.attrs.get("unreal", ())
    for (row, column), each in np.ndenumerate(cells.to_numpy()):
        if isinstance(each, Verdict):
            name, look = _cell_look(each, what.more_is_better)
            ax.add_patch(Rectangle((column - 0.48, row - 0.46), 0.96, 0.92, **look))
            text = {"unsettled": "?", "no effect": "none", "identical": "same"}.get(each.size, each.size)
            note = ax.text(column, row, text.replace(" or", "\nor"), ha="center", va="center", parse_math=False)
            note.set(color=style.ink(), fontsize=1.15 * style.note_size())
            entries.setdefault(name, Patch(**look))
            said.append(f"{cells.index[row]} at {class_name(cells.columns[column])}: {each.brief}")
    style.name_rows(ax, [f"{name} {DAGGER}" if name in unreal else str(name) for name in cells.index])
    ax.set_xticks(range(cells.shape[1]), [class_name(name) for name in cells.columns], parse_math=False)
    ax.set(xlim=(-0.5, cells.shape[1] - 0.5), ylim=(len(cells) - 0.5, -0.5))
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    style.label(ax, xlabel)
    ax.set_title(cells.attrs.get("title", ""), parse_math=False)
    style.legend(ax, dict(sorted(entries.items())) | (_dagger() if unreal else {}))
    figures.alt(ax, f"A map of verdicts, by policy and {xlabel or 'experiment'}. {'; '.join(said)}.")
    return ax


def _cell_look(verdict: Verdict, more_is_better: bool) -> tuple[str, dict[str, Any]]:
    if verdict.kind == "too little evidence":
        return "too little evidence", {"fill": False, "edgecolor": style.MUTED, "linestyle": ":", "linewidth": 0.8}
    if verdict.kind == "no effect":
        return "no effect beyond the margin", {"facecolor": to_rgba(style.MUTED, 0.15), "linewidth": 0}
    name, colour = ("better", style.COLOURS[0]) if (verdict.sign > 0) == more_is_better else ("worse", style.COLOURS[1])
    # The shade is full at a factor of three.
    strength = np.fmin(abs(np.log(verdict.change.ratio.estimate)) / np.log(3), 1)
    return name, {"facecolor": to_rgba(colour, 0.2 + 0.45 * strength), "linewidth": 0}


def _line(colour: str, alpha: float = 1) -> dict[str, Any]:
    return {"color": colour, "linestyle": "-", "linewidth": rcParams["lines.linewidth"], "alpha": alpha}


def _dagger() -> dict[str, Artist]:
    return {"not a real setting": Line2D([], [], marker=r"$\dagger$", linestyle="", color=style.ink(), mew=0, ms=9)}


def _size(share: float) -> float:
    return float(share * rcParams["lines.markersize"])


def _describe(ax: Axes, what: str, points: dict[Any, Points]) -> None:
    values = [
        f"{name}{'' if group is None else f', {class_name(group)}'}: {figure(point.estimate)}"
        + ("" if np.isnan(point.low) else f" ({figure(point.low)} to {figure(point.high)})")
        for group, row in points.items()
        for name, (point, _) in row.items()
        if not np.isnan(point.estimate)
    ]
    figures.alt(ax, f"A row for each policy, with the {what}. {figures.listed(values)}.")


def _face(hollow: bool) -> dict[str, Any]:
    return {"markerfacecolor": rcParams["axes.facecolor"]} if hollow else {}


class _RatioTicks(Locator):
    """As many round numbers on a logarithmic axis as its length has room for."""

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        # matplotlib's estimate is of labels three letters wide.
        closest = 1.15 * np.log(high / low) / max(axis.get_tick_space(), 1)
        powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        for steps in _LOG_TICKS:
            ticks = np.outer(10**powers, steps).ravel()
            ticks = ticks[(low <= ticks) & (ticks <= high)]
            if (np.diff(np.log(ticks)) >= closest).all():
                return list(ticks)
        return list(10 ** powers[powers % np.ceil(closest / np.log(10)) == 0])


def _log_x(ax: Axes, prefix: str = "") -> None:
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high / low < 1.2:
        ax.set_xlim(low := low / 1.1, high := high * 1.1)
    ax.xaxis.set_major_locator(_RatioTicks())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{prefix}{value:,.10g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
