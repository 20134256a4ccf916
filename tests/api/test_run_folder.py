import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from builders import node, pod
from notebook_builders import workbench

import workbench as wb

TABLES = "attempts", "job_states", "jobs", "moves", "nodes", "pods", "residents", "tenants", "workloads"
FILES = sorted([*(f"{name}.parquet" for name in TABLES), "run.json"])


def run_of(pods, seed=0, **options):
    return wb.simulate(wb.Scenario([node(), node("n2"), *map(pod, "abcdefgh"[:pods])]), seed=seed, **options)


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def without_checksums(folder):
    """Format 1 allows that."""
    info = json.loads((folder / "run.json").read_text())
    del info["files"]
    (folder / "run.json").write_text(json.dumps(info))


@pytest.mark.parametrize("earlier_run", [None, "with checksums", "without"])
@pytest.mark.parametrize("name", ["pods.parquet", "run.json"])
def test_a_users_file_that_is_in_the_way_is_refused_and_nothing_changes(name, earlier_run, tmp_path):
    if earlier_run:
        run_of(1).save(tmp_path)
    if earlier_run == "without":
        without_checksums(tmp_path)
    (tmp_path / name).write_bytes(b'{"format": 1}' if name == "run.json" else run_of(1).pods[["pod"]].to_parquet())
    before = contents(tmp_path)
    with pytest.raises(wb.InputError, match="would be overwritten"):
        run_of(2).save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("checksums", [True, False])
def test_a_run_replaces_an_earlier_one_and_leaves_a_users_table_of_a_name_that_it_does_not_write(checksums, tmp_path):
    run_of(1, attribute=True).save(tmp_path)
    if not checksums:
        without_checksums(tmp_path)
    pd.DataFrame({"team": ["ml"]}).to_parquet(tmp_path / "groups.parquet")
    run_of(2).save(tmp_path)
    assert sorted(os.listdir(tmp_path)) == sorted([*FILES, "groups.parquet"])
    assert pd.read_parquet(tmp_path / "groups.parquet").team.tolist() == ["ml"]
    assert len(wb.load(tmp_path).pods) == 2


def test_a_users_waits_are_not_taken_for_the_runs(tmp_path):
    (tmp_path / "waits.parquet").write_text("mine")
    run_of(2).save(tmp_path)
    assert len(wb.load(tmp_path).pods) == 2


def test_a_command_never_overwrites_its_input_even_one_that_it_wrote(tmp_path):
    run_of(2).save(tmp_path / "out")
    wb.Scenario([node()]).save(tmp_path / "nodes.yaml")
    before = contents(tmp_path / "out")
    inputs = ["nodes.yaml", "out/nodes.parquet", "--column", "arrival=start", "--unit", "memory=Ki"]
    done = workbench("run", *inputs, "--out", "out", cwd=tmp_path)
    assert (done.returncode, "out/nodes.parquet is an input" in done.stderr) == (2, True), done.stderr
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("name", ["run.json", "pods.parquet"])
def test_a_trace_does_not_replace_a_file_of_a_run(name, tmp_path):
    run_of(1).save(tmp_path)
    with pytest.raises(wb.InputError, match="belongs to a stored result"):
        run_of(1).save_trace(tmp_path / name)


def test_two_writers_leave_one_whole_run(tmp_path):
    runs = [run_of(1), run_of(5, attribute=True)]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            list(pool.map(lambda run: run.save(tmp_path), runs))
            back = wb.load(tmp_path)
            assert (len(back.pods), len(os.listdir(tmp_path))) in ((1, len(FILES)), (5, len(FILES) + 4))


@pytest.mark.parametrize("moved", range(6))
def test_a_save_that_is_stopped_never_loads_as_a_mix_and_the_next_one_clears_up(moved, tmp_path, monkeypatch):
    run_of(1).save(tmp_path)
    replace, left = Path.replace, iter(range(moved, -1, -1))

    def stopping(source, target):
        if not next(left):
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Path, "replace", stopping)
        run_of(2).save(tmp_path)
    if moved:
        with pytest.raises(wb.InputError, match="of another run"):
            wb.load(tmp_path)
    else:
        assert len(wb.load(tmp_path).pods) == 1
    run_of(3).save(tmp_path)
    assert (sorted(os.listdir(tmp_path)), len(wb.load(tmp_path).pods)) == (FILES, 3)


@pytest.mark.parametrize("name", ["pods.parquet", "attempts.parquet", "moves.parquet", "run.json"])
@pytest.mark.parametrize("checksums", [True, False])
def test_a_file_of_another_run_is_noticed(name, checksums, tmp_path):
    # Checksums tell apart even runs of equal counts.
    ours, other = run_of(1), run_of(1, policy=wb.Policy.kubernetes().replace(cycle="1s")) if checksums else run_of(7)
    other = wb.simulate(wb.Scenario([node(), pod("other")])) if checksums and name == "moves.parquet" else other
    for folder, run in (("ours", ours), ("other", other)):
        run.save(tmp_path / folder)
        if not checksums:
            without_checksums(tmp_path / folder)
    shutil.copy(tmp_path / "other" / name, tmp_path / "ours")
    with pytest.raises(wb.InputError, match=r"of another run|mixes different runs"):
        wb.load(tmp_path / "ours")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1}', "end: this field is missing"),
        ('{"format": 1, "end": 0, "policy": {}, "summary": {}}', "summary.pods: this field is missing"),
        ('{"format": 1, "en', "this file is damaged or cut short"),
    ],
)
def test_a_damaged_record_is_refused_with_its_cause(text, cause, tmp_path):
    run_of(1).save(tmp_path)
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(wb.InputError, match=f"run.json: {cause}"):
        wb.load(tmp_path)


def test_every_stored_run_without_checksums_opens():
    records = list(Path(__file__).parents[2].glob("data/**/run.json"))
    assert any("files" not in json.loads(each.read_text()) for each in records)
    assert all(len(run.pods) == run.summary["pods"] for run in (wb.load(each.parent) for each in records))
