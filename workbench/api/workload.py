"""One way to name a workload, so that a notebook can take any of them as a parameter."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

from workbench import inputs
from workbench.model.errors import InputError, suggest, warn
from workbench.model.scenario import Scenario
from workbench.workloads import batch_cluster, churn, openb, tenant_cluster
from workbench.workloads.openb_files import pod_list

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

_PRESETS: dict[str, dict[str, Any]] = {
    "generated": {},
    "calm": {},
    "fast": _FAST,
    "sparse": {"nodes": 2, "load": 0.7, "runtime": "30m", "hours": 69},
    "backlog": {**_FAST, "load": 0.5, "hours": 5 / 60, "backlog": 1000},
    "gpu": _GPU,
}
"""The named workloads, as arguments to `batch_cluster`."""

_TRACE_LOAD = 0.95
_NAMES = (*_PRESETS, "tenants", "openb")
_GENERATOR = frozenset(signature(batch_cluster).parameters)
_TENANTS = frozenset(signature(tenant_cluster).parameters)
_CHURN = frozenset(signature(churn).parameters) - {"scenario"}
_TRACE = frozenset(["load", "shares", "variant", "first", "span"])


def workload(
    source: str | PathLike[str] | Sequence[str | PathLike[str]] = "generated",
    *,
    seed: int = 0,
    load: float | None = None,
    **options: Any,
) -> Scenario:
    """A generated workload, the openb trace, or your own files.

    Parameters
    ----------
    source
        ``"generated"`` or ``"calm"``, ``"fast"``, ``"sparse"``, ``"backlog"``, ``"gpu"``: a generated workload.
        ``"tenants"``: `workloads.tenant_cluster`.
        ``"openb"``: the trace, downloaded. A folder or a list that holds the trace's CSV files: the trace.
        Any other path, or list of paths: whatever `workbench.read` reads.
    seed
        Picks a generated workload. A trace and a file are the same under every seed.
    load
        The offered load. By default a generated workload has its own, the trace has 0.95, and your files are played
        as they are. With a load, a dump (files that have no events) gets arrivals from `workloads.churn`.
    **options
        For `workloads.batch_cluster`, `workloads.openb` or `workloads.churn`. None stands for the default. One that
        does not apply to this source is named in a warning, so a notebook still runs when its source is changed.

    Examples
    --------
    >>> workload("fast", seed=1, tenants=3)
    Scenario(20 objects, 4344 events, until 480s)
    """
    for name in options:
        if name not in _GENERATOR | _TRACE:
            raise InputError(f"{name}: no workload has this option{suggest(name, _GENERATOR | _TRACE)}")
    given = {name: value for name, value in {"load": load, **options}.items() if value is not None}
    if isinstance(source, str) and source in _PRESETS:
        return batch_cluster(seed=seed, **_PRESETS[source] | _applicable(given, _GENERATOR, "a generated workload"))
    if source == "tenants":
        return tenant_cluster(seed=seed, **_applicable(given, _TENANTS, "generated tenants"))
    paths = [] if source == "openb" else _paths(source)
    pod_lists, node_lists = _trace_files(paths, "pod"), _trace_files(paths, "node")
    if source == "openb" or pod_lists:
        return _trace(pod_lists, node_lists, {"load": _TRACE_LOAD} | _applicable(given, _TRACE, "the openb trace"))
    scenario = inputs.read(*paths)
    if load is None or scenario.events:
        _applicable(given, frozenset(), "files that are played as they are")
        return scenario
    return churn(scenario, seed=seed, **_applicable(given, _CHURN, "a dump"))


def _applicable(given: Mapping[str, Any], known: frozenset[str], target: str) -> dict[str, Any]:
    if unused := [name for name in given if name not in known]:
        warn(f"{', '.join(unused)}: not applied to {target}")
    return {name: value for name, value in given.items() if name in known}


def _paths(source: Any) -> list[Path]:
    listed = source if isinstance(source, list | tuple) else [source]
    if not listed or not all(isinstance(each, str | PathLike) and each for each in listed):
        raise InputError(f"source: expected one of {', '.join(_NAMES)}, a path or a list of paths, not {source!r}")
    paths = [Path(each).expanduser() for each in listed]
    if isinstance(source, str) and not paths[0].exists():
        hint = suggest(source, _NAMES) or f"; the named workloads are {', '.join(_NAMES)}"
        raise InputError(f"{source}: no such workload, file or folder{hint}")
    return paths


def _trace_files(paths: Sequence[Path], kind: str) -> list[Path]:
    pattern = f"openb_{kind}_list*.csv"
    return [file for path in paths for file in (sorted(path.glob(pattern)) or [path]) if file.match(pattern)]


def _trace(pod_lists: Sequence[Path], node_lists: Sequence[Path], options: dict[str, Any]) -> Scenario:
    if not pod_lists:
        return openb(**options)
    variant, folder = options.pop("variant", None), pod_lists[0].parent
    if variant is not None or len(pod_lists) > 1:
        name = pod_list(variant or "default")
        if not (pod_lists := [path for path in pod_lists if path.name == name]):
            raise InputError(f"{folder}: there is no {name}; choose one of the pod lists with variant")
    # In order of name, the list of all nodes comes before that of the GPU nodes.
    nodes = next(iter(node_lists or _trace_files([folder], "node")), None)
    return openb(pod_lists[0], nodes, **options)


def scenario_from(workload: Scenario | Callable[..., Scenario], name: str, value: float) -> Scenario:
    """A function gets the value by this name if it has such a parameter, as the generators do, and else by place."""
    scenario: object = workload
    if callable(workload):
        scenario = workload(**{name: value}) if name in signature(workload).parameters else workload(value)
    if not isinstance(scenario, Scenario):
        kind = type(scenario).__name__
        raise InputError(f"workload: expected a Scenario, or a function of the {name} that makes one, not {kind}")
    return scenario
