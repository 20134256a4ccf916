import gc
import hashlib
import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from workbench import InputError
from workbench.model.decoder import Decoder
from workbench.model.units import SECOND
from workbench.workloads import batch_cluster

GPU = "nvidia.com/gpu"


def decoded(scenario):
    """The objects at time 0, and the pods that arrive."""
    decoder, objects = Decoder(note=pytest.fail), []
    for manifest in scenario.objects:
        objects.append(decoder.decode(manifest))
        if manifest["kind"] == "PriorityClass":
            decoder.remember(objects[-1])
    created = (each for each in scenario.events if each.key[0] == "Pod")
    return objects, [decoder.pod(each.body, now=each.at_ns) for each in created]


def arrivals(**options):
    return decoded(batch_cluster(**options))[1]


def share(pods, label, value):
    return np.mean([pod.labels[label] == value for pod in pods])


def test_a_seed_gives_the_same_workload_for_ever():
    scenario = batch_cluster(seed=7, burst=2, tenants=2, gangs={1: 3, 2: 1}, priorities={0: 1, 9: 1}, node_churn="9m")
    text = json.dumps([scenario.objects, [each.to_dict() for each in scenario.events]])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "abc0bc1354a1e98d"


@pytest.mark.parametrize(
    "options",
    [{}, {"burst": 5}, {"gangs": {1: 3, 4: 1}}, {"distribution": "pareto", "tail": 2.5}, {"distribution": "constant"}],
)
def test_the_work_that_arrives_is_the_load_asked_for(options):
    work = sum(pod.requests["cpu"] * pod.runtime for pod in arrivals(load=0.7, hours=20, **options))
    assert work / (20 * 32_000 * 20 * 3600) == pytest.approx(0.7, rel=0.05)


def test_load_is_on_the_scarcest_resource_and_counts_each_sizes_own_runtime():
    pools = {"cpu": {"count": 6}, "gpu": {"count": 2, "gpu": 4}}
    sizes = {"etl": {"share": 3, "cpu": 2, "runtime": "1m"}, "train": {"cpu": 1, "gpu": 2, "runtime": "10m"}}
    scenario = batch_cluster(pools, 0.8, 300, sizes=sizes)
    gpu_time = sum(pod.requests.get(GPU, 0) * pod.runtime for pod in decoded(scenario)[1])
    assert gpu_time / (8 * 300 * 3600) == pytest.approx(0.8, rel=0.05)
    assert scenario.about["offered_load"]["cpu"] == pytest.approx(0.8 * (960 / 256) / (1200 / 8))


def test_tiny_pods_run_out_of_pod_slots_before_cores():
    assert batch_cluster(2, hours=0.1, sizes={0.1: 1}).about["offered_load"]["pods"] == 0.9


@pytest.mark.parametrize(
    ("distribution", "tail", "law"),
    [
        ("lognormal", None, stats.lognorm(1, scale=300 * np.exp(-0.5))),
        ("lognormal", 2, stats.lognorm(2, scale=300 * np.exp(-2))),
        ("pareto", None, stats.pareto(1.5, scale=100)),
        ("exponential", None, stats.expon(scale=300)),
    ],
)
def test_runtimes_follow_their_law(distribution, tail, law):
    assert law.mean() == pytest.approx(300)
    assert stats.kstest([pod.runtime for pod in arrivals(distribution=distribution, tail=tail)], law.cdf).pvalue > 0.01


def test_arrivals_are_poisson_unless_they_come_in_bursts():
    gaps = np.diff([pod.created for pod in arrivals()])
    assert stats.kstest(gaps, stats.expon(scale=3.3 * 300 / (640 * 0.9)).cdf).pvalue > 0.01
    together = Counter(pod.created_ns for pod in arrivals(burst=8))
    assert np.mean(list(together.values())) == pytest.approx(8, rel=0.1)


def test_the_default_mix_is_mostly_small_pods_with_two_or_four_gib_a_core():
    pods = arrivals()
    shares = [share(pods, "size", f"{cores}-cpu") for cores in (1, 2, 4, 8, 16)]
    assert shares == pytest.approx([0.4, 0.25, 0.2, 0.1, 0.05], abs=0.02)
    assert {pod.requests["memory"] * 1000 / pod.requests["cpu"] / 2**30 for pod in pods} == {2, 4}


def test_one_knob_leaves_the_other_streams_alone():
    def jobs(**options):
        return [(pod.created_ns, pod.labels["size"], pod.runtime_ns) for pod in arrivals(**options)]

    plain = jobs()
    assert jobs(tenants=3, priorities={0: 1, 5: 1}, backlog=3, zones=2, node_churn="5m", label_churn="1m") == plain
    assert jobs(hours=3)[: len(plain)] == plain
    assert [job[1:] for job in jobs(load=1.1)[: len(plain)]] == [job[1:] for job in plain]
    assert [job[:2] for job in jobs(distribution="pareto")] == [job[:2] for job in plain]
    assert jobs(seed=1)[0] != plain[0]


def test_pods_of_one_signature_share_their_spec_and_labels():
    pods = [each.body for each in batch_cluster().events]
    assert len({(id(pod["spec"]), id(pod["metadata"]["labels"])) for pod in pods}) == 10
    assert gc.isenabled()


