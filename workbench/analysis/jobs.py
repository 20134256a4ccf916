"""The measures of one run's jobs, for all of them or for each class."""

from collections.abc import Hashable
from heapq import heappop, heappush
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.censored import MoreThan, Survival, table
from workbench.analysis.levels import overlap, share
from workbench.analysis.measuring import (
    SHORTEST_RUNTIME,
    Measurer,
    Period,
    Records,
    growth,
    jain,
    measuring_window,
    trend_window,
    wait_measures,
)
from workbench.analysis.occupancy import Occupancy
from workbench.analysis.pods import Array, By, class_title, classes, endings, numbers, seconds
from workbench.analysis.tenants import TENANTS, Shares
from workbench.analysis.words import OF_JOBS
from workbench.model.errors import InputError
from workbench.model.tables import Columns, Tables
from workbench.model.units import Duration


def all_jobs(run: Tables) -> pd.DataFrame:
    """``run.jobs``, and a row like them for each pod with no owner that stood in no queue of jobs."""
    pods = run.pods[_is_alone(Columns(run, "pods"))]
    ending = endings(run, pods)
    alone = pods[["priority", "runtime", "created", "requests", "labels"]].assign(
        uid=-1 - pods.uid,
        kind="Pod",
        job=pods.pod,
        tenant=[name.partition("/")[0] for name in pods.pod],
        state=np.select(
            [ending.completed, pods.end_reason == "deleted", pods.ended.notna(), pods.bound.notna()],
            ["completed", "deleted", "failed", "running"],
            "starting",
        ),
        admitted=pods.created,
        started=pods.bound,
        finished=pods.ended,
        pods=1,
        preemptions=(pods.end_reason == "preempted").astype(int),
        work_lost=ending.work_lost,
    )
    return pd.concat([run.jobs, alone], ignore_index=True) if len(alone) else run.jobs


def _is_alone(pods: Columns) -> Array:
    return np.asarray(pd.isna(pods.owner) & pd.isna(pods.job_uid) & (pods.state != "ignored"))


class JobMeasurer:
    """Like `Measurer`, for jobs."""

    def __init__(
        self,
        run: Tables,
        *,
        warmup: Duration = 0,
        horizon: Duration | None = None,
        window: Period | None = None,
        starved_after: Duration = "5m",
    ) -> None:
        self._run, self._table = run, all_jobs(run)
        jobs, pods = self._table, Columns(run, "pods", "residents")
        created, started, finished = (numbers(jobs[name]) for name in ("created", "started", "finished"))
        last_arrival = float(created.max(initial=0))
        self._window = measuring_window(run, last_arrival, warmup, horizon, window)
        self._arriving = trend_window(self._window, last_arrival)
        self._starved_after = seconds("starved_after", starved_after)
        self._occupancy = Occupancy(run, pods, self._window)
        self._job_of_pod = pd.Index(jobs.uid).get_indexer(np.where(pd.isna(pods.job_uid), -1 - pods.uid, pods.job_uid))
        self._shares = shares = Shares(run, self._window)

        capacity = shares.mean(shares.capacity)
        requests = np.array([[each.get(name, 0.0) for name in shares.resources] for each in jobs.requests])
        self._sizes = requests.reshape(-1, len(capacity)) / np.where(capacity > 0, capacity, np.inf)
        stop = np.inf if window is None else self._window[1]
        completed, left = np.asarray(jobs.state == "completed"), np.fmin(np.fmin(started, finished), np.inf)
        fields = {
            "counted": (created >= self._window[0]) & (created < stop),
            "created": created,
            "left": left,
            "finished": finished,
            "completed": completed,
            "unstarted": np.isnan(started),
            "wait": np.fmin(left, run.end) - created,
            "completion": np.fmin(finished, run.end) - created,
            "runtime": np.where(jobs.runtime.isna() & completed, finished - started, numbers(jobs.runtime)),
            "pods": numbers(jobs.pods),
            "preemptions": numbers(jobs.preemptions),
            "work_lost": self._lost(stop),
            "dominant": self._sizes.max(axis=1),
        }
        self._jobs: Records = np.rec.fromarrays(list(fields.values()), formats=None, names=list(fields))
        self._tenants: dict[str, dict[Hashable, dict[str, float]]] = {}

    def _lost(self, stop: float) -> Array:
        """What each job lost in interruptions within the window."""
        spans, alone = Columns(self._run, "job_states"), self._table[self._table.uid < 0]
        uid, time = np.concatenate([spans.uid, alone.uid]), np.concatenate([spans.end, alone.finished])
        lost = np.concatenate([spans.work_lost, alone.work_lost]) * ((time >= self._window[0]) & (time < stop))
        return np.bincount(pd.Index(self._table.uid).get_indexer(uid), lost, len(self._table))

    def overall(self, by: By | None = None) -> dict[str, float]:
        """Tenants are namespaces, unless ``by`` is ``"queue"``."""
        tenants = list(self._of_tenants("queue" if by == "queue" else "tenant").values())
        ratios, fairness = (
            [each[name] for each in tenants if not np.isnan(each[name])]
            for name in ("share_ratio", "finish_time_fairness")
        )
        worst = max(fairness, default=np.nan)
        across = {
            "share_ratio": min(ratios, default=np.nan),
            "tenant_jain": jain(np.array(ratios)),
            "finish_time_fairness": MoreThan(worst) if any(isinstance(x, MoreThan) for x in fairness) else worst,
        }
        return self._of(np.ones(len(self._jobs), bool), np.arange(len(self._job_of_pod)), across)

    def by_class(self, by: By) -> dict[Hashable, dict[str, float]]:
        tenants = self._of_tenants(by) if isinstance(by, str) and by in TENANTS else {}
        found = classes(self._table, "tenant" if by == "namespace" else by, "job")
        return {
            name: self._of(members, np.flatnonzero(np.append(members, False)[self._job_of_pod]), tenants.get(name, {}))
            for name, members in found.items()
        }

    def frame(self, by: By) -> pd.DataFrame:
        return table(self.by_class(by), [name for name in OF_JOBS if name != "tenant_jain"], class_title(by))

    def _of(self, members: Array, pods: Array, of_tenants: dict[str, float]) -> dict[str, float]:
        jobs, length = self._jobs.compress(members), self._window[1] - self._window[0]
        found = {
            **_of_completions(jobs.compress(jobs.counted), self._starved_after),
            "work_lost": float(jobs.work_lost.sum()),
            "capacity_lost": share(jobs.work_lost @ jobs.dominant, length),
            "depth_mean": share(overlap(jobs.created, jobs.left, self._window) @ jobs.pods, length),
            "depth_growth": growth(jobs, self._arriving, jobs.pods),
            **self._occupancy.utilisation(pods),
            **of_tenants,
        }
        return {name: found.get(name, np.nan) for name in OF_JOBS}

    def _of_tenants(self, by: str) -> dict[Hashable, dict[str, float]]:
        by = "queue" if by == "queue" else "tenant"
        if by not in self._tenants:
            shares = self._shares if by == "tenant" else Shares(self._run, self._window, by)
            held, entitled, weights = map(shares.mean, (shares.held, shares.entitled, shares.weights))
            rows = self._table.groupby(by).indices
            self._tenants[by] = {
                name: {
                    "share": float(held[place]),
                    "entitlement": float(entitled[place]),
                    "share_ratio": share(held[place], entitled[place]),
                    "finish_time_fairness": self._against_slice(rows.get(name, []), weights[place] / weights.sum()),
                }
                for place, name in enumerate(shares.names)
            }
        return self._tenants[by]

    def _against_slice(self, rows: Any, part: float) -> float:
        """These jobs' mean completion time, over what it would be in this part of the cluster."""
        rows = np.asarray(rows, int)
        rows = rows[~np.isnan(self._jobs.runtime[rows])]
        rows = rows[np.argsort(self._jobs.created[rows], kind="stable")]
        jobs = self._jobs.take(rows)
        if not jobs.counted.any():
            return np.nan
        alone = completion_alone(jobs.created, jobs.runtime, self._sizes[rows] / part)[jobs.counted].mean()
        shared = _mean(jobs.completion[jobs.counted], jobs.compress(jobs.counted))
        return type(shared)(share(shared, alone))


