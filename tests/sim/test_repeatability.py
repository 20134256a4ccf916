"""A run is a pure function, and neither the cache nor the way it is driven shows in its tables."""

import os
import subprocess
import sys

import pytest
from builders import create, node, pod
from random_clusters import random_scenario
from stories import RELEASES, same_tables
from strategies import spread

import workbench as wb


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
@pytest.mark.parametrize("seed", range(80))
def test_sharing_work_between_pods_changes_no_table(seed):
    scenario, policy = random_scenario(seed), wb.Policy.kubernetes(RELEASES[seed % 5])
    if seed % 3 == 0:
        few = wb.per_node("Few", filter=lambda pod, node: len(node.pods) < 3, cacheable=seed % 2 == 0)
        policy = policy.with_plugin(few, first=True)
    cached, plain = (wb.Simulation(scenario, policy, seed, _cache=cache).run() for cache in (True, False))
    assert same_tables(cached, plain)


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
def test_those_scenarios_give_every_filter_and_gate_a_pod_to_refuse():
    runs = [wb.simulate(random_scenario(seed)) for seed in range(40)]
    rejectors = {name for run in runs for names in run.attempts.rejectors.dropna() for name in names.split(",")}
    assert rejectors >= {
        *("NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit", "InterPodAffinity"),
        *("VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread"),
    }
    assert any((run.moves.queue == "gated").any() for run in runs)
    assert {"preempted", "evicted", "failed"} <= {reason for run in runs for reason in run.pods.end_reason}


@pytest.mark.parametrize("options", [{}, {"spec": spread("batch")}, {"priorities": {0: 3, 9: 1}, "preempt": True}])
def test_nor_does_it_on_a_cluster_large_enough_to_be_searched_in_part(options, monkeypatch):
    monkeypatch.setattr("workbench.scheduler.caching.loads._SPARE_NUMBERS", 100)  # so that they run out
    scenario = wb.workloads.batch_cluster(
        {"small": {"count": 130, "cpu": 16}}, 1.5, 0.003, zones=3, runtime="10s", **options
    )
    policy = wb.Policy.kubernetes().replace(qps=None)
    cached, plain = (wb.Simulation(scenario, policy, _cache=cache).run() for cache in (True, False))
    assert cached.summary["attempts"] > cached.summary["scheduled"] > 400
    assert same_tables(cached, plain)


def test_a_failure_is_not_repeated_once_there_is_a_pod_to_evict():
    # No node changes sides: n1 is short of cpu for the big pods both before and after the swap.
    swap = [create(2, pod("low", 2, nodeName="n1")), {"at": 2, "delete": {"kind": "Pod", "name": "peer"}}]
    big = [pod(name, 3, priority=5) for name in "ab"]
    scenario = wb.Scenario([node(), pod("peer", 2, nodeName="n1", priority=5), *big], swap, until=60)
    assert wb.simulate(scenario).residents.set_index("pod").end_reason["default/low"] == "preempted"


def test_stepping_and_stopping_change_no_table():
    scenario = wb.workloads.batch_cluster(nodes=2, load=1.2, hours=0.3, seed=1)
    simulation = wb.Simulation(scenario)
    for _ in range(40):
        assert simulation.step()
    simulation.run(until=500)
    assert same_tables(simulation.run(), wb.simulate(scenario))


def test_recording_pods_alone_keeps_their_rows():
    scenario = wb.workloads.batch_cluster(nodes=2, load=1.2, hours=0.3, seed=1)
    brief, full = wb.simulate(scenario, record="pods"), wb.simulate(scenario)
    assert brief.pods.equals(full.pods)
    assert (len(brief.attempts), len(brief.moves)) == (0, 0)


def test_only_the_seed_breaks_ties():
    scenario = wb.workloads.batch_cluster(nodes=8, hours=0.02)
    first, again, other = (wb.simulate(scenario, seed=seed).pods.node.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_two_processes_with_different_hash_seeds_write_the_same_bytes(tmp_path):
    options = {"priorities": {0: 3, 9: 1}, "preempt": True, "zones": 2, "spec": spread("batch"), "node_churn": "5m"}
    wb.workloads.batch_cluster(nodes=4, load=1.2, hours=0.2, **options).save(tmp_path / "in.yaml")
    written = []
    for hashing in ("1", "2"):
        command = [sys.executable, "-m", "workbench", "run", "in.yaml", "--out", hashing]
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": hashing}, check=True, capture_output=True
        )
        written.append({path.name: path.read_bytes() for path in (tmp_path / hashing).iterdir()})
    assert written[0].keys() >= {"run.json", "pods.parquet", "attempts.parquet", "workloads.parquet"}
    assert written[0] == written[1]
