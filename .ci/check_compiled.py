"""Installs the compiled build, runs the core's tests on it, and compares its tables with the checkout's.

Usage: check_compiled.py, with the checkout's own environment running it.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
CORE_TESTS = "api conformance controllers devices hintcheck jobs pod_groups scheduler sim verdicts why"
TABLES = """import json, sys, warnings
import workbench as wb
from random_clusters import random_scenario

warnings.simplefilter("ignore")
scenarios = [wb.workload("gpu"), wb.workloads.batch_cluster(300, hours=0.02), *map(random_scenario, range(8))]
for scenario in scenarios:
    for release in "1.20", "1.25", "1.30", "1.32", "1.34":
        wb.simulate(scenario, release).save("run")
        print(json.load(open("run/run.json"))["files"])
"""


def main(scratch):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", scratch / "site", REPOSITORY]
    subprocess.run(install, env=os.environ | {"WORKBENCH_COMPILE": "1"}, check=True)

    def python(build, *arguments, **options):
        paths = os.pathsep.join(map(str, [build, REPOSITORY / "tests"]))
        environment = os.environ | {"PYTHONPATH": paths}
        return subprocess.run([sys.executable, *arguments], cwd=scratch, env=environment, check=True, **options).stdout

    builds = {"compiled": scratch / "site", "pure Python": REPOSITORY}
    for name, build in builds.items():
        assert name in python(build, "-m", "workbench", "--version", stdout=subprocess.PIPE, text=True)
    compiled, pure = (python(build, "-c", TABLES, stdout=subprocess.PIPE).splitlines() for build in builds.values())
    assert compiled == pure, "the two builds give different tables"
    print(f"{len(pure)} runs have the same tables on both builds", flush=True)
    tests = [REPOSITORY / "tests" / name for name in CORE_TESTS.split()]
    python(builds["compiled"], "-m", "pytest", "-q", "-n", "2", "-m", "not (lab or slow or notebook)", *tests)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
