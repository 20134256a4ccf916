"""Hold the model to real runs of a contended workload.

    python tests/lab/check_contended.py FOLDER

FOLDER has scenario.yaml, and for each release the lab's run folders RELEASE-1, RELEASE-2 and so on. The model's means
over seeds must lie between 0.9 times the lowest real run and 1.1 times the highest.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import workbench as wb

SEEDS = range(10)
MEASURES = {"attempts": "attempts", "wait_median": "bound_wait_median", "wait_p95": "bound_wait_p95"}


def real_totals(folder):
    """By release and measure, the value in each real run."""
    found = defaultdict(lambda: defaultdict(list))
    for file in sorted(folder.glob("*/run.json")):
        info = json.loads(file.read_text())
        for name, key in MEASURES.items():
            found[info["policy"]["release"]][name].append(info["summary"][key])
    return found


def verdicts(folder):
    """For each release and measure: whether the model is within bounds, and a line that says so."""
    scenario = wb.read(folder / "scenario.yaml")
    for release, real in real_totals(folder).items():
        summaries = [wb.simulate(scenario, release, seed, controllers="none", record="pods").summary for seed in SEEDS]
        for name, key in MEASURES.items():
            model, low, high = fmean(each[key] for each in summaries), min(real[name]), max(real[name])
            good = 0.9 * low <= model <= 1.1 * high
            yield good, f"{release} {name}: model {model:.6g}, real {low:.6g} to {high:.6g}: {'ok' if good else 'OUT'}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = list(verdicts(Path(sys.argv[1])))
    print(*(line for _, line in results), sep="\n")
    sys.exit(0 if results and all(good for good, _ in results) else 1)
