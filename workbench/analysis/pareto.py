"""The choices that no other choice beats on every count."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.analysis.catalogue import describe
from workbench.model.errors import InputError, suggest


def pareto_front(points: pd.DataFrame, *measures: str, maximise: Sequence[str] | None = None) -> pd.Series:
    """Whether each row is on the Pareto front: no other is as good in all these columns and better in one.

    Parameters
    ----------
    points
        A row for each choice. A row that holds a NaN is not on the front.
    *measures
        The columns to judge by; all of them by default.
    maximise
        The columns in which more is better. The default is those that name such a measure, like utilisation.

    Examples
    --------
    >>> points = pd.DataFrame({"wait": [1, 2, 3], "attempts": [9, 4, 5]}, index=["eager", "calm", "slow"])
    >>> pareto_front(points).to_dict()
    {'eager': True, 'calm': True, 'slow': False}
    """
    names = list(measures or points.columns)
    if maximise is None:
        maximise = [name for name in names if describe(name).more_is_better]
    maximise = [maximise] if isinstance(maximise, str) else maximise
    for name in [*names, *maximise]:
        if name not in points:
            raise InputError(f"there is no measure {name!r}{suggest(name, map(str, points.columns))}")
    costs = points[names].to_numpy(dtype=float) * [-1 if name in maximise else 1 for name in names]
    beaten = np.array([((costs <= row).all(axis=1) & (costs < row).any(axis=1)).any() for row in costs], bool)
    return pd.Series(~beaten & ~np.isnan(costs).any(axis=1), index=points.index, name="on_front")
