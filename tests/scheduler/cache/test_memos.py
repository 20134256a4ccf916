"""What outlives a change of a node must not show in any table."""

import pytest
from builders import create, node, patch, pod
from stories import same_tables
from strategies import HOST, REQUIRED, TAINT, ZONE, spread, term

import workbench as wb

CHANGES = {
    "cordon": {"spec": {"unschedulable": True}},
    "taint": {"spec": {"taints": [TAINT]}},
    "zone": {"metadata": {"labels": {ZONE: "z1"}}},
    "no zone": {"metadata": {"labels": {ZONE: None}}},
    "shared hostname": {"metadata": {"labels": {HOST: "n0"}}},
    "selected label": {"metadata": {"labels": {"disk": "slow"}}},
    "size": {"status": {"allocatable": {"cpu": "500m"}}},
    "image": {"status": {"images": [{"names": ["app:latest"], "sizeBytes": 2**30}]}},
}
SPECS = {
    "plain": {},
    "spread": spread("web", nodeTaintsPolicy="Honor") | {"nodeSelector": {"disk": "fast"}},
    "apart": {"affinity": {"podAntiAffinity": {REQUIRED: [term("web")]}}},
}


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_nodes_gives_the_tables_of_the_reference_path(change, spec):
    # Over 100 nodes are searched in part, so their order counts. One whole zone changes.
    nodes = [node(f"n{i}", labels={ZONE: f"z{i % 3}", "disk": "fast"}) for i in range(120)]
    events = [create(i / 10, pod(f"p{i}", labels={"app": "web"}, **SPECS[spec])) for i in range(40)]
    events += [patch(1.05, "Node", f"n{i}", **CHANGES[change]) for i in range(0, 120, 3)]
    cached, plain = (wb.Simulation(wb.Scenario(nodes, events, 5), _cache=cache).run() for cache in (True, False))
    assert cached.summary["scheduled"] > 10
    assert same_tables(cached, plain)


def test_a_label_that_nothing_reads_costs_no_look_at_the_other_nodes():
    events = [create(0, pod("a")), patch(1, "Node", "n1", metadata={"labels": {"beat": "1"}})]
    simulation = wb.Simulation(wb.Scenario([node("n1", labels={ZONE: "a"}), node("n2")], events))
    simulation.run(until=0.5)
    zones = simulation.nodes.domains(ZONE)
    assert simulation.nodes.domains("beat").tolist() == [0, 0]
    simulation.run()
    assert simulation.nodes.domains(ZONE) is zones
    assert simulation.nodes.domains("beat").tolist() == [1, 0]
