import os
import signal
import subprocess
import sys
import warnings

import loky
import psutil
import pytest

from workbench import InputError, ModelWarning
from workbench.studies.sweeps.pool import IN_WORKER, parallel_map

pytestmark = pytest.mark.skipif(loky.cpu_count() < 2, reason="one core runs everything in the caller")


def python(script, folder):
    (folder / "script.py").write_text(script)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "script.py"], cwd=folder, text=True, **pipes)


def test_closures_and_local_classes_run_elsewhere_and_in_order():
    class Scale:
        factor = 3

    answers = parallel_map(lambda n: (n * Scale.factor, os.getpid()), range(200))
    assert [value for value, _ in answers] == list(range(0, 600, 3))
    assert os.getpid() not in {pid for _, pid in answers}


def test_a_worker_starts_no_workers(monkeypatch):
    monkeypatch.setenv(IN_WORKER, "1")
    assert parallel_map(lambda _: os.getpid(), range(3)) == [os.getpid()] * 3


def test_errors_and_warnings_reach_the_caller():
    def refuse(_):
        raise InputError("no such node")

    with pytest.raises(InputError, match="no such node"):
        parallel_map(refuse, range(4))
    with pytest.warns(ModelWarning, match="left out") as raised:
        parallel_map(lambda _: warnings.warn("left out", ModelWarning, stacklevel=1), range(4))
    assert len(raised) == 1


def test_a_plain_script_is_quiet_and_sees_its_edited_module(tmp_path):
    (tmp_path / "rule.py").write_text("def cap(_): return 1")
    script = """
import importlib, pathlib, rule
from workbench.studies.sweeps.pool import parallel_map
print(parallel_map(rule.cap, range(2)))
pathlib.Path("rule.py").write_text("def cap(_): return 60")
importlib.reload(rule)
print(parallel_map(rule.cap, range(2)))
"""
    assert python(script, tmp_path).communicate() == ("[1, 1]\n[60, 60]\n", "")


def test_workers_end_with_a_killed_caller(tmp_path):
    script = """
import os, time
from workbench.studies.sweeps.pool import parallel_map
print(parallel_map(lambda _: os.getpid(), range(2))[0], flush=True)
parallel_map(time.sleep, [600, 600])
"""
    with python(script, tmp_path) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.send_signal(signal.SIGKILL)
        caller.communicate(timeout=60)  # The workers hold these pipes open for as long as they live.
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
