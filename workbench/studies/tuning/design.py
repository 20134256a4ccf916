"""A first look at the workload, which decides what the search sees and what is kept back to confirm it."""

import warnings
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from workbench.analysis.pods import Array, By, numbers, waits
from workbench.analysis.words import figure
from workbench.api.run import Run
from workbench.model.errors import InputError, ModelWarning
from workbench.model.scenario import Scenario
from workbench.model.units import SECOND
from workbench.studies.tuning.goal import Outcome
from workbench.studies.tuning.knobs import Knobs
from workbench.studies.tuning.trial import Trial, default_classes, shapes

_FEWEST_IN_A_SPAN = 20
_ARRIVALS = ("Pod", "Job", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")


@dataclass(frozen=True)
class Design:
    search: Trial
    confirmation: Trial
    held_out: Literal["seeds", "span", "ties"]
    today: Outcome
    """Over the whole workload, on the first seed."""
    runs: int
    work: float
    """Roughly the seconds of CPU that one run takes. It comes from counts, so it is the same on every machine."""
    notes: list[str]

    def basis(self, count: int) -> str:
        """What the confirmation rests on, and so what its intervals mean."""
        if self.held_out == "seeds":
            return f"Checked on {count} workloads that the search never saw. The 95% intervals are over such workloads."
        ties = f"The 95% intervals cover only {count} new ways of breaking ties in this one input, and not other days."
        if self.held_out == "span":
            cut = figure(self.confirmation.start)
            return f"Checked on the pods that arrive from {cut} s on, which the search never saw. {ties}"
        return (
            "The pods arrive all at once, or are too few, so no span of time could be held out: "
            f"the answer is fitted to this input. {ties}"
        )


def design(whole: Trial, knobs: Knobs, by: By | None, seed: int) -> Design:
    run = whole.simulation(knobs.today, seed).run(whole.until, progress=False)
    pods = waits(run)
    if whole.start and not (pods.created >= whole.start).any():
        raise InputError(f"warmup: no pod arrives after {whole.start:g} s")
    looks = [run]
    # Other placements may make room for what never fits today.
    if pods.bound.isna().any() and "scoring" in knobs.levels:
        with warnings.catch_warnings(action="ignore", category=ModelWarning):
            other = knobs.policy((("scoring", knobs.levels["scoring"][-1]),))
            looks.append(whole.simulation(other, seed).run(whole.until, progress=False))
    whole = replace(
        whole,
        by=default_classes(pods) if by is None else (by,),
        hopeless=_hopeless(looks),
        # A run that ends by itself ends sooner under some settings, which must not shorten an unbound pod's wait.
        deadline=0 if run.info["ended_by"] == "until" else 2 * run.end + 60,
    )
    notes = []
    if count := int(whole.left_out(pods).sum()):
        notes.append(
            f"{count:,} of {len(pods):,} pods are of a kind that is never bound. Their waits are left out, and their "
            "attempts count. `workbench explain` or `workbench why` says what holds them."
        )
    work = 0.04 + 3e-4 * (len(pods) + len(run.residents) + len(run.nodes)) + 1.5e-5 * run.summary["attempts"]
    facts = (whole.measure(run), len(looks), work, notes)
    if not isinstance(whole.workload, Scenario):
        return Design(whole, whole, "seeds", *facts)
    cut = _middle(numbers(pods.created[pods.created >= whole.start]))
    if cut is None:
        return Design(whole, whole, "ties", *facts)
    earlier = replace(whole, workload=_without_arrivals(whole.workload, cut), stop=cut)
    return Design(earlier, replace(whole, start=cut), "span", *facts)


def _hopeless(looks: list[Run]) -> frozenset[object]:
    """The requests with which pods were tried, and none was bound."""
    pods = waits(looks[0])
    bound = {shape for run in looks for shape in shapes(run.pods[run.pods.bound.notna()])}
    return frozenset(shapes(pods[pods.bound.isna() & (pods.attempts > 0)])) - bound


def _middle(arrivals: Array) -> float | None:
    """The time of an arrival that parts the pods most evenly."""
    times, before = np.unique(np.sort(arrivals), return_index=True)
    fewer = np.minimum(before, len(arrivals) - before)
    return float(times[fewer.argmax()]) if fewer.max(initial=0) >= _FEWEST_IN_A_SPAN else None


def _without_arrivals(scenario: Scenario, cut: float) -> Scenario:
    """The earlier pods still end, and nodes still come and go, so that those pods' waits can run their course."""
    later, events = set(), []
    for event in scenario.events:
        if event.verb == "create" and event.key[0] in _ARRIVALS and event.at_ns / SECOND >= cut:
            later.add(event.key)
        if event.key not in later:
            events.append(event)
    return Scenario(scenario.objects, events, scenario.until, config=scenario.config)
