"""What a figure gains when we draw on it: alt text, a layout that fits its width, and TrueType fonts in a PDF."""

import io
import pickle
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import matplotlib
import matplotlib.figure
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine

from workbench.views import layout

PHONE_WIDTH = 3.6
"""In inches. A page shows 100 of its pixels for each."""

_ALT: WeakKeyDictionary[Artist, str] = WeakKeyDictionary()
_MOST_NAMES = 12


class Figure(matplotlib.figure.Figure):
    """matplotlib's, but for how it is saved and shown."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages writes its fonts when it closes, by the setting of that moment, and the two must agree.
        fonts: Any = {} if hasattr(fname, "savefig") else {"pdf.fonttype": 42, "ps.fonttype": 42}
        with matplotlib.rc_context(fonts):
            super().savefig(fname, **options)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        return {}, {"alt": alt_text(self)}


def adopt(figure: matplotlib.figure.Figure) -> None:
    """Make a figure one of ours, whoever created it. The alternative is to change matplotlib's global settings."""
    if type(figure) is not matplotlib.figure.Figure:
        return
    figure.__class__ = Figure
    engine = figure.get_layout_engine()
    if type(engine) is ConstrainedLayoutEngine:
        figure.set_layout_engine(layout.Constrained(**engine.get(), compress=vars(engine)["_compress"]))
    elif type(engine) is TightLayoutEngine:
        figure.set_layout_engine(layout.Tight(**engine.get()))
    elif engine is None and layout.panels(figure):
        figure.set_layout_engine(layout.Tight(pad=0.4))


def alt(target: Axes | matplotlib.figure.Figure, text: str) -> None:
    """Say what a panel, or a whole figure, shows to a reader who cannot see it. It works on any matplotlib figure.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> figure, ax = pyplot.subplots()
    >>> alt(ax, "The wait doubles with the load.")
    >>> alt_text(figure)
    'The wait doubles with the load.'
    """
    adopt(root(target))
    _ALT[target] = text


def root(artist: Any) -> matplotlib.figure.Figure:
    """The whole figure, even for a panel of a subfigure."""
    whole: matplotlib.figure.Figure = artist.figure.figure
    return whole


def alt_text(figure: matplotlib.figure.Figure) -> str:
    """The figure's own text, or else its panels'. A panel that has none is described by its labels."""
    if figure in _ALT:
        return _ALT[figure]
    shown = [ax for ax in figure.axes if ax.get_label() != "<colorbar>" and (ax.has_data() or ax in _ALT)]
    texts = [": ".join(filter(None, [ax.get_title(), _ALT.get(ax) or _from_labels(ax)])) for ax in shown]
    if len(texts) > 1:
        texts = [f"Panel {number}: {text}" for number, text in enumerate(texts, 1)]
    title = figure.get_suptitle()
    return " ".join(" ".join([f"{title}." if title else "", *texts]).split())


def _from_labels(ax: Axes) -> str:
    shared = ax.get_shared_y_axes().get_siblings(ax)
    rows = next(filter(None, ([text.get_text() for text in layout.row_names(each)] for each in shared)), [])
    box = ax.get_legend()
    series = [text.get_text() for text in box.get_texts()] if box else []
    quantities = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel().replace("\n", "; ")]))
    parts = [f"A plot of {quantities}." if quantities else "A plot."]
    parts += [f"{what}: {listed(names)}." for what, names in (("Rows", rows), ("Legend", series)) if names]
    return " ".join(parts)


def listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return "; ".join(names[:_MOST_NAMES]) + (f"; and {more:,} more" if more > 0 else "")


def for_phone(figure: matplotlib.figure.Figure) -> bytes | None:
    """The figure drawn again as a narrow PNG, with its panels one above another. None if it cannot be, or need not."""
    from matplotlib import pyplot

    cells = _cells(figure)
    nested = any(ax.get_subplotspec() not in cells for ax in layout.panels(figure))
    if figure.get_figwidth() < 1.25 * PHONE_WIDTH or figure.subfigs or not cells or (nested and len(cells) > 1):
        return None
    try:
        copy = pickle.loads(cloudpickle.dumps(figure))
    except (TypeError, pickle.PicklingError):
        return None
    pyplot.close(copy)  # or a notebook would show it too
    _stack(copy)
    picture = io.BytesIO()
    copy.savefig(picture, format="png", dpi=200, bbox_inches="tight", pad_inches=0.02)
    return picture.getvalue()


def _cells(figure: matplotlib.figure.Figure) -> dict[Any, list[Axes]]:
    """The panels in each cell of the figure's grid. Twin axes share one, and move together."""
    cells: dict[Any, list[Axes]] = {}
    for ax in layout.panels(figure):
        cells.setdefault(ax.get_subplotspec().get_topmost_subplotspec(), []).append(ax)  # type: ignore[union-attr]
    return cells


def _stack(figure: matplotlib.figure.Figure) -> None:
    if not isinstance(figure.get_layout_engine(), layout.Constrained):
        figure.subplotpars = matplotlib.figure.SubplotParams()
        figure.set_layout_engine(layout.Constrained() if figure.get_constrained_layout() else layout.Tight(pad=0.4))
    cells = _cells(figure)
    heights = [_height(group[0], cell) for cell, group in cells.items()]
    if len(cells) > 1:
        grid = figure.add_gridspec(len(cells), 1, height_ratios=heights)
        for row, (cell, group) in enumerate(cells.items()):
            if not cell.is_first_col():
                group[0].tick_params(labelleft=True)
            if cell.get_gridspec().ncols > 1:
                group[0].tick_params(labelbottom=True)
            for ax in group:
                ax.set_subplotspec(grid[row])
    # How much height the words need is known only after a layout, so the first has plenty.
    figure.set_size_inches(PHONE_WIDTH, sum(heights) + 2.5 * len(cells))
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    firsts = [group[0] for group in cells.values()]
    given = [ax.get_position(original=True).height * figure.get_figheight() for ax in firsts]
    growth = max(max(height, _rows_height(ax)) / got for ax, height, got in zip(firsts, heights, given, strict=True))
    figure.set_figheight(figure.get_figheight() + sum(given) * (growth - 1))


def _height(ax: Axes, cell: Any) -> float:
    """In inches: what the plot had, which only a plot with rows keeps in full."""
    ratios = cell.get_gridspec().get_height_ratios()
    had = root(ax).get_figheight() * sum(ratios[row] for row in cell.rowspan) / sum(ratios) - 0.7
    has_rows = any(layout.row_names(each) for each in ax.get_shared_y_axes().get_siblings(ax))
    return float(max(0.8, had if has_rows else min(had, 2.0)))


def _rows_height(ax: Axes) -> float:
    names = layout.row_names(ax)
    tallest = max(
        ((text.get_text().count("\n") + 1.3) * 1.15 * float(text.get_fontsize()) for text in names), default=0
    )
    return len(names) * tallest / 72
