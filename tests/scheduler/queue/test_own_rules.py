"""Each decision of the queue can be a function of the user's."""

import subprocess
import sys
from functools import partial

import pytest
from builders import create, delete, node, patch, pod
from random_clusters import random_scenario
from stories import RELEASES, moves_of, play, row, same_tables, tried

import workbench as wb
from workbench.scheduler.queue import stock_rules

FULL = [node(cpu=2), pod("x", nodeName="n1"), pod("y", nodeName="n1")]


def first_only(wakeup):
    return sorted(wakeup.hinted)[:1]


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
@pytest.mark.parametrize("seed", range(10))
def test_the_stock_rules_work_as_a_users_own(seed):
    policy = wb.Policy.kubernetes(RELEASES[-1 - seed % 2]).replace(max_stay="5s", flush_period="1500ms")
    own = policy.replace(
        backoff=stock_rules.exponential_backoff(1, 10),
        wake=stock_rules.wake_by_hints,
        in_flight=stock_rules.in_flight_log,
        own_update=stock_rules.own_update_hints,
        flush=stock_rules.flush_overdue,
    )
    assert same_tables(*(wb.simulate(random_scenario(seed), each) for each in (policy, own)))


def test_a_wake_rule_sees_all_candidates_and_the_nodes_after_the_change():
    seen = []

    def rule(wakeup):
        free = wakeup.queue.nodes.get(wakeup.old.node_name).free("cpu") if wakeup.old else None
        seen.append((wakeup.queue.now, wakeup.event.label, [each.pod.name for each in sorted(wakeup.hinted)], free))
        return first_only(wakeup)

    run = play([*FULL, pod("a"), pod("b", priority=0), pod("c")], [delete(5, "Pod", "x")], until=9, wake=rule)
    assert seen[0] == (5.006, "AssignedPodDelete", ["a", "b", "c"], 1000)
    assert [tried(run, name) for name in "abc"] == [[0, 5], [0], [0]]


def test_a_wake_rule_may_wake_pods_that_no_hint_would_and_say_how():
    def rule(wakeup):
        return dict.fromkeys(wakeup.queue.pods("unschedulable"), wb.QueueingStrategy.IMMEDIATELY)

    run = play([*FULL, pod()], [patch(0.3, "Node", "n1", metadata={"labels": {"a": "b"}})], until=1, wake=rule)
    assert ("active", "NodeUpdateNodeLabel") in moves_of(run, "a")


def test_a_rule_that_is_an_object_starts_afresh_in_each_run():
    class EverySecondEvent:
        events = 0

        def __call__(self, wakeup):
            self.events += 1
            yield from wakeup.hinted if self.events % 2 == 0 else ()

    policy = wb.Policy.kubernetes().replace(wake=EverySecondEvent())
    scenario = wb.Scenario([*FULL, pod()], [delete(5, "Pod", "x"), delete(8, "Pod", "y"), create(9, node("n2"))])
    assert [tried(wb.simulate(scenario, policy), "a") for _ in range(2)] == [[0, 8]] * 2
    assert repr(policy) == "Policy(1.34, wake=EverySecondEvent)"
    assert policy.unreal() == ["wake"]


@pytest.mark.parametrize(("answer", "queue"), [(True, "backoff"), (False, "unschedulable")])
def test_an_in_flight_rule_is_shown_the_changes_since_the_pop(answer, queue):
    seen = []

    def rule(attempt):
        seen.append(([change.event.label for change in attempt.changes], attempt.hinted))
        return answer

    run = play([*FULL, pod()], [delete(0.5, "Pod", "x")], until=1.1, in_flight=rule, cycle="1s")
    assert seen == [(["AssignedPodDelete"], wb.QueueingStrategy.AFTER_BACKOFF)]
    assert moves_of(run, "a")[1] == (queue, "ScheduleAttemptFailure")


