import math

import numpy as np
import pandas as pd
import pytest
from analysis.handmade import replications
from pytest import approx
from scipy import stats

import workbench as wb
from workbench.analysis import MoreThan, paired, pareto_front

BASE = [10, 20, 40, 16]


def coverage(draw, truth, which, trials=1000):
    random = np.random.default_rng(1)
    intervals = [getattr(paired(*draw(random)), which) for _ in range(trials)]
    return np.mean([each.low <= truth <= each.high for each in intervals])


def normal(random):
    workload = random.normal(100, 20, 10)
    return workload + random.normal(3, 2, 10), workload + random.normal(0, 2, 10)


def skewed(random):
    workload = random.lognormal(0, 1, 10)
    return 2 * workload * random.lognormal(0, 0.2, 10), workload * random.lognormal(0, 0.2, 10)


def test_the_interval_of_a_difference_covers_on_normal_data():
    assert 0.94 <= coverage(normal, 3, "difference") <= 0.98


def test_the_interval_of_a_ratio_covers_on_skewed_data():
    assert 0.935 <= coverage(skewed, 2, "ratio") <= 0.97


def test_the_interval_of_a_difference_covers_on_skewed_data_where_students_falls_short():
    truth, random = math.exp((1 + 0.2**2) / 2), np.random.default_rng(1)
    students = [stats.ttest_rel(*skewed(random)).confidence_interval() for _ in range(1000)]
    assert np.mean([low <= truth <= high for low, high in students]) < 0.86
    assert coverage(skewed, truth, "difference") >= 0.9


@pytest.mark.parametrize("values", [[3, 1, 4, 1, 5, 9], [0] * 6])
def test_equal_results_give_an_interval_of_no_width(values):
    same = paired(values, values)
    assert (same.difference, same.ratio) == ((0, 0, 0), (1, 1, 1))


def test_a_few_pairs_get_students_interval():
    values = [5, 11, 19, 8]
    assert paired(values, BASE).difference[1:] == approx(stats.ttest_rel(values, BASE).confidence_interval())


@pytest.mark.parametrize("noise", [0, 0.001])
def test_a_rare_effect_has_an_interval_of_its_own_size(noise):
    difference = paired([*(noise * np.arange(9)), 300], [0] * 10).difference
    assert -100 < difference.low < 0 < 30 < difference.high < 400


def test_values_that_do_not_pair_up_are_refused():
    with pytest.raises(wb.InputError, match="one to one"):
        paired([1, 2], [1])


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([5, 11, 19, 8], "lowers the mean wait by 49% (44 to 54)"),
        ([12, 25, 48, 20], "raises the mean wait by 22% (18 to 27)"),
        ([100, 210, 390, 160], "multiplies the mean wait by 10 (9.6 to 11)"),
        (
            [11, 19, 41, 15],
            "has an unsettled effect on the mean wait (-11 to +13%: too little evidence; "
            "about 8 seeds would settle it)",
        ),
        ([10.2, 20, 39, 16], "has no effect on the mean wait beyond ±10% (-3 to +2.8%)"),
        (BASE, "leaves the mean wait exactly as it was"),
        ([0, 11, 30, 5], "lowers the mean wait by 10 s (8.7 to 11)"),
        ([12, 25, MoreThan(48), 20], "raises the mean wait by at least 22% (18 to 27)"),
        (
            [5, MoreThan(11), 19, 8],
            "lowers the mean wait by 49% (44 to 54), judging by lower bounds in 1 of 4 replications",
        ),
        ([5, 10, 20, np.nan], "lowers the mean wait by 50% (50 to 50), in the 3 of 4 replications that have it"),
        ([np.nan] * 4, "cannot be compared on the mean wait, which no replication has for both policies"),
    ],
)
def test_a_comparison_in_words(values, words):
    assert replications({"default": BASE, "new": values}).verdict("new") == words


def test_one_replication_gives_no_verdict():
    assert "cannot tell an effect from chance" in replications({"default": [10], "new": [1]}).verdict("new")


def test_a_lower_bound_stays_in_the_comparison_and_stays_marked():
    result = replications({"default": BASE, "starving": [MoreThan(100), 200, 400, 160]})
    row = result.differences().loc["starving"]
    assert (row.pairs, row.bounded, row.ratio) == approx((4, 1, 10))
    assert repr(result.table("wait_mean").wait_mean["starving"]) == "more than 215"


def test_rounding_a_table_keeps_its_lower_bounds():
    result = replications({"default": [1.234], "starving": [MoreThan(5.678)]}, unreal={"starving": ["x"]})
    assert list(map(repr, result.table("wait_mean").round(1).wait_mean)) == ["1.2", "more than 5.7"]


def test_an_unreal_policy_is_marked_in_tables():
    result = replications({"default": BASE, "no backoff": BASE}, unreal={"no backoff": ["max_backoff"]})
    assert result.table("wait_mean").unreal.tolist() == ["", "max_backoff"]
    assert result.differences().unreal.tolist() == ["max_backoff"]


def test_any_policy_can_be_the_baseline():
    result = replications({"default": BASE, "control": BASE, "half": [5, 10, 20, 8]})
    assert result.differences(baseline="half").ratio.to_dict() == approx({"default": 2})


def test_misspelt_names_are_refused():
    result = replications({"default": BASE, "eager": BASE})
    with pytest.raises(wb.InputError, match="did you mean 'wait_mean'"):
        result.table("wait_maen")
    with pytest.raises(wb.InputError, match="did you mean 'eager'"):
        result.verdict("eagre")
    with pytest.raises(wb.InputError, match="run the experiment with by="):
        result.differences(group=16)


def test_the_pareto_front_keeps_ties_and_knows_that_utilisation_is_good():
    points = pd.DataFrame({"wait_mean": [1, 1, 2, 2, np.nan], "utilisation_cpu": [0.5, 0.5, 0.9, 0.4, 1]})
    assert pareto_front(points).tolist() == [True, True, True, False, False]
    assert pareto_front(points, maximise=[]).tolist() == [True, True, False, True, False]
