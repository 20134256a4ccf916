"""Every file is whole or absent."""

import os
import re
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from builders import node, pod

import workbench as wb
from workbench.cli.output import save_figure
from workbench.model.writing import whole, write_whole

resource = pytest.importorskip("resource")
SCENARIO = wb.Scenario([node(cpu=100), *(pod(f"p{number}") for number in range(50))])
WRITERS = {
    "scenario.yaml": lambda path: SCENARIO.save(path),
    "trace.json": lambda path: wb.simulate(SCENARIO).save_trace(path),
    "trace.json.gz": lambda path: wb.simulate(SCENARIO).save_trace(path),
    "figure.png": lambda path: save_figure(wb.simulate(SCENARIO).plot.waits, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_fails_leaves_the_old_file(name, tmp_path):
    WRITERS[name](tmp_path / name)
    old, limits = (tmp_path / name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(wb.InputError, match=f"{name}: cannot be written: File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) // 2, limits[1]))
            WRITERS[name](tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {name: old}


def test_the_next_write_clears_up_after_a_killed_one(tmp_path):
    (tmp_path / "a").write_text("old")
    script = """import os
from workbench.model.writing import whole
with whole("a") as file:
    file.write(bytes(10**5))
    os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert (tmp_path / "a").read_text() == "old"
    write_whole(tmp_path / "a", b"new")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"a": "new"}


def test_writers_of_one_file_take_turns(tmp_path):
    def write(letter):
        with whole(tmp_path / "a") as file:
            for _ in range(20):
                file.write(letter * 10_000)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [b"a", b"b", b"c", b"d"] * 5))
    content = (tmp_path / "a").read_bytes()
    assert (len(content), len(set(content)), os.listdir(tmp_path)) == (200_000, 1, ["a"])


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        heard = pool.submit((tmp_path / "pipe").read_bytes)
        write_whole(tmp_path / "pipe", b"through")
    assert heard.result() == b"through" and (tmp_path / "pipe").is_fifo()


def test_nothing_else_in_the_package_writes_a_file():
    package = Path(wb.__file__).parent
    writing = re.compile(r"""write_text|write_bytes|open\([^)]*["'][wax]|os\.replace|\.unlink\(|rmtree""")
    writers = {
        file.relative_to(package).as_posix() for file in package.rglob("*.py") if writing.search(file.read_text())
    }
    in_private_folders = {
        "lab/plane.py",
        "lab/processes.py",
        "studies/sweeps/inputs.py",
        "studies/sweeps/reads.py",
        "inputs/reader.py",
    }
    assert writers - in_private_folders == {"model/writing.py", "model/folders.py", "studies/sweeps/folder.py"}
