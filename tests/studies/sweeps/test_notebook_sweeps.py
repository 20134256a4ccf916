import json
import os
import signal
import subprocess
from contextlib import suppress

import nbformat
import pandas as pd
import psutil
import pytest
from notebook_builders import WORKBENCH, notebook, wait_for, workbench

import workbench as wb
from workbench.studies.sweeps.results import recorded


def results(folder):
    return pd.read_parquet(folder / "results.parquet")


@pytest.mark.notebook
def test_a_row_and_a_notebook_for_each_point_and_a_failure_stops_no_other(tmp_path):
    cells = "import workbench as wb\nwb.record(text=release, inverse=1 / seed)", "wb.record({'seed': 5})"
    notebook(tmp_path / "n.ipynb", "release = '1.34'\nseed = 0", *cells)
    out = tmp_path / "out {x}"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    done = workbench("sweep", "n.ipynb", "-p", "release=1.30", "-p", "seed=0..2", "--out", out, cwd=tmp_path)
    assert done.returncode == 1
    assert "1 failed: ZeroDivisionError" in done.stderr
    table = results(out)
    assert table.status.tolist() == ["failed", "ok", "ok"]
    assert table.release.tolist() == ["1.30"] * 3
    assert table.loc[2, ["seed", "text", "inverse", "seed_measured"]].tolist() == [2, "1.30", 0.5, 5]
    assert nbformat.read(out / table.notebook[0], 4).cells[3].outputs[0].ename == "ZeroDivisionError"
    assert "data:image/png" in (out / "index.html").read_text()
    assert json.loads((out / "sweep.json").read_text())["format"] == "workbench-sweep/1"
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.notebook
def test_a_point_sees_nothing_of_the_last_one_even_if_that_killed_its_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    cell = """
import os, subprocess, numpy as np, workbench as wb
wb.record(clean=not hasattr(np, "mark") and "MARK" not in os.environ, draw=np.random.random())
wb.record(exit=subprocess.call("exit 3", shell=True))
np.mark = os.environ["MARK"] = "left"
if seed == 1:
    os._exit(1)
"""
    with pytest.warns(UserWarning, match="1 of 3 points failed; the first: DeadKernelError"):
        table = wb.sweep(notebook(tmp_path / "n.ipynb", "seed = 0", cell), {"seed": range(3)}, progress=False)
    table = table[table.status == "ok"]
    assert (table.clean.tolist(), table.exit.tolist(), table.draw.nunique()) == ([True, True], [3, 3], 2)


@pytest.mark.notebook
def test_settings_that_a_library_reads_on_import_count_as_read_by_each_point(tmp_path):
    cell = "import matplotlib, workbench as wb\nwb.record(dpi=matplotlib.rcParams['savefig.dpi'])"
    path = notebook(tmp_path / "n.ipynb", "seed = 0", cell)
    for dpi in 50, 60:
        (tmp_path / "matplotlibrc").write_text(f"savefig.dpi: {dpi}")
        assert wb.sweep(path, {"seed": 0}, out=tmp_path / "out", progress=False).dpi[0] == dpi


@pytest.mark.notebook
def test_a_library_that_cannot_be_imported_fails_the_cell_that_imports_it(tmp_path):
    path = notebook(tmp_path / "n.ipynb", "seed = 0", "import matplotlib")
    (tmp_path / "matplotlibrc").write_bytes(b"\xff")
    with pytest.warns(UserWarning, match="UnicodeDecodeError"):
        wb.sweep(path, {"seed": 0}, progress=False)


