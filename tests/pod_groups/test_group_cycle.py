"""Pod groups in the queue and in their cycle. The first seven stories are from upstream's TestPodGroupScheduling."""

import pytest
from builders import create, delete, node, patch, pod
from device_builders import CLASS, cards, template, user
from group_builders import POLICY, bound, gang, group, member, members, play, preempted
from stories import attempts_of, moves_of, row, tried

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore:.*source alone")

THREE = ["g-0", "g-1", "g-2"]


def condition(objects, events=(), until=None):
    simulation = wb.Simulation(wb.Scenario(objects, events, until), POLICY)
    simulation.run()
    (found,) = simulation._world.api.get(("PodGroup", "default", "g")).status["conditions"]
    return found["status"], found["reason"]


def test_a_gang_is_bound_and_so_is_a_later_member():
    run = play([node(), *gang()], [create(5, member("late"))])
    assert bound(run) == dict.fromkeys(THREE, 0) | {"late": 5}
    assert condition([node(), *gang()]) == ("True", "Scheduled")


def test_a_gang_is_gated_until_its_last_member_exists():
    run = play([node(), group(), *members(2)], [create(5, member("g-2"))])
    assert moves_of(run, "g-0") == [("gated", "UnscheduledPodAdd"), ("active", "UnscheduledPodAdd")]
    assert bound(run) == dict.fromkeys(THREE, 5)


def test_members_wait_for_their_pod_group_and_then_for_room():
    objects, events = [node(), pod("big", cpu=2, nodeName="n1"), *members()], [create(2.5, group())]
    run = play(objects, [*events, delete(5, "Pod", "big")])
    assert tried(run, "g-0") == [2.5, 4, 7]
    assert bound(run) == dict.fromkeys(THREE, 7)
    assert condition(objects, events) == ("False", "Unschedulable")


def test_members_beyond_min_count_go_as_far_as_there_is_room():
    objects = [node(), pod("small", nodeName="n1"), *members(4)]
    run = play(objects, [create(1, group()), delete(2.5, "Pod", "small")])
    assert bound(run) == dict.fromkeys(THREE, 1) | {"g-3": 3}
    assert tried(run, "g-3") == [1, 1, 3]
    assert condition(objects, [create(1, group())]) == ("True", "Scheduled")


def test_of_two_gangs_the_one_whose_members_came_first_is_bound_whole():
    pods = [each for pair in zip(members(), members(of="h"), strict=True) for each in pair]
    run = play([node(), group("h"), group(), *pods])
    assert list(bound(run)) == THREE


def test_a_basic_group_is_bound_in_part():
    run = play([node(), pod("big", cpu=2, nodeName="n1"), *members()], [create(1, group(min_count=None))])
    assert list(bound(run)) == THREE[:2]
    assert row(run, "g-2").message == "0/1 nodes are available: 1 Insufficient cpu."


def test_a_basic_group_preempts_for_the_members_that_are_left():
    run = play([node(), pod("low", cpu=2, nodeName="n1", priority=-1), group(min_count=None), *members(4)])
    assert preempted(run) == ["low"]
    assert len(bound(run)) == 4


def test_each_member_of_a_gang_that_fails_is_told_why():
    run = play([node(cpu=1), *gang()])
    lacking = "minCount (3) cannot be satisfied: 1 scheduled, 1 remaining"
    no_victims = "pod group preemption: No preemption victims found for incoming preemptor"
    assert run.pods.message.tolist() == [
        f"pod group is unschedulable, {lacking}, {no_victims}",
        "0/1 nodes are available: 1 Insufficient cpu.",
        lacking,
    ]
    assert run.attempts.rejectors.tolist() == ["", "NodeResourcesFit", ""]
    assert set(run.pods.state) == {"backoff"}


def test_backoff_doubles_up_to_the_root_of_the_size_and_no_event_shortens_it():
    run = play([node(), *gang(size=16)], [create(110, node("n2", cpu=64))])
    assert tried(run, "g-0") == [0, 2, 5, 10, 19, 36, 69, 110, 151]


def test_a_gang_holds_no_room_while_it_waits():
    run = play([node(), *gang(size=5)], [create(1, pod(cpu=4))])
    assert bound(run) == {"a": 1}


