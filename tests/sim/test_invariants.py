"""What must hold after every event, whatever happens, under every preset."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from stories import RELEASES
from strategies import NODE_PATCHES, POD_PATCHES, nodes, pods

import workbench as wb
from workbench.model.units import SECOND


class Ledger(wb.Plugin):
    """Keeps the books of Reserve, and now and then makes a later step wait or fail."""

    def start(self):
        self.open = Counter()

    def reserve(self, pod, state, node):
        self.open[pod.uid] += 1
        return self.luck(wb.Status.unschedulable("no"))

    def permit(self, pod, state, node):
        for other in self.handle.waiting_pods[:1]:
            self.handle.allow(other)
        return self.luck(wb.Status.wait(1.5)) or self.luck(wb.Status.unschedulable("no"))

    def pre_bind(self, pod, state, node):
        yield from self.handle.sleep("50ms")
        return self.luck(wb.Status.error("flaky"))

    def unreserve(self, pod, state, node):
        self.open[pod.uid] -= 1

    post_bind = unreserve

    def luck(self, status):
        return status if self.handle.rng.random() < 0.15 else None


class Cluster(RuleBasedStateMachine):
    policy = None

    def __init__(self):
        super().__init__()
        self.simulation = wb.Simulation(wb.Scenario(), self.policy.with_plugin(Ledger()), controllers="none")
        self.world, self.made = self.simulation._world, 0

    def make(self, data, kind):
        self.made += 1
        self.world.api.create(data.draw(kind(f"x{self.made}")))

    def pick(self, data, kind):
        keys = list(self.world.api.objects[kind])
        return keys and data.draw(st.sampled_from(keys))

    @initialize(data=st.data())
    def begin(self, data):
        for kind in (nodes, nodes, pods, pods, pods, pods):
            self.make(data, kind)

    @rule(data=st.data(), kind=st.sampled_from([pods, pods, pods, nodes]))
    def create(self, data, kind):
        self.make(data, kind)

    @rule(data=st.data(), kind=st.sampled_from(["Pod", "Pod", "Node"]))
    def delete(self, data, kind):
        if key := self.pick(data, kind):
            self.world.api.delete(key)

    @rule(data=st.data(), kind=st.sampled_from(["Pod", "Node"]))
    def patch(self, data, kind):
        if key := self.pick(data, kind):
            self.world.api.patch(key, data.draw(st.sampled_from(POD_PATCHES if kind == "Pod" else NODE_PATCHES)))

    @rule(seconds=st.sampled_from([0.003, 0.007, 0.03, 1, 4]))
    def let_time_pass(self, seconds):
        end = self.world.clock.now + round(seconds * SECOND)
        while self.world.step(end):
            self.every_pending_pod_is_in_one_place()
            self.no_node_is_overcommitted()
            self.every_reserve_is_settled_or_under_way()
        self.world.clock.now = end

    @invariant()
    def every_pending_pod_is_in_one_place(self):
        scheduler = self.world.scheduler
        contents = {name: scheduler.queue.pods(name) for name in self.simulation.queues}
        flying = {entry.uid for entry in contents.pop("in_flight") if not entry.deleted}
        queued = Counter(entry.uid for entries in contents.values() for entry in entries)
        assert queued == Counter(list(scheduler.queue.queued))
        pending = {uid for uid, pod in scheduler.cache.known.items() if not pod.node_name}
        assert pending - scheduler.cache.placed.keys() <= queued.keys() | flying <= pending
        # Up to 1.30, upstream itself adds a pod anew if it is updated in flight.
        assert flying.isdisjoint(queued) or scheduler.queue.rules.update_in_flight_adds

    @invariant()
    def no_node_is_overcommitted(self):
        cluster = self.simulation.nodes
        assert cluster.free("cpu").tolist() == [node.free("cpu") for node in cluster]
        for node in self.world.api.objects["Node"].values():
            bound = [pod for pod in self.world.api.pods.values() if pod.node_name == node.name]
            assert sum(pod.requests["cpu"] for pod in bound) <= node.allocatable["cpu"]

    @invariant()
    def every_reserve_is_settled_or_under_way(self):
        books = {uid: count for uid, count in self.simulation.plugins["Ledger"].open.items() if count}
        assert books == dict.fromkeys(self.world.scheduler.loop.assumed, 1)

    def teardown(self):
        run = self.simulation.run()
        assert run.pods.attempts.sum() == len(run.attempts)
        assert "ignored" not in set(run.pods.state)
        scheduler = self.world.scheduler
        assumed = {uid for uid, pod in scheduler.cache.placed.items() if uid not in self.world.api.pods}
        assert assumed <= scheduler.loop.assumed.keys()


OLD_BUGS = {"in_flight": "flag", "background_requeue": True, "nominate_in_memory": False, "requeue_timestamp": False}


@pytest.mark.parametrize(("release", "switches"), [*((release, {}) for release in RELEASES), ("1.20", OLD_BUGS)])
def test_invariants_hold(release, switches):
    machine = type("Machine", (Cluster,), {"policy": wb.Policy.kubernetes(release).replace(cycle="2ms", **switches)})
    chosen = settings(
        phases=[Phase.generate],
        max_examples=25,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=chosen)
