import json
import socket
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from builders import create, delete, node, pod

import workbench as wb
from workbench.analysis.pods import ALL
from workbench.studies.tuning.design import design
from workbench.studies.tuning.goal import Goal
from workbench.studies.tuning.knobs import Knobs
from workbench.studies.tuning.trial import Trial

DEFAULT = wb.Policy.kubernetes("1.34")
GOAL = Goal("wait_p95", {"attempts": 1}, "wait_mean", 0.05, 0.05)
SLOW_CLIENT = DEFAULT.replace(qps=2, burst=1)
TODAYS_CONFIG = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "leaderElection": {"leaderElect": False},
    "clientConnection": {"qps": 2, "burst": 1, "contentType": "application/json"},
    "profiles": [
        {
            "schedulerName": "default-scheduler",
            "pluginConfig": [
                {
                    "name": "NodeResourcesFit",
                    "args": {
                        "ignoredResources": ["example.com/dongle"],
                        "scoringStrategy": {"type": "LeastAllocated", "resources": [{"name": "cpu", "weight": 3}]},
                    },
                }
            ],
        },
        {"schedulerName": "unscored", "plugins": {"score": {"disabled": [{"name": "*"}]}}},
    ],
}


def arrivals(times, runtime=1):
    events = [create(at, pod(f"p{i}", runtime=runtime)) for i, at in enumerate(times)]
    return wb.Scenario([node(cpu=100)], events)


def two_bursts():
    return arrivals([1] * 20 + [100] * 20)


def tune(workload, policy=DEFAULT, **options):
    return wb.tune(workload, policy, **{"budget": 80, "parallel": False} | options)


@pytest.fixture(scope="module")
def throttled():
    return tune(two_bursts(), SLOW_CLIENT)


def test_a_throttled_scheduler_gets_one_knob_and_no_passengers(throttled):
    assert throttled.improved
    assert list(throttled.changes) in (["qps"], ["burst"])
    assert throttled.policy.unreal() == []
    assert throttled.held_out == "span"
    assert "from 100 s on" in str(throttled)
    assert "not other days" in str(throttled)
    goal = throttled.confirmation.iloc[0]
    assert goal.today == pytest.approx(9, abs=0.1)  # the 19th of 20 pods, at two a second
    assert goal.ratio_high < 0.1
    assert throttled.simulations <= 80


def test_the_mildest_value_that_gives_the_gain_is_chosen():
    assert tune(two_bursts(), SLOW_CLIENT, knobs={"burst": [5, 25, 50, 1000]}).changes == {"burst": 25}


def test_a_knob_that_matters_only_beside_another_is_found():
    # A saturated scheduler never pops from backoff, until a longer backoff gives it the time.
    def workload(seed):
        return wb.workloads.batch_cluster(
            nodes=1, sizes={1: 1}, runtime="30s", load=0.5, hours=0.1, backlog=20, seed=seed
        )

    knobs = {"max_backoff": ["120s"], "pop_from_backoff": [False]}
    aim = {"goal": "attempts", "limits": {}, "protect": None}
    result = tune(workload, DEFAULT.replace(cycle="1s"), **aim, knobs=knobs, budget=320)
    assert result.changes == {"max_backoff": "120s", "pop_from_backoff": False}


@pytest.mark.parametrize(
    ("attempts", "kept"),
    [([3603, 3598, 3601], True), ([3601, 3601, 3601], False), ([3900, 3400, 3700], False)],
    ids=["by a hair, and by chance", "by a hair, but surely", "by chance, but by much"],
)
def test_a_limit_that_is_passed(attempts, kept):
    def outcome(count):
        return {("attempts", ALL): count, ("bound", ALL): 10}

    assert (not GOAL.breaches([(outcome(each), outcome(3600)) for each in attempts])) == kept


