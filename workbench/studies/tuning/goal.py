"""What counts as better than today: one measure to improve, and others that must not get worse."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from workbench.analysis.intervals import Paired, paired
from workbench.analysis.pods import ALL
from workbench.analysis.verdicts import Verdict, verdict
from workbench.analysis.words import MEASURES, Measure, describe
from workbench.model.errors import InputError, suggest

Key: TypeAlias = tuple[str, str]
"""A measure, and the class of pods that it is taken on."""
Outcome: TypeAlias = dict[Key, float]
Pairs: TypeAlias = Sequence[tuple[Outcome, Outcome]]
"""For each replication, a setting's outcome and today's."""

OWN = "goal"
NEGLIGIBLE = 0.1
"""Seconds of waiting that count neither as a gain nor as harm."""
WAITS: dict[str, Callable[[np.ndarray], float]] = {
    "wait_mean": np.mean,
    "wait_p50": lambda waits: np.quantile(waits, 0.5, method="inverted_cdf"),
    "wait_p95": lambda waits: np.quantile(waits, 0.95, method="inverted_cdf"),
    "wait_p99": lambda waits: np.quantile(waits, 0.99, method="inverted_cdf"),
    "wait_max": np.max,
}
_LEAST_BOUND = 0.99
"""No goal is met by leaving pods unbound. The last 1% allows for who happens to be pending when a run ends."""
_HAIR = 0.005
"""A limit that is passed by less than this share, and within the noise, is kept. A saturated scheduler makes as many
attempts under any setting, and a coin must not decide whether that is more than today."""


@dataclass(frozen=True)
class Goal:
    target: str | Callable[[pd.DataFrame], float]
    limits: Mapping[str, float]
    protect: str | None
    tolerance: float
    min_gain: float

    def __post_init__(self) -> None:
        if not isinstance(self.limits, Mapping):
            raise InputError("limits: expected a dict of measures and multiples of today's, such as {'attempts': 1}")
        named = [("limits", name) for name in self.limits] + ([] if callable(self.target) else [("goal", self.target)])
        for option, name in named:
            if name not in MEASURES:
                hint = suggest(name, MEASURES) or "; docs/measures.md lists them"
                raise InputError(f"{option}: there is no measure {name!r}{hint}")
        if self.protect not in (None, *WAITS):
            raise InputError(f"protect: expected one of {', '.join(WAITS)} or none, not {self.protect!r}")
        numbers = {f"limits: {name}": value for name, value in self.limits.items()}
        for option, value in (numbers | {"tolerance": self.tolerance, "min_gain": self.min_gain}).items():
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise InputError(f"{option}: expected a number from 0, not {value!r}")

    @property
    def name(self) -> str:
        return OWN if callable(self.target) else self.target

    @property
    def measure(self) -> Measure:
        return describe(self.name)

    @property
    def ceilings(self) -> dict[str, float]:
        return {"bound": _LEAST_BOUND, **self.limits}

    def __str__(self) -> str:
        terms = [
            f"the {describe(name).words} at {'least' if describe(name).more_is_better else 'most'} "
            + ("today's" if multiple == 1 else f"{multiple:g} times today's")
            for name, multiple in self.limits.items()
        ]
        if self.protect:
            terms.append(f"no class's {describe(self.protect).words} over {self.tolerance:.0%} worse")
        best = f"the {'greatest' if self.measure.more_is_better else 'least'} {self.measure.words}"
        return f"{best}, with {' and '.join(terms)}" if terms else best

    def has_room(self, today: Outcome) -> bool:
        """Whether there is anything to gain."""
        return self.name not in WAITS or today[self.name, ALL] >= NEGLIGIBLE

    def gain(self, pairs: Pairs) -> float:
        """The share of today's value by which the goal improves."""
        ours, today = _means(pairs, (self.name, ALL))
        gain = -_excess(self.name, ours, today)
        return min(gain, 0) if self.name in WAITS and today - ours < NEGLIGIBLE else gain

    def breaches(self, pairs: Pairs) -> dict[Key, float]:
        """Each limit that is broken, and by what share of its allowance."""
        allowed = {(name, ALL): multiple for name, multiple in self.ceilings.items()}
        allowed |= {key: 1 + self.tolerance for _, today in pairs for key in today if key[1] != ALL}
        found = {}
        for key, multiple in allowed.items():
            ours, today = _means(pairs, key)
            found[key] = _excess(key[0], ours, today * multiple + NEGLIGIBLE * (key[0] in WAITS))
            if (
                0 < found[key] < _HAIR
                and key[0] in self.limits
                and key[1] == ALL
                and _within_noise(pairs, key, multiple)
            ):
                found[key] = 0
        return {key: excess for key, excess in found.items() if excess > 1e-9}

    def slack(self, pairs: Pairs) -> float:
        """The share by which the tightest of the user's limits is kept."""
        means = {name: _means(pairs, (name, ALL)) for name in self.limits}
        return -max(
            (_excess(name, ours, today * self.limits[name]) for name, (ours, today) in means.items()), default=0
        )

    def met(self, pairs: Pairs) -> bool:
        gain = self.gain(pairs)
        return gain > 0 and gain >= self.min_gain and not self.breaches(pairs)

    def cost(self, pairs: Pairs) -> float:
        """What the search minimises. A small breach may be noise, so it costs something but does not disqualify."""
        return -self.gain(pairs) + 2 * max(self.breaches(pairs).values(), default=0)

    def beyond_chance(self, pairs: Pairs) -> bool:
        change = compared(pairs, (self.name, ALL))
        interval, nil = (change.difference, 0) if math.isnan(change.ratio.estimate) else (change.ratio, 1)
        return interval.low > nil if self.measure.more_is_better else interval.high < nil


def compared(pairs: Pairs, key: Key) -> Paired:
    return paired(*_values(pairs, key).T)


def judged(pairs: Pairs, key: Key, margin: float, comparisons: int) -> Verdict:
    ours, today = _values(pairs, key).T
    # A tolerance may be 100% or more, which no fall can reach.
    return verdict(ours, today, key[0], margin=min(margin, 0.99), comparisons=comparisons)


def _within_noise(pairs: Pairs, key: Key, multiple: float) -> bool:
    ours, today = _values(pairs, key).T
    interval = paired(ours, today * multiple).difference
    return not (interval.low > 0 or interval.high < 0)


def _values(pairs: Pairs, key: Key) -> np.ndarray:
    values = np.array([[outcome.get(key, np.nan) for outcome in pair] for pair in pairs])
    return np.asarray(values[np.isfinite(values).all(axis=1)])


def _means(pairs: Pairs, key: Key) -> tuple[float, float]:
    values = _values(pairs, key)
    ours, today = values.mean(axis=0) if len(values) else (0, 0)
    return float(ours), float(today)


def _excess(name: str, ours: float, allowed: float) -> float:
    worse_by = allowed - ours if describe(name).more_is_better else ours - allowed
    return min(worse_by / max(abs(allowed), 1e-9), 100)
