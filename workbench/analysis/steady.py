"""Whether a queue has a steady state. If it has none, its waits depend on how long the run lasts."""

from typing import NamedTuple

import numpy as np

from workbench.analysis.intervals import mean_interval
from workbench.analysis.pods import Array
from workbench.analysis.words import figure

_SHARE_OF_DEPTH, _FEWEST_PODS = 0.2, 1.0
"""A queue is steady if its depth changes by less than the larger of these."""


class Trend(NamedTuple):
    """``unsteady`` is true only if that is shown."""

    unsteady: bool
    words: str


def trend(growth: Array, depth: Array, confidence: float) -> Trend:
    """From each replication's ``depth_growth`` and ``depth_mean``."""
    known = np.isfinite(growth)
    if known.sum() < 2:
        return Trend(False, "cannot be judged steady or not, which takes two replications with arrivals over time")
    margin = max(_SHARE_OF_DEPTH * depth[known].mean(), _FEWEST_PODS)
    mean, low, high = mean_interval(growth[known], confidence=confidence)
    interval = f"{figure(low, 2)} to {figure(high, 2)}"
    halves = "from the first half of the time to the second"
    if (low > 0 or high < 0) and abs(mean) > margin:
        return Trend(True, f"has no steady state: {halves}, its depth changes by {figure(mean, 2)} pods ({interval})")
    if max(-low, high) <= margin:
        limit = f"{figure(margin, 2)} pod{'s' * (figure(margin, 2) != '1')}"
        return Trend(False, f"is steady: {halves}, its depth changes by less than {limit} ({interval})")
    return Trend(False, f"may or may not be steady: {halves}, its depth changes by {interval} pods")
