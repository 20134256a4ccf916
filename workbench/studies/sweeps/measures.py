"""How a notebook or a function hands its measures to a sweep."""

import json
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

from workbench.model.errors import InputError
from workbench.studies.reports.facts import show

Measures: TypeAlias = dict[str, float | str | None]

LOWER_BOUND = "_is_lower_bound"
"""Ends the name of a flag beside a measure that pending pods leave open, since a table cannot hold "more than"."""

_KEY = "workbench/measures"


def record(measures: Any = None, /, **more: object) -> None:
    """Show a notebook's measures, and hand them to the sweep that runs it, if any.

    They are shown to six digits, which is what nbval compares; a sweep gets them in full.

    Parameters
    ----------
    measures
        A mapping or a pandas Series of numbers or texts.
    **more
        More measures, by name. A notebook may also call ``record`` several times.

    Examples
    --------
    >>> record({"mean_wait": 2 / 3}, attempts=12)
    mean_wait  0.666667
    attempts   12
    """
    values = plain({} if measures is None else measures) | plain(more)
    facts = {name: shown(values, name) for name in values if not name.endswith(LOWER_BOUND)}
    # As text, because a notebook's JSON has no infinity and no NaN.
    show(facts, {_KEY: {"format": 1, "json": json.dumps(values)}})


def shown(measures: Mapping[str, object], name: str) -> str:
    value = measures[name]
    if not isinstance(value, float):
        return str(value)
    number = f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return f"> {number}" if measures.get(name + LOWER_BOUND) else number


def plain(measures: Any) -> Measures:
    """The measures as Python's own numbers and texts. The parts of a compound name are joined by ``_``."""
    if not hasattr(measures, "items"):
        raise InputError(f"measures come as a mapping or a Series of names and values, not {type(measures).__name__}")
    named = {"_".join(map(str, key)) if isinstance(key, tuple) else str(key): each for key, each in measures.items()}
    # By its name, since importing the class would load SciPy into every worker.
    flags = {name + LOWER_BOUND: True for name, value in named.items() if type(value).__name__ == "MoreThan"}
    return {name: _scalar(name, value) for name, value in named.items()} | flags


def _scalar(name: str, value: Any) -> float | str | None:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if type(value).__name__ == "NAType":
        return None
    raise InputError(f"measure {name}: expected one number or text, not {type(value).__name__}")


def recorded(outputs: Iterable[Mapping[str, Any]]) -> Measures:
    """All that an executed notebook recorded."""
    measures: Measures = {}
    for output in outputs:
        for name, value in json.loads(output.get("metadata", {}).get(_KEY, {}).get("json", "{}")).items():
            if repr(measures.setdefault(name, value)) != repr(value):
                raise InputError(f"measure {name} is recorded twice, as {measures[name]!r} and as {value!r}")
    return measures
