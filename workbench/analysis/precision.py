"""How many replications a question needs, and the level at which many intervals hold together."""

import math
from collections.abc import Callable
from numbers import Integral

import numpy as np
import scipy
from numpy.typing import ArrayLike

from workbench.model.errors import InputError

PILOT = 10
"""The fewest replications from which a spread is estimated."""

_SPARE = 4
"""A sample whose spread is low by luck asks to stop early. This many more restore the coverage that it would lose."""
_MOST_GROWTH = 3
"""A spread is estimated again before the count grows by more than this factor, since a pilot's may be far off."""


def jointly(confidence: float, comparisons: int) -> float:
    """Bonferroni's level for each of several intervals, at which all hold together with this confidence.

    >>> jointly(0.95, 5)
    0.99
    """
    if not isinstance(comparisons, Integral) or comparisons < 1:
        raise InputError(f"comparisons: expected a whole number from 1, not {comparisons!r}")
    return 1 - (1 - checked_confidence(confidence)) / comparisons


def checked_confidence(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise InputError(f"confidence: expected a share between 0 and 1, such as 0.95, not {confidence!r}")
    return confidence


def count_for(spread: float, half_width: float, confidence: float, power: float = 0.5) -> float:
    """How many values of this standard deviation give a Student's interval that reaches no farther than this.

    ``power`` is the chance that the interval then leaves out a point at that distance from the truth.

    >>> count_for(spread=1, half_width=0.5, confidence=0.95)
    18
    """
    if not half_width > 0:
        return math.inf
    z, more = map(float, scipy.special.ndtri([(1 + confidence) / 2, power]))
    # The second term makes up for Student's quantile, which is larger than the normal one.
    return math.ceil(((z + more) * spread / half_width) ** 2 + (z**2 + 1) / 2)


def count_for_ratio(values: ArrayLike, baseline: ArrayLike, precision: float, confidence: float) -> float:
    """How many replications like these give the ratio to within this share.

    Where there is no ratio, it is the difference that is given to within this share of the larger mean.
    """
    ours, theirs = np.asarray(values, float), np.asarray(baseline, float)
    both = np.isfinite(ours) & np.isfinite(theirs)
    ours, theirs = ours[both], theirs[both]
    if len(ours) < 2 or (ours == theirs).all():
        return 0
    changes, reach = log_ratios(ours, theirs), math.log1p(precision)
    if changes is None:
        changes, reach = ours - theirs, precision * max(abs(ours.mean()), abs(theirs.mean()))
    return count_for(float(np.std(changes, ddof=1)), reach, confidence) / float(both.mean())


def log_ratios(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray | None:
    """None if a pair that differs holds a zero or a negative number."""
    same = ours == theirs
    if not (same | ((ours > 0) & (theirs > 0))).all():
        return None
    return np.asarray(np.log(np.divide(ours, theirs, out=np.ones(len(ours)), where=~same)))


def replicate_until_enough(needed_after: Callable[[int, int], float], pilot: int, cap: int) -> float:
    """Raise the number of replications in stages, until it is what they themselves say is needed, or the cap.

    ``needed_after(count, planned)`` runs up to ``count`` replications, of ``planned`` in all as far as is known, and
    says how many are needed. Its last answer is returned. Only spreads decide when to stop, and never the effects.
    """
    count = planned = pilot
    while (needed := needed_after(count, planned)) + _SPARE > count and count < cap:
        planned = math.ceil(min(needed + 2 * _SPARE, cap))
        count = min(planned, _MOST_GROWTH * count)
    return needed
