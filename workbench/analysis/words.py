"""Measures and results in words, so that a report's answer is computed and stays true under other parameters.

``docs/measures.md`` defines each measure.
"""

import math
from typing import NamedTuple

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import Interval, Paired
from workbench.analysis.queues import PLACES


class Measure(NamedTuple):
    """A measure's name in words, its unit, and which way is better."""

    words: str
    unit: str = ""
    more_is_better: bool = False

    @property
    def label(self) -> str:
        """For an axis."""
        return f"{self.words} ({self.unit})" if self.unit else self.words


MEASURES = {
    "pods": Measure("number of pods"),
    "bound": Measure("number of pods bound", more_is_better=True),
    "censored": Measure("number of pods never bound or killed"),
    "wait_mean": Measure("mean wait", "s"),
    "wait_p50": Measure("median wait", "s"),
    "wait_p95": Measure("95th-percentile wait", "s"),
    "wait_p99": Measure("99th-percentile wait", "s"),
    "wait_max": Measure("longest wait", "s"),
    "slowdown": Measure("mean bounded slowdown"),
    "jain": Measure("fairness index", more_is_better=True),
    "overtaking": Measure("overtaking", "pods"),
    "starvation": Measure("share of pods that starve"),
    "attempts": Measure("number of attempts"),
    "attempts_per_bind": Measure("number of attempts per bind"),
    "api_calls_per_bind": Measure("number of API calls per bind"),
    "victims": Measure("number of victims"),
    "preempted": Measure("number of pods preempted"),
    "completed": Measure("number of pods completed", more_is_better=True),
    "work_lost": Measure("work lost", "s"),
    "busy_time": Measure("scheduler's busy time", "s"),
    "busy": Measure("scheduler's busy share"),
    "utilisation_cpu": Measure("CPU utilisation", more_is_better=True),
    "utilisation_memory": Measure("memory utilisation", more_is_better=True),
    "utilisation_gpu": Measure("GPU utilisation", more_is_better=True),
    "balance": Measure("balance across nodes", more_is_better=True),
    "resource_balance": Measure("balance of CPU and memory", more_is_better=True),
    "fragmentation": Measure("fragmentation"),
    "stranded_gpus": Measure("number of stranded GPUs"),
    "depth_mean": Measure("mean queue depth", "pods"),
    "depth_max": Measure("peak queue depth", "pods"),
    **{f"depth_{place}": Measure(f"mean {place.replace('_', '-')} depth", "pods") for place in PLACES},
}


def describe(name: str) -> Measure:
    """A user's own measure goes by its name."""
    return MEASURES.get(name, Measure(name))


def figure(value: float, digits: int = 3) -> str:
    """A number to about this many digits, with no exponent.

    >>> figure(0.012345), figure(41.96), figure(12345.6), figure(MoreThan(300))
    ('0.0123', '42', '12,346', 'more than 300')
    """
    if value == 0 or not math.isfinite(value):
        return format(value if isinstance(value, MoreThan) else value + 0, "g")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = format(value, f",.{decimals}f")
    return text.rstrip("0").rstrip(".") if decimals else text


def in_words(
    change: Paired, measure: Measure, *, whose: str = "", relative: bool = True, at_least: bool = False
) -> str:
    """What a policy does to a measure, as the rest of a sentence that starts with the policy's name."""
    what = f"the {measure.words}{whose}"
    unit = f" {measure.unit}" if measure.unit else ""
    if change.pairs == 0:
        return f"cannot be compared on {what}, which no replication has for both policies"
    if change.pairs == 1:
        ends = f"from {figure(change.baseline)} to {figure(change.value)}{unit}"
        return f"takes {what} {ends} in a single replication, which cannot tell an effect from chance"
    if change.difference.low == change.difference.high == 0:
        return f"leaves {what} exactly as it was"
    relative = relative and not math.isnan(change.ratio.estimate)
    size = Interval(*(100 * (each - 1) for each in change.ratio)) if relative else change.difference
    unit = "%" if relative else unit
    if size.low <= 0 <= size.high:
        return f"makes no detectable change to {what} ({_signed(size.low)} to {_signed(size.high)}{unit})"
    by = "by at least" if at_least else "by"
    if relative and change.ratio.estimate >= 2:
        return f"multiplies {what} {by} {_with_interval(change.ratio, '')}"
    if size.estimate > 0:
        return f"raises {what} {by} {_with_interval(size, unit)}"
    return f"lowers {what} {by} {_with_interval(Interval(-size.estimate, -size.high, -size.low), unit)}"


def _signed(value: float) -> str:
    return ("+" if value > 0 else "") + figure(value, 2)


def _with_interval(size: Interval, unit: str) -> str:
    # A cut of 99.8% must not read as one of 100%.
    digits = 4 if unit == "%" and 99 < size.estimate < 100 else 2
    estimate, low, high = (figure(each, digits) for each in size)
    return f"{estimate}{unit} ({low} to {high})"
