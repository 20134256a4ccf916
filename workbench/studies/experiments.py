"""Policies compared over replications with common random numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, count as count_from, islice
from numbers import Integral, Real
from typing import Any, TypeAlias

import pandas as pd

from workbench.analysis.censored import MoreThan
from workbench.analysis.jobs import JobMeasurer, measurer_of
from workbench.analysis.measuring import Period, checked_window
from workbench.analysis.pods import ALL, By, class_name, class_title, natural, seconds
from workbench.analysis.precision import PILOT, count_for_ratio, jointly, replicate_until_enough
from workbench.analysis.replications import CONTROL, Replications, known
from workbench.analysis.verdicts import MARGIN, checked_margin
from workbench.analysis.words import MEASURES, OF_JOBS
from workbench.api.policy import Policy
from workbench.api.progress import Countdown
from workbench.api.run import Run
from workbench.api.simulation import Record, simulate
from workbench.api.workload import scenario_from
from workbench.model.errors import InputError, warn, within
from workbench.model.scenario import Scenario
from workbench.model.units import Duration
from workbench.studies.sweeps.pool import parallel_map
from workbench.views.card import experiment_card
from workbench.views.contrasts import ExperimentPlots

Workload: TypeAlias = Scenario | Callable[..., Scenario]
Row: TypeAlias = tuple[str, int, str, str, float, bool]

_CONTROL_SEEDS = 2**31
"""The control's ties are drawn from the replication's seed plus this."""


@dataclass(frozen=True)
class _Design:
    """All that a worker needs to run and measure any replication."""

    workloads: Mapping[str, Workload]
    policies: Mapping[str, Policy]
    until: Duration | None
    by: By | None
    options: Mapping[str, Any]
    measures: Mapping[str, Callable[[Run], Any]]
    record: Record
    of: str

    def scenario(self, policy: str, seed: int) -> Scenario:
        return scenario_from(self.workloads[policy], "seed", seed)

    def run(self, scenario: Scenario, policy: str, seed: int, record: Record = "all") -> Run:
        ties = seed + _CONTROL_SEEDS if policy == CONTROL else seed
        return simulate(scenario, self.policies[policy], seed=ties, until=self.until, record=record, progress=False)

    def replicate(self, task: tuple[int, list[str]]) -> list[Row]:
        seed, policies = task
        users = {id(self.workloads[policy]): policy for policy in policies}
        built = {workload: self.scenario(policy, seed) for workload, policy in users.items()}
        return [
            (policy, seed, class_name(group), name, float(value), isinstance(value, MoreThan))
            for policy in policies
            for run in [self.run(built[id(self.workloads[policy])], policy, seed, self.record)]
            for group, values in self._measure(run).items()
            for name, value in values.items()
        ]

    def _measure(self, run: Run) -> dict[Hashable, dict[str, float]]:
        measurer = measurer_of(self.of)(run, **self.options)
        overall = measurer.overall(self.by) if isinstance(measurer, JobMeasurer) else measurer.overall()
        groups = {ALL: overall, **({} if self.by is None else measurer.by_class(self.by))}
        for name, function in self.measures.items():
            value = function(run)
            if not isinstance(value, Real) and getattr(value, "ndim", None) != 0:
                raise InputError(f"measures: {name} must return one number, not {type(value).__name__}")
            groups[ALL][name] = value
        return groups


class Experiment(Replications):
    """What `experiment` returns: ``results``, with tables, intervals, verdicts and plots made from them.

    Attributes
    ----------
    shortfall
        If the cap on seeds came before the precision that was asked for, a sentence that says so.
    """

    shortfall = ""

    def __init__(
        self, design: _Design, results: pd.DataFrame, confidence: float, margin: float, comparisons: int | None
    ) -> None:
        unreal = {name: list(policy.unreal()) for name, policy in design.policies.items()}
        marks = results.policy.map({name: bool(settings) for name, settings in unreal.items()})
        by = None if design.by is None else class_title(design.by)
        super().__init__(results.assign(unreal=marks), unreal, by, confidence, margin, comparisons)
        self._design, self.of = design, design.of

    def __repr__(self) -> str:
        control = " and a control" if CONTROL in self.unreal else ""
        return f"Experiment({len(self.unreal.keys() - {CONTROL})} policies{control}, {len(self.seeds)} seeds)"

    def _repr_html_(self) -> str:
        return experiment_card(self)

    def notes(self, policies: Sequence[str], groups: Sequence[Hashable] = (None,)) -> list[str]:
        return [*filter(None, [self.shortfall]), *super().notes(policies, groups)]

    @property
    def plot(self) -> ExperimentPlots:
        """The plots ``forest``, ``means`` and ``pareto``. Each takes and returns an Axes."""
        return ExperimentPlots(self)

    def only(self, *policies: str) -> Experiment:
        """The part of this experiment that has these policies. The first is the baseline.

        The control stays if the baseline does. The intervals still allow for the policies that are left out.
        """
        names = [known("policy", str(name), list(self.unreal)) for name in policies or [self.baseline]]
        names[1:1] = [CONTROL] if names[0] == self.baseline and CONTROL in self.unreal else []
        design = replace(self._design, policies={name: self._design.policies[name] for name in names})
        results = self.results[self.results.policy.isin(names)]
        part = Experiment(design, results, self.confidence, self.margin, self.comparisons)
        part._rivals, part.shortfall = self._rivals, self.shortfall
        return part

    def run(self, policy: str = "", seed: int | None = None) -> Run:
        """Simulate one replication again, to look inside it. The default is the baseline, with the first seed."""
        seed = self.seeds[0] if seed is None else seed
        policy = known("policy", str(policy) or self.baseline, list(self.unreal))
        return self._design.run(self._design.scenario(policy, seed), policy, seed)


def experiment(
    workload: Workload | Mapping[str, Workload],
    policies: Mapping[str, Policy],
    seeds: int | Iterable[int] = 10,
    *,
    precision: float | Mapping[str, float] | None = None,
    max_seeds: int = 500,
    of: str = "pods",
    by: By | None = None,
    warmup: Duration = 0,
    horizon: Duration | None = None,
    window: Period | None = None,
    starved_after: Duration = "5m",
    measures: Mapping[str, Callable[[Run], float]] | None = None,
    until: Duration | None = None,
    confidence: float = 0.95,
    margin: float = MARGIN,
    comparisons: int | None = None,
    control: bool = True,
    record: Record = "all",
    parallel: bool = True,
    progress: bool | None = None,
) -> Experiment:
    """Run each policy on the same workloads, and compare it with the first.

    Parameters
    ----------
    workload
        A function from a seed to a scenario. Or one scenario, in which case only the ties differ between seeds.
        Or a dict with one of those for each policy, where what is compared includes objects, such as quotas.
    policies
        By name. The first is the baseline.
    seeds
        How many replications, or their seeds. With ``precision`` they are the pilot, which has at least 10.
    precision, max_seeds
        Add seeds until the intervals of the mean wait's ratios are this narrow, as 0.05 is for ±5%, or there are
        ``max_seeds``. A dict asks it of other measures: ``{"wait_p95": 0.1, "attempts": 0.05}``.
    of, by, warmup, horizon, window, starved_after
        As in `Run.measures`.
    measures
        Measures of your own, by name: each a function from a `Run` to a number.
    until
        When each run stops, in place of the scenario's own end.
    confidence
        The chance that intervals which are read together all hold.
    margin
        The share of the baseline within which a verdict calls a change none.
    comparisons
        How many intervals are read together. By default they are counted: see `Experiment.together`.
    control
        Whether to add a policy named ``control``: the baseline again, with only its ties broken differently.
    record, progress
        As in `simulate`. ``record="pods"`` is quicker, and enough for waits and attempts.
    parallel
        Whether to use every core. The results are the same either way.

    Examples
    --------
    >>> import workbench as wb
    >>> default = wb.Policy.kubernetes("1.34")
    >>> result = wb.experiment(
    ...     lambda seed: wb.workloads.batch_cluster(nodes=4, hours=0.25, load=0.1, seed=seed),
    ...     {"default": default, "patient": default.replace(max_backoff="60s")},
    ...     seeds=3,
    ... )
    >>> result.verdict("patient", "attempts_per_bind")
    'leaves the number of attempts per bind exactly as it was'
    """
    options = {"warmup": warmup, "horizon": horizon, "window": window, "starved_after": starved_after}
    built_in = OF_JOBS if measurer_of(of) is JobMeasurer else list(MEASURES)
    own = _own_measures(measures or {}, built_in)
    named = _named(policies, control)
    design = _Design(_workloads(workload, list(named)), named, until, by, options, own, record, of)
    # Refuse what we can before anything runs.
    seconds("warmup", warmup), seconds("starved_after", starved_after), checked_margin(margin)
    jointly(confidence, 1 if comparisons is None else comparisons)
    if window is not None:
        checked_window(window, warmup, horizon)
    chosen, aims = _seeds(seeds), _aims(precision, max_seeds, [*built_in, *own])

    with closing(Countdown(progress, 1)) as countdown:
        replicator = _Replicator(design, chosen, parallel, countdown)

        def after(count: int, planned: int) -> Experiment:
            return Experiment(design, replicator.results(count, planned), confidence, margin, comparisons)

        if not aims:
            return after(len(chosen), len(chosen))
        countdown.remark = " of the pilot"
        pilot = max(len(chosen), PILOT)
        needed = replicate_until_enough(lambda *counts: _seeds_needed(after(*counts), aims), pilot, max_seeds)
        result = after(replicator.count, replicator.count)
    if needed > replicator.count:
        would = f"about {needed:,.0f} would" if math.isfinite(needed) else "no number would"
        result.shortfall = f"The cap of {replicator.count:,} seeds does not give the precision asked for; {would}."
        warn(f"max_seeds: {result.shortfall}")
    return result


class _Replicator:
    """Runs the chosen seeds, and then as many of those after them as it is asked for."""

    def __init__(self, design: _Design, chosen: list[int], parallel: bool, countdown: Countdown) -> None:
        self._design, self._parallel, self._countdown = design, parallel, countdown
        self._seeds = chain(chosen, count_from(max(chosen) + 1))
        self._rows: list[Row] = []
        self.count = 0

    def results(self, count: int, planned: int) -> pd.DataFrame:
        """Of the first ``count`` seeds. The time left is shown for ``planned``."""
        names, seeds = list(self._design.policies), list(islice(self._seeds, count - self.count))
        # A task builds its workload once for all its policies, but a few seeds must still fill the cores.
        parts = min(len(names), -(-8 // max(len(seeds), 1)))
        tasks = [(seed, names[part::parts]) for seed in seeds for part in range(parts)]
        countdown = self._countdown
        countdown.total = planned * len(names)
        countdown.advance()
        for batch in parallel_map(
            self._design.replicate, tasks, parallel=self._parallel, done=lambda task: countdown.advance(len(task[1]))
        ):
            self._rows += batch
        self.count, countdown.remark = count, ""
        groups = {name: (name != ALL, natural(name)) for name in {row[2] for row in self._rows}}
        self._rows.sort(key=lambda row: (names.index(row[0]), row[1], groups[row[2]]))
        return pd.DataFrame(self._rows, columns=["policy", "seed", "group", "measure", "value", "more_than"])


def _seeds_needed(result: Experiment, aims: Mapping[str, float]) -> float:
    level = jointly(result.confidence, result.together())
    values = {measure: result.values(measure) for measure in aims}
    return max(
        count_for_ratio(values[measure][policy], values[measure][result.baseline], precision, level)
        for measure, precision in aims.items()
        for policy in result.unreal
    )


def _aims(precision: float | Mapping[str, float] | None, max_seeds: int, measures: list[str]) -> dict[str, float]:
    if precision is None:
        return {}
    if not isinstance(max_seeds, Integral) or max_seeds < PILOT:
        raise InputError(f"max_seeds: expected a whole number from {PILOT}, the size of the pilot, not {max_seeds!r}")
    aims = dict(precision) if isinstance(precision, Mapping) else {"wait_mean": precision}
    for name, share in aims.items():
        with within("precision"):
            known("measure", name, measures)
        if not isinstance(share, Real) or not 0 < share < 1:
            raise InputError(f"precision: expected a share between 0 and 1, such as 0.05 for ±5%, not {share!r}")
    return aims


def _named(policies: Mapping[str, Policy], control: bool) -> dict[str, Policy]:
    if not isinstance(policies, Mapping) or not policies:
        raise InputError("policies: expected a dict of names and policies, with the baseline first")
    named = {str(name): policy for name, policy in policies.items()}
    for name, policy in named.items():
        if name in (CONTROL, "") or len(named) < len(policies):
            raise InputError(f"policies: each needs a name of its own, and {CONTROL!r} is taken")
        if not isinstance(policy, Policy):
            raise InputError(f"policies: {name} is a {type(policy).__name__}, not a Policy")
    first = next(iter(named))
    return {first: named[first], CONTROL: named[first], **named} if control else named


def _workloads(workload: Workload | Mapping[str, Workload], names: list[str]) -> dict[str, Workload]:
    if not isinstance(workload, Mapping):
        return dict.fromkeys(names, workload)
    given = {str(name): each for name, each in workload.items()}
    if given.keys() != set(names) - {CONTROL}:
        raise InputError("workload: expected a Scenario, a function of the seed, or a dict with one for each policy")
    return {name: given[names[0] if name == CONTROL else name] for name in names}


def _own_measures(
    measures: Mapping[str, Callable[[Run], float]], built_in: list[str]
) -> dict[str, Callable[[Run], float]]:
    if not isinstance(measures, Mapping) or not all(map(callable, measures.values())):
        raise InputError(
            "measures: expected a dict of names and functions of a run; the built-in ones are always taken"
        )
    if taken := [name for name in measures if name in built_in]:
        raise InputError(f"measures: {taken[0]} is the name of a built-in measure")
    return dict(measures)


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    given = range(int(seeds)) if isinstance(seeds, Integral) else seeds
    chosen = list(given) if isinstance(given, Iterable) else []
    if not chosen or not all(isinstance(seed, Integral) and 0 <= int(seed) < _CONTROL_SEEDS for seed in chosen):
        raise InputError(f"seeds: expected a count, or whole numbers from 0 to {_CONTROL_SEEDS - 1}, not {seeds!r}")
    if len(set(chosen)) < len(chosen):
        raise InputError("seeds: a seed is given twice, which would make the intervals too narrow")
    return [int(seed) for seed in chosen]
