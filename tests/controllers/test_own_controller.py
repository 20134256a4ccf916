"""A notebook's own controller on the work queue, and the two ways to stop it."""

import json
from datetime import timedelta

import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import job

import workbench as wb


class Slow(wb.Controller):
    """Each key is a number: the seconds that its sync takes."""

    def __init__(self, *keys, workers=1):
        self.keys, self.workers = keys, workers
        self.began, self.ended = [], []

    def start(self):
        for key in self.keys:
            self.queue.add(key)

    def sync(self, key):
        self.began.append(key)
        try:
            yield from self.handle.sleep(key)
        finally:
            self.ended.append(key)


def started(controller, objects=(), events=(), policy=None, **options):
    simulation = wb.Simulation(wb.Scenario(objects, events), policy, **options)
    simulation.start_controller(controller)
    return simulation


def once(sync, **attributes):
    """A controller named Own, which begins with one key."""
    members = {"start": lambda self: self.queue.add("key"), "sync": sync, **attributes}
    return type("Own", (wb.Controller,), members)()


def stopped(controller, at, drain, **scenario):
    simulation = started(controller, **scenario)
    simulation.run(until=at)
    (name,) = simulation.controllers
    simulation.stop_controller(name, drain=drain)
    simulation.run()
    return simulation.controllers[name]


def test_without_a_drain_syncs_end_where_they_stand():
    slow = stopped(Slow(10, 20, 30, workers=2), at=5, drain=False)
    assert (slow.began, slow.ended, slow.stopped) == ([10, 20], [], 5)


def test_a_drain_finishes_the_sync_under_way_but_does_not_wait_for_queued_keys():
    slow = stopped(Slow(10, 20), at=5, drain=True)
    assert (slow.began, slow.ended, slow.stopped, len(slow.queue)) == ([10], [10], 10, 1)


def test_during_a_drain_workers_still_take_queued_keys():
    slow = stopped(Slow(10, 20, 30, workers=2), at=5, drain=True)
    assert (slow.ended, slow.stopped) == ([10, 20, 30], 40)


def test_the_drain_of_an_idle_controller_ends_at_once():
    assert stopped(Slow(1), at=5, drain=True).stopped == 5


def test_a_drain_loses_timers_and_later_adds_but_not_a_dirty_key():
    class Busy(Slow):
        def start(self):
            super().start()
            self.queue.add_after(1, "6s")
            self.handle.watch("Node", lambda old, new: self.queue.add(int(new.name)))

    events = [create(2, node("10")), create(7, node("3"))]
    assert stopped(Busy(10, 50, workers=3), at=5, drain=True, events=events).ended == [10, 10, 50]


def test_a_plain_stop_cuts_a_drain_short_and_frees_the_name():
    simulation = started(Slow(100))
    simulation.run(until=5)
    simulation.stop_controller("Slow", drain=True)
    simulation.run(until=8)
    assert simulation.controllers["Slow"].stopped is None
    with pytest.raises(wb.InputError, match="still running"):
        simulation.start_controller(Slow(1))
    simulation.stop_controller("Slow", drain=False)
    assert simulation.controllers["Slow"].stopped == 8
    simulation.start_controller(Slow(1))
    assert (simulation.run().end, simulation.controllers["Slow"].ended) == (9, [1])


def test_a_watch_lists_what_exists_hears_each_change_once_and_ends_with_the_process():
    class Listener(Slow):
        def start(self):
            self.handle.watch("Node", lambda old, new: self.began.append((old and old.name, new and new.name)))

    events = [patch(1, "Node", "n1", spec={"unschedulable": True}), delete(2, "Node", "n2"), create(4, node("n3"))]
    simulation = wb.Simulation(wb.Scenario([node()], events), controllers="none")
    simulation.apply({"create": node("n2")})  # still on its way to the older watches
    simulation.start_controller(Listener())
    simulation.run(until=3)
    simulation.stop_controller("Listener", drain=False)
    simulation.run()
    assert simulation.controllers["Listener"].began == [(None, "n1"), (None, "n2"), ("n1", "n1"), ("n2", None)]


@pytest.mark.parametrize("controllers", ["all", "none"])
def test_calls_take_time_and_share_the_rate_limit(controllers):
    def sync(self, key):
        for name in "abcd":
            yield from self.handle.create(pod(name))

    policy = wb.Policy.kubernetes("1.34").replace(controller_qps=1, controller_burst=2, api_call="100ms")
    pods = started(once(sync), [node()], policy=policy, controllers=controllers).run().pods
    assert (list(pods.created), set(pods.node)) == ([0.1, 0.2, 1.1, 2.1], {"n1"})


def test_a_call_gives_the_api_servers_error_and_a_deleted_pod_gets_its_grace_period():
    def sync(self, key):
        self.errors = [
            (yield from self.handle.create(pod("a"))),
            (yield from self.handle.patch("Node", "n9", {})),
            (yield from self.handle.delete("Pod", "a", "shop")),
            (yield from self.handle.delete("Pod", "a")),
        ]
        assert self.handle.get("Pod", "a").terminating and not self.handle.list("Pod", "shop")

    simulation = started(once(sync), [node(), pod("a", nodeName="n1")])
    assert round(simulation.run().end) == 30
    reasons = [error and error.reasons[0] for error in simulation.controllers["Own"].errors]
    assert reasons == ['Pod "a" already exists', 'Node "n9" not found', 'Pod "a" not found', None]


