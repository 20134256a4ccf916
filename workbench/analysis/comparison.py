"""Where two runs of one scenario part."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import zip_longest
from typing import Any

import pandas as pd

from workbench.analysis.censored import column
from workbench.analysis.measuring import Measurer
from workbench.analysis.queues import has_attempts
from workbench.model.errors import InputError
from workbench.model.tables import Tables

SIDES = ("model", "real")
_TOTALS = ("pods", "bound", "attempts", "preempted", "wait_mean", "wait_p50", "wait_p95", "wait_max", "utilisation_cpu")
_OF_ATTEMPT = ("time", "result", "message")
_OF_POD = ("attempts", "bound", "node", "uid")
_COLUMNS = [
    *("pod", "differs", "attempt", "time"),
    *(f"{side}_{name}" for name in (*_OF_ATTEMPT, *_OF_POD) for side in SIDES),
]
# Controllers make up these labels' values, so they differ from run to run.
_MADE_UP = ("pod-template-hash", "controller-revision-hash", "controller-uid", "pod-template-generation")


def totals(model: Tables, real: Tables) -> pd.DataFrame:
    """A row for each main measure: both values, and the model's as a multiple of the real one."""
    found = [Measurer(run).overall() for run in (model, real)]
    frame = pd.DataFrame(
        {side: column({name: each[name] for name in _TOTALS}) for side, each in zip(SIDES, found, strict=True)}
    )
    ours, theirs = frame.model.astype(float), frame.real.astype(float)
    return frame.assign(ratio=ours / theirs.where(theirs != 0)).rename_axis("measure")


def pod_by_pod(model: Tables, real: Tables, tolerance: float) -> pd.DataFrame:
    """A row for each pod, with the first attempt at which the runs differ. The earliest to part come first."""
    # A run that names no wording has that of 1.34, whichever release's queue it followed.
    policy = model.info.get("policy") or {}
    wording = policy["release"] if "taint_reason" in policy.get("switches", ()) else "1.34"
    worded_alike = real.info.get("versions", {}).get("kube-scheduler", wording).startswith(wording)
    attempts = [_attempts_by_uid(run) for run in (model, real)]
    rows, end = [], min(model.end, real.end)
    for pair in _pairs(model, real):
        row: dict[str, Any] = {"pod": (pair[0] or pair[1]).pod}
        for side, pod in zip(SIDES, pair, strict=True):
            row |= {f"{side}_{name}": getattr(pod, name, None) for name in _OF_POD}
        if None in pair:
            row |= {"differs": "existence", "time": (pair[0] or pair[1]).created}
        else:
            tried = attempts[0][pair[0].uid], attempts[1][pair[1].uid]
            row |= _first_difference(*tried, tolerance, end, worded_alike) or _late_bind(*pair, tolerance)
        rows.append(row)
    counts = ["attempt", *(f"{side}_{name}" for side in SIDES for name in ("attempts", "uid"))]
    frame = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(counts, "Int64"))
    return frame.sort_values("time", kind="stable", ignore_index=True)


def _attempts_by_uid(run: Tables) -> dict[int, list[Any]]:
    if not has_attempts(run):
        raise InputError("a comparison needs each run's attempts, and one was recorded with its pods only")
    found = defaultdict(list)
    for attempt in run.attempts[["uid", *_OF_ATTEMPT]].itertuples(index=False):
        found[attempt.uid].append(attempt)
    return found


def _pairs(model: Tables, real: Tables) -> Iterator[tuple[Any, Any]]:
    """Pods pair off by name. A controller's have random names, so they pair off by labels, in order of creation."""
    shared = set(model.pods.pod) & set(real.pods.pod)
    families: dict[Hashable, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for side, run in enumerate((model, real)):
        for pod in run.pods.itertuples(index=False):
            labels = frozenset(each for each in (pod.labels or {}).items() if not each[0].endswith(_MADE_UP))
            alike = pod.pod.partition("/")[0], labels, pod.cpu, pod.memory
            families[alike if labels and pod.pod not in shared else pod.pod][side].append(pod)
    for ours, theirs in families.values():
        yield from zip_longest(ours, theirs)


def _first_difference(
    ours: list[Any], theirs: list[Any], tolerance: float, end: float, messages: bool
) -> dict[str, Any]:
    for number, pair in enumerate(zip_longest(ours, theirs), 1):
        time = min(each.time for each in pair if each)
        # The other run may have stopped just short of this attempt.
        if None in pair and time > end - tolerance:
            break
        if differs := _difference(*pair, tolerance, messages):
            details = {
                f"{side}_{name}": getattr(attempt, name, None)
                for side, attempt in zip(SIDES, pair, strict=True)
                for name in _OF_ATTEMPT
            }
            return {"differs": differs, "attempt": number, "time": time, **details}
    return {}


def _difference(ours: Any, theirs: Any, tolerance: float, messages: bool) -> str | None:
    if ours is None or theirs is None:
        return "attempts"
    if abs(ours.time - theirs.time) > tolerance:
        return "time"
    if ours.result != theirs.result:
        return "result"
    return "message" if messages and ours.result != "scheduled" and ours.message != theirs.message else None


def _late_bind(ours: Any, theirs: Any, tolerance: float) -> dict[str, Any]:
    late = abs(ours.bound - theirs.bound) > tolerance
    return {"differs": "bound", "time": min(ours.bound, theirs.bound)} if late else {}
