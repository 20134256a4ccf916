"""Each switch, before and after."""

import pytest
from builders import create, delete, node, patch, pod
from stories import attempts_of, moves_of, play, row, ticking, tried

import workbench as wb

FULL = [node(), pod("resident", cpu=4, nodeName="n1")]


@pytest.mark.parametrize(("release", "times"), [("1.32", [0.3, 1.5, 4, 8, 16, 26]), ("1.20", [0.3, 0.3, 3, 7, 15, 25])])
def test_backoff_doubles_up_to_its_cap(release, times):
    assert tried(play(FULL, [create(0.3, pod()), *ticking(30, start=1.5)], release, until=30), "a") == times


def test_with_pop_from_backoff_an_idle_scheduler_never_waits():
    assert tried(play(FULL, [create(0.3, pod()), *ticking(4)], until=5), "a") == [0.3, 0.5, 1.5, 2.5, 3.5]


def test_a_backoff_function_sees_the_failures_and_the_backlog():
    seen = []

    def rule(failure):
        seen.append((failure.pod.name, failure.failures, failure.backlog))
        return "5s"

    run = play([*FULL, pod("a"), pod("b")], ticking(8), backoff=rule, pop_from_backoff=False, until=8)
    assert seen == [("a", 1, 1), ("b", 1, 1), ("a", 2, 1), ("b", 2, 1)]
    assert tried(run, "a") == [0, 6]


def test_a_fault_in_a_backoff_function_names_the_pod():
    with pytest.raises(wb.PluginError, match=r"backoff function .* default/a: .*negative"):
        play([*FULL, pod()], backoff=lambda failure: -1)


@pytest.mark.parametrize(
    ("switches", "retry"),
    [({"max_stay": "60s"}, 90), ({"max_stay": "10s"}, 30), ({}, 330), ({"max_stay": 10, "flush_period": 4}, 16)],
)
def test_the_longest_stay_and_the_flush_period_decide_when_a_forgotten_pod_is_retried(switches, retry):
    assert tried(play(FULL, [create(5, pod())], until=400, **switches), "a")[:2] == [5, retry]


def test_the_flag_loses_an_event_when_the_next_pop_comes_before_the_requeue():
    # Both pods have failed before, so no status write holds the loop up between them.
    nudge = [create(5, pod("x", cpu=0, nodeName="n1")), delete(10, "Pod", "x"), delete(10.001, "Pod", "resident")]
    objects = [*FULL, pod("a", cpu=4), pod("b", cpu=99)]
    switches = {"cycle": "2ms", "background_requeue": True, "until": 20}
    assert row(play(objects, nudge, "1.25", in_flight="flag", **switches), "a").state == "unschedulable"
    assert row(play(objects, nudge, "1.25", in_flight="counter", **switches), "a").node == "n1"


@pytest.mark.parametrize(("renewed", "bound"), [(True, True), (False, False)])
def test_without_the_requeue_timestamp_hopeless_pods_starve_a_newcomer(renewed, bound):
    hopeless = [pod(f"u{number}", cpu=99) for number in range(3)]
    switches = {"requeue_timestamp": renewed, "initial_backoff": 0, "cycle": "1s"}
    run = play([node(), *hopeless], [create(0.2, pod("small")), *ticking(20)], until=20, **switches)
    assert (row(run, "small").state == "running") == bound


@pytest.mark.parametrize(("in_memory", "low_bound"), [(True, False), (False, True)])
def test_a_nomination_that_waits_for_the_watch_loses_its_room(in_memory, low_bound):
    objects = [node(), pod("victim", cpu=2, nodeName="n1"), pod("high", cpu=4, priority=9), pod("low", cpu=2)]
    run = play(objects, until=5, nominate_in_memory=in_memory)
    assert (row(run, "low").state == "running") == low_bound


class RefusesOnce(wb.Plugin):
    def permit(self, pod, state, node):
        if pod.name == "a" and self.handle.now < 1:
            self.handle.after(2, lambda: self.handle.reject(pod, wb.Status.pending("not yet")))
            return wb.Status.wait(60)

    def events(self):
        return [wb.On("Node", "add")]


@pytest.mark.parametrize(("wakes", "retry"), [(True, 2), (False, 60)])
def test_a_requeue_from_the_binding_cycle_must_wake_the_idle_loop(wakes, retry):
    events = [create(1, node("n2")), create(60, pod("b"))]
    assert tried(play([node(), pod()], events, plugins=[RefusesOnce()], requeue_wakes_loop=wakes), "a") == [0, retry]


def test_a_new_message_costs_a_status_write_that_blocks_the_loop():
    crowd = [pod(f"p{number}", cpu=99) for number in range(20)]
    run = play([node(), *crowd], ticking(1, start=10), until=12, qps=10, burst=1)
    first, second = run.attempts[:20], run.attempts[20:]
    assert (first.api_calls.sum(), second.api_calls.sum()) == (20, 0)
    assert first.time.max() == pytest.approx(1.8, abs=0.02)
    assert second.time.max() - second.time.min() < 0.01


def test_binds_share_the_rate_limit_but_do_not_block_the_loop():
    run = play([node(), *(pod(f"p{number}", cpu=0) for number in range(30))], qps=10, burst=10)
    assert run.attempts.time.max() < 0.05
    assert run.pods.bound.max() == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(("release", "attempts"), [("1.20", 3), ("1.25", 1), ("1.30", 1), ("1.32", 1), ("1.34", 1)])
def test_a_node_too_small_for_the_pod_wakes_it_only_on_1_20(release, attempts):
    assert row(play([node(), pod(cpu=8)], [create(20, node("n2"))], release, until=40), "a").attempts == attempts


@pytest.mark.parametrize(
    ("release", "label"), [("1.25", "NodeSpecUnschedulableChange"), ("1.34", "NodeUpdateNodeTaint")]
)
def test_events_carry_the_names_of_their_release(release, label):
    run = play([node(unschedulable=True), pod()], [patch(5, "Node", "n1", spec={"unschedulable": False})], release)
    assert moves_of(run, "a")[-1] == ("active", label)


def test_a_scheduling_gate_holds_a_pod_until_the_last_is_removed():
    events = [
        patch(2, "Pod", "a", spec={"schedulingGates": [{"name": "y"}]}),
        patch(5, "Pod", "a", spec={"schedulingGates": None}),
    ]
    objects = [node(), pod(schedulingGates=[{"name": "x"}, {"name": "y"}])]
    assert tried(play(objects, events), "a") == [5]
    with pytest.warns(wb.ModelWarning, match="schedulingGates is ignored"):
        assert tried(play(objects, release="1.25"), "a") == [0]


@pytest.mark.parametrize(("background", "blocked"), [(True, 1), (False, 3)])
def test_evictions_block_the_loop_unless_they_run_in_the_background(background, blocked):
    attempt = attempts_of(play([*FULL, pod(priority=9)], api_call="1s", async_preemption=background), "a").iloc[0]
    assert (round(attempt.released - attempt.decided), attempt.victims, attempt.api_calls) == (blocked, 1, 3)
