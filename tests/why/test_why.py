import itertools
import pickle
import subprocess
import sys

import matplotlib
import pytest
from builders import create, delete, node, patch, pod
from matplotlib import pyplot
from stories import play
from strategies import REQUIRED, ZONE, term

import workbench as wb

FULL = [node(cpu=4), pod("old", cpu=4, nodeName="n1")]


def seconds(run, name):
    """The parts of a tenth of a second or more."""
    spent = run.why(name).seconds.round(1)
    return spent[spent > 0].to_dict()


def overtaken(**options):
    """`big` is backing off when room comes at 0.3 s, and `quick` takes it at 0.6 s and leaves at 3.6 s."""
    events = [delete(0.3, "Pod", "old"), create(0.6, pod("quick", cpu=2, runtime=3))]
    return wb.simulate(wb.Scenario([*FULL, pod("big", cpu=4)], events), "1.32", **options)


def test_a_pod_that_backs_off_loses_its_room_to_a_newcomer():
    why = overtaken().why("big")
    assert why.seconds.round(1)[["no_room", "backoff"]].tolist() == [3.3, 0.3]
    assert why.beside_free_room == pytest.approx(0.3, abs=0.01)
    assert why.chances.taken_by.dropna().tolist() == ["default/quick"]
    assert why.wakings.event.tolist() == ["AssignedPodDelete"] * 2
    assert "refused by NodeResourcesFit" in str(why)
    assert "Room for it was taken once: by default/quick at 0.606 s." in str(why)


def test_a_missed_wake_up_is_sleep_beside_room_until_the_flush():
    alone = wb.per_node("Alone", filter=lambda pod, node: not node.pods, events=[wb.On("Node", "add")])
    run = play([node(), pod("old", nodeName="n1"), pod("a")], [delete(10, "Pod", "old")], plugins=[alone])
    assert seconds(run, "a") == {"no_room": 10, "asleep": 320}
    parts = run.waits.set_index("cause")
    assert (parts.plugin["no_room"], parts.event["asleep"]) == ("Alone", "UnschedulableTimeout")
    assert parts.room_existed[["no_room", "asleep"]].tolist() == [False, True]


def test_a_nominee_holds_room_against_a_pod_of_lower_priority():
    victims = [pod(f"v{n}", cpu=2, nodeName="n1", terminationGracePeriodSeconds=n) for n in (1, 5)]
    run = play([node(cpu=4), *victims, pod("urgent", cpu=4, priority=9), pod("small")], until=8)
    assert seconds(run, "small") == {"no_room": 4, "held": 4}
    assert "Room was held for default/urgent." in str(run.why("small"))
    assert seconds(run, "urgent") == {"no_room": 5}


def test_a_pod_that_waits_on_permit_holds_room_too():
    class Hold(wb.Plugin):
        def permit(self, pod, state, node):
            return wb.Status.wait("5s") if pod.name == "first" else None

    run = play([node(cpu=1), pod("first"), pod("second")], plugins=[Hold()], until=3)
    assert (seconds(run, "first"), seconds(run, "second")) == ({"permit": 3}, {"held": 3})


def test_gated_time_is_not_wait_beside_free_room_though_room_existed():
    lift = patch(4, "Pod", "a", spec={"schedulingGates": None})
    run = play([node(), pod("a", schedulingGates=[{"name": "example.com/hold"}])], [lift])
    assert seconds(run, "a") == {"gated": 4}
    assert run.waits.room_existed.all()
    assert run.why().beside_free_room == 0


def test_a_rival_on_another_node_of_the_zone_takes_the_room_of_a_pod_that_shuns_it():
    nodes = [node(name, labels={ZONE: "a"}) for name in ("n1", "n2")]
    shy = pod("shy", affinity={"podAntiAffinity": {REQUIRED: [term("web", ZONE)]}})
    run = play(nodes, [create(0, pod("rival", labels={"app": "web"})), create(0.5, shy)], until=4, cycle="1s")
    assert seconds(run, "shy") == {"behind": 0.5, "no_room": 3}
    assert run.why("shy").chances.taken_by.tolist() == ["default/rival"]


def test_a_slow_scheduler_keeps_pods_behind_others():
    run = play([node(), pod("a"), pod("b"), pod("c")], cycle="1s")
    assert seconds(run, "c") == {"behind": 2, "cycle": 1}
    assert run.why().beside_free_room == pytest.approx(3)


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
def test_pods_never_bound_count_up_to_their_end_or_the_runs():
    pods = [pod("gone"), pod("stuck"), pod("foreign", schedulerName="other")]
    run = play([*FULL, *pods], [delete(2, "Pod", "gone")], until=9)
    assert run.waits.groupby("pod").seconds.sum().tolist() == [9, 2, 9]
    assert seconds(run, "foreign") == {"ignored": 9}
    assert "was deleted before it was bound" in str(run.why("gone"))
    assert str(run.why()).startswith("2 pods waited 5.5 s on average, counting the wait so far of the 2 never bound.")


def test_the_means_by_class_are_those_of_the_measures():
    run = wb.simulate(wb.workloads.batch_cluster(nodes=3, runtime="20s", hours=0.05, drain="1h"), "1.32")
    means = run.why(by="cpu", warmup="30s").means
    assert means.wait.tolist()[1:] == pytest.approx(run.measures(by="cpu", warmup="30s").wait_mean.tolist())
    total = run.waits.groupby("uid").seconds.sum().to_numpy()
    assert total == pytest.approx((run.pods.bound - run.pods.created).to_numpy(), abs=1e-9, rel=0)


