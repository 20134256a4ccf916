import os
import subprocess
import sys
import warnings

import pandas as pd
import pytest
from builders import node, pod

import workbench as wb
from workbench.studies.reports.origins import fingerprint
from workbench.studies.sweeps import index, runner


def test_errors_warnings_and_a_dying_process_touch_only_their_own_points(tmp_path):
    def trial(n, name):
        if n == 3:
            raise ValueError("<b>three</b>")
        if n == 5:
            os._exit(1)
        warnings.warn("left out", wb.ModelWarning, stacklevel=1)
        return {"$a_$": n * 2, "wait": wb.analysis.MoreThan(9) if n == 0 else 1.0}

    with pytest.warns(UserWarning, match="2 of 12 points failed|left out") as raised:
        table = wb.sweep(trial, {"n": range(12), "name": "<i>"}, out=tmp_path, progress=False)
    assert len(raised) == 2
    assert table.query("status == 'failed'").error.str.split(":").str[0].to_dict() == {
        3: "ValueError",
        5: "KilledWorker",
    }
    assert table["$a_$"].dropna().tolist() == [2 * n for n in range(12) if n not in (3, 5)]
    assert table.wait_is_lower_bound.tolist() == [True] + [False] * 11
    page = (tmp_path / "index.html").read_text()
    assert "&lt;b&gt;three" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_a_longer_grid_keeps_finished_points_and_a_new_version_does_not(tmp_path, monkeypatch):
    def when(seeds):
        table = wb.sweep(lambda seed: {"id": os.urandom(8).hex()}, {"seed": seeds}, out=tmp_path, progress=False)
        return table.id.tolist()

    first = when([0])
    assert when([0, 1])[:1] == first
    monkeypatch.setattr(runner, "_installed", lambda: ["numpy 99"])
    assert when([0]) != first


def test_a_sweep_leaves_no_queue_open_and_prints_nothing():
    script = """import threading, workbench as wb
wb.sweep(lambda n: n, {"n": range(2)}, progress=False)
for thread in threading.enumerate():
    if thread.name == "QueueFeederThread":
        thread.join(10)
        assert not thread.is_alive()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")


SCRIPT = """
import dataclasses, workbench as wb
from workbench.studies.reports.origins import fingerprint

@dataclasses.dataclass
class Rule:
    cap: int = {cap}
    def wait(self, n):
        return min(n, self.cap) if n in {{"a", "b", "c"}} else self.wait(n - 1)

print(fingerprint(lambda n: Rule().wait(n) + wb.__version__))
"""


def test_a_function_is_known_by_its_code_and_all_that_it_uses():
    def of(cap, hash_seed):
        command = [sys.executable, "-c", SCRIPT.format(cap=cap)]
        return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed})

    assert of(10, "1") == of(10, "2") != of(60, "1")

    def capped(cap):
        return lambda: cap

    assert fingerprint(capped(10)) != fingerprint(capped(60))


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"sed": 0, "load": 1}, "did you mean 'seed'"),
        ({"seed": 0}, "missing a required argument: 'load'"),
        ({"seed": range(1000), "load": range(101)}, "past the limit of 100,000"),
        ({"status": 1}, "cannot be called status"),
        ([1, 2], "expected names with their values"),
    ],
)
def test_a_bad_grid_is_refused(grid, message):
    with pytest.raises(wb.InputError, match=message):
        wb.sweep(lambda seed, load: 0, grid)


def late_node(delay=0.5):
    return wb.Scenario([node("small", cpu="500m"), pod("a")], [{"at": delay, "create": node("n1")}])


@pytest.mark.slow
def test_a_grid_of_policies_on_a_generated_workload():
    policies = {release: wb.Policy.kubernetes(release) for release in ("1.30", "1.34")}
    grid = {"delay": 0.5, "initial_backoff": ["2s", "5s"], "seed": 0}
    table = wb.sweep(late_node, grid, policy=policies, progress=False)
    assert table.policy.tolist() == ["1.30", "1.30", "1.34", "1.34"]
    # 1.34 pops from backoff when it has nothing else to do.
    assert table.wait_mean.tolist() == pytest.approx([2, 5, 0.5, 0.5], abs=0.1)


def test_a_misspelt_switch_is_refused():
    with pytest.raises(wb.InputError, match="max_backoff"):
        wb.sweep(late_node(), {"max_backof": ["1s"]})


@pytest.mark.parametrize(("name", "hint"), [("lod", "did you mean 'load'"), ("release", "write policy=")])
def test_a_name_that_neither_policy_nor_workload_has_gets_advice(name, hint):
    with pytest.raises(wb.InputError, match=hint):
        wb.sweep(wb.workloads.batch_cluster, {name: [1]}, policy=wb.Policy.kubernetes())


def test_a_setting_that_no_real_scheduler_accepts_is_marked():
    table = wb.sweep(late_node(), {"initial_backoff": ["2s", "1.5s"]}, progress=False)
    assert table.unreal.fillna("").tolist() == ["", "initial_backoff"]


def test_the_plot_gives_built_in_measures_their_units():
    frame, ax = pd.DataFrame({"load": [0.8, 0.9], "wait_mean": [1.0, 2.0]}), wb.views.axes()
    index._panel(ax, frame.load, "wait_mean", {"": frame})
    assert ax.get_ylabel() == "mean wait (s)"
