import builders
import numpy as np
import pytest
from jobs import queues
from pytest import approx

import workbench as wb
from workbench.analysis.tenants import fair_shares

DEFAULT = wb.Policy.kubernetes()
QUICK = {"terminationGracePeriodSeconds": 0}


def play(objects, events=(), until=None, rule="fifo", **node):
    scenario = wb.Scenario([builders.node(**node or {"cpu": 4}), *objects], events, until)
    return wb.simulate(scenario, DEFAULT.replace(admission=rule))


def flood(light=1):
    heavy = [wb.job(f"a{n}", cpu=2, runtime=1000, tenant="heavy") for n in range(4)]
    return [*heavy, *(wb.job(f"b{n}", cpu=2, runtime=1000, tenant="light") for n in range(light))]


def near(values):
    return approx(values, rel=0.01, abs=0.005)


def test_a_job_that_waits_for_admission_counts_its_whole_wait():
    found = play([wb.job("a", pods=4, runtime=1000), wb.job("b", pods=2, runtime=500)]).measures(of="jobs")
    expected = {"jobs": 2, "jobs_completed": 2, "wait_mean": 500, "completion_mean": 1250, "slowdown": 2}
    expected |= {"makespan": 1500, "work_lost": 0, "utilisation_cpu": 5 / 6, "depth_mean": 2 * 1000 / 1500}
    assert found[list(expected)].to_dict() == near(expected)


def test_an_unfinished_job_makes_lower_bounds():
    run = play([wb.job("a", pods=4, runtime=100), wb.job("b", pods=5, runtime=500)], until=1000)
    found = run.measures(of="jobs")
    assert found["jobs_censored"] == 1
    assert all(isinstance(found[name], wb.analysis.MoreThan) for name in ("completion_mean", "slowdown", "makespan"))
    assert found["completion_mean"] == near(550)


def test_work_is_lost_since_the_last_checkpoint_and_in_the_window_of_the_preemption():
    first = [wb.job(f"a{n}", pods=2, runtime=1000, checkpoint=300, tenant="a", spec=QUICK) for n in range(2)]
    late = builders.create(500, wb.job("b", pods=2, runtime=1000, tenant="b"))
    run = play(first, [late], rule=wb.DRF(preempt=True))
    found = run.measures(of="jobs", by="tenant", horizon=1000)
    assert found.work_lost.tolist() == near([200, 0])
    assert found.capacity_lost.tolist() == near([0.1, 0])
    assert found.preemptions.tolist() == [1, 0]
    assert run.measures(of="jobs", window=(0, 400))["work_lost"] == 0


def test_pods_with_no_owner_measure_alike_with_and_without_a_rule():
    pods = [builders.pod(f"p{n}", cpu=4, runtime=1000) for n in range(3)]
    bare, queued = (play(pods, rule=rule).measures(of="jobs").astype(float) for rule in ("none", "fifo"))
    assert bare["completion_mean"] == near(2000)
    assert bare.dropna().to_dict() == near(queued.dropna().to_dict())


def test_drf_gives_each_tenant_its_entitlement_and_fifo_does_not():
    fifo, drf = (play(flood(), rule=rule) for rule in ("fifo", "drf"))
    tenants = fifo.measures(of="jobs", by="tenant", horizon=1000)
    assert tenants.share.tolist() == near([1, 0])
    assert tenants.entitlement.tolist() == near([0.5, 0.5])
    assert tenants.finish_time_fairness.tolist() == near([1500 / 2500, 3])
    names = ["share_ratio", "tenant_jain", "finish_time_fairness"]
    assert fifo.measures(of="jobs", horizon=1000)[names].tolist() == near([0, 0.5, 3])
    assert drf.measures(of="jobs", horizon=1000)[names].tolist() == near([1, 1, 1])


def test_entitlement_follows_weights_and_demand():
    shares = play([wb.tenant("heavy", 3), *flood(light=2)]).shares().entitlement
    assert shares.asof(500).tolist() == near([0.75, 0.25])
    assert shares.asof(2500).tolist() == near([0, 1])


def test_a_cluster_queue_is_entitled_by_its_quota():
    jobs = [queues.job(f"{name}/j{n}", runtime=1000) for name in "ab" for n in range(4)]
    run = queues.play([*queues.team("a", 3), *queues.team("b", 1), *jobs], until=900, cpus=4)
    assert run.measures(of="jobs", by="queue").entitlement.tolist() == near([0.75, 0.25])
    assert run.measures(of="jobs", by="tenant").entitlement.tolist() == near([0.5, 0.5])


def test_fair_shares_fit_and_stop_only_at_demand_or_at_a_full_resource_that_nobody_has_more_of():
    random = np.random.default_rng(0)
    wanted = random.random((500, 5, 3)) ** 3 * (random.random((500, 5, 3)) < 0.6) * 2
    weights = random.integers(1, 4, (500, 5)).astype(float)
    shares, most = fair_shares(wanted, weights), wanted.max(axis=2)
    used = wanted * (shares / np.where(most > 0, most, 1))[..., None]
    assert (used.sum(axis=1) <= 1 + 1e-9).all() and (shares <= most + 1e-9).all()
    levels = (shares / weights)[..., None] * (wanted > 0)
    stuck = (used.sum(axis=1, keepdims=True) > 1 - 1e-9) & (levels >= levels.max(axis=1, keepdims=True) - 1e-9)
    assert (np.isclose(shares, most) | (stuck & (wanted > 0)).any(axis=2)).all()


def test_an_experiment_compares_tenants():
    scenario = wb.Scenario([builders.node(cpu=4), *flood()])
    policies = {rule: DEFAULT.replace(admission=rule) for rule in ("fifo", "drf")}
    result = wb.experiment(scenario, policies, 2, of="jobs", by="tenant", parallel=False)
    assert result.verdict("drf", "completion_mean", group="light").startswith(
        "lowers the mean completion time of tenant light by 67%"
    )
    assert result.table("finish_time_fairness").finish_time_fairness.tolist() == near([3, 3, 1])
    assert "slowdown" in result._repr_html_() and "slowdown" in result.summary().to_markdown()
    assert "share_ratio" in result.table()


def test_the_plot_has_a_share_and_an_entitlement_for_each_tenant():
    run = play(flood())
    assert [max(line.get_ydata()) for line in run.plot.shares().lines] == near([1, 0.5, 0.5, 0.5])
    with pytest.raises(wb.InputError, match="did you mean 'light'"):
        run.plot.shares("ligth")


@pytest.mark.parametrize("objects", [[], [builders.node()], [wb.job("a")]])
def test_a_run_with_no_nodes_or_no_jobs_has_nothing_completed(objects):
    run = wb.simulate(wb.Scenario(objects))
    assert run.measures(of="jobs")["jobs_completed"] == 0
    assert run.measures(of="jobs", by="tenant").jobs.sum() == len(run.jobs)
    assert not run.shares().to_numpy().any()


def test_each_policy_of_an_experiment_may_have_its_own_objects():
    plain = wb.Scenario([builders.node(cpu=4), *(wb.job(name, cpu=2, runtime=1000, tenant="a") for name in "xy")])
    workloads = {"none": plain, "quota": lambda seed: plain.extend(queues.tenant_of("a", 2))}
    result = wb.experiment(workloads, dict.fromkeys(workloads, DEFAULT), 2, of="jobs", parallel=False)
    assert result.table("makespan").makespan.to_dict() == near({"none": 1000, "control": 1000, "quota": 2000})
    assert result.run("quota").end == near(2000)
    with pytest.raises(wb.InputError, match="one for each policy"):
        wb.experiment(workloads, {"none": DEFAULT})
