"""FIFO, EASY, DRF and users' rules, in front of the real scheduler."""

import sys
from random import Random

import numpy as np
import pytest
from builders import create, delete, node, pod
from jobs.queues import tenant_of

import workbench as wb

INSTANT = {"controller_qps": None, "qps": None}


def play(objects, events=(), rule="fifo", until=None, **switches):
    return wb.simulate(wb.Scenario(objects, events, until), wb.Policy.kubernetes().replace(admission=rule, **switches))


def by_name(run):
    return run.jobs.set_index(run.jobs.job.str.partition("/")[2])


def random_log(seed, *, honest=False):
    """Arrival, processors, runtime and estimate, for a machine of 16."""
    random, now, log = Random(seed), 0, []
    for _ in range(60):
        now, runtime = now + random.expovariate(1 / 3000), random.uniform(600, 18000)
        log.append((now, random.choice([1, 1, 2, 3, 4, 8, 12]), runtime, runtime * (honest or random.uniform(1, 3))))
    return log


def play_log(log, rule, **switches):
    jobs = [
        create(at, wb.job(f"j{i}", pods=n, runtime=time, estimate=guess)) for i, (at, n, time, guess) in enumerate(log)
    ]
    return play([node(f"n{i}") for i in range(4)], jobs, rule, **switches)


def reference(log, backfill):
    now, starts = 0, {}
    while len(starts) < len(log):
        shadow = None
        for i, (at, size, _, guess) in enumerate(log):
            if i in starts or at > now:
                continue
            running = sorted((at + log[j][3], log[j][1]) for j, at in starts.items() if at + log[j][2] > now)
            free = 16 - sum(n for _, n in running)
            if shadow is None and size > free:
                freed = free + np.cumsum([n for _, n in running])
                shadow, extra = running[np.argmax(freed >= size)][0], freed[np.argmax(freed >= size)] - size
            elif shadow is None or (backfill and size <= free and now + guess <= shadow):
                starts[i] = now
            elif backfill and size <= min(free, extra):
                starts[i], extra = now, extra - size
        now = min(t for t in [*(row[0] for row in log), *(at + log[j][2] for j, at in starts.items())] if t > now)
    return np.array([starts[i] - row[0] for i, row in enumerate(log)])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", ["fifo", "easy"])
def test_waits_are_those_of_a_reference_simulator(rule, seed):
    jobs = play_log(random_log(seed), rule).jobs
    assert (jobs.state == "completed").all()
    assert (jobs.started - jobs.created).mean() == pytest.approx(
        reference(random_log(seed), rule == "easy").mean(), rel=0.02
    )


@pytest.mark.parametrize("seed", range(3))
def test_backfilling_with_true_estimates_never_delays_the_head(seed):
    log = random_log(seed, honest=True)
    jobs = play_log(log, "easy", **INSTANT).jobs
    assert not jobs.admitted.is_monotonic_increasing
    for head in jobs.itertuples():
        first_at = max([head.created, *jobs.admitted[: head.Index]])
        before = jobs[(jobs.admitted <= first_at) & (jobs.uid != head.uid)]
        times = sorted([first_at, *before.finished[before.finished > first_at]])
        promised = next(time for time in times if before.pods[before.finished > time].sum() + head.pods <= 16)
        assert head.admitted <= promised + 0.5


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(("rule", "gap"), [("drf", 0), (wb.DRF(preempt=True), 60)])
def test_drf_gives_the_example_of_its_paper(order, rule, gap):
    sizes = {"a": (1, "4Gi"), "b": (3, "1Gi")}
    tasks = [
        create(1 + gap * turn, pod(f"t{i}", sizes[user][0], namespace=user, requests={"memory": sizes[user][1]}))
        for turn, user in enumerate(order)
        for i in range(8)
    ]
    jobs = play([node(cpu=9, memory="18Gi")], tasks, rule).jobs
    assert jobs[jobs.state == "running"].tenant.value_counts().to_dict() == {"a": 3, "b": 2}
    assert set(jobs.state) == {"running", "waiting"}


def test_drf_shares_by_weight():
    jobs = [wb.job(f"j{i}", tenant=name) for name in "ab" for i in range(9)]
    run = play([node(cpu=9), wb.tenant("b", weight=2), *jobs], rule="drf")
    assert run.jobs[run.jobs.state == "running"].tenant.value_counts().to_dict() == {"b": 6, "a": 3}
    assert run.tenants.weight.tolist() == [2]


def test_a_job_waits_for_whole_nodes_and_one_too_large_blocks_nobody():
    holders = [pod("x", 1, 50, nodeName="n1"), pod("y", 1, 80, nodeName="n2")]
    jobs = [wb.job("huge", cpu=5), wb.job("whole", cpu=4, runtime=10), wb.job("late", runtime=1)]
    found = by_name(play([node(), node("n2"), *holders, *jobs]))
    assert round(found.admitted["whole"]) == round(found.admitted["late"]) == 50
    assert "even with no other job" in found.message["huge"]
    assert round(by_name(play([node(), jobs[0]], [create(9, node("big", cpu=8))])).started["huge"]) == 9


