"""A real scheduler and two worker processes, on loopback."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client
from notebook_builders import WORKBENCH, notebook, wait_for

import workbench as wb
from workbench.studies.sweeps import cluster


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:

        def start(*arguments):
            loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file = folder / "scheduler.json"
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield address, {worker.pid: worker for worker in workers}


def test_inputs_travel_and_a_killed_worker_loses_no_point(dask, tmp_path):
    address, workers = dask
    project, signals = tmp_path / "project", tmp_path / "signals"
    signals.mkdir()
    wait = f"""
import os, time
open(os.path.join({str(signals)!r}, str(os.getppid())), "w").close()
while not os.path.exists(os.path.join({str(signals)!r}, "go")):
    time.sleep(0.05)
"""
    read = """
import rule, workbench as wb
texts = [open(each).read() for each in (nodes, absolute, "../data/pods.txt", f"../data/seed-{seed}.txt")]
wb.record(read=" ".join([*texts, rule.NAME]))
"""
    notebook(project / "notebooks/n.ipynb", f"seed = 0\nnodes = ''\nabsolute = {str(project / 'a.txt')!r}", wait, read)
    (project / "notebooks/rule.py").write_text("NAME = 'rule'")
    (project / "data").mkdir()
    for name in ("nodes", "a", "data/pods", "data/seed-0", "data/seed-1", "data/seed-2"):
        (project / f"{name}.txt").write_text(name.removeprefix("data/"))
    arguments = ["-p", "seed=0..2", "-p", "nodes=nodes.txt", "--out", tmp_path / "out", "--scheduler", address]
    with subprocess.Popen([*WORKBENCH, "sweep", "notebooks/n.ipynb", *arguments], cwd=project) as sweep:
        try:
            busy = wait_for(lambda: next(signals.iterdir(), None))
            # From here on, the only copy of the inputs is the one that travelled.
            for each in project.iterdir():
                shutil.rmtree(each) if each.is_dir() else each.unlink()
            workers[int(busy.name)].kill()
            (signals / "go").touch()
            assert sweep.wait(timeout=300) == 0
        finally:
            sweep.kill()
    table = pd.read_parquet(tmp_path / "out/results.parquet")
    assert table.read.tolist() == [f"nodes a pods seed-{seed} rule" for seed in range(3)]


def test_a_function_travels_with_its_module_and_its_file(dask, tmp_path, monkeypatch):
    (tmp_path / "my_trial.py").write_text("def trial(path): return {'size': int(open(path).read())}")
    (tmp_path / "size.txt").write_text("7")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    from my_trial import trial

    assert wb.sweep(trial, {"path": "size.txt"}, scheduler=dask[0], progress=False)["size"].tolist() == [7]


def test_a_worker_with_another_version_is_refused(dask, monkeypatch):
    other = cluster.versions() | {"numpy": "99"}
    monkeypatch.setattr(cluster, "versions", lambda: other)
    with pytest.raises(wb.InputError, match=r"has numpy .* instead of 99"):
        wb.sweep(lambda seed: seed, {"seed": 0}, scheduler=dask[0])
