"""Runs ``workbench run`` on ordinary input files and on the openb trace, and checks what comes out.

Usage: check_inputs.py SHARED. The placements are those of a real Kubernetes 1.34.3.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

# For each file: how many pods end on each node, and the node of some by name. None is no node.
PLACEMENTS = {
    "helm-render.yaml": ({"web-1": 3}, {}),
    "kubectl-list.yaml": ({"n1": 1, None: 1}, {}),
    "typed-lists.json": ({"n2": 1, None: 1}, {"medium": "n2", "large": None}),
    "anchors-bom-crlf.yaml": ({"n1": 2, None: 1}, {}),
    "powershell-utf16.yaml": ({"n1": 1, None: 1}, {"fits": "n1"}),
    "config-v1beta3.yaml": ({"busy": 2}, {}),
    "config-in-configmap.yaml": ({"empty": 1, None: 1}, {"plain": "empty", "packed": None}),
    "simulator-export.yml": ({"node-a": 1, None: 1}, {"pod-a": "node-a"}),
}
REFUSALS = {
    "misspelt-field.yaml": ("Deployment", "search", "spec.template.spec.NodeSelector", "nodeSelector"),
    "bad-unit.yaml": ("Pod", "cache", "resources.requests.memory", "2G", "2Gi"),
}


def run(*arguments):
    """The rows of pods.parquet by name, and each pod's last message."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        subprocess.run(["workbench", "run", *arguments, "--out", out], check=True, stdout=subprocess.DEVNULL)
        pods = pq.read_table(out / "pods.parquet").to_pylist()
        attempts = pq.read_table(out / "attempts.parquet", columns=["pod", "message"]).to_pydict()
        summary = json.loads((out / "run.json").read_bytes())["summary"]
    assert (summary["pods"], summary["scheduled"]) == (len(pods), sum(pod["bound"] is not None for pod in pods))
    messages = dict(zip(attempts["pod"], attempts["message"], strict=True))
    return {pod["pod"].partition("/")[2]: pod | {"message": messages.get(pod["pod"]) or ""} for pod in pods}


def unbound(pods):
    return {name: pod for name, pod in pods.items() if pod["bound"] is None}


def check_files(folder):
    results = {name: run(folder / name) for name in PLACEMENTS}
    for name, (counts, nodes) in PLACEMENTS.items():
        placed = {pod: row["node"] for pod, row in results[name].items()}
        assert Counter(placed.values()) == counts and nodes.items() <= placed.items(), (name, placed)
    assert all("Insufficient cpu" in pod["message"] for pod in unbound(results["kubectl-list.yaml"]).values())
    assert results["config-in-configmap.yaml"]["packed"]["attempts"] == 0

    pods = run(folder / "quantities.yaml")
    assert len(pods) == 10 and [name[:5] for name in unbound(pods)] == ["over-"] * 3, pods

    pods = run(folder / "kwok-nodes.yaml")
    assert list(Counter(pod["node"] for pod in pods.values()).values()) == [2, 2, 2], pods
    left = unbound(pods)
    assert "taint" in left.pop("intolerant")["message"] and "Too many pods" in left.popitem()[1]["message"], pods


def check_refusals(folder):
    for name, words in REFUSALS.items():
        with tempfile.TemporaryDirectory() as out:
            done = subprocess.run(["workbench", "run", folder / name, "--out", out], capture_output=True, text=True)
        assert done.returncode == 2 and all(word in done.stderr for word in (name, *words)), done


def check_trace(folder):
    files = ["--pods", folder / "openb_pod_list_default.csv", "--nodes", folder / "openb_node_list_all_node.csv"]
    pods = run("--trace", "openb", *files, "--load", "0.95")
    assert len(pods) == 8152 and not unbound(pods), (len(pods), len(unbound(pods)))
    queued = sum(pod["bound"] - pod["created"] > 60 for pod in pods.values())
    assert queued > 81, f"only {queued} pods waited over a minute"
    print(f"openb at load 0.95: all 8,152 pods bound, {queued:,} after more than a minute")


if __name__ == "__main__":
    shared = Path(sys.argv[1])
    check_files(shared / "inputs")
    check_refusals(shared / "inputs")
    check_trace(shared / "traces")
    print("the input files give the real scheduler's results")