def test_the_search_never_goes_back():
    nodes = [node("n1", cpu=4), node("n2", cpu=2)]
    assert not bound(play([*nodes, group(min_count=2), member("small", cpu=1), member("big", cpu=4)]))
    assert len(bound(play([*nodes, group(min_count=2), member("big", cpu=4), member("small", cpu=1)]))) == 2


def test_later_members_see_the_earlier_ones():
    apart = {"labelSelector": {"matchLabels": {"app": "x"}}, "topologyKey": "kubernetes.io/hostname"}
    rules = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    objects = [node(), node("n2"), *gang(labels={"app": "x"}, affinity=rules)]
    assert not bound(play(objects))
    assert play([*objects, node("n3")]).pods.node.nunique() == 3


def test_members_get_devices_of_their_own():
    users = [user(name, schedulingGroup={"podGroupName": "g"}) for name in THREE]
    assert not bound(play([node(), CLASS, cards(devices=2), template(), group(), *users]))
    run = play([node(), CLASS, cards(devices=3), template(), group(), *users])
    assert run.pods.devices.nunique() == 3
    assert run.pods.attempts.tolist() == [1, 1, 1]


def test_one_scheduling_gate_holds_them_all():
    objects = [node(), group(), *members(2), member("g-2", schedulingGates=[{"name": "hold"}])]
    assert set(play(objects).pods.state) == {"gated"}
    assert bound(play(objects, [patch(3, "Pod", "g-2", spec={"schedulingGates": None})])) == dict.fromkeys(THREE, 3)


def test_a_lower_min_count_opens_the_gate():
    fewer = patch(3, "PodGroup", "g", spec={"schedulingPolicy": {"gang": {"minCount": 2}}})
    assert bound(play([node(), group(), *members(2)], [fewer])) == {"g-0": 3, "g-1": 3}


def test_a_bound_member_counts_towards_min_count():
    assert len(bound(play([node(), group(), *members(2)], [create(1, member("there", nodeName="n1"))]))) == 2


def test_a_gang_that_loses_a_member_is_gated_again():
    run = play([node(cpu=2), *gang()], [delete(1, "Pod", "g-0"), create(3, node("n2"))])
    assert row(run, "g-1").message == "gated by GangScheduling: its gang has 2 of 3 pods"
    assert tried(run, "g-1") == [0]


def test_without_its_pod_group_a_member_is_not_tried():
    run = play([node(cpu=2), *gang()], [delete(1, "PodGroup", "g"), create(3, node("n2"))], until=1000)
    assert tried(run, "g-0") == [0]
    assert row(run, "g-0").message == "waiting for the PodGroup default/g, which does not exist"


def test_a_new_member_joins_the_backoff_of_its_group():
    run = play([node(cpu=2), *gang()], [create(0.5, member("late"))])
    assert moves_of(run, "late")[0] == ("backoff", "UnscheduledPodAdd")
    assert tried(run, "late") == [2]


def test_a_member_that_comes_during_the_cycle_goes_in_the_next():
    run = play([node(), *gang()], [create(1.5, member("late"))], policy=POLICY.replace(cycle="1s"))
    assert tried(run, "late") == [3]


def test_the_loop_waits_for_the_calls_of_a_group_that_failed():
    run = play([node(cpu=2), *gang(), pod()], policy=POLICY.replace(api_call="1s"))
    assert tried(run, "a") == [4]  # three members and the condition


def test_a_member_of_another_priority_fails_the_group():
    run = play([node(), group(), *members(priority=7)])
    assert set(run.attempts.result) == {"error"}
    assert attempts_of(run, "g-1").message.iloc[0].endswith("the pod group's priority, got 7 and 0")


def test_a_member_whose_bind_fails_goes_back_alone():
    class FailsOnce(wb.Plugin):
        failed = False

        def pre_bind(self, pod, state, node):
            if pod.name == "g-1" and not self.failed:
                self.failed = True
                return wb.Status.error("no")

    run = play([node(), *gang()], policy=POLICY.with_plugin(FailsOnce()))
    assert len(bound(run)) == 3
    assert run.pods.attempts.tolist() == [1, 2, 1]


def test_a_plugin_of_ones_own_can_judge_a_placement():
    class AtMostTwo(wb.Plugin):
        def placement_feasible(self, pod, scheduled, remaining):
            return wb.Status.unschedulable("too many") if scheduled > 2 else None

    run = play([node(), *gang()], policy=POLICY.with_plugin(AtMostTwo()))
    assert run.pods.message.str.contains("too many").all()
