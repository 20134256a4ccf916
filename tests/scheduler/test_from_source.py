"""Rules of releases that no recording holds: those of 1.35 to 1.37, of 1.20's placement, and a few rare ones."""

import json

import device_builders as devices
import pytest
from builders import create, delete, node, patch, pod

import workbench as wb

pytestmark = pytest.mark.filterwarnings("ignore:the preset for 1.3. rests on its source alone")

BALANCE = "NodeResourcesBalancedAllocation"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
MEBI = 2**20


def judged(release, *objects):
    return wb.explain(wb.Scenario(objects), release)["a"]


def scores(release, plugin, *objects):
    return [row.get(plugin, 0) for row in judged(release, *objects).scores.values()]


def played(release, objects, events=(), until=20):
    return wb.simulate(wb.Scenario(objects, events, until), release, controllers="none")


def tried(run, name="a"):
    return run.attempts[run.attempts.pod == f"default/{name}"]


def thing(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def having(manifest, **status):
    return manifest | {"status": manifest.get("status", {}) | status}


def sized(name, cpu, memory, **spec):
    return pod(name, f"{cpu}m", requests={"memory": str(memory)}, **spec)


class Slow(wb.Plugin):
    """Holds the pod ``slow`` for 5 s, on Permit or in PreBind."""

    def __init__(self, point):
        self.point = point

    def permit(self, pod, state, node):
        if pod.name == "slow" and self.point == "permit":
            self.handle.after(5, lambda: self.handle.allow(pod))
            return wb.Status.wait(60)

    def pre_bind(self, pod, state, node):
        if pod.name == "slow" and self.point == "pre_bind":
            return self.handle.sleep(5)


def slowed(release, point):
    return wb.Policy.kubernetes(release).with_plugin(Slow(point))


# Scores.


@pytest.mark.parametrize("release", ["1.36", "1.37"])
@pytest.mark.parametrize(
    ("allocatable", "requested", "incoming", "score"),
    [
        ((4000, 10000), (0, 0), (3000, 5000), 68),
        ((6000, 10000), (0, 0), (3000, 5000), 75),
        ((10000, 20000), (3000, 0), (3000, 5000), 73),
        ((10000, 20000), (3000, 5000), (3000, 5000), 74),
        ((10000, 50000), (3000, 5000), (3000, 5000), 70),
        ((3000, 5000), (3000, 0), (0, 5000), 100),
        ((3000, 5000), (0, 0), (0, 5000), 50),
        ((6000, 10000), (3000, 0), (3000, 0), 62),
        ((6000, 10000), (3000, 5000), (3000, 0), 62),
    ],
)
def test_the_balance_scores_are_those_of_upstreams_own_test(release, allocatable, requested, incoming, score):
    nodes = [node(name, f"{allocatable[0]}m", str(allocatable[1])) for name in ("n1", "n2")]
    objects = [*nodes, sized("old", *requested, nodeName="n1"), sized("a", *incoming)]
    assert scores(release, BALANCE, *objects)[0] == score


def test_1_20_scores_the_whole_gap_keeps_the_weight_of_a_lacking_resource_and_weighs_taints_once():
    objects = node("n1", 4, "4Gi"), node("n2", 1, "4Gi"), sized("a", 1000, "2Gi")
    assert scores("1.20", BALANCE, *objects) == [75, 0]
    assert scores("1.20", "TaintToleration", *objects) == [100, 100]
    memoryless = node("n1", 4, "0"), node("n2", 4, "0"), pod()
    assert [scores(release, "NodeResourcesFit", *memoryless)[0] for release in ("1.20", "1.25")] == [37, 75]


def test_1_20_steers_a_replica_set_away_from_a_node_that_names_it():
    owner = {"kind": "ReplicaSet", "name": "web", "controller": True}
    shy, replica = node("n1"), pod()
    avoid = {"preferAvoidPods": [{"podSignature": {"podController": owner}}]}
    shy["metadata"]["annotations"] = {"scheduler.alpha.kubernetes.io/preferAvoidPods": json.dumps(avoid)}
    replica["metadata"]["ownerReferences"] = [owner]
    assert scores("1.20", "NodePreferAvoidPods", shy, node("n2"), replica) == [0, 1_000_000]


@pytest.mark.parametrize(("release", "score"), [("1.35", 0), ("1.36", 48), ("1.37", 24)])
def test_an_image_volume_adds_to_the_sum_and_later_to_the_ceiling(release, score):
    stocked = having(node("n1"), images=[{"names": ["model:1"], "sizeBytes": 1000 * MEBI}])
    mounting = pod(volumes=[{"name": "v", "image": {"reference": "model:1"}}])
    assert scores(release, "ImageLocality", stocked, node("n2"), mounting) == [score, 0]


def storage(provisioner):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "s", "resources": {"requests": {"storage": "10Gi"}}}
    return [
        node("n1"),
        node("n2"),
        thing("StorageClass", "s", provisioner=provisioner, volumeBindingMode="WaitForFirstConsumer"),
        thing("PersistentVolumeClaim", "data", spec=spec),
        pod(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]),
    ]


