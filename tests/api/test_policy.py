import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
from builders import node, pod
from stories import RELEASES, judge

import workbench as wb
from workbench.api.policy.policy import configure

DEFAULT = wb.Policy.kubernetes()


def configured(**plugins):
    return wb.Policy.kubernetes(config={"profiles": [{"plugins": plugins}]})


def names(policy, point):
    return [plugin.name for plugin in configure(policy).profiles[0].points[point]]


def entries(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize("value", ["1m30s", 90, 90.0, timedelta(seconds=90)])
def test_a_duration_can_be_written_four_ways(value):
    assert DEFAULT.replace(max_backoff=value).switches["max_backoff"] == "90s"


@pytest.mark.parametrize(("typed", "release"), [("v1.34.3", "1.34"), (1.3, "1.30"), (1.2, "1.20")])
def test_a_release_as_people_type_it(typed, release):
    assert wb.Policy.kubernetes(typed).release == release


@pytest.mark.parametrize("release", RELEASES)
def test_a_preset_is_real_and_its_switches_read_back(release):
    policy = wb.Policy.kubernetes(release)
    assert (policy.unreal(), policy.flags(), repr(policy)) == ([], [], f"Policy({release})")
    assert DEFAULT.replace(**json.loads(json.dumps(policy.switches))).switches == policy.switches


def test_every_switch_is_documented():
    docs = Path(__file__).parents[2] / "docs"
    names = "policy.md", "releases.md", "controllers.md", "jobs.md", "kueue.md"
    page = "".join((docs / name).read_text(encoding="utf-8") for name in names)
    assert [name for name in DEFAULT.switches if f"`{name}`" not in page] == []


def test_a_gate_sets_its_group_unless_a_member_is_set_itself():
    off = DEFAULT.replace(in_flight="log").replace(queueing_hints=False).switches
    assert (off["pre_check"], off["own_update"], off["in_flight"]) == (True, "wake", "log")
    assert wb.Policy.kubernetes("1.20").replace(queueing_hints=False).switches["own_update"] == "active"


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ({"max_bakoff": 1}, "did you mean 'max_backoff'"),
        ({"max_backoff": "1 day"}, "max_backoff: '1 day' is not a duration"),
        ({"flush_period": 0}, "flush_period: expected a period above 0"),
        ({"pop_from_backoff": "false"}, "expected True or False"),
        ({"in_flight": "logs"}, "expected one of"),
        ({"qps": 0}, "qps: expected a number from 1e-6"),
    ],
)
def test_a_bad_switch_is_refused_by_name(switches, message):
    with pytest.raises(wb.InputError, match=message):
        DEFAULT.replace(**switches)


@pytest.mark.parametrize(
    ("release", "switches", "unreal"),
    [
        ("1.34", {"max_backoff": 60, "pop_from_backoff": False, "max_stay": 10, "qps": None, "cycle": "2ms"}, []),
        ("1.34", {"initial_backoff": 0.5}, ["initial_backoff"]),
        ("1.34", {"queueing_hints": False}, ["queueing_hints"]),
        ("1.34", {"flush_period": 5}, ["flush_period"]),
        ("1.32", {"queueing_hints": False, "pop_from_backoff": True}, ["pop_from_backoff"]),
        ("1.20", {"max_stay": 10}, ["max_stay"]),
    ],
)
def test_what_a_real_binary_cannot_express(release, switches, unreal):
    assert wb.Policy.kubernetes(release).replace(**switches).unreal() == unreal


def test_a_policy_survives_the_trip_through_a_configuration_and_flags():
    policy = DEFAULT.replace(
        max_backoff=60, qps=None, pop_from_backoff=False, max_stay="90s", percentage_of_nodes_to_score=7
    )
    policy = policy.with_plugin("NodeResourcesFit", weight=5, args={"scoringStrategy": {"type": "MostAllocated"}})
    policy = policy.without_plugin("ImageLocality")
    gates, stay = (flag.split("=", 1)[1] for flag in policy.flags())
    back = wb.Policy.kubernetes(config=json.loads(json.dumps(policy.to_config())), feature_gates=gates).replace(
        max_stay=stay
    )
    assert back.describe() == policy.describe()
    assert configure(back).profiles[0].weights["NodeResourcesFit"] == 5


def test_naming_a_default_plugin_moves_it_to_the_front_and_resets_its_weight():
    policy = configured(filter={"enabled": entries("NodePorts")}, multiPoint={"enabled": entries("TaintToleration")})
    assert names(policy, "filter")[:2] == ["NodePorts", "NodeUnschedulable"]
    assert configure(policy).profiles[0].weights["TaintToleration"] == 1


def test_a_star_disables_a_whole_point():
    assert names(configured(score={"disabled": entries("*"), "enabled": entries("ImageLocality")}), "score") == [
        "ImageLocality"
    ]


def test_each_pod_goes_by_the_profile_of_its_scheduler_name():
    packing = [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}]
    profiles = [{"schedulerName": "default-scheduler"}, {"schedulerName": "packer", "pluginConfig": packing}]
    policy = wb.Policy.kubernetes(config={"profiles": profiles}).without_plugin("NodeResourcesBalancedAllocation")
    objects = [node(), node("n2"), pod("r", nodeName="n1"), pod("a"), pod("b", schedulerName="packer")]
    assert [judge(objects, policy, name).verdict[:10] for name in "ab"] == ["goes to n2", "goes to n1"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"podMaxBackoffSecond": 3}, "did you mean 'podMaxBackoffSeconds'"),
        ({"podInitialBackoffSeconds": 20}, "podMaxBackoffSeconds: must be at least"),
        (
            {"profiles": [{"plugins": {"score": {"enabled": entries("Coscheduling")}}}]},
            "score.enabled[0].name: there is no plugin",
        ),
        ({"profiles": [{"plugins": {"score": {"disabled": entries("ImageLocalty")}}}]}, "did you mean 'ImageLocality'"),
        ({"profiles": [{"plugins": {"score": {"enabled": entries("NodePorts")}}}]}, "NodePorts has no score step"),
        ({"profiles": [{"plugins": {"preFilter": {"disabled": entries("*")}}}]}, "fails without its preFilter"),
        ({"profiles": [{"plugins": {"multiPoint": {"disabled": entries("*")}}}]}, "plugins.queueSort"),
        (
            {
                "profiles": [
                    {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "Most"}}}]}
                ]
            },
            "args.scoringStrategy.type",
        ),
    ],
)
def test_a_bad_configuration_is_refused_by_field(config, message):
    with pytest.raises(wb.InputError, match=re.escape(message)):
        wb.Policy.kubernetes(config=config)


