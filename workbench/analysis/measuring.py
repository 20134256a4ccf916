"""The measures of one run, for all its pods or for each class."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from workbench.analysis.censored import MoreThan, Survival, table
from workbench.analysis.levels import Window, changes, level, overlap, share
from workbench.analysis.occupancy import Occupancy
from workbench.analysis.pods import (
    Array,
    By,
    class_title,
    classes,
    endings,
    everyone,
    left_at,
    seconds,
    waited,
)
from workbench.analysis.queues import PLACES, has_attempts, has_moves, stays_of
from workbench.analysis.words import MEASURES
from workbench.model.errors import InputError
from workbench.model.tables import Columns, Tables
from workbench.model.units import Duration

SHORTEST_RUNTIME = 10.0
"""Bounded slowdown treats a shorter pod as this long, in seconds, so that tiny pods do not rule the mean."""

Period: TypeAlias = Literal["middle"] | Sequence[Duration]
"""The start and the end of a measuring window."""
_MIDDLE = (0.2, 0.8)
"""The window ``"middle"``, as shares of the time up to the last arrival."""

Records: TypeAlias = Any
"""A NumPy record array of pods, with the fields that `Measurer` gives it."""


class Measurer:
    """Does once the work that all classes share. `Run.measures` describes the options."""

    def __init__(
        self,
        run: Tables,
        *,
        warmup: Duration = 0,
        horizon: Duration | None = None,
        window: Period | None = None,
        starved_after: Duration = "5m",
    ) -> None:
        self._run = run
        pods = Columns(run, "pods", "residents")
        resident = np.arange(len(pods)) >= len(Columns(run, "pods"))
        last_arrival = float(pods.created[~resident].max(initial=0))
        self._window = measuring_window(run, last_arrival, warmup, horizon, window)
        self._stop = np.inf if window is None else self._window[1]
        self._arriving = trend_window(self._window, last_arrival)
        self._starved_after = seconds("starved_after", starved_after)
        self._occupancy = Occupancy(run, pods, self._window)
        served = ~resident & (pods.state != "ignored")
        wait, ending = waited(run, pods), endings(run, pods)
        fields = {
            "resident": resident,
            "served": served,
            "created": pods.created,
            "left": left_at(pods),
            "ended": pods.ended,
            "unbound": np.isnan(pods.bound),
            "preempted": pods.end_reason == "preempted",
            "attempts": pods.attempts,
            "wait": wait,
            "slowdown": _slowdown(pods, wait, ending.killed, run.end),
            "overtaken": _overtaken(pods, served),
            **ending._asdict(),
            **self._work(pods),
        }
        self._pods: Records = np.rec.fromarrays(list(fields.values()), formats=None, names=list(fields))

    def overall(self) -> dict[str, float]:
        return self._of([np.arange(len(self._pods))])[0]

    def by_class(self, by: By) -> dict[Hashable, dict[str, float]]:
        found = classes(everyone(self._run), by)
        return dict(zip(found, self._of([np.flatnonzero(members) for members in found.values()]), strict=True))

    def frame(self, by: By) -> pd.DataFrame:
        return table(self.by_class(by), list(MEASURES), class_title(by))

    def _work(self, pods: Columns) -> dict[str, Array]:
        """Each pod's totals over its attempts and stays. What the run did not record is NaN."""
        work = {name: np.full(len(pods), np.nan) for name in ("api_calls", "victims", "busy", *PLACES)}
        uids = pd.Index(pods.uid)

        def totals(uid: Array, **columns: Array) -> dict[str, Array]:
            rows = uids.get_indexer(uid) + 1
            return {name: np.bincount(rows, values, len(pods) + 1)[1:] for name, values in columns.items()}

        if has_attempts(self._run):
            attempts = Columns(self._run, "attempts")
            unrecorded = np.isnan(attempts.victims).all() and (pods.end_reason == "preempted").any()
            work |= totals(
                attempts.uid,
                api_calls=attempts.api_calls,
                victims=attempts.victims if unrecorded else np.nan_to_num(attempts.victims),
                busy=overlap(attempts.time, attempts.released, self._window),
            )
        if has_moves(self._run):
            stays = stays_of(self._run)
            lengths = overlap(stays.start, stays.end, self._window)
            work |= totals(stays.uid, **{place: lengths * (stays.place == code) for code, place in enumerate(PLACES)})
        return work

    def _of(self, groups: Sequence[Array]) -> list[dict[str, float]]:
        """The measures of each group of rows."""
        of_nodes = self._occupancy.measures(groups)
        found = [self._of_pods(self._pods.take(rows)) | more for rows, more in zip(groups, of_nodes, strict=True)]
        return [{name: each.get(name, np.nan) for name in MEASURES} for each in found]

    def _of_pods(self, pods: Records) -> dict[str, float]:
        served = pods.compress(pods.served)
        counted = served.compress((served.created >= self._window[0]) & (served.created < self._stop))
        ended = pods.compress((pods.ended >= self._window[0]) & (pods.ended < self._stop))
        # Pods that began on a node have no wait, but to kill them must not be free either.
        killed_residents = int((ended.killed & ended.resident).sum())
        return {
            **_of_waits(counted, self._starved_after, killed_residents),
            **_of_work(counted),
            **{name: float(ended[name].sum()) for name in ("preempted", "completed", "work_lost")},
            **_of_queues(served, self._window),
            "depth_growth": growth(served, self._arriving),
        }


