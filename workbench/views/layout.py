"""Layout engines that fit a panel's words to its width, whenever its figure is drawn. Lengths are in pixels."""

from collections.abc import Mapping
from itertools import pairwise
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib import legend
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure, SubplotParams
from matplotlib.layout_engine import ConstrainedLayoutEngine, LayoutEngine, TightLayoutEngine
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FixedLocator, Formatter
from matplotlib.transforms import Bbox, ScaledTranslation

NOTE = "note"
"""The gid of an annotation that is left out where it would cover an earlier one."""

_NARROWEST_PLOT = 2.4  # inches
_ROW_NAMES_SHARE = 0.42
# In units of the font's size.
_COMPACT = {"handlelength": 1.3, "handletextpad": 0.5, "columnspacing": 1.0, "labelspacing": 0.25, "borderpad": 0.1}
_AROUND_A_NAME = 2.8


class Legend(legend.Legend):
    """Stands beside its plot, or in some ``columns`` under it. Names are shown as they are."""

    def __init__(self, ax: Axes, entries: Mapping[str, Artist], title: str | None, size: Any, columns: int = 0) -> None:
        self.entries, self.heading, self.size, self.columns = entries, title, size, columns
        place: dict[str, Any] = {"ncols": columns, "borderaxespad": 0, **_COMPACT} if columns else {}
        if matplotlib.rcParams["legend.loc"] == "best":
            place |= {"loc": "upper left", "bbox_to_anchor": (1.0, 1.0), "frameon": False}
        # matplotlib drops a name that starts with an underscore, so the names go in afterwards.
        names, handles = ["name"] * len(entries), list(entries.values())
        super().__init__(ax, handles, names, title=title, alignment="left", fontsize=size, title_fontsize=size, **place)
        self.movable = "loc" in place
        self.get_title().set_parse_math(False)
        for text, name in zip(self.get_texts(), entries, strict=True):
            text.set(text=name, parse_math=False)
        ax.legend_ = self

    def remove(self) -> None:
        self.axes.legend_ = None


class _Wrapped(Formatter):
    def __init__(self, inner: Formatter, letters: int) -> None:
        self.inner, self.letters = inner, letters

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _fill(self.inner(x, pos), self.letters)


class _Fitting(LayoutEngine):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._wrapped: dict[Text, tuple[str, str]] = {}
        self._turned: set[Axes] = set()
        self._shifted: set[Axes] = set()

    def _arrange(self, figure: Figure) -> None:
        super().execute(figure)

    def execute(self, fig: Figure) -> None:
        renderer = _renderer(fig)
        for ax in panels(fig):
            _wrap_rows(ax, renderer)
            self._place_legend(ax, renderer)
        self._arrange(fig)
        changed = [self._fit_words(ax, renderer) for ax in panels(fig)]
        changed += [self._wrap(text, 0.96 * fig.bbox.width, renderer) for text in fig.texts]
        if any(changed):
            for ax in panels(fig):
                self._place_legend(ax, renderer)
            self._arrange(fig)
        for ax in fig.axes:
            thin_notes(ax)

    def _fit_words(self, ax: Axes, renderer: RendererAgg) -> bool:
        across = ax.bbox.width + 0.05 * ax.figure.dpi
        up = max(1.1 * ax.bbox.height, 1.3 * ax.figure.dpi)
        titles = [text for text in ax.get_children() if type(text) is Text and text not in ax.texts]
        changed = [self._wrap(text, across, renderer) for text in titles] + [self._fit_label(ax, across, renderer)]
        return any([*changed, self._wrap(ax.yaxis.label, up, renderer), self._turn_ticks(ax, renderer)])

    def _fit_label(self, ax: Axes, across: float, renderer: RendererAgg) -> bool:
        """An x label that is wider than its plot ends where that does, and goes on under the rows' names."""
        label = ax.xaxis.label
        if ax not in self._shifted and label.get_horizontalalignment() != "center":
            return self._wrap(label, across, renderer)
        changed = self._wrap(label, _with_axis(ax, ax.yaxis, renderer).width, renderer)
        wide = _length(label, renderer) > across
        if wide != (ax in self._shifted):
            self._shifted ^= {ax}
            label.set(x=1 if wide else 0.5, ha="right" if wide else "center")
        return changed

    def _wrap(self, text: Text, room: float, renderer: RendererAgg) -> bool:
        """Break a text into lines, or undo that if there is room again. Says whether it changed."""
        before = text.get_text()
        whole, wrapped = self._wrapped.get(text, (before, before))
        whole = whole if wrapped == before else before
        text.set_text(whole)
        letters = max(map(len, whole.split("\n")))
        is_maths = text.get_usetex() or (text.get_parse_math() and "$" in whole)
        while letters > 8 and not is_maths and (length := _length(text, renderer)) > room:
            letters = max(8, int(letters * room / length))
            text.set_text(_fill(whole, letters))
        self._wrapped[text] = whole, text.get_text()
        return text.get_text() != before

    def _turn_ticks(self, ax: Axes, renderer: RendererAgg) -> bool:
        labels = _tick_labels(ax.xaxis)
        if ax not in self._turned and any(each.get_rotation() for each in labels):
            return False
        spans = sorted(
            (ax.get_xaxis_transform().transform(each.get_position())[0], _length(each, renderer)) for each in labels
        )
        crowded = any(right - left < 0.53 * (first + second) for (left, first), (right, second) in pairwise(spans))
        if crowded == (ax in self._turned):
            return False
        self._turned ^= {ax}
        ax.tick_params(axis="x", labelrotation=90 * crowded)
        return True

    def _place_legend(self, ax: Axes, renderer: RendererAgg) -> None:
        box = ax.get_legend()
        if not isinstance(box, Legend) or not box.movable:
            return
        dpi, width = ax.figure.dpi, _panel_width(ax)
        em = box.prop.get_size_in_points() * dpi / 72
        left = ax.bbox.x0 - _with_axis(ax, ax.yaxis, renderer).x0
        for text in box.get_texts():
            self._wrap(text, width - (_AROUND_A_NAME + 1) * em, renderer)
        names = np.array([_length(text, renderer) + _AROUND_A_NAME * em for text in box.get_texts()])
        columns = 0
        if width - left - names.max() < _NARROWEST_PLOT * dpi:
            counts = range(1, len(names) + 1)
            columns = max((n for n in counts if sum(map(max, np.array_split(names, n))) < width - em), default=1)
        if columns != box.columns:
            box = Legend(ax, box.entries, box.heading, box.size, columns)
            for text in box.get_texts():
                self._wrap(text, width - (_AROUND_A_NAME + 1) * em, renderer)
            # A layout starts from where the plot is, and would keep the room that the legend has left.
            ax.set_subplotspec(ax.get_subplotspec())  # type: ignore[arg-type]
        if columns:
            down = ax.bbox.y0 - _with_axis(ax, ax.xaxis, renderer).y0 + 0.4 * em
            back = min(left, max(0, box.get_window_extent(renderer).width - (width - left) + 2 * em))
            shift = ScaledTranslation(-back / dpi, -down / dpi, ax.figure.dpi_scale_trans)
            box.set_bbox_to_anchor((0, 0), ax.transAxes + shift)


