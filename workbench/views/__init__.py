"""Plots and widgets, from a run's tables."""

from workbench.analysis.text_tables import table
from workbench.views.card import lacks
from workbench.views.contrasts import verdict_map
from workbench.views.figures import alt
from workbench.views.style import COLOURS, QUEUE_COLOURS, axes, legend

__all__ = ["COLOURS", "QUEUE_COLOURS", "alt", "axes", "lacks", "legend", "table", "verdict_map"]
