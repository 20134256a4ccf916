import math
import re
from pathlib import Path

import numpy as np
import pytest
from analysis.handmade import attempt, node, pod, retried, run_of
from pytest import approx
from scipy import stats

import workbench as wb
from workbench.analysis import MoreThan
from workbench.analysis.censored import Survival


def test_waits_of_bound_pods_are_plain_numbers():
    found = run_of([pod(f"p{wait}", 10, 10 + wait) for wait in (1, 2, 3, 10)]).measures()
    assert found.dtype == float
    assert found[["wait_mean", "wait_p50", "wait_p95", "wait_max"]].tolist() == approx([4, 2, 10, 10])


def test_the_curve_of_waits_is_scipys():
    random = np.random.default_rng(0)
    waits, censored = random.integers(0, 30, 200), random.random(200) < 0.3
    ours, theirs = Survival(waits, censored), stats.ecdf(stats.CensoredData.right_censored(waits, censored)).sf
    assert ours.values.tolist() == theirs.quantiles.tolist()
    assert ours.shares == approx(theirs.probabilities)


def test_overtaking_among_many_priorities_counts_each_pair():
    drawn = np.random.default_rng(0).integers(0, 12, (80, 3)).tolist()
    pods = [(created, created + wait, priority) for created, wait, priority in drawn]
    run = run_of([pod(f"p{row}", *each[:2], priority=each[2]) for row, each in enumerate(pods)])
    pairs = [sum(b[0] > a[0] and b[1] < a[1] and b[2] <= a[2] for b in pods) for a in pods]
    assert run.measures(by="uid").overtaking.tolist() == pairs


def test_fragmentation_of_pods_that_all_differ_looks_at_each_node():
    random = np.random.default_rng(0)
    sizes, asked = random.integers(1, 40, (30, 2)), random.integers(1, 20, (90, 2))
    nodes = [node(f"n{row}", *size) for row, size in enumerate(sizes.tolist())]
    pods = [pod(f"p{row}", cpu=cpu, memory=memory) for row, (cpu, memory) in enumerate(asked.tolist())]
    lost = [sizes[(each > sizes).any(axis=1), 0].sum() / sizes[:, 0].sum() for each in asked]
    assert run_of(pods, nodes=nodes).measures(by="uid").fragmentation.tolist() == approx(lost)


def test_a_class_follows_its_node_through_a_resize_and_an_absence():
    nodes = [node(cpu=4, end=20), node(cpu=8, start=20, end=40), node(cpu=8, start=60)]
    found = run_of([pod("a", 0, 0, cpu=2), pod("b", 0, 10, 30)], nodes=nodes).measures(by="pod").loc["default/a"]
    assert found.utilisation_cpu == approx(2 * 80 / (4 * 20 + 8 * 60))
    assert found.resource_balance == approx(1 - (20 / 2 + 60 / 4) / 80 / 2)


def test_a_starving_pod_makes_the_tail_a_lower_bound():
    found = run_of([pod("a", 0, 1), pod("b", 0, 2), pod("c", 0, 3), pod("starved", 40)]).measures()
    assert (found["pods"], found["bound"], found["censored"]) == (4, 3, 1)
    assert repr(found["wait_p95"]) == repr(found["wait_max"]) == "more than 60"
    assert f"{found['wait_mean']:.1f}" == "more than 16.5"
    assert not isinstance(found["wait_p50"], MoreThan)
    assert "more than 60" in repr(found)


def test_a_pod_deleted_while_pending_is_censored_at_its_deletion():
    found = run_of([pod("a", 0, 1), pod("gone", 0, ended=5), pod("b", 0, 10)]).measures()
    # The deleted pod is taken to be like the one that had waited as long.
    assert found["wait_mean"] == approx((1 + 10 + 10) / 3)
    assert found["censored"] == 1


def test_never_binding_a_pod_does_not_look_better_than_binding_it_late():
    late, never = (run_of([pod("a", 0, 1), pod("big", 0, bound)]).measures() for bound in (90, None))
    assert never["wait_mean"] > late["wait_mean"]
    assert never["slowdown"] > 1


def test_a_pod_for_another_scheduler_is_not_counted():
    assert run_of([pod("a", 0, 1), pod("other", state="ignored")]).measures()["wait_max"] == 1


def test_slowdown_is_bounded_below_and_for_short_pods():
    pods = [pod("long", 0, 20, runtime=20), pod("short", 0, 39, runtime=1), pod("prompt", 0, 0, runtime=1)]
    found = run_of(pods).measures()
    assert found["slowdown"] == approx((2 + 4 + 1) / 3)
    assert found["jain"] == approx(7**2 / (3 * 21))


