import io
import math
from types import SimpleNamespace

import pytest
from builders import create, node, pod
from matplotlib.figure import Figure
from pytest import approx

import workbench as wb

DEFAULT = wb.Policy.kubernetes("1.34")
POLICIES = {
    "default": DEFAULT,
    "no pop": DEFAULT.replace(pop_from_backoff=False),
    "twin": DEFAULT,
    "<quick>": DEFAULT.replace(flush_period="5s"),
}


def workload(seed):
    return wb.workloads.batch_cluster(nodes=3, load=0.9, hours=0.05, runtime="20s", drain="10m", seed=seed)


def one_pod_fits_nowhere():
    return wb.Scenario([node(), pod("huge", cpu=64)], [create(1, pod("small"))], until="100s")


@pytest.fixture(scope="module")
def result():
    first_node = {"on the first node": lambda run: (run.pods.node == run.nodes.node[0]).sum()}
    return wb.experiment(workload, POLICIES, seeds=4, by="cpu", measures=first_node, parallel=False)


def test_every_policy_meets_the_same_workloads_and_ties(result):
    assert (result.values("pods").nunique(axis=1) == 1).all()
    assert result.values("pods").default.nunique() > 1
    assert result.differences().loc["twin", ["difference", "low", "high"]].tolist() == [0, 0, 0]


def test_the_control_changes_only_the_ties(result):
    assert list(result.unreal) == ["default", "control", "no pop", "twin", "<quick>"]
    placed = result.values("on the first node")
    assert placed.control.tolist() != placed.default.tolist()
    assert result.run("control").info["policy"] == result.run("default").info["policy"]


def test_pop_from_backoff_trades_attempts_for_wait(result):
    verdict = result.verdict("no pop", "attempts_per_bind", comparisons=1)
    assert verdict.startswith("lowers the number of attempts per bind by")
    assert result.differences("wait_mean").ratio["no pop"] > 1
    assert result.pareto().on_front[["default", "no pop"]].all()


def test_a_replication_can_be_run_again_and_has_the_same_measures(result):
    again = result.run("no pop", seed=2).measures(by="cpu")
    assert result.groups == ["1", "2", "4", "8", "16"]
    assert result.values("wait_mean", group=4).loc[2, "no pop"] == again.wait_mean[4]
    assert "of pods with cpu 4" in result.verdict("no pop", group=4)


def test_a_policy_that_no_real_scheduler_accepts_is_marked(result):
    assert result.results[result.results.unreal].policy.unique().tolist() == ["<quick>"]
    assert result.table().unreal["<quick>"] == "flush_period"
    assert "&lt;quick&gt;: no real scheduler accepts flush_period" in result._repr_html_()
    assert "<quick>" not in result._repr_html_()
    assert repr(result) == "Experiment(4 policies and a control, 4 seeds)"


def test_the_results_are_tidy_and_can_be_stored(result):
    assert result.results.columns.tolist() == ["policy", "seed", "group", "measure", "value", "more_than", "unreal"]
    assert not result.results.duplicated(["policy", "seed", "group", "measure"]).any()
    result.results.to_parquet(io.BytesIO())


def test_a_part_of_an_experiment_has_the_same_comparisons(result):
    assert result.only("default", "no pop").differences().index.tolist() == ["control", "no pop"]
    other = result.only("no pop", "twin")
    assert other.verdict("twin") == result.verdict("twin", baseline="no pop")
    assert repr(other) == "Experiment(2 policies, 4 seeds)"


def test_plots_show_each_class(result):
    for plot in (result.plot.forest, result.plot.means):
        ax = plot(group=result.groups, ax=Figure().subplots())
        assert [text.get_text() for text in ax.get_legend().get_texts()][:5] == result.groups


@pytest.mark.slow
def test_all_cores_give_the_same_results_as_one_and_say_nothing(capfd):
    class SmallestFirst(wb.Plugin):
        def sort_key(self, entry):
            return entry.pod.requests["cpu"]

    seeds, policies = [7, 3], {"default": DEFAULT, "own sort": DEFAULT.with_plugin(SmallestFirst())}
    options = {"by": lambda pod: pod.cpu > 4, "measures": {"end": lambda run: run.end}}
    serial, parallel = (
        wb.experiment(lambda seed: workload(seed), policies, seeds, parallel=each, **options) for each in (False, True)
    )
    assert parallel.results.equals(serial.results)
    assert capfd.readouterr() == ("", "")


def test_a_pod_that_starves_stays_in_the_comparison():
    result = wb.experiment(one_pod_fits_nowhere(), {"default": DEFAULT}, seeds=2, parallel=False)
    assert repr(result.table("wait_max").wait_max["default"]) == "more than 100"
    assert result.differences("wait_max").loc["control", ["pairs", "bounded"]].tolist() == [2, 2]


