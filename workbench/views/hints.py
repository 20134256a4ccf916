"""Wake-ups that helped and wake-ups that did not, drawn."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from workbench.views import style

_USELESS, _USEFUL = style.QUEUE_COLOURS["unschedulable"], style.QUEUE_COLOURS["running"]


def draw_wakeups(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = style.prepare(ax, height=max(2.4, 1.0 + 0.3 * len(table)))
    rows = range(len(table))
    ax.barh(rows, table.useless, 0.62, color=_USELESS)
    ax.barh(rows, table.wakeups - table.useless, 0.62, table.useless, color=_USEFUL)
    for row, total, share in zip(rows, table.wakeups, table.share, strict=True):
        ax.annotate(f"{share:.0%}", (total, row), (4, 0), textcoords="offset points", va="center", fontsize=8)
    ax.set_xlim(0, 1.15 * max(table.wakeups, default=1))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    style.name_rows(ax, [f"{plugin}: {event}" for plugin, event in zip(table.plugin, table.event, strict=True)])
    style.label(ax, "wake-ups, and the share that were useless")
    style.legend(ax, {"useless": Patch(color=_USELESS), "useful": Patch(color=_USEFUL)})
    return ax
