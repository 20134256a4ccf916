"""What a comparison shows: an effect, no effect beyond a margin, or too little evidence."""

import math
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy

from workbench.analysis.censored import are_bounds
from workbench.analysis.intervals import Interval, Paired, paired
from workbench.analysis.precision import count_for, jointly
from workbench.analysis.words import describe, figure
from workbench.model.errors import InputError

Kind: TypeAlias = Literal["effect", "no effect", "too little evidence"]

MARGIN = 0.1
_POWER = 0.8
_MOST_SEEDS = 100_000


class Verdict(str):
    """A comparison in words, as the rest of a sentence that starts with the policy.

    Attributes
    ----------
    kind
        ``"effect"``, ``"no effect"`` (beyond the margin) or ``"too little evidence"``.
    sign
        1 if the measure rises, -1 if it falls, and 0 unless there is an effect.
    seeds
        With too little evidence, about how many seeds in all would settle it. None if that cannot be said.
    change
        The numbers: ``value``, ``baseline``, ``pairs``, and the intervals ``ratio`` and ``difference``.
    size, interval
        The two parts of `brief`.
    """

    kind: Kind
    sign: int
    seeds: int | None
    change: Paired
    size: str
    interval: str

    @property
    def brief(self) -> str:
        """For a table: ``+42% (36 to 48)``."""
        return f"{self.size} ({self.interval})" if self.interval else self.size

    def followed_by(self, words: str) -> "Verdict":
        longer = Verdict(self + words)
        vars(longer).update(vars(self))
        return longer


def verdict(
    values: Any,
    baseline: Any,
    measure: str = "wait_mean",
    *,
    relative: bool = True,
    margin: float = MARGIN,
    confidence: float = 0.95,
    comparisons: int = 1,
    whose: str = "",
) -> Verdict:
    """Judge two sets of results, which pair up replication by replication.

    Parameters
    ----------
    measure
        A built-in measure's name, or your own words with any unit in brackets: ``"Job's duration (s)"``.
    relative
        Whether to speak of the ratio, if there is one, or of the difference.
    margin
        The share of the baseline within which a change counts as none.
    comparisons
        How many verdicts are read together. Their intervals then all hold with ``confidence``.
    whose
        Words to follow the measure's, such as ``"of large pods"``.

    Examples
    --------
    >>> verdict([5, 11, 19, 8], [10, 20, 40, 16], "Job's duration (s)")
    "lowers the Job's duration by 49% (44 to 54)"
    >>> verdict([10.2, 20, 39, 16], [10, 20, 40, 16])
    'has no effect on the mean wait beyond ±10% (-3 to +2.8%)'
    """
    level = jointly(confidence, comparisons)
    change, what = paired(values, baseline, confidence=level), describe(measure)
    both = np.isfinite(np.asarray(values, float)) & np.isfinite(np.asarray(baseline, float))
    ours, theirs = are_bounds(values) & both, are_bounds(baseline) & both
    relative = relative and not math.isnan(change.ratio.estimate)
    # A lower bound on the larger side can only understate the gap.
    rises = change.ratio.estimate > 1 if relative else change.difference.estimate > 0
    smaller, larger = (theirs, ours) if rises else (ours, theirs)
    at_least = bool(larger.any() and not smaller.any())
    words = _Words(change, f"the {what.words} {whose}".rstrip(), what.unit, relative, checked_margin(margin), level)
    found = words.verdict(at_least)
    if (bounded := (ours | theirs).sum()) and not (at_least and found.sign) and not words.identical:
        found = found.followed_by(f", judging by lower bounds in {bounded} of {change.pairs} replications")
    if 1 < change.pairs < len(both):
        found = found.followed_by(f", in the {change.pairs} of {len(both)} replications that have it")
    return found


def checked_margin(margin: float) -> float:
    if not isinstance(margin, Real) or not 0 <= margin < 1:
        raise InputError(f"margin: expected a share from 0 to below 1, such as 0.1, not {margin!r}")
    return margin