def test_warm_up_and_end_reach_every_run():
    result = wb.experiment(one_pod_fits_nowhere(), {"a": DEFAULT}, seeds=1, warmup="1s", until="11s", parallel=False)
    assert result.table("pods", "utilisation_cpu").loc["a"].tolist() == approx([1, 0.25], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policies": {}}, "policies: expected a dict"),
        ({"policies": [DEFAULT]}, "policies: expected a dict"),
        ({"policies": {"a": "1.34"}}, "a is a str, not a Policy"),
        ({"policies": {"control": DEFAULT}}, "'control' is taken"),
        ({"seeds": 0}, "seeds: expected a count"),
        ({"seeds": 2.5}, "seeds: expected a count"),
        ({"seeds": [1, 1]}, "given twice"),
        ({"warmup": "soon"}, "warmup: 'soon' is not a duration"),
        ({"precision": 5}, "precision: expected a share"),
        ({"precision": {"wait_men": 0.1}}, "precision: there is no measure 'wait_men'; did you mean"),
        ({"precision": 0.1, "max_seeds": 5}, "max_seeds: expected a whole number from 10"),
        ({"margin": 10}, "margin: expected a share"),
        ({"comparisons": 0}, "comparisons: expected a whole number"),
        ({"window": "20m"}, "window: expected"),
        ({"window": ("2m", "1m")}, "must be after its start"),
        ({"window": "middle", "warmup": "1m"}, "either it or them"),
        ({"window": ("1h", "2h")}, "the run ends at 100 s"),
        ({"confidence": 95}, "confidence: expected a share"),
        ({"measures": ["wait_mean"]}, "measures: expected a dict"),
        ({"measures": {"jain": len}}, "jain is the name of a built-in"),
        ({"measures": {"all": lambda run: run.pods}}, "all must return one number"),
        ({"workload": "batch"}, "workload: expected a Scenario"),
        ({"workload": wb.workloads.batch_cluster, "by": "cpus"}, "did you mean 'cpu'"),
    ],
)
def test_a_mistake_is_refused_by_name(arguments, message):
    given = {"workload": one_pod_fits_nowhere(), "policies": {"a": DEFAULT}, "seeds": 1, "parallel": False}
    with pytest.raises(wb.InputError, match=message):
        wb.experiment(**{**given, **arguments})


def test_a_list_of_measures_is_refused_with_the_cure(result):
    with pytest.raises(wb.InputError, match="an argument of its own"):
        result.table(["wait_mean", "wait_p95"])


def test_precision_adds_seeds_until_every_ratio_is_that_sure():
    def noisy(run):
        return math.exp(0.08 * math.sin(run.info["seed"]) * len(run.info["policy"]["changed"]))

    policies = {"default": DEFAULT, "other": DEFAULT.replace(max_backoff="1s")}
    options = {"measures": {"noisy": noisy}, "control": False, "record": "pods", "parallel": False}
    result = wb.experiment(one_pod_fits_nowhere(), policies, [7, 3], precision={"noisy": 0.025}, **options)
    change = result.differences("noisy").loc["other"]
    assert 0.018 < change.ratio_high / change.ratio - 1 <= 0.025
    assert result.seeds[:4] == [3, 7, 8, 9]
    assert (list(result.unreal), result.shortfall) == (["default", "other"], "")
    assert len(result.only("default").run().attempts)

    with pytest.warns(wb.ModelWarning, match="cap of 12 seeds"):
        capped = wb.experiment(one_pod_fits_nowhere(), policies, precision={"noisy": 0.01}, max_seeds=12, **options)
    assert len(capped.seeds) == 12
    assert capped.shortfall in capped.summary().to_markdown()


def test_a_pilot_that_is_precise_enough_is_the_whole_experiment():
    assert len(wb.experiment(one_pod_fits_nowhere(), {"a": DEFAULT}, 2, precision=0.05, parallel=False).seeds) == 10


def test_progress_is_a_bar_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr("workbench.api.progress._EVERY", 0)
    monkeypatch.setattr("workbench.api.progress.time", SimpleNamespace(monotonic=lambda: 40 * len(finished)))
    finished = []
    tick = {"tick": lambda run: finished.append(1) or 0}
    wb.experiment(one_pod_fits_nowhere(), {"a": DEFAULT}, 2, measures=tick, parallel=False, progress=True)
    lines = [line.strip() for line in capsys.readouterr().err.split("\r") if line.strip()]
    assert lines[:2] == ["░" * 20 + " 0 of 4 runs", "█" * 5 + "░" * 15 + " 1 of 4 runs, about 2 min 0 s left"]


@pytest.mark.parametrize(("load", "words"), [(0.3, "is steady"), (1.6, "has no steady state")])
def test_an_overloaded_queue_is_found_out_though_the_cluster_empties_in_the_end(load, words):
    def jobs(seed):
        return wb.workloads.batch_cluster(1, load, 0.15, seed, sizes={8: 1}, runtime="20s", drain="1h")

    result = wb.experiment(jobs, {"a": DEFAULT, "b": DEFAULT}, 5, control=False, record="pods", parallel=False)
    assert result.table("censored").censored.tolist() == [0, 0]
    assert result.steady_state().startswith(words)
    for text in (result.verdict("b"), result.summary().to_markdown()):
        assert ("no steady state" in text) == (load > 1)


def test_a_summary_has_a_row_for_each_class_and_policy(result):
    summary = result.summary("wait_mean", "pods", group=["1", "16"])
    assert summary.columns.tolist() == ["mean wait (s)", "change", "pods", "change"]
    assert summary.loc["16", "twin"].tolist()[1::2] == ["identical", "identical"]
    assert summary.pods.str.isdecimal().all()
    assert "over 30 comparisons" in summary.attrs["note"]