def checked_window(window: Period, warmup: Duration, horizon: Duration | None) -> Window | None:
    """In seconds. None stands for the middle."""
    if seconds("warmup", warmup) or horizon is not None:
        raise InputError("window: it takes the place of warmup and horizon, so give either it or them")
    if isinstance(window, str) and window == "middle":
        return None
    if not isinstance(window, tuple | list) or len(window) != 2:
        raise InputError(f'window: expected "middle", or a start and an end such as ("20m", "90m"), not {window!r}')
    start, end = (seconds("window", each) for each in window)
    if end <= start:
        raise InputError(f"window: its end, at {end:g} s, must be after its start, at {start:g} s")
    return start, end


def trend_window(window: Window, last_arrival: float) -> Window:
    """A queue fills while the cluster starts up, and empties after the last arrival. Neither is a trend."""
    end = min(window[1], last_arrival)
    return window[0] or _MIDDLE[0] * end, end


def measuring_window(
    run: Tables, last_arrival: float, warmup: Duration, horizon: Duration | None, window: Period | None
) -> Window:
    if window is not None:
        given = checked_window(window, warmup, horizon)
        start, end = given or (_MIDDLE[0] * last_arrival, _MIDDLE[1] * last_arrival)
        if not last_arrival:
            raise InputError("window: no pod arrives after time 0; to give a dump arrivals, give wb.workload a load")
        if start >= run.end:
            raise InputError(f"window: it starts at {start:g} s, and the run ends at {run.end:g} s")
        return start, min(end, run.end)
    start, end = seconds("warmup", warmup), run.end
    if start > 0 and start >= end:
        raise InputError(f"warmup: {start:g} s leaves nothing of a run that ends at {end:g} s")
    if horizon is not None:
        end = min(end, last_arrival if horizon == "last_arrival" else seconds("horizon", horizon))
        if end < start:
            raise InputError(f"horizon: {end:g} s is before the end of the warm-up, at {start:g} s")
    return start, end


def _slowdown(pods: Columns, wait: Array, killed: Array, end: float) -> Array:
    held = np.nan_to_num(np.fmin(pods.ended, end) - pods.bound)
    runtime = np.where(np.isnan(pods.runtime), held, pods.runtime)
    # A pod that was killed would have to start again, so its time on the node was lost like its wait.
    lost = wait + np.where(killed, held, 0)
    return np.asarray(np.maximum((lost + runtime) / np.maximum(runtime, SHORTEST_RUNTIME), 1))