def test_1_37_prefers_the_node_whose_volume_or_pool_stays_emptiest():
    volumes, pools = [], [thing("CSIDriver", "d", spec={"storageCapacity": True})]
    for name, size in ("n1", "20Gi"), ("n2", "100Gi"):
        on_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [name]}]}
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "s", "capacity": {"storage": size}}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [on_node]}}
        volumes.append(thing("PersistentVolume", name, spec=spec, status={"phase": "Available"}))
        pools.append(thing("CSIStorageCapacity", name, storageClassName="s", capacity=size, nodeTopology=on_node))
    for offers in volumes, pools:
        assert scores("1.37", "VolumeBinding", *storage("d"), *offers) == [50, 90]
        assert scores("1.36", "VolumeBinding", *storage("d"), *offers) == [0, 0]


def test_from_1_35_a_claim_prefers_the_node_that_has_its_earlier_alternative():
    offers = [devices.cards("n1", [{"size": 1}]), devices.cards("n2", [{"size": 2}])]
    asked = devices.claim("c", [devices.want(where=f"A.size == {size}") for size in (2, 3, 1)])
    objects = node("n1"), node("n2"), devices.CLASS, *offers, asked
    assert scores("1.35", "DynamicResources", *objects, devices.user(claim="c")) == [150, 200]
    assert scores("1.34", "DynamicResources", *objects, devices.user(claim="c")) == [0, 0]
    assert scores("1.35", "DynamicResources", *objects, pod()) == [0, 0]
    both = devices.user(claim="c")
    both["spec"]["resourceClaims"].append({"name": "other", "resourceClaimName": "held"})
    held = devices.allocated("held", "elsewhere") | {"spec": devices.demands([devices.want()])}
    held["status"]["allocation"]["devices"]["results"][0]["request"] = "r0/s0"
    del held["status"]["allocation"]["nodeSelector"]
    assert scores("1.37", "DynamicResources", *objects, held, both) == [174, 200]


def test_dynamic_resources_can_be_weighed_only_where_it_scores():
    config = {"profiles": [{"plugins": {"score": {"enabled": [{"name": "DynamicResources", "weight": 5}]}}}]}
    assert judged(wb.Policy.kubernetes("1.35", config=config), node(), pod()).feasible == ["n1"]
    with pytest.raises(wb.InputError, match="DynamicResources has no score step"):
        wb.Policy.kubernetes("1.34", config=config)
    assert wb.Policy.kubernetes("1.34").with_plugin("DynamicResources").unreal() == []


def test_a_workload_is_unknown_if_a_dumped_device_class_serves_its_extended_resource():
    serving = devices.thing("DeviceClass", "gpu", spec={"extendedResourceName": devices.GPU})
    serving["metadata"]["uid"] = "1"
    with pytest.warns(wb.ModelWarning, match="extendedResourceName"):
        run = wb.simulate(wb.Scenario([node(), devices.cards(), serving, wb.job("a", gpus=1)]), "1.36")
    assert run.workloads.verdict.item() == "unknown"
    assert "DeviceClass gpu may serve" in run.workloads.reason.item()


@pytest.mark.parametrize(("small", "winner"), [((), "n0"), ((0,), "n1"), ((0, 1), "n3"), ((0, 1, 3, 4), "n2")])
def test_from_1_35_a_tie_goes_to_the_root_then_the_left_subtree_then_the_right(small, winner):
    nodes = [node(f"n{number}", 2 if number in small else 4) for number in range(7)]
    assert played("1.35", [*nodes, pod()]).pods.node.item() == winner


# Filters and messages.