def test_a_saturated_scheduler_is_cured_though_its_attempts_sit_on_the_limit():
    def workload(seed):
        return wb.workload("backlog", seed=seed, nodes=6, runtime="1m", hours=0.15, backlog=200)

    result = tune(workload, DEFAULT.replace(cycle="100ms"), warmup="3m", knobs=["max_backoff"], seed=2)
    assert result.changes == {"max_backoff": "30s"}


def test_no_trial_beats_a_point_of_the_front(throttled):
    trials = throttled.trials
    assert trials.setting[0] == "today"
    assert throttled.front.wait_p95.tolist() == [trials.wait_p95.min()]  # all settings make the same attempts


@pytest.mark.slow
def test_the_same_seed_gives_the_same_answer_on_any_number_of_cores(throttled):
    again = tune(two_bursts(), SLOW_CLIENT, parallel=True)
    assert str(again) == str(throttled)
    pd.testing.assert_frame_equal(again.trials, throttled.trials)


def test_a_gain_that_the_later_span_does_not_repeat_is_not_handed_out():
    result = tune(arrivals([1] * 20 + list(range(100, 200, 5))), SLOW_CLIENT, knobs=["qps"])
    assert (result.candidate.keys(), result.improved, result.changes) == ({"qps"}, False, {})
    assert wb.Policy.kubernetes(config=result.config()) == SLOW_CLIENT
    assert "failed the held-out check" in str(result)
    assert result.confirmation.verdict[0] == "no effect"


def test_the_held_out_test_is_a_table_with_units_and_verdicts(throttled):
    assert throttled.confirmation.verdict.tolist()[:2] == ["effect", "no effect"]
    assert throttled.summary().change["95th-percentile wait (s)"].startswith("-")
    assert "95th-percentile wait (s) &" in throttled.summary().to_latex()


def test_the_search_sees_no_pod_of_the_later_span():
    seen = []

    def worst(pods):
        seen.append(set(pods.created))
        return pods.wait.max()

    assert tune(two_bursts(), SLOW_CLIENT, goal=worst, knobs=["qps"]).improved
    first_look, *search = seen[:-10]
    assert first_look == {1, 100}
    assert set().union(*search) == {1}
    assert set().union(*seen[-10:]) == {100}


@pytest.mark.slow
def test_noise_alone_makes_no_winner():
    # Any change to the waits draws this goal afresh, so no setting is better than another.
    def noise(pods):
        return 1 + hash(round(pods.wait.sum() * 1e6)) * 2654435761 % 1009 / 100

    def workload(seed):
        return wb.workloads.batch_cluster(nodes=1, sizes={8: 1, 16: 1}, runtime="5s", load=1.5, hours=0.01, seed=seed)

    knobs = ["initial_backoff", "max_backoff", "pop_from_backoff"]
    options = {"goal": noise, "limits": {}, "protect": None, "knobs": knobs, "budget": 60}
    results = [tune(workload, seed=seed, **options) for seed in range(3)]
    assert any(result.candidate for result in results)  # luck did favour a setting in the search
    assert [(each.improved, each.policy, each.held_out) for each in results] == [(False, DEFAULT, "seeds")] * 3


def test_pods_that_all_arrive_at_time_0_are_tuned_with_a_warning_that_nothing_was_held_out():
    result = tune(wb.Scenario([node(cpu=100), *(pod(f"p{i}") for i in range(50))]), SLOW_CLIENT, knobs=["qps"])
    assert (result.improved, result.held_out) == (True, "ties")
    assert "no span of time could be held out" in str(result)


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (arrivals(range(50)), "Nothing waits"),
        (wb.Scenario([node()]), "No pod is ever pending"),
        (wb.Scenario([node(), pod(cpu=64)]), "No pod is ever bound"),
        (arrivals([*range(100), 200, 200, 200]), "make wait_mean or wait_max the goal"),
        (arrivals([*range(40), *[100] * 30]), "for the earlier half of the pods"),
    ],
)
def test_with_nothing_to_gain_it_says_why_and_writes_todays_settings(scenario, words, tmp_path):
    result = tune(scenario, SLOW_CLIENT)
    result.save(tmp_path)
    assert "Keep today's settings" in str(result)
    assert words in str(result)
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert config["clientConnection"].pop("kubeconfig") == "/etc/kubernetes/scheduler.conf"
    assert config == SLOW_CLIENT.to_config()


