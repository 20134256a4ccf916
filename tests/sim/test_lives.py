"""How pods and runs end."""

import pytest
from builders import create, delete, node, patch, pod
from stories import RELEASES, attempts_of, play, row, tried

import workbench as wb


def test_a_pod_ends_its_runtime_after_it_is_bound_and_the_next_takes_its_room():
    run = play([node(), pod("first", cpu=4, runtime=10, nodeName="n1"), pod("a", cpu=4, runtime=5)])
    assert run.residents.ended.tolist() == [10]
    assert (row(run, "a").ended - row(run, "a").bound, row(run, "a").end_reason) == (pytest.approx(5), "completed")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(("nodes", "why"), [([], "no nodes available"), ([node()], "Insufficient cpu")])
def test_a_run_that_can_never_finish_ends_and_says_why(release, nodes, why):
    run = play([*nodes, pod(cpu=99)], release=release)
    (stuck,) = run.summary["stuck"]
    assert (run.info["ended_by"], stuck["examples"]) == ("settled", ["default/a"])
    assert why in stuck["why"]


def test_a_pod_that_no_event_woke_still_gets_its_try_at_the_flush():
    run = play([node(), pod(cpu=99)], [create(5, pod("b"))])
    assert (tried(run, "a"), round(run.end)) == ([0, 330], 330)
    assert round(play([node(), pod(cpu=99)], [create(5, pod("b"))], flush_period=None).end) == 5


def test_a_pod_of_another_scheduler_is_never_tried():
    with pytest.warns(wb.ModelWarning, match="no profile serves schedulerName 'volcano'"):
        run = play([node(), pod(schedulerName="volcano")])
    assert (row(run, "a").attempts, row(run, "a").state) == (0, "ignored")


def test_pods_that_time_out_on_permit_for_ever_do_not_keep_a_run_alive():
    class NeverComplete(wb.Plugin):
        def permit(self, pod, state, node):
            return wb.Status.wait(7)

    run = play([node(), pod("a", cpu=3), pod("b", cpu=3), pod("c", cpu=1)], plugins=[NeverComplete()])
    assert (run.summary["pending"], run.info["ended_by"]) == (3, "settled")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("moment", [0.5, 1.5], ids=["in its cycle", "while assumed"])
def test_a_pod_deleted_in_flight_frees_its_room(release, moment):
    run = play(
        [node(), pod("a", cpu=4), pod("b", cpu=4)], [delete(moment, "Pod", "a")], release, cycle="1s", bind_call="2s"
    )
    assert attempts_of(run, "a").result.tolist() == ["error"]
    assert (row(run, "a").end_reason, row(run, "b").node) == ("deleted", "n1")


def test_a_victim_keeps_its_room_for_its_grace_period_and_the_preemptor_holds_the_rest():
    victim = pod("victim", cpu=3, nodeName="n1", terminationGracePeriodSeconds=5)
    run = play([node(), victim], [create(1, pod("a", cpu=4, priority=9)), create(2, pod("newcomer"))], until=20)
    assert (run.residents.end_reason[0], round(run.residents.ended[0]), round(row(run, "a").bound)) == (
        "preempted",
        6,
        6,
    )
    assert row(run, "newcomer").state == "unschedulable"


@pytest.mark.parametrize("release", ["1.30", "1.32", "1.34"])
def test_a_victim_that_is_leaving_anyway_is_marked_and_then_waited_for(release):
    victim = pod("victim", cpu=3, nodeName="n1", terminationGracePeriodSeconds=9)
    victim["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    events = [create(1.2, pod("a", cpu=3, priority=9)), delete(4.3, "Pod", "tiny")]
    run = play([node(), victim, pod("tiny", cpu=0.1, nodeName="n1", priority=99)], events, release=release)
    assert "not eligible due to a terminating pod" in run.attempts.message[1]
    assert (run.residents.end_reason[0], run.residents.ended[0]) == ("preempted", 9)


def test_a_higher_preemptor_takes_over_a_nomination():
    events = [create(1, pod("mid", cpu=4, priority=5)), create(2, pod("top", cpu=4, priority=9))]
    run = play([node(), pod("victim", cpu=4, nodeName="n1")], events)
    assert (row(run, "top").node, row(run, "mid").state) == ("n1", "unschedulable")


@pytest.mark.parametrize("release", RELEASES)
def test_a_patch_that_changes_nothing_wakes_nobody(release):
    objects = [node(), pod(cpu=99, labels={"app": "x"})]
    patched = play(objects, [patch(5, "Pod", "a", metadata={"labels": {"app": "x"}})], release, until=9)
    assert tried(patched, "a") == tried(play(objects, release=release, until=9), "a")


def test_a_name_can_be_used_again():
    run = play([node(), pod(runtime=1)], [create(5, pod())])
    assert (run.pods.pod.tolist(), run.pods.uid.nunique()) == (["default/a"] * 2, 2)


def test_a_pod_patched_to_succeeded_frees_its_room():
    run = play([node(), pod("r", cpu=4, nodeName="n1"), pod()], [patch(3, "Pod", "r", status={"phase": "Succeeded"})])
    assert (round(row(run, "a").bound), run.residents.end_reason[0]) == (3, "completed")


def test_a_node_that_changes_has_a_row_for_each_span():
    run = play([node()], [patch(2, "Node", "n1", status={"allocatable": {"cpu": "8"}}), delete(5, "Node", "n1")])
    assert run.nodes[["start", "end", "cpu"]].to_numpy().tolist() == [[0, 2, 4], [2, 5, 8]]


def test_deleting_a_pod_that_has_already_ended_is_no_error():
    assert row(play([node(), pod(runtime=1)], [delete(5, "Pod", "a")]), "a").end_reason == "completed"


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([delete(1, "Node", "n11")], r"events\[0\]: Node n11: delete.name: .*did you mean 'n1'"),
        ([delete(1, "Pod", "a"), patch(2, "Pod", "a")], r"events\[1\]: Pod default/a: patch.name"),
        ([create(1, pod())], "Pod default/a: metadata.name: .* already exists"),
        ([patch(1, "Pod", "a", spec={"schedulerName": "x"})], "spec.schedulerName"),
        ([patch(1, "Node", "n1", spec={"taints": [{"key": "k"}]})], r"spec.taints\[0\].effect"),
    ],
)
def test_an_impossible_event_is_refused_by_name(events, message):
    with pytest.raises(wb.InputError, match=message):
        play([node(), pod()], events)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (delete(1, "Pod", "a"), "delete.name: .* did you mean namespace 'shop'"),
        ({"at": 1, "drain": "n2"}, "drain: there is no such object"),
    ],
)
def test_an_event_on_an_absent_object_says_what_was_meant(event, message):
    with pytest.raises(wb.InputError, match=message):
        play([node(), pod(namespace="shop")], [event])


def test_a_warning_points_at_the_users_line():
    with pytest.warns(wb.ModelWarning, match="no profile serves") as caught:
        wb.simulate(wb.Scenario([node(), pod(schedulerName="other")]))
    assert caught[0].filename == __file__