def test_1_37_keeps_a_volume_off_a_node_that_lacks_its_driver():
    driver = thing("CSIDriver", "d", spec={"preventPodSchedulingIfMissing": True})
    objects = *storage("d"), driver, thing("CSINode", "n2", spec={"drivers": [{"name": "d"}]})
    assert judged("1.36", *objects).feasible == ["n1", "n2"]
    assert judged("1.37", *objects).refused["n1"]["reason"] == "d CSI driver is not installed on the node"


def test_up_to_1_30_in_tree_disks_have_limits_of_their_own():
    def disks(name, *numbers, **spec):
        return pod(
            name, 0, volumes=[{"name": f"v{n}", "gcePersistentDisk": {"pdName": f"d{n}"}} for n in numbers], **spec
        )

    small = node("n3", capacity={"attachable-volumes-gce-pd": "1"})
    residents = disks("x", *range(15), nodeName="n1"), disks("y", *range(14), nodeName="n2")
    objects = node("n1"), node("n2"), small, *residents, disks("a", 20, 21)
    refusal = {"plugin": "GCEPDLimits", "reason": "node(s) exceed max volume count"}
    assert judged("1.30", *objects).refused == {"n1": refusal, "n3": refusal}
    assert judged("1.31", *objects).refused == {}


def test_from_1_36_a_pod_waits_for_a_node_that_declares_its_feature():
    objects = [node(), pod(hostNetwork=True, hostUsers=False)]
    declared = [patch(5, "Node", "n1", status={"declaredFeatures": ["UserNamespacesHostNetworkSupport"]})]
    run = played("1.36", objects, declared)
    assert "1 node(s) didn't match Pod's required features" in run.attempts.message[0]
    assert run.pods.bound.round().item() == 5
    assert played("1.35", objects).pods.attempts.item() == 1


@pytest.mark.parametrize(
    ("operator", "value", "covered"),
    [("Gt", "950", True), ("Gt", "900", False), ("Lt", "-1", True), ("Gt", "high", False), ("Gt", "9" * 19, False)],
)
def test_a_toleration_compares_integers_behind_its_gate(operator, value, covered):
    toleration = {"key": "sla", "operator": operator, "value": "900"}
    objects = node(taints=[{"key": "sla", "value": value, "effect": "NoSchedule"}]), pod(tolerations=[toleration])
    gated = wb.Policy.kubernetes("1.35", feature_gates="TaintTolerationComparisonOperators=true")
    assert bool(judged(gated, *objects).feasible) == covered
    with pytest.warns(wb.ModelWarning, match="Gt or Lt"):
        assert not judged("1.34", *objects).feasible


def test_from_1_36_a_pod_level_resize_holds_the_larger_amount():
    shrinking = pod("old", 0, nodeName="n1", resources={"requests": {"cpu": "1"}})
    objects = node(), having(shrinking, resources={"requests": {"cpu": "3"}}), pod(cpu=2)
    assert [judged(release, *objects).feasible for release in ("1.35", "1.36")] == [["n1"], []]


def test_1_20_has_words_of_its_own_and_none_of_preemption():
    far = {"podAffinity": {REQUIRED: [{"topologyKey": "zone", "labelSelector": {}}]}}
    tainted = node("n1", taints=[{"key": "k", "value": "v", "effect": "NoSchedule"}])
    objects = tainted, node("n2"), node("n3", labels={"x": "y"}), pod(nodeSelector={"x": "y"}, affinity=far)
    assert judged("1.20", *objects).message == (
        "0/3 nodes are available: 1 node(s) didn't match Pod's node affinity, "
        "1 node(s) didn't match pod affinity rules, 1 node(s) didn't match pod affinity/anti-affinity, "
        "1 node(s) had taint {k: v}, that the pod didn't tolerate."
    )


def test_in_1_25_a_node_that_two_plugins_refuse_names_one_of_them_at_random():
    scenario = wb.Scenario([node(taints=[{"key": "k", "effect": "NoSchedule"}]), pod(cpu=9, nodeSelector={"x": "y"})])
    drawn = {wb.simulate(scenario, "1.25", seed).attempts.rejectors[0] for seed in range(8)}
    assert drawn == {"NodeAffinity", "TaintToleration"}


# Preemption and nominations.


def test_1_37_says_where_it_preempts():
    objects = node(), pod("low", 4, nodeName="n1"), pod(priority=9)
    tail = " preemption: found a potential placement for pod on node n1, preempting 1 victims"
    assert judged("1.37", *objects).message == judged("1.36", *objects).message + tail


