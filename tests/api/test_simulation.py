import copy
import json
import pickle
import signal

import pytest
from builders import create, node, pod

import workbench as wb

SCENARIO = wb.Scenario([node(cpu=1), pod("a", runtime=2, labels={"app": "x"}), pod("b")], [create(9, pod("c", cpu=9))])


def test_stepping_tells_the_story_and_shows_the_queues():
    simulation = wb.Simulation(SCENARIO)
    simulation.run(until=1)
    assert (simulation.queues["unschedulable"], simulation.nodes.free("cpu").tolist()) == (["default/b"], [0])
    told = [line.split(": ", 1)[1] for lines in iter(simulation.step, []) for line in lines]
    assert told[0] == "default/a is gone (completed)"
    assert told.index("default/b is popped for attempt 2") < told.index("default/b is bound to n1")
    assert simulation.result().info["ended_by"] == "settled"


def test_ctrl_c_stops_between_events_and_the_run_can_go_on():
    class PressesCtrlC(wb.Plugin):
        def post_bind(self, pod, state, node):
            if pod.uid == 0:
                signal.raise_signal(signal.SIGINT)

    scenario = wb.workloads.batch_cluster(nodes=4, hours=1)
    simulation = wb.Simulation(scenario, wb.Policy.kubernetes().with_plugin(PressesCtrlC()))
    with pytest.raises(KeyboardInterrupt):
        simulation.run()
    assert simulation.now < scenario.until
    assert simulation.run().pods.node.equals(wb.simulate(scenario).pods.node)


@pytest.mark.parametrize("scenario", [SCENARIO, wb.Scenario()])
def test_a_run_comes_back_from_its_folder_whole(scenario, tmp_path):
    run = wb.simulate(scenario)
    (tmp_path / "notes.txt").write_text("mine")
    run.save(tmp_path)
    back = wb.load(tmp_path)
    assert back.info == run.info
    for name in ("pods", "residents", "nodes", "attempts", "moves"):
        assert getattr(back, name).equals(getattr(run, name)), name
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_that_is_not_whole_or_is_of_a_later_format_is_refused(tmp_path):
    wb.simulate(SCENARIO).save(tmp_path)
    (tmp_path / "moves.parquet").write_text("cut short")
    with pytest.raises(wb.InputError, match=r"moves\.parquet"):
        wb.load(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(wb.InputError, match="reads format 1"):
        wb.load(tmp_path)


def test_an_explanation_keeps_names_as_text():
    explanation = wb.explain(wb.Scenario([node("<b>n"), node("n2", cpu=0), pod("<script>")]))
    assert "<script>" not in explanation._repr_html_()
    assert explanation["<script>"].table.refused_by.isna().tolist() == [True, False]


def test_explain_says_why_a_pod_would_not_be_tried():
    explanation = wb.explain(wb.Scenario([node(), pod(schedulingGates=[{"name": "quota"}])]))
    assert explanation["a"].verdict == "is not tried: gated by SchedulingGates: quota"


def test_every_exported_name_exists():
    assert all(getattr(wb, name) for name in wb.__all__)


def test_timing_the_plugins_changes_no_table():
    policy = wb.Policy.kubernetes().with_plugin(wb.per_node("Mine", filter=lambda pod, node: True))
    timed, plain = (wb.simulate(SCENARIO, policy, time_plugins=each) for each in (True, False))
    calls = {(row["plugin"], row["method"]): row["calls"] for row in timed.info["plugin_time"]}
    assert (calls["Mine", "filter"], calls["DefaultBinder", "bind"]) == (2, 2)
    assert timed.attempts.equals(plain.attempts)
    assert "plugin_time" not in plain.info


def test_explain_sends_a_pod_to_the_node_that_it_is_nominated_to_and_holds_that_room():
    nominee = pod("a", cpu=4) | {"status": {"nominatedNodeName": "n1"}}
    explanation = wb.explain(wb.Scenario([node(), node("n2", cpu=64), nominee, pod("b")]))
    assert (explanation["a"].feasible, explanation["b"].feasible) == (["n1"], ["n2"])


@pytest.mark.parametrize("twin_of", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_simulation_is_a_fork(twin_of):
    simulation = wb.Simulation(SCENARIO)
    assert twin_of(simulation).run().summary["scheduled"] > 0 == simulation.now
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(simulation)


@pytest.mark.parametrize("holder", [wb.Simulation(SCENARIO), SCENARIO, wb.Policy.kubernetes()])
@pytest.mark.parametrize("name", ["policy", "seed", "max_backoff"])
def test_a_setting_that_would_be_ignored_is_refused(holder, name):
    with pytest.raises(AttributeError, match=name):
        setattr(holder, name, 1)


def test_a_live_plugin_cannot_be_swapped_in_vain():
    with pytest.raises(TypeError):
        wb.Simulation(SCENARIO).plugins["NodeResourcesFit"] = wb.Plugin()
