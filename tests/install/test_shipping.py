import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import yaml
from notebook_builders import WORKBENCH, workbench

REPOSITORY = Path(__file__).parents[2]


def shipped(root):
    files = (
        file for folder in ("notebooks", "data", "docs") for file in (root / folder).rglob("[!.]*") if file.is_file()
    )
    return {file.relative_to(root): file.read_bytes() for file in files if ".ipynb_checkpoints" not in file.parts}


def test_a_wheel_carries_the_notebooks_and_data(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert [each.name for each in (tmp_path / "site").iterdir() if each.suffix != ".dist-info"] == ["workbench"]
    (tmp_path / "site/workbench/shipped/data/from-the-wheel").touch()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([*WORKBENCH, "init", "mine"], cwd=tmp_path, env=environment, check=True)
    assert shipped(tmp_path / "mine") == shipped(REPOSITORY) | {Path("data/from-the-wheel"): b""}


def test_init_restores_what_is_missing_and_keeps_what_was_edited(tmp_path):
    assert workbench("init", tmp_path).returncode == 0
    assert shipped(tmp_path) == shipped(REPOSITORY)
    (tmp_path / "notebooks/trial.ipynb").write_text("mine")
    (tmp_path / "data/README.md").unlink()
    assert "trial.ipynb, which differs" in workbench("init", tmp_path).stdout
    assert shipped(tmp_path) == shipped(REPOSITORY) | {Path("notebooks/trial.ipynb"): b"mine"}


def test_init_refuses_a_file_for_a_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    done = workbench("init", tmp_path / "file")
    assert (done.returncode, (tmp_path / "file").read_text()) == (2, "mine")
    assert "cannot be written" in done.stderr


def test_the_conda_environment_gives_every_dependency():
    wanted = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    conda = yaml.safe_load((REPOSITORY / "environment.yml").read_text())["dependencies"]
    given = {
        re.sub("(?<=matplotlib)-base|(?<=nbconvert)-core", "", each).replace("_", "-")
        for each in [*conda[:-1], *conda[-1]["pip"]]
    }
    assert {each.replace("dask[distributed]", "distributed") for each in wanted} <= given


def test_all_that_the_package_imports_is_declared():
    wanted = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {word for each in wanted for word in re.findall(r"[\w-]+", each.partition(">")[0])}
    source = "\n".join(file.read_text("utf-8") for file in (REPOSITORY / "workbench").rglob("*.py"))
    modules = set(re.findall(r"^ *(?:import|from(?= \S+ import )) (\w+)", source, re.MULTILINE))
    providers = packages_distributions()
    foreign = modules - sys.stdlib_module_names - {"workbench"}
    assert {providers[each][0].lower().replace("_", "-") for each in foreign} - declared == set()
