import json
import os
import signal
import subprocess
import sys

import pyarrow.parquet as parquet
import pytest
from builders import node, pod

import workbench as wb

COMMAND = [sys.executable, "-m", "workbench"]


def workbench(folder, *words):
    return subprocess.run([*COMMAND, *words], cwd=folder, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    wb.Scenario([node(), node("n2", cpu=8), pod("a"), pod("big", cpu=99)]).save(tmp_path / "in.yaml")
    return tmp_path


def test_run_writes_the_tables_and_names_the_stuck_pods(folder):
    done = workbench(folder, "run", "in.yaml", "--out", "out", "--kubernetes", "1.30", "--seed", "3")
    assert "1 of 2 pods bound" in done.stdout
    assert "default/big: 0/2 nodes are available: 2 Insufficient cpu." in done.stdout
    info = json.loads((folder / "out/run.json").read_text())
    assert (info["format"], info["seed"], info["policy"]["release"], info["summary"]["scheduled"]) == (1, 3, "1.30", 1)
    attempts = parquet.read_table(folder / "out/attempts.parquet")
    assert {str(attempts[name].type) for name in ("pod", "result", "node", "message")} == {"string"}


def test_bad_input_exits_2_and_leaves_the_folder_alone(folder):
    (folder / "out").mkdir()
    (folder / "out/run.json").write_text("earlier")
    wb.Scenario([pod(cpu="two")]).save(folder / "bad.yaml")
    done = workbench(folder, "run", "bad.yaml", "--out", "out")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert all(part in done.stderr for part in ("bad.yaml", "Pod default/a", "resources.requests.cpu"))
    assert [path.read_text() for path in (folder / "out").iterdir()] == ["earlier"]


def test_explain_prints_json_or_tables(folder):
    a, big = json.loads(workbench(folder, "explain", "in.yaml", "--json").stdout)
    assert (a["feasible"], a["scores"]["n1"]["TaintToleration"], a["message"]) == (["n1", "n2"], 300, None)
    assert (big["feasible"], big["nominated"], big["victims"]) == ([], None, [])
    assert "n1    NodeResourcesFit  Insufficient cpu" in workbench(folder, "explain", "in.yaml", "--pod", "big").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_exits_130_and_writes_nothing(tmp_path):
    import pty

    wb.Scenario([pod()], until="8000h").save(tmp_path / "in.yaml")
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as terminal, open(theirs, "wb") as stderr:
        process = subprocess.Popen([*COMMAND, "run", "in.yaml", "--out", "out"], cwd=tmp_path, stderr=stderr)
        try:
            assert b"simulated" in terminal.read(200)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert not (tmp_path / "out").exists()


def test_a_run_needs_none_of_the_heavy_libraries(folder):
    script = """import sys, workbench as wb
heavy = {"scipy", "matplotlib", "dask"}
import workbench.cli
assert not (heavy | {"numpy", "pandas"}) & set(sys.modules)
wb.simulate(wb.read("in.yaml")).save("out")
print(sorted(heavy & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize("command", [["run", "--out", "out"], ["explain"]])
def test_a_name_that_the_terminal_cannot_show_is_escaped(command, tmp_path):
    wb.Scenario([node(), pod("Mu\u00eb", cpu=99)]).save(tmp_path / "in.yaml")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, *command, "in.yaml"], cwd=tmp_path, env=ascii_only, capture_output=True)
    assert (done.returncode, rb"default/Mu\xeb" in done.stdout) == (0, True)
