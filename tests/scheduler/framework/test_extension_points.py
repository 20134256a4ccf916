import numpy as np
import pytest
from builders import create, delete, node, pod
from stories import attempts_of, judge, moves_of, play, row, tried

import workbench as wb
from workbench import Status

POINTS = "pre_enqueue pre_filter filter post_filter pre_score score reserve unreserve permit pre_bind bind post_bind"


def plugin(name, calls=None, **answers):
    """Defines the given methods, each with a fixed answer, and notes each call."""

    def method(point, answer):
        def call(self, *arguments):
            if calls is not None:
                calls.append(f"{name}.{point}")
            return answer(*arguments) if callable(answer) else answer

        return call

    return type(name, (wb.Plugin,), {point: method(point, answer) for point, answer in answers.items()})()


def test_a_pod_meets_every_extension_point_in_order():
    calls = []
    answers = dict.fromkeys(POINTS.split()) | {"score": np.array([3, 7]), "bind": Status.skip()}
    run = play([node(), node("n2"), pod()], plugins=[plugin("P", calls, **answers, normalize_score=lambda *a: a[2])])
    expected = "pre_enqueue pre_filter filter pre_score score normalize_score reserve permit pre_bind bind post_bind"
    assert calls == [f"P.{point}" for point in expected.split()]
    assert row(run, "a").node == "n2"


@pytest.mark.parametrize("point", ["reserve", "permit", "pre_bind", "bind"])
@pytest.mark.parametrize(
    ("status", "result"), [(Status.error("x"), "error"), (Status.unschedulable("x"), "unschedulable")]
)
def test_any_failure_from_reserve_on_unreserves_every_plugin_in_reverse(point, status, result):
    calls = []
    plugins = [
        plugin("A", calls, unreserve=None),
        plugin("Bad", events=[], **{point: status}),
        plugin("B", calls, unreserve=None),
    ]
    run = play([node(), pod()], plugins=plugins, until=0.5)
    assert calls == ["B.unreserve", "A.unreserve"]
    blamed = "Bad" if result == "unschedulable" and point in ("reserve", "permit") else ""
    assert run.attempts[["result", "rejectors"]].to_numpy().tolist() == [[result, blamed]]


def test_a_filter_sees_only_the_nodes_that_earlier_ones_passed():
    seen = []
    spy = wb.per_node("Spy", filter=lambda pod, node: seen.append(node.name) or "too shy")
    verdict = judge([node(cpu=0), node("n2"), pod()], wb.Policy.kubernetes().with_plugin(spy))
    assert seen == ["n2"]
    assert verdict.message.startswith("0/2 nodes are available: 1 Insufficient cpu, 1 too shy.")


def test_pre_filter_can_narrow_the_nodes():
    verdict = judge([node(), node("n2"), pod()], wb.Policy.kubernetes().with_plugin(plugin("Only", pre_filter=["n2"])))
    assert (verdict.feasible, verdict.refused["n1"]["reason"]) == (["n2"], "node(s) didn't satisfy plugin(s) [Only]")


@pytest.mark.parametrize(("release", "victim"), [("1.34", "running"), ("1.25", "ended")])
def test_unresolvable_from_a_post_filter_spares_the_victim(release, victim):
    policy = wb.Policy.kubernetes(release).with_plugin(plugin("P", post_filter=Status.unresolvable("no")), first=True)
    run = wb.simulate(wb.Scenario([node(), pod("v", cpu=4, nodeName="n1"), pod(priority=9)]), policy)
    assert run.residents.state[0] == victim


def test_a_post_filter_of_ones_own_can_preempt():
    def evict_all(pod, state, diagnosis):
        return Status.nominate("n1", diagnosis.nodes[0].pods)

    policy = wb.Policy.kubernetes().with_plugin(plugin("Bully", post_filter=evict_all))
    assert row(wb.simulate(wb.Scenario([node(), pod("v", cpu=4, nodeName="n1"), pod()]), policy), "a").node == "n1"


class Pairs(wb.Plugin):
    def permit(self, pod, state, node):
        if not self.handle.waiting_pods:
            return Status.wait("10s")
        self.handle.allow(self.handle.waiting_pods[0])

    def events(self):
        return []


def test_a_pod_is_on_the_waiting_list_before_the_next_pop():
    run = play([node(), pod("a"), pod("b")], plugins=[Pairs()])
    assert run.attempts.result.tolist() == ["scheduled", "scheduled"]
    assert run.attempts.permit_result[0] == "Success"


