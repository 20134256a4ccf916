"""Plots and widgets, from a run's tables."""

from workbench.views.card import lacks
from workbench.views.figures import alt
from workbench.views.style import COLOURS, QUEUE_COLOURS, axes, legend
from workbench.views.tables import table

__all__ = ["COLOURS", "QUEUE_COLOURS", "alt", "axes", "lacks", "legend", "table"]
