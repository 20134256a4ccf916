"""Each preset tries and binds pods when the real scheduler of its release did."""

import json
from pathlib import Path

import pandas as pd
import pytest
from notebook_builders import workbench

import workbench as wb

CASES = Path(__file__).with_name("timelines")
RECORDED = {
    f"{file.parent.name}@{release}": recording
    for file in sorted(CASES.glob("*/expected.json"))
    for release, recording in json.loads(file.read_text()).items()
}
TOLERANCE = 0.2  # seconds


def simulate(case, seed=0, **switches):
    name, release = case.split("@")
    config = CASES / name / "config.yaml"
    options = dict(option.split("=", 1) for option in RECORDED[case].get("options", []))
    gates = options.pop("--feature-gates", None)
    if max_stay := options.pop("--pod-max-in-unschedulable-pods-duration", None):
        switches = {"max_stay": max_stay} | switches
    controllers = options.pop("--controllers", "none")
    assert not options
    policy = wb.Policy.kubernetes(release, config=config if config.exists() else None, feature_gates=gates)
    scenario = wb.read(CASES / name / "scenario.yaml")
    return wb.simulate(scenario, policy.replace(**switches), seed, controllers=controllers)


def is_on_time(time, *expected):
    return any(abs(time - each) <= TOLERANCE for each in expected)


def follows(attempts, recorded):
    """Whether the attempts are the recorded ones, with or without each that is optional."""
    matched = {0}  # for each way to read the recording so far, how many attempts it accounts for
    for real in recorded:
        further = set()
        for index in matched - {len(attempts)}:
            times = [real["time"]] if "time" in real else [attempts[index - 1].time + gap for gap in real["gaps"]]
            if attempts[index].result == real["result"] and is_on_time(attempts[index].time, *times):
                further.add(index + 1)
        matched = matched | further if real.get("optional") else further
    return len(attempts) in matched


def assert_pod(pod, attempts, real):
    assert follows(attempts, real["attempts"]), f"{pod.pod}: {attempts} is not {real['attempts']}"
    fewest, most = real["count"]
    assert fewest <= len(attempts) == pod.attempts <= most, pod.pod
    assert pd.isna(pod.bound) if real["bound"] is None else is_on_time(pod.bound, real["bound"]), pod.pod
    assert real["node"] in (None, pod.node), pod.pod


def totals(run):
    waits = (run.pods.bound - run.pods.created).dropna()
    return {
        "scheduled": len(waits),
        "attempts": len(run.attempts),
        "wait_mean": waits.mean(),
        "wait_median": waits.median(),
        "wait_p95": waits.quantile(0.95),
    }


def assert_as_recorded(case, run):
    real = RECORDED[case]
    if "totals" in real:
        for name, total in totals(run).items():
            low, high = real["totals"][name]["accept"]
            assert low <= total <= high, name
        return
    assert sorted(run.pods.pod) == sorted(real["pods"])
    attempts = list(run.attempts[["pod", "time", "result"]].itertuples(index=False, name="Attempt"))
    assert {each.pod for each in attempts} <= real["pods"].keys()
    for pod in run.pods.itertuples():
        assert_pod(pod, [each for each in attempts if each.pod == pod.pod], real["pods"][pod.pod])
    for order in real.get("order", []):
        tried = [each.pod for each in attempts if each.time >= order["from"] and each.pod in order["pods"]]
        assert list(dict.fromkeys(tried)) == order["pods"]


@pytest.mark.parametrize("case", RECORDED)
def test_pods_are_tried_when_the_real_scheduler_tried_them(case):
    assert_as_recorded(case, simulate(case))


@pytest.mark.parametrize("case", ["contended@1.25", "contended@1.34"])
def test_under_contention_the_mean_over_seeds_is_within_a_tenth_of_the_real_runs(case):
    means = pd.DataFrame(totals(simulate(case, seed)) for seed in range(10)).mean()
    for name in ("attempts", "wait_median", "wait_p95"):
        real = RECORDED[case]["totals"][name]["runs"]
        assert 0.9 * min(real) <= means[name] <= 1.1 * max(real), name


def test_the_command_takes_the_real_schedulers_flags(tmp_path):
    case = "flush-short@1.30"
    options = ["--kubernetes", "1.30", "--controllers", "none", *RECORDED[case]["options"]]
    done = workbench("run", CASES / "flush-short/scenario.yaml", *options, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert_as_recorded(case, wb.load(tmp_path))


def test_every_timeline_that_the_readme_counts_is_here():
    assert len(RECORDED) == 113


@pytest.mark.parametrize(
    ("case", "switches"),
    [
        ("backoff-growth@1.32", {"max_backoff": "8s"}),
        ("backoff-edges@1.34", {"pop_from_backoff": False}),
        ("flush-short@1.34", {"flush_period": "29.7s"}),
        ("node-events@1.30", {"pre_check": False}),
        ("pod-events@1.25", {"filter_events": False}),
        ("pod-update@1.30", {"own_update": "active"}),
        ("fairness@1.34", {"requeue_timestamp": False}),
        ("qps-binds@1.34", {"qps": None}),
        ("contended@1.34", {"pop_from_backoff": False}),
    ],
    ids=lambda value: value if isinstance(value, str) else ",".join(value),
)
def test_a_wrong_switch_is_noticed(case, switches):
    run = simulate(case, **switches)
    with pytest.raises(AssertionError):
        assert_as_recorded(case, run)