@pytest.mark.parametrize(("release", "calls"), [("1.34", 3), ("1.35", 1)])
def test_from_1_35_a_victim_that_is_leaving_costs_no_call(release, calls):
    leaving = pod("low", 4, nodeName="n1")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert played(release, [node(), leaving, pod(priority=9)], until=1).attempts.api_calls[0] == calls


@pytest.mark.parametrize(("release", "gated"), [("1.34", False), ("1.35", True)])
def test_from_1_35_a_preemptor_is_gated_until_the_last_victims_calls_return(release, gated):
    objects = [node(), pod("low", 3, nodeName="n1"), pod("peer", 1, nodeName="n1", priority=9), pod(cpu=3, priority=9)]
    run = played(wb.Policy.kubernetes(release).replace(api_call=1), objects, [delete(0.5, "Pod", "peer")], until=40)
    assert ("gated" in set(run.moves.queue)) == gated
    assert run.pods.bound.notna().all()


@pytest.mark.parametrize("release", ["1.34", "1.35", "1.37"])
def test_a_preemptor_is_not_gated_for_a_victim_that_left_during_its_attempt(release):
    policy = wb.Policy.kubernetes(release).replace(cycle=1)
    run = played(policy, [node(), pod("low", 4, nodeName="n1"), pod(priority=9)], [delete(0.5, "Pod", "low")])
    assert run.attempts.result.tolist() == ["unschedulable", "scheduled"]
    assert run.pods.bound.round().item() == 2


@pytest.mark.parametrize(("release", "bound"), [("1.33", [2]), ("1.34", [2]), ("1.35", []), ("1.37", [331])])
def test_up_to_1_34_a_gated_preemptor_is_activated_if_its_victims_are_not_found(release, bound):
    objects = [node(), *(pod(name, 2, nodeName="n1") for name in "xy"), pod(cpu=4, priority=9)]
    leaving = [delete(0.5, "Pod", name) for name in "xy"]
    run = played(wb.Policy.kubernetes(release).replace(cycle=1), objects, leaving, until=400)
    assert run.pods.bound.dropna().round().tolist() == bound


@pytest.mark.parametrize("point", ["permit", "pre_bind"])
def test_from_1_35_a_slow_bind_is_announced_by_a_nomination(point):
    runs = [played(slowed(release, point), [node(), pod("slow"), pod()]) for release in ("1.34", "1.35")]
    assert [run.attempts.api_calls.tolist() for run in runs] == [[1, 1], [2, 1]]


@pytest.mark.parametrize(("release", "bound"), [("1.34", 5), ("1.35", 2)])
def test_from_1_35_a_pod_that_is_deleted_while_it_binds_frees_its_room_at_once(release, bound):
    run = played(slowed(release, "pre_bind"), [node(), pod("slow", 4), pod()], [delete(2, "Pod", "slow")])
    assert round(tried(run).time.max()) == bound


@pytest.mark.parametrize("point", ["permit", "pre_bind"])
def test_from_1_36_a_victim_that_is_not_bound_yet_fails_with_an_error_and_lives_on(point):
    run = played(slowed("1.36", point), [node(), pod("slow", 4)], [create(1, pod(priority=9))])
    assert tried(run, "slow").result.iloc[0] == "error"
    assert run.pods.ended.isna().all()
    assert run.pods.node.notna().tolist() == [False, True]


@pytest.mark.parametrize(("release", "attempts"), [("1.34", 2), ("1.35", 1)])
def test_from_1_35_the_bind_of_a_nominated_pod_wakes_nobody(release, attempts):
    nominee = having(pod("nominee", 4), nominatedNodeName="n1")
    assert len(tried(played(release, [node(), pod(cpu=9), nominee]))) == attempts


@pytest.mark.parametrize(("release", "feasible"), [("1.36", ["n1"]), ("1.37", [])])
def test_from_1_37_a_gated_pods_nomination_holds_room(release, feasible):
    gated = having(pod("gated", 4, schedulingGates=[{"name": "g"}]), nominatedNodeName="n1")
    assert judged(release, node(), gated, pod()).feasible == feasible


# Who wakes.


def avoiding(*apps):
    terms = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}} for app in apps]
    return {"podAntiAffinity": {REQUIRED: terms}}


