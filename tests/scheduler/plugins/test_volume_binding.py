import pytest
from builders import create, delete, node
from volume_builders import (
    DRIVER,
    HOST,
    ZONE,
    bound,
    claim,
    csi_node,
    ephemeral,
    storage_class,
    user,
    volume,
    with_disk,
)

import workbench as wb

NODES = [node("n1", labels={ZONE: "a"}), node("n2", labels={ZONE: "a"}), node("n3", labels={ZONE: "b"})]
CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"


class Played:
    def __init__(self, objects, events=(), policy=None, controllers="all"):
        simulation = wb.Simulation(wb.Scenario([*NODES, *objects], events), policy, controllers=controllers)
        self.run, self.handle = simulation.run(), simulation.plugins["VolumeBinding"].handle
        self.pods = self.run.pods.set_index(self.run.pods["pod"].str.removeprefix("default/"))
        self.claims = {each.name: each.spec.get("volumeName") for each in self.handle.list(CLAIM)}
        self.phases = {each.name: each.status.get("phase") for each in self.handle.list(VOLUME)}


def test_hand_written_claims_are_bound_before_the_first_attempt():
    wide = volume("wide", 2, modes=["ReadWriteOnce", "ReadWriteMany"])
    objects = [claim("data", 2), user("a", "data"), volume("tiny", 1), volume("huge", 9), volume("snug", 3), wide]
    played = Played(objects)
    assert played.claims == {"data": "snug"}
    assert played.phases == {"tiny": "Available", "huge": "Available", "snug": "Bound", "wide": "Available"}
    assert played.run.attempts["result"].tolist() == ["scheduled"]
    assert len(wb.explain(wb.Scenario(NODES + objects), controllers="all")["a"].feasible) == 3


def test_either_side_can_name_the_other():
    kept = volume("kept", claimRef={"namespace": "default", "name": "third"})
    claims = [claim("first"), claim("second", volumeName="only"), claim("third"), claim("greedy", 5, volumeName="only")]
    assert Played([*claims, volume("only"), kept]).claims == {
        "first": None,
        "second": "only",
        "third": "kept",
        "greedy": "only",
    }


def test_a_claim_meets_a_later_volume_at_the_next_resync():
    played = Played([claim("data"), user("a", "data")], [create(20, volume("late"))])
    assert played.run.attempts.query("result == 'scheduled'")["time"].round().tolist() == [30]


def test_a_later_default_class_is_applied():
    played = Played([claim("data"), user("a", "data")], [create(3, storage_class("std", DRIVER, default=True))])
    assert played.handle.get(CLAIM, "data").spec["storageClassName"] == "std"
    assert played.pods["state"].tolist() == ["running"]


def test_two_pods_cannot_take_one_volume():
    claims = [claim(name, of="local") for name in "xyz"]
    volumes = [volume("p", of="local", on="n2"), volume("q", of="local", on="n3")]
    played = Played([storage_class(), *claims, *volumes, user("a", "x"), user("b", "y"), user("c", "z")])
    homes = {(played.claims[name], played.pods.loc[owner, "node"]) for name, owner in ("xa", "yb")}
    assert homes == {("p", "n2"), ("q", "n3")}
    assert "3 node(s) didn't find available persistent volumes to bind" in played.pods.loc["c", "message"]
    assert played.run.attempts.query("result == 'scheduled'")["finished"].round().tolist() == [1, 1]


@pytest.mark.parametrize("provisioner", [DRIVER, "kubernetes.io/no-provisioner"])
def test_pods_that_share_a_waiting_claim_go_together(provisioner):
    volumes = [] if provisioner == DRIVER else [volume(name, of="c", on=name) for name in ("n1", "n2", "n3")]
    played = Played([storage_class("c", provisioner), *volumes, claim("x", of="c"), user("a", "x"), user("b", "x")])
    assert played.pods["state"].tolist() == ["running", "running"]
    assert played.pods["node"].nunique() == 1


