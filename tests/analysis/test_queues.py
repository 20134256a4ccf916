import pytest
from analysis.handmade import attempt, move, pod, retried, run_of

import workbench as wb


def test_a_story_goes_through_each_queue_and_attempt_to_the_node():
    story = retried().story("default/big")
    assert list(story[["start", "end", "place", "event", "result"]].itertuples(index=False, name=None)) == [
        (0, 0, "active", "UnschedulablePodAdd", ""),
        (0, 0.5, "in_flight", "", "unschedulable"),
        (0.5, 2, "unschedulable", "ScheduleAttemptFailure", ""),
        (2, 5, "backoff", "AssignedPodDelete", ""),
        (5, 5, "active", "PopFromBackoffQ", ""),
        (5, 5.5, "in_flight", "", "unschedulable"),
        (5.5, 10, "unschedulable", "ScheduleAttemptFailure", ""),
        (10, 12, "active", "NodeAdd", ""),
        (12, 12.5, "in_flight", "", "scheduled"),
        (12.5, 18, "running", "", ""),
    ]
    assert story.attempt.dropna().tolist() == [1, 2, 3]
    assert story.message[1] == "0/1 nodes are available"


def test_a_story_ends_with_the_pods_deletion_or_with_the_run():
    assert retried().story("gone")[["place", "end"]].iloc[-1].tolist() == ["unschedulable", 6]
    assert retried().story(2)[["place", "start", "end"]].iloc[-1].tolist() == ["in_flight", 19.5, 20]


def test_an_attempt_that_takes_no_time_comes_before_its_requeue():
    moves = [move(0, 0, "active", "PodAdd"), move(0, 0, "unschedulable", "ScheduleAttemptFailure")]
    story = run_of([pod("a")], attempts=[attempt(0, 0, takes=0)], moves=moves).story("a")
    assert story.place.tolist() == ["active", "in_flight", "unschedulable"]
    assert story.seconds.tolist() == [0, 0, 100]


def test_pods_that_bore_one_name_are_told_in_turn():
    moves = [move(0, 0, "gated", "PodAdd"), move(1, 7, "gated", "PodAdd")]
    story = run_of([pod("web-0", 0, ended=5), pod("web-0", 7)], moves=moves).story("web-0")
    assert story[["uid", "start", "end"]].to_numpy().tolist() == [[0, 0, 5], [1, 7, 100]]


def test_an_unknown_or_ambiguous_pod_is_refused():
    with pytest.raises(wb.InputError, match="did you mean 'default/big'"):
        retried().story("default/bgi")
    with pytest.raises(wb.InputError, match="any of x/a, y/a; give the namespace"):
        run_of([pod("x/a"), pod("y/a")]).story("a")


def test_queue_depth_holds_from_each_change_to_the_next():
    depth = retried().queue_depth()
    assert depth.columns.tolist() == ["active", "backoff", "unschedulable", "gated", "in_flight"]
    assert depth.loc[[0, 1.5, 2, 6, 12.5, 20]].to_numpy().tolist() == [
        [0, 0, 0, 0, 1],
        [0, 0, 2, 0, 0],
        [0, 1, 1, 0, 0],
        [0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0],
        [0, 0, 0, 0, 1],
    ]
    assert retried().queue_depth(by="cpu").loc[1].to_dict() == {1: 1, 4: 1}
