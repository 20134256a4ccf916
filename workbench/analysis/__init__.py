"""Measures and statistics, from a run's tables."""

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import mean_interval, paired
from workbench.analysis.pareto import pareto_front
from workbench.analysis.pods import waits

__all__ = ["MoreThan", "mean_interval", "paired", "pareto_front", "waits"]
