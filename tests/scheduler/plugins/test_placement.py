"""Each built-in filter and score, with values worked out by hand from upstream's rules."""

import pytest
from builders import node, pod
from stories import judge, play
from strategies import HOST, PREFERRED, REQUIRED, TAINT, ZONE, spread, term

import workbench as wb

WEB = {"app": "web"}


def scores(verdict, plugin):
    return [verdict.scores[name].get(plugin, 0) for name in verdict.feasible]


def zones(*names):
    return [node(f"n{number}", labels={ZONE: zone} if zone else {}) for number, zone in enumerate(names, 1)]


def fit(**args):
    return wb.Policy.kubernetes().with_plugin("NodeResourcesFit", args=args)


def test_the_message_counts_every_reason_and_says_why_preemption_cannot_help():
    nodes = [node(cpu=1, memory="1Gi"), node("n2", taints=[TAINT]), node("n3", unschedulable=True), node("n4", pods=0)]
    assert judge([*nodes, pod(cpu=2, requests={"memory": "2Gi"})]).message == (
        "0/4 nodes are available: 1 Insufficient cpu, 1 Insufficient memory, 1 Too many pods, "
        "1 node(s) had untolerated taint(s), 1 node(s) were unschedulable. no new claims to deallocate, "
        "preemption: 0/4 nodes are available: 1 No preemption victims found for incoming pod, "
        "3 Preemption is not helpful for scheduling."
    )


def test_an_extended_resource_must_fit_unless_it_is_ignored():
    objects = [node(), node("n2", capacity={"a.io/gpu": "1"}), pod(requests={"a.io/gpu": "1"})]
    assert judge(objects).feasible == ["n2"]
    assert judge(objects, fit(ignoredResourceGroups=["a.io"])).feasible == ["n1", "n2"]


FALLING = {"shape": [{"utilization": 0, "score": 10}, {"utilization": 30, "score": 0}]}


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ({"type": "LeastAllocated"}, [81, 87]),
        ({"type": "MostAllocated"}, [18, 12]),
        ({"type": "MostAllocated", "resources": [{"name": "cpu", "weight": 3}, {"name": "memory"}]}, [21, 12]),
        ({"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": FALLING}, [39, 60]),
    ],
)
def test_scoring_strategies(strategy, expected):
    objects = [node(), node("n2", cpu=8), pod(requests={"memory": "2Gi"})]
    assert scores(judge(objects, fit(scoringStrategy=strategy)), "NodeResourcesFit") == expected


def test_balance_prefers_equal_shares_and_leaves_out_what_a_node_lacks():
    assert scores(
        judge([node(), node("n2", cpu=8), pod(requests={"memory": "2Gi"})]), "NodeResourcesBalancedAllocation"
    ) == [93, 100]
    assert scores(judge([node(), node("n2", memory="0"), pod()]), "NodeResourcesBalancedAllocation") == [87, 100]


def test_soft_taints_lower_a_score_in_proportion():
    soft = [{"key": key, "effect": "PreferNoSchedule"} for key in "xy"]
    assert scores(judge([node(), node("n2", taints=soft[:1]), node("n3", taints=soft), pod()]), "TaintToleration") == [
        300,
        150,
        0,
    ]


def test_node_affinity_filters_scores_and_narrows_by_name():
    in_b = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["b"]}]}
    named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}

    def verdict(**affinity):
        return judge([*zones("a", "b", None), pod(affinity={"nodeAffinity": affinity})])

    assert verdict(**{REQUIRED: {"nodeSelectorTerms": [in_b, named]}}).feasible == ["n1", "n2"]
    assert scores(verdict(**{PREFERRED: [{"weight": 5, "preference": in_b}]}), "NodeAffinity") == [0, 200, 0]
    narrowed = verdict(**{REQUIRED: {"nodeSelectorTerms": [named | in_b]}})
    assert "1 node(s) didn't match Pod's node affinity/selector, 2 node(s) didn't satisfy plugin(s)" in narrowed.message


@pytest.mark.parametrize(
    ("port", "feasible"), [({}, []), ({"protocol": "UDP"}, ["n1"]), ({"hostIP": "10.0.0.2"}, ["n1"])]
)
def test_host_ports_conflict_on_one_protocol_and_address(port, feasible):
    def serving(name, port, **spec):
        return pod(name, containers=[{"name": "c", "ports": [{"containerPort": 80, "hostPort": 80, **port}]}], **spec)

    assert judge([node(), serving("r", {"hostIP": "10.0.0.1"}, nodeName="n1"), serving("a", port)]).feasible == feasible


