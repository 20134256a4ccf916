"""Named workloads: arguments to `batch_cluster`."""

from typing import Any

_FAST = {"runtime": "20s", "hours": 8 / 60}

# As in the openb trace, most GPUs are on 8-GPU nodes, most pods take one GPU, and a few need a whole node.
_GPU = {
    "nodes": {
        "gpu8": {"count": 10, "cpu": 96, "memory": "384Gi", "gpu": 8},
        "gpu2": {"count": 8, "cpu": 104, "memory": "512Gi", "gpu": 2},
    },
    "sizes": {
        "0-gpu": {"share": 12, "cpu": 12, "memory": "48Gi"},
        "1-gpu": {"share": 78, "cpu": 8, "memory": "32Gi", "gpu": 1},
        "2-gpu": {"share": 5, "cpu": 16, "memory": "64Gi", "gpu": 2},
        "4-gpu": {"share": 3, "cpu": 32, "memory": "128Gi", "gpu": 4},
        "8-gpu": {"share": 2, "cpu": 88, "memory": "320Gi", "gpu": 8},
    },
    "runtime": "20m",
    "load": 0.95,
    "hours": 6,
}

PRESETS: dict[str, dict[str, Any]] = {
    "generated": {},
    "calm": {},
    "fast": _FAST,
    "sparse": {"nodes": 2, "load": 0.7, "runtime": "30m", "hours": 69},
    "backlog": {**_FAST, "load": 0.5, "hours": 5 / 60, "backlog": 1000},
    "gpu": _GPU,
}
