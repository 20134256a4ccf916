"""`tune`: look at the workload, search, and confirm one winner."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral

import pandas as pd

from workbench.analysis.pods import ALL, By, seconds
from workbench.analysis.words import figure
from workbench.api.policy.layout import without_foreign_args
from workbench.api.policy.policy import Policy, choose_policy
from workbench.api.progress import Progress
from workbench.api.simulation import Controllers
from workbench.api.workload import scenario_from
from workbench.model.errors import InputError, warn
from workbench.model.scenario import Scenario
from workbench.model.schema import Manifest
from workbench.model.units import Duration
from workbench.studies.tuning.design import Design, design
from workbench.studies.tuning.goal import NEGLIGIBLE, Goal
from workbench.studies.tuning.knobs import TODAY, Choice, Knobs
from workbench.studies.tuning.result import Tuning
from workbench.studies.tuning.search import Bench, Search
from workbench.studies.tuning.trial import Trial

_CPU_SECONDS, _FEWEST_RUNS, _MOST_RUNS = 80, 80, 320
_LARGEST_BUDGET = 10_000
_SEEDS_APART = 100


def tune(
    workload: Scenario | Callable[..., Scenario],
    policy: Policy | str | None = None,
    *,
    goal: str | Callable[[pd.DataFrame], float] = "wait_p95",
    limits: Mapping[str, float] | None = None,
    protect: str | None = "wait_mean",
    by: By | None = None,
    tolerance: float = 0.05,
    min_gain: float = 0.05,
    knobs: Choice | None = None,
    budget: int | None = None,
    seed: int = 0,
    warmup: Duration = 0,
    until: Duration | None = None,
    controllers: Controllers = "all",
    parallel: bool = True,
    progress: bool | None = None,
) -> Tuning:
    """Search the real scheduler's settings for the smallest change that beats today's, and confirm it.

    The default goal is the least p95 wait, with no more attempts than today and no class of pods worse off.

    Parameters
    ----------
    workload
        A function from a seed to a scenario: the winner is confirmed on new seeds. Or one scenario, such as a
        trace: the search sees the earlier half of its pods, and the winner is confirmed on the later half.
    policy
        Today's `Policy`, or the name of a release. By default the scenario's own, as for `simulate`.
    goal
        The measure to improve. Or a function to minimise, of a table of pods that has the column ``wait``.
    limits
        Measures that must stay within a multiple of today's. The default is ``{"attempts": 1}``.
    protect, by, tolerance
        The wait that no class may see grow by more than ``tolerance``, or None. ``by`` is as in `Run.measures`;
        the default classes are sizes, priorities and namespaces.
    min_gain
        The least improvement that is worth a change, as a share of today's value.
    knobs
        The names to search, or a dict of names and the values to try. By default, all that the release has.
    budget
        The most simulations to run. By default 80 to 320, the fewer the larger the workload.
    seed
        The same seed gives the same answer.
    warmup
        Pods and attempts before this time do not count.
    until, controllers, progress
        As in `simulate`.
    parallel
        Whether to use every core. The answer is the same either way.

    Examples
    --------
    >>> import workbench as wb
    >>> burst = wb.workloads.batch_cluster(nodes=20, sizes={1: 1}, runtime="1s", load=0.15, hours=0.002)
    >>> wb.tune(burst, "1.34", knobs=["qps", "max_stay"], budget=40, parallel=False).changes
    {'qps': 100.0}
    """
    aim = Goal(goal, {"attempts": 1} if limits is None else limits, protect, tolerance, min_gain)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed: expected a whole number from 0, not {seed!r}")
    if budget is not None and not (isinstance(budget, Integral) and 0 < budget <= _LARGEST_BUDGET):
        raise InputError(f"budget: expected a number of simulations up to {_LARGEST_BUDGET:,}, not {budget!r}")
    first_seed = int(seed) * _SEEDS_APART
    first = scenario_from(workload, "seed", first_seed)
    given = first.config
    space = Knobs(choose_policy(policy, first), knobs)
    if given and given == space.today.config and _may_have_had_secrets(given):
        warn("an input's configuration is read without keys and passwords; to write those too, give it as --config")
    end = None if until is None else seconds("until", until)
    plan = design(Trial(workload, aim, end, controllers, start=seconds("warmup", warmup)), space, by, first_seed)
    for name in (aim.name, *aim.limits):
        if not math.isfinite(plan.today[name, ALL]):
            raise InputError(f"{'goal' if name == aim.name else 'limits'}: {name} has no value on this workload")

    runs = int(budget or min(max(_CPU_SECONDS / plan.work, _FEWEST_RUNS), _MOST_RUNS))
    bench = Bench(space, runs, plan.runs, parallel, Progress(progress))
    search = Search(bench, plan.search, first_seed)
    if reason := _nothing_to_gain(plan, aim):
        return Tuning(plan, search, TODAY, int(seed), reason)
    try:
        # Only one setting is ever put to the held-out test, so its interval needs no correction for choosing it.
        if candidate := search.best():
            bench.run("confirming", plan.confirmation, [candidate], search.held_out)
    finally:
        bench.progress.close()
    return Tuning(plan, search, candidate, int(seed))


def _may_have_had_secrets(config: Manifest) -> bool:
    profiles = config.get("profiles") or ()
    return bool(config.get("extenders")) or any(without_foreign_args(each) != each for each in profiles)


def _nothing_to_gain(plan: Design, goal: Goal) -> str:
    today = {name: value for (name, group), value in plan.today.items() if group == ALL}
    if not today["bound"] + today["censored"]:
        return "No pod is ever pending in this input. Give a dump some arrivals, with --replay or workloads.churn."
    if not today["bound"] and not today["wait_max"]:
        return "No pod is ever bound, so there is no wait to shorten. Give a dump arrivals, with --replay or churn."
    if plan.held_out == "seeds" or goal.has_room(plan.today):  # another seed's workload may wait
        return ""
    if today["wait_max"] < NEGLIGIBLE:
        return f"Nothing waits: every pod that can be bound is bound within {figure(today['wait_max'], 2)} s."
    return (
        f"The {goal.measure.words} is only {figure(today[goal.name], 2)} s. A few pods wait longer, up to "
        f"{figure(today['wait_max'])} s: to help them, make wait_mean or wait_max the goal."
    )