def test_a_runtime_counts_from_the_last_pod():
    run = play([node(), pod("x", 2, 50, nodeName="n1"), wb.job("a", pods=2, cpu=2, runtime=100)], rule="none")
    assert (run.pods.bound.round().tolist(), run.pods.ended.round().tolist()) == ([0, 50], [150, 150])
    assert run.workloads[["started", "finished"]].round().to_numpy().tolist() == [[50, 150]]


def urgent_first(queue):
    head = min(queue.waiting, key=lambda job: job.name != "urgent")
    if head.name == "urgent" and not queue.outlook(head).fits():
        queue.preempt(queue.running[-1])
    return head if queue.fits(head) else None


@pytest.mark.parametrize(("checkpoint", "lost"), [(None, 70), (30, 10), (0, 0)])
def test_a_preempted_job_goes_on_from_its_last_checkpoint(checkpoint, lost):
    long = wb.job("long", pods=2, cpu=2, runtime=100, checkpoint=checkpoint, spec={"terminationGracePeriodSeconds": 0})
    run = play([node(), long], [create(70, wb.job("urgent", runtime=10))], urgent_first)
    job = by_name(run).loc["long"]
    assert (job.preemptions, round(job.work_lost), round(job.finished)) == (1, lost, 110 + lost)
    assert run.pods.end_reason.tolist().count("preempted") == 2


@pytest.mark.parametrize("victim", [wb.job("a", pods=2, cpu=2, runtime=100), pod("a", 4, 100)])
def test_a_job_that_the_scheduler_preempts_returns_to_its_queue(victim):
    intruder = pod("vip", 2, 10, priority=9)
    intruder["metadata"]["ownerReferences"] = [{"kind": "Thing", "name": "t", "controller": True}]
    run = play([node(), victim], [create(20, intruder)])
    assert (run.jobs.state.tolist(), round(run.jobs.work_lost[0]), run.jobs.preemptions[0]) == (["completed"], 20, 1)
    assert run.job_states.state.tolist() == [
        "waiting",
        "starting",
        "running",
        "stopping",
        "waiting",
        "starting",
        "running",
    ]


def test_speed_follows_placement():
    def speed(job, nodes):
        return 1 / len({each.name for each in nodes})

    run = play([node(), node("n2"), wb.job("a", pods=2, cpu=3, runtime=100)], job_speed=speed)
    assert round(run.jobs.finished[0]) == 200
    with pytest.raises(wb.PluginError, match="above 0"):
        play([node(), wb.job("a", runtime=1)], job_speed=lambda job, nodes: 0)


def test_a_rule_can_go_by_the_time_and_must_name_a_waiting_job():
    def after_a_minute(queue):
        return queue.waiting[0] if queue.now >= 60 else queue.ask_again(60 - queue.now)

    assert round(play([node(), pod()], rule=after_a_minute).pods.bound[0]) == 60
    with pytest.raises(wb.PluginError, match="one of the waiting jobs"):
        play([node(), pod()], rule=lambda queue: queue.waiting)


@pytest.mark.parametrize("release", ["1.20", "1.25", "1.30"])
def test_pods_wait_for_admission_in_old_releases(release):
    policy = wb.Policy.kubernetes(release).replace(admission="fifo")
    run = wb.simulate(wb.Scenario([node(), pod("a", 3, 50), pod("b", 3, 50), pod("c", 1, 50)]), policy)
    assert run.pods.bound.to_numpy() == pytest.approx([0, 50, 50], abs=2.5)


def test_a_deleted_job_leaves_the_queue():
    run = play([node(), wb.job("a", cpu=3), pod("b", 3), wb.job("c")], [delete(5, "Pod", "b")])
    assert by_name(run).state.to_dict() == {"a": "running", "b": "deleted", "c": "running"}


@pytest.mark.parametrize(
    "make", [lambda name, cpu: pod(name, cpu, 50), lambda name, cpu: wb.job(name, cpu=cpu, runtime=50)]
)
def test_why_tells_quota_from_order(make):
    run = play([node(), make("a", 3), make("b", 3), make("c", 1)])
    assert run.why("b").admission.round().tolist() == [50, 0, 0]
    assert run.why("c").admission.round().tolist() == [0, 50, 0]
    assert "others came first" in repr(run.why("c"))
    assert "3 jobs waited" in repr(run.why())
    assert run.waits.groupby("uid").seconds.sum().to_numpy() == pytest.approx(
        run.pods.bound - run.pods.created, abs=1e-8
    )


@pytest.mark.parametrize("rule", ["easy", "kueue", urgent_first])
def test_a_fork_goes_on_as_the_original_does(rule):
    events = [
        create(at, wb.job(f"j{i}", pods=n, runtime=time)) for i, (at, n, time, _) in enumerate(random_log(0)[:15])
    ]
    scenario = wb.Scenario([node(cpu=16), *tenant_of("default", 16)], events)
    simulation = wb.Simulation(scenario, wb.Policy.kubernetes().replace(admission=rule))
    simulation.run(until=events[9]["at"] + 0.01)
    fork = simulation.fork()
    assert fork.run().job_states.equals(simulation.run().job_states)
    with pytest.raises(wb.InputError, match="admission"):
        simulation.fork(wb.Policy.kubernetes().replace(admission="none"))


