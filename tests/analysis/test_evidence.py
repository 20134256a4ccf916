"""Intervals keep their coverage when the data choose the seeds, or many are read together. Verdicts, and tables."""

import math
import pickle

import numpy as np
import pytest
from analysis.handmade import replications
from scipy import stats

from workbench.analysis import MoreThan, across, verdict
from workbench.analysis.precision import PILOT, count_for_ratio, replicate_until_enough
from workbench.analysis.text_tables import table

BASE = [10, 20, 40, 16]
NOISE = {
    "normal": lambda random: random.normal(size=500),
    "heavy tails": lambda random: random.standard_t(4, 500) / math.sqrt(2),
    "skewed": lambda random: random.gamma(4, 0.5, 500) - 2,
}


def chosen_sample(logs):
    counts = []

    def needed_after(count, planned):
        counts.append(count)
        return count_for_ratio(np.exp(logs[:count]), np.ones(count), 0.05, 0.95)

    replicate_until_enough(needed_after, PILOT, len(logs))
    return logs[: counts[-1]]


@pytest.mark.parametrize("spread", [0.05, 0.1, 0.3])
@pytest.mark.parametrize("noise", NOISE)
def test_intervals_cover_when_the_pilot_chooses_the_number_of_seeds(noise, spread):
    random = np.random.default_rng(1)
    samples = [chosen_sample(spread * NOISE[noise](random)) for _ in range(3000)]
    counts = np.array([len(each) for each in samples])
    reach = stats.t.ppf(0.975, counts - 1) * [each.std(ddof=1) for each in samples] / np.sqrt(counts)
    assert 0.92 <= np.mean(np.abs([each.mean() for each in samples]) <= reach) <= 0.97
    assert reach[counts < 500].max() <= math.log(1.05)
    assert counts.mean() < 1.1 * (1.96 * spread / math.log(1.05)) ** 2 + 15


def test_among_many_policies_that_do_nothing_an_effect_is_rarely_found():
    random, fooled = np.random.default_rng(2), {None: 0, 1: 0}
    for _ in range(60):
        values = {str(number): random.lognormal(0, 0.3, 4) for number in range(11)}
        for comparisons in fooled:
            rows = replications(values, comparisons=comparisons).differences()
            fooled[comparisons] += ((rows.ratio_low > 1) | (rows.ratio_high < 1)).any()
    assert fooled[None] <= 6 < 14 <= fooled[1]


@pytest.mark.parametrize(
    ("values", "margin", "kind", "sign", "brief"),
    [
        ([5, 11, 19, 8], 0.1, "effect", -1, "-49% (-54 to -44)"),
        ([12, 25, MoreThan(48), 20], 0.1, "effect", 1, "+22% or more (18 to 27)"),
        ([11, 19, 41, 15], 0.1, "too little evidence", 0, "unsettled (-11 to +13%)"),
        ([11, 19, 41, 15], 0.15, "no effect", 0, "no effect (-11 to +13%)"),
        ([200, 20, 300, 40], 0.1, "too little evidence", 0, "unsettled (-45 to +3,398%)"),
        (BASE, 0, "no effect", 0, "identical"),
    ],
)
def test_a_verdict_is_one_of_three_kinds(values, margin, kind, sign, brief):
    found = pickle.loads(pickle.dumps(verdict(values, BASE, margin=margin)))
    assert (found.kind, found.sign, found.brief) == (kind, sign, brief)
    assert (found.seeds is not None) == (kind == "too little evidence")


def test_the_margin_of_a_difference_is_stated_in_its_unit():
    found = verdict([10.2, 20, 39, 16], BASE, "lag (ms)", relative=False)
    assert found == "has no effect on the lag beyond ±2.1 ms (-1.1 to +0.66 ms)"


@pytest.mark.parametrize("effect", [0, 0.15])
def test_the_seeds_that_a_verdict_asks_for_mostly_settle_it(effect):
    random = np.random.default_rng(3)
    first = np.exp(effect + 0.25 * stats.zscore(random.normal(size=6), ddof=1))
    count = verdict(first, np.ones(6)).seeds

    def settled(count):
        found = [verdict(random.lognormal(effect, 0.25, count), np.ones(count)) for _ in range(100)]
        return np.mean([each.kind != "too little evidence" for each in found])

    assert settled(count) > 0.6 > settled(count // 3)


def test_a_map_allows_for_all_its_cells():
    one = replications({"default": BASE, "control": BASE, "new": [5, 11, 19, 8]})
    cells = across({0.8: one, 0.9: one, 1.0: one})
    assert cells.index.tolist() == ["new"]
    assert cells.loc["new", 0.9] == one.verdict("new", comparisons=3) != one.verdict("new")
    assert table(cells).to_markdown().endswith("over 3 comparisons. No effect means none beyond ±10%.")


def test_a_summary_in_markdown_and_latex_has_intervals_and_units():
    summary = replications({"default": BASE, "new": [5, 11, 19, 8]}).summary("wait_mean")
    assert summary.to_markdown().splitlines()[:4] == [
        "| policy  | mean wait (s) | change            |",
        "| ------- | ------------- | ----------------- |",
        "| default | 21.5          |                   |",
        "| new     | 10.8          | -49% (-54 to -44) |",
    ]
    assert r"new & 10.8 & $-$49\% ($-$54 to $-$44) \\" in summary.to_latex().splitlines()
    assert r"Brackets are 95\% intervals. No effect means none beyond $\pm$10\%.}" in summary.to_latex()


def test_names_stay_text_in_every_form_of_a_table():
    name = "[a]|<b>_$&\\input{x}\n%"
    summary = replications({name: BASE, "new": BASE}).summary("wait_mean")
    assert r"| \[a\]\|\<b\>\_\$\&\\input{x} % |" in summary.to_markdown()
    assert summary.to_latex().count(r"{[}a{]}$|$$<$b$>$\_\$\&\textbackslash{}input\{x\} \%") == 2
    assert "<b>" not in summary._repr_html_()
