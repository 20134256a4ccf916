"""An explanation of a large backlog shares work and stays small."""

import json
import pickle

import pytest
from builders import node, pod

import workbench as wb

NODES = [node(f"n{number}", number % 5) for number in range(500)]


class Counts(wb.Plugin):
    def __init__(self, shares):
        self.shares = shares

    def cacheable(self, pod):
        return self.shares

    def filter(self, pod, state, nodes):
        return {wb.Status.unschedulable(f"asked about {pod.name}"): nodes.allocatable("cpu") == 1000}


@pytest.mark.parametrize(("shares", "asked"), [(True, "a"), (False, "b")])
def test_pods_of_one_signature_share_an_answer_only_if_every_plugin_is_cacheable(shares, asked):
    policy = wb.Policy.kubernetes().with_plugin(Counts(shares))
    explained = wb.explain(wb.Scenario([*NODES[:5], pod("a"), pod("b")]), policy)["b"]
    assert explained.pod == "default/b"
    assert explained.refused["n1"]["reason"] == f"asked about {asked}"


def test_it_keeps_a_few_bytes_for_each_pod_and_node_even_after_they_were_read():
    explanation = wb.explain(wb.Scenario([*NODES, *(pod(f"p{number}", 1 + number / 100) for number in range(20))]))
    assert all(len(each.scores) + len(each.refused) == 500 for each in explanation.values())
    kept = pickle.dumps(explanation)
    assert len(kept) < 12 * 20 * 500
    assert pickle.loads(kept) == explanation


@pytest.mark.parametrize("pods", [[], [pod("a"), pod("big", 9), pod("b"), pod("g", schedulingGates=[{"name": "q"}])]])
def test_the_streamed_json_is_that_of_the_list(pods):
    explanation = wb.explain(wb.Scenario([*NODES[:4], *pods]))
    assert "".join(explanation.iter_json()) == json.dumps(explanation.to_list(), indent=1) + "\n"


def test_the_verdict_follows_the_rule_for_ties():
    policy = wb.Policy.kubernetes().replace(tie_break=lambda pod, tied: {"a": "n2", "b": "n1"}[pod.name])
    explained = wb.explain(wb.Scenario([node("n1"), node("n2"), pod("a"), pod("b")]), policy)
    assert [each.verdict.split()[2] for each in explained.values()] == ["n2", "n1"]
