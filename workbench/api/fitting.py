"""Whether a release fits a cluster: apply it, play the rollout, and compare with the cluster left alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from workbench.api.applying import Release, changes, first_jobs, hook_of, read_release
from workbench.api.policy.policy import Policy
from workbench.api.run import Run
from workbench.api.settling import at_rest, place_all, roll_out, suspended
from workbench.api.simulation import Simulation
from workbench.api.verdicts.foreign import asks_for_pods, unplayed
from workbench.api.verdicts.judge import Judge, blank_row, row_key
from workbench.api.verdicts.reasons import refused
from workbench.api.verdicts.summary import endings
from workbench.api.verdicts.words import some
from workbench.api.verdicts.worse import as_frame, beside, is_worse
from workbench.model.errors import InputError
from workbench.model.kinds import Key
from workbench.model.scenario import Change, Scenario
from workbench.model.units import SECOND, Duration, counted, named_duration
from workbench.model.values import without_collection
from workbench.model.verdicts import WORST_FIRST, Row, headline

if TYPE_CHECKING:
    import pandas as pd

_ANSWERS = {True: "The release fits.", False: "The release does not fit.", None: "Whether the release fits is unknown."}


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """The answer of `fit`. It is true only if the release fits."""

    rows: list[Row]
    victims: list[str]
    """The pods that are preempted or evicted, and would not be without the release."""
    already: list[str]
    """Other workloads that are not well, but no worse for the release."""
    seconds: float | None
    """From the apply until the last of the release's new pods was bound."""
    run: Run
    baseline: Run
    """The same time without the release."""

    @property
    def fits(self) -> bool | None:
        """None if all that is amiss is ``unknown``."""
        verdicts = {row["verdict"] for row in self.rows} - {"ok"}
        return None if verdicts == {"unknown"} else not verdicts

    @cached_property
    def workloads(self) -> pd.DataFrame:
        """The release's workloads, and others that are worse for it, as in `Run.worse_than`.

        ``applied`` tells the two apart.
        """
        return as_frame(self.rows, "applied")

    def __bool__(self) -> bool:
        return self.fits is True

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as ``workbench fit --json`` prints it."""
        return {"fits": self.fits, "workloads": self.rows, "victims": self.victims, "seconds": self.seconds}

    def _lines(self) -> list[str]:
        lines = [_ANSWERS[self.fits]]
        for row in self.rows:
            before = f" Without the release: {row['verdict_before']}, with {row['ready_before']} ready."
            tells = row["verdict_before"] and row["verdict"] != "ok"
            lines.append(f"  {headline(row)}{before if tells else ''}")
        if not any(row["applied"] for row in self.rows):
            lines.append("  It has no workload of its own.")
        if self.victims:
            lines.append(f"It preempts or evicts {counted(len(self.victims), 'pod')}: {some(self.victims, most=10)}.")
        if self.fits and self.seconds is not None:
            lines.append(f"Its last pod is bound after {self.seconds:,.1f} s.")
        if self.already:
            lines.append(f"Not well already, and no worse for it: {some(self.already, most=5)}.")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        from workbench.views.card import box, indented, line

        answer, *details = self._lines()
        return box(line(answer, bold=True), *map(indented, details))


@without_collection()
def fit(
    cluster: Scenario,
    apply: Release,
    namespace: str | None = None,
    *,
    policy: Policy | str | None = None,
    seed: int = 0,
    until: Duration | None = None,
) -> Fit:
    """Apply manifests to a cluster as ``kubectl apply`` would, play the rollout, and say what is worse for it.

    Parameters
    ----------
    apply
        Files or folders, ``"-"`` for standard input, manifests as dicts, or a `Scenario` of them.
    namespace
        That of the objects which name none.
    until
        How long to play after the apply. By default, until the rollout is over or stuck.

    Examples
    --------
    >>> node = {"kind": "Node", "metadata": {"name": "n1"}, "status": {"capacity": {"cpu": 4, "pods": 110}}}
    >>> container = {"name": "c", "resources": {"requests": {"cpu": 5}}}
    >>> fit(Scenario([node]), {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [container]}}).fits
    False
    """
    span = None if until is None else named_duration("until", until)
    if not isinstance(cluster, Scenario):
        raise InputError(f"expected a Scenario, not {type(cluster).__name__}; workbench.read makes one from files")
    release = read_release(apply, namespace)
    without = Simulation(at_rest(cluster, events=True), policy, seed)
    place_all(without)
    simulation = without.fork()
    simulation._warned = without._warned
    start = simulation._world.clock.now
    applied = list(changes(simulation._world, cluster, {key: suspended(each) for key, each in release.items()}))
    jobs = first_jobs(release)
    late = {key for key, each in release.items() if hook_of(each) and "pre-" not in hook_of(each)}
    afterwards = [*(change for change in applied if change.key in late), *jobs.values()]
    for step in filter(None, [[change for change in applied if change.key not in late], afterwards]):
        for change in step:
            simulation._apply(change)
        if span is None:
            roll_out(simulation)
    if span is not None:
        simulation._play(start + span)
    without._play(simulation._world.clock.now)
    return _compared(simulation, without, applied, {job.key: cron for cron, job in jobs.items()}, late, start / SECOND)


def _rows(simulation: Simulation, run: Run) -> list[Row]:
    judge = Judge(simulation._world, run._arrow, simulation._playback.policy.config)
    return [*run._arrow["workloads"].to_pylist(), *judge.lone_pods()]


def _compared(
    simulation: Simulation,
    without: Simulation,
    applied: list[Change],
    first: dict[Key, Key],
    late: set[Key],
    start: float,
) -> Fit:
    """``first`` has the Job that was made from each CronJob, and that CronJob. ``late`` hooks ran afterwards."""
    run, baseline = simulation.result(), without.result()
    release = {change.key for change in applied}
    found = {row_key(row): row for row in _rows(simulation, run)}
    for key in (change.key for change in applied if "spec" in change.body):
        if asks_for_pods(simulation._world.api.get(key)):
            found[key] = found.get(key, blank_row(key, start)) | unplayed(key[0])
    owners = {key: key for key in release} | first
    for key, message in simulation._world.api.refusals.items():
        if key in owners and not (key in found and simulation._world.api.get(key)):
            reason = f"Admission refuses the {key[0]}: {message}."
            found[owners[key]] = blank_row(owners[key], start, "short", cause=refused(message).cause, reason=reason)
    rows, already = [], []
    for row in beside(found.values(), _rows(without, baseline)):
        if (own := row_key(row) in release) or is_worse(row):
            rows.append(row | {"applied": own})
        elif row["verdict"] != "ok":
            already.append(f"{row['kind']} {row['workload']}")
    rows.sort(key=lambda row: (WORST_FIRST.index(row["verdict"]), not row["applied"]))
    ours, anyway = (endings(each._arrow, "preempted", "evicted", by="pod") for each in (run, baseline))
    lost = [pod for pod, _ in ours - anyway]
    return Fit(rows, lost, already, _last_bind(run, release - late, start), run, baseline)


def _last_bind(run: Run, release: set[Key], start: float) -> float | None:
    owners = {"/".join(key) for key in release if key[0] != "CronJob"}
    pods = run._arrow["pods"].select(["pod", "owner", "created", "bound"]).to_pylist()
    own = (pod for pod in pods if (pod["owner"] or f"Pod/{pod['pod']}") in owners and pod["created"] >= start)
    return max((pod["bound"] - start for pod in own if pod["bound"] is not None), default=None)
