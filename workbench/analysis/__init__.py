"""Measures and statistics, from a run's tables."""

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import mean_interval, paired
from workbench.analysis.pods import waits
from workbench.analysis.replications import across, pareto_front
from workbench.analysis.verdicts import Verdict, verdict

__all__ = [
    "MoreThan",
    "Verdict",
    "across",
    "mean_interval",
    "paired",
    "pareto_front",
    "verdict",
    "waits",
]
