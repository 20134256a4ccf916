"""Pod groups as preemptors and as victims."""

import pytest
from builders import node, pod
from group_builders import POLICY, bound, gang, group, member, play, preempted
from stories import attempts_of, moves_of, row

pytestmark = pytest.mark.filterwarnings("ignore:.*source alone")


def running(name, where="n1", **fields):
    return pod(name, nodeName=where, **fields)


def test_a_gang_preempts_on_several_nodes_at_once_and_waits_for_its_victims():
    low = [running("a", cpu=4), running("b", "n2", cpu=4)]
    run = play([node(), node("n2"), *low, *gang(size=2, priority=9, cpu=3)])
    assert preempted(run) == ["a", "b"]
    assert run.attempts.victims.sum() == 2
    assert run.attempts.nominated.tolist()[:4] == ["n1", "n2", "n1", "n2"]
    assert bound(run) == {"g-0": 33, "g-1": 33}  # the end of the fifth backoff


def test_the_message_counts_the_victims_and_nobody_more_is_evicted_while_they_leave():
    run = play([node(), running("a"), running("b"), *gang(size=4, priority=9)])
    first = attempts_of(run, "g-0").message.iloc[0]
    assert first.endswith("pod group preemption: found a placement for podgroup, preempting 2 victims")
    assert run.attempts.victims.dropna().tolist() == [2]
    assert set(run.attempts.nominated[run.attempts.result == "unschedulable"]) == {"n1"}


def test_nobody_is_evicted_for_a_gang_that_would_still_not_fit():
    run = play([node(), running("a", cpu=4), *gang(size=5, priority=9)])
    assert not preempted(run)
    assert not bound(run)


def test_nobody_is_evicted_for_a_gang_that_may_not_preempt():
    objects = [node(), running("a", cpu=2)]
    run = play([*objects, *gang(priority=9, preemptionPolicy="Never")])
    assert row(run, "g-0").message.endswith("not eligible due to preemptionPolicy=Never.")
    assert not preempted(play([*objects, *gang(priority=9)], policy=POLICY.without_plugin("DefaultPreemption")))


def test_the_nodes_are_chosen_with_no_regard_to_victims():
    low = [running("a", cpu=4), running("b", "n2", cpu=4), running("c", "n3", cpu=2)]
    run = play([node(), node("n2"), node("n3"), *low, *gang(size=2, priority=9, cpu=2)])
    assert preempted(run) == ["a", "b"]


def test_the_less_important_go_first_unless_a_budget_covers_them():
    objects = [node(), running("low", labels={"app": "x"}), running("mid", priority=5), *gang(priority=9)]
    spec = {"selector": {"matchLabels": {"app": "x"}}, "minAvailable": 1}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "b"}, "spec": spec}
    assert preempted(play(objects)) == ["low"]
    assert preempted(play([*objects, budget])) == ["mid"]


def test_a_victim_on_another_node_goes_if_it_repels_a_member():
    term = {"labelSelector": {"matchLabels": {"app": "x"}}, "topologyKey": "zone"}
    rules = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    nodes = [node(labels={"zone": "z"}), node("n2", cpu=0, labels={"zone": "z"})]
    low = [running("shy", "n2", cpu=0, affinity=rules), running("other", "n2", cpu=0)]
    assert preempted(play([*nodes, *low, *gang(priority=9, labels={"app": "x"})])) == ["shy"]


PREEMPTORS = [[pod("p", cpu=2, priority=9)], gang("p", size=1, priority=9, cpu=2)]


@pytest.mark.parametrize("preemptor", PREEMPTORS)
@pytest.mark.parametrize(("whole", "victims"), [(False, ["v-0"]), (True, ["v-0", "v-1"])])
def test_a_group_in_the_mode_all_is_evicted_whole(preemptor, whole, victims):
    low = [member("v-0", "v", cpu=3, nodeName="n1"), member("v-1", "v", nodeName="n2")]
    assert preempted(play([node(), node("n2", cpu=1), group("v", 2, whole), *low, *preemptor])) == victims


@pytest.mark.parametrize("preemptor", PREEMPTORS)
def test_a_single_pod_goes_before_a_member_of_equal_priority(preemptor):
    low = [running("single", cpu=2), group("v", 1), member("v-0", "v", cpu=2, nodeName="n1")]
    assert preempted(play([node(), *low, *preemptor])) == ["single"]


@pytest.mark.parametrize("preemptor", PREEMPTORS)
def test_a_victim_has_the_priority_of_its_group(preemptor):
    high = [group("v", 1, priority=20), member("v-0", "v", cpu=4, nodeName="n1")]
    assert not preempted(play([node(), *high, *preemptor]))


def test_a_gang_is_gated_while_its_victims_are_evicted():
    low = [running(f"low-{number}") for number in range(4)]
    run = play([node(), *low, *gang(size=1, priority=9, cpu=4)], policy=POLICY.replace(api_call="100ms"))
    assert moves_of(run, "g-0")[1:3] == [("gated", "ScheduleAttemptFailure"), ("active", "AssignedPodDelete")]
    assert list(bound(run)) == ["g-0"]