def test_what_is_not_modelled_gets_a_warning():
    with pytest.warns(wb.ModelWarning, match="extenders are not modelled"):
        wb.Policy.kubernetes(config={"extenders": [{"urlPrefix": "x"}]})
    with pytest.warns(wb.ModelWarning, match="SchedulerAsyncAPICalls is not modelled"):
        wb.Policy.kubernetes(feature_gates="SchedulerAsyncAPICalls=true")
    with pytest.warns(wb.ModelWarning, match="scenario's KubeSchedulerConfiguration is not used"):
        wb.simulate(wb.Scenario(config={"podMaxBackoffSeconds": 60}), DEFAULT)


@pytest.mark.parametrize(
    ("release", "gates", "message"),
    [
        ("1.34", "SchedulerQueueingHints=false", "locked on in 1.34"),
        ("1.32", "SchedulerPopFromBackoffQ=true", "does not exist in 1.32"),
        ("1.34", "SchedulerPopFromBackoff=false", "did you mean"),
        ("1.34", "SchedulerPopFromBackoffQ", "needs =true or =false"),
    ],
)
def test_a_gate_that_the_binary_refuses_is_refused(release, gates, message):
    with pytest.raises(wb.InputError, match=message):
        wb.Policy.kubernetes(release, feature_gates=gates)


def test_user_code_is_stored_by_name_and_hash():
    one, other = (
        wb.per_node("Mine", filter=lambda pod, node: True),
        wb.per_node("Mine", filter=lambda pod, node: False),
    )
    first, second = (DEFAULT.with_plugin(each).describe()["plugins"][0] for each in (one, other))
    assert first["name"] == second["name"] == "Mine"
    assert first["source_sha256"] != second["source_sha256"]


@pytest.mark.parametrize(
    ("plugin", "args", "message"),
    [
        ("NodeResourcesFit", {"scoringStrategy": {"resources": [{"name": "cpu"}]}}, "scoringStrategy.type"),
        ("NodeResourcesFit", {"ignoredResourceGroups": ["example.com/dongle"]}, "before the /"),
        ("NodeResourcesBalancedAllocation", {"resources": [{"name": "cpu", "weight": 2}]}, "with weight 1"),
        ("NodeResourcesBalancedAllocation", {"resources": [{"name": "cpu"}] * 2}, "listed once"),
    ],
)
def test_arguments_that_the_real_scheduler_refuses_are_refused(plugin, args, message):
    with pytest.raises(wb.InputError, match=message):
        wb.Policy.kubernetes().with_plugin(plugin, args=args)


def test_a_profile_that_1_20_cannot_read_is_unreal():
    policy = wb.Policy.kubernetes("1.20").without_plugin("ImageLocality")
    assert policy.unreal() == ["multiPoint"]
    with pytest.warns(wb.ModelWarning, match="multiPoint"):
        assert "multiPoint" not in str(policy.to_config())


@pytest.mark.parametrize(("tie_break", "chosen"), [("first", "n10"), (lambda pod, tied: tied[len(tied) - 1], "n3")])
def test_a_tie_goes_by_name_or_by_a_function(tie_break, chosen):
    scenario = wb.Scenario([node("n2"), node("n10"), node("n3"), node("n0", cpu=2), pod()])
    policy = wb.Policy.kubernetes().replace(tie_break=tie_break)
    assert {wb.simulate(scenario, policy, seed).pods.node[0] for seed in range(5)} == {chosen}
    assert policy.unreal() == ["tie_break"]


def test_a_tie_break_must_name_a_tied_node():
    policy = wb.Policy.kubernetes().replace(tie_break=lambda pod, tied: "n0")
    with pytest.raises(wb.PluginError, match="one of the tied nodes"):
        wb.simulate(wb.Scenario([node("n1"), node("n2"), node("n0", cpu=2), pod()]), policy)


def test_one_call_keeps_only_the_chosen_scores_and_every_filter():
    own = [wb.per_node(name, score=lambda pod, node: 1, filter=lambda pod, node: node.name != "n3") for name in "AB"]
    policy = wb.Policy.kubernetes().with_plugin(own[0], weight=4).with_plugin(own[1])
    kept = policy.with_only_scores("TaintToleration", "A")
    assert configure(kept).profiles[0].weights == {"TaintToleration": 3, "A": 4}
    assert names(kept, "filter") == names(policy, "filter")
    real = wb.Policy.kubernetes(config=wb.Policy.kubernetes().with_only_scores("NodeResourcesFit").to_config())
    assert names(real, "score") == ["NodeResourcesFit"]
    assert configure(real.with_plugin("NodeAffinity")).profiles[0].weights == {"NodeResourcesFit": 1, "NodeAffinity": 2}
    with pytest.raises(wb.InputError, match="'NodePorts' is not among the Score plugins"):
        policy.with_only_scores("NodePorts")