def test_an_image_counts_by_its_size_and_how_widespread_it_is():
    warm = node("n2")
    warm["status"]["images"] = [{"names": ["app:latest"], "sizeBytes": 1000 * 2**20}]
    assert scores(judge([node(), warm, pod()]), "ImageLocality") == [0, 48]


def test_spread_keeps_the_skew_and_needs_the_label():
    objects = [*zones("a", "b", None), pod("r", labels=WEB, nodeName="n1")]
    verdict = judge([*objects, pod(labels=WEB, **spread("web"))])
    assert verdict.feasible == ["n2"]
    assert verdict.refused["n3"]["reason"].endswith("(missing required label)")
    objects.append(pod("s", labels=WEB, nodeName="n2"))
    assert judge([*objects, pod(labels=WEB, **spread("web"))]).feasible == ["n1", "n2"]
    assert judge([*objects, pod(labels=WEB, **spread("web", minDomains=3))]).feasible == []


def test_a_service_gives_its_pods_the_default_spread():
    service = {"kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": WEB}}
    objects = [*zones("a", "b"), pod("r", labels=WEB, nodeName="n1"), pod(labels=WEB)]
    assert scores(judge(objects), "PodTopologySpread") == [0, 0]
    assert scores(judge([*objects, service]), "PodTopologySpread") == [132, 200]


def test_affinity_follows_a_peer_and_the_first_of_its_kind_goes_anywhere():
    follower = pod(labels=WEB, affinity={"podAffinity": {REQUIRED: [term("web", ZONE)]}})
    assert judge([*zones("a", "a", "b", None), follower]).feasible == ["n1", "n2", "n3"]
    assert judge([*zones("a", "a", "b", None), pod("r", labels=WEB, nodeName="n1"), follower]).feasible == ["n1", "n2"]


def test_anti_affinity_works_both_ways_but_within_a_namespace():
    loner = pod("r", nodeName="n1", affinity={"podAntiAffinity": {REQUIRED: [term("web", HOST)]}})
    assert "existing pods anti-affinity" in judge([node(), loner, pod(labels=WEB)]).message
    assert judge([node(), loner, pod(labels=WEB, namespace="other")], name="other/a").feasible == ["n1"]


def running(name, cpu, priority, on, started="2024-01-01T00:00:00Z", **more):
    return pod(name, cpu, priority=priority, nodeName=on, **more) | {"status": {"startTime": started}}


def test_preemption_spares_the_more_important_and_picks_the_lowest_victims():
    residents = [running("x", 2, 1, "n1"), running("y", 2, 2, "n1"), running("z", 4, 3, "n2")]
    verdict = judge([*zones("a", "a"), *residents, pod(cpu=2, priority=9)])
    assert (verdict.nominated, verdict.victims) == ("n1", ["default/x"])
    assert judge([*zones("a", "a"), *residents, pod(priority=9, preemptionPolicy="Never")]).message.endswith("Never.")


def test_a_disruption_budget_steers_preemption_but_does_not_forbid_it():
    budget = {"kind": "PodDisruptionBudget", "metadata": {"name": "b"}, "spec": {"selector": {"matchLabels": WEB}}}
    guarded = [node(), running("x", 4, 1, "n1", labels=WEB), budget, pod(priority=9)]
    assert judge([*guarded, node("n2"), running("z", 4, 3, "n2")]).nominated == "n2"
    assert judge(guarded).nominated == "n1"


def test_among_equal_victims_the_youngest_goes():
    residents = [running("x", 4, 1, "n1"), running("y", 4, 1, "n2", "2025-01-01T00:00:00Z")]
    assert judge([*zones("a", "a"), *residents, pod(priority=9)]).victims == ["default/y"]


def test_preemption_evicts_for_spread_and_anti_affinity_too():
    objects = [*zones("a", "b"), running("x", 1, 1, "n1", labels=WEB), running("big", 4, 99, "n2")]
    for spec in (spread("web"), {"affinity": {"podAntiAffinity": {REQUIRED: [term("web")]}}}):
        assert judge([*objects, pod(labels=WEB, priority=9, **spec)]).victims == ["default/x"]


def test_victims_whose_requests_add_up_past_64_bits_can_be_evicted():
    huge = [pod(f"low{i}", requests={"memory": "6Ei"}, nodeName="n1") for i in range(4)]
    run = play([node(memory="7Ei"), *huge, pod(cpu=4, requests={"memory": "6Ei"}, priority=9)])
    assert run.residents.end_reason.tolist() == ["preempted"] * 4
    assert run.summary["scheduled"] == 1