def test_the_built_in_controllers_act_on_what_it_creates():
    run = started(once(lambda self, key: self.handle.create(job(pods={"runtime": 5}, completions=2))), [node()]).run()
    assert run.measures()["completed"] == 2


def test_retries_slow_down_until_the_key_is_forgotten():
    def sync(self, key):
        self.times = [*self.times, self.handle.now]
        if len(self.times) == 3:
            self.queue.forget(key)
        if len(self.times) < 4:
            self.queue.add_rate_limited(key)

    simulation = started(once(sync, times=[]))
    simulation.run()
    assert simulation.controllers["Own"].times == [0, 0.005, 0.015, 0.02]


@pytest.mark.parametrize(("delay", "end"), [("2h", 7200), (1.5, 1.5), (timedelta(minutes=1), 60), (-3, 0)])
def test_a_run_waits_for_a_timer(delay, end):
    own = once(lambda self, key: None, start=lambda self: self.queue.add_after("key", delay))
    assert started(own).run().end == end


def test_forks_and_why_play_it_again_and_the_run_names_it(tmp_path):
    def sync(self, key):
        yield from self.handle.sleep(10)
        yield from self.handle.create(node())

    own = once(sync, name="grower")
    own.token = "a secret"
    simulation = started(own, [pod()])
    simulation.run(until=5)
    simulation.stop_controller("grower", drain=True)
    fork = simulation.fork("1.30")
    for each in simulation, fork:
        run = each.run()
        assert round(each.controllers["grower"].stopped) == 10 < run.pods.bound.item()
        assert run.why("a")
    assert own.stopped is None
    simulation.result().save(tmp_path / "run")
    text = (tmp_path / "run/run.json").read_text()
    start, stop = json.loads(text)["steered"]
    assert (start["start_controller"], len(start["source_sha256"])) == ("grower", 64)
    assert stop == {"at": 5, "stop_controller": "grower", "drain": True}
    assert "secret" not in text


def bare_yield(self, key):
    yield 2


def no_yield(self, key):
    self.handle.delete("Pod", "a")


@pytest.mark.parametrize(
    ("sync", "words"),
    [
        (lambda self, key: 1 / 0, "failed in sync: ZeroDivisionError"),
        (bare_yield, "failed in sync: .*yield from handle.sleep"),
        (no_yield, "failed in sync: .*yield from self.handle.delete"),
        (lambda self, key: self.handle.create(pod(cpu="much")), "failed in sync: .*Pod default/a"),
        (lambda self, key: self.queue.add_after(key, "soon"), "failed in sync: .*not a duration"),
        (lambda self, key: self.handle.watch("Node", lambda old, new: old.name), "failed in its watch of Node"),
        (lambda self, key: self.queue.add(key), "syncs 'key' again and again"),
        (wb.Controller.sync, "failed in sync: .*needs a sync"),
    ],
)
def test_a_fault_names_the_controller(sync, words):
    with pytest.raises(wb.PluginError, match=f"^controller Own {words}"):
        started(once(sync), [node()]).run(until=10)


def test_after_a_fault_in_start_a_mended_controller_can_take_its_place():
    simulation = wb.Simulation(wb.Scenario([node()]))
    with pytest.raises(wb.PluginError, match="controller Own failed in start"):
        simulation.start_controller(once(no_yield, start=lambda self: (self.queue.add("key"), 1 / 0)))
    simulation.start_controller(once(lambda self, key: self.handle.sleep(3)))
    assert simulation.fork().run().end == 3


def test_wrong_arguments_are_refused():
    simulation = started(Slow())
    for wrong in Slow, simulation.controllers["Slow"]:
        with pytest.raises(wb.InputError, match="a new instance"):
            simulation.start_controller(wrong)
    with pytest.raises(wb.InputError, match="workers"):
        simulation.start_controller(Slow(workers=0))
    with pytest.raises(wb.InputError, match="did you mean 'Slow'"):
        simulation.stop_controller("slow", drain=True)


def poll(self, key):
    self.queue.add_after(key, "1s")


def sleep_for_ever(self, key):
    while True:
        yield from self.handle.sleep("1s")


def make_pods(self, key):
    self.queue.add_after(key, "1h")
    yield from self.handle.create(pod(f"at-{self.handle.now:.0f}"))


@pytest.mark.slow
@pytest.mark.parametrize("sync", [poll, sleep_for_ever, make_pods])
def test_a_run_without_until_is_refused_if_the_controller_never_rests(sync):
    simulation = started(once(sync), [node()])
    with pytest.raises(wb.InputError, match=r"controller Own .* set until"):
        simulation.run()
    simulation.run(until=simulation.now + 10)
    simulation.stop_controller("Own", drain=False)
    assert simulation.run().info["ended_by"] == "settled"
