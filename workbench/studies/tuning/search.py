"""The search: try each knob alone, evolve combinations, race the best few, and pare the winner down."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution
from scipy.stats import qmc, sem

from workbench.analysis.pods import ALL, Array
from workbench.api.progress import Progress
from workbench.model.errors import InputError
from workbench.studies.sweeps.pool import parallel_map
from workbench.studies.tuning.goal import Outcome, Pairs
from workbench.studies.tuning.knobs import PARTNERS, TODAY, Knobs, Setting
from workbench.studies.tuning.trial import Trial

_BATCH = 16
_POPULATION = 16
_FINALISTS = 6
_KNOB_PRICE = 0.02
"""A further knob must gain this share of today's value to rank higher."""
_SPARE_GAIN = 0.1
"""A simpler setting is taken if it loses no more than this share of the gain, or than one standard error."""


@dataclass
class Bench:
    """Runs simulations on every core, each at most once, and counts them."""

    knobs: Knobs
    budget: int
    spent: int
    parallel: bool
    progress: Progress
    outcomes: dict[tuple[Setting, int], Outcome] = field(default_factory=dict)

    def run(self, stage: str, trial: Trial, settings: Iterable[Setting], seeds: Sequence[int], keep: int = 0) -> None:
        """Simulate today and these settings, in order, as far as leaves ``keep`` runs of the budget."""
        tasks: list[tuple[Setting, int]] = []
        for setting in dict.fromkeys([TODAY, *settings]):
            missing = [(setting, seed) for seed in seeds if (setting, seed) not in self.outcomes]
            if setting == TODAY or self.spent + len(tasks) + len(missing) <= self.budget - keep:
                tasks += missing
        for start in range(0, len(tasks), _BATCH):
            self.progress.update(f"{stage}: {self.spent} of at most {self.budget} simulations")
            batch = tasks[start : start + _BATCH]
            work = [(self.knobs.policy(setting), seed) for setting, seed in batch]
            self.outcomes.update(zip(batch, parallel_map(trial, work, parallel=self.parallel), strict=True))
            self.spent += len(batch)

    def pairs(self, setting: Setting, seeds: Sequence[int]) -> Pairs:
        return [(self.outcomes[setting, seed], self.outcomes[TODAY, seed]) for seed in seeds]

    def tried(self, seeds: Sequence[int]) -> list[Setting]:
        settings = dict.fromkeys(setting for setting, _ in self.outcomes)
        return [each for each in settings if all((each, seed) in self.outcomes for seed in seeds)]


