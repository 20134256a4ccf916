"""kube-scheduler's own metrics, as a scrape at the end of the run would find them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.analysis.pods import numbers
from workbench.analysis.queues import spans
from workbench.model.tables import QUEUES, Tables

LABELS = ("attempts", "event", "plugin", "profile", "queue", "result", "le")
_ENTITY = "type"


def _doubling(first: float, count: int) -> tuple[float, ...]:
    return tuple(first * 2**power for power in range(count))


# The upper bounds of buckets.
_LATENCY, _WAIT, _TRIES = _doubling(0.001, 15), _doubling(0.01, 20), _doubling(1, 5)


class Form(NamedTuple):
    """What differs between releases. The defaults are those of 1.34."""

    queues: tuple[str, ...] = QUEUES
    attempt_duration: str = "scheduling_attempt_duration_seconds"
    pod_durations: tuple[str, ...] = ("pod_scheduling_sli_duration_seconds",)
    victim_buckets: tuple[float, ...] = _doubling(1, 7)
    gating_is_incoming: bool = True
    by_rejector: bool = True
    forgets_deleted_from: tuple[str, ...] = ()
    """A pod that is deleted from any other queue stays in ``unschedulable_pods`` for ever."""
    after_flush: bool = False
    entities: bool = False


_1_30 = Form(gating_is_incoming=False)
_1_25 = _1_30._replace(
    queues=("active", "backoff", "unschedulable"),
    pod_durations=("pod_scheduling_duration_seconds",),
    victim_buckets=tuple(range(5, 55, 5)),
)
_1_36 = Form(forgets_deleted_from=("unschedulable", "gated"), after_flush=True)
_FORMS = {
    "1.20": _1_25._replace(attempt_duration="e2e_scheduling_duration_seconds", by_rejector=False),
    "1.25": _1_25,
    "1.29": _1_30._replace(pod_durations=(*_1_25.pod_durations, *_1_30.pod_durations)),
    "1.30": _1_30,
    "1.32": _1_30,  # for a run that has only its release to go by
    "1.36": _1_36,
    "1.37": _1_36._replace(forgets_deleted_from=QUEUES, entities=True),
}


def _form(run: Tables) -> Form:
    """By the switch ``metrics`` or, in a run that has none, by its release."""
    policy = run.info.get("policy") or {}
    switches = policy.get("switches", {})
    form = _FORMS.get(switches.get("metrics", policy.get("release")), Form())
    # A pod group would count as one entity, and the tables do not say which pods make one.
    return form._replace(entities=False) if switches.get("pod_groups") else form


class Sample(NamedTuple):
    family: str
    type: str
    labels: Mapping[str, str]
    value: float
    suffix: str = ""

    @property
    def name(self) -> str:
        return f"scheduler_{self.family}{self.suffix}"


def frame(run: Tables) -> pd.DataFrame:
    rows = [
        [each.name, each.type, *(each.labels.get(label, "") for label in LABELS), float(each.value)]
        for each in _samples(run)
    ]
    return pd.DataFrame(rows, columns=["name", "type", *LABELS, "value"])


def text(run: Tables) -> str:
    lines, family = [], ""
    for each in _samples(run):
        if each.family != family:
            family = each.family
            lines.append(f"# TYPE scheduler_{family} {each.type}")
        labels = ",".join(
            f'{name}="{_escaped(each.labels[name])}"' for name in (*LABELS, _ENTITY) if name in each.labels
        )
        lines.append(each.name + (f"{{{labels}}}" if labels else "") + f" {each.value:.15g}")
    return "\n".join(lines) + "\n"


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _samples(run: Tables) -> Iterator[Sample]:
    stays, pods = spans(run), run.pods.set_index("uid")
    attempts = run.attempts.assign(profile=run.attempts.uid.map(pods.profile.fillna("").astype("category")))
    waiting = stays.place[np.isinf(stays.end)].value_counts()
    form = _form(run)
    pending = [Sample("pending_pods", "gauge", {"queue": queue}, waiting[queue]) for queue in form.queues]
    incoming = list(_incoming(run, form))
    yield from pending + incoming
    if form.entities:
        for family, of_pods in (("queued_entities", pending), ("queue_incoming_entities_total", incoming)):
            yield from (each._replace(family=family, labels={**each.labels, _ENTITY: "pod"}) for each in of_pods)
    if form.by_rejector:
        yield from _unschedulable(stays, attempts, pods, form)
    yield from _of_attempts(attempts, form)
    if form.after_flush:
        yield Sample("pod_scheduled_after_flush_total", "counter", {}, _scheduled_after_flush(run))
    # The real scheduler logs only the preemptions that find victims.
    if run.info.get("source") != "lab":
        yield Sample("preemption_attempts_total", "counter", {}, attempts.victims.count())
    yield from _of_binds(run, stays, attempts, form)


def _counts(family: str, kind: str, counts: Mapping[Any, int], *labels: str) -> Iterator[Sample]:
    return (Sample(family, kind, dict(zip(labels, key, strict=True)), count) for key, count in sorted(counts.items()))


def _sizes(rows: pd.DataFrame, *columns: str) -> Counter[Any]:
    return Counter(rows.groupby(list(columns), observed=True).size().to_dict())


def _incoming(run: Tables, form: Form) -> Iterator[Sample]:
    # Up to 1.30, upstream does not count a move that a pod's own update causes.
    counts = _sizes(run.moves[run.moves.event != "PodUpdate"], "queue", "event")
    for queue, event in [key for key in counts if key[0] == "gated"]:
        gated = counts.pop((queue, event))
        if form.gating_is_incoming:
            counts["unschedulable", event] += gated
    counts.update({("unschedulable", event): count for event, count in run.info.get("recounts", {}).items()})
    return _counts("queue_incoming_pods_total", "counter", counts, "queue", "event")


def _scheduled_after_flush(run: Tables) -> int:
    """The pods that were bound when their last wake-up was the flush, which is the mark of a missed event."""
    moves = run.moves[~run.moves.event.isin(["BackoffComplete", "PopFromBackoffQ"])]
    last = moves.drop_duplicates("uid", keep="last")
    bound = run.attempts.uid[run.attempts.result == "scheduled"]
    return int(((last.event == "UnschedulableTimeout") & last.uid.isin(bound)).sum())


def _unschedulable(stays: pd.DataFrame, attempts: pd.DataFrame, pods: pd.DataFrame, form: Form) -> Iterator[Sample]:
    """A pod counts for each of its rejectors from its requeue to its next pop."""
    final = stays.drop_duplicates("uid", keep="last")
    forgotten = np.isfinite(final.end) & final.place.isin(form.forgets_deleted_from)
    queued = final.uid[(final.place != "in_flight") & ~forgotten]
    last = attempts.drop_duplicates("uid", keep="last")
    held = _sizes(last[last.uid.isin(queued)], "rejectors", "profile")
    counts: Counter[Any] = Counter()
    for rejectors, profile in _sizes(attempts, "rejectors", "profile"):
        counts.update({(plugin, profile): held[rejectors, profile] for plugin in rejectors.split(",") if plugin})
    gated = pods.loc[stays.uid[(stays.place == "gated") & ~stays.uid.isin(final.uid[forgotten])].unique()]
    # The tables do not name the plugin that gates a pod. Before a first attempt, upstream has only this one.
    never_popped = gated[(gated.attempts == 0) & gated.in_flight_since.isna()]
    counts.update(("SchedulingGates", profile) for profile in never_popped.profile.fillna(""))
    return _counts("unschedulable_pods", "gauge", counts, "plugin", "profile")


def _of_attempts(attempts: pd.DataFrame, form: Form) -> Iterator[Sample]:
    yield from _counts("schedule_attempts_total", "counter", _sizes(attempts, "profile", "result"), "profile", "result")
    # An attempt that found no node is timed until PostFilter ends, without the requeue and its status patch.
    over = attempts.finished.where(attempts.node.notna(), attempts.decided)
    labels = attempts[["profile", "result"]]
    yield from _histogram(form.attempt_duration, _LATENCY, over - attempts.time, labels)
    yield from _histogram("scheduling_algorithm_duration_seconds", _LATENCY, attempts.decided - attempts.time)
    labels = attempts.permit_result.to_frame("result")
    yield from _histogram("permit_wait_duration_seconds", _LATENCY, attempts.permit_wait, labels)
    yield from _histogram("preemption_victims", form.victim_buckets, attempts.victims[attempts.victims > 0])


def _of_binds(run: Tables, stays: pd.DataFrame, attempts: pd.DataFrame, form: Form) -> Iterator[Sample]:
    binds = attempts[attempts.result == "scheduled"].drop_duplicates("uid").set_index("uid")
    pods = run.pods.set_index("uid").loc[binds.index]
    yield from _histogram("pod_scheduling_attempts", _TRIES, pods.attempts)
    first_active = stays[stays.place != "gated"].drop_duplicates("uid").set_index("uid").start
    wait = binds.finished.fillna(pods.bound) - first_active.reindex(binds.index)
    labels = pd.DataFrame(
        {"attempts": [f"{count:.0f}" if count < 15 else "15+" for count in pods.attempts]}, wait.index
    )
    for family in form.pod_durations:
        yield from _histogram(family, _WAIT, wait, labels)


def _histogram(
    family: str, bounds: tuple[float, ...], values: pd.Series, labels: pd.DataFrame | None = None
) -> Iterator[Sample]:
    known = values.dropna()
    series: list[tuple[dict[str, str], pd.Series]]
    if labels is None:
        # Observations that the run did not record are not the same as none.
        series = [({}, known)] if len(known) or values.empty else []
    else:
        groups = known.groupby([labels[name] for name in labels], observed=True)
        series = [(dict(zip(labels, key, strict=True)), each) for key, each in groups]
    for names, each in series:
        # Differences of float times miss a bound by a hair unless they are rounded to the clock's nanoseconds.
        seen = np.sort(numbers(each).round(9))
        for bound, count in zip(bounds, np.searchsorted(seen, bounds, side="right"), strict=True):
            yield Sample(family, "histogram", {**names, "le": f"{bound:.10g}"}, count, "_bucket")
        yield Sample(family, "histogram", {**names, "le": "+Inf"}, len(seen), "_bucket")
        yield Sample(family, "histogram", names, round(seen.sum(), 9), "_sum")
        yield Sample(family, "histogram", names, len(seen), "_count")
