"""Policies compared over replications with common random numbers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, TypeAlias

import pandas as pd

from workbench.analysis.censored import MoreThan
from workbench.analysis.intervals import mean_interval
from workbench.analysis.measuring import Measurer
from workbench.analysis.pods import ALL, By, class_name, class_title, natural, seconds
from workbench.analysis.replications import CONTROL, Replications, known
from workbench.analysis.words import MEASURES
from workbench.api.policy import Policy
from workbench.api.run import Run
from workbench.api.simulation import simulate
from workbench.api.workload import scenario_from
from workbench.model.errors import InputError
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

    workload: Workload
    policies: Mapping[str, Policy]
    until: Duration | None
    by: By | None
    options: Mapping[str, Any]
    measures: Mapping[str, Callable[[Run], Any]]

    def scenario(self, seed: int) -> Scenario:
        return scenario_from(self.workload, "seed", seed)

    def run(self, scenario: Scenario, policy: str, seed: int) -> Run:
        ties = seed + _CONTROL_SEEDS if policy == CONTROL else seed
        return simulate(scenario, self.policies[policy], seed=ties, until=self.until, progress=False)

    def replicate(self, task: tuple[int, list[str]]) -> list[Row]:
        seed, policies = task
        scenario = self.scenario(seed)
        return [
            (policy, seed, class_name(group), name, float(value), isinstance(value, MoreThan))
            for policy in policies
            for group, values in self._measure(self.run(scenario, policy, seed)).items()
            for name, value in values.items()
        ]

    def _measure(self, run: Run) -> dict[Hashable, dict[str, float]]:
        measurer = Measurer(run, **self.options)
        groups = {ALL: measurer.overall(), **({} if self.by is None else measurer.by_class(self.by))}
        for name, function in self.measures.items():
            value = function(run)
            if not isinstance(value, Real) and getattr(value, "ndim", None) != 0:
                raise InputError(f"measures: {name} must return one number, not {type(value).__name__}")
            groups[ALL][name] = value
        return groups


class Experiment(Replications):
    """What `experiment` returns: ``results``, with tables, intervals, verdicts and plots made from them."""

    def __init__(self, design: _Design, results: pd.DataFrame, confidence: float) -> None:
        unreal = {name: list(policy.unreal()) for name, policy in design.policies.items()}
        marks = results.policy.map({name: bool(settings) for name, settings in unreal.items()})
        by = None if design.by is None else class_title(design.by)
        super().__init__(results.assign(unreal=marks), unreal, by, confidence)
        self._design = design

    def __repr__(self) -> str:
        control = " and a control" if CONTROL in self.unreal else ""
        return f"Experiment({len(self.unreal.keys() - {CONTROL})} policies{control}, {len(self.seeds)} seeds)"

    def _repr_html_(self) -> str:
        return experiment_card(self)

    @property
    def plot(self) -> ExperimentPlots:
        """The plots ``forest``, ``means`` and ``pareto``. Each takes and returns an Axes."""
        return ExperimentPlots(self)

    def only(self, *policies: str) -> Experiment:
        """The part of this experiment that has these policies. The first is the baseline.

        The control stays if the baseline does.
        """
        names = [known("policy", str(name), list(self.unreal)) for name in policies or [self.baseline]]
        names[1:1] = [CONTROL] if names[0] == self.baseline else []
        design = replace(self._design, policies={name: self._design.policies[name] for name in names})
        return Experiment(design, self.results[self.results.policy.isin(names)], self.confidence)

    def run(self, policy: str = "", seed: int | None = None) -> Run:
        """Simulate one replication again, to look inside it. The default is the baseline, with the first seed."""
        seed = self.seeds[0] if seed is None else seed
        policy = known("policy", str(policy) or self.baseline, list(self.unreal))
        return self._design.run(self._design.scenario(seed), policy, seed)


def experiment(
    workload: Workload,
    policies: Mapping[str, Policy],
    seeds: int | Iterable[int] = 10,
    *,
    by: By | None = None,
    warmup: Duration = 0,
    horizon: Duration | None = None,
    starved_after: Duration = "5m",
    measures: Mapping[str, Callable[[Run], float]] | None = None,
    until: Duration | None = None,
    confidence: float = 0.95,
    parallel: bool = True,
) -> Experiment:
    """Run each policy on the same workloads, and compare it with the first.

    A policy named ``control`` is added: the baseline again, with only its ties broken differently.

    Parameters
    ----------
    workload
        A function from a seed to a scenario. Or one scenario, in which case only the ties differ between seeds.
    policies
        By name. The first is the baseline.
    seeds
        How many replications, or their seeds.
    by, warmup, horizon, starved_after
        As in `Run.measures`.
    measures
        Measures of your own, by name: each a function from a `Run` to a number.
    until
        When each run stops, in place of the scenario's own end.
    confidence
        The level of every interval.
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
    options = {"warmup": warmup, "horizon": horizon, "starved_after": starved_after}
    design = _Design(workload, _with_control(policies), until, by, options, _own_measures(measures or {}))
    # Refuse what we can before anything runs.
    seconds("warmup", warmup), seconds("starved_after", starved_after), mean_interval([], confidence=confidence)

    names, chosen = list(design.policies), _seeds(seeds)
    # A task builds its workload once for all its policies, but a few seeds must still fill the cores.
    parts = min(len(names), -(-8 // len(chosen)))
    tasks = [(seed, names[part::parts]) for seed in chosen for part in range(parts)]
    batches = parallel_map(design.replicate, tasks) if parallel else map(design.replicate, tasks)
    rows = [row for batch in batches for row in batch]
    rows.sort(key=lambda row: (names.index(row[0]), row[1], row[2] != ALL, natural(row[2])))
    results = pd.DataFrame(rows, columns=["policy", "seed", "group", "measure", "value", "more_than"])
    return Experiment(design, results, confidence)


def _with_control(policies: Mapping[str, Policy]) -> dict[str, Policy]:
    if not isinstance(policies, Mapping) or not policies:
        raise InputError("policies: expected a dict of names and policies, with the baseline first")
    named = {str(name): policy for name, policy in policies.items()}
    for name, policy in named.items():
        if name in (CONTROL, "") or len(named) < len(policies):
            raise InputError(f"policies: each needs a name of its own, and {CONTROL!r} is taken")
        if not isinstance(policy, Policy):
            raise InputError(f"policies: {name} is a {type(policy).__name__}, not a Policy")
    first = next(iter(named))
    return {first: named[first], CONTROL: named[first], **named}


def _own_measures(measures: Mapping[str, Callable[[Run], float]]) -> dict[str, Callable[[Run], float]]:
    if not isinstance(measures, Mapping) or not all(map(callable, measures.values())):
        raise InputError(
            "measures: expected a dict of names and functions of a run; the built-in ones are always taken"
        )
    if taken := [name for name in measures if name in MEASURES]:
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
