"""The one style of every figure. It is set on each Axes, so matplotlib's global settings stay the user's."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from matplotlib.ticker import AutoLocator, FuncFormatter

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


def axes(
    rows: int = 1,
    columns: int = 1,
    *,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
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
    size
        Width and height in inches.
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

    size = size or (SIZE[0] if columns == 1 else 11.0, SIZE[1] if rows == 1 else 2.6 * rows)
    figure, panels = pyplot.subplots(rows, columns, figsize=size, **{"layout": "constrained", **options})
    for ax in figure.axes:
        label(restyle(ax), xlabel, ylabel)
    if title and len(figure.axes) == 1:
        figure.axes[0].set_title(title, parse_math=False)
    elif title:
        figure.suptitle(title, parse_math=False)
    return panels


def restyle(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(which="both", color=MUTED, labelcolor=INK, labelsize=9)
    ax.grid(color="#E8E8E8", linewidth=0.7)
    ax.set_axisbelow(True)
    if not ax.has_data():
        ax.set_prop_cycle(cycler(linestyle=_DASHES) * cycler(color=COLOURS))
    return ax


def prepare(ax: Axes | None, height: float = SIZE[1]) -> Axes:
    """The Axes that a plot was given, in our style, or a new one."""
    return restyle(axes(size=(SIZE[0], height)) if ax is None else ax)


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
    """Put a legend beside the plot, with each name shown as it is.

    Parameters
    ----------
    entries
        What to list, by name. The default is all that was drawn with a ``label``.
    """
    entries = labelled(ax) if entries is None else entries
    if not entries:
        return
    # matplotlib drops a name that starts with an underscore, so the names go in afterwards.
    box = ax.legend(
        entries.values(),
        ["name"] * len(entries),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.0, 1.0),
        alignment="left",
        frameon=False,
        fontsize=9,
        title_fontsize=9,
    )
    box.get_title().set_parse_math(False)
    for text, name in zip(box.get_texts(), entries, strict=True):
        text.set(text=name, parse_math=False)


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
