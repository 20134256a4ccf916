"""The work that built-in plugins share must not mislead a user's plugin, nor a subclass of one of them."""

import numpy as np
import pandas as pd
import pytest
from builders import create, node, patch, pod
from stories import play, row
from strategies import TAINT

import workbench as wb
from workbench.scheduler.plugins.default_preemption import DefaultPreemption
from workbench.scheduler.plugins.node_resources_balanced_allocation import NodeResourcesBalancedAllocation
from workbench.scheduler.plugins.node_resources_fit import NodeResourcesFit
from workbench.scheduler.plugins.taint_toleration import TaintToleration


def subclass(base, **methods):
    return type(base.__name__, (base,), {"name": base.__name__, **methods})()


@pytest.mark.parametrize("index", [["n0", "n1", "n2"], [2, 0, 1]])
def test_take_goes_by_position(index):
    class Dear(wb.Plugin):
        def score(self, pod, state, nodes):
            return nodes.take(pd.Series([10, 90, 50], index))

    assert row(play([node("n0"), node("n1"), node("n2"), pod()], plugins=[Dear()]), "a").node == "n1"


@pytest.mark.parametrize("key", ["unschedulable", ("free", "cpu"), ("left", "cpu"), ("capacity", "cpu")])
def test_a_users_key_does_not_meet_a_built_in_one(key):
    class OnlyN2(wb.Plugin):
        def filter(self, pod, state, nodes):
            return {wb.Status.unschedulable("no"): nodes.column(key, lambda node: node.name != "n2")}

    run = play([node("n0"), node("n1"), node("n2"), pod("a"), pod("b"), pod("c")], plugins=[OnlyN2()])
    assert run.pods.node.tolist() == ["n2"] * 3


def test_a_subclass_of_preemption_is_asked_again_after_any_change():
    def post_filter(self, pod, state, diagnosis):
        victims = [other for other in diagnosis.nodes[0].pods if "spare" in other.labels]
        return wb.Status.nominate("n1", victims) if victims else wb.Status.unschedulable("nobody is spare")

    objects = [node(cpu=1), pod("resident", nodeName="n1", terminationGracePeriodSeconds=0), pod()]
    events = [patch(400, "Pod", "resident", metadata={"labels": {"spare": "yes"}})]
    run = play(objects, events, plugins=[subclass(DefaultPreemption, post_filter=post_filter)], until=1500)
    assert row(run, "a").bound == pytest.approx(660, abs=1)


def test_a_subclass_may_overrule_the_refusals_of_its_base():
    def spare_n2(self, pod, state, nodes):
        refusals = NodeResourcesFit.filter(self, pod, state, nodes)
        return {status: mask & (np.array(nodes.names) != "n2") for status, mask in refusals.items()}

    objects = [node("n1", 1), node("n2", 1), *(pod(name) for name in "abcd")]
    run = play(objects, plugins=[subclass(NodeResourcesFit, filter=spare_n2)])
    assert sorted(run.pods.node) == ["n1", "n2", "n2", "n2"]


def test_what_a_base_class_depends_on_is_not_taken_for_a_subclass_that_answers_otherwise():
    class Mornings:
        def filter(self, pod, state, nodes):
            return wb.Status.unschedulable("not yet") if self.handle.now < 100 else None

    class Late(Mornings, TaintToleration):
        pass

    assert play([node(), pod("a"), pod("b")], plugins=[Late()], until=400).pods.bound.round().tolist() == [330, 330]


def test_a_subclass_may_have_a_start_of_its_own():
    mine = subclass(NodeResourcesBalancedAllocation, start=lambda self: None)
    assert play([node("n1"), node("n2"), pod()], plugins=[mine]).summary["scheduled"] == 1


def test_a_plugin_that_depends_on_nothing_for_a_signature_is_not_asked_about_it():
    def depends_on(self, pod):
        return wb.DependsOn.NOTHING if "vip" in pod.labels else wb.DependsOn.NODES

    mine = subclass(TaintToleration, depends_on=depends_on)
    run = play([node(taints=[TAINT]), pod("a", labels={"vip": "yes"}), pod("b")], plugins=[mine])
    assert run.pods.node.notna().tolist() == [True, False]


@pytest.mark.parametrize(("depends_on", "calls"), [("NODES", 1), ("ROOM", 3), ("PODS", 3), ("ANYTHING", 5)])
def test_a_filter_is_asked_again_only_when_what_it_depends_on_has_changed(depends_on, calls):
    class Counting(wb.Plugin):
        calls = 0

        def depends_on(self, pod):
            return wb.DependsOn[depends_on]

        def filter(self, pod, state, nodes):
            self.calls += 1
            if depends_on != "NODES":
                nodes.free("cpu")

    policy = wb.Policy.kubernetes().with_plugin(Counting(), first=True)
    simulation = wb.Simulation(wb.Scenario([node(cpu=2), *map(pod, "abcde")], until=1), policy)
    assert simulation.run().summary["attempts"] == 5
    assert simulation.plugins["Counting"].calls == calls


