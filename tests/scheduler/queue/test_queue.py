from dataclasses import replace

import pytest
from builders import pod as manifest

from workbench.api.policy.queue_switches import QueuePolicy
from workbench.model.decoder import Decoder
from workbench.model.events import ASSIGNED_POD_DELETE, NODE_ADD, Event, On
from workbench.model.units import SECOND
from workbench.scheduler.queue.hints import QueueingHintMap, Registration
from workbench.scheduler.queue.scheduling_queue import SchedulingQueue
from workbench.sim.clock import Clock

PLACES = ("active", "backoff", "unschedulable", "gated", "in_flight")
LABELLED = Event("Pod", "label", "UnschedulablePodUpdatePodLabel")


class Bench:
    """A queue, a clock, and two plugins: Fit wakes on any new node, and Picky only on a node called "good"."""

    ranking = None

    def __init__(self, **settings):
        self.clock, self.pods, self.gated, self.asked, self.moves = Clock(), {}, set(), 0, []
        self.decoder = Decoder()
        events = {
            "Fit": [On("Node", "add")],
            "Picky": [On("Node", "add", hint=self.hint)],
            "Gate": [On("Pod", "label")],
        }
        registrations = {name: Registration(each, lambda pod: True) for name, each in events.items()}
        self.hint_map = QueueingHintMap(registrations, filtering=settings.pop("filter_events", True))
        self.queue = SchedulingQueue(QueuePolicy(**settings).rules(), self, None, self.clock, self.moves.append)

    def hint(self, pod, old, new):
        self.asked += 1
        return new == "good"

    def sort_key(self, entry):
        return -entry.pod.priority, entry.timestamp_ns

    def gating_plugin(self, pod):
        return "Gate" if pod.name in self.gated else None

    def no_rejectors(self, pod):
        return self.hint_map.no_rejectors

    def add(self, name, priority=0):
        self.pods[name] = self.decoder.pod(manifest(name, priority=priority), len(self.pods))
        self.queue.add(self.pods[name], "Add")

    def reject(self, entry, *plugins, pending=()):
        self.queue.add_unschedulable(entry, self.hint_map.rejectors(plugins, pending), self.queue.cycle)

    def unschedulable(self, name, plugin="Fit", **options):
        self.add(name, **options)
        self.reject(self.queue.pop(), plugin)

    def update(self, name):
        self.queue.update(self.pods[name], replace(self.pods[name], annotations={"new": ""}), [LABELLED])

    def until(self, seconds):
        while self.clock.step(round(seconds * SECOND)):
            pass
        self.clock.now = round(seconds * SECOND)

    def where(self, name):
        return [place for place in PLACES for each in self.queue.pods(place) if each.pod.name == name]


def test_higher_priority_is_popped_first_and_equals_by_age():
    bench = Bench()
    for name, priority in (("old", 0), ("new", 0), ("urgent", 9)):
        bench.add(name, priority)
    assert [bench.queue.pop().pod.name for _ in range(3)] == ["urgent", "old", "new"]
    assert bench.queue.pop() is None


@pytest.mark.parametrize(
    ("rule", "place"), [("log", "backoff"), ("counter", "backoff"), ("flag", "active"), ("none", "unschedulable")]
)
def test_a_node_added_during_an_attempt_requeues_the_pod(rule, place):
    bench = Bench(in_flight=rule)
    bench.add("a")
    entry = bench.queue.pop()
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    bench.reject(entry, "Fit")
    assert bench.where("a") == [place]


@pytest.mark.parametrize(("rule", "place"), [("log", "unschedulable"), ("counter", "backoff")])
def test_only_the_log_can_tell_that_an_event_in_flight_was_useless(rule, place):
    bench = Bench(in_flight=rule)
    bench.add("a")
    entry = bench.queue.pop()
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "bad")
    bench.reject(entry, "Picky")
    assert bench.where("a") == [place]


def test_each_pod_in_flight_sees_only_the_events_since_its_own_pop():
    bench = Bench()
    bench.add("early")
    bench.add("late")
    early = bench.queue.pop()
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    bench.reject(bench.queue.pop(), "Fit")
    bench.reject(early, "Fit")
    assert (bench.where("early"), bench.where("late")) == (["backoff"], ["unschedulable"])


