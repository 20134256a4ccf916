"""The part of a run's summary that tells of workloads and victims."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from workbench.model.verdicts import WORST_FIRST

_MOST_LISTED = 10


def endings(tables: Mapping[str, pa.Table], *reasons: str, by: str = "owner") -> Counter[tuple[Any, str]]:
    """How many pods ended for each of these reasons, by a column of theirs."""
    found: Counter[tuple[Any, str]] = Counter()
    for pods in tables["residents"], tables["pods"]:
        hows = pods["end_reason"].to_pylist()
        if not set(reasons).isdisjoint(hows):
            found.update(each for each in zip(pods[by].to_pylist(), hows, strict=True) if each[1] in reasons)
    return found


def summarise_workloads(tables: Mapping[str, pa.Table], *, has_victims: bool) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    if len(table := tables.get("workloads", ())):
        verdicts, causes = table["verdict"].to_pylist(), table["cause"].to_pylist()
        places = [place for place, verdict in enumerate(verdicts) if verdict != "ok" or causes[place]]
        places.sort(key=lambda place: WORST_FIRST.index(verdicts[place]))
        told = table.select(["kind", "workload", "verdict", "desired", "ready", "reason"])
        summary["verdicts"] = {verdict: verdicts.count(verdict) for verdict in WORST_FIRST if verdict in verdicts}
        summary["amiss"] = [told.slice(place, 1).to_pylist()[0] for place in places[:_MOST_LISTED]]
    if has_victims:
        lost = endings(tables, "preempted", "evicted").most_common(_MOST_LISTED)
        summary["victims"] = [{"of": owner, "how": how, "pods": pods} for (owner, how), pods in lost]
    return summary