def test_scoring_does_not_overflow_on_an_overcommitted_node():
    curve = {"shape": [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]}
    strategy = {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": curve}
    policy = wb.Policy.kubernetes().with_plugin("NodeResourcesFit", args={"scoringStrategy": strategy})
    nodes = [node("a", memory="7Ei"), node("b", memory="7Ei"), node("small", memory="4Gi")]
    pods = [pod(f"p{i}", requests={"memory": "1Ei"}) for i in range(4)]
    resident = pod("resident", requests={"memory": "5Gi"}, nodeName="small")
    assert wb.simulate(wb.Scenario([*nodes, resident, *pods]), policy).summary["scheduled"] == 4


def test_a_memo_follows_any_change_of_a_node():
    def notes(every):
        return [each.annotations.get("note") for each in every]

    simulation = wb.Simulation(wb.Scenario([node()], [patch(1, "Node", "n1", metadata={"annotations": {"note": "x"}})]))
    assert simulation.nodes.memo("notes", notes) == [None]
    simulation.run()
    assert simulation.nodes.memo("notes", notes) == ["x"]


WAYS_TO_COUNT = {
    "requested": lambda self, nodes: nodes.requested("pods"),
    "count": lambda self, nodes: nodes.count("all", lambda other: 1),
    "pods": lambda self, nodes: np.array([len(each.pods) for each in nodes]),
    "a subset": lambda self, nodes: nodes.subset(np.arange(len(nodes))).requested("pods"),
    "everywhere": lambda self, nodes: nodes.take(nodes.everywhere.requested("pods")),
    "the handle's nodes": lambda self, nodes: nodes.take(self.handle.nodes.requested("pods")),
    "the handle's node": lambda self, nodes: np.array([len(self.handle.node(name).pods) for name in nodes.names]),
    "pending pods": lambda self, nodes: np.full(len(nodes), 4 - len(self.handle.pending_pods)),
}


@pytest.mark.parametrize("point", ["pre_filter", "filter"])
@pytest.mark.parametrize("way", WAYS_TO_COUNT)
def test_a_cacheable_plugin_is_asked_again_however_it_looked_at_pods(way, point):
    class AtMostTwo(wb.Plugin):
        def cacheable(self, pod):
            return True

        def pre_filter(self, pod, state, nodes):
            state["early"] = point == "pre_filter" and WAYS_TO_COUNT[way](self, nodes)

        def filter(self, pod, state, nodes):
            counts = state["early"] if point == "pre_filter" else WAYS_TO_COUNT[way](self, nodes)
            return {wb.Status.unschedulable("full"): counts >= 2}

    assert play([node(), *map(pod, "abcd")], plugins=[AtMostTwo()], until=1).summary["scheduled"] == 2


def test_a_cached_answer_about_pending_pods_follows_them():
    class Gang(wb.Plugin):
        def depends_on(self, pod):
            return wb.DependsOn.PODS

        def pre_filter(self, pod, state, nodes):
            return wb.Status.unresolvable("too few") if len(self.handle.list("Pod")) < 3 else None

    run = play([node(), pod("a"), pod("b")], [create(5, pod("c"))], plugins=[Gang()], until=9)
    assert run.pods.bound.round().tolist() == [5, 5, 5]


def test_what_a_cacheable_filter_wrote_is_gone_when_it_is_asked_again():
    class OneEach(wb.Plugin):
        def cacheable(self, pod):
            return True

        def filter(self, pod, state, nodes):
            state.setdefault("pods", nodes.everywhere.requested("pods").copy())
            return {wb.Status.unschedulable("taken"): nodes.take(state["pods"]) > 0}

    assert play([node("n1"), node("n2"), *map(pod, "abcd")], plugins=[OneEach()], until=9).summary["scheduled"] == 2


def test_numpy_numbers_serve_wherever_a_plugin_or_rule_gives_a_number():
    one = np.int64(1)

    class Numbers(wb.Plugin):
        def cacheable(self, pod):
            return True

        def sort_key(self, queued):
            return np.float64(queued.timestamp)

        def filter(self, pod, state, nodes):
            counted = nodes.count("all", lambda other: np.int32(1), lambda each: np.int8(0))
            flagged = nodes.count("flags", lambda other: np.True_)
            assert counted.tolist() == flagged.tolist()
            assert nodes.insufficient("cpu", np.int64(10**6)).all()
            assert nodes[np.argmax(counted)].name and self.handle.draw(one) == 0
            self.handle.has_pod_below(one)
            return {wb.Status.unschedulable("taken"): counted >= one}

        def post_filter(self, pod, state, diagnosis):
            if not pod.priority:
                return wb.Status.unschedulable("no")
            trial, victim = diagnosis.nodes.what_if(np.arange(1)), diagnosis.nodes[np.int64(0)].pods[0]
            trial.remove(np.int64(0), victim)
            assert diagnosis.retry(trial).feasible[0]
            return wb.Status.nominate(np.str_("n1"), [victim])

        def score(self, pod, state, nodes):
            return np.int16(7)

        def permit(self, pod, state, node):
            self.handle.after(one, lambda: self.handle.allow(pod))
            return wb.Status.wait(np.float32(5))

        def pre_bind(self, pod, state, node):
            yield from self.handle.sleep(one)

        def bind(self, pod, state, node):
            return self.handle.bind(pod, np.str_(node))

    rules = {"backoff": lambda failure: one, "in_flight": lambda attempt: np.True_, "max_stay": np.int64(60)}
    policy = wb.Policy.kubernetes().with_plugin(Numbers(), weight=np.int64(2), first=True).replace(**rules)
    late = create(10, pod("urgent", priority=9))
    scenario = wb.Scenario(
        [node(), node("n2"), *(pod(name, terminationGracePeriodSeconds=0) for name in "abc")], [late]
    )
    run = wb.simulate(scenario, policy, seed=one, until=np.int64(30))
    assert run.pods.bound.round().fillna(-1).tolist() == [2, 2, -1, 12]
