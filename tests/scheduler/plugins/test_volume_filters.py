import random

import pytest
from builders import create, delete, node, patch
from volume_builders import (
    DRIVER,
    ZONE,
    attachment,
    bound,
    capacity,
    claim,
    csi_node,
    ephemeral,
    storage_class,
    tracking_driver,
    user,
    volume,
    with_disk,
)

import workbench as wb

NODES = [node("n1", labels={ZONE: "a"}), node("n2", labels={ZONE: "b"}), node("n3")]
NO_VOLUME = "node(s) didn't find available persistent volumes to bind"


def judge(*objects, policy=None):
    return wb.explain(wb.Scenario([*NODES, *objects]), policy, controllers="none")["a"]


def free(name, size=1, **fields):
    return volume(name, size, "local", phase="Available", **fields)


def test_a_bound_local_volume_pins_its_pod():
    verdict = judge(*bound("data", on="n2"), user("a", "data"))
    assert verdict.feasible == ["n2"]
    assert verdict.refused["n1"]["reason"] == "node(s) didn't match PersistentVolume's node affinity"


def test_a_volume_s_affinity_cannot_name_a_node_by_field():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    pair = bound("data", nodeAffinity={"required": {"nodeSelectorTerms": [term]}})
    assert judge(*pair, user("a", "data")).feasible == ["n1", "n2", "n3"]


@pytest.mark.parametrize(
    ("labels", "feasible"),
    [
        ({ZONE: "a"}, ["n1", "n3"]),
        ({ZONE: "b__c"}, ["n2", "n3"]),
        ({"failure-domain.beta.kubernetes.io/zone": "b"}, ["n2", "n3"]),
        ({"topology.kubernetes.io/region": "r"}, ["n3"]),
    ],
)
def test_zone_labels_spare_only_a_node_with_none(labels, feasible):
    assert judge(*bound("data", labels=labels), user("a", "data")).feasible == feasible


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([user("a", "data")], 'persistentvolumeclaim "data" not found'),
        ([user("a", "data"), claim("data")], "pod has unbound immediate PersistentVolumeClaims"),
        ([user("a", "data"), bound("data")[0]], 'persistentvolume "pv-data" not found'),
        (
            [user("a", "data"), claim("data", metadata={"deletionTimestamp": "2025-01-01T00:00:00Z"})],
            'persistentvolumeclaim "data" is being deleted',
        ),
        (
            [with_disk("a", ephemeral("local"))],
            'waiting for ephemeral volume controller to create the persistentvolumeclaim "a-v"',
        ),
        (
            [with_disk("a", ephemeral("local")), claim("a-v")],
            "PVC default/a-v was not created for pod default/a (pod is not owner)",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:a claim is bound")
def test_an_unusable_claim_refuses_the_pod(objects, reason):
    assert judge(*objects).message == f"0/3 nodes are available: {reason}. not found"


@pytest.mark.filterwarnings("ignore:a claim is bound")
def test_without_volume_zone_a_missing_volume_refuses_each_node():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config["profiles"] = [{"plugins": {"multiPoint": {"disabled": [{"name": "VolumeZone"}]}}}]
    verdict = judge(bound("data")[0], user("a", "data"), policy=wb.Policy.kubernetes(config=config))
    assert "3 node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)" in verdict.message


def test_two_claims_need_two_volumes_on_one_node():
    volumes = [free("p", 1, on="n1"), free("q", 5, on="n1 n2"), free("r", 1, on="n3"), free("s", 1, on="n3")]
    claims = [claim("big", 5, "local"), claim("small", 1, "local")]
    verdict = judge(storage_class(), *volumes, *claims, user("a", "big", "small"))
    assert verdict.feasible == ["n1"]
    assert verdict.refused["n2"]["reason"] == NO_VOLUME


def test_a_volume_set_aside_for_the_claim_is_the_only_one_considered():
    mine = free("mine", on="n2", claimRef={"namespace": "default", "name": "data"})
    assert judge(storage_class(), free("any"), mine, claim("data", 1, "local"), user("a", "data")).feasible == ["n2"]


def test_provisioning_needs_an_allowed_zone_and_capacity():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["a", "b"]}]}]
    objects = [storage_class("lvm", DRIVER, allowedTopologies=allowed), tracking_driver(), claim("data", 5, "lvm")]
    verdict = judge(*objects, capacity("n1", 4, "lvm"), capacity("n2", 5, "lvm"), user("a", "data"))
    reasons = {name: each["reason"] for name, each in verdict.refused.items()}
    assert reasons == {"n1": "node(s) did not have enough free storage", "n3": NO_VOLUME}


def rbd(*monitors, **fields):
    return {"rbd": {"monitors": list(monitors), "image": "i", **fields}}


@pytest.mark.parametrize(
    ("ours", "theirs", "clash"),
    [
        ({"gcePersistentDisk": {"pdName": "d"}}, {"gcePersistentDisk": {"pdName": "d", "readOnly": True}}, True),
        (*[{"gcePersistentDisk": {"pdName": "d", "readOnly": True}}] * 2, False),
        (*[{"awsElasticBlockStore": {"volumeID": "vol-1", "readOnly": True}}] * 2, True),
        (rbd("m1", "m2"), rbd("m2", pool="rbd"), True),
        (rbd("m1"), rbd("m2"), False),
    ],
)
def test_inline_disks_clash_unless_both_only_read(ours, theirs, clash):
    assert ("n1" in judge(with_disk("a", ours), with_disk("b", theirs, nodeName="n1")).refused) == clash