def outcome(p95, attempts=100, bound=100, large=10):
    return {("wait_p95", ALL): p95, ("attempts", ALL): attempts, ("bound", ALL): bound, ("wait_mean", "large"): large}


@pytest.mark.parametrize(
    ("ours", "met"),
    [
        (outcome(5), True),
        (outcome(9.9), False),
        (outcome(5, attempts=101), False),
        (outcome(5, large=12), False),
        (outcome(5, bound=96), False),
    ],
)
def test_a_shorter_wait_may_not_be_bought_with_attempts_or_other_pods(ours, met):
    assert GOAL.met([(ours, outcome(10))]) is met


def test_a_pod_that_gives_up_unbound_does_not_shorten_the_waits():
    objects = [node(cpu=1), pod("first", runtime=10), pod("second", runtime=10)]
    trial = Trial(wb.Scenario(objects, [delete(1, "Pod", "second")], until=60), GOAL, None, "all")
    assert trial((DEFAULT, 0))["wait_max", ALL] == 60


def test_pods_that_fit_nowhere_do_not_hide_the_others_waits():
    scenario = two_bursts().extend([pod(f"huge{i}", cpu=500) for i in range(10)], until=200)
    plan = design(Trial(scenario, GOAL, None, "all"), Knobs(SLOW_CLIENT), None, 0)
    assert plan.today["wait_max", ALL] < 20
    assert plan.notes[0].startswith("10 of 50 pods")