@pytest.mark.notebook
def test_after_kill_9_only_the_missing_points_run_and_no_process_is_left(tmp_path):
    cell = """
import os, time, workbench as wb
print(seed, file=open("started.log", "a"), flush=True)
while seed == 2 and not os.path.exists("go" + "_on"):
    time.sleep(0.05)
wb.record(square=seed**2)
"""
    notebook(tmp_path / "n.ipynb", "seed = 0", cell)
    arguments = ["sweep", "n.ipynb", "-p", "seed=1,2,3", "--out", "out"]
    with subprocess.Popen([*WORKBENCH, *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL) as sweep:
        try:
            wait_for(lambda: list(tmp_path.glob("out/points/*.json")) and "2" in (tmp_path / "started.log").read_text())
            family = [psutil.Process(sweep.pid), *psutil.Process(sweep.pid).children(recursive=True)]
            assert listening(family) <= {"127.0.0.1"}  # where a kernel hears its own children print
        finally:
            sweep.kill()
    wait_for(lambda: not any(map(alive, family)))
    finished = {path.name[len("seed=")] for path in tmp_path.glob("out/points/*.json")}
    (tmp_path / "started.log").write_text("")
    (tmp_path / "go_on").touch()
    assert workbench(*arguments, cwd=tmp_path).returncode == 0
    assert set((tmp_path / "started.log").read_text().split()) == {"1", "2", "3"} - finished
    assert results(tmp_path / "out").square.tolist() == [1, 4, 9]


@pytest.mark.notebook
def test_ctrl_c_stops_a_point_that_would_never_end(tmp_path):
    notebook(tmp_path / "n.ipynb", "seed = 0", "import time\nopen('started', 'w').close()\ntime.sleep(3600)")
    command = [*WORKBENCH, "sweep", "n.ipynb", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as sweep:
        try:
            wait_for((tmp_path / "started").exists)
            family = psutil.Process(sweep.pid).children(recursive=True)
            os.killpg(sweep.pid, signal.SIGINT)
            _, said = sweep.communicate(timeout=120)
        finally:
            sweep.kill()
    assert (sweep.returncode, "Traceback" in said) == (130, False)
    wait_for(lambda: not any(map(alive, family)))


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def listening(processes):
    hosts = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            hosts |= {each.laddr.ip for each in process.net_connections("tcp") if each.status == "LISTEN"}
    return hosts


@pytest.mark.notebook
def test_an_edited_notebook_module_or_file_is_never_served_from_old_results(tmp_path):
    # No reading of this cell's text could tell which file it opens.
    cell = "import rule, workbench as wb\nwb.record(total=rule.CAP + int(open('txt.ezis'[::-1]).read()) + {})"
    path = notebook(tmp_path / "n.ipynb", "seed = 0", cell.format(0))
    (tmp_path / "rule.py").write_text("CAP = 10")
    (tmp_path / "size.txt").write_text("1")

    def total():
        return wb.sweep(path, {"seed": 0}, out=tmp_path / "out", progress=False).total[0]

    assert total() == 11
    (tmp_path / "size.txt").write_text("2")
    assert total() == 12
    (tmp_path / "rule.py").write_text("CAP = 600")
    assert total() == 602
    notebook(path, "seed = 0", cell.format(1000))
    assert total() == 1602


@pytest.mark.notebook
def test_a_yaml_file_as_windows_saves_it_and_a_flag_on_top(tmp_path):
    cell = "import workbench as wb\nwb.record(seen=repr([release, pop, sizes, seed, open(cluster).read()]))"
    notebook(tmp_path / "notebooks/n.ipynb", "release, pop, sizes, seed, cluster = '1.34', True, [1], 0, ''", cell)
    (tmp_path / "c.yaml").write_text("nodes")
    fields = "release: 1.30", "pop: Off", "sizes: [[2, 4]]", "seed: 0..9", "cluster: c.yaml"
    lines = ["notebook: notebooks/n.ipynb", "parameters:", *(f"  {each}" for each in fields)]
    (tmp_path / "s.yaml").write_text("\r\n".join(lines), encoding="utf-16")
    assert workbench("sweep", tmp_path / "s.yaml", "-p", "seed=7", "--out", tmp_path / "out").returncode == 0
    assert results(tmp_path / "out").seen.tolist() == ["['1.30', False, [2, 4], 7, 'nodes']"]


def test_a_misspelt_parameter_is_refused_before_anything_runs(tmp_path):
    notebook(tmp_path / "n.ipynb", "max_backoff = '10s'")
    done = workbench("sweep", "n.ipynb", "-p", "max_backof=1s", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr == "error: n.ipynb: there is no parameter 'max_backof'; did you mean 'max_backoff'?\n"
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parameters: {seed: 0..99, load: 1..101}", r"10,100 points \(100 of seed x 101 of load\) are past the limit"),
        ("parameters: {seed: 0..99999999999}", "parameters.seed: .* past the limit"),
        ("parameters: {seed: 9..0}", "from low to high"),
        ("parameters: {load: 0.5..0.9}", "range of whole numbers"),
        ("parameters: {seed: one}", "parameter seed: 'one' is not a number"),
        ("parameters: {seed: []}", "seed has no values"),
        ("parameters: {seed: 1, seed: 2}", "seed is given twice"),
        ("parameters: {nodes: 5}", "pods is computed from nodes"),
        ("parameters: {seed: [1", r"s.yaml: line \d, column \d+: this is not valid YAML: [^\n]*$"),
        (
            "parameters: {seed: [&0 [1]" + "".join(f", &{n + 1} [{f'*{n}, ' * 9}]" for n in range(12)) + "]}",
            "aliases expand the file past the limit",
        ),
        ("parameters: [seed]", "parameters: expected a map"),
        ("paramters: {seed: 1}", "did you mean 'parameters'"),
        ("kind: Scenario", "kind: 'Scenario' is not one of 'Sweep'"),
        ("grid: {seed: 1}", "s.yaml: grid: unknown field"),
        ("inputs: {a: b}", "s.yaml: inputs: expected a list"),
        ("inputs: [gone.yaml]", "gone.yaml: No such file"),
    ],
)
def test_a_bad_sweep_file_is_refused(tmp_path, text, message):
    notebook(tmp_path / "n.ipynb", "seed = 0\nload = 0.9\nnodes = 2\npods = nodes * 10")
    (tmp_path / "s.yaml").write_text(f"notebook: n.ipynb\n{text}")
    with pytest.raises(wb.InputError, match=message):
        wb.sweep(tmp_path / "s.yaml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("index.html", "my home page", "would be overwritten"),
        ("results.parquet", "my results", "would be overwritten"),
        ("sweep.json", '{"format": "workbench-sweep/2"}', "reads workbench-sweep/1, not workbench-sweep/2"),
    ],
)
def test_a_folder_with_other_files_of_our_names_is_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(wb.InputError, match=message):
        wb.sweep(lambda seed: seed, {"seed": 0}, out=tmp_path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(name, content)]


def test_a_measure_recorded_with_two_values_is_an_error():
    outputs = [{"metadata": {"workbench/measures": {"json": f'{{"wait": {wait}}}'}}} for wait in (1, 2)]
    with pytest.raises(wb.InputError, match="wait is recorded twice"):
        recorded(outputs)


def test_record_takes_a_series_and_keeps_a_lower_bound_apart(capsys):
    wb.record(pd.Series({("wait", "large"): wb.analysis.MoreThan(60), ("wait", "small"): 0.5}, dtype=object))
    assert capsys.readouterr().out == "wait_large  > 60\nwait_small  0.5\n"
    with pytest.raises(wb.InputError, match="measure waits: expected one number or text, not list"):
        wb.record(waits=[1, 2])
