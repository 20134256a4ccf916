"""A simulation can be forked, changed and steered on its way."""

import random
from contextlib import suppress

import numpy as np
import pytest
from builders import create, node, pod
from controllers.owners import budget, workload
from random_clusters import random_scenario
from stories import RELEASES, moves_of, row, same_tables

import workbench as wb
from workbench.model import BUILD

pytestmark = pytest.mark.filterwarnings("ignore::workbench.ModelWarning")


class Hesitant(wb.Plugin):
    """Keeps state, draws, waits on Permit and takes time to bind."""

    held = 0

    def permit(self, pod, state, node):
        self.held += 1
        self.handle.after(self.handle.rng.random(), lambda: self.handle.allow(pod))
        return wb.Status.wait("800ms") if self.held % 2 else None

    def pre_bind(self, pod, state, node):
        yield from self.handle.sleep(0.1)


def wander(simulation, draw):
    """Go on a little, in any of the ways that there are."""
    match draw.randrange(5):
        case 0:
            simulation.run(until=simulation.now + draw.choice([0.003, 0.4, 2]))
        case 1 | 2:
            for _ in range(draw.randrange(30)):
                simulation.step()
        case 3:
            simulation.apply({"create": pod(f"extra-{draw.random()}", runtime=2)})
        case _:
            for _ in range(3):
                if (decision := simulation.next_decision()) and draw.random() < 0.7:
                    simulation.choose(draw.choice(decision.options))


@pytest.mark.parametrize("seed", range(30))
def test_a_fork_at_any_moment_goes_on_as_the_original_does(seed, monkeypatch):
    monkeypatch.setattr("workbench.api.playback._LONGEST_REPLAY", 100)
    draw, policy = random.Random(seed), wb.Policy.kubernetes(RELEASES[seed % 5])
    simulation = wb.Simulation(random_scenario(seed), policy.with_plugin(Hesitant()) if seed % 2 else policy, seed)
    for _ in range(5):
        wander(simulation, draw)
        spoilt = simulation.fork()
        spoilt.apply({"create": node("other", 64)})
        wander(spoilt, draw)
        simulation = simulation.fork(draw.choice(RELEASES)) if draw.random() < 0.2 else simulation
    fork = simulation.fork().fork()
    assert (fork.now, fork.queues) == (simulation.now, simulation.queues)
    ours, theirs = fork.run(), simulation.run()
    assert same_tables(ours, theirs)
    assert ours.info == theirs.info
    waits = ours.waits.groupby("uid").seconds.sum()
    bound = ours.pods.set_index("uid").dropna(subset="bound")
    assert waits[bound.index].tolist() == pytest.approx((bound.bound - bound.created).tolist())


POPS = []
copies = pytest.mark.skipif(BUILD == "compiled", reason="the compiled build always forks by a replay")


class Counting(wb.Plugin):
    """Tells a replay from a copy. Its cacheable answer keeps a node in its state."""

    def cacheable(self, pod):
        return True

    def pre_filter(self, pod, state, nodes):
        state["first"] = nodes[0]

    def reserve(self, pod, state, node):
        POPS.append(pod.name)


@pytest.mark.parametrize("seed", range(20))
@copies
def test_a_fork_between_attempts_is_a_copy_and_no_replay(seed):
    rule = {"wake": lambda wakeup: wakeup.hinted, "tie_break": "first"} if seed % 2 else {}
    policy = wb.Policy.kubernetes(RELEASES[seed % 5]).with_plugin(Counting()).replace(**rule)
    scenario = random_scenario(seed)
    simulation = wb.Simulation(scenario, policy, time_plugins=seed % 3 == 0)
    simulation.run(until=seed % 7 + 1.3)
    while simulation._world.clock.has_processes():
        simulation.step()
    POPS.clear()
    fork = simulation.fork()
    assert POPS == []
    spoilt = fork.fork("1.25")
    spoilt.apply({"delete": {"kind": "Node", "name": "n0"}})
    with suppress(wb.InputError):  # the scenario may go on to patch that node
        spoilt.run()
    whole = wb.simulate(scenario, policy)
    assert same_tables(fork.run(), whole)
    assert same_tables(simulation.run(), whole)


@copies
def test_forks_at_decision_after_decision_do_not_each_replay_the_run():
    simulation = wb.Simulation(wb.workloads.batch_cluster(hours=0.5), wb.Policy.kubernetes().with_plugin(Counting()))
    placed = simulation.run(until=1500).summary["scheduled"]
    POPS.clear()
    for _ in range(10):
        simulation.next_decision("node")
        simulation.fork()
        simulation.choose(0)
    assert placed < len(POPS) < 1.5 * placed


