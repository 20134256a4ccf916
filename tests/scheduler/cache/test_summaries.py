"""What the cache keeps up to date cell by cell is what a fresh look at every node gives."""

from copy import deepcopy

import numpy as np
import pytest
from builders import node, pod
from hypothesis import given, settings, strategies as st

import workbench as wb
from workbench.model.decoder import Decoder
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.nodes import Nodes

NAMES = [f"n{number}" for number in range(4)]
STEPS = st.one_of(
    st.tuples(st.just("place"), st.sampled_from(NAMES), st.integers(1, 4), st.sampled_from(["web", "db"])),
    st.tuples(st.just("place"), st.sampled_from(NAMES), st.just(1), st.just("web")),
    st.tuples(st.just("unplace"), st.integers(0, 9)),
    st.tuples(st.just("resize"), st.sampled_from(NAMES), st.sampled_from([2, 6])),
    st.tuples(st.just("ask"), st.integers(1, 6)),
    st.tuples(st.just("ask"), st.just(3)),
)


def is_web(other):
    return other.labels["app"] == "web"


def marked(mask):
    return [False] * len(NAMES) if mask is None else mask.tolist()


@pytest.mark.parametrize("most_limits", [2, 256])
@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(STEPS, min_size=20, max_size=60))
def test_limits_and_totals_follow_pods_and_nodes(most_limits, steps):
    cache, decoder, groups, given_out = Cache(), Decoder(), np.array([1, 0, 2, 1]), []
    for name in NAMES:
        cache.set_node(decoder.node(node(name, cpu=6)))
    nodes = Nodes(cache).everywhere
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workbench.scheduler.cache.summaries._MOST_LIMITS", most_limits)
        for uid, (verb, *words) in enumerate(steps):
            if verb == "place":
                cache.assume_or_add_pod(
                    decoder.pod(pod(f"p{uid}", words[1], labels={"app": words[2]}, nodeName=words[0]), uid)
                )
            elif verb == "unplace" and cache.placed:
                cache.remove_pod(list(cache.placed.values())[words[0] % len(cache.placed)])
            elif verb == "resize":
                cache.set_node(decoder.node(node(*words)))
            elif verb == "ask":
                amount, web = words[0] * 1000, [sum(map(is_web, each.pods)) for each in nodes]
                given_out.append((nodes.insufficient("cpu", amount), [each.free("cpu") < amount for each in nodes]))
                given_out.append((nodes.has_matching_pod("web", is_web), [count > 0 for count in web]))
                assert nodes.totals("web", is_web, groups).tolist() == [0, web[0] + web[3], web[2]]
    # Compared last, since an answer must not change once it is given.
    assert [marked(mask) for mask, _ in given_out] == [expected for _, expected in given_out]


def test_requests_that_overflow_a_sum_leave_no_trace_once_they_are_gone():
    cache, decoder = Cache(), Decoder()
    cache.set_node(decoder.node(node(memory="1Gi")))
    nodes = Nodes(cache).everywhere
    assert nodes.insufficient("memory", 2**30) is None
    for uid in range(3):
        cache.assume_or_add_pod(decoder.pod(pod(f"p{uid}", requests={"memory": "7Ei"}, nodeName="n1"), uid))
    for uid in range(3):
        cache.remove_pod(cache.placed[uid])
    assert nodes.free("memory").tolist() == [2**30]
    assert nodes.insufficient("memory", 2**30) is None


def test_a_plugin_may_keep_the_nodes_in_a_state_that_is_copied():
    simulation = wb.Simulation(wb.Scenario([node(), pod()]))
    simulation.run()
    assert deepcopy({"nodes": simulation.nodes})["nodes"].free("cpu").tolist() == [3000]
