"""The measures of several policies over the same replications, and what can be concluded from them."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from workbench.analysis.censored import MoreThan, table
from workbench.analysis.intervals import COMPARED, Paired, paired
from workbench.analysis.pods import ALL, class_name, natural
from workbench.analysis.words import describe, in_words
from workbench.model.errors import InputError, suggest

CONTROL = "control"
HEADLINE = ("wait_mean", "wait_p95", "wait_max", "censored", "attempts_per_bind")


class Replications:
    """Policies measured over the same seeds. The first is the baseline.

    Attributes
    ----------
    results
        A row for each ``policy``, ``seed``, ``group`` and ``measure``, with its ``value``. ``more_than`` says that
        the value is only a lower bound, and ``unreal`` that no real scheduler can be set up as this policy is.
    unreal
        For each policy, the settings that no real scheduler accepts.
    """

    def __init__(
        self, results: pd.DataFrame, unreal: Mapping[str, Sequence[str]], by: str | None, confidence: float
    ) -> None:
        self.results, self.unreal, self.by, self.confidence = results, dict(unreal), by, confidence
        self.baseline = next(iter(unreal))
        self.seeds: list[int] = results.seed.unique().tolist()
        self.groups: list[str] = sorted(set(results.group) - {ALL}, key=natural)

    def values(self, measure: str, *, group: Hashable = None) -> pd.DataFrame:
        """One measure, with a row for each seed and a column for each policy. Lower bounds are `MoreThan`."""
        rows = self.results[
            (self.results.measure == known("measure", measure, self.results.measure.unique()))
            & (self.results.group == self._group(group))
        ]
        cells: dict[Hashable, dict[str, float]] = {seed: dict.fromkeys(self.unreal, np.nan) for seed in self.seeds}
        for row in rows.itertuples():
            cells[row.seed][row.policy] = MoreThan(row.value) if row.more_than else row.value
        return table(cells, list(self.unreal), "seed")

    def table(self, *measures: str, group: Hashable = None) -> pd.DataFrame:
        """The mean of each measure over the seeds, with a row for each policy.

        The default is a few headline measures. The column ``unreal`` is there if any policy has such a setting.
        """
        if not all(isinstance(name, str) for name in measures):
            raise InputError('give each measure as an argument of its own, as in table("wait_mean", "wait_p95")')
        values = {name: self.values(name, group=group) for name in measures or HEADLINE}
        means = {policy: {name: _mean(each[policy]) for name, each in values.items()} for policy in self.unreal}
        return self._marked(table(means, list(values), "policy"))

    def differences(self, measure: str = "wait_mean", *, group: Hashable = None, baseline: str = "") -> pd.DataFrame:
        """Each other policy against the baseline, seed by seed, with confidence intervals.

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
        for policy in self.unreal:
            # The control is a twin of the first policy, and says nothing about another baseline.
            if policy != baseline and (policy != CONTROL or baseline == self.baseline):
                ours, theirs, change = self._pair(values, policy, baseline)
                bounded = (_bounds(ours) | _bounds(theirs)).sum()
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
    ) -> str:
        """What a policy does to a measure, as the rest of a sentence: ``"lowers the mean wait by 42% (36 to 48)"``.

        ``relative=False`` speaks of the difference, in the measure's unit, and not of the ratio.
        """
        values = self.values(measure, group=group)
        ours, theirs, change = self._pair(values, self._policy(policy), self._policy(baseline or self.baseline))
        # A lower bound on the larger side can only understate the gap.
        size = change.ratio.estimate - 1 if relative and change.ratio.estimate > 0 else change.difference.estimate
        smaller, larger = (theirs, ours) if size > 0 else (ours, theirs)
        at_least = bool(_bounds(larger).any() and not _bounds(smaller).any())
        whose = "" if self._group(group) == ALL else f" of {class_in_words(self.by, group)}"
        text = in_words(change, describe(measure), whose=whose, relative=relative, at_least=at_least)
        same = change.difference.low == change.difference.high == 0
        if (bounded := (_bounds(ours) | _bounds(theirs)).sum()) and "by at least" not in text and not same:
            text += f", judging by lower bounds in {bounded} of {change.pairs} replications"
        if 1 < change.pairs < len(self.seeds):
            text += f", in the {change.pairs} of {len(self.seeds)} replications that have it"
        return text

    def pareto(self, *measures: str, group: Hashable = None, maximise: Sequence[str] | None = None) -> pd.DataFrame:
        """The means of these measures, and whether each policy is ``on_front``. See `pareto_front`."""
        measures = measures or ("attempts_per_bind", "wait_mean")
        means = self.table(*measures, group=group).drop(index=CONTROL, errors="ignore")
        return means.assign(on_front=pareto_front(means, *measures, maximise=maximise))

    def _pair(self, values: pd.DataFrame, policy: str, baseline: str) -> tuple[pd.Series, pd.Series, Paired]:
        both = values[values[policy].notna() & values[baseline].notna()]
        return both[policy], both[baseline], paired(both[policy], both[baseline], confidence=self.confidence)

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


def class_in_words(by: str | None, group: object) -> str:
    return f"{class_name(group)} pods" if by == "class" else f"pods with {by} {class_name(group)}"


def known(what: str, name: str, names: Sequence[str]) -> str:
    if name not in names:
        raise InputError(f"there is no {what} {name!r}{suggest(name, names) or '; there are ' + ', '.join(names)}")
    return name


def _bounds(values: pd.Series) -> pd.Series:
    return pd.Series([isinstance(each, MoreThan) for each in values], dtype=bool)


def _mean(values: pd.Series) -> float:
    mean = float(values.astype(float).mean())
    return MoreThan(mean) if _bounds(values).any() else mean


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
