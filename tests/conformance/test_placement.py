"""`explain` gives what the real kube-scheduler of each release gave for each pending pod of the recorded clusters."""

import json
from functools import cache
from pathlib import Path

import pytest
from notebook_builders import workbench

import workbench as wb

CASES = Path(__file__).with_name("placement")
NAMES = sorted(file.parent.name for file in CASES.glob("*/expected.json"))
DEVICES = {file.parent: json.loads(file.read_text()) for file in sorted(CASES.parent.glob("devices/*/expected.json"))}
OLDER = {
    f"{file.parent.name}@{file.stem.removeprefix('expected-')}": json.loads(file.read_text())
    for file in sorted(CASES.glob("*/expected-*.json"))
} | {
    f"{name}@{file.stem}": probes
    for file in sorted(CASES.with_name("more_placement").glob("*.json"))
    for name, probes in json.loads(file.read_text()).items()
}
# 1.25 scores an image by the order in which it heard of the nodes, and a restarted scheduler lists them in any order.
NODE_ORDER = {"scoring-2@1.25": [f"node-{number:02}" for number in (9, 1, 2, 10, 7, 8, 4, 5, 6, 3, 11, 12)]}


def recorded(name):
    return json.loads((CASES / name / "expected.json").read_text())


@cache
def cluster(name):
    return wb.read(CASES / name / "input.yaml")


def explain(name, policy=None, release="1.34"):
    config = CASES / name / "config.yaml"
    policy = policy or wb.Policy.kubernetes(release, config=config if config.exists() else None)
    scenario = cluster(name)
    if order := NODE_ORDER.get(f"{name}@{release}"):
        places = {node: place for place, node in enumerate(order)}
        scenario = wb.Scenario(sorted(scenario.objects, key=lambda each: places.get(each["metadata"]["name"], 99)))
    return wb.explain(scenario, policy).to_list()


def comparable(probe, scores):
    """The order of names means nothing, and a score of 0 is the same as none."""
    return {
        "feasible": sorted(probe.get("feasible", [])),
        "scores": {(node, plugin): score for node, plugin, score in scores if score != 0},
        "message": probe.get("message"),
        "nominated": probe.get("nominated"),
        "victims": sorted(probe.get("victims", [])),
    }


def assert_as_recorded(name, answers, probes=None):
    probes = probes or recorded(name)
    assert sorted(answer["pod"] for answer in answers) == sorted(probes)
    for answer in answers:
        probe = probes[answer["pod"]]
        columns = probe.get("scores", {})
        real, model = [], []
        if columns is not None:
            for plugin, column in columns.items():
                real += [(node, plugin, score) for node, score in zip(probe["feasible"], column, strict=True)]
            for node, row in answer["scores"].items():
                model += [(node, plugin, score) for plugin, score in row.items()]
        assert comparable(answer, model) == comparable(probe, real), answer["pod"]


@pytest.mark.filterwarnings("ignore:a claim is bound to a PersistentVolume that is not in the input")
@pytest.mark.parametrize("name", NAMES)
def test_pods_are_judged_as_the_real_scheduler_judged_them(name):
    assert_as_recorded(name, explain(name))


@pytest.mark.filterwarnings("ignore:a claim is bound to a PersistentVolume that is not in the input")
@pytest.mark.filterwarnings("ignore:spec.* is left out, since the switch")
@pytest.mark.parametrize("case", OLDER)
def test_pods_are_judged_as_an_older_release_judged_them(case):
    name, release = case.split("@")
    assert_as_recorded(name, explain(name, release=release), OLDER[case])


@pytest.mark.parametrize("case", DEVICES, ids=lambda case: case.name)
def test_claims_get_the_devices_that_the_real_scheduler_gave_them(case):
    answers = wb.explain(wb.read(case / "input.yaml")).to_list()
    assert_as_recorded(case.name, answers, DEVICES[case])
    for answer in answers:
        probe = DEVICES[case][answer["pod"]]
        for node, reason in probe.get("refused", {}).items():
            assert answer["refused"][node]["reason"] == reason, (answer["pod"], node)
        for node, devices in probe.get("devices", {}).items():
            assert answer["devices"].get(node, {}) == devices, (answer["pod"], node)


def test_the_command_judges_them_so_too():
    case = CASES / "scoring-2"
    done = workbench("explain", case / "input.yaml", "--config", case / "config.yaml", "--json")
    assert done.returncode == 0, done.stderr
    assert_as_recorded(case.name, json.loads(done.stdout))


def test_every_probe_that_the_readme_counts_is_here():
    assert sum(len(recorded(name)) for name in NAMES) == 553
    assert sum(len(json.loads(file.read_text())) for file in CASES.glob("*/expected-*.json")) == 322
    assert sum(map(len, DEVICES.values())) == 160


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("ports-1", lambda policy: policy.without_plugin("NodePorts")),
        ("images-1", lambda policy: policy.with_plugin("ImageLocality", weight=2)),
        ("preemption-4", lambda policy: policy.without_plugin("DefaultPreemption")),
    ],
)
def test_a_wrong_plugin_is_noticed(name, spoil):
    answers = explain(name, spoil(wb.Policy.kubernetes("1.34")))
    with pytest.raises(AssertionError):
        assert_as_recorded(name, answers)
