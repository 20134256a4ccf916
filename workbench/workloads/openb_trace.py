"""Alibaba's production GPU trace, as a scenario."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from workbench.model.errors import InputError
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest, validate
from workbench.model.shares import GPU_MILLI, WHOLE
from workbench.model.units import SECOND
from workbench.workloads import manifests
from workbench.workloads.load import fits, offered, pressure, total
from workbench.workloads.manifests import GPU, Template
from workbench.workloads.openb_files import NODE_LIST, TraceNode, TracePod, fetch, pod_list, read_nodes, read_pods
from workbench.workloads.options import Load, Options

GPU_MODEL = "nvidia.com/gpu.product"
_CREDIT = (
    "Alibaba's openb trace (cluster-trace-gpu-v2023), published by Qizhen Weng, Lingyun Yang, Yinghao Yu, Wei Wang, "
    'Xiaochuan Tang, Guodong Yang and Liping Zhang with "Beware of Fragmentation: Scheduling GPU-Sharing Workloads '
    'with Fragmentation Gradient Descent" (USENIX ATC 2023).'
)
_Fraction = Annotated[float, Field(ge=0, le=1)]

_FILLS = 19
"""How many times over all the pods together fill the nodes that are kept."""
_SHORTEST, _LONGEST, _LONGEST_GAP = SECOND, 3600 * SECOND, 3600 * SECOND


class _Choice(Options):
    pods: Path | None = None
    nodes: Path | None = None
    load: Load | None = None
    shares: bool
    variant: str
    first: int | None = Field(default=None, ge=1)
    span: tuple[_Fraction, _Fraction]

    @model_validator(mode="after")
    def _one_pod_list(self) -> Self:
        if self.pods and self.variant != "default":
            raise InputError("variant: this picks a file to download, so give it or pods, not both")
        return self


def openb(
    pods: str | PathLike[str] | None = None,
    nodes: str | PathLike[str] | None = None,
    load: float | None = None,
    *,
    shares: bool = False,
    variant: str = "default",
    first: int | None = None,
    span: tuple[float, float] = (0, 1),
) -> Scenario:
    """Alibaba's openb trace: 8,152 pods on a production cluster of 1,523 nodes and 6,212 GPUs.

    Pods and nodes keep their names. A pod has the labels ``size`` (such as ``8-gpu`` or ``shared-gpu``)
    and ``qos``. The scenario's ``about`` says what was changed, and whom to credit.

    Parameters
    ----------
    pods, nodes
        The paths of ``openb_pod_list_*.csv`` and ``openb_node_list_*.csv``. One that is not given is downloaded
        once, by checksum, to the user's cache.
    load
        The offered load on the scarcest resource, reached on a subset of the nodes and with runtimes clipped to
        an hour. Without it the trace is replayed as published, and nothing queues.
    shares
        Whether a pod that needs a part of a GPU asks for just that. By default it asks for a whole one.
    variant
        Which pod list to download, such as ``"gpuspec33"``.
    first
        Take only this many pods, from the start of ``span``.
    span
        Take only this part of the pods, in order of arrival: ``(0.5, 1)`` is the later half.

    Examples
    --------
    >>> openb(load=0.95).about["nodes_kept"]  # doctest: +SKIP
    96
    """
    choice = validate(_Choice, dict(locals()))
    paths = choice.pods or fetch(pod_list(choice.variant)), choice.nodes or fetch(NODE_LIST)
    all_pods, all_nodes = read_pods(paths[0]), read_nodes(paths[1])
    start, stop = (round(each * len(all_pods)) for each in choice.span)
    if not (taken := all_pods[start:stop][: choice.first]):
        raise InputError(f"span: {choice.span} holds none of the {len(all_pods):,} pods")
    sharing = sum(pod.share > 0 for pod in taken)
    if not choice.shares:
        taken = [pod._replace(share=0) if pod.share else pod for pod in taken]
    taken, kept, changes = (taken, all_nodes, {}) if choice.load is None else _contend(taken, all_nodes, choice.load)
    facts = {
        "load": choice.load,
        "pods": len(all_pods),
        "pods_kept": len(taken),
        "nodes": len(all_nodes),
        "nodes_kept": len(kept),
        "gpus_kept": sum(node.capacity[GPU] for node in kept),
        "gpu_requests_rounded_up": 0 if choice.shares else sharing,
        **({"gpu_shares_kept": sharing} if choice.shares else {}),
        "pods_that_fit_no_node": _misfits(taken, kept),
        **changes,
    }
    # A pipe cannot be read again.
    files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()}
    about = {"workload": "openb", "description": _describe(facts), **facts, "files": files, "credit": _CREDIT}
    return Scenario(map(_node, sorted(kept, key=lambda node: node.name)), _arrivals(taken), about=about)


def _node(node: TraceNode) -> Manifest:
    return manifests.node(node.name, node.capacity, {GPU_MODEL: node.model} if node.model else {})


def _arrivals(pods: Sequence[TracePod]) -> list[Change]:
    @cache
    def template(requests: tuple[tuple[str, int], ...], models: tuple[str, ...], qos: str) -> Template:
        size = "shared" if GPU_MILLI in dict(requests) else dict(requests)[GPU]
        labels = {"size": f"{size}-gpu", **({"qos": qos} if qos else {})}
        affinity = manifests.on_nodes_with(GPU_MODEL, models) if models else {}
        return Template(labels, manifests.pod_spec(dict(requests)) | affinity)

    def asks(pod: TracePod) -> tuple[tuple[str, int], ...]:
        return tuple(({**pod.requests, GPU: 0, GPU_MILLI: pod.share} if pod.share else pod.requests).items())

    return [template(asks(pod), pod.models, pod.qos).arrival(pod.created, pod.name, pod.runtime) for pod in pods]


def _misfits(pods: Sequence[TracePod], nodes: Sequence[TraceNode]) -> int:
    kinds = {(*node.capacity.values(), node.model): node for node in nodes}.values()
    shapes = Counter((tuple(pod.requests.items()), pod.models) for pod in pods)
    return sum(
        count
        for (requests, models), count in shapes.items()
        if not any(fits(dict(requests), node.capacity) for node in kinds if not models or node.model in models)
    )


def _describe(facts: dict[str, Any]) -> str:
    how = "as published" if facts["load"] is None else "at load {load:g}"
    parts = [
        "{pods_kept:,} of {pods:,} pods on {nodes_kept:,} of {nodes:,} nodes ({gpus_kept:,} GPUs)",
        "{gpu_shares_kept:,} pods with a share of a GPU"
        if "gpu_shares_kept" in facts
        else "{gpu_requests_rounded_up:,} shares of a GPU rounded up to a whole one",
    ]
    if facts["load"] is not None:
        parts += [
            "{runtimes_clipped:,} runtimes clipped to between 1 s and 1 h",
            "{gaps_capped:,} gaps between arrivals capped at 1 h",
            "arrivals scaled onto {arrival_span:,.0f} s",
        ]
    if facts["pods_that_fit_no_node"]:
        parts.append("no node can take {pods_that_fit_no_node:,} of the pods")
    return f"The openb trace {how}: {'; '.join(parts)}.".format(**facts)


def _contend(
    pods: Sequence[TracePod], nodes: Sequence[TraceNode], load: float
) -> tuple[list[TracePod], list[TraceNode], dict[str, Any]]:
    """From the trace, which leaves its cluster nearly idle, to pods and nodes that contend, and what was changed.

    Keep every pod. Shrink the cluster, clip the runtimes, fold the lulls, and scale arrivals to the load.
    """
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
    return scaled, kept, facts


def _largest_first(node: TraceNode) -> tuple[int, int, int, str]:
    return -node.capacity[GPU], -node.capacity["cpu"], -node.capacity["memory"], node.name


def _pressure(pods: Sequence[TracePod], nodes: Sequence[TraceNode], weights: Sequence[int]) -> dict[str, float]:
    demand = total(zip((pod.requests for pod in pods), weights, strict=True))
    demand[GPU] -= sum(weight * (1 - pod.share / WHOLE) for pod, weight in zip(pods, weights, strict=True) if pod.share)
    return pressure(demand, total((node.capacity, 1) for node in nodes))
