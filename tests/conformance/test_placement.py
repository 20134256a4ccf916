"""`explain` gives what kube-scheduler 1.34.3 gave for each pending pod of the recorded clusters."""

import json
from pathlib import Path

import pytest
from notebook_builders import workbench

import workbench as wb

CASES = Path(__file__).with_name("placement")
NAMES = sorted(file.parent.name for file in CASES.glob("*/expected.json"))


def recorded(name):
    return json.loads((CASES / name / "expected.json").read_text())


def explain(name, policy=None):
    config = CASES / name / "config.yaml"
    policy = policy or wb.Policy.kubernetes("1.34", config=config if config.exists() else None)
    return wb.explain(wb.read(CASES / name / "input.yaml"), policy).to_list()


def comparable(probe, scores):
    """The order of names means nothing, and a score of 0 is the same as none."""
    return {
        "feasible": sorted(probe.get("feasible", [])),
        "scores": {(node, plugin): score for node, plugin, score in scores if score != 0},
        "message": probe.get("message"),
        "nominated": probe.get("nominated"),
        "victims": sorted(probe.get("victims", [])),
    }


def assert_as_recorded(name, answers):
    probes = recorded(name)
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


def test_the_command_judges_them_so_too():
    case = CASES / "scoring-2"
    done = workbench("explain", case / "input.yaml", "--config", case / "config.yaml", "--json")
    assert done.returncode == 0, done.stderr
    assert_as_recorded(case.name, json.loads(done.stdout))


def test_every_probe_that_the_readme_counts_is_here():
    assert sum(len(recorded(name)) for name in NAMES) == 553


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