def test_each_release_offers_only_what_its_binary_has():
    offered = {name: set(Knobs(wb.Policy.kubernetes(name)).levels) for name in ("1.20", "1.30", "1.32", "1.34")}
    assert offered["1.20"] == {"initial_backoff", "max_backoff", "qps", "burst", "percentage_of_nodes_to_score"}
    assert offered["1.32"] - offered["1.30"] == {"queueing_hints", "async_preemption"}
    assert offered["1.34"] ^ offered["1.32"] == {"queueing_hints", "pop_from_backoff"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"goal": "wait_p59"}, "goal: there is no measure"),
        ({"goal": "utilisation_gpu"}, "has no value on this workload"),
        ({"limits": {"attempts": -1}}, "limits: attempts"),
        ({"knobs": ["max_backof"]}, "did you mean 'max_backoff'"),
        ({"knobs": ["queueing_hints"]}, "cannot be tuned"),
        ({"knobs": {"max_backoff": ["1.5s"]}}, "no real 1.34 scheduler accepts"),
        ({"knobs": {"max_backoff": ["10s"]}}, "no value to try"),
        ({"by": "tennant"}, "by: no pod has"),
        ({"budget": 10}, "budget: these knobs need"),
        ({"warmup": "1h"}, "warmup: no pod arrives"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_by_name(options, words):
    with pytest.raises(wb.InputError, match=words):
        tune(two_bursts(), SLOW_CLIENT, **options)


def every_knob_moved():
    knobs = Knobs(wb.Policy.kubernetes("1.34", config=TODAYS_CONFIG))
    return knobs.policy(knobs.setting({name: levels[-1] for name, levels in knobs.levels.items()}))


def test_scoring_changes_keep_the_rest_of_todays_profiles():
    scored, unscored = every_knob_moved().to_config()["profiles"]
    assert scored["pluginConfig"][0]["args"] == {
        "ignoredResources": ["example.com/dongle"],
        "scoringStrategy": {"type": "MostAllocated", "resources": [{"name": "cpu", "weight": 3}]},
    }
    assert unscored == TODAYS_CONFIG["profiles"][1]


@pytest.fixture
def closed_port():
    """A port of our own that refuses every call."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tune")
    two_bursts().save(folder / "bursts.yaml")
    (folder / "today.yaml").write_text(yaml.safe_dump(TODAYS_CONFIG))
    command = "tune bursts.yaml --config today.yaml --feature-gates SchedulerAsyncPreemption=false --out out"
    command += " --goal wait_mean --limit attempts=1.5 --by namespace --knob qps=4,40 --knob max_stay,scoring"
    done = subprocess.run([sys.executable, "-m", "workbench", *command.split()], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"Change qps from 2 to 40" in done.stdout
    return folder / "out"


@pytest.mark.slow
def test_the_command_changes_one_line_of_todays_configuration(written):
    config = yaml.safe_load((written / "config.yaml").read_text())
    assert config["clientConnection"] == TODAYS_CONFIG["clientConnection"] | {"qps": 40}
    assert config["leaderElection"] == TODAYS_CONFIG["leaderElection"]
    assert wb.Policy.kubernetes(config=config) == wb.Policy.kubernetes(config=TODAYS_CONFIG).replace(qps=40)
    assert (written / "flags.txt").read_text() == "--feature-gates=SchedulerAsyncPreemption=false\n"
    record = json.loads((written / "tuning.json").read_text())
    assert (record["format"], record["changes"]) == ("workbench-tuning/1", {"qps": 40})
    assert not set(record["search_seeds"]) & set(record["held_out"]["seeds"])
    assert pd.read_parquet(written / "trials.parquet").query("candidate").setting.tolist() == ["qps=40"]
    assert (written / "front.png").read_bytes().startswith(b"\x89PNG")


def test_the_real_scheduler_accepts_the_result_and_every_knob(program, written, closed_port, tmp_path):
    binary, moved = program("kube-scheduler"), every_knob_moved()
    (tmp_path / "moved.yaml").write_text(yaml.safe_dump(moved.to_config()))

    def as_understood(config, flags):
        # It builds its profiles, writes what it understood and exits, whether or not an API server answers.
        offline = [f"--master={closed_port}", "--secure-port=0", f"--write-config-to={tmp_path / 'seen.yaml'}"]
        done = subprocess.run([binary, f"--config={config}", *flags, *offline], capture_output=True, env={}, timeout=60)
        assert done.returncode == 0, done.stderr
        return yaml.safe_load((tmp_path / "seen.yaml").read_text())

    flags = (written / "flags.txt").read_text().split()
    assert as_understood(written / "config.yaml", flags)["clientConnection"]["qps"] == 40
    assert len(moved.flags()) == 2
    assert as_understood(tmp_path / "moved.yaml", moved.flags())["podMaxBackoffSeconds"] == 120


def test_pods_that_select_no_node_do_not_hide_a_gain_for_their_like():
    stuck = [create(0.5, pod(f"stuck{i}", nodeSelector={"pool": "gone"})) for i in range(8)]
    result = tune(two_bursts().extend(events=stuck), SLOW_CLIENT, knobs=["qps"])
    assert result.improved and "8 of 48 pods are of a kind" in str(result)


def test_a_pod_that_was_not_reached_in_time_is_not_hopeless():
    pods = [pod(f"p{i}", labels={"own": str(i)}) for i in range(40)]
    result = tune(wb.Scenario([node(cpu=100), *pods], until=3), SLOW_CLIENT, knobs=["qps"])
    assert result.improved and "never bound" not in str(result)


@pytest.mark.parametrize(("place", "bound"), [({}, 1), ({"nodeName": "n1"}, 0)])
def test_each_pod_that_is_preempted_counts_as_one_less_bound(place, bound):
    scenario = wb.Scenario([node(), pod("victim", 4, runtime=100, **place)], [create(5, pod("urgent", 4, priority=1))])
    assert Trial(scenario, GOAL, None, "all")((DEFAULT, 0))["bound", ALL] == bound
