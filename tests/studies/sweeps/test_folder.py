import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import workbench as wb
from workbench.studies.sweeps.folder import Folder
from workbench.studies.sweeps.jobs import Outcome


def sweep(out, seeds=(0, 1), **options):
    """Each point that really runs gets a new id."""
    table = wb.sweep(lambda seed: {"id": os.urandom(8).hex()}, {"seed": seeds}, out=out, progress=False, **options)
    return table.id.tolist()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    return folder, sweep(folder)


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "out")


@pytest.mark.parametrize("left", [None, 0, 12, 60, "zeros", "no checksums"])
def test_a_cut_or_lost_record_costs_no_point(left, out, finished):
    record = (out / "sweep.json").read_bytes()
    (out / "sweep.json").unlink()
    if left == "no checksums":
        (out / "sweep.json").write_text(json.dumps({"format": "workbench-sweep/1"}))
    elif left is not None:
        (out / "sweep.json").write_bytes(bytes(len(record)) if left == "zeros" else record[:left])
    assert sweep(out) == finished[1]
    assert json.loads((out / "sweep.json").read_text())["parameters"] == ["seed"]
    assert sorted(os.listdir(out)) == ["index.html", "points", "results.parquet", "sweep.json"]


@pytest.mark.parametrize("record_lost", [False, True])
@pytest.mark.parametrize("name", ["results.parquet", "index.html"])
def test_a_result_that_the_user_rewrote_is_not_overwritten(name, record_lost, out):
    mine = pd.read_parquet(out / "results.parquet").assign(note="mine").to_parquet()
    (out / name).write_bytes(mine)
    if record_lost:
        (out / "sweep.json").unlink()
    with pytest.raises(wb.InputError, match=f"{name} would be overwritten"):
        sweep(out)
    assert (out / name).read_bytes() == mine


def test_a_users_folder_named_points_is_not_written_in(tmp_path):
    (tmp_path / "points").mkdir()
    with pytest.raises(wb.InputError, match="points would be overwritten"):
        sweep(tmp_path)
    assert list(tmp_path.rglob("*")) == [tmp_path / "points"]


def test_a_sweep_does_not_remove_its_own_input(out):
    with pytest.raises(wb.InputError, match=r"results\.parquet is an input"):
        sweep(out, inputs=[out / "results.parquet"])
    assert (out / "results.parquet").exists()


def test_a_second_sweep_into_one_folder_is_refused_while_the_first_runs(out, finished):
    with Folder(out, "").claimed([]), pytest.raises(wb.InputError, match="another process is writing there"):
        sweep(out, seeds=[5])
    assert pd.read_parquet(out / "results.parquet").id.tolist() == finished[1]


def test_a_local_sweep_listens_nowhere_and_needs_no_dask():
    script = """import sys, psutil, workbench as wb
def listening(n):
    caller = psutil.Process().parent()
    return sum(each.status == "LISTEN" for one in (caller, *caller.children(True)) for each in one.net_connections())
print(wb.sweep(listening, {"n": range(2)}, progress=False).value.tolist(), "distributed" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[0, 0] False\n"


def test_a_points_notebook_is_replaced_unless_the_user_has_worked_in_it(tmp_path):
    def store(text):
        return tmp_path / Folder(tmp_path, "").store("point", "", Outcome(notebook=text), {})["notebook"]

    first = store(b"1")
    assert store(b"2") == first
    first.write_text("mine")
    second = store(b"3")
    assert store(b"4") == second
    assert (first.read_text(), second.read_text()) == ("mine", "4")