def test_starvation_is_the_share_that_waits_past_the_limit():
    run = run_of([pod("a", 0, 1), pod("b", 0, 100), pod("c", 0, 400), pod("d", 0)], end=1000)
    assert run.measures()["starvation"] == approx(0.5)
    assert run.measures(starved_after="1m")["starvation"] == approx(0.75)


@pytest.mark.parametrize("seed", range(5))
def test_overtaking_agrees_with_counting_every_pair(seed):
    random = np.random.default_rng(seed)
    pods = []
    for index, (created, wait, priority, fate) in enumerate(random.integers(0, [20, 20, 3, 6], (80, 4)).tolist()):
        bound, ended = (created + wait if fate > 1 else None), (created + wait if fate == 1 else None)
        pods.append(pod(f"p{index}", created, bound, ended, priority=priority))

    def passes(other, one):
        left = next(time for time in (one["bound"], one["ended"], math.inf) if time is not None)
        bound_first = other["bound"] is not None and other["bound"] < left
        return bound_first and other["created"] > one["created"] and other["priority"] <= one["priority"]

    pairs = sum(passes(other, one) for one in pods for other in pods)
    assert run_of(pods).measures()["overtaking"] == approx(pairs / 80)


def test_the_schedulers_work_and_the_depth_of_each_queue():
    found = retried().measures()
    assert found[["attempts", "attempts_per_bind", "api_calls_per_bind", "victims"]].tolist() == [4, 4, 3, 0]
    assert (found["busy_time"], found["busy"]) == approx((2, 0.1))
    depths = found[["depth_active", "depth_backoff", "depth_unschedulable", "depth_gated", "depth_in_flight"]]
    assert (depths * 20).tolist() == approx([2.5, 3, 10.5, 0, 2.5])
    assert (found["depth_mean"], found["depth_max"]) == approx((depths.sum(), 2))


def test_attempts_per_bind_is_a_lower_bound_when_nothing_binds():
    assert repr(run_of([pod("a", attempts=7)]).measures()["attempts_per_bind"]) == "more than 7"


def test_victims_go_to_the_preemptors_class_and_preempted_to_the_victims():
    victim = pod("low", 0, 0, 5, end_reason="preempted")
    run = run_of([pod("high", 1, 6, priority=9)], residents=[victim], attempts=[attempt(0, 1, victims=1)])
    assert run.measures(by="priority")[["victims", "preempted"]].to_dict("index") == {
        0: {"victims": 0, "preempted": 1},
        9: {"victims": 1, "preempted": 0},
    }


def test_utilisation_counts_residents_and_follows_the_nodes():
    run = run_of(
        [pod("a", 0, 50, cpu=2, memory=4, node="n2")],
        residents=[pod("old", 0, 0, 25, cpu=4)],
        nodes=[node("n1", end=50), node("n1", cpu=8, start=50), node("n2", start=50)],
    )
    found = run.measures()
    assert found["utilisation_cpu"] == approx((100 + 100) / (200 + 400 + 200))
    assert found["utilisation_memory"] == approx(200 / 2400)
    assert math.isnan(found["utilisation_gpu"])
    assert run.measures(by="cpu").utilisation_cpu.sum() == approx(found["utilisation_cpu"])


def test_packing_is_unbalanced_and_spreading_fragments():
    def placed(second):
        pods = [pod("a", 0, 0, cpu=2, gpu=1), pod("b", 0, 0, cpu=2, gpu=1, node=second), pod("big", cpu=4, gpu=2)]
        return run_of([*pods, pod("fits nowhere", cpu=99)], nodes=[node("n1", gpu=2), node("n2", gpu=2)])

    names = ["balance", "fragmentation", "stranded_gpus", "utilisation_gpu", "resource_balance"]
    assert placed("n1").measures()[names].tolist() == approx([0.5, 0, 0, 0.5, 0.5])
    assert placed("n2").measures()[names].tolist() == approx([1, 1 / 3, 2 / 3, 0.5, 0.75])
    assert placed("n2").measures(by="cpu").stranded_gpus[4] == approx(2)


def test_gpus_are_stranded_on_a_node_that_has_run_out_of_cpu():
    run = run_of([pod("cpu", 0, 0, cpu=3), pod("gpu", 0, 0, gpu=1)], nodes=[node(gpu=8)])
    assert run.measures()["stranded_gpus"] == approx(7)


def test_fragmentation_samples_pods_when_nearly_all_differ():
    pods = [pod(f"p{index}", cpu=(index + 1) / 250) for index in range(1000)]
    run = run_of(pods, residents=[pod("old", 0, 0, cpu=1)])
    assert run.measures()["fragmentation"] == approx(0.25, abs=0.005)