def test_a_name_that_was_reused_means_its_last_bearer():
    run = play([*FULL, pod("a")], [delete(2, "Pod", "a"), create(3, pod("a"))], until=10)
    assert (seconds(run, "a"), seconds(run, 1)) == ({"no_room": 7}, {"no_room": 2})
    assert "by uid: 1." in str(run.why("a"))


def test_a_run_that_kept_only_its_pods_has_the_same_waits():
    lean = overtaken(record="pods", attribute=True)
    assert lean.moves.empty
    assert lean.waits.equals(overtaken().waits)


def test_a_run_stopped_amid_a_moment_can_be_replayed():
    simulation = wb.Simulation(wb.Scenario([*FULL, pod("a"), pod("b")], [delete(2, "Pod", "old")]))
    while simulation.step():
        assert simulation.result().why().seconds.sum() <= 2 * simulation.now + 1e-9
    assert seconds(simulation.result(), "b") == {"no_room": 2}


class ThirdTimeLucky(wb.Plugin):
    calls = 0

    def pre_filter(self, pod, state, nodes):
        self.calls += 1
        return wb.Status.unschedulable("not yet") if self.calls < 3 else None


class Moody(wb.Plugin):
    def pre_filter(self, pod, state, nodes):
        return wb.Status.unschedulable("not now") if self.handle.rng.random() < 0.8 else None


class Wary(wb.Plugin):
    def pre_filter(self, pod, state, nodes):
        assert not pod.spec.scheduling_gates


@pytest.mark.parametrize("plugin", [ThirdTimeLucky(), Moody(), Wary()], ids=repr)
def test_a_filter_that_minds_being_asked_is_left_alone(plugin):
    gated = pod("gated", schedulingGates=[{"name": "example.com/hold"}])
    scenario = wb.Scenario([node(), *map(pod, "abcd"), gated], until="1h")
    policy = wb.Policy.kubernetes("1.34").with_plugin(plugin)
    with pytest.warns(wb.ModelWarning, match="if asked between attempts"):
        run = wb.simulate(scenario, policy, attribute=True)
    assert run.attempts.equals(wb.simulate(scenario, policy).attempts)
    assert "if asked between attempts" in run.info["warnings"][-1]
    assert run.why().seconds["asleep"] == 0
    assert set(run.waits.plugin.dropna()) == (set() if isinstance(plugin, Wary) else {plugin.name})


def test_a_run_that_does_not_repeat_is_not_explained_by_another():
    calls = itertools.count()
    run = play([node(), pod("a")], plugins=[wb.per_node("Once", filter=lambda pod, node: next(calls) == 0)])
    with pytest.raises(wb.InputError, match="a replay of this run went differently"):
        run.why()


def test_a_pickled_or_saved_run_leaves_its_scenario_behind(tmp_path):
    run = overtaken()
    run.save(tmp_path)
    assert b"Scenario" not in pickle.dumps(run)
    for copy in (pickle.loads(pickle.dumps(run)), wb.load(tmp_path)):
        with pytest.raises(wb.InputError, match="--attribute"):
            copy.why()
    answer = str(run.why("big"))
    run.save(tmp_path)
    assert str(wb.load(tmp_path).why("big")) == answer


def test_the_figures_name_causes_and_takers():
    matplotlib.use("agg")
    run = overtaken()
    whole, one = run.why(by="cpu").plot(), run.why("big").plot()
    assert [text.get_text() for text in whole.get_yticklabels()] == ["(all)", "2", "4"]
    assert "room existed, but backing off" in [text.get_text() for text in whole.get_legend().get_texts()]
    assert "quick" in [text.get_text() for text in one.texts]
    pyplot.close("all")


@pytest.mark.slow
def test_the_commands(tmp_path):
    def workbench(*words):
        return subprocess.run([sys.executable, "-m", "workbench", *words], cwd=tmp_path, capture_output=True, text=True)

    wb.Scenario([*FULL, pod("a")], [delete(2, "Pod", "old")]).save(tmp_path / "in.yaml")
    wb.simulate(wb.read(tmp_path / "in.yaml")).save(tmp_path / "out")
    refusal = workbench("why", "out")
    assert (refusal.returncode, "--attribute" in refusal.stderr) == (2, True)
    workbench("run", "in.yaml", "--out", "out", "--attribute")
    assert "default/a waited 2.01 s" in workbench("why", "out", "a", "--figure", "a.png").stdout
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert workbench("trace", "out", "--out", "trace.json").returncode == 0
    assert '"default/a"' in (tmp_path / "trace.json").read_text()


def test_a_label_of_its_own_sets_a_pod_apart_only_once_a_selector_reads_it():
    term = {"labelSelector": {"matchLabels": {"own": "b"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    gate = [{"name": "hold"}]
    waiters = [pod(name, labels={"own": name}, schedulingGates=gate) for name in "abc"]
    events = [create(4, pod("rival", nodeName="n1", affinity=affinity))]
    run = wb.simulate(wb.Scenario([node(), *waiters], events, until=10), attribute=True)
    without_room = run.waits[~run.waits.room_existed]
    assert (without_room.pod.tolist(), without_room.seconds.round().tolist()) == (["default/b"], [6])
    assert run._frame("groups").query("start < 4").group.nunique() == 1


def test_a_folder_that_lacks_part_of_its_attribution_is_refused(tmp_path):
    wb.simulate(wb.Scenario([node(), pod()]), attribute=True).save(tmp_path)
    (tmp_path / "rooms.parquet").unlink()
    with pytest.raises(wb.InputError, match=r"rooms\.parquet"):
        wb.load(tmp_path)
