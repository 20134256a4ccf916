"""The presets as wholes, and the release that a dump is judged by."""

import json
import warnings

import pytest
from builders import node, pod
from notebook_builders import workbench
from random_clusters import random_scenario

import workbench as wb

RELEASES = ["1.20", "1.25", *(f"1.{minor}" for minor in range(29, 38))]


def dump(*versions):
    nodes = [node(f"n{number}", taints=[{"key": "gpu", "effect": "NoSchedule"}]) for number in range(len(versions))]
    for each, version in zip(nodes, versions, strict=True):
        each["status"]["nodeInfo"] = {"kubeletVersion": version}
    return wb.Scenario([*nodes, pod()])


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=wb.ModelWarning):
        return wb.simulate(*arguments, **options)


@pytest.mark.parametrize(("seed", "release"), list(enumerate(RELEASES)))
def test_a_preset_is_nothing_but_its_switches_and_caching_changes_nothing_under_it(seed, release):
    scenario = random_scenario(seed)
    rebuilt = wb.Policy.kubernetes("1.34").replace(**wb.Policy.kubernetes(release).switches)
    preset = quietly(scenario, release)
    with warnings.catch_warnings(action="ignore", category=wb.ModelWarning):
        plain = wb.Simulation(scenario, rebuilt, _cache=False).run()
    assert preset.attempts.equals(plain.attempts)
    assert preset.moves.equals(plain.moves)


@pytest.mark.parametrize("release", ["1.35", "1.36", "1.37"])
def test_a_run_under_a_release_without_a_binary_says_so(release):
    with pytest.warns(wb.ModelWarning, match=f"{release} rests on its source alone"):
        run = wb.simulate(wb.Scenario([node(), pod()]), release)
    assert "source alone" in run.info["warnings"][0]


@pytest.mark.parametrize(
    ("versions", "release", "said"),
    [
        (["v1.31.4-eks-aeac579"], "1.31", "report Kubernetes 1.31, so 1.31 is used"),
        (["v1.30.9+k3s1", "v1.32.1-gke.1200003", "fake"], "1.32", "1.30 and 1.32, so 1.32 is used"),
        (["v1.28.3"], "1.29", "1.28, which has no preset, so 1.29 is used"),
        (["v1.26.15"], "1.29", "so 1.29 is used"),
        (["1.9.11"], "1.20", "so 1.20 is used"),
    ],
)
def test_a_dump_is_judged_by_the_newest_release_that_its_nodes_report(versions, release, said):
    with pytest.warns(wb.ModelWarning, match=said):
        assert wb.simulate(dump(*versions)).info["policy"]["release"] == release
    with pytest.warns(wb.ModelWarning, match=said):
        assert "{gpu: }" in wb.explain(dump(*versions))["a"].message


@pytest.mark.parametrize("version", ["v1.34.1", "kwok-v0.5.1", "", None, 7])
def test_nodes_that_report_the_default_or_no_release_get_the_default(version):
    assert wb.simulate(dump(version)).info["policy"]["release"] == "1.34"


@pytest.mark.parametrize("policy", ["1.34", wb.Policy.kubernetes()])
def test_a_named_release_goes_before_that_of_the_nodes(policy):
    assert "taint(s)" in wb.explain(dump("v1.31.4"), policy)["a"].message


def test_a_release_after_the_last_preset_gets_the_last():
    assert wb.Policy.for_scenario(dump("v1.40.0")).release == "1.37"


def test_a_configuration_of_ones_own_keeps_the_release_of_the_nodes():
    policy = wb.Policy.for_scenario(dump("v1.31.4"), config={"podMaxBackoffSeconds": 20})
    assert repr(policy) == "Policy(1.31, max_backoff=20s)"


def test_the_commands_follow_the_nodes_unless_told_otherwise(tmp_path):
    dump("v1.31.4").save(tmp_path / "dump.yaml")
    own = workbench("explain", tmp_path / "dump.yaml", "--json")
    assert "so 1.31 is used" in own.stderr
    assert "{gpu: }" in json.loads(own.stdout)[0]["message"]
    named = workbench("explain", tmp_path / "dump.yaml", "--json", "--kubernetes", "1.34")
    assert "taint(s)" in json.loads(named.stdout)[0]["message"]


def test_the_search_for_missed_wake_ups_follows_the_nodes_of_its_examples():
    assert "NodeTaintChange" in set(wb.check_hints(examples=dump("v1.31.4"), scenarios=30).wakeups.event)
    said = str(wb.check_hints(examples=dump("v1.36.1"), scenarios=1))
    assert "so 1.36 is used" in said
    assert "1.36 rests on its source alone" in said


def test_a_gate_of_placement_is_a_switch_where_the_binary_has_it():
    policy = wb.Policy.kubernetes("1.33", feature_gates="PodLevelResources=true")
    assert (policy.switches["pod_level_resources"], policy.unreal()) == (True, [])
    assert policy.flags() == ["--feature-gates=PodLevelResources=true"]
    with pytest.raises(wb.InputError, match=r"SidecarContainers is locked on in 1.33"):
        wb.Policy.kubernetes("1.33", feature_gates="SidecarContainers=false")
    with pytest.raises(wb.InputError, match=r"does not exist in 1.34"):
        wb.Policy.kubernetes(feature_gates="TaintTolerationComparisonOperators=true")


def test_resources_that_an_extender_accounts_for_are_ignored_by_the_fit_plugin():
    managed = [{"name": "example.com/a", "ignoredByScheduler": True}, {"name": "example.com/b"}]
    with pytest.warns(wb.ModelWarning, match="extenders"):
        policy = wb.Policy.kubernetes(config={"extenders": [{"managedResources": managed}]})
    packing = policy.with_plugin("NodeResourcesFit", args={"scoringStrategy": {"type": "MostAllocated"}})
    scenario = wb.Scenario([node(), *(pod(name, requests={f"example.com/{name}": 1}) for name in "ab")])
    for each in policy, packing:
        assert [answer.feasible for answer in wb.explain(scenario, each).values()] == [["n1"], []]


def test_a_fork_keeps_the_api_server_of_its_run():
    simulation = wb.Simulation(wb.Scenario([node(), pod()]))
    assert simulation.fork("1.25").run().info["policy"]["switches"]["sidecars"]
    with pytest.raises(wb.InputError, match="API server's sidecars"):
        simulation.fork(wb.Policy.kubernetes().replace(sidecars=False))
