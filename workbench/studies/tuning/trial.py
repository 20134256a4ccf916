"""One simulation of one setting, and what is measured on it."""

import math
import re
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.measuring import Measurer
from workbench.analysis.pods import ALL, Array, By, class_name, class_title, classes, endings, numbers, waits
from workbench.api.policy import Policy
from workbench.api.run import Run
from workbench.api.simulation import Controllers, Simulation
from workbench.api.workload import scenario_from
from workbench.model.errors import InputError, ModelWarning
from workbench.model.scenario import Scenario
from workbench.studies.tuning.goal import OWN, WAITS, Goal, Outcome

_COUNTS = ("bound", "censored", "attempts")
_MOST_DEFAULT_CLASSES = 12
_NO_NODE_WILL_DO = re.compile(r"0/(\d+) nodes are available: \1 Preemption is not helpful|not found$")


@dataclass(frozen=True)
class Trial:
    """All that a worker needs. The pods that count are those created from ``start`` and before ``stop``."""

    workload: Scenario | Callable[..., Scenario]
    goal: Goal
    until: float | None
    controllers: Controllers
    by: tuple[By, ...] = ()
    hopeless: frozenset[Hashable] = frozenset()
    deadline: float = 0
    start: float = 0
    stop: float = math.inf

    @property
    def _others(self) -> list[str]:
        return [name for name in (self.goal.name, *self.goal.limits) if name not in (*WAITS, *_COUNTS, OWN)]

    def simulation(self, policy: Policy, seed: int) -> Simulation:
        scenario = scenario_from(self.workload, "seed", seed)
        record: Any = "all" if self._others else "pods"
        return Simulation(scenario, policy, seed, controllers=self.controllers, record=record)

    def __call__(self, task: tuple[Policy, int]) -> Outcome:
        with warnings.catch_warnings(action="ignore", category=ModelWarning):  # the first look has given them
            simulation = self.simulation(*task)
            # Failures count by when they are made, so that those of an old backlog count too.
            earlier = _failures(simulation.run(self.start, progress=False)) if self.start else 0
            return self.measure(simulation.run(self.until, progress=False), earlier)

    def measure(self, run: Run, earlier_failures: int = 0) -> Outcome:
        pods = waits(run)
        # Left unbound, a pod is charged more than it could be if bound. So starving or losing it never pays.
        unbound = max(run.end, self.deadline) - pods.created
        pods = pods.assign(wait=pods.wait.mask(pods.bound.isna(), unbound))
        counted = np.asarray((pods.created >= self.start) & (pods.created < self.stop))
        # A pod that is killed was not served either, so a setting cannot gain by preempting more.
        residents = run.residents[run.residents.ended.between(self.start, self.stop)]
        lost = int(pods.censored[counted].sum() + endings(run, residents).killed.sum())
        found = {"bound": max(counted.sum() - lost, 0), "censored": lost}
        # Every pod needs one attempt that succeeds. A scheduler too slow to get to it has not saved it.
        found["attempts"] = _failures(run) - earlier_failures + counted.sum()
        counted = counted & ~self.left_out(pods)
        wait = numbers(pods.wait)
        found |= {name: function(wait[counted]) if counted.any() else 0.0 for name, function in WAITS.items()}
        if self._others:
            horizon = None if math.isinf(self.stop) else self.stop
            measures = Measurer(run, warmup=self.start, horizon=horizon).overall()
            found |= {name: measures[name] for name in self._others}
        if callable(self.goal.target):
            found[OWN] = value = self.goal.target(pods[counted])
            if not isinstance(value, Real):
                raise InputError(f"goal: the function must return one number, not {type(value).__name__}")
        outcome = {(name, ALL): float(value) for name, value in found.items()}
        if protect := self.goal.protect:
            for group, members in self._classes(pods).items():
                if (members & counted).any():
                    outcome[protect, group] = float(WAITS[protect](wait[members & counted]))
        return outcome

    def left_out(self, pods: pd.DataFrame) -> Array:
        """The pods that no setting can bind. Their waits are the length of the run, and would hide all others."""
        nowhere = np.array([bool(_NO_NODE_WILL_DO.search(str(each))) for each in pods.message], bool)
        stuck = pods.bound.isna() & (nowhere | pods.state.isin(["gated", "ignored"]))
        return np.asarray(stuck | np.array([shape in self.hopeless for shape in shapes(pods)], bool))

    def _classes(self, pods: pd.DataFrame) -> dict[str, Any]:
        return {
            f"{'size' if by is size else class_title(by)}={class_name(name)}": members
            for by in self.by
            for name, members in classes(pods, by).items()
        }


def _failures(run: Run) -> int:
    return int(run.summary["attempts"] - run.summary["scheduled"])


def shapes(pods: pd.DataFrame) -> list[Hashable]:
    """Pods with the same requests are taken to be alike."""
    return [frozenset((each or {}).items()) for each in pods.requests]


def size(pod: Any) -> str:
    """The label ``size``, or else the GPUs or cores requested, rounded up to a power of two."""
    gpus = sum(amount for name, amount in (pod.requests or {}).items() if name.endswith("gpu"))
    amount, unit = (gpus, "gpu") if gpus else (pod.cpu, "cpu")
    return str((pod.labels or {}).get("size") or f"{2 ** math.ceil(math.log2(max(amount, 1)))}-{unit}")


def default_classes(pods: pd.DataFrame) -> tuple[By, ...]:
    """By size, and also by priority and by namespace where there are a few of them."""
    counts = {"priority": pods.priority.nunique(), "namespace": len({pod.partition("/")[0] for pod in pods.pod})}
    return (size, *(name for name, count in counts.items() if 1 < count <= _MOST_DEFAULT_CLASSES))
