"""Checks that a reviewer can rerun a packed notebook under nbval, in a fresh environment and by the pack's own README.

Usage: check_pack.py, with the checkout's own environment running it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


def main(scratch):
    parameters = ["-p", "workload=data/cluster-dump.yaml", "-p", "load=0.9"]
    pack = [sys.executable, "-m", "workbench", "pack", "notebooks/trial.ipynb", *parameters]
    subprocess.run([*pack, "--out", scratch / "paper.zip"], cwd=REPOSITORY, check=True)
    shutil.unpack_archive(scratch / "paper.zip", scratch)
    folder = scratch / "paper"

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # Compiling every installed module would take longer than all the rest. pip reads 0 here as "do not compile".
    environment |= {"PIP_NO_COMPILE": "0", "PIP_QUIET": "1"}
    steps = re.findall(r"^    (\S*python -m .*)", (folder / "README.md").read_text(), re.MULTILINE)
    assert len(steps) == 3, steps
    for program, *arguments in map(shlex.split, steps):
        program = sys.executable if program == "python" else folder / program
        subprocess.run([program, *arguments], cwd=folder, env=environment, check=True)

    freeze = [folder / ".venv/bin/python", "-m", "pip", "freeze", "--exclude", "kube-scheduler-workbench"]
    installed = subprocess.check_output(freeze, env=environment, text=True).split()
    versions = {re.sub(r"[-_.]+", "-", name).lower(): number for name, number in (pin.split("==") for pin in installed)}
    pins = dict(pin.split("==") for pin in (folder / "requirements.txt").read_text().split()[1:])
    assert versions.items() <= pins.items(), versions.items() - pins.items()
    print(f"the pack passes nbval in a fresh environment, with {len(versions)} packages at its versions")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
