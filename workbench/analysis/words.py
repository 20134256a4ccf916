"""Measures and numbers in words.

``docs/measures.md`` defines each measure.
"""

import math
import re
from typing import NamedTuple

from workbench.analysis.censored import MoreThan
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

    @property
    def counts(self) -> bool:
        """Whether one run gives a whole number."""
        return self.words.startswith("number of") and not self.words.endswith(("per bind", "stranded GPUs"))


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
    "jain": Measure("evenness of pods' slowdowns", more_is_better=True),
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
    "depth_growth": Measure("growth of the queue", "pods"),
    **{f"depth_{place}": Measure(f"mean {place.replace('_', '-')} depth", "pods") for place in PLACES},
}
JOB_MEASURES = {
    "jobs": Measure("number of jobs"),
    "jobs_completed": Measure("number of jobs completed", more_is_better=True),
    "jobs_censored": Measure("number of jobs not completed"),
    "completion_mean": Measure("mean completion time", "s"),
    "completion_p95": Measure("95th-percentile completion time", "s"),
    "makespan": Measure("makespan", "s"),
    "preemptions": Measure("number of preemptions"),
    "capacity_lost": Measure("share of capacity spent on lost work"),
    "share": Measure("mean dominant share", more_is_better=True),
    "entitlement": Measure("mean entitlement"),
    "share_ratio": Measure("share over entitlement", more_is_better=True),
    "tenant_jain": Measure("Jain's index across tenants", more_is_better=True),
    "finish_time_fairness": Measure("finish-time ratio"),
}
_OF_BOTH = ("wait_", "slowdown", "starvation", "work_lost", "utilisation_", "depth_mean", "depth_growth")
OF_JOBS = [*JOB_MEASURES, *(name for name in MEASURES if name.startswith(_OF_BOTH))]
"""What ``of="jobs"`` gives."""
ALL_MEASURES = MEASURES | JOB_MEASURES


def describe(name: str) -> Measure:
    """A user's own measure goes by its name, which may end in a unit.

    >>> describe("gang's wait (s)").unit
    's'
    """
    with_unit = re.fullmatch(r"(.+) \(([^()]+)\)", name)
    return ALL_MEASURES.get(name) or (Measure(with_unit[1], with_unit[2]) if with_unit else Measure(name))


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
