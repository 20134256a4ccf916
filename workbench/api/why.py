"""The answers of `Run.why`."""

import pandas as pd
from matplotlib.axes import Axes

from workbench.analysis import why
from workbench.analysis.pods import By, class_name, class_title, find, seconds, waits
from workbench.model.errors import InputError
from workbench.model.tables import ADMISSION_CAUSES, CAUSES, Tables
from workbench.model.units import Duration, counted
from workbench.views.plots import RunPlots
from workbench.views.why import draw_causes, draw_chances


class Why:
    """Some pods' waits, by cause. It prints as words."""

    def __init__(self, run: Tables, parts: pd.DataFrame, uids: pd.Series) -> None:
        self._run = run
        self.parts: pd.DataFrame = parts[parts.uid.isin(uids)].reset_index(drop=True)
        """These pods' rows of `Run.waits`."""
        self.seconds: pd.Series = why.totals(self.parts)
        """The total for each cause."""
        self.beside_free_room = float(self.seconds[why.BESIDE_FREE_ROOM].sum())
        """The seconds spent asleep, backing off or behind other pods while there was room."""
        self._job_waits = run._frame("job_waits")

    @property
    def admission(self) -> pd.Series:
        """The seconds that the jobs in question waited for admission, by cause."""
        return self._job_waits.groupby("cause").seconds.sum().reindex(ADMISSION_CAUSES, fill_value=0.0).round(9)


class JobWhy(Why):
    """One job's wait for admission, and its pods' waits. Of several that bore the name in turn, it is the last."""

    def __init__(self, run: Tables, parts: pd.DataFrame, jobs: pd.DataFrame) -> None:
        if jobs.job.nunique() > 1:
            raise InputError(f"this could be any of {', '.join(jobs.job.unique()[:5])}; give the namespace")
        self._job = jobs.iloc[-1]
        self._pods = run.pods[run.pods.job_uid == self._job.uid]
        super().__init__(run, parts, self._pods.uid)
        self._job_waits = self._job_waits[self._job_waits.uid == self._job.uid]

    def __repr__(self) -> str:
        job, size = self._job, len(self._pods)
        fate = job.message if pd.notna(job.message) else job.state
        lines = [
            f"{job.kind} {job.job} waited {why.span(self.admission.sum())} for admission. At the end it was {fate}.",
            *why.admission_in_words(self._job_waits),
        ]
        if len(self.parts):
            lines.append(f"Its {counted(size, 'pod')} waited {why.span(self.seconds.sum() / size)} on average.")
        return "\n".join([*lines, *why.breakdown(self.parts, size)])

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """A bar of its wait for admission, and one of its pods' mean wait, by cause."""
        rows = {"admission": self.admission, "a pod": self.seconds / max(len(self._pods), 1)}
        means = pd.DataFrame(rows).reindex(CAUSES).fillna(0).T
        return draw_causes(means.assign(wait=means.sum(axis=1)), "", ax, share=False)


class PodWhy(Why):
    """One pod's wait. Of several that bore the name in turn, it is the last."""

    def __init__(self, run: Tables, parts: pd.DataFrame, pod: str | int) -> None:
        self._namesakes = find(run, pod)
        super().__init__(run, parts, self._namesakes.uid.tail(1))
        self._pod = self._namesakes.iloc[-1]
        self._job_waits = self._job_waits[self._job_waits.uid == self._pod.job_uid]
        self.chances: pd.DataFrame = why.chances(run, self._pod.uid)
        """Each span in which there was ``room`` for it, free or held, with ``held_by`` and ``taken_by``."""
        self.wakings: pd.DataFrame = why.wakings(run, self._pod.uid)
        """The ``time`` and ``event`` of each wake-up."""

    def __repr__(self) -> str:
        lines = [
            f"{self._pod.pod} waited {why.span(self.seconds.sum())}, and {why.fate(self._pod)}.",
            *why.breakdown(self.parts),
            *why.wakings_in_words(self.wakings),
            *why.chances_in_words(self.chances),
        ]
        if len(self._job_waits) and pd.notna(self._pod.owner) and not self.seconds[["quota", "order"]].any():
            lines.append(f"Besides, its job waited {why.span(self.admission.sum())} for admission.")
            lines += why.admission_in_words(self._job_waits)
        if earlier := self._namesakes.uid.tolist()[:-1]:
            lines.append(f"Earlier pods bore this name; ask for them by uid: {', '.join(map(str, earlier[-10:]))}.")
        return "\n".join(lines)

    def plot(self, *, start: Duration | None = None, end: Duration | None = None, ax: Axes | None = None) -> Axes:
        """Its way through the queues, under the spans in which there was room and the pods that took it."""
        timeline = RunPlots(self._run).timeline(int(self._pod.uid), start=start, end=end, ax=ax)
        return draw_chances(self.chances, timeline)


class RunWhy(Why):
    """The waits of all pods that the scheduler serves, bound or not."""

    def __init__(self, run: Tables, parts: pd.DataFrame, by: By | None, warmup: Duration) -> None:
        pods = waits(run)
        self._pods, self._by = pods[pods.created >= seconds("warmup", warmup)], by
        if len(pods) and self._pods.empty:
            raise InputError(f"warmup: no pod arrives after {seconds('warmup', warmup):g} s")
        super().__init__(run, parts, self._pods.uid)
        self._jobs = run.jobs[run.jobs.created >= seconds("warmup", warmup)]
        self._job_waits = self._job_waits[self._job_waits.uid.isin(self._jobs.uid)]
        self.means: pd.DataFrame = why.means(self.parts, self._pods, by)
        """Seconds a pod for each cause, ``wait`` and ``beside_free_room``, with a row for all and for each class."""

    def __repr__(self) -> str:
        jobs, lines = len(self._jobs), []
        if len(self._job_waits):
            mean = why.span(self.admission.sum() / jobs)
            lines = [f"{counted(jobs, 'job')} waited {mean} for admission on average."]
        return "\n".join([*lines, *why.admission_in_words(self._job_waits, jobs), self._of_pods()])

    def _of_pods(self) -> str:
        if self.parts.empty:
            return "No pod waited."
        size, whole, unbound = len(self._pods), self.seconds.sum(), int(self._pods.bound.isna().sum())
        longest = self._pods.loc[self._pods.wait.idxmax()]
        lines = [
            f"{counted(size, 'pod')} waited {why.span(whole / size)} on average"
            + (f", counting the wait so far of the {unbound:,} never bound." if unbound else "."),
            *why.breakdown(self.parts, size),
            f"Wait beside free room: {why.span(self.beside_free_room)} in all, "
            f"{why.span(self.beside_free_room / size)} a pod, {self.beside_free_room / whole:.1%} of the wait.",
            *(
                f"  {class_title(self._by or '')} {class_name(name)}: {why.span(row.beside_free_room)} "
                f"of {why.span(row.wait)} a pod ({counted(int(row.pods), 'pod')})"
                for name, row in self.means.iloc[1:].iterrows()
            ),
            f"The longest wait is that of {longest.pod}: {why.span(longest.wait)}.",
        ]
        return "\n".join(lines)

    def plot(self, *, share: bool = False, ax: Axes | None = None) -> Axes:
        """A bar for each class: its mean wait by cause or, with ``share``, each cause's share of it."""
        return draw_causes(self.means, "" if self._by is None else class_title(self._by), ax, share=share)