@pytest.mark.parametrize(
    ("theirs", "ours", "event", "fixed_in"),
    [
        (["a"], [], delete(5, "Pod", "b"), "1.36"),
        (["a"], [], patch(5, "Pod", "a", metadata={"labels": {"app": "c"}}), "1.36"),
        (["a", "c"], [], delete(5, "Pod", "b"), "1.37"),
        ([], ["b", "c"], delete(5, "Pod", "b"), "1.37"),
        ([], ["b", "c"], patch(5, "Pod", "b", metadata={"labels": {"app": "d"}}), "1.37"),
    ],
)
def test_later_releases_hear_that_anti_affinity_no_longer_stands_in_the_way(theirs, ours, event, fixed_in):
    other = pod("b", labels={"app": "b"}, nodeName="n1", affinity=avoiding(*theirs))
    objects = [node(), other, pod(labels={"app": "a"}, affinity=avoiding(*ours))]
    for release in "1.35", "1.36", "1.37":
        assert played(release, objects, [event]).pods.bound.notna().item() == (release >= fixed_in)


@pytest.mark.parametrize(("release", "attempts"), [("1.36", 2), ("1.37", 1)])
def test_from_1_37_a_taint_wakes_no_pod_that_lacked_room(release, attempts):
    tainting = [patch(5, "Node", "n1", spec={"taints": [{"key": "k", "effect": "PreferNoSchedule"}]})]
    assert played(release, [node(), pod(cpu=9)], tainting).pods.attempts.item() == attempts


class ClosesBehindAnError(wb.Plugin):
    """The pod's first attempt errs. While it backs off, the gate closes and the pod is activated."""

    def pre_enqueue(self, pod):
        return wb.Status.unschedulable("closed") if self.handle.now > 0.2 else None

    def reserve(self, pod, state, node):
        if self.handle.now < 0.2:
            self.handle.after(0.5, lambda: self.handle.activate(pod))
            return wb.Status.error("not yet")


@pytest.mark.parametrize(("release", "attempts"), [("1.34", 1), ("1.35", 2)])
def test_from_1_35_a_pod_that_is_activated_out_of_backoff_meets_no_gate(release, attempts):
    policy = wb.Policy.kubernetes(release).with_plugin(ClosesBehindAnError())
    assert len(tried(played(policy, [node(), pod()]))) == attempts


class OpensSilently(wb.Plugin):
    def pre_enqueue(self, pod):
        return wb.Status.unschedulable("closed") if self.handle.now < 400 else None

    def events(self):
        return []


@pytest.mark.parametrize(("release", "bound"), [("1.33", [420]), ("1.34", []), ("1.37", [660])])
def test_the_flush_reaches_a_gated_pod_before_1_34_and_from_1_37(release, bound):
    run = played(wb.Policy.kubernetes(release).with_plugin(OpensSilently()), [node(), pod()], until=1000)
    assert run.pods.bound.dropna().round().tolist() == bound


@pytest.mark.parametrize(
    ("release", "labels"),
    [
        ("1.31", ["PodAdd", "PodUpdate"]),
        ("1.36", ["UnschedulablePodAdd", "UnschedulablePodUpdatePodLabel"]),
        ("1.37", ["UnscheduledPodAdd", "TargetPodUpdatePodLabel"]),
    ],
)
def test_each_release_has_its_own_names_for_a_pods_events(release, labels):
    objects = [node(), pod("b", nodeName="n1", affinity=avoiding("a")), pod(labels={"app": "a"})]
    moves = played(release, objects, [patch(5, "Pod", "a", metadata={"labels": {"app": "c"}})]).moves
    assert moves.event[moves.queue == "active"].tolist() == labels


# Batching.


@pytest.mark.parametrize(
    ("release", "cpu", "without_spread", "batched"),
    [
        ("1.34", 4, True, False),
        ("1.35", 4, False, False),
        ("1.35", 4, True, True),
        ("1.35", 1, True, False),
        ("1.37", 1, True, True),
    ],
)
def test_a_like_pod_takes_the_next_node_of_the_ranking_unscored(release, cpu, without_spread, batched):
    policy = wb.Policy.kubernetes(release).replace(score_cost="1ms")
    policy = policy.without_plugin("PodTopologySpread") if without_spread else policy
    objects = [*(node(f"n{size}", size) for size in (4, 5, 6, 7)), *(pod(name, cpu) for name in "abc")]
    attempts = played(policy, objects).attempts
    assert attempts.node.tolist() == ["n7", "n6", "n5"]
    assert ((attempts.decided - attempts.time)[1:] < 0.002).all() == batched
