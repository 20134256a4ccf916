"""A Job's limits for each index, its success policy, and what counts as its failure."""

import pytest
from builders import node
from controllers.owners import job, play, seconds

import workbench as wb

FAILING = {"runtime": 2, "fails": 1}


def indexed(pods, **spec):
    return job(pods=pods, completionMode="Indexed", **spec)


def indexes(run):
    return [int(name.split("-")[1]) for name in run.pods.pod]


def test_each_index_has_its_own_limit_and_its_own_backoff():
    run = play([node(), indexed(FAILING, completions=4, backoffLimitPerIndex=2)])
    assert indexes(run) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert seconds(run.pods.created)[:5] == [0, 12, 34, 37, 49]


@pytest.mark.parametrize(("limit", "pods"), [({}, 300), ({"maxFailedIndexes": 2}, 3), ({"backoffLimit": 4}, 5)])
def test_failed_indexes_end_a_job_only_past_a_limit_that_it_sets(limit, pods):
    assert len(play([node(), indexed(FAILING, completions=300, backoffLimitPerIndex=0, **limit)]).pods) == pods


@pytest.mark.parametrize(
    ("rule", "pods"),
    [
        ({"succeededCount": 2}, 2),
        ({"succeededIndexes": "0,2-3"}, 4),
        ({"succeededIndexes": "2-5", "succeededCount": 1}, 3),
    ],
)
def test_a_success_policy_ends_a_job_early(rule, pods):
    assert len(play([node(), indexed({"runtime": 4}, completions=6, successPolicy={"rules": [rule]})]).pods) == pods


def test_a_limit_for_each_index_needs_indexes():
    with pytest.raises(wb.InputError, match="need completionMode Indexed"):
        play([job(backoffLimitPerIndex=1)])


@pytest.mark.parametrize(("release", "pods"), [("1.20", 2), ("1.25", 1), ("1.34", 1)])
def test_a_deleted_pod_has_failed_from_1_25(release, pods):
    event = {"at": 5, "delete": {"kind": "Pod", "selector": "app=job"}}
    run = play([node(), job(pods={"runtime": 9}, backoffLimit=0)], [event], policy=wb.Policy.kubernetes(release))
    assert len(run.pods) == pods


@pytest.mark.parametrize(("grace", "replaced"), [(5, 35), (30, 30)])
def test_an_evicted_index_backs_off_from_its_pods_end_if_that_comes_in_time(grace, replaced):
    indexed = job(pods={"terminationGracePeriodSeconds": grace}, completions=1, completionMode="Indexed")
    indexed["spec"]["backoffLimitPerIndex"] = 1
    assert seconds(play([node(), indexed], [{"at": 20, "drain": "n1"}]).pods.created) == [0, replaced]
