"""What each tenant held of the cluster over time, and what it was entitled to."""

from functools import cached_property

import numpy as np
import pandas as pd

from workbench.analysis.levels import Window, changes, level
from workbench.analysis.pods import NO_CLASS, Array, natural
from workbench.model.errors import InputError
from workbench.model.tables import Columns, Tables

TENANTS = ("tenant", "namespace", "queue")
"""The values of ``by`` whose classes have an entitlement."""

_MOST_CELLS, _FEWEST_MOMENTS = 4_000_000, 2_000
_SLACK = 1e-9


class Shares:
    """Dominant shares at each of ``times``, with a column for each of ``names``. A row holds until the next."""

    def __init__(self, run: Tables, window: Window, by: str = "tenant") -> None:
        if by not in TENANTS:
            raise InputError(f'by: only a "tenant" or a "queue" is entitled to a share, not {by!r}')
        self._run, self._by = run, by
        self._pods, self._jobs = pods, jobs = Columns(run, "pods", "residents"), Columns(run, "jobs")
        self._spans, self._nodes = spans, nodes = Columns(run, "job_states"), Columns(run, "nodes")
        self.resources = sorted({*pods.requests, *jobs.requests} - {"pods"}) or ["cpu"]

        self._job_of_pod = pd.Index(jobs.uid).get_indexer(pods.job_uid)
        if by == "queue":
            of_jobs = np.where(pd.isna(jobs.queue), NO_CLASS, jobs.queue)
            of_pods = np.append(of_jobs, NO_CLASS)[self._job_of_pod]
        else:
            of_jobs, of_pods = jobs.tenant, np.array([name.partition("/")[0] for name in pods.pod], object)
        self.names = pd.Index(sorted({*of_jobs, *of_pods}, key=natural), dtype=object, name=by)
        self._of_jobs, self._of_pods = self.names.get_indexer(of_jobs), self.names.get_indexer(of_pods)

        starts = np.concatenate([pods.created, pods.bound, spans.start, nodes.start, Columns(run, "tenants").start])
        ends = np.concatenate([pods.ended, spans.end, nodes.end])
        most = max(_MOST_CELLS // max(len(self.names) * len(self.resources), 1), _FEWEST_MOMENTS)
        self.times = _thinned(changes(_or_never(starts), _or_never(ends), window), most)

    def amounts(self, columns: dict[str, Array], rows: int) -> Array:
        """A column for each of ``resources``."""
        return np.column_stack([np.nan_to_num(columns.get(name, np.zeros(rows))) for name in self.resources])

    def mean(self, values: Array) -> Array:
        lengths = np.diff(self.times)
        return np.asarray(lengths @ values[:-1] / lengths.sum()) if len(lengths) else values[0]

    @cached_property
    def capacity(self) -> Array:
        nodes = self._nodes
        sizes = self.amounts(nodes.allocatable, len(nodes))
        return _totals(nodes.start, nodes.end, self.times, sizes, np.zeros(len(nodes), int), 1)[:, 0]

    def _shares(self, start: Array, end: Array, amounts: Array, tenants: Array) -> Array:
        """By time, tenant and resource."""
        totals, capacity = _totals(start, end, self.times, amounts, tenants, len(self.names)), self.capacity[:, None]
        shares = np.divide(totals, capacity, out=np.zeros(totals.shape), where=capacity > _SLACK)
        return np.where(shares > _SLACK, shares, 0)

    def _of_pods_since(self, start: Array) -> Array:
        pods = self._pods
        end = np.where(np.isnan(start), np.nan, pods.ended)
        return self._shares(start, end, self.amounts(pods.requests, len(pods)), self._of_pods)

    @cached_property
    def held(self) -> Array:
        return np.asarray(self._of_pods_since(self._pods.bound).max(axis=2))

    def _wanted(self) -> Array:
        pods, spans = self._pods, self._spans
        job = pd.Index(self._jobs.uid).get_indexer(spans.uid)
        requests = self.amounts(self._jobs.requests, len(self._jobs))[job]

        def of_jobs(*states: str) -> Array:
            rows = np.isin(spans.state, states)
            return self._shares(spans.start[rows], spans.end[rows], requests[rows], self._of_jobs[job[rows]])

        # A job that is not running may have no pods yet, and one that is may have few left.
        jobless = self._of_pods_since(np.where(self._job_of_pod < 0, pods.created, np.nan))
        running = np.minimum(jobless + of_jobs("running"), self._of_pods_since(pods.created))
        return np.asarray(running + of_jobs("waiting", "starting", "stopping"))

    @cached_property
    def weights(self) -> Array:
        rows = Columns(self._run, "tenants")
        tenant = self.names.get_indexer(rows.tenant)
        kept = (tenant >= 0) & (rows.kind == ("ClusterQueue" if self._by == "queue" else "Namespace"))
        spans = rows.start[kept], rows.end[kept]
        if self._by == "queue":
            quotas = self._shares(*spans, self.amounts(rows.quota, len(rows))[kept], tenant[kept])
            # A queue with no quota is entitled to what the others leave.
            return np.asarray(np.maximum(quotas.max(axis=2), 1e-6))
        weights = _totals(*spans, self.times, rows.weight[kept, None], tenant[kept], len(self.names))[..., 0]
        return np.where(weights > _SLACK, weights, 1.0)

    @cached_property
    def entitled(self) -> Array:
        return fair_shares(self._wanted(), self.weights)

    def frame(self) -> pd.DataFrame:
        index = pd.Index(self.times, name="time")
        parts = {"share": self.held, "entitlement": self.entitled}
        return pd.concat({name: pd.DataFrame(values, index, self.names) for name, values in parts.items()}, axis=1)


def _thinned(times: Array, most: int) -> Array:
    """These times, rounded up to the finest step that leaves at most so many.

    >>> _thinned(np.array([0, 5.1, 5.2, 5.3, 9.0]), 3).tolist()
    [0.0, 5.5, 9.0]
    """
    first, last, step = times[0], times[-1], 2.0**-4
    while len(times) > most:
        times = np.unique(np.append(first, np.minimum(np.ceil(times[1:] / step) * step, last)))
        step *= 2
    return times


def _or_never(times: Array) -> Array:
    return np.asarray(np.fmin(times, np.inf))


def _totals(start: Array, end: Array, times: Array, amounts: Array, tenants: Array, count: int) -> Array:
    """By time, tenant and column of ``amounts``."""
    totals = np.zeros((len(times), count, amounts.shape[1]))
    for tenant, rows in pd.Series(tenants).groupby(tenants).indices.items():
        for column, weight in enumerate(amounts[rows].T):
            totals[:, tenant, column] = level(_or_never(start[rows]), _or_never(end[rows]), times, weight)
    return totals


def fair_shares(wanted: Array, weights: Array) -> Array:
    """The dominant shares that weighted DRF would give, if work could be divided and moved at will.

    ``wanted`` has shares of the cluster by time, tenant and resource. All tenants' shares rise in step with their
    weights. Each stops when it has all that it wants, or when a resource that it needs runs out.

    >>> wanted = np.array([[[10 / 9, 40 / 18], [30 / 9, 10 / 18]]])
    >>> fair_shares(wanted, np.ones((1, 2))).round(3).tolist()
    [[0.667, 0.667]]
    """
    most = wanted.max(axis=2)
    mix = np.divide(wanted, most[..., None], out=np.zeros(wanted.shape), where=most[..., None] > 0)
    shares, rising = np.zeros(most.shape), most > 0
    while len(rows := np.flatnonzero(rising.any(axis=1))):
        rates = weights[rows] * rising[rows]
        free, pace = 1 - np.einsum("tn,tnr->tr", shares[rows], mix[rows]), np.einsum("tn,tnr->tr", rates, mix[rows])
        lasts = np.divide(free, pace, out=np.full(free.shape, np.inf), where=pace > 0)
        raised = shares[rows] + rates * lasts.min(axis=1, keepdims=True)
        shares[rows] = np.minimum(raised, most[rows])
        content = rising[rows] & (raised >= most[rows])
        # What a content tenant leaves goes to the others, so only in a round with none does a resource run out.
        gone = (lasts == lasts.min(axis=1, keepdims=True)) & ~content.any(axis=1, keepdims=True)
        rising[rows] &= ~content & ~((mix[rows] > 0) & gone[:, None]).any(axis=2)
    return shares