@pytest.mark.parametrize(("preempt", "policy"), [(False, "Never"), (True, "PreemptLowerPriority")])
def test_priorities_come_from_classes(preempt, policy):
    # papermill hands over the keys of a map as text.
    pods = arrivals(priorities={"-5": 80, "1000": 20}, preempt=preempt, tenants={"ads": 1, "search": 3})
    assert {(pod.priority, pod.labels["priority"], pod.spec.preemption_policy) for pod in pods} == {
        (-5, "minus-5", policy),
        (1000, "1000", policy),
    }
    assert share(pods, "priority", "1000") == pytest.approx(0.2, abs=0.02)
    assert share(pods, "tenant", "ads") == pytest.approx(0.25, abs=0.02)


def test_a_gangs_members_arrive_together_and_run_equally_long():
    pods = arrivals(gangs={1: 1, 4: 1})
    gangs = Counter(
        (pod.labels["gang"], pod.created, pod.runtime, pod.signature) for pod in pods if "gang" in pod.labels
    )
    assert set(gangs.values()) == {4}
    assert {(pod.labels["gang-size"], "gang" in pod.labels) for pod in pods} == {("1", False), ("4", True)}


def test_pools_zones_taints_and_spec_fields_reach_the_manifests():
    taint = {"key": "gpu", "effect": "NoSchedule"}
    pools = {"cpu": {"count": 3}, "gpu": {"count": 1, "gpu": 8, "taints": [taint], "labels": {"model": "T4"}}}
    spread = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    sizes = {"train": {"gpu": 1, "spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}]}}}
    scenario = batch_cluster(pools, zones=2, sizes=sizes, spec={"topologySpreadConstraints": [spread]})
    nodes, (pod, *_) = decoded(scenario)
    assert [(node.name, node.labels["topology.kubernetes.io/zone"]) for node in nodes] == [
        ("cpu-0", "zone-0"),
        ("cpu-1", "zone-1"),
        ("cpu-2", "zone-0"),
        ("gpu-0", "zone-1"),
    ]
    assert (nodes[3].labels["pool"], nodes[3].labels["model"], nodes[3].allocatable[GPU]) == ("gpu", "T4", 8)
    assert pod.spec.tolerations[0].covers(nodes[3].taints[0])
    assert pod.spec.topology_spread_constraints[0].max_skew == 1
    assert pod.spec.containers[0].resources.limits == {GPU: 1000}


@pytest.mark.parametrize("kind", ["size", "affinity", "changing"])
def test_the_backlog_is_marked_and_fits_nowhere(kind):
    objects, pods = decoded(batch_cluster(1, backlog=2, backlog_kind=kind, priorities={7: 1, 3: 1}))
    *_, node, _, stuck = objects
    assert stuck.requests["cpu"] > node.allocatable["cpu"] or not stuck.spec.selects_node(node.name, node.labels)
    assert (stuck.labels["backlog"], pods[0].labels["backlog"], stuck.priority) == ("true", "false", 3)


def test_churn_touches_only_nodes_that_exist_and_keeps_their_number():
    scenario = batch_cluster(3, node_churn="2m", label_churn="30s")
    alive, seen = {each["metadata"]["name"] for each in scenario.objects}, Counter()
    for change in (each for each in scenario.events if each.key[0] == "Node"):
        assert (change.key[2] in alive) == (change.verb != "create")
        alive ^= set() if change.verb == "patch" else {change.key[2]}
        seen[change.verb] += 1
    assert len(alive) == 3
    assert (seen["create"], seen["patch"]) == pytest.approx((60, 240), rel=0.3)


def test_a_run_ends_with_the_arrivals_or_after_the_drain():
    scenario = batch_cluster(hours=0.5, drain="10m")
    assert (batch_cluster(hours=0.5).until, scenario.until) == (1800, 2400)
    assert 1790 * SECOND < scenario.events[-1].at_ns <= 1800 * SECOND


def test_numpy_numbers_from_a_sweep_serve_as_arguments():
    swept = batch_cluster(np.int64(2), np.float64(0.5), seed=np.int64(3))
    assert json.dumps(swept.about) == json.dumps(batch_cluster(2, 0.5, seed=3).about)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": 0}, "nodes: expected a count from 1 to 50,000"),
        ({"nodes": {"a": {"count": 0}}}, "nodes: a cluster needs from 1"),
        ({"nodes": {"GPU": {"count": 1}}}, "cannot begin a node's name"),
        ({"nodes": {"a": {"count": 1, "gpus": 8}}}, "nodes.a.gpus: unknown field; did you mean 'gpu'"),
        ({"nodes": {"a": {"count": 1, "taints": [{"key": "k"}]}}}, r"nodes.a.taints\[0\].effect"),
        ({"load": 0}, "load: "),
        ({"load": float("nan")}, "load: "),
        ({"seed": -1}, "seed: "),
        ({"runtime": "5 minutes"}, "runtime: '5 minutes' is not a duration"),
        ({"hours": 10_000}, "pods, and the limit is 2,000,000"),
        ({"label_churn": "1ms"}, "changes to nodes, and the limit is 2,000,000"),
        ({"sizes": {64: 1}}, "sizes.64-cpu: no node is large enough"),
        ({"sizes": {1: 0}}, "sizes: at least one share"),
        ({"distribution": "paretto"}, "did you mean 'pareto'"),
        ({"distribution": "pareto", "tail": 1}, "tail: .* above 1"),
        ({"distribution": "constant", "tail": 2}, "tail: constant runtimes have none"),
        ({"tenants": {"my team": 1}}, "'my team' is not a label's value"),
        ({"preempt": True}, "give priorities too"),
        ({"spec": {"nodeSelecter": {}}}, "spec.nodeSelecter: unknown field; did you mean 'nodeSelector'"),
        ({"spec": {"containers": []}}, "spec.containers: the generator sets this"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        batch_cluster(**options)