def test_a_plugin_that_holds_what_cannot_be_copied_is_forked_by_a_replay():
    class Numbering(wb.Plugin):
        def start(self):
            self.numbers = (number for number in range(99))

        def score(self, pod, state, nodes):
            return (np.arange(len(nodes)) == next(self.numbers) % 2) * 100

    scenario = wb.Scenario([node("n1"), node("n2")], [create(at, pod(f"p{at}")) for at in range(4)])
    simulation = wb.Simulation(scenario, wb.Policy.kubernetes().with_plugin(Numbering(), weight=9))
    simulation.run(until=0.5)
    assert simulation.fork().run().pods.node.tolist() == simulation.run().pods.node.tolist() == ["n1", "n2"] * 2


@pytest.mark.parametrize(
    "event",
    [
        {"cordon": "n1"},
        {"drain": "n1"},
        {"create": workload("Deployment", "api", replicas=2)},
        {"create": workload("DaemonSet", "logs")},
        {"create": workload("StatefulSet", "db", replicas=2)},
        {"delete": {"kind": "Node", "name": "n1"}},
    ],
)
def test_an_applied_event_does_what_it_does_in_a_scenario(event):
    objects = [node("n1"), node("n2"), *(pod(name, labels={"app": "web"}) for name in "ab"), budget(minAvailable=1)]
    later = [create(20, pod("late", 3))]
    simulation = wb.Simulation(wb.Scenario(objects, later))
    simulation.run(until=7.3)
    simulation.apply(event)
    assert same_tables(simulation.run(), wb.simulate(wb.Scenario(objects, [{"at": 7.3, **event}, *later])))


def test_a_run_that_was_over_goes_on_after_an_event():
    simulation = wb.Simulation(wb.Scenario([node(cpu=0), pod()]))
    assert simulation.run().summary["scheduled"] == 0
    simulation.apply({"create": node("n2")})
    run = simulation.run()
    assert (row(run, "a").node, run.info["steered"][0]["create"]) == ("n2", "Node/n2")


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"cordon": "n9"}, "no such object"),
        ({"create": pod("b", cpu="lots")}, "not a quantity"),
        ({"at": 3, "cordon": "n1"}, "without `at`"),
        ({"cordn": "n1"}, "did you mean 'cordon'"),
        ("cordon n1", "as a dict"),
    ],
)
def test_a_bad_event_is_refused_and_the_run_can_go_on(event, words):
    simulation = wb.Simulation(wb.Scenario([node()], [create(1, pod())]))
    with pytest.raises(wb.InputError, match=words):
        simulation.apply(event)
    assert same_tables(simulation.fork().run(), simulation.run())


def test_a_restart_forgets_backoff_and_assumed_pods_and_keeps_the_cluster():
    class Never(wb.Plugin):
        def permit(self, pod, state, node):
            return wb.Status.wait("10m") if pod.name == "held" else None

    objects = [node(cpu=2), pod("running"), pod("held"), pod("big", 3)]
    simulation = wb.Simulation(wb.Scenario(objects, until=60), wb.Policy.kubernetes().with_plugin(Never()))
    simulation.run(until=10)
    fork = simulation.fork("1.30")
    assert fork.queues["active"] == ["default/held", "default/big"]
    assert fork.nodes.free("cpu").tolist() == [1000]
    run = fork.run()
    assert row(run, "held").bound == pytest.approx(10, abs=0.1)
    assert moves_of(run, "big")[2] == ("active", "PodAdd")
    assert (run.info["policy"]["release"], run.info["steered"][0]["policy_before"]["release"]) == ("1.30", "1.34")
    assert simulation.run().summary["scheduled"] == 1


@pytest.mark.parametrize("time", [0.0001, 0.003, 0.007, 0.0072, 0.008])
def test_a_restart_amid_binds_overcommits_no_node_and_loses_no_pod(time):
    simulation = wb.Simulation(wb.Scenario([node(cpu=3), *map(pod, "abcde")], until=9))
    simulation.run(until=time)
    run = simulation.fork("1.34").run()
    assert (run.summary["scheduled"], set(run.attempts.result)) == (3, {"scheduled", "unschedulable"})
    assert run.pods.state.tolist().count("unschedulable") == 2


def test_a_restart_cannot_change_the_controllers():
    with pytest.raises(wb.InputError, match="job_max_backoff"):
        wb.Simulation(wb.Scenario([node()])).fork(wb.Policy.kubernetes().replace(job_max_backoff=1))


