"""What a run's pod table says: how long each pod waited, how it ended, its class, and which pod a name means."""

import re
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.model.errors import InputError, suggest
from workbench.model.tables import Columns, Tables
from workbench.model.units import SECOND, Duration, named_duration

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = pd.DataFrame | Columns
By: TypeAlias = str | Callable[[Any], Hashable]
"""A pod column, label or resource, or a function of one pod's row."""

ALL, NO_CLASS = "(all)", "(none)"
MOST_CLASSES = 500

_ROUNDING, _LAB_DELAY = 1e-6, 0.1  # seconds by which a pod's time on its node may differ from its runtime


def seconds(name: str, duration: Duration) -> float:
    return named_duration(name, duration) / SECOND


def numbers(column: pd.Series | Array) -> Array:
    return np.asarray(column, float)


def everyone(run: Tables) -> pd.DataFrame:
    """The run's pods, then those that began on a node."""
    if run.residents.empty:
        return run.pods
    return pd.concat([run.pods, run.residents], ignore_index=True) if len(run.pods) else run.residents


def left_at(pods: Rows) -> Array:
    """When each pod stopped being pending; infinity if it never did."""
    return np.asarray(np.fmin(np.fmin(numbers(pods.bound), numbers(pods.ended)), np.inf))


def waited(run: Tables, pods: Rows) -> Array:
    # A real cluster's times come from two clocks, and their difference can fall just below zero.
    return np.asarray(np.maximum(np.minimum(left_at(pods), run.end) - numbers(pods.created), 0).round(9))


def waits(run: Tables) -> pd.DataFrame:
    """A row for each pod that the scheduler serves, with the columns ``wait``, ``killed`` and ``censored`` added.

    A censored pod was not served: it was never bound, and ``wait`` is its wait so far; or it was killed on its node.
    """
    pods = run.pods[run.pods.state != "ignored"]
    killed = endings(run, pods).killed
    return pods.assign(wait=waited(run, pods), killed=killed, censored=pods.bound.isna() | killed)


def classes(pods: pd.DataFrame, by: By, noun: str = "pod") -> dict[Hashable, Array]:
    """Each class, in natural order, with a mask of its pods."""
    codes, names = pd.factorize(pd.Series(_class_of_each(pods, by, noun), dtype=object))
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"by: this makes {len(names):,} classes, and the limit is {MOST_CLASSES}; "
            "pass a function that gathers them, such as lambda pod: pod.cpu >= 8"
        )
    found = {name: codes == code for code, name in sorted(enumerate(names), key=lambda pair: natural(pair[1]))}
    return {**found, NO_CLASS: codes < 0} if (codes < 0).any() else found


def _class_of_each(pods: pd.DataFrame, by: By, noun: str) -> list[Any]:
    if callable(by):
        return [by(pod) for pod in pods.itertuples(index=False, name="Pod")]
    if not isinstance(by, str):
        raise InputError(f"by: expected a {noun} column, a label or a function of a {noun}, not {by!r}")
    columns = [name for name in pods.columns if name not in ("labels", "requests")]
    if by in columns or pods.empty:
        return list(pods.get(by, ()))
    if by == "namespace":
        return [name.partition("/")[0] for name in pods.pod]
    known = {*columns, "namespace"}
    for column, default in (("labels", None), ("requests", 0.0)):
        maps = [each or {} for each in pods[column]]
        known.update(*maps)
        if by in known:
            return [each.get(by, default) for each in maps]
    raise InputError(f"by: no {noun} has a column, label or resource {by!r}{suggest_key(by, sorted(known))}")


def suggest_key(word: str, keys: Sequence[str]) -> str:
    """Like `suggest`, for keys that people shorten or lengthen.

    >>> suggest_key("gpu", ["cpu", "nvidia.com/gpu"]), suggest_key("labels.team", ["team"])
    ("; did you mean 'nvidia.com/gpu'?", "; did you mean 'team'?")
    """
    same = [key for key in keys if key.endswith(f"/{word}") or word == f"labels.{key}"]
    return f"; did you mean {same[0]!r}?" if same else suggest(word, keys)


def natural(name: object) -> tuple[bool, list[str | float]]:
    """A key that puts numbers in order of size, even within text.

    >>> sorted(["16-cpu", "(none)", "2-cpu", "10", 0.5, -1], key=natural)
    [-1, 0.5, '2-cpu', '10', '16-cpu', '(none)']
    """
    parts = re.split(r"(^-?\d+(?:\.\d+)?|\d+)", class_name(name))
    return name == NO_CLASS, [float(part) if place % 2 else part for place, part in enumerate(parts)]


def class_name(name: object) -> str:
    """A class as text.

    >>> class_name(16.0), class_name("large")
    ('16', 'large')
    """
    return f"{name:.15g}" if isinstance(name, float) else str(name)


def class_title(by: By) -> str:
    return by if isinstance(by, str) else "class"


def find(run: Tables, pod: str | int) -> pd.DataFrame:
    """The pod with this uid, or all that bore this name. The namespace may be left out where that is clear."""
    pods = run.pods
    if isinstance(pod, Integral):
        found = pods[pods.uid == pod]
    else:
        found = pods[(pods.pod == str(pod)) | pods.pod.str.endswith(f"/{pod}")]
    if found.empty:
        hint = suggest(pod, pods.pod[:5000]) if isinstance(pod, str) else ""
        raise InputError(f"pod: {pod!r} was never pending in this run{hint}")
    if found.pod.nunique() > 1:
        raise InputError(f"pod: {pod!r} could be any of {', '.join(found.pod.unique()[:5])}; give the namespace")
    return found


class Endings(NamedTuple):
    """A value for each pod. One that fails at the end of its runtime, or is deleted with none, is neither kind."""

    completed: NDArray[np.bool_]
    killed: NDArray[np.bool_]
    work_lost: NDArray[np.float64]


def endings(run: Tables, pods: Rows) -> Endings:
    ran = numbers(pods.ended) - numbers(pods.bound)
    left = numbers(pods.runtime) - ran
    reason = np.asarray(pods.end_reason, object)
    slack = _LAB_DELAY if run.info.get("source") == "lab" else _ROUNDING

    def ended_as(*reasons: str) -> NDArray[np.bool_]:
        return np.asarray(np.any([reason == each for each in reasons], axis=0) & ~np.isnan(ran))

    # A pod that is told to go keeps that reason, even if its work ends within its grace period.
    on_time = np.abs(left) <= slack
    completed = ended_as("completed") | (ended_as("preempted", "evicted", "deleted") & on_time)
    disrupted = ended_as("preempted", "evicted") & ~on_time
    cut_short = ended_as("deleted", "failed") & (left > slack)
    return Endings(completed, disrupted | cut_short, np.where(disrupted, ran, 0.0))
