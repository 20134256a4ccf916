"""The round trip in this environment. `.ci/check_pack.py` makes it in a fresh one."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest
from notebook_builders import notebook, workbench

from workbench.studies.reports.environment import WHEEL
from workbench.studies.reports.origins import commit

CELL = """
import os, warnings, rule, shelf
import workbench as wb

warnings.warn("careful")
unused = ".env", "/dev/null"
name = "lo" + "ad"
print(rule.TWICE * int(open(cluster).read()), shelf.NAME, open(os.path.join("..", "da" + "ta", name)).read())
"""


def git(folder, *arguments):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.notebook
def test_a_reviewer_reruns_a_pack_with_nothing_of_the_authors(tmp_path, monkeypatch):
    home = tmp_path / "author"
    texts = {"paper/nb/rule.py": "TWICE = 2", "lib/shelf/__init__.py": "NAME = 'shelf'", "far/c.txt": "21"}
    for name, text in (texts | {"paper/data/load": "0.9", "paper/data/private": "no", "paper/nb/.env": "no"}).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    notebook(home / "paper/nb/n.ipynb", "cluster = 'none.txt'", CELL, "wb.provenance()")
    git(home / "paper", "init")
    git(home / "paper", "remote", "add", "origin", "https://example.org/secret.git")
    git(home / "paper", "commit", "--allow-empty", "-m", "x")
    head = git(home / "paper", "rev-parse", "HEAD").strip()
    monkeypatch.setenv("PYTHONPATH", str(home / "lib"), prepend=os.pathsep)
    done = workbench(
        "pack", "nb/n.ipynb", "-p", f"cluster={home / 'far/c.txt'}", "--out", "../../p.zip", cwd=home / "paper"
    )
    assert done.returncode == 0, done.stderr
    shutil.rmtree(home)

    shutil.unpack_archive(tmp_path / "p.zip", tmp_path)
    folder = tmp_path / "p"
    files = {file.relative_to(folder / "files").as_posix() for file in folder.glob("files/**/*") if file.is_file()}
    assert files == {"nb/n.ipynb", "nb/rule.py", "nb/shelf/__init__.py", "nb/packed-inputs/0/c.txt", "data/load"}
    readme, stored = (folder / "README.md").read_text(), (folder / "files/nb/n.ipynb").read_text()
    assert "42 shelf 0.9" in stored
    assert f"git commit: {head}" in readme
    assert hashlib.sha256(b"TWICE = 2").hexdigest() in stored
    assert not [each for each in (str(tmp_path), "secret.git", "ipykernel_") if each in readme + stored]
    pins = (folder / "requirements.txt").read_text().split()
    assert {f"./{WHEEL}", *(f"{name}=={version(name)}" for name in ("numpy", "nbval", "tornado"))} <= set(pins)

    with zipfile.ZipFile(folder / WHEEL) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "files/nb/n.ipynb"]
    checked = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.notebook
def test_an_absolute_path_in_code_is_refused(tmp_path):
    (tmp_path / "c.txt").write_text("1")
    notebook(tmp_path / "n.ipynb", "x = 1", f"open({str(tmp_path / 'c.txt')!r}).read()")
    done = workbench("pack", "n.ipynb", "--out", "p.zip", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "p.zip").exists()) == (2, False)
    assert "c.txt by a path that a reviewer will not have" in done.stderr


@pytest.mark.notebook
@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "MPLCONFIGDIR"])
def test_a_moved_cache_of_fonts_is_no_input(tmp_path, monkeypatch, variable):
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv(variable, str(tmp_path / "cache"))
    notebook(tmp_path / "paper/n.ipynb", "x = 1", "import matplotlib.pyplot")
    done = workbench("pack", "paper/n.ipynb", "--out", "p.zip", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "fontlist" not in done.stdout + done.stderr


def test_the_commit_says_when_tracked_files_have_changed(tmp_path):
    git(tmp_path, "init")
    assert commit(tmp_path) is None
    (tmp_path / "a").write_text("1")
    git(tmp_path, "add", "a")
    git(tmp_path, "commit", "-m", "x")
    (tmp_path / "untracked").write_text("1")
    head = git(tmp_path, "rev-parse", "HEAD").strip()
    assert commit(tmp_path) == head
    (tmp_path / "a").write_text("22")
    assert commit(tmp_path) == f"{head}, with uncommitted changes"