class Newest:
    def __init__(self):
        self.picked = []

    def __call__(self, queue):
        if queue.fits(job := queue.waiting[-1]):
            self.picked.append(job.name)
            return job


def test_a_fork_may_take_another_rule_and_each_run_has_its_own_copy():
    scenario = wb.Scenario([node(), *(wb.job(name, cpu=4, runtime=100) for name in "abcd")])
    simulation = wb.Simulation(scenario, wb.Policy.kubernetes().replace(admission="fifo"))
    simulation.run(until=50)
    fork = simulation.fork(wb.Policy.kubernetes().replace(admission=Newest()))
    fork.run(until=150)
    restarted = fork.fork("1.33")
    assert "".join(by_name(restarted.run()).sort_values("started").index) == "adcb"
    assert (restarted.rules["admission"].picked, fork.rules["admission"].picked) == (["d", "c", "b"], ["d"])
    assert restarted.run().why("b").admission.sum() == pytest.approx(300, abs=1)
    assert "".join(by_name(simulation.run()).sort_values("started").index) == "abcd"


def test_an_experiment_compares_rules_that_were_written_on_the_spot():
    def shortest(queue):
        job = min(queue.waiting, key=lambda job: job.estimate)
        return job if queue.fits(job) else None

    def scenario(seed):
        return wb.Scenario([node(), wb.job("long", cpu=4, runtime=100), wb.job("short", cpu=4, runtime=10)])

    policies = {name: wb.Policy.kubernetes().replace(admission=rule) for name, rule in [("a", "fifo"), ("b", shortest)]}
    result = wb.experiment(scenario, policies, 2, measures={"last": lambda run: run.jobs.started.max()})
    assert result.table("last")["last"].round()[["a", "b"]].tolist() == [100, 10]


@pytest.mark.parametrize("rule", ["fifo", "easy", "drf", "kueue"])
def test_work_grows_with_the_waiting_jobs_and_not_with_their_square(rule):
    def calls(size):
        random, count = Random(0), [0]
        jobs = [wb.job(f"j{i}", cpu=random.choice([1, 3]), runtime=random.uniform(60, 600)) for i in range(size)]
        sys.setprofile(lambda *_: count.__setitem__(0, count[0] + 1))
        try:
            run = play([node(), *tenant_of("default", 4), *jobs], rule=rule)
        finally:
            sys.setprofile(None)
        assert (run.jobs.state == "completed").all()
        return count[0]

    calls(2)
    assert calls(160) < 5 * calls(40)


@pytest.mark.parametrize("relief", ["runtime", "event", None])
def test_a_loop_of_preemptions_stops_the_run_only_if_nothing_can_end_it(relief):
    def in_turn(queue):
        job = min(queue.waiting, key=lambda job: job.preemptions)
        if queue.fits(job):
            return job
        for other in queue.running:
            if other.name != "bystander" and other.started is not None and queue.now - other.started > 0.5:
                queue.preempt(other)
        queue.ask_again(1)

    rivals = [wb.job(name, cpu=2, runtime=100, spec={"terminationGracePeriodSeconds": 0}) for name in "ab"]
    objects = [node(), wb.job("bystander", cpu=2, runtime=500 if relief == "runtime" else None), *rivals]
    if relief:
        jobs = by_name(play(objects, [create(500, node("n2"))] * (relief == "event"), in_turn))
        assert (jobs.state["a"], jobs.state["b"]) == ("completed", "completed")
        assert jobs.preemptions["a"] > 200
    else:
        with pytest.warns(wb.ModelWarning, match="for ever"):
            play(objects, rule=in_turn)


def test_heads_stay_in_the_order_of_shares_as_jobs_nodes_and_weights_change():
    random, seen = Random(0), []

    def checking(queue):
        plain = sorted((jobs[0] for jobs in queue.tenants.values()), key=lambda job: (queue.share(job.tenant), job.uid))
        assert list(queue.heads()) == plain
        assert queue.all_ask_for("memory") == all("memory" in job.requests for job in queue.waiting)
        seen.append(len(plain))
        return plain[0] if queue.fits(plain[0]) else None

    def job(number):
        memory = {"memory": f"{random.randint(1, 3)}Gi"} if number % 9 else {}
        return wb.job(f"j{number}", cpu=random.randint(1, 3), runtime=9, tenant=random.choice("abcde"), **memory)

    heavier = {"kind": "Namespace", "name": "a", "merge": {"metadata": wb.tenant("a", weight=9)["metadata"]}}
    events = [{"at": number / 2, "create": job(number)} for number in range(60)]
    events += [{"at": 33, "patch": heavier}, {"at": 45, "create": node("more", cpu=1, memory="64Gi")}]
    run = play([node(cpu=16, memory="16Gi"), wb.tenant("a")], events, rule=checking)
    assert (max(seen), run.pods.bound.count()) == (5, 60)