@pytest.mark.parametrize(("extra", "feasible"), [([], ["n1", "n2"]), ([csi_node("n1", keys=[HOST])], ["n1"])])
def test_a_provisioned_volume_stays_where_it_was_made(extra, feasible):
    objects = [storage_class("ssd", DRIVER), claim("x", of="ssd"), user("a", "x", nodeSelector={HOST: "n1"}), *extra]
    played = Played(objects, [create(5, user(name, "x", nodeSelector={HOST: name})) for name in ("n1", "n2", "n3")])
    assert played.pods.query("state == 'running'").index.tolist() == ["a", *feasible]


@pytest.mark.parametrize(
    ("reclaim", "phases", "taken"),
    [("Retain", {"p": "Released"}, None), ("Delete", {}, None), ("Recycle", {"p": "Bound"}, "p")],
)
def test_a_deleted_claim_s_volume_follows_its_reclaim_policy(reclaim, phases, taken):
    objects = [claim("x"), volume("p", persistentVolumeReclaimPolicy=reclaim)]
    played = Played(objects, [delete(5, CLAIM, "x"), create(5, claim("x"))])
    assert (played.phases, played.claims) == (phases, {"x": taken})


def test_a_claim_whose_volume_is_deleted_is_lost():
    played = Played(bound("x"), [delete(1, VOLUME, "pv-x"), create(2, user("a", "x"))])
    assert 'bound to non-existent persistentvolume "pv-x"' in played.pods.loc["a", "message"]


def test_an_ephemeral_volume_lives_as_long_as_its_pod():
    disk = ephemeral("ssd")
    played = Played([storage_class("ssd", DRIVER), with_disk("a", disk, runtime=10), with_disk("b", disk)])
    assert played.pods["state"].tolist() == ["ended", "running"]
    assert (list(played.claims), list(played.phases.values())) == (["b-v"], ["Bound"])


def test_a_dump_stays_as_it_is_and_its_missing_volumes_are_named():
    objects = [*bound("x"), bound("y")[0], bound("z", persistentVolumeReclaimPolicy="Delete")[1]]
    with pytest.warns(wb.ModelWarning, match="PersistentVolume that is not in the input"):
        played = Played(objects)
    assert [each.manifest["status"]["phase"] for kind in (CLAIM, VOLUME) for each in played.handle.list(kind)] == [
        "Bound"
    ] * 4


def waiting(*names):
    return [storage_class("ssd", DRIVER), *(claim(name, of="ssd") for name in names)]


def test_without_controllers_the_binding_times_out_and_the_run_ends():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config["profiles"] = [{"pluginConfig": [{"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 20}}]}]
    played = Played([*waiting("x"), user("a", "x")], policy=wb.Policy.kubernetes(config=config), controllers="none")
    first = played.run.attempts.iloc[0]
    assert first["message"] == 'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'
    assert round(first["finished"]) == 20


def test_a_run_ends_though_timeouts_overlap_for_ever():
    scenario = wb.Scenario([*NODES, *waiting("x", "y"), user("a", "x")], [create(300, user("b", "y"))])
    simulation = wb.Simulation(scenario, controllers="none")
    while simulation.step():
        assert simulation.now < 5000


def test_a_pod_deleted_in_pre_bind_frees_its_room():
    objects = [
        *waiting("x"),
        user("a", "x", cpu=4, nodeSelector={HOST: "n1"}),
        user("b", cpu=4, nodeSelector={HOST: "n1"}),
    ]
    played = Played(objects, [delete(4.5, "Pod", "a")], controllers="none")
    assert played.run.attempts.query("result == 'scheduled'")["time"].round().tolist() == [5]


@pytest.mark.parametrize(
    ("manifest", "problem"),
    [
        (claim("x", storageClasName="a"), "spec.storageClasName: unknown field; did you mean 'storageClassName'"),
        (volume("p", modes=["ReadWriteOne"]), "did you mean 'ReadWriteOnce'"),
        (claim("x", 0), "spec.resources.requests: storage is required"),
        (with_disk("a", {"ephemeral": {}}), r"Pod default/a: spec.volumes\[0\].ephemeral.volumeClaimTemplate"),
    ],
)
def test_a_slip_in_a_storage_manifest_is_named(manifest, problem):
    with pytest.raises(wb.InputError, match=problem):
        Played([manifest])
