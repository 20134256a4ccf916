"""Plots and widgets, from a run's tables."""

from workbench.views.style import COLOURS, QUEUE_COLOURS, axes, legend

__all__ = ["COLOURS", "QUEUE_COLOURS", "axes", "legend"]