def test_an_own_update_rule_can_retry_a_pod_on_request():
    def rule(update):
        return "retry" in update.new.annotations and update.edited

    events = [patch(at, "Pod", "a", metadata={"annotations": {key: ""}}) for at, key in [(3, "x"), (6, "retry")]]
    assert tried(play([*FULL, pod()], events, until=9, own_update=rule), "a") == [0, 6]


def test_a_flush_rule_says_whom_and_when():
    def rule(flush):
        return [each for each in flush.queue.pods("unschedulable") if flush.queue.now - each.failed > each.pod.priority]

    objects = [node(cpu=0), pod("a", priority=15), pod("b", priority=35)]
    run = play(objects, until=45, flush=rule, flush_period="10s")
    assert (tried(run, "a"), tried(run, "b")) == ([0, 20, 40], [0, 40])


def test_a_run_ends_although_its_flush_rule_never_takes_the_pod():
    events = [patch(5, "Node", "n1", metadata={"labels": {"a": "b"}})]
    run = play([*FULL, pod()], events, flush=lambda flush: [])
    assert (run.info["ended_by"], tried(run, "a")) == ("settled", [0])


@pytest.mark.parametrize(
    ("switch", "rule", "words"),
    [
        ("wake", lambda wakeup: None, "the wake function failed in a wake-up: .* perhaps none, not None"),
        ("wake", lambda wakeup: [each.pod for each in wakeup.hinted], r"not Pod\(default/a\)"),
        ("wake", lambda wakeup: wakeup.queue.pods("asleep"), "expected active, backoff"),
        ("flush", lambda flush: 1 / 0, "the flush function failed in a flush: ZeroDivisionError"),
        ("own_update", lambda update: "active", "for pod default/a: TypeError: expected True, False or a Queueing"),
    ],
)
def test_a_wrong_answer_says_which_rule_gave_it(switch, rule, words):
    with pytest.raises(wb.PluginError, match=words):
        play([*FULL, pod("a", 2)], [delete(5, "Pod", "x")], until=99, **{switch: rule})


@pytest.mark.parametrize("switch", ["wake", "flush", "in_flight", "own_update", "backoff", "tie_break"])
@pytest.mark.parametrize("value", ["other", 3, dict])
def test_a_rule_must_be_a_function(switch, value):
    with pytest.raises(wb.InputError, match=f"{switch}: expected"):
        wb.Policy.kubernetes().replace(**{switch: value})


def fits_where_it_left(handle):
    def hint(pod, old, new):
        return handle.node(old.node_name).free("cpu") >= pod.requests["cpu"]

    return [wb.On("Pod", "delete", hint=hint)]


def test_a_built_in_plugins_hint_is_replaced_and_its_others_stay():
    policy = wb.Policy.kubernetes().with_hints("NodeResourcesFit", fits_where_it_left)
    events = [delete(5, "Pod", "x"), delete(8, "Pod", "y"), create(9, node("n2"))]
    run = wb.simulate(wb.Scenario([*FULL, pod("a", 2), pod("b", 3)], events), policy)
    assert (tried(run, "a"), tried(run, "b")) == ([0, 8], [0, 9])
    assert run.info["policy"]["hints"][0]["events"]["name"] == "fits_where_it_left"
    assert policy.unreal() == ["hints of NodeResourcesFit"]


def test_hints_for_a_plugin_that_is_not_there_are_refused():
    with pytest.raises(wb.InputError, match="did you mean 'NodeResourcesFit'"):
        wb.Policy.kubernetes().with_hints("NodeResourceFit", [])


def test_why_blames_the_wait_beside_free_room_on_the_rule():
    run = play([*FULL, pod()], [delete(5, "Pod", "x")], wake=lambda wakeup: [])
    assert row(run, "a").bound == pytest.approx(330, abs=0.1)
    assert run.why("a").seconds["asleep"] == pytest.approx(325, abs=0.1)


