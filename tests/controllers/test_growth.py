"""Four times the nodes and pods take about four times the work. It is counted in lines run, which no load disturbs."""

import sys

import pytest
from builders import create, delete, node, patch, pod
from controllers.owners import job, play, template, workload
from volume_builders import DRIVER, ZONE, claim, csi_node, storage_class


def nodes(size):
    return [node(f"n{i}", labels={ZONE: f"z{i % 3}"}) for i in range(size)]


def many_stateful_sets(size):
    claims = [claim("data", of="ssd")]
    sets = [workload("StatefulSet", f"db{i}", replicas=1, volumeClaimTemplates=claims) for i in range(size)]
    return [*nodes(size), *(csi_node(f"n{i}", 8) for i in range(size)), storage_class("ssd", DRIVER), *sets], []


def one_stateful_set(size):
    return [*nodes(size), workload("StatefulSet", replicas=size, minReadySeconds=1)], []


def daemon_set_rollout(size):
    rollout = patch(60, "DaemonSet", "web", spec={"template": template("web", image="new")})
    return [*nodes(size), workload("DaemonSet", minReadySeconds=1)], [rollout]


def lost_zone(size):
    return nodes(size), [{"at": 1, "lose": f"n{i}"} for i in range(0, size, 9)]


def replaced_nodes(size):
    events = [delete(i, "Node", f"n{i}") for i in range(size)]
    events += [create(i, each) for i in range(size) for each in (node(f"m{i}"), pod(f"p{i}"), pod(f"q{i}"))]
    return nodes(size), events


def jobs_behind_a_quota(size):
    quota = {"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"pods": 4}}}
    return [node(), quota, *(job(f"j{i}", {"runtime": 120}) for i in range(size))], []


def lines_run(objects, events):
    lines = 0

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace if "workbench" in frame.f_code.co_filename else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        play(objects, events)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize(
    "case", [many_stateful_sets, one_stateful_set, daemon_set_rollout, lost_zone, replaced_nodes, jobs_behind_a_quota]
)
def test_work_grows_with_the_size_and_not_with_its_square(case):
    play(*case(3))
    assert lines_run(*case(200)) < 4.5 * lines_run(*case(50))