class Constrained(_Fitting, ConstrainedLayoutEngine):
    """matplotlib's constrained layout, with the words fitted."""


class Tight(_Fitting, TightLayoutEngine):
    """For a figure that has no engine. It leaves margins alone once their owner has set them."""

    _margins: tuple[float, ...] = ()

    def _arrange(self, figure: Figure) -> None:
        if _margins(figure.subplotpars) in (_margins(SubplotParams()), self._margins):
            super()._arrange(figure)
            self._margins = _margins(figure.subplotpars)


def _margins(of: SubplotParams) -> tuple[float, ...]:
    return of.left, of.right, of.bottom, of.top, of.wspace, of.hspace


def panels(figure: Figure) -> list[Axes]:
    """The Axes that stand in a grid, without colour bars."""
    return [ax for ax in figure.axes if ax.get_subplotspec() and ax.get_visible() and ax.get_label() != "<colorbar>"]


def row_names(ax: Axes) -> list[Text]:
    """The labels of the y axis, if they were given one by one."""
    return _tick_labels(ax.yaxis) if isinstance(ax.yaxis.get_major_locator(), FixedLocator) else []


def _renderer(artist: Any) -> RendererAgg:
    """To measure with, whatever format is being written."""
    return RendererAgg(1, 1, artist.figure.dpi)  # type: ignore[no-untyped-call]


def _tick_labels(axis: Axis) -> list[Text]:
    low, high = sorted(axis.get_view_interval())
    along = 0 if isinstance(axis, XAxis) else 1
    return [each for each in axis.get_ticklabels() if each.get_text() and low <= each.get_position()[along] <= high]


def _panel_width(ax: Axes) -> float:
    spec: Any = ax.get_subplotspec()
    spec = spec.get_topmost_subplotspec()
    ratios = spec.get_gridspec().get_width_ratios()
    return float(ax.figure.bbox.width * sum(ratios[column] for column in spec.colspan) / sum(ratios))


def _with_axis(ax: Axes, axis: Axis, renderer: RendererAgg) -> Bbox:
    return Bbox.union([ax.bbox, axis.get_tightbbox(renderer, for_layout_only=True) or ax.bbox])


def _length(text: Text, renderer: RendererAgg) -> float:
    box = text.get_window_extent(renderer)
    return float(box.height if text.get_rotation() == 90 else box.width)


def _fill(text: str, letters: int) -> str:
    return "\n".join(fill(line, letters, break_long_words=False) for line in text.split("\n"))


def _wrap_rows(ax: Axes, renderer: RendererAgg) -> None:
    # Panels that share their rows share one formatter, and only the first names them.
    if not row_names(ax):
        return
    formatter = ax.yaxis.get_major_formatter()
    formatter = formatter.inner if isinstance(formatter, _Wrapped) else formatter
    ax.yaxis.set_major_formatter(formatter)
    longest = max(row_names(ax), key=lambda text: _length(text, renderer))
    room = _ROW_NAMES_SHARE * min(ax.figure.bbox.width, 2 * _panel_width(ax))
    if (share := room / _length(longest, renderer)) < 1:
        ax.yaxis.set_major_formatter(_Wrapped(formatter, max(8, int(share * len(longest.get_text())))))


def thin_notes(ax: Axes) -> None:
    """Hide each note that would cover an earlier one, or stick out of its plot."""
    renderer = _renderer(ax)
    taken: list[Bbox] = []
    for note in ax.texts:
        if isinstance(note, Annotation) and note.get_gid() == NOTE:
            note.set(visible=True, ha="left")
            if note.get_window_extent(renderer).x1 > ax.bbox.x1:
                note.set(ha="right")
            box = note.get_window_extent(renderer)
            note.set_visible(box.x0 >= ax.bbox.x0 and not box.count_overlaps(taken))
            taken += [box.expanded(1.1, 1)] * note.get_visible()
