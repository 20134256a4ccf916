"""Measures and statistics, from a run's tables."""

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import mean_interval, paired
from workbench.analysis.pods import waits
from workbench.analysis.replications import pareto_front

__all__ = ["MoreThan", "mean_interval", "paired", "pareto_front", "waits"]