class _Words:
    """``size`` and ``margin`` are in percent if the comparison is relative, and else in the measure's unit."""

    def __init__(self, change: Paired, what: str, unit: str, relative: bool, margin: float, level: float) -> None:
        self.change, self.what, self.relative, self.level = change, what, relative, level
        self.own_unit = f" {unit}" if unit else ""
        self.unit = "%" if relative else self.own_unit
        self.size = Interval(*(100 * (each - 1) for each in change.ratio)) if relative else change.difference
        self.margin = margin * (100 if relative else abs(change.baseline))
        self.identical = change.difference.low == change.difference.high == 0

    def verdict(self, at_least: bool) -> Verdict:
        change, what, size = self.change, self.what, self.size
        if change.pairs == 0:
            return self._made(f"cannot be compared on {what}, which no replication has for both policies", "no data")
        if change.pairs == 1:
            ends = f"from {figure(change.baseline)} to {figure(change.value)}{self.own_unit}"
            text = f"takes {what} {ends} in a single replication, which cannot tell an effect from chance"
            return self._made(text, "unsettled", "one seed")
        if self.identical:
            return self._made(f"leaves {what} exactly as it was", "identical", kind="no effect")
        if size.low > 0 or size.high < 0:
            return self._effect(at_least)
        interval = f"{_signed(size.low)} to {_signed(size.high)}{self.unit}"
        if max(-size.low, size.high) <= self.margin:
            text = f"has no effect on {what} beyond ±{figure(self.margin, 2)}{self.unit} ({interval})"
            return self._made(text, "no effect", interval, kind="no effect")
        seeds = self._seeds_to_settle()
        count = f"about {seeds:,}" if seeds else f"over {_MOST_SEEDS:,}"
        text = f"has an unsettled effect on {what} ({interval}: too little evidence; {count} seeds would settle it)"
        return self._made(text, "unsettled", interval, seeds=seeds)

    def _effect(self, at_least: bool) -> Verdict:
        size, unit, by = self.size, self.unit, "by at least" if at_least else "by"
        sign = 1 if size.estimate > 0 else -1
        verb, mark = ("raises", "+") if sign > 0 else ("lowers", "-")
        if self.relative and self.change.ratio.estimate >= 2:
            size, unit, verb, mark = self.change.ratio, "", "multiplies", "\N{MULTIPLICATION SIGN}"
        # A cut of 99.8% must not read as one of 100%.
        digits = 4 if self.relative and size.low < -99 else 2
        estimate = figure(abs(size.estimate), digits) + unit
        low, high = (figure(each, digits) for each in sorted(map(abs, size[1:])))
        text = f"{verb} {self.what} {by} {estimate} ({low} to {high})"
        interval = f"{low} to {high}" if sign > 0 else f"-{high} to -{low}"
        return self._made(text, f"{mark}{estimate}{' or more' * at_least}", interval, "effect", sign)

    def _seeds_to_settle(self) -> int | None:
        """If the estimate is the truth, the interval must shrink until it leaves out zero, or lies in the margin."""
        size, edge, pairs = self.size, self.margin, self.change.pairs
        if self.relative:
            size = Interval(*np.log(np.maximum(self.change.ratio, 1e-300)))
            edge = abs(math.log1p(math.copysign(edge / 100, size.estimate)))
        quantile = scipy.special.stdtrit(pairs - 1, (1 + self.level) / 2)
        spread = (size.high - size.low) / 2 / quantile * math.sqrt(pairs)
        count = count_for(spread, max(abs(size.estimate), edge - abs(size.estimate)), self.level, _POWER)
        if count > _MOST_SEEDS:
            return None
        count = max(count, pairs + 1)
        step = 10 ** max(len(str(count)) - 2, 0)
        return int(math.ceil(count / step) * step)

    def _made(
        self,
        text: str,
        size: str,
        interval: str = "",
        kind: Kind = "too little evidence",
        sign: int = 0,
        seeds: int | None = None,
    ) -> Verdict:
        made = Verdict(text)
        vars(made).update(kind=kind, sign=sign, seeds=seeds, change=self.change, size=size, interval=interval)
        return made


def _signed(value: float) -> str:
    return ("+" if value > 0 else "") + figure(value, 2)
