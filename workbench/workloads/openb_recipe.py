"""From the openb trace, which leaves its cluster nearly idle, to a workload that contends. Nothing is random."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from workbench.model.errors import InputError
from workbench.model.units import SECOND
from workbench.workloads.load import offered, pressure, total
from workbench.workloads.manifests import GPU
from workbench.workloads.openb_rows import TraceNode, TracePod

_FILLS = 19
"""How many times over all the pods together fill the nodes that are kept."""
_SHORTEST, _LONGEST, _LONGEST_GAP = SECOND, 3600 * SECOND, 3600 * SECOND


class Contended(NamedTuple):
    pods: list[TracePod]
    nodes: list[TraceNode]
    facts: dict[str, Any]


def contend(pods: Sequence[TracePod], nodes: Sequence[TraceNode], load: float) -> Contended:
    """Keep every pod. Shrink the cluster, clip the runtimes, fold the lulls, and scale arrivals to the load."""
    step = max(1, round(_FILLS / max(_pressure(pods, nodes, [1] * len(pods)).values())))
    kept = sorted(nodes, key=_largest_first)[::step]
    runtimes = [min(max(pod.runtime, _SHORTEST), _LONGEST) for pod in pods]
    gaps = [later.created - earlier.created for earlier, later in pairwise(pods)]
    folded = list(accumulate((min(gap, _LONGEST_GAP) for gap in gaps), initial=0))
    if not folded[-1]:
        raise InputError("load: these pods are all created at one time, so there are no arrivals to scale")
    pressures = _pressure(pods, kept, runtimes)
    span = round(max(pressures.values()) / load)
    facts = {
        "node_step": step,
        "runtimes_clipped": sum(pod.runtime != runtime for pod, runtime in zip(pods, runtimes, strict=True)),
        "gaps_capped": sum(gap > _LONGEST_GAP for gap in gaps),
        "arrival_span": round(span / SECOND, 3),
        "offered_load": offered(pressures, load),
    }
    scaled = [
        pod._replace(created=at * span // folded[-1], runtime=runtime)
        for pod, at, runtime in zip(pods, folded, runtimes, strict=True)
    ]
    return Contended(scaled, kept, facts)


def _largest_first(node: TraceNode) -> tuple[int, int, int, str]:
    return -node.capacity[GPU], -node.capacity["cpu"], -node.capacity["memory"], node.name


def _pressure(pods: Sequence[TracePod], nodes: Sequence[TraceNode], weights: Sequence[int]) -> dict[str, float]:
    demand = total(zip((pod.requests for pod in pods), weights, strict=True))
    return pressure(demand, total((node.capacity, 1) for node in nodes))