@pytest.mark.parametrize("kinds", [("pod",), ("node",), ()])
@pytest.mark.parametrize("seed", range(5))
def test_taking_every_default_changes_no_table(kinds, seed):
    scenario = random_scenario(seed)
    simulation, made = wb.Simulation(scenario, RELEASES[seed]), 0
    while decision := simulation.next_decision(*kinds):
        simulation.choose(decision.default)
        made += 1
    run = simulation.result()
    assert same_tables(run, wb.simulate(scenario, RELEASES[seed]))
    assert run.info["steered"] == [{"at": run.info["steered"][0]["at"], "choices": made}]


def test_outside_code_chooses_the_pod_and_then_its_node():
    simulation = wb.Simulation(wb.Scenario([node("small", 2), node("large", 8), pod("a"), pod("b", 2)]))
    decision = simulation.next_decision()
    assert (decision.kind, decision.options, decision.table.cpu.tolist()) == (
        "pod",
        ["default/a", "default/b"],
        [1000, 2000],
    )
    simulation.choose("b")
    decision = simulation.next_decision()
    assert (decision.kind, decision.pod.name, decision.default) == ("node", "b", "large")
    assert decision.table.free_cpu.to_dict() == {"small": 2000, "large": 8000}
    explained = wb.explain(wb.Scenario([node("small", 2), node("large", 8), pod("b", 2)]))["b"]
    assert decision.table.total.to_dict() == explained.table.total.to_dict()
    with pytest.raises(wb.InputError, match="did you mean 'small'"):
        simulation.choose("smal")
    simulation.choose(0)
    with pytest.raises(wb.InputError, match="no decision is open"):
        simulation.choose(0)
    assert simulation.run().attempts[["pod", "node"]].values.tolist() == [
        ["default/b", "small"],
        ["default/a", "large"],
    ]


def test_a_decision_shows_resources_that_its_pod_does_not_ask_for_and_stays_as_it_was():
    simulation = wb.Simulation(wb.Scenario([node("n1"), node("n2", capacity={"nvidia.com/gpu": "8"}), pod()]))
    decision = simulation.next_decision("node")
    before = decision.table.copy()
    assert before["free_nvidia.com/gpu"].to_dict() == {"n1": 0, "n2": 8}
    simulation.run()
    assert decision.table.equals(before)


def test_a_step_gives_sentences_that_are_data_too():
    simulation = wb.Simulation(wb.Scenario([node(), pod()]))
    popped, bound = (each for _ in range(2) for each in simulation.step())
    assert (popped, popped.what, popped.attempt) == ("0.000000 s: default/a is popped for attempt 1", "popped", 1)
    assert vars(bound) | {"time": 0} == {
        **dict(time=0, what="bound", kind="Pod", name="default/a", node="n1"),  # noqa: C408
        **dict.fromkeys(["queue", "event", "attempt", "reason"]),
    }


@pytest.mark.parametrize("go_on", ["run", "step", "next_decision", "fork"])
def test_a_simulation_that_an_error_cut_off_does_not_go_on_without_its_scheduler(go_on):
    faulty = wb.per_node("Faulty", score=lambda pod, node: 1 // (pod.name != "b"))
    simulation = wb.Simulation(
        wb.Scenario([node("n1"), node("n2"), *map(pod, "abc")]), wb.Policy.kubernetes().with_plugin(faulty)
    )
    with pytest.raises(wb.PluginError):
        simulation.run()
    with pytest.raises(wb.InputError, match=r"cannot go on.*ZeroDivisionError"):
        getattr(simulation, go_on)()
    assert simulation.result().info["ended_by"] == "error"


NOTHING = object()


def test_a_copy_keeps_views_sentinels_and_a_functions_attributes():
    class Odd(wb.Plugin):
        def start(self):
            def count():
                count.calls += 1

            count.calls, self.count, self.last = 0, count, NOTHING
            self.table = np.zeros((2, 3), int)
            self.column = self.table[:, 1]

        def reserve(self, pod, state, node):
            self.count()
            self.column += self.last is NOTHING

    simulation = wb.Simulation(wb.Scenario([node()], [create(5, pod())]), wb.Policy.kubernetes().with_plugin(Odd()))
    simulation.run(until=1)
    fork = simulation.fork()
    fork.run()
    assert (fork.plugins["Odd"].table.sum(), fork.plugins["Odd"].count.calls) == (2, 1)
    assert (simulation.plugins["Odd"].table.sum(), simulation.plugins["Odd"].count.calls) == (0, 0)


def test_the_record_of_a_restart_has_the_switches_that_the_controllers_kept():
    simulation = wb.Simulation(wb.Scenario([node()]), wb.Policy.kubernetes().replace(controller_qps=1))
    with pytest.raises(wb.InputError):
        simulation.apply({"cordon": "n9"})
    info = simulation.fork("1.34").run().info
    assert (info["policy"]["changed"], len(info["steered"])) == ({"controller_qps": 1}, 1)
