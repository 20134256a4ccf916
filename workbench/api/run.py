"""The result of a run.

``workbench run`` needs only the tables, so each method imports its analysis when it is called.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from workbench.api.run_folder import RunFolder
from workbench.model.errors import InputError
from workbench.model.tables import Tables
from workbench.model.units import Duration, named_duration

if TYPE_CHECKING:
    import pandas as pd

    from workbench.analysis.measuring import Period
    from workbench.analysis.pods import By
    from workbench.api.why import JobWhy, PodWhy, RunWhy
    from workbench.views.plots import RunPlots


class Run(Tables):
    """The tables of one run, simulated or real, with their measures and plots.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.workloads.batch_cluster(nodes=4, hours=0.5, seed=1))
    >>> int(run.measures()["pods"])
    227
    >>> run.measures(by="cpu").index.tolist()
    [1.0, 2.0, 4.0, 8.0, 16.0]
    """

    _attribute: Callable[[Run], dict[str, Any]] | None = None
    """Replays the scenario, for `why`. Only a run that was simulated in this process has it."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_attribute"}

    def __repr__(self) -> str:
        counts = {"pods": "pods", "scheduled": "bound", "attempts": "attempts"}
        parts = [f"{self.summary[key]:,} {word}" for key, word in counts.items() if key in self.summary]
        return f"Run({', '.join([*parts, f'{self.end:g} s'])})"

    def _repr_html_(self) -> str:
        from workbench.views.card import run_card

        return run_card(self)

    @property
    def plot(self) -> RunPlots:
        """The plots ``queue_depth``, ``waits``, ``utilisation``, ``shares`` and ``timeline``. Each returns an Axes."""
        from workbench.views.plots import RunPlots

        return RunPlots(self)

    def measures(
        self,
        by: By | None = None,
        warmup: Duration = 0,
        *,
        of: str = "pods",
        horizon: Duration | None = None,
        window: Period | None = None,
        starved_after: Duration = "5m",
    ) -> pd.Series | pd.DataFrame:
        """Waits, fairness, the scheduler's work and the cluster's state. ``docs/measures.md`` defines each.

        Parameters
        ----------
        by
            What divides pods into classes: a column of ``pods``, ``"namespace"``, a label, a resource, or a
            function of one pod's row, such as ``lambda pod: "large" if pod.cpu >= 8 else "small"``.
        warmup
            Pods created before this time are left out, and averages over time start at it.
        of
            With ``"jobs"``, the measures of jobs and of their tenants. ``by`` and the times then pick jobs.
        horizon
            When averages over time stop: a time, or ``"last_arrival"``. The default is the end of the run.
        window
            In place of those two, a start and an end: only the pods created between them count, and they are
            followed while later ones go on arriving. ``"middle"`` leaves out a fifth of the arrivals' time at each end.
        starved_after
            The wait beyond which a pod starves.

        Returns
        -------
        Series or DataFrame
            A value for each measure; with ``by``, a row of them for each class. A value that pods never bound
            keep us from knowing is a `MoreThan`, and one that the run does not record is NaN.
        """
        from workbench.analysis.censored import column
        from workbench.analysis.jobs import measurer_of

        measurer = measurer_of(of)(self, warmup=warmup, horizon=horizon, window=window, starved_after=starved_after)
        return column(measurer.overall()) if by is None else measurer.frame(by)

    def shares(self, by: str = "tenant") -> pd.DataFrame:
        """Each tenant's ``share`` of the cluster and its ``entitlement``, or with ``by="queue"`` each ClusterQueue's.

        The index is ``time``. Each row holds from its time until the next row's.
        """
        from workbench.analysis.tenants import Shares

        return Shares(self, (0.0, self.end), by).frame()

    def queue_depth(self, by: By | None = None) -> pd.DataFrame:
        """How many pods were in each queue and in flight or, with ``by``, pending in each class.

        The index is ``time``. Each row holds from its time until the next row's.
        """
        from workbench.analysis.queues import queue_depth

        return queue_depth(self, by)

    def story(self, pod: str | int) -> pd.DataFrame:
        """One pod's way: a row for each stay in a queue, each attempt, and its time on a node.

        ``pod`` is ``namespace/name``, a name that only one namespace has, or a ``uid``.
        If several pods bore the name in turn, the column ``uid`` tells them apart.
        """
        from workbench.analysis.queues import story

        return story(self, pod)

    def worse_than(self, baseline: Run) -> pd.DataFrame:
        """The rows of `workloads` that have a worse verdict than in the baseline, or lack more pods.

        The columns ``verdict_before``, ``desired_before`` and ``ready_before`` are the baseline's.
        """
        from workbench.api.verdicts.worse import as_frame, beside, is_worse

        if not isinstance(baseline, Run):
            raise InputError(f"baseline: expected a Run, not {type(baseline).__name__}")
        rows = beside(self._arrow["workloads"].to_pylist(), baseline._arrow["workloads"].to_pylist())
        return as_frame([row for row in rows if is_worse(row)])

    def _attributed(self) -> Run:
        if "waits" in self._arrow:
            return self
        if self.info.get("source") == "lab":
            raise InputError(
                "a real scheduler cannot tell when room existed; play the same input with `workbench run --attribute`"
            )
        if self._attribute is None:
            raise InputError(
                "this run has no table of waits, and no scenario to replay; "
                "make it with `workbench run --attribute`, or with simulate(..., attribute=True)"
            )
        self._arrow |= self._attribute(self)
        return self

    @cached_property
    def waits(self) -> pd.DataFrame:
        """Each pod's wait by cause: its rows add up to it. This may replay the run, as `why` does."""
        return self._attributed()._frame("waits")

    @cached_property
    def job_waits(self) -> pd.DataFrame:
        """Each job's wait for admission, by cause. This may replay the run, as `why` does."""
        return self._attributed()._frame("job_waits")

    def why(
        self, pod: str | int | None = None, *, by: By | None = None, warmup: Duration = 0
    ) -> JobWhy | PodWhy | RunWhy:
        """Where one pod's or job's wait went, or that of all pods. ``docs/why.md`` defines each cause.

        The first call replays the scenario, unless the run was made with ``attribute=True``. ``pod`` is as in
        `story`; ``by`` and ``warmup`` are as in `measures`.

        Examples
        --------
        >>> import workbench as wb
        >>> run = wb.simulate(wb.workloads.batch_cluster(nodes=4, hours=0.5, seed=1))
        >>> run.why().seconds.idxmax()
        'no_room'
        """
        from workbench.api.why import JobWhy, PodWhy, RunWhy

        if pod is None:
            return RunWhy(self, self.waits, by, warmup)
        if by is not None or named_duration("warmup", warmup):
            raise InputError("by and warmup are for a whole run, so leave out either them or the pod")
        jobs = self.jobs[(self.jobs.job == pod) | self.jobs.job.str.endswith(f"/{pod}")]
        if isinstance(pod, str) and len(jobs) and not self.pods.pod.isin(jobs.job).any():
            return JobWhy(self, self.waits, jobs)
        return PodWhy(self, self.waits, pod)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the run folder, whole or not at all.

        An earlier run there is replaced. Other files are left alone, and one that is in the way is an `InputError`.
        """
        RunFolder(folder).save(self._arrow, self.info)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        """Read a run folder. It needs none of the code that made it."""
        return cls(*RunFolder(folder).load())

    def save_trace(self, path: str | PathLike[str], *, start: Duration = 0, end: Duration | None = None) -> None:
        """Write a Chrome trace that Perfetto opens: a track for each queue, and a slice for each attempt.

        ``start`` and ``end`` pick a span of the run. A name that ends in ``.gz`` is compressed.
        """
        from workbench.analysis.chrome import save

        RunFolder.refuse_own_file(path)
        save(self, path, start, end)

    def metrics(self) -> pd.DataFrame:
        """kube-scheduler's metrics at the end of the run, under its names.

        There is a row for each series: ``name``, ``type``, a column for each label (empty if unused), and ``value``.
        """
        from workbench.analysis import metrics

        return metrics.frame(self)

    def metrics_text(self) -> str:
        """The same metrics in Prometheus's text format, as ``/metrics`` serves them."""
        from workbench.analysis import metrics

        return metrics.text(self)


def load(folder: str | PathLike[str]) -> Run:
    """Read a run folder."""
    return Run.load(folder)