def _of_waits(pods: Records, starved_after: float, killed_residents: int) -> dict[str, float]:
    censored = pods.unbound | pods.killed
    counts = {
        "pods": float(len(pods)),
        "bound": float((~pods.unbound).sum()),
        "censored": float(censored.sum() + killed_residents),
    }
    if not len(pods):
        return counts
    wait, slowdown = Survival(pods.wait, pods.unbound), pods.slowdown
    mean_slowdown = Survival(slowdown, censored).mean()
    return {
        **counts,
        **wait_measures(wait, starved_after),
        # The curve takes a censored pod to finish as the others do, which a killed one never will.
        "slowdown": MoreThan(mean_slowdown) if killed_residents or pods.killed.any() else mean_slowdown,
        "jain": jain(slowdown),
        "overtaking": float(pods.overtaken.mean()),
    }


def wait_measures(wait: Survival, starved_after: float) -> dict[str, float]:
    return {
        "wait_mean": wait.mean(),
        **{f"wait_p{percent}": wait.quantile(percent / 100) for percent in (50, 95, 99)},
        "wait_max": wait.quantile(1),
        "starvation": wait.above(starved_after),
    }


def jain(values: Array) -> float:
    return share(values.mean() ** 2, (values**2).mean()) if len(values) else np.nan


def _of_work(pods: Records) -> dict[str, float]:
    attempts, calls, victims = (float(pods[name].sum()) for name in ("attempts", "api_calls", "victims"))
    binds = int((~pods.unbound).sum())

    def per_bind(total: float) -> float:
        return MoreThan(total) if binds == 0 and total > 0 else share(total, binds)

    return {
        "attempts": attempts,
        "attempts_per_bind": per_bind(attempts),
        "api_calls_per_bind": per_bind(calls),
        "victims": victims,
    }


def _of_queues(pods: Records, window: Window) -> dict[str, float]:
    length = window[1] - window[0]
    start, end = pods.created, pods.left
    busy = float(pods.busy.sum())
    return {
        "busy_time": busy,
        "busy": share(busy, length),
        "depth_mean": share(overlap(start, end, window).sum(), length),
        "depth_max": float(level(start, end, changes(start, end, window)).max()),
        **{f"depth_{place}": share(pods[place].sum(), length) for place in PLACES},
    }


def growth(pods: Records, window: Window, sizes: Array | int = 1) -> float:
    middle = sum(window) / 2
    halves = (window[0], middle), (middle, window[1])
    early, late = ((overlap(pods.created, pods.left, half) * sizes).sum() for half in halves)
    return share(late - early, middle - window[0])


def _overtaken(pods: Columns, served: Array) -> Array:
    """For each pod, how many pods of no higher priority were created after it and bound while it waited."""
    left = np.unique(left_at(pods), return_inverse=True)[1]
    priority = np.unique(np.nan_to_num(pods.priority), return_inverse=True)[1]
    bound = served & ~np.isnan(pods.bound)

    def among(group: Array, rivals: Array) -> Array:
        order = np.lexsort((left, pods.created, group))
        return _later_and_smaller((group * len(pods) + left)[order], rivals[order])[np.argsort(order)]

    counts = among(priority, bound)
    # Lower priorities are found bit by bit, as in `_later_and_smaller`, since a run may have hundreds.
    for bit in range(int(priority.max(initial=0)).bit_length()):
        high = (priority >> bit) & 1
        counts += high * among(priority >> bit + 1, bound & (high == 0))
    return counts


def _later_and_smaller(values: Array, counted: Array) -> Array:
    """For each value, how many of the counted ones after it are smaller.

    Two ranks first differ in exactly one bit, so each pair is found once, in the pass for that bit.

    >>> _later_and_smaller(np.array([3, 1, 2, 1]), np.ones(4, bool)).tolist()
    [3, 0, 1, 0]
    """
    rank = np.unique(values, return_inverse=True)[1]
    counts = np.zeros(len(rank), int)
    for bit in range(int(rank.max(initial=0)).bit_length()):
        order = np.argsort(rank >> bit + 1, kind="stable")
        prefix, high = rank[order] >> bit + 1, (rank[order] >> bit) & 1
        low_so_far = np.cumsum(counted[order] & (high == 0))
        last_with_prefix = np.cumsum(np.bincount(prefix))[prefix] - 1
        counts[order] += high * (low_so_far[last_with_prefix] - low_so_far)
    return counts