def completion_alone(created: Array, runtime: Array, sizes: Array) -> Array:
    """Completion times in order of arrival, on a cluster with one unit of each resource and no nodes to fit.

    A job that is larger takes it whole, for as much longer.

    >>> completion_alone(np.zeros(3), np.full(3, 10), np.array([[0.5], [0.5], [2]])).tolist()
    [10.0, 10.0, 30.0]
    """
    stretch = np.maximum(sizes.max(axis=1), 1)
    needs, ends = sizes / stretch[:, None], runtime * stretch
    free, now = np.full(sizes.shape[1], 1 + 1e-9), 0.0
    running: list[tuple[float, int]] = []
    for job, need in enumerate(needs):
        now = max(now, created[job])
        while (need > free).any():
            end, other = heappop(running)
            now, free = max(now, end), free + needs[other]
        free = free - need
        ends[job] += now
        heappush(running, (ends[job], job))
    return np.asarray(ends - created)


def _mean(values: Array, jobs: Records) -> float:
    mean = Survival(values, ~jobs.completed).mean()
    # The curve takes a censored job to finish as the others do, which one that is over never will.
    return MoreThan(mean) if (~jobs.completed & ~np.isnan(jobs.finished)).any() else mean


def _of_completions(jobs: Records, starved_after: float) -> dict[str, float]:
    counts = {
        "jobs": float(len(jobs)),
        "jobs_completed": float(jobs.completed.sum()),
        "jobs_censored": float((~jobs.completed).sum()),
        "preemptions": float(jobs.preemptions.sum()),
    }
    if not len(jobs):
        return counts
    # A job with no stated runtime has needed at least the time since its start.
    runtime = np.where(np.isnan(jobs.runtime), jobs.completion - jobs.wait, jobs.runtime)
    makespan = float((jobs.created + jobs.completion).max() - jobs.created.min())
    return {
        **counts,
        **wait_measures(Survival(jobs.wait, jobs.unstarted), starved_after),
        "completion_mean": _mean(jobs.completion, jobs),
        "completion_p95": Survival(jobs.completion, ~jobs.completed).quantile(0.95),
        "slowdown": _mean(np.maximum(jobs.completion / np.maximum(runtime, SHORTEST_RUNTIME), 1), jobs),
        "makespan": makespan if jobs.completed.all() else MoreThan(makespan),
    }


def measurer_of(of: str) -> type[Measurer | JobMeasurer]:
    if of not in ("pods", "jobs"):
        raise InputError(f'of: expected "pods" or "jobs", not {of!r}')
    return Measurer if of == "pods" else JobMeasurer
