"""The waits that a replayed dump's pods really had, beside those of the run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.model.pod import Pod
from workbench.model.readiness import REAL_WAIT
from workbench.model.units import SECOND, named_duration

COLUMN = pa.field("real_wait", pa.float64())
"""Only the pods table of a replay has it."""


def with_real_waits(table: pa.Table, pods: Sequence[Pod]) -> pa.Table:
    texts = [pod.annotations.get(REAL_WAIT) for pod in pods]
    if not any(texts):
        return table
    waits = [named_duration(REAL_WAIT, text) / SECOND if text else None for text in texts]
    return table.append_column(COLUMN, pa.array(waits, COLUMN.type))


def real_waits_summary(pods: pa.Table) -> dict[str, Any]:
    """Over the pods that were bound both in the dump and in the run."""
    if COLUMN.name not in pods.column_names:
        return {}
    real, ours = pods[COLUMN.name].to_numpy(), pods["bound"].to_numpy() - pods["created"].to_numpy()
    known = ~np.isnan(real)
    both = known & ~np.isnan(ours)
    sides = {"dump": real[both], "run": ours[both]} if both.any() else {}
    figures = {
        side: {"mean": float(waits.mean()), "median": float(np.median(waits)), "p95": float(np.quantile(waits, 0.95))}
        for side, waits in sides.items()
    }
    return {"real_waits": {"pods": int(both.sum()), "bound_only_in_dump": int((known & ~both).sum()), **figures}}


def real_waits_lines(summary: Mapping[str, Any]) -> list[str]:
    found, lines = summary.get("real_waits") or {}, []
    if found.get("pods"):
        pairs = (f"{name} {found['run'][name]:,.1f} s against {real:,.1f} s" for name, real in found["dump"].items())
        lines.append(f"wait here against the dump's real wait, over {found['pods']:,} pods: {', '.join(pairs)}")
    if found.get("bound_only_in_dump"):
        lines.append(f"bound in the dump, but not here: {found['bound_only_in_dump']:,}")
    return lines