@pytest.mark.parametrize(("filtering", "place"), [(True, "unschedulable"), (False, "backoff")])
def test_an_event_that_no_rejector_registered_wakes_the_pod_only_without_filtering(filtering, place):
    bench = Bench(filter_events=filtering)
    bench.unschedulable("a")
    bench.queue.move_all_to_active_or_backoff(ASSIGNED_POD_DELETE, "x", None)
    assert bench.where("a") == [place]


def test_a_hint_is_asked_once_for_pods_that_are_alike():
    bench = Bench()
    for name in "abc":
        bench.unschedulable(name, "Picky")
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "good")
    assert (bench.asked, len(bench.queue.pods("backoff"))) == (1, 3)


def test_a_pending_rejector_wakes_its_pod_past_the_backoff():
    bench = Bench()
    bench.add("a")
    bench.reject(bench.queue.pop(), "Fit", pending=("Fit",))
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    assert bench.where("a") == ["active"]


@pytest.mark.parametrize(
    ("failed", "whole", "over"), [(0.3, True, 2), (1.0, True, 3), (0.3, False, 2), (1.0, False, 2)]
)
def test_backoff_ends_at_a_tick(failed, whole, over):
    bench = Bench(whole_second_backoff=whole, pop_from_backoff=False)
    bench.until(failed)
    bench.unschedulable("a")
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    bench.until(over - 0.001)
    assert bench.where("a") == ["backoff"]
    bench.until(over)
    assert bench.where("a") == ["active"]


def test_an_idle_scheduler_pops_from_backoff_but_never_a_pod_that_erred():
    bench = Bench()
    bench.add("erred")
    bench.reject(bench.queue.pop())
    bench.unschedulable("refused")
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    assert bench.queue.pop().pod.name == "refused"
    assert bench.queue.pop() is None


def test_the_flush_takes_a_pod_at_the_first_tick_after_its_longest_stay():
    bench = Bench()
    bench.until(5)
    bench.unschedulable("a")
    bench.until(329.9)
    assert bench.where("a") == ["unschedulable"]
    bench.until(330)
    assert bench.moves[-1] == (0, 330 * SECOND, "active", "UnschedulableTimeout")


def test_idle_time_sets_no_timers():
    bench = Bench(flush_period=None)
    bench.unschedulable("a")
    assert not bench.clock.step(10**18)


def test_a_gated_pod_ignores_the_flush_and_keeps_its_place_in_line():
    bench = Bench()
    bench.gated.add("gated")
    bench.add("gated")
    bench.until(1000)
    bench.add("newer")
    bench.gated.clear()
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    assert bench.where("gated") == ["gated"]
    bench.update("gated")
    assert bench.queue.pop().pod.name == "gated"


def test_activation_skips_backoff_but_not_the_gate():
    bench = Bench()
    bench.unschedulable("a")
    bench.unschedulable("b")
    bench.gated.add("b")
    bench.queue.activate(bench.pods.values())
    assert (bench.where("a"), bench.where("b")) == (["active"], ["gated"])


def test_a_pod_activated_in_flight_goes_to_backoff_if_it_fails():
    bench = Bench()
    bench.add("a")
    entry = bench.queue.pop()
    bench.queue.activate([entry.pod])
    bench.reject(entry, "Fit")
    assert bench.where("a") == ["backoff"]


@pytest.mark.parametrize(("rule", "place"), [("hints", "unschedulable"), ("wake", "backoff"), ("active", "active")])
def test_what_its_own_update_does_to_an_unschedulable_pod(rule, place):
    bench = Bench(own_update=rule)
    bench.unschedulable("a")
    bench.update("a")
    assert bench.where("a") == [place]


def test_without_the_log_an_update_in_flight_adds_the_pod_anew():
    bench = Bench(in_flight="counter", own_update="wake")
    bench.add("a")
    entry = bench.queue.pop()
    bench.update("a")
    bench.reject(entry, "Fit")
    assert bench.where("a") == ["active"]
    assert bench.queue.pop().attempts == 1


def test_a_pod_deleted_in_any_place_is_gone():
    bench = Bench()
    bench.unschedulable("backoff")
    bench.queue.move_all_to_active_or_backoff(NODE_ADD, None, "n2")
    bench.unschedulable("unschedulable")
    bench.gated.add("gated")
    for name in ("gated", "in_flight", "active"):
        bench.add(name)
    entry = bench.queue.pop()
    assert all(bench.where(name) == [name] for name in bench.pods)
    for pod in bench.pods.values():
        bench.queue.delete(pod)
    bench.reject(entry, "Fit")
    bench.until(1000)
    assert not any(map(bench.queue.pods, PLACES))
