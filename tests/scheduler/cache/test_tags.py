"""Tags find a selector's pods without trying it on the others, and change no count."""

from builders import create, node, patch, pod
from hypothesis import given, settings, strategies as st
from stories import same_tables
from strategies import HOST, REQUIRED, spread

import workbench as wb
from workbench.model.selectors import LabelSelector

SELECTORS = [
    {},
    {"matchLabels": {"app": "a"}},
    {"matchLabels": {"app": "b", "tier": "x"}},
    {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["x"]}]},
    {"matchExpressions": [{"key": "app", "operator": "In", "values": ["a", "b"]}]},
    {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["a"]}]},
]
TERMS = [{"labelSelector": selector, "topologyKey": HOST} for selector in SELECTORS]
SPECS = [
    *({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}} for term in TERMS),
    *({"topologySpreadConstraints": [{**term, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]} for term in TERMS),
    {},
]
LABELS = st.fixed_dictionaries({}, optional={"app": st.sampled_from("ab"), "tier": st.sampled_from("xy")})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(LABELS, st.sampled_from(SPECS), st.sampled_from([0, 5])), min_size=8, max_size=16), LABELS)
def test_tags_change_no_table(kinds, relabelled):
    events = [
        create(at, pod(f"p{at}", 1, 6, labels, priority=priority, terminationGracePeriodSeconds=2, **spec))
        for at, (labels, spec, priority) in enumerate(kinds)
    ]
    events.append(patch(3.5, "Pod", "p0", metadata={"labels": relabelled}))
    scenario = wb.Scenario([node(f"n{number}", 2) for number in range(3)], events, until=30)
    tagged, plain = (wb.Simulation(scenario, _cache=cache).run() for cache in (True, False))
    assert same_tables(tagged, plain)


def test_a_selector_is_not_tried_on_the_pods_of_other_workloads(monkeypatch):
    tried, matches = [], LabelSelector.matches
    monkeypatch.setattr(LabelSelector, "matches", lambda self, labels: tried.append(1) or matches(self, labels))
    pods = [pod(f"p{app}", 0.01, labels={"app": f"a{app}"}, **spread(f"a{app}", HOST)) for app in range(100)]
    assert wb.simulate(wb.Scenario([node(), *pods])).summary["scheduled"] == 100
    assert len(tried) <= 3 * len(pods)
