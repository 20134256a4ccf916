"""Paired comparisons over replications."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from workbench.analysis.pods import Array
from workbench.analysis.precision import checked_confidence, log_ratios
from workbench.model.errors import InputError

COMPARED = ("difference", "low", "high", "ratio", "ratio_low", "ratio_high")
"""The columns that a table has for the two intervals of a `Paired`."""

_FEWEST_TO_RESAMPLE = 5


class Interval(NamedTuple):
    """An estimate, and the ends of its confidence interval."""

    estimate: float
    low: float
    high: float


_UNKNOWN = Interval(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Paired:
    """How a measure differs from its baseline, over ``pairs`` replications that have both."""

    pairs: int
    value: float
    baseline: float
    difference: Interval
    ratio: Interval


def paired(values: ArrayLike, baseline: ArrayLike, *, confidence: float = 0.95) -> Paired:
    """Compare two sets of results, replication by replication.

    The difference is the mean of ``values - baseline``. The ratio is the geometric mean of ``values / baseline``;
    it is NaN if a pair that differs holds a zero or a negative number. A pair that holds a NaN is left out.

    Examples
    --------
    >>> result = paired([5, 11, 19, 8], [10, 20, 40, 16])
    >>> [round(each, 2) for each in result.ratio]
    [0.51, 0.46, 0.56]
    """
    ours, theirs = np.asarray(values, dtype=float), np.asarray(baseline, dtype=float)
    if ours.ndim != 1 or ours.shape != theirs.shape:
        raise InputError(f"values and baseline must pair up one to one, and they have {ours.size} and {theirs.size}")
    both = np.isfinite(ours) & np.isfinite(theirs)
    ours, theirs = ours[both], theirs[both]
    difference = mean_interval(ours - theirs, confidence=confidence)
    if not both.any():
        return Paired(0, np.nan, np.nan, difference, _UNKNOWN)
    ratio = _UNKNOWN
    if (logs := log_ratios(ours, theirs)) is not None:
        ratio = Interval(*(float(np.exp(min(each, 700))) for each in _student(logs, confidence)))
    return Paired(len(ours), float(ours.mean()), float(theirs.mean()), difference, ratio)


def mean_interval(values: ArrayLike, *, confidence: float = 0.95) -> Interval:
    """The mean of independent replications, with an interval that allows for skew.

    Student's interval stops short on the side of a long tail, so each end is the farther of Student's and the
    studentised bootstrap's. One value has no interval, and equal values have one of no width.

    Examples
    --------
    >>> mean_interval([0, 0, 0])
    Interval(estimate=0.0, low=0.0, high=0.0)
    """
    checked_confidence(confidence)
    sample = np.asarray(values, dtype=float)
    mean, low, high = _student(sample, confidence)
    if len(sample) < _FEWEST_TO_RESAMPLE or not low < high:
        return Interval(mean, low, high)
    error = float(_standard_error(sample))
    # NumPy promises a bit generator's raw stream for good, so a committed report keeps its numbers.
    picks = np.random.PCG64(0).random_raw((1999, len(sample))) % len(sample)
    resamples = np.sort(sample)[picks]
    # A resample that misses the one large value has next to no spread, and would stretch the interval without limit.
    t = (resamples.mean(axis=1) - mean) / np.maximum(_standard_error(resamples), error / 10)
    lowest, highest = np.quantile(t, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(mean, min(low, float(mean - highest * error)), max(high, float(mean - lowest * error)))


def _standard_error(samples: Array) -> Any:
    return samples.std(axis=-1, ddof=1) / np.sqrt(samples.shape[-1])


def _student(sample: Array, confidence: float) -> Interval:
    if len(sample) < 2:
        return Interval(float(sample[0]), np.nan, np.nan) if len(sample) else _UNKNOWN
    mean = float(sample.mean())
    if np.ptp(sample) == 0:
        return Interval(mean, mean, mean)
    reach = float(scipy.special.stdtrit(len(sample) - 1, (1 + confidence) / 2) * _standard_error(sample))
    return Interval(mean, mean - reach, mean + reach)
