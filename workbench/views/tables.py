"""Tables for readers: plain headings with units, and numbers without false digits."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.censored import MoreThan
from workbench.analysis.words import MEASURES, figure

_SHARES = ("busy", "starvation", "fragmentation", "utilisation_cpu", "utilisation_memory", "utilisation_gpu")
_NOTHING = "\N{EN DASH}"


def heading(name: object) -> str:
    """A column's name in words, with its unit if it is a measure.

    >>> heading("wait_p50"), heading("attempts_per_bind"), heading("own_name")
    ('median wait (s)', 'attempts per bind', 'own name')
    """
    if name in MEASURES:
        return MEASURES[str(name)].label.removeprefix("number of ")
    return str(name).replace("_", " ")


def cell(value: Any, name: object = None, digits: int = 3) -> str:
    """A value of the column of this name.

    >>> cell(117.0), cell(0.012345), cell(0.8265, "busy"), cell(MoreThan(4179.2)), cell(True)
    ('117', '0.0123', '82.7%', 'more than 4,179', 'yes')
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return _NOTHING
    if not isinstance(value, Real):
        return str(value)
    number = value if isinstance(value, MoreThan) else float(value)
    if name in _SHARES:
        return f"{figure(type(number)(100 * number), digits)}%"
    return figure(number, digits)


def table(values: pd.DataFrame | pd.Series, digits: int = 3) -> pd.DataFrame:
    """The values as text, to show to a reader. Measures get their names in words, with units, and counts are whole.

    Examples
    --------
    >>> table(pd.DataFrame({"pods": [117.0], "wait_p50": [0.51672]}, index=["large"]))
          pods median wait (s)
    large  117           0.517
    """
    frame = values.to_frame(values.name or "value") if isinstance(values, pd.Series) else values
    rows = [
        [cell(value, row if row in MEASURES else name, digits) for name, value in zip(frame.columns, line, strict=True)]
        for row, line in zip(frame.index, frame.astype(object).to_numpy(), strict=True)
    ]
    shown = pd.DataFrame(rows, frame.index, frame.columns, dtype=object)
    return shown.rename(index=_row_name, columns=heading)


def _row_name(name: Any) -> Any:
    if isinstance(name, float):
        return cell(name, digits=6)
    return heading(name) if name in MEASURES else name