def test_a_wait_that_times_out_frees_the_room_and_wakes_the_others():
    run = play([node(), pod("a", cpu=3)], [create(1, pod("b", cpu=3))], plugins=[Pairs()], until=25)
    first = attempts_of(run, "a").iloc[0]
    assert (first.permit_wait, first.rejectors) == (10, "Pairs")
    assert first.message == "0/1 nodes are available: 1 rejected due to timeout after waiting 10s at plugin Pairs."
    assert tried(run, "b") == [1, 10]


def test_a_pod_deleted_while_it_waits_frees_its_room():
    run = play([node(), pod("a", cpu=3), pod("b", cpu=3)], [delete(2, "Pod", "a")], plugins=[Pairs()], until=5)
    assert round(row(run, "b").in_flight_since) == 2


def test_a_waiting_victim_is_rejected_and_not_deleted():
    run = play([node(), pod("a", cpu=3)], [create(1, pod("b", cpu=3, priority=9))], plugins=[Pairs()], until=5)
    assert ("preempted" in attempts_of(run, "a").message.iloc[0], row(run, "a").state) == (True, "unschedulable")
    assert row(run, "b").state == "in_flight"


def test_binding_overlaps_the_next_cycle():
    class Slow(wb.Plugin):
        def pre_bind(self, pod, state, node):
            yield from self.handle.sleep("5s")

    assert play([node(), pod("a"), pod("b")], plugins=[Slow()]).pods.bound.round().tolist() == [5, 5]


def test_a_plugin_can_activate_a_sleeping_pod():
    class Nudge(wb.Plugin):
        def post_bind(self, pod, state, node):
            self.handle.activate(*self.handle.pending_pods)

    run = play([node(), pod(cpu=99)], [create(3, pod("b"))], plugins=[Nudge()], until=4)
    assert ("active", "ForceActivate") in moves_of(run, "a")


def test_an_order_that_depends_on_time_is_right_at_every_pop():
    class Flips(wb.Plugin):
        dynamic_order = True

        def sort_key(self, queued):
            return queued.pod.uid * (-1 if round(self.handle.now) % 2 else 1)

    run = play([node(), *map(pod, "abcd")], plugins=[Flips()], cycle="1s")
    assert [name[-1] for name in run.attempts.pod] == list("adbc")


def test_a_plugin_with_its_own_counts_is_kept_right_under_preemption():
    class OnePerCluster(wb.Plugin):
        def pre_filter(self, pod, state, nodes):
            state["others"] = sum(len(node.pods) for node in nodes)

        def add_pod(self, pod, state, other):
            state["others"] += 1

        def remove_pod(self, pod, state, other):
            state["others"] -= 1

        def filter(self, pod, state, nodes):
            return {Status.unschedulable("taken"): np.full(len(nodes), state["others"] > 0)}

    objects = [node(), node("n2"), pod("v", nodeName="n2"), pod(priority=9)]
    verdict = judge(objects, wb.Policy.kubernetes().with_plugin(OnePerCluster()))
    assert (verdict.nominated, verdict.victims) == ("n2", ["default/v"])


def test_a_plugin_can_watch_pods_come_and_go():
    seen = []

    class Watcher(wb.Plugin):
        def start(self):
            self.handle.watch("Pod", lambda old, new: new is None and seen.append(old.name))

        def permit(self, pod, state, node):
            return None

    play([node(), pod(cpu=99)], [delete(3, "Pod", "a")], plugins=[Watcher()])
    assert seen == ["a"]


def test_a_plugin_reads_and_registers_objects_of_any_kind():
    class NeedsQuota(wb.Plugin):
        def pre_filter(self, pod, state, nodes):
            return None if self.handle.get("Quota", "main", pod.namespace) else Status.unresolvable("no quota")

        def events(self):
            return [wb.On("Quota", "add", hint=lambda pod, old, new: new.name == "main")]

    events = [create(at, {"kind": "Quota", "metadata": {"name": name}}) for at, name in ((3, "other"), (6, "main"))]
    assert tried(play([node(), pod()], events, plugins=[NeedsQuota()]), "a") == [0, 6]


@pytest.mark.parametrize(
    "point", ["sort_key", *(each for each in POINTS.split() if each not in ("unreserve", "post_filter"))]
)
def test_an_exception_names_the_plugin_the_point_and_the_pod(point):
    shown = "QueueSort" if point == "sort_key" else point.title().replace("_", "")
    with pytest.raises(wb.PluginError, match=f"plugin Buggy failed in {shown} for pod default/a: ZeroDivisionError"):
        play([node(), node("n2"), pod()], plugins=[plugin("Buggy", **{point: lambda *_: 1 / 0})])


