"""Step functions of time, made of spans that each add something while they last."""

import numpy as np

from workbench.analysis.pods import Array

Window = tuple[float, float]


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


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else np.nan
