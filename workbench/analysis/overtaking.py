"""How far the order of binding strays from the order of arrival."""

import numpy as np
import pandas as pd

from workbench.analysis.pods import Array, left_at, numbers


def overtaken(pods: pd.DataFrame) -> Array:
    """For each pod, how many pods of no higher priority were created after it and bound while it waited."""
    left = left_at(pods)
    order = np.lexsort((left, numbers(pods.created)))
    priority = np.nan_to_num(numbers(pods.priority))[order]
    bound = pods.bound.notna().to_numpy()[order]
    counts = np.zeros(len(pods))
    for each in np.unique(priority):
        mine, rivals = priority == each, bound & (priority <= each)
        among = mine | rivals
        counts[order[mine]] = _later_and_smaller(left[order[among]], rivals[among])[mine[among]]
    return counts


def _later_and_smaller(values: Array, counted: Array) -> Array:
    """For each value, how many of the counted ones after it are smaller.

    Two ranks first differ in exactly one bit, so each pair is found once, in the pass for that bit.

    >>> _later_and_smaller(np.array([3, 1, 2, 1]), np.ones(4, bool)).tolist()
    [3, 0, 1, 0]
    """
    rank = np.unique(values, return_inverse=True)[1]
    counts = np.zeros(len(rank), int)
    for bit in range(int(rank.max()).bit_length()):
        order = np.argsort(rank >> bit + 1, kind="stable")
        prefix, high = rank[order] >> bit + 1, (rank[order] >> bit) & 1
        low_so_far = np.cumsum(counted[order] & (high == 0))
        last_with_prefix = np.cumsum(np.bincount(prefix))[prefix] - 1
        counts[order] += high * (low_so_far[last_with_prefix] - low_so_far)
    return counts
