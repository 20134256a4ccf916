"""The style of every figure. It is set on each Axes, and gives way to the user's own rcParams."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from matplotlib.ticker import AutoLocator, FuncFormatter

from workbench.views import figures, layout

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
"""Okabe and Ito's colours, which stay apart under the common kinds of colour blindness."""

QUEUE_COLOURS = {
    "active": "#0072B2",
    "backoff": "#E69F00",
    "unschedulable": "#D55E00",
    "gated": "#CC79A7",
    "in_flight": "#009E73",
    "running": "#C8C8C8",
}
"""The colour of each place where a pod can be."""

INK, MUTED = "#222222", "#707070"
SIZE = (8.0, 3.4)
_DASHES = ("-", "--", ":", "-.")
_LOOK = ("axes.", "font.", "grid.", "legend.", "text.", "xtick.", "ytick.")


def _is_default(*starts: str) -> bool:
    """Whether the user has left these settings alone."""
    return all(rcParams[name] == rcParamsDefault[name] for name in rcParams if name.startswith(starts))


def colours() -> list[Any]:
    """The colours for a plot's series: the user's, if rcParams has some."""
    own = [] if _is_default("axes.prop_cycle") else rcParams["axes.prop_cycle"].by_key().get("color")
    return list(own or COLOURS)


def ink() -> Any:
    """The colour of marks and notes, which must show on the user's background."""
    return INK if _is_default("text.color") else rcParams["text.color"]


def note_size() -> float:
    """The size of words inside a plot, in points."""
    return float(max(0.75 * rcParams["font.size"], min(7, rcParams["font.size"])))


def axes(
    rows: int = 1,
    columns: int = 1,
    *,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    alt: str = "",
    size: tuple[float, float] | None = None,
    **options: Any,
) -> Any:
    """A new figure in the workbench's style: its Axes, or an array of them if there are several panels.

    Parameters
    ----------
    rows, columns
        The grid of panels.
    title, xlabel, ylabel
        Shown as they are, never as maths. With several panels, the title is the figure's.
    alt
        What the figure shows, for a reader who cannot see it. By default, what its plots and labels say.
    size
        Width and height in inches. By default, ``figure.figsize`` if you have set that.
    **options
        For ``matplotlib.pyplot.subplots``, such as ``sharex=True``.

    Examples
    --------
    >>> ax = axes(xlabel="backlog (pods)", ylabel="mean wait (s)")
    >>> ax.get_ylabel()
    'mean wait (s)'
    """
    # Importing pyplot picks a backend, which a figure drawn for a widget has no need of.
    from matplotlib import pyplot

    if size is None and _is_default("figure.figsize"):
        size = SIZE[0] if columns == 1 else 11.0, SIZE[1] if rows == 1 else 2.6 * rows
    figure, panels = pyplot.subplots(rows, columns, figsize=size, **{"layout": "constrained", **options})
    for ax in figure.axes:
        label(restyle(ax), xlabel, ylabel)
    if alt:
        figures.alt(figure, alt)
    if title and len(figure.axes) == 1:
        figure.axes[0].set_title(title, parse_math=False)
    elif title:
        figure.suptitle(title, parse_math=False)
    return panels


def restyle(ax: Axes) -> Axes:
    figures.adopt(figures.root(ax))
    if _is_default(*_LOOK):
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(MUTED)
        ax.tick_params(which="both", color=MUTED, labelcolor=INK, labelsize=9)
        ax.grid(color="#E8E8E8", linewidth=0.7)
        ax.set_axisbelow(True)
    if not ax.has_data() and _is_default("axes.prop_cycle"):
        dashes = _DASHES if _is_default("lines.linestyle") else [rcParams["lines.linestyle"]]
        ax.set_prop_cycle(cycler(linestyle=dashes) * cycler(color=COLOURS))
    return ax


def prepare(ax: Axes | None, height: float = SIZE[1]) -> Axes:
    """The Axes that a plot was given, in our style, or a new one."""
    return restyle(axes(size=size_for(height)) if ax is None else ax)


def size_for(height: float) -> tuple[float, float] | None:
    """The size of a figure that would like this height, or None if the user has set one."""
    return (SIZE[0], height) if _is_default("figure.figsize") else None


def label(ax: Axes, x: str = "", y: str = "") -> None:
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Name the rows 0, 1, 2 and so on, from the top down."""
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.7)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")


def labelled(ax: Axes) -> dict[str, Artist]:
    handles, names = ax.get_legend_handles_labels()
    return dict(zip(names, handles, strict=True))


def legend(ax: Axes, entries: Mapping[str, Artist] | None = None, *, title: str | None = None) -> None:
    """Put a legend beside the plot, or under it where the plot is narrow, with each name shown as it is.

    Parameters
    ----------
    entries
        What to list, by name. The default is all that was drawn with a ``label``.
    """
    entries = labelled(ax) if entries is None else entries
    figures.adopt(figures.root(ax))
    if entries:
        layout.Legend(ax, entries, title, 9 if _is_default(*_LOOK) else rcParams["legend.fontsize"])


class _RoundTicks(AutoLocator):
    """Ticks at round numbers of a unit, on an axis that counts seconds."""

    def __init__(self, unit: float) -> None:
        super().__init__()
        self.unit = unit

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        return [tick * self.unit for tick in super().tick_values(vmin / self.unit, vmax / self.unit)]


def time_axis(ax: Axes, start: float, end: float) -> None:
    """Show this span of the run in a unit that suits it. The data stay in seconds."""
    end = end if end > start else start + 1
    name, unit = "s", 1.0
    if end - start > 20 * 60:
        name, unit = ("h", 3600.0) if end - start > 4 * 3600 else ("min", 60.0)
    elif end - start < 1 and end < 10:
        name, unit = "ms", 0.001
    ax.set_xlim(start, end)
    ax.xaxis.set_major_locator(_RoundTicks(unit))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value / unit, 9) + 0:.12g}"))
    # Panels that share an axis share its ticks, so they must name the same unit.
    for panel in ax.get_shared_x_axes().get_siblings(ax):
        if panel is ax or panel.get_xlabel().startswith("time ("):
            panel.set_xlabel(f"time ({name})")
