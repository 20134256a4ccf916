"""A workload's verdict in a line, and what a run's summary and its card lead with."""

from collections.abc import Mapping
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]
"""One of the table of workloads."""

WORST_FIRST = ("failed", "short", "unknown", "ok")


def headline(row: Mapping[str, Any]) -> str:
    """
    >>> headline({"kind": "Job", "workload": "a/b", "verdict": "ok", "reason": None, "ready": 2, "desired": 2})
    'ok: Job a/b, 2 of 2 ready.'
    """
    counts = ""
    if row["desired"] and (row["ready"] or row["verdict"] in ("short", "unknown")):
        counts = f", {row['ready']:,} of {row['desired']:,} ready"
    reason = f" {row['reason'][0].upper()}{row['reason'][1:].removesuffix('.')}." if row["reason"] else ""
    return f"{row['verdict']}: {row['kind']} {row['workload']}{counts}.{reason}"


def leading_lines(summary: Mapping[str, Any], most: int = 10) -> list[str]:
    """The workloads that are not well, and the victims. Empty for a run that has neither workloads nor victims."""
    lines = []
    if counts := summary.get("verdicts"):
        shown = summary["amiss"][:most]
        lines.append(f"workloads: {', '.join(f'{number:,} {verdict}' for verdict, number in counts.items())}")
        lines += [f"  {headline(row)}" for row in shown]
        if more := sum(counts.values()) - counts.get("ok", 0) - sum(row["verdict"] != "ok" for row in shown):
            lines.append(f"  and {more:,} more: see the table of workloads")
    for how in "preempted", "evicted":
        if total := summary.get(how):
            groups = [each for each in summary.get("victims", ()) if each["how"] == how][:most]
            parts = [f"{each['pods']:,} of {(each['of'] or 'no owner').replace('/', ' ', 1)}" for each in groups]
            rest = total - sum(each["pods"] for each in groups)
            parts += [f"{rest:,} more" if parts else f"{rest:,}"] * bool(rest)
            lines.append(f"pods {how}: {', '.join(parts)}")
    return lines
