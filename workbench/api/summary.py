"""The few figures that ``run.json`` holds. They need no pandas; `Run.measures` has all the rest."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

_MOST_REASONS, _MOST_EXAMPLES = 10, 5


def summarise(tables: Mapping[str, pa.Table]) -> dict[str, Any]:
    pods = tables["pods"]
    created, bound, attempts = (pods[name].to_numpy() for name in ("created", "bound", "attempts"))
    waits = (bound - created)[~np.isnan(bound)]
    never = pods.select(["pod", "state", "message"]).filter(np.isnan(bound)).to_pylist() if len(pods) else []
    stuck: dict[str, list[str]] = {}
    for row in never:
        if row["state"] != "ended":
            stuck.setdefault(row["message"] or "not yet tried", []).append(row["pod"])
    counts = Counter({reason: len(names) for reason, names in stuck.items()})
    endings = Counter(reason for name in ("pods", "residents") for reason in tables[name]["end_reason"].to_pylist())
    return {
        "pods": len(pods),
        "scheduled": len(waits),
        "pending": counts.total(),
        "attempts": int(attempts.sum()),
        "preempted": endings["preempted"],
        "evicted": endings["evicted"],
        # Of the pods that were bound only, so these flatter a policy that leaves pods pending.
        "bound_wait_mean": float(waits.mean()) if len(waits) else None,
        "bound_wait_median": float(np.median(waits)) if len(waits) else None,
        "bound_wait_p95": float(np.quantile(waits, 0.95)) if len(waits) else None,
        "stuck": [
            {"why": reason, "pods": count, "examples": stuck[reason][:_MOST_EXAMPLES]}
            for reason, count in counts.most_common(_MOST_REASONS)
        ],
    }