def test_the_holder_of_a_read_write_once_pod_claim_is_preempted():
    residents = [user("holder", "data", nodeName="n2"), user("bystander", nodeName="n2"), user("other", nodeName="n1")]
    verdict = judge(*bound("data", ["ReadWriteOncePod"]), *residents, user("a", "data", priority=9))
    assert (verdict.nominated, verdict.victims) == ("n2", ["default/holder"])


def test_a_shared_volume_counts_once_and_an_attachment_counts_too():
    limits = [csi_node("n1", 1), csi_node("n2", 1), csi_node("n3", 1), attachment("pv-old", "n3")]
    residents = [user("b", "data", nodeName="n1"), user("c", "other", nodeName="n2")]
    verdict = judge(*limits, *bound("data"), *bound("other"), *bound("old"), *residents, user("a", "data"))
    assert verdict.feasible == ["n1"]


def test_preemption_frees_an_attachment_slot_and_a_nomination_holds_one():
    objects = [csi_node("n1", 2), csi_node("n2", 0), csi_node("n3", 0), *bound("x"), *bound("y"), *bound("z")]
    objects += [user("b", "x", nodeName="n1", priority=1), user("a", "z", priority=5)]
    assert judge(*objects, user("c", "y", nodeName="n1", priority=0)).victims == ["default/c"]
    nominee = user("c", "y", priority=9) | {"status": {"nominatedNodeName": "n1"}}
    assert judge(*objects, nominee).victims == ["default/b"]


def test_an_in_tree_disk_counts_as_its_driver_s():
    disk = {"awsElasticBlockStore": {"volumeID": "vol-1"}}
    verdict = judge(csi_node("n1", 0, "ebs.csi.aws.com"), *bound("data", source=disk), user("a", "data"))
    assert verdict.refused == {"n1": {"plugin": "NodeVolumeLimits", "reason": "node(s) exceed max volume count"}}


@pytest.mark.parametrize(
    ("objects", "idle", "helpful"),
    [
        ([], create(20, claim("other")), create(40, bound("data")[0])),
        (
            [bound("data")[0], csi_node("n1", 0)],
            create(20, node("n2", unschedulable=True)),
            patch(40, "CSINode", "n1", spec=csi_node("n1", 1)["spec"]),
        ),
        (
            [bound("data", ["ReadWriteOncePod"])[0], user("b", "data", nodeName="n1"), user("c", nodeName="n1")],
            delete(20, "Pod", "c"),
            delete(40, "Pod", "b"),
        ),
    ],
)
def test_only_a_change_that_can_help_wakes_the_pod(objects, idle, helpful):
    scenario = wb.Scenario([node(), bound("data")[1], user("a", "data"), *objects], [idle, helpful])
    attempts = wb.simulate(scenario, controllers="none").attempts
    assert attempts["time"].round().tolist() == [0, 40]
    assert attempts["result"].tolist() == ["unschedulable", "scheduled"]


def some_object(rng):
    name, at = rng.choice("pqrst"), rng.choice(["n1", "n2", "n3"])
    return rng.choice(
        [
            node(at),
            csi_node(at, rng.randrange(3)),
            attachment(f"pv-{name}", at),
            capacity(at, rng.randrange(4), "lvm"),
            *bound(name, [rng.choice(["ReadWriteOnce", "ReadWriteOncePod"])]),
            claim(name, rng.randrange(1, 4), rng.choice(["local", "lvm"])),
            free(f"free-{name}", rng.randrange(1, 4), on=rng.choice([at, None])),
            user(f"on-{rng.choice('xyz')}", *rng.sample("pqrst", 2), nodeName=at),
        ]
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore:a claim is bound")
def test_the_indexes_follow_any_history(seed):
    """After each change, plugins that have seen them all refuse the nodes that new ones do."""
    rng, present, events, states = random.Random(seed), {}, [], []
    probes = [user(f"probe-{name}", name, schedulingGates=[{"name": "example.com/never"}]) for name in "pqrst"]
    fixed = [node("n0"), storage_class(), storage_class("lvm", DRIVER), tracking_driver()]
    for time in range(1, 120):
        new = some_object(rng)
        if present.pop(key := (new["kind"], new["metadata"]["name"]), None):
            events.append(delete(time, *key))
        if rng.random() < 0.8:
            events.append(create(time, present.setdefault(key, new)))
        states.append((time, list(present.values())))

    def refusals(simulation):
        scheduler = simulation._world.scheduler
        asked = [each for each in scheduler.cache.known.values() if not each.node_name]
        found = [(each.name, scheduler.diagnose(each)) for each in asked]
        return {
            (name, diagnosis.nodes.names[row], status.message)
            for name, diagnosis in found
            for row, (_, status) in diagnosis.statuses().items()
        }

    old = wb.Simulation(wb.Scenario(fixed + probes, events), controllers="none")
    for time, objects in states[::3]:
        old.run(time + 0.5)
        assert refusals(old) == refusals(wb.Simulation(wb.Scenario(fixed + probes + objects), controllers="none"))
