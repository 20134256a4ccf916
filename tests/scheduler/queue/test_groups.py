"""A queue sort that ranks groups gives the order of one that renews every key, for far fewer calls."""

import pytest
from builders import create, node, patch, pod
from stories import play

import workbench as wb


class Fair(wb.Plugin):
    """The tenant with the fewest pods on nodes goes first."""

    calls = 0

    def sort_group(self, queued):
        return queued.pod.labels["tenant"]

    def sort_key(self, queued):
        return -queued.pod.priority, queued.uid

    def group_key(self, first):
        self.calls += 1
        tenant = first.pod.labels["tenant"]
        return self.handle.nodes.count(tenant, lambda other: other.labels["tenant"] == tenant).sum()


class FairByPod(wb.Plugin):
    dynamic_order = True
    calls = 0

    def sort_key(self, queued):
        return Fair.group_key(self, queued), queued.pod.labels["tenant"], Fair.sort_key(self, queued)


class FairByName(Fair):
    def group_key(self, first):
        return super().group_key(first), first.pod.labels["tenant"]


def of_tenant(name, **spec):
    return pod(name, labels={"tenant": name[0]}, **spec)


def simulation(plugin, pods, events=()):
    policy = wb.Policy.kubernetes().replace(cycle="1s").with_plugin(plugin)
    return wb.Simulation(wb.Scenario([node(cpu=200, pods=200), *pods], events), policy)


@pytest.mark.parametrize("release", ["1.30", "1.34"])
def test_groups_give_the_attempts_of_renewed_keys(release):
    events = [
        create(number // 6, of_tenant(f"{'aabac'[number % 5]}{number}", runtime=3, priority=number % 2))
        for number in range(40)
    ]
    grouped, renewed = (play([node()], events, release, [kind()], cycle="0.3s") for kind in (FairByName, FairByPod))
    assert grouped.attempts.equals(renewed.attempts)


def test_a_pop_asks_about_each_group_once():
    playing = simulation(Fair(), [of_tenant(f"{tenant}{number}") for tenant in "ab" for number in range(50)])
    assert "".join(name[8] for name in playing.run().attempts.pod) == "ab" * 50
    assert playing.plugins["Fair"].calls <= 2 * 100


def test_a_pod_changes_group_with_its_labels():
    moved = patch(0.5, "Pod", "a3", metadata={"labels": {"tenant": "b"}})
    run = simulation(Fair(), map(of_tenant, ["a1", "a2", "a3"]), [moved]).run()
    assert [name[-1] for name in run.attempts.pod] == list("132")


@pytest.mark.parametrize("kind", [FairByName, FairByPod])
def test_the_queues_and_the_decision_show_the_order_of_the_next_pop(kind):
    playing = simulation(kind(), [of_tenant("a0", nodeName="n1"), *map(of_tenant, ["a1", "a2", "b1", "b2"])])
    shown = []
    while decision := playing.next_decision("pod"):
        assert decision.options == playing.queues["active"]
        shown.append(decision.default)
        playing.choose(0)
    alone = simulation(kind(), [of_tenant("a0", nodeName="n1"), *map(of_tenant, ["a1", "a2", "b1", "b2"])]).run()
    assert shown == alone.attempts.pod.tolist()[: len(shown)]
    assert [name[-2:] for name in shown[:3]] == ["b1", "a1", "b2"]


@pytest.mark.parametrize(
    ("method", "answer", "message"),
    [
        ("sort_group", lambda self, queued: [], "for pod default/a1: TypeError: unhashable"),
        ("group_key", lambda self, first: 1 / (first.pod.name == "a1"), "for pod default/b1: ZeroDivisionError"),
        ("group_key", lambda self, first: {first.uid: 1}, "for pod default/b1: TypeError"),
    ],
)
def test_a_slip_is_blamed_on_the_plugin(method, answer, message):
    with pytest.raises(wb.PluginError, match=f"plugin P failed in QueueSort {message}"):
        simulation(type("P", (Fair,), {method: answer})(), map(of_tenant, ["a1", "b1"])).run()


def test_a_sort_by_groups_needs_all_three_methods():
    with pytest.raises(wb.InputError, match="also needs sort_key and sort_group"):
        simulation(type("P", (wb.Plugin,), {"group_key": Fair.group_key})(), [])


def test_a_sort_is_asked_again_when_the_report_of_a_failure_comes_back():
    asked = []

    class Sort(wb.Plugin):
        def sort_key(self, queued):
            asked.append(self.handle.now)
            return 0

    wb.simulate(wb.Scenario([node("n1", 1), pod("big", 2)], until=1), wb.Policy.kubernetes().with_plugin(Sort()))
    arrival, failure, update = asked
    assert arrival < failure < update
