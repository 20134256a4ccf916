"""Waits that had not ended when we stopped looking."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


class MoreThan(float):
    """A lower bound, given where pods that were never bound hide the true value.

    It computes as the bound, and prints as what it is.

    Examples
    --------
    >>> f"{MoreThan(300):.0f} s", MoreThan(300) > 60
    ('more than 300 s', True)
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return f"more than {float(self):g}"

    def __format__(self, spec: str) -> str:
        return f"more than {format(float(self), spec or 'g').strip()}"

    def __round__(self, digits: Any = None) -> Any:
        return MoreThan(round(float(self), digits))


def are_bounds(values: Iterable[float]) -> NDArray[np.bool_]:
    return np.array([isinstance(each, MoreThan) for each in values], bool)


class _Table(pd.DataFrame):  # type: ignore[misc]
    """pandas does not round a column of objects, which is what one that holds a `MoreThan` must be."""

    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return _Table

    def round(self, decimals: Any = 0, *args: Any, **options: Any) -> pd.DataFrame:
        rounded = super().round(decimals, *args, **options)
        for place, (name, values) in enumerate(self.items()):
            digits = decimals.get(name) if hasattr(decimals, "get") else decimals
            if values.dtype == object and digits is not None:
                cells = [round(each, digits) if isinstance(each, float) else each for each in values]
                rounded.isetitem(place, pd.Series(cells, self.index, dtype=object))
        return rounded


def column(values: Mapping[Any, float]) -> pd.Series:
    """Floats, unless that would turn a `MoreThan` into a plain number."""
    return pd.Series(values, dtype=object if any(isinstance(each, MoreThan) for each in values.values()) else float)


def table(rows: Mapping[Any, Mapping[str, float]], names: list[str], title: str) -> pd.DataFrame:
    index = pd.Index(list(rows), name=title, tupleize_cols=False)
    columns = {name: column(dict(enumerate(row[name] for row in rows.values()))) for name in names}
    return _Table(columns).set_axis(index)


class Survival:
    """Kaplan and Meier's estimate of the share of values above each value.

    A censored value is only known to be at least what is given. There must be one value or more.

    >>> waits = Survival([1, 2, 3, 60], censored=[False, False, False, True])
    >>> waits.quantile(0.5), waits.quantile(0.95), waits.mean()
    (2.0, more than 60, more than 16.5)
    """

    def __init__(self, values: ArrayLike, censored: ArrayLike) -> None:
        # scipy.stats.ecdf gives the same curve, but takes eight times as long on 50 values, and 0.5 s to import.
        self.values, step, counts = np.unique(np.asarray(values, float), return_inverse=True, return_counts=True)
        at_risk = np.cumsum(counts[::-1])[::-1]
        ended = np.bincount(step, np.logical_not(censored))
        self.shares = np.cumprod((at_risk - ended) / at_risk)

    def above(self, value: float) -> float:
        steps = np.searchsorted(self.values, value, side="right")
        return float(self.shares[steps - 1]) if steps else 1.0

    def quantile(self, share: float) -> float:
        # The shares are products of many fractions, so an exact half may come out a hair above it.
        reached = np.flatnonzero(self.shares <= (1 - share) * (1 + 1e-9))
        return float(self.values[reached[0]]) if len(reached) else MoreThan(self.values[-1])

    def mean(self) -> float:
        area = self.values[0] + np.sum(np.diff(self.values) * self.shares[:-1])
        return MoreThan(area) if self.shares[-1] > 0 else float(area)
