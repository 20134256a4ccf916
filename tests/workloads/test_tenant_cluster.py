from collections import Counter

import pandas as pd
import pytest
from pytest import approx

import workbench as wb
from workbench.workloads import tenant_cluster


def jobs(scenario):
    return pd.DataFrame(
        {
            "tenant": each.key[1],
            "at": each.at_ns / 1e9,
            "pods": each.body["spec"]["parallelism"],
            "cpu": float(each.body["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"]),
            "runtime": float(each.body["metadata"]["annotations"]["workbench/job-runtime"][:-1]),
        }
        for each in scenario.events
    )


def test_tenants_send_their_shares_of_the_load_whatever_their_mix_and_time():
    tenants = {
        "wide": {"share": 2, "sizes": {8: 1}, "gangs": {1: 1, 3: 1}, "runtime": "1m"},
        "bursty": {"sizes": {4: 1}, "burst": 3},
        "flood": {"sizes": {4: 1}, "start": "1h", "end": "2h"},
    }
    table = jobs(tenant_cluster(tenants, load=0.8, hours=8, distribution="constant"))
    work = (table.pods * table.cpu * table.runtime).groupby(table.tenant).sum() / (20 * 32 * 8 * 3600)
    assert work.to_dict() == approx({"wide": 0.4, "bursty": 0.2, "flood": 0.2}, rel=0.1)
    assert table[table.tenant == "flood"]["at"].between(3600, 7200).all()
    assert table[table.tenant == "bursty"].groupby("at").size().mean() == approx(3, rel=0.1)


def test_an_even_tenant_sends_one_job_in_each_gap():
    table = jobs(tenant_cluster({"a": {"even": True, "sizes": {8: 1}}}, nodes=1, load=0.5, hours=1))
    assert (table["at"] // 150).tolist() == list(range(24))


def test_a_tenant_keeps_its_jobs_when_another_joins():
    alone, both = (jobs(tenant_cluster(each, nodes=4)) for each in ({"b": {}}, {"a": {}, "b": {}}))
    a, b = (both[both.tenant == name].runtime.tolist()[:50] for name in "ab")
    assert a != b == alone.runtime.tolist()[:50]


def test_weights_estimates_and_checkpoints_reach_the_run():
    scenario = tenant_cluster({"a": {"weight": 3, "overestimate": 2, "checkpoint": "1m"}}, 1, hours=0.2, drain="9h")
    run = wb.simulate(scenario, wb.Policy.kubernetes().replace(admission="drf"))
    assert run.tenants.set_index("tenant").weight["a"] == 3
    assert run.jobs.estimate.tolist() == approx((2 * run.jobs.runtime).tolist())
    assert scenario.events[0].body["metadata"]["annotations"]["workbench/checkpoint"] == "60s"
    assert set(run.jobs.state) == {"completed"}


def test_the_named_workload_has_three_tenants():
    counts = Counter(each.key[1] for each in wb.workload("tenants", seed=1).events)
    assert [name for name, _ in counts.most_common()] == ["pipelines", "notebooks", "training"]


@pytest.mark.parametrize(
    ("tenants", "message"),
    [
        ({"Team A": {}}, "not a namespace's name"),
        ({"a": {"brust": 2}}, "brust"),
        ({"a": {"burst": 0}}, "tenants.a: burst"),
        ({"a": {"sizes": {64: 1}}}, "tenants.a: sizes.64-cpu: no node is large enough"),
        ({"a": {"start": "3h"}}, "tenants.a: start"),
        ({"a": {"runtime": "1ms"}}, "the limit is 2,000,000"),
        ({"a": {"even": True, "burst": 2}}, "either it or burst"),
        ({}, "at least one share"),
    ],
)
def test_bad_tenants_are_refused(tenants, message):
    with pytest.raises(wb.InputError, match=message):
        tenant_cluster(tenants)
