"""Step functions of time, made of spans that each add something while they last."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from workbench.analysis.pods import Array

Window = tuple[float, float]
Curves: TypeAlias = Mapping[Hashable, pd.Series] | pd.DataFrame
"""Step functions by name. Each value holds from the time in its index until the next."""


def overlap(start: Array, end: Array, window: Window) -> Array:
    """How much of each span lies in the window."""
    return np.asarray(np.maximum(np.minimum(end, window[1]) - np.maximum(start, window[0]), 0))


def level(start: Array, end: Array, times: Array, weight: Array | None = None) -> Array:
    """The number or total weight of the spans under way just after each of these sorted times.

    >>> level(np.array([0, 1]), np.array([2, np.inf]), np.array([0, 1, 2])).tolist()
    [1, 2, 1]
    """
    begun, over = (np.bincount(np.searchsorted(times, edge), weight, len(times) + 1) for edge in (start, end))
    return np.cumsum(begun - over)[:-1]


def changes(start: Array, end: Array, window: Window) -> Array:
    """The window's edges, and each time between them at which a span starts or ends."""
    return np.unique(np.concatenate([start, end, window]).clip(*window))


def moments(curves: Curves, window: Window) -> Array:
    """The window's edges, and each time between them at which any of the curves steps."""
    return np.unique(np.concatenate([window, *(curve.index for _, curve in curves.items())]).clip(*window))


def sampled(curves: Curves, times: Array) -> pd.DataFrame:
    """The curves' values at these sorted times, none of which is before a curve's start."""
    columns = {
        name: np.repeat(curve.to_numpy(), np.diff(np.searchsorted(times, curve.index), append=len(times)))
        for name, curve in curves.items()
    }
    return pd.DataFrame(columns, index=times, copy=False)


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else np.nan