def test_the_check_tells_a_rule_that_misses_from_a_hint_that_does():
    policy = wb.Policy.kubernetes()
    deaf = policy.with_hints("NodeResourcesFit", [wb.On("Pod", "delete", hint=lambda pod, old, new: False)])
    for subject, fault in (policy.replace(wake=lambda wakeup: []), "rule said no"), (deaf, "hint said no"):
        misses = wb.check_hints(subject, scenarios=25).misses
        assert ("NodeResourcesFit", "AssignedPodDelete", fault) in {(m.plugin, m.event, m.fault) for m in misses}


def test_a_rule_from_a_cell_works_in_an_experiments_workers():
    policies = {"stock": wb.Policy.kubernetes(), "one": wb.Policy.kubernetes().replace(wake=lambda w: first_only(w))}
    scenario = wb.workloads.batch_cluster(nodes=2, load=1.2, hours=0.3)
    results = wb.experiment(scenario, policies, seeds=2).results
    attempts = results[results.measure == "attempts"].groupby("policy").value.mean()
    assert attempts["one"] < 0.8 * attempts["stock"]


@pytest.mark.parametrize("how", ["wake", "hints"])
def test_a_sweep_runs_a_point_again_when_its_rule_has_changed(how, tmp_path):
    def attempts(wakes):
        stock = wb.Policy.kubernetes()
        policy = {
            "wake": stock.replace(wake=lambda wakeup: wakeup.hinted if wakes else []),
            "hints": stock.with_hints("NodeResourcesFit", [wb.On("Pod", "delete", hint=lambda *_: wakes)]),
        }[how]
        scenario = wb.Scenario([*FULL, pod("a", 2)], [delete(5, "Pod", "x")], until=9)
        return wb.sweep(scenario, {"seed": [0]}, policy=policy, out=tmp_path).attempts[0]

    assert [attempts(True), attempts(False)] == [2, 1]


def test_the_check_command_takes_a_policy_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import workbench as wb\ndeaf = wb.Policy.kubernetes().replace(wake=lambda w: [])"
    )
    command = [sys.executable, "-m", "workbench", "check", "--policy", "mine.py:deaf", "--scenarios", "10"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "a rule of the policy passed the pod over" in done.stdout) == (1, True)
    done = subprocess.run([*command, "--kubernetes", "1.30"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "leave out the other options" in done.stderr) == (2, True)


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
@pytest.mark.parametrize("seed", range(10))
def test_a_rule_that_gives_the_default_changes_nothing_in_any_release(seed):
    policy = wb.Policy.kubernetes(RELEASES[seed % 5]).replace(cycle="90ms")
    own = policy.replace(in_flight=lambda attempt: attempt.default, own_update=lambda update: update.default)
    assert same_tables(*(wb.simulate(random_scenario(seed), each) for each in (policy, own)))


class First:
    def __init__(self, most):
        self.most, self.rejectors = most, None

    def __call__(self, wakeup):
        self.rejectors = self.rejectors or next((each.rejectors for each in wakeup.hinted), None)
        return sorted(wakeup.hinted)[: self.most]


def test_a_policy_keeps_a_rule_as_it_was_given_and_a_run_shows_its_copy():
    rule = First(1)
    policy = wb.Policy.kubernetes().replace(wake=rule)
    rule.most = 0
    simulation = wb.Simulation(wb.Scenario([*FULL, pod()], [delete(5, "Pod", "x")], until=9), policy)
    assert simulation.run().summary["scheduled"] == 1
    assert (simulation.rules["wake"].rejectors, rule.rejectors) == ({"NodeResourcesFit"}, None)


def test_rules_that_differ_are_described_differently():
    def first(most, wakeup):
        return sorted(wakeup.hinted)[:most]

    ways = [lambda n: partial(first, n), lambda n: lambda wakeup, n=n: first(n, wakeup), lambda n: First(n).__call__]
    described = [wb.Policy.kubernetes().replace(wake=way(n)).describe()["changed"] for way in ways for n in (1, 2)]
    assert len(set(map(repr, described))) == 6
