"""The measures of several policies over the same replications, and what can be concluded from them."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.censored import MoreThan, are_bounds, table
from workbench.analysis.intervals import COMPARED, paired
from workbench.analysis.pods import ALL, class_name, natural
from workbench.analysis.precision import jointly
from workbench.analysis.steady import Trend, trend
from workbench.analysis.text_tables import TextTable, table as text_table
from workbench.analysis.verdicts import MARGIN, Verdict, verdict
from workbench.analysis.words import describe
from workbench.model.errors import InputError, suggest

CONTROL = "control"
HEADLINE = ("wait_mean", "wait_p95", "wait_max", "censored", "attempts_per_bind")
JOB_HEADLINE = ("wait_mean", "completion_mean", "slowdown", "jobs_censored", "share_ratio")
DAGGER = "\N{DAGGER}"
_FOLLOW_THE_QUEUE = ("wait_", "slowdown", "starvation", "depth_m", "completion_")
"""The measures that grow with a queue, by how their names begin."""


class Replications:
    """Policies measured over the same seeds. The first is the baseline.

    Attributes
    ----------
    results
        A row for each ``policy``, ``seed``, ``group`` and ``measure``, with its ``value``. ``more_than`` says that
        the value is only a lower bound, and ``unreal`` that no real scheduler can be set up as this policy is.
    unreal
        For each policy, the settings that no real scheduler accepts.
    confidence, margin, comparisons
        As given to `experiment`.
    """

    of = "pods"

    def __init__(
        self,
        results: pd.DataFrame,
        unreal: Mapping[str, Sequence[str]],
        by: str | None,
        confidence: float,
        margin: float = MARGIN,
        comparisons: int | None = None,
    ) -> None:
        self.results, self.unreal, self.by = results, dict(unreal), by
        self.confidence, self.margin, self.comparisons = confidence, margin, comparisons
        self.baseline = next(iter(unreal))
        self.seeds: list[int] = results.seed.unique().tolist()
        self.groups: list[str] = sorted(set(results.group.unique()) - {ALL}, key=natural)
        self._rivals = max(len(self.unreal.keys() - {CONTROL}) - 1, 1)
        self._trends: dict[str, dict[str, Trend]] = {}

    @cached_property
    def _rows(self) -> dict[str, Any]:
        """The positions in ``results`` of each measure."""
        return dict(self.results.groupby("measure", sort=False).indices)

    @property
    def cost(self) -> str:
        """The measure that is set against the mean wait by default."""
        return "attempts_per_bind" if self.of == "pods" else "slowdown"

    def values(self, measure: str, *, group: Hashable = None) -> pd.DataFrame:
        """One measure, with a row for each seed and a column for each policy. Lower bounds are `MoreThan`."""
        rows = self.results.iloc[self._rows[known("measure", measure, list(self._rows))]]
        cells: dict[Hashable, dict[str, float]] = {seed: dict.fromkeys(self.unreal, np.nan) for seed in self.seeds}
        for row in rows[rows.group == self._group(group)].itertuples():
            cells[row.seed][row.policy] = MoreThan(row.value) if row.more_than else row.value
        return table(cells, list(self.unreal), "seed")

    def together(self, group: Hashable = None) -> int:
        """How many comparisons one measure's intervals allow for: each policy's, and given a class, each class's."""
        return self.comparisons or self._rivals * (1 if self._group(group) == ALL else len(self.groups))

    def table(self, *measures: str, group: Hashable = None) -> pd.DataFrame:
        """The mean of each measure over the seeds, with a row for each policy.

        The default is a few headline measures. The column ``unreal`` is there if any policy has such a setting.
        """
        measures = _each(measures) or (HEADLINE if self.of == "pods" else JOB_HEADLINE)
        values = {name: self.values(name, group=group) for name in measures}
        means = {policy: {name: _mean(each[policy]) for name, each in values.items()} for policy in self.unreal}
        return self._marked(table(means, list(values), "policy"))

    def differences(self, measure: str = "wait_mean", *, group: Hashable = None, baseline: str = "") -> pd.DataFrame:
        """Each other policy against the baseline, seed by seed, with intervals that hold `together`.

        Parameters
        ----------
        group
            One class of pods, if the experiment had a ``by``. The default is all pods.
        baseline
            Another policy to compare with than the first.

        Returns
        -------
        DataFrame
            A row for each policy: ``mean`` and ``baseline``; ``difference``, ``low`` and ``high``; ``ratio``,
            ``ratio_low`` and ``ratio_high``; ``pairs``; and ``bounded``, the pairs that hold a lower bound.
        """
        values, baseline = self.values(measure, group=group), self._policy(baseline or self.baseline)
        rows: dict[Hashable, dict[str, float]] = {}
        names = ["mean", "baseline", *COMPARED, "pairs", "bounded"]
        level = jointly(self.confidence, self.together(group))
        for policy in self._compared_with(baseline):
            both = values[values[policy].notna() & values[baseline].notna()]
            ours, theirs = both[policy], both[baseline]
            change, bounded = paired(ours, theirs, confidence=level), (are_bounds(ours) | are_bounds(theirs)).sum()
            cells = [_mean(ours), _mean(theirs), *change.difference, *change.ratio, change.pairs, bounded]
            rows[policy] = dict(zip(names, cells, strict=True))
        return self._marked(table(rows, names, "policy").astype({"pairs": int, "bounded": int}))

    def verdict(
        self,
        policy: str,
        measure: str = "wait_mean",
        *,
        group: Hashable = None,
        baseline: str = "",
        relative: bool = True,
        margin: float | None = None,
        comparisons: int | None = None,
    ) -> Verdict:
        """What a policy does to a measure, as the rest of a sentence: ``"lowers the mean wait by 42% (36 to 48)"``.

        Its ``kind`` is ``"effect"``, ``"no effect"`` or ``"too little evidence"``. ``relative=False`` speaks of the
        difference, in the measure's unit, and not of the ratio. ``margin`` and ``comparisons`` replace the
        experiment's.
        """
        values = self.values(measure, group=group)
        sides = self._policy(policy), self._policy(baseline or self.baseline)
        found = verdict(
            values[sides[0]],
            values[sides[1]],
            measure,
            relative=relative,
            margin=self.margin if margin is None else margin,
            confidence=self.confidence,
            comparisons=self.together(group) if comparisons is None else comparisons,
            whose="" if self._group(group) == ALL else f"of {class_in_words(self.by, group, self.of)}",
        )
        if measure.startswith(_FOLLOW_THE_QUEUE) and any(self._trend(side, group).unsteady for side in sides):
            return found.followed_by(", in a queue that has no steady state")
        return found

    def summary(
        self, *measures: str, group: Hashable | list[Hashable] = None, baseline: str = "", relative: bool = True
    ) -> TextTable:
        """A table for people, with each measure's mean and its change against the baseline.

        It has ``to_markdown()`` and ``to_latex()``. ``group`` may be a list of classes.
        """
        measures = _each(measures) or ("wait_mean", self.cost)
        baseline, groups = self._policy(baseline or self.baseline), group if isinstance(group, list) else [group]
        policies = [baseline, *self._compared_with(baseline)]
        count = self.comparisons or len(measures) * max(self._rivals * len(groups), *map(self.together, groups))
        options: dict[str, Any] = {"baseline": baseline, "relative": relative, "comparisons": count}
        rows: dict[tuple[str, str], list[object]] = {}
        for each in groups:
            means = self.table(*measures, group=each)
            for policy in policies:
                cells = rows[self._group(each), self.marked(policy)] = []
                for name in measures:
                    change = "" if policy == baseline else self.verdict(policy, name, group=each, **options)
                    cells += [means[name][policy], change]
        index = pd.MultiIndex.from_tuples(rows, names=[self.by, "policy"])
        frame = pd.DataFrame(rows.values(), index, [each for name in measures for each in (name, "change")], object)
        notes = [
            f"Means over {len(self.seeds):,} seed{'s' * (len(self.seeds) > 1)}.",
            f"Changes are against {baseline}, seed by seed{': the geometric mean of the ratios' * relative}.",
            how_sure(self.confidence, count, self.margin),
            *self.notes(policies, groups),
        ]
        frame.attrs["note"] = " ".join(notes)
        return text_table(frame.droplevel(0) if group is None else frame)

    def steady_state(self, policy: str = "", *, group: Hashable = None) -> str:
        """Whether the queue is steady under this policy, as the rest of a sentence that starts with "the queue"."""
        return self._trend(self._policy(policy or self.baseline), group).words

    def unsteady(self, *, group: Hashable = None) -> list[str]:
        """The policies under which the queue is shown to have no steady state."""
        return [policy for policy in self.unreal if self._trend(policy, group).unsteady]

    def notes(self, policies: Sequence[str], groups: Sequence[Hashable] = (None,)) -> list[str]:
        """What the reader of a table of these policies must know."""
        notes = [f"The {CONTROL} is {self.baseline} with other tie-breaks."] if CONTROL in policies else []
        for group in groups:
            whose = "" if self._group(group) == ALL else f" of {class_in_words(self.by, group, self.of)}"
            if names := [name for name in self.unsteady(group=group) if name in policies]:
                under = "any policy" if len(names) == len(policies) else "; ".join(names)
                notes.append(
                    f"The queue{whose} has no steady state under {under}, so waits depend on the run's length."
                )
        unreal = {name: self.unreal[name] for name in policies if self.unreal[name] and name != CONTROL}
        return notes + [f"{DAGGER} {each}" for each in _not_real(unreal)]

    def marked(self, policy: str) -> str:
        """Its name, with a dagger if no real scheduler accepts it."""
        return f"{policy} {DAGGER}" if self.unreal[policy] and policy != CONTROL else policy

    def pareto(self, *measures: str, group: Hashable = None, maximise: Sequence[str] | None = None) -> pd.DataFrame:
        """The means of these measures, and whether each policy is ``on_front``. See `pareto_front`."""
        measures = measures or (self.cost, "wait_mean")
        means = self.table(*measures, group=group).drop(index=CONTROL, errors="ignore")
        return means.assign(on_front=pareto_front(means, *measures, maximise=maximise))

    def _compared_with(self, baseline: str) -> list[str]:
        # The control is a twin of the first policy, and says nothing about another baseline.
        return [name for name in self.unreal if name != baseline and (name != CONTROL or baseline == self.baseline)]

    def _trend(self, policy: str, group: Hashable) -> Trend:
        if (name := self._group(group)) not in self._trends:
            growth, depth = (self.values(each, group=group).astype(float) for each in ("depth_growth", "depth_mean"))
            level = jointly(self.confidence, len(self.unreal))
            self._trends[name] = {
                each: trend(growth[each].to_numpy(), depth[each].to_numpy(), level) for each in growth
            }
        return self._trends[name][policy]

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not any(self.unreal.values()):
            return frame
        return frame.assign(unreal=[", ".join(self.unreal[policy]) for policy in frame.index])

    def _policy(self, name: object) -> str:
        return known("policy", str(name), list(self.unreal))

    def _group(self, group: Hashable) -> str:
        if group is not None and self.by is None:
            raise InputError(f"group: to pick the class {group!r}, run the experiment with by=")
        return ALL if group is None else known("group", class_name(group), [*self.groups, ALL])


