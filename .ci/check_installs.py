"""Checks that each way to install gives the checkout's results, from a folder outside the checkout.

Usage: check_installs.py CONDA_PREFIX, with the checkout's own environment running it.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pandas as pd

REPOSITORY = Path(__file__).resolve().parent.parent


def experiment(prefix, folder):
    """A small sweep of the notebook that ships with the package."""
    workbench = Path(prefix, "bin/workbench")
    folder.mkdir()
    sweep = ["sweep", "notebooks/trial.ipynb", "-p", "max_backoff=1s,60s", "-p", "seed=1", "--out", "out"]
    for arguments in (["init", "."], sweep):
        subprocess.run([workbench, *arguments], cwd=folder, check=True)
    return pd.read_parquet(folder / "out/results.parquet")


def main(conda, scratch):
    expected = experiment(sys.prefix, scratch / "checkout")
    assert len(expected) == 2 and expected.attempts.min() > 0

    def compare(name, prefix):
        pd.testing.assert_frame_equal(experiment(prefix, scratch / name), expected, rtol=1e-9)
        print(f"{name}: the same results", flush=True)

    compare("conda", conda)
    venv.create(scratch / "venv", with_pip=True)
    pip = [scratch / "venv/bin/pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, REPOSITORY], check=True)
    for name, source in (("wheel", next(scratch.glob("*.whl"))), ("git", f"git+{REPOSITORY.as_uri()}")):
        subprocess.run([*pip, "install", source], check=True)
        compare(name, scratch / "venv")
        subprocess.run([*pip, "uninstall", "--yes", "kube-scheduler-workbench"], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