def test_the_warm_up_cuts_early_pods_but_not_the_room_they_hold():
    run = run_of([pod("early", 0, 30, cpu=2), pod("late", 60, 61, 71)])
    found = run.measures(warmup="50s")
    assert (found["pods"], found["wait_max"], found["utilisation_cpu"]) == approx((1, 1, 110 / 200))
    assert run.measures(warmup=50, horizon="last_arrival")["utilisation_cpu"] == approx(0.5)
    with pytest.raises(wb.InputError, match="warmup: 120 s leaves nothing of a run that ends at 100 s"):
        run.measures(warmup="2m")


def test_a_window_counts_the_pods_that_arrive_in_it_and_follows_them_past_its_end():
    run = run_of([pod("early", 0, 5), pod("inside", 30, 90), pod("also", 40, 42), pod("behind", 100)], end=200)
    for window in (("20s", 80), "middle"):
        found = run.measures(window=window)
        assert found[["pods", "censored", "wait_mean", "wait_max"]].tolist() == approx([2, 0, 31, 60])
        assert (found["depth_mean"], found["depth_growth"]) == approx((52 / 60, (30 - 22) / 30))
    with pytest.raises(wb.InputError, match="no pod arrives after time 0"):
        run_of([pod("a")]).measures(window="middle")


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("size", {"2": 2, "16": 1, "(none)": 3}),
        ("cpu", {1: 3, 2: 2, 16: 1}),
        ("namespace", {"default": 1.5, "team": 3}),
        ("nvidia.com/gpu", {0: 2.5, 8: 1}),
        (lambda pod: "large" if pod.cpu > 8 else "small", {"large": 1, "small": 2.5}),
    ],
)
def test_classes_come_from_labels_columns_resources_or_functions(by, expected):
    large, small = {"size": "16"}, {"size": "2"}
    run = run_of(
        [pod("a", 0, 1, cpu=16, gpu=8, labels=large), pod("b", 0, 2, cpu=2, labels=small), pod("team/c", 0, 3)]
    )
    assert list(run.measures(by=by).wait_mean.items()) == list(expected.items())


def test_a_misspelt_label_is_refused_with_a_suggestion():
    with pytest.raises(wb.InputError, match="did you mean 'tenant'"):
        run_of([pod("a", labels={"tenant": "x"})]).measures(by="tennant")


def test_too_many_classes_are_refused():
    with pytest.raises(wb.InputError, match="501 classes, and the limit is 500"):
        run_of([pod(f"p{index}") for index in range(501)]).measures(by="pod")


@pytest.mark.parametrize("nodes", [[], [node()]])
def test_an_empty_run_has_no_waits(nodes):
    run = run_of(nodes=nodes, end=0)
    assert run.measures()["pods"] == 0
    assert math.isnan(run.measures()["wait_mean"])
    assert run.measures(by="tenant").empty
    assert run.queue_depth().sum().sum() == 0


def test_what_a_real_run_does_not_record_is_nan_and_not_zero():
    unseen = attempt(0, 0, "scheduled", api_calls=None, released=None, decided=None)
    run = run_of([pod("a", 0, 1, 9, end_reason="preempted")], attempts=[unseen], source="lab")
    found = run.measures()
    assert found[["api_calls_per_bind", "busy", "victims", "depth_backoff"]].isna().all()
    assert found["attempts_per_bind"] == 1
    with pytest.raises(wb.InputError, match="recorded without its moves"):
        run.queue_depth()


def test_a_run_of_pods_only_keeps_its_per_pod_measures():
    run = run_of([pod("a", 0, 4, attempts=3)], recorded="pods")
    found = run.measures()
    assert found[["wait_mean", "attempts_per_bind", "depth_mean"]].tolist() == approx([4, 3, 0.04])
    assert found[["busy", "api_calls_per_bind", "victims", "depth_backoff"]].isna().all()
    with pytest.raises(wb.InputError, match="recorded with its pods only"):
        run.story("a")


def test_a_loaded_folder_has_the_same_measures(tmp_path):
    retried().save(tmp_path)
    assert wb.load(tmp_path).measures(by="cpu").equals(retried().measures(by="cpu"))


def test_the_docs_define_each_measure_once():
    text = (Path(__file__).parents[2] / "docs" / "measures.md").read_text(encoding="utf-8")
    for of, part in zip(["pods", "jobs"], text.split("\n## Jobs\n"), strict=True):
        defined = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", part, re.MULTILINE)))
        assert [name for name in retried().measures(of=of).index if defined.count(name) != 1] == []
