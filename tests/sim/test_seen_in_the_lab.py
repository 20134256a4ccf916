"""Corners in which the real binaries were asked. Each expected value is theirs."""

import pytest
from builders import create, delete, node, patch, pod
from stories import attempts_of, judge, play, row, tried

import workbench as wb

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
X = {"app": "x"}
SPREAD = [
    {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": X}}
]
ZONES = [node("n1", labels={ZONE: "a"}), node("n2", labels={ZONE: "b"}, taints=[{"key": "t", "effect": "NoSchedule"}])]


def test_preemption_subtracts_a_terminating_pod_that_spread_never_counted():
    leaving = pod("leaving", labels=X, nodeName="n1")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    staying = pod("staying", labels=X, nodeName="n1", priority=3)
    verdict = judge([*ZONES, leaving, staying, pod(labels=X, priority=2, topologySpreadConstraints=SPREAD)])
    assert (verdict.nominated, list(verdict.victims)) == ("n1", ["default/leaving"])


@pytest.mark.parametrize(("release", "bound"), [("1.30", False), ("1.32", True)])
def test_without_hints_a_bind_wakes_a_pod_that_spread_refused_from_1_32(release, bound):
    objects = [*ZONES, pod("first", labels=X, nodeName="n1"), pod(labels=X, topologySpreadConstraints=SPREAD)]
    events = [create(3.3, pod("second", labels=X, nodeName="n2"))]
    run = play(objects, events, release, until=9, queueing_hints=False)
    assert (row(run, "a").state == "running") == bound


@pytest.mark.parametrize(("release", "rejector"), [("1.25", "VolumeBinding"), ("1.30", "VolumeRestrictions")])
def test_who_refuses_a_pod_whose_claim_is_missing(release, rejector):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    assert play([node(), pod(volumes=volumes)], release=release).attempts.rejectors[0] == rejector


def test_on_1_20_a_pod_that_finds_no_victims_keeps_its_nomination():
    events = [
        create(0.3, pod(cpu=4, priority=1)),
        create(1.2, pod("greater", cpu=4, runtime=1.5, priority=3, preemptionPolicy="Never")),
        create(1.7, pod("lesser")),
        create(6.4, node("n2")),
    ]
    objects = [node(), pod("victim", cpu=4, nodeName="n1", terminationGracePeriodSeconds=3)]
    kept = attempts_of(play(objects, events, "1.20", until=12), "a")
    assert (len(kept[kept.time.between(3, 4)]), round(kept.time.iloc[-1]), kept.result.iloc[-1]) == (1, 8, "scheduled")


def test_an_affinity_term_keeps_the_label_that_its_pod_was_created_with():
    term = {"labelSelector": {"matchLabels": X}, "matchLabelKeys": ["rev"], "topologyKey": HOST}
    waiter = pod(labels={"rev": "1"}, affinity={"podAntiAffinity": {REQUIRED: [term]}})
    events = [patch(1.4, "Pod", "a", metadata={"labels": {"rev": "2"}}), delete(3.5, "Pod", "rival")]
    rivals = [pod(name, labels=X | {"rev": "1"}, nodeName="n1") for name in ("rival", "other")]
    run = play([node(), *rivals, waiter], events, until=9)
    assert (tried(run, "a"), row(run, "a").state) == ([0, 3.5], "unschedulable")


def test_a_plugin_that_narrows_the_nodes_is_a_rejector_even_if_it_leaves_them_all():
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]} for name in ("n1", "n2")]
    pinned = pod(cpu=2, affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}})
    run = play([node(cpu=1), pinned], [create(1.6, node("n2", cpu=1))], until=4)
    assert (run.attempts.rejectors[0], tried(run, "a")) == ("NodeAffinity,NodeResourcesFit", [0, 1.6])


@pytest.mark.parametrize(("release", "times"), [("1.29", [0]), ("1.31", [0, 5, 13]), ("1.33", [0, 13])])
def test_1_29_has_no_taint_rule_and_hears_only_the_first_change_of_a_node(release, times):
    spread = [{"topologyKey": "rack", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
    events = [
        patch(5, "Node", "n1", spec={"taints": [{"key": "soft", "effect": "PreferNoSchedule"}]}),
        patch(11, "Node", "n1", spec={"unschedulable": True}),
        patch(13, "Node", "n1", metadata={"labels": {"rack": "r"}}, spec={"unschedulable": None}),
    ]
    run = wb.simulate(
        wb.Scenario([node(), pod(topologySpreadConstraints=spread)], events, 17), release, controllers="none"
    )
    assert run.attempts.time.round().tolist() == times
