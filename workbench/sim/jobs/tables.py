"""The tables of jobs, of their states and of tenants."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import pyarrow as pa

from workbench.model.jobs import tenant_weight
from workbench.model.resource import Resource
from workbench.model.tables import SCHEMAS, table_amounts
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.apiserver import ApiServer
from workbench.sim.arrow import seconds, table
from workbench.sim.clock import Clock
from workbench.sim.jobs.gatekeeper import Obstacle, Rule
from workbench.sim.jobs.job import RUNNING, STARTING, STOPPING, WAITING, Job
from workbench.sim.jobs.tracker import Span, Tracker


def likeness(job: Job) -> Hashable:
    """Equal for waiting jobs that meet the same obstacle."""
    return job.tenant, job.queue, job.held, job.stop_reason, job.shape


def obstacles(tracker: Tracker, rule: Rule) -> dict[Job, Obstacle]:
    """Of each job that is waiting, or on its way back to its queue."""
    groups: defaultdict[Hashable, list[Job]] = defaultdict(list)
    for job in tracker.live.values():
        if job.state in (WAITING, STOPPING):
            groups[likeness(job)].append(job)
    return {job: found for jobs in groups.values() for found in [rule.obstacle(jobs[0])] for job in jobs}


def job_tables(tracker: Tracker, message: Callable[[Job], str | None]) -> dict[str, pa.Table]:
    jobs = tracker.jobs
    following: dict[Job, Span] = {}
    firsts: dict[str, dict[Job, Nanoseconds]] = {STARTING: {}, RUNNING: {}}
    lost: Counter[Job] = Counter()
    states: list[tuple[Span, Span | None]] = []
    for span in reversed(tracker.spans):
        if span.state != span.job.outcome:
            states.append((span, following.get(span.job)))
        following[span.job] = span
        lost[span.job] += span.lost
        if span.state in firsts:
            firsts[STARTING][span.job] = firsts[span.state][span.job] = span.start
    states.reverse()
    job_columns = {
        "uid": [job.uid for job in jobs],
        "job": [job.key for job in jobs],
        **{name: [getattr(job, name) for job in jobs] for name in ("kind", "tenant", "queue", "priority", "state")},
        "pods": [job.size for job in jobs],
        "requests": [sorted((name, round(each, 3)) for name, each in table_amounts(job.asked).items()) for job in jobs],
        "labels": [sorted(job.labels.items()) for job in jobs],
        "runtime": seconds([job.runtime_ns if job.kind != "Pod" else job.source.runtime_ns for job in jobs]),
        "estimate": seconds([job.estimate_ns for job in jobs]),
        "created": seconds([job.created_ns for job in jobs]),
        "admitted": seconds(map(firsts[STARTING].get, jobs)),
        "started": seconds(map(firsts[RUNNING].get, jobs)),
        "finished": seconds([job.since_ns if job.outcome else None for job in jobs]),
        "preemptions": [job.preemptions for job in jobs],
        "work_lost": seconds([lost[job] for job in jobs]),
        "message": [message(job) for job in jobs],
    }
    state_columns = {
        "uid": [span.job.uid for span, _ in states],
        "job": [span.job.key for span, _ in states],
        "state": [span.state for span, _ in states],
        "start": seconds([span.start for span, _ in states]),
        "end": seconds([after.start if after else None for _, after in states]),
        "flavors": [span.flavors if span.state in firsts else None for span, _ in states],
        "work_lost": seconds([after.lost if after else 0 for _, after in states]),
    }
    return {"jobs": table("jobs", job_columns), "job_states": table("job_states", state_columns)}


class Tenants:
    """Notes what each Namespace, ClusterQueue and Cohort is entitled to, and when."""

    def __init__(self, clock: Clock, api: ApiServer) -> None:
        self._clock = clock
        self._rows: list[dict[str, Any]] = []
        self._open: dict[tuple[str, str], dict[str, Any]] = {}
        for kind in ("Namespace", "ClusterQueue", "Cohort"):
            api.observe(kind, self._on_change)

    def _on_change(self, old: Resource | None, new: Resource | None) -> None:
        before, after, now = _entitlement(old), _entitlement(new), self._clock.now / SECOND
        if before and before != after:
            self._open.pop((before["kind"], before["tenant"]))["end"] = now
        if after and before != after:
            self._rows.append(after | {"start": now})
            self._open[after["kind"], after["tenant"]] = self._rows[-1]

    def table(self) -> pa.Table:
        return pa.Table.from_pylist(self._rows, SCHEMAS["tenants"])


def _entitlement(resource: Resource | None) -> dict[str, Any] | None:
    if resource is None or not (resource.kind == "Namespace" or resource.typed):
        return None
    row = {"kind": resource.kind, "tenant": resource.name}
    if resource.kind == "Namespace":
        return row | {"weight": tenant_weight(resource.annotations), "quota": {}}
    spec, quota = resource.typed.spec, defaultdict[str, float](float)
    for each in spec.quotas.values():
        quota[each.name] += each.nominal_quota / 1000
    return row | {"parent": spec.parent or None, "weight": spec.fair_sharing.weight / 1000, "quota": dict(quota)}