class Search:
    """Every setting meets the ``first`` seeds, and the finalists meet all ``seeds``. The rest are ``held_out``."""

    def __init__(self, bench: Bench, trial: Trial, seed: int) -> None:
        self.bench, self.trial, self.goal, self.knobs = bench, trial, trial.goal, bench.knobs
        self.rng = np.random.default_rng(seed)
        self.seeds = list(range(seed, seed + min(max(bench.budget // 40, 2), 10)))
        self.first = self.seeds[: max(len(self.seeds) // 3, 1)]
        self.held_out = range(seed + 50, seed + 50 + min(max(bench.budget // 16, 5), 30))
        # What each stage must leave for those after it.
        self.to_confirm = 2 * len(self.held_out)
        self.to_pare = self.to_confirm + len(self.seeds) * min(len(self.knobs.levels), 6)
        self.to_race = self.to_pare + _FINALISTS * (len(self.seeds) - len(self.first))
        self.live = list(self.knobs.levels)

    def best(self) -> Setting:
        """The setting to confirm, or today if none meets the goal."""
        self.bench.run("today", self.trial, [], self.seeds)
        # A seed on which nothing waits cannot tell settings apart, so it is no good as a first one.
        self.seeds.sort(key=lambda seed: not self.goal.has_room(self.bench.outcomes[TODAY, seed]))
        self.first = self.seeds[: len(self.first)]
        if not self.has_room:
            return TODAY
        self._screen()
        if self.live:
            self._evolve()
        winner = self._race()
        return self._pare(winner) if winner else TODAY

    @property
    def has_room(self) -> bool:
        return self.goal.has_room(self.bench.outcomes[TODAY, self.seeds[0]])

    def _cost(self, setting: Setting, seeds: Sequence[int]) -> float:
        return self.goal.cost(self.bench.pairs(setting, seeds)) + _KNOB_PRICE * len(setting)

    def _screen(self) -> None:
        """Try each knob at its ends, and set aside those that change nothing at all."""
        ends = {}
        for name, levels in self.knobs.levels.items():
            valid = [setting for value in levels if (setting := self.knobs.setting({name: value}))]
            ends[name] = dict.fromkeys(valid[:1] + valid[-1:])
        singles = [setting for each in ends.values() for setting in each]
        if (needed := self.bench.spent + len(singles) * len(self.first) + self.to_race) > self.bench.budget:
            raise InputError(f"budget: these knobs need {needed} simulations or more, not {self.bench.budget}")
        self.bench.run("each knob alone", self.trial, singles, self.first)
        moved = {
            name
            for name, settings in ends.items()
            if not settings
            or any(ours != today for each in settings for ours, today in self.bench.pairs(each, self.first))
        }
        moved = moved.union(*(group for group in PARTNERS if group & moved))
        self.live = [name for name in self.live if name in moved]

    def _decode(self, point: Array) -> Setting | None:
        """The lower half of each axis stands for today's value, so most points change few knobs."""
        levels = {name: self.knobs.levels[name] for name in self.live}
        places = {name: (2 * x - 1) * len(levels[name]) for name, x in zip(levels, point, strict=True) if x >= 0.5}
        return self.knobs.setting(
            {name: levels[name][min(int(at), len(levels[name]) - 1)] for name, at in places.items()}
        )

    def _encode(self, setting: Setting) -> list[float]:
        levels = self.knobs.levels
        places = {name: 0.5 + (levels[name].index(value) + 0.5) / (2 * len(levels[name])) for name, value in setting}
        return [places.get(name, 0.25) for name in self.live]

    def _evolve(self) -> None:
        def costs(points: Array) -> Array:
            settings = [self._decode(point) for point in points.T]
            self.bench.run("combinations", self.trial, filter(None, settings), self.first, self.to_race)
            known = set(self.bench.tried(self.first))
            return np.array([self._cost(each, self.first) if each in known else 1e6 for each in settings])

        def spent(intermediate_result: object) -> bool:
            return self.bench.spent + len(self.first) > self.bench.budget - self.to_race

        leaders = [self._encode(setting) for setting in self._ranked(self.first)[:4]]
        sample = qmc.Sobol(len(self.live), rng=self.rng).random(_POPULATION)
        differential_evolution(
            costs,
            [(0, 1)] * len(self.live),
            init=np.vstack([*leaders, sample])[:_POPULATION],
            maxiter=self.bench.budget // 8,
            tol=0,
            callback=spent,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=self.rng,
        )

    def _ranked(self, seeds: Sequence[int]) -> list[Setting]:
        """From the best down. Of settings with the very same outcomes, only the simplest is listed."""
        distinct: dict[str, Setting] = {}
        for setting in sorted(self.bench.tried(seeds), key=lambda each: self._cost(each, seeds)):
            distinct.setdefault(repr([self.bench.outcomes[setting, seed] for seed in seeds]), setting)
        return [setting for setting in distinct.values() if setting]

    def _race(self) -> Setting:
        """The best settings tend to sit on a limit, and then all fail together. So those with most slack race too."""
        pairs = {each: self.bench.pairs(each, self.first) for each in self._ranked(self.first)}
        best = [each for each in pairs if self.goal.gain(pairs[each]) > 0]
        safe = sorted(filter(lambda each: self.goal.met(pairs[each]), best), key=lambda e: -self.goal.slack(pairs[e]))
        hopeful = list(dict.fromkeys([*best[: _FINALISTS // 2], *safe[: _FINALISTS // 2], *best]))
        for start in range(0, len(hopeful), _FINALISTS):
            self.bench.run("finalists", self.trial, hopeful[start : start + _FINALISTS], self.seeds, self.to_pare)
            for each in self._ranked(self.seeds):
                if self.goal.met(self.bench.pairs(each, self.seeds)):
                    return each
        return TODAY

    def _pare(self, best: Setting) -> Setting:
        """Put back each knob that the gain does not need, and then move the others towards today's values."""
        winner, before = best, TODAY
        while winner != before:
            before = winner
            for name, _ in before:
                without = {other: value for other, value in winner if other != name}
                winner = self._first_as_good([without], best) or winner
        for name, value in winner:
            milder = [dict(winner) | {name: each} for each in self.knobs.milder(name, value)]
            winner = self._first_as_good(milder, best) or winner
        return winner

    def _first_as_good(self, options: Iterable[Mapping[str, Any]], best: Setting) -> Setting | None:
        for setting in filter(None, map(self.knobs.setting, options)):
            self.bench.run("paring down", self.trial, [setting], self.seeds, self.to_confirm)
            if setting not in self.bench.tried(self.seeds) or not self.goal.met(self.bench.pairs(setting, self.seeds)):
                continue
            ours, theirs, today = (self._values(each) for each in (setting, best, TODAY))
            gain, kept = (self.goal.gain(self.bench.pairs(each, self.seeds)) for each in (best, setting))
            noise = sem(ours - theirs) / max(abs(today.mean()), 1e-9)
            if gain - kept <= max(_SPARE_GAIN * gain, noise):
                return setting
        return None

    def _values(self, setting: Setting) -> Array:
        return np.array([self.bench.outcomes[setting, seed][self.goal.name, ALL] for seed in self.seeds])
