"""Splits each job's wait for admission by cause. Jobs that are alike are judged as one, however many wait."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import pyarrow as pa

from workbench.model.tables import ADMISSION_CAUSES, CAUSES, SCHEMAS
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.jobs.gatekeeper import Gatekeeper
from workbench.sim.jobs.job import WAITING, Job
from workbench.sim.jobs.tables import likeness


@dataclass(slots=True)
class _Group:
    since: Nanoseconds
    cause: str = "order"
    earlier: Counter[str] = field(default_factory=Counter)
    members: dict[Job, Counter[str]] = field(default_factory=dict)
    """Each with what the group's clocks showed when it came."""

    def clocks(self, now: Nanoseconds) -> Counter[str]:
        return self.earlier + Counter({self.cause: now - self.since})


class AdmissionObserver:
    def __init__(self, gatekeeper: Gatekeeper) -> None:
        self._gatekeeper, self._clock = gatekeeper, gatekeeper.clock
        self._groups: dict[Hashable, _Group] = {}
        self._group_of: dict[Job, Hashable] = {}
        self._changed = dict.fromkeys(gatekeeper.tracker.live.values())
        self._asked = -1
        self._by_job: defaultdict[Job, Counter[str]] = defaultdict(Counter)
        self._by_pod: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._pods: dict[Job, list[int]] = {}
        gatekeeper.tracker.listeners.append(lambda job, by_pod: self._changed.setdefault(job))
        gatekeeper.on_requeue = self._changed.setdefault

    def look(self) -> None:
        gatekeeper, now = self._gatekeeper, self._clock.now
        if not (self._changed or self._asked != gatekeeper.asked) or not self._clock.moment_is_over():
            return
        for job in self._changed:
            self._regroup(job)
        self._changed.clear()
        self._asked = gatekeeper.asked
        for group in self._groups.values():
            cause = gatekeeper.rule.obstacle(next(reversed(group.members))).cause
            if cause != group.cause:
                group.earlier, group.cause, group.since = group.clocks(now), cause, now

    def _regroup(self, job: Job) -> None:
        now, name = self._clock.now, likeness(job) if job.state == WAITING else None
        if (old := self._group_of.pop(job, None)) is not None:
            self._settle(job, self._groups[old], self._by_job, self._by_pod)
            del self._groups[old].members[job]
            if not self._groups[old].members:
                del self._groups[old]
        if name is not None:
            group = self._groups.setdefault(name, _Group(now))
            group.members[job], self._group_of[job], self._pods[job] = group.clocks(now), name, list(job.pods)

    def _settle(
        self, job: Job, group: _Group, by_job: dict[Job, Counter[str]], by_pod: dict[int, Counter[str]]
    ) -> None:
        waited = group.clocks(self._clock.now) - group.members[job]
        by_job[job] = by_job[job] + waited
        for uid in self._pods[job]:
            by_pod[uid] = by_pod[uid] + waited

    def tables(self, waits: pa.Table) -> dict[str, pa.Table]:
        by_job, by_pod = self._by_job.copy(), self._by_pod.copy()
        for job, name in self._group_of.items():
            self._settle(job, self._groups[name], by_job, by_pod)
        rows = [
            {"uid": job.uid, "job": job.key, "cause": cause, "seconds": by_job[job][cause] / SECOND}
            for job in sorted(by_job, key=lambda job: job.uid)
            for cause in ADMISSION_CAUSES
            if by_job[job][cause]
        ]
        return {"job_waits": pa.Table.from_pylist(rows, SCHEMAS["job_waits"]), "waits": _split_gated(waits, by_pod)}


def _split_gated(waits: pa.Table, by_pod: defaultdict[int, Counter[str]]) -> pa.Table:
    """A pod that waits for admission is gated. That time is shared out, so its parts still add up to its wait."""
    rows = []
    for row in waits.to_pylist():
        if row["cause"] == "gated" and row["uid"] in by_pod:
            left, unspent = round(row["seconds"] * SECOND), by_pod[row["uid"]].copy()
            # Time beside room is put down to order first.
            for cause in ("order", "quota") if row["room_existed"] else ("quota", "order"):
                if part := min(left, unspent[cause]):
                    rows.append(row | {"cause": cause, "seconds": part / SECOND})
                    left, unspent[cause] = left - part, unspent[cause] - part
            by_pod[row["uid"]], row = unspent, row | {"seconds": left / SECOND}
        if row["seconds"]:
            rows.append(row)
    rows.sort(key=lambda row: (row["uid"], CAUSES.index(row["cause"])))
    return pa.Table.from_pylist(rows, SCHEMAS["waits"])