@pytest.mark.parametrize(
    "answers", [{"filter": True}, {"filter": {Status.error(): [True]}}, {"score": [0.5, 1]}, {"permit": True}]
)
def test_an_answer_of_the_wrong_form_is_caught(answers):
    with pytest.raises(wb.PluginError, match=r"plugin Odd .*TypeError"):
        play([node(), node("n2"), pod()], plugins=[plugin("Odd", **answers)])


@pytest.mark.parametrize(
    "answers", [{"score": [0, 101]}, {"filter": Status.error("x")}, {"pre_filter": Status.pending("x")}]
)
def test_an_error_ends_the_attempt_and_the_pod_backs_off(answers):
    run = play([node(), node("n2"), pod()], plugins=[plugin("P", **answers)], until=3)
    assert (run.attempts.result.tolist(), tried(run, "a")) == (["error", "error"], [0, 2])


def test_a_method_that_would_never_be_called_is_refused():
    with pytest.raises(wb.InputError, match="preFilter is never called; did you mean pre_filter"):
        wb.Policy.kubernetes().with_plugin(plugin("Camel", preFilter=None))


def test_the_search_stops_early_and_the_next_goes_on_from_there():
    windows = []
    spy = plugin("Spy", pre_score=lambda pod, state, nodes: windows.append(nodes.names))
    zones = ["a"] * 150 + ["b"] * 100
    nodes = [node(f"n{i}", labels={"topology.kubernetes.io/zone": zone}) for i, zone in enumerate(zones)]
    play([*nodes, *map(pod, "abc")], plugins=[spy], percentage_of_nodes_to_score=1)
    assert [len(window) for window in windows] == [100] * 3
    assert [window[:2] for window in windows] == [["n0", "n150"], ["n50", "n200"], ["n100", "n101"]]
    assert windows[2][50:52] == ["n0", "n150"]


def test_a_plugin_of_ones_own_does_not_switch_off_the_cache_of_the_others():
    calls = []
    shared = plugin("Shared", calls, filter=None, cacheable=True)
    play([node(cpu=9), *map(pod, "abcdef")], plugins=[shared, plugin("Own", calls, filter=None)])
    assert (calls.count("Shared.filter"), calls.count("Own.filter")) == (1, 6)


def test_a_plugin_at_no_extension_point_still_starts():
    seen = []
    play([node(), pod()], plugins=[plugin("P", start=lambda: seen.append("started"))])
    assert seen == ["started"]


def sleeps_by_number(*arguments):
    yield 2


def counts_tenants(pod, state, nodes):
    return {Status.unschedulable("x"): nodes.count("tenants", lambda other: other.labels["tenant"] == "a") > 5}


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"filter": counts_tenants}, "a column that it made in Filter for pod default/a: KeyError"),
        ({"sort_key": lambda queued: {"name": queued.pod.name}}, "QueueSort for pod default/big: TypeError"),
        ({"pre_filter": Status.unschedulable(["a", "b"])}, "PreFilter .* each reason"),
        ({"filter": Status.unschedulable(3)}, "Filter .* each reason"),
        ({"pre_filter": lambda pod, state, nodes: nodes.free("cpu") > 0}, "PreFilter .* the names of nodes"),
        ({"post_filter": Status.nominate("n9")}, "PostFilter .* not 'n9'"),
        ({"post_filter": Status.nominate("n1", ["a"])}, "PostFilter .* must be pods"),
        ({"pre_bind": sleeps_by_number}, "PreBind .*yield from"),
        ({"post_bind": sleeps_by_number}, "PostBind .* only pre_bind, bind and"),
    ],
)
def test_a_slip_in_a_plugin_is_blamed_on_it(answers, message):
    with pytest.raises(wb.PluginError, match=f"plugin P failed in {message}"):
        play([node(), pod(), pod("big", cpu=9)], plugins=[plugin("P", **answers)])


def test_pods_cannot_be_activated_from_inside_the_queue():
    class Gate(wb.Plugin):
        def pre_enqueue(self, pod):
            self.handle.activate(pod)

    with pytest.raises(wb.PluginError, match=r"PreEnqueue .* handle\.after"):
        play([node(), pod()], plugins=[Gate()])


def test_a_slow_step_may_hand_back_the_handles_own():
    class Binder(wb.Plugin):
        def pre_bind(self, pod, state, node):
            return self.handle.sleep("2s")

        def bind(self, pod, state, node):
            return self.handle.bind(pod, node)

    assert round(row(play([node(), pod()], plugins=[Binder()]), "a").bound) == 2
