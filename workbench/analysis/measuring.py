"""The measures of one run, for all its pods or for each class."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from workbench.analysis.censored import MoreThan, Survival, table
from workbench.analysis.levels import Window, changes, level, overlap, share
from workbench.analysis.occupancy import Occupancy, everyone
from workbench.analysis.pods import Array, By, class_title, classes, endings, left_at, numbers, seconds, waits
from workbench.analysis.queues import PLACES, has_attempts, has_moves, spans
from workbench.analysis.words import MEASURES
from workbench.model.errors import InputError
from workbench.model.tables import Tables
from workbench.model.units import Duration

SHORTEST_RUNTIME = 10.0
"""Bounded slowdown treats a shorter pod as this long, in seconds, so that tiny pods do not rule the mean."""


class Measurer:
    """Does once the work that all classes share. `Run.measures` describes the options."""

    def __init__(
        self, run: Tables, *, warmup: Duration = 0, horizon: Duration | None = None, starved_after: Duration = "5m"
    ) -> None:
        self._run = run
        self._window = _window(run, warmup, horizon)
        self._starved_after = seconds("starved_after", starved_after)
        self._everyone = everyone(run)
        self._ended = numbers(self._everyone.ended) >= self._window[0]
        self._endings = endings(run, self._everyone)
        self._occupancy = Occupancy(run)
        pods = waits(run)
        self._pods = pods.assign(slowdown=_slowdown(pods, run.end), overtaken=_overtaken(pods), **self._work(pods))

    def overall(self) -> dict[str, float]:
        return self._of(np.ones(len(self._everyone), bool))

    def by_class(self, by: By) -> dict[Hashable, dict[str, float]]:
        return {name: self._of(members) for name, members in classes(self._everyone, by).items()}

    def frame(self, by: By) -> pd.DataFrame:
        return table(self.by_class(by), list(MEASURES), class_title(by))

    def _work(self, pods: pd.DataFrame) -> dict[str, Array]:
        """Each pod's totals over its attempts and stays. What the run did not record is NaN."""
        work = {name: np.full(len(pods), np.nan) for name in ("api_calls", "victims", "busy", *PLACES)}

        def totals(rows: pd.DataFrame, values: Array) -> Array:
            return np.bincount(pd.Index(pods.uid).get_indexer(rows.uid) + 1, values, len(pods) + 1)[1:]

        if has_attempts(self._run):
            attempts = self._run.attempts
            victims = numbers(attempts.victims)
            unrecorded = np.isnan(victims).all() and (self._everyone.end_reason == "preempted").any()
            work["api_calls"] = totals(attempts, numbers(attempts.api_calls))
            work["victims"] = totals(attempts, victims if unrecorded else np.nan_to_num(victims))
            work["busy"] = totals(attempts, overlap(numbers(attempts.time), numbers(attempts.released), self._window))
        if has_moves(self._run):
            stays = spans(self._run)
            lengths = overlap(numbers(stays.start), numbers(stays.end), self._window)
            work |= {place: totals(stays, lengths * np.asarray(stays.place == place)) for place in PLACES}
        return work

    def _of(self, members: Array) -> dict[str, float]:
        pods = self._pods[members[self._pods.index]]
        counted = pods[pods.created >= self._window[0]]
        ended = members & self._ended
        # Pods that began on a node have no wait, but to kill them must not be free either.
        killed_residents = int((self._endings.killed & ended)[len(self._run.pods) :].sum())
        found = {
            **_of_waits(counted, self._starved_after, killed_residents),
            **_of_work(counted),
            "preempted": float((self._everyone.end_reason[ended] == "preempted").sum()),
            "completed": float(self._endings.completed[ended].sum()),
            "work_lost": float(self._endings.work_lost[ended].sum()),
            **_of_queues(pods, self._window),
            **self._occupancy.measures(members, self._window),
        }
        return {name: found.get(name, np.nan) for name in MEASURES}


def _window(run: Tables, warmup: Duration, horizon: Duration | None) -> Window:
    start, end = seconds("warmup", warmup), run.end
    if start > 0 and start >= end:
        raise InputError(f"warmup: {start:g} s leaves nothing of a run that ends at {end:g} s")
    if horizon is not None:
        last_arrival = numbers(run.pods.created).max(initial=0)
        end = min(end, last_arrival if horizon == "last_arrival" else seconds("horizon", horizon))
        if end < start:
            raise InputError(f"horizon: {end:g} s is before the end of the warm-up, at {start:g} s")
    return start, end


def _slowdown(pods: pd.DataFrame, end: float) -> Array:
    held = np.nan_to_num(np.fmin(numbers(pods.ended), end) - numbers(pods.bound))
    runtime = np.where(pods.runtime.isna(), held, numbers(pods.runtime))
    # A pod that was killed would have to start again, so its time on the node was lost like its wait.
    lost = numbers(pods.wait) + np.where(pods.killed, held, 0)
    return np.asarray(np.maximum((lost + runtime) / np.maximum(runtime, SHORTEST_RUNTIME), 1))


def _of_waits(pods: pd.DataFrame, starved_after: float, killed_residents: int) -> dict[str, float]:
    censored, waiting = pods.censored.to_numpy(), pods.bound.isna().to_numpy()
    counts = {
        "pods": float(len(pods)),
        "bound": float((~waiting).sum()),
        "censored": float(censored.sum() + killed_residents),
    }
    if pods.empty:
        return counts
    wait, slowdown = Survival(numbers(pods.wait), waiting), numbers(pods.slowdown)
    mean_slowdown = Survival(slowdown, censored).mean()
    return {
        **counts,
        "wait_mean": wait.mean(),
        **{f"wait_p{percent}": wait.quantile(percent / 100) for percent in (50, 95, 99)},
        "wait_max": wait.quantile(1),
        # The curve takes a censored pod to finish as the others do, which a killed one never will.
        "slowdown": MoreThan(mean_slowdown) if killed_residents or pods.killed.any() else mean_slowdown,
        "jain": float(slowdown.mean() ** 2 / (slowdown**2).mean()),
        "overtaking": float(pods.overtaken.mean()),
        "starvation": wait.above(starved_after),
    }


def _of_work(pods: pd.DataFrame) -> dict[str, float]:
    attempts, calls, victims = (float(numbers(pods[name]).sum()) for name in ("attempts", "api_calls", "victims"))
    binds = int(pods.bound.notna().sum())

    def per_bind(total: float) -> float:
        return MoreThan(total) if binds == 0 and total > 0 else share(total, binds)

    return {
        "attempts": attempts,
        "attempts_per_bind": per_bind(attempts),
        "api_calls_per_bind": per_bind(calls),
        "victims": victims,
    }


def _of_queues(pods: pd.DataFrame, window: Window) -> dict[str, float]:
    length = window[1] - window[0]
    start, end = numbers(pods.created), left_at(pods)
    busy = float(numbers(pods.busy).sum())
    return {
        "busy_time": busy,
        "busy": share(busy, length),
        "depth_mean": share(overlap(start, end, window).sum(), length),
        "depth_max": float(level(start, end, changes(start, end, window)).max()),
        **{f"depth_{place}": share(numbers(pods[place]).sum(), length) for place in PLACES},
    }


def _overtaken(pods: pd.DataFrame) -> Array:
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