def class_in_words(by: str | None, group: object, of: str = "pods") -> str:
    if of == "jobs" and by in ("tenant", "queue"):
        return f"{by} {class_name(group)}"
    return f"{class_name(group)} {of}" if by == "class" else f"{of} with {by} {class_name(group)}"


def known(what: str, name: str, names: Sequence[str]) -> str:
    if name not in names:
        raise InputError(f"there is no {what} {name!r}{suggest(name, names) or '; there are ' + ', '.join(names)}")
    return name


def _each(measures: tuple[str, ...]) -> tuple[str, ...]:
    if not all(isinstance(name, str) for name in measures):
        raise InputError('give each measure as an argument of its own, as in table("wait_mean", "wait_p95")')
    return measures


def _mean(values: pd.Series) -> float:
    mean = float(values.astype(float).mean())
    return MoreThan(mean) if are_bounds(values).any() else mean


def _not_real(unreal: Mapping[str, Sequence[str]]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for name, settings in unreal.items():
        alike.setdefault(", ".join(settings), []).append(name)
    return [f"{'; '.join(names)}: no real scheduler accepts {what}." for what, names in alike.items()]


def how_sure(confidence: float, comparisons: int, margin: float) -> str:
    together = f" that hold together over {comparisons:,} comparisons" if comparisons > 1 else ""
    return f"Brackets are {100 * confidence:g}% intervals{together}. No effect means none beyond ±{100 * margin:g}%."


def across(
    experiments: Mapping[Any, Replications],
    measure: str = "wait_mean",
    *,
    group: Hashable = None,
    baseline: str = "",
    relative: bool = True,
) -> pd.DataFrame:
    """Where the answer changes: a `Verdict` for each policy, in a column for each experiment.

    The intervals allow for all the cells. ``views.table`` shows it, and ``views.verdict_map`` draws it.
    """
    if not isinstance(experiments, Mapping) or not experiments:
        raise InputError("across: expected a dict of experiments, such as one for each load")
    rivals = {
        key: [name for name in each.unreal if name not in (CONTROL, baseline or each.baseline)]
        for key, each in experiments.items()
    }
    first = next(iter(experiments.values()))
    count = first.comparisons or max(sum(map(len, rivals.values())), 1)
    options: dict[str, Any] = {"group": group, "baseline": baseline, "relative": relative, "comparisons": count}
    columns = {
        key: pd.Series({name: each.verdict(name, measure, **options) for name in rivals[key]}, dtype=object)
        for key, each in experiments.items()
    }
    frame = pd.concat(columns, axis=1, sort=False)
    whose = "" if group is None else f" of {class_in_words(first.by, group, first.of)}"
    title = f"{describe(measure).words}{whose}, against {baseline or first.baseline}"
    notes = [f"Changes in the {title}.", how_sure(first.confidence, count, first.margin)]
    if unsteady := [class_name(key) for key, each in experiments.items() if each.unsteady(group=group)]:
        notes.append(f"Some queues have no steady state at {', '.join(unsteady)}.")
    unreal = {name: each.unreal[name] for each in experiments.values() for name in frame.index if each.unreal.get(name)}
    notes += _not_real(unreal)
    frame.attrs = {"measure": measure, "title": title, "note": " ".join(notes), "unreal": list(unreal)}
    return frame


def pareto_front(points: pd.DataFrame, *measures: str, maximise: Sequence[str] | None = None) -> pd.Series:
    """Whether each row is on the Pareto front: no other is as good in all these columns and better in one.

    Parameters
    ----------
    points
        A row for each choice. A row that holds a NaN is not on the front.
    *measures
        The columns to judge by; all of them by default.
    maximise
        The columns in which more is better. The default is those that name such a measure, like utilisation.

    Examples
    --------
    >>> points = pd.DataFrame({"wait": [1, 2, 3], "attempts": [9, 4, 5]}, index=["eager", "calm", "slow"])
    >>> pareto_front(points).to_dict()
    {'eager': True, 'calm': True, 'slow': False}
    """
    names = list(measures or points.columns)
    if maximise is None:
        maximise = [name for name in names if describe(name).more_is_better]
    maximise = [maximise] if isinstance(maximise, str) else maximise
    for name in [*names, *maximise]:
        if name not in points:
            raise InputError(f"there is no measure {name!r}{suggest(name, map(str, points.columns))}")
    costs = points[names].to_numpy(dtype=float) * [-1 if name in maximise else 1 for name in names]
    beaten = np.array([((costs <= row).all(axis=1) & (costs < row).any(axis=1)).any() for row in costs], bool)
    return pd.Series(~beaten & ~np.isnan(costs).any(axis=1), index=points.index, name="on_front")
