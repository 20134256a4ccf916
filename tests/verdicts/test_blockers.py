"""`explain` gives every blocker, in numbers, once for each owner and each group of like nodes."""

from pathlib import Path

import pytest
from builders import node, pod

import workbench as wb

ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
WEB = {"app": "web"}


def blockers(*objects, policy=None):
    return wb.explain(wb.Scenario(objects), policy)["a"].blockers.lines()


def owned(manifest, kind="StatefulSet", name="db"):
    manifest["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return manifest


def test_a_node_gets_each_blocker_and_the_nearest_nodes_come_first():
    taint = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
    web = {"pool": "web"}
    nodes = [node("big", 8, "1Gi", taints=[taint]), node("n1", labels=web), node("n2", labels=web)]
    residents = [pod("r1", "970m", nodeName="n1"), pod("r2", 2, nodeName="n2")]
    assert blockers(*nodes, *residents, pod("a", 4, requests={"memory": "2Gi"}, nodeSelector=web)) == [
        "on 2 nodes (n1, n2):",
        "  too little cpu (asks 4000m; the roomiest node has 3030m free)",
        "on 1 node (big):",
        "  taint (it does not tolerate gpu=yes:NoSchedule)",
        "  node selector (it needs pool=web)",
        "  too little memory (asks 2Gi; the roomiest node has 1Gi free)",
    ]


def test_a_missing_claim_does_not_hide_the_lack_of_room():
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    assert blockers(node(), pod("a", 5, volumes=volumes)) == [
        'on any node: volume (persistentvolumeclaim "data" not found)',
        "on 1 node (n1):",
        "  too little cpu (asks 5000m; the roomiest node has 4000m free)",
    ]


TERM = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": WEB}}
SPREAD = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([node(unschedulable=True), pod()], "cordon (the node is marked unschedulable)"),
        ([node(pods=1), pod("r", nodeName="n1"), pod()], "too many pods (all 1 places are taken)"),
        ([node(), pod(requests={"x.io/gpu": "1"})], "too little x.io/gpu (asks 1; the node offers none)"),
        ([node(), pod(topologySpreadConstraints=[SPREAD])], f"topology spread (the node lacks the label {ZONE})"),
        (
            [node(), pod("r", labels=WEB, nodeName="n1"), pod(affinity={"podAntiAffinity": {REQUIRED: [TERM]}})],
            "anti-affinity (it shuns a pod with app=web in the same kubernetes.io/hostname)",
        ),
        (
            [node(), pod("b", 3, priority=5) | {"status": {"nominatedNodeName": "n1"}}, pod("a", 3)],
            "too little cpu (asks 3000m; the roomiest node has 4000m free, but holds it for a nominated pod)",
        ),
    ],
)
def test_each_filter_names_its_numbers(objects, expected):
    assert blockers(*objects) == ["on 1 node (n1):", f"  {expected}"]


def test_a_pod_that_names_its_node_is_told_of_that_node_alone():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    pinned = pod("a", 2, affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}})
    assert blockers(node("n1", 1), node("n2"), pinned)[::2] == ["on 1 node (n1):"]


def test_a_filter_of_the_user_is_asked_once_and_is_heard():
    class Hot(wb.Plugin):
        asked = 0

        def filter(self, pod, state, nodes):
            self.asked += 1
            return {wb.Status.unresolvable(f"too hot {self.asked}"): nodes.allocatable("cpu") > 0}

    assert blockers(node(), pod(), policy=wb.Policy.kubernetes().with_plugin(Hot()))[1] == "  Hot (too hot 1)"


def test_the_pods_of_an_owner_are_told_of_once():
    pods = [owned(pod(f"db-{number}", 9, labels={"index": str(number)})) for number in range(30)]
    text = repr(wb.explain(wb.Scenario([node(), *pods])))
    assert text.startswith("StatefulSet default/db: each of 30 pods (default/db-0, default/db-1 and 28 more) fits nowh")
    assert text.count("asks 9000m") == 1


def test_a_dumped_pod_that_waits_on_its_image_is_no_matter_of_scheduling(tmp_path):
    waiting = {"name": "c", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "token=hunter2"}}}
    stuck = pod(nodeName="n1") | {"status": {"phase": "Pending", "containerStatuses": [waiting]}}
    stuck["metadata"]["uid"] = "u1"
    wb.Scenario([node(), stuck]).save(tmp_path / "dump.yaml")
    dump = wb.read(tmp_path / "dump.yaml")
    for explanation in wb.explain(dump), wb.explain(dump, pod="a"):
        assert "bound to n1, and waits on ImagePullBackOff for the image app" in repr(explanation)
    assert wb.explain(dump).to_list() == []
    assert b"hunter2" not in dump.to_bytes()


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
def test_every_recorded_pod_that_fits_nowhere_has_a_blocker_on_each_node():
    seen = 0
    for case in sorted(Path(__file__).parents[1].glob("conformance/placement/*/input.yaml"))[::3]:
        for each in wb.explain(wb.read(case)).values():
            if each.message:
                found, seen = each.blockers, seen + 1
                assert found.everywhere or (found.groups and not found.open), (case, each.pod)
                assert all(group.blockers for group in found.groups), (case, each.pod)
    assert seen > 20
