"""Makes Jobs on a schedule, and removes those that have been over for long enough."""

from datetime import datetime, timedelta
from typing import Any

from workbench.model.calendar import date_at, date_of, since
from workbench.model.kinds import Key, merge_patch, part, parts
from workbench.model.pod import RUNTIME, Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds, go_duration
from workbench.scheduler.environment import Process
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import key, owner_key
from workbench.sim.controllers.templates import owned_by

_MARGIN = SECOND // 10
"""Upstream looks this much after the time, in case the clocks differ."""
_DAY = 24 * 3600 * SECOND


class _JobWatcher(Controller):
    def start(self) -> None:
        self._families = self.directory.families
        self.api.watch("Job", self._on_job)
        self.api.watch("Pod", self._on_pod)

    def on_job(self, job: Resource) -> None:
        """The Job changed or went, or a pod outlived it and has now left."""
        raise NotImplementedError

    def _on_job(self, old: Resource | None, new: Resource | None) -> None:
        if job := new or old:
            self.on_job(job)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if (
            old
            and not new
            and owner_key(old)[0] == "Job"
            and (job := self.api.get(owner_key(old)))
            and self.ending(job)
        ):
            self.on_job(job)

    def ending(self, job: Resource) -> str | None:
        """How it ended. It counts as over only once its pods have stopped."""
        ending: str | None = job.typed.status.ending
        return None if ending and self._families[key(job)].unfinished else ending

    def delete(self, job: Resource) -> Process:
        yield self.call()
        if self.api.get(key(job)) is job:
            self.api.delete(key(job))


class FinishedJobs(_JobWatcher):
    """Follows ``ttlSecondsAfterFinished``. A run does not wait for that."""

    kinds = ("Job",)

    def start(self) -> None:
        super().start()
        self._ended: dict[Key, Nanoseconds] = {}

    def on_job(self, job: Resource) -> None:
        if job.typed.spec.ttl_seconds_after_finished is not None:
            self.queue.add(key(job))

    def sync(self, name: Key) -> Process:
        job = self.api.get(name)
        if not (job and self.ending(job)) or (ttl := job.typed.spec.ttl_seconds_after_finished) is None:
            self._ended.pop(name, None)
            return
        if name not in self._ended:
            dates = [
                *filter(None, (date_of(each.get("lastTransitionTime")) for each in parts(job.status, "conditions")))
            ]
            self._ended[name] = since(self.context.time_zero(), max(dates)) if dates else self.clock.now
        if (left := self._ended[name] + ttl * SECOND - self.clock.now) > 0:
            self.queue.add_after(name, left, background=True)
        else:
            del self._ended[name]
            yield from self.delete(job)


class CronJobs(_JobWatcher):
    """A schedule never ends, so a run waits only for a CronJob's very first Job, and at most a day."""

    kinds = ("CronJob",)

    def start(self) -> None:
        super().start()
        self._jobs = self.directory.dependants
        self._last: dict[Key, datetime] = {}
        """When each was last due, or else created."""
        self._runtimes: dict[Key, Nanoseconds | None] = {}
        self._first: dict[Key, datetime | None] = {}
        """When each that has had no Job is first due."""
        self._awaited: set[Key] = set()
        self.api.observe("CronJob", self._observe)
        self.api.watch("CronJob", self._on_cron_job)

    def _observe(self, old: Resource | None, new: Resource | None) -> None:
        if new and not old:
            now, last = self._now(), new.typed.status.last_schedule_time
            self._last[key(new)] = min(
                last or (None if self.clock.now else new.metadata.creation_timestamp) or now, now
            )
            self._first[key(new)] = None if last else new.typed.spec.times.first_after(now)
        elif old and not new:
            self._awaited.discard(key(old))
            self._runtimes.pop(key(old), None)
            self.queue.cancel(key(old))

    def _on_cron_job(self, old: Resource | None, new: Resource | None) -> None:
        if old and new and any(old.spec.get(name) != new.spec.get(name) for name in ("schedule", "timeZone")):
            # A new schedule gets no sync before its next time, so a time that it has just missed is not made up for.
            self._wake_at(key(new), new.typed.spec.times.first_after(self._now()))
        elif new:
            self.queue.add(key(new))

    def _wake_at(self, name: Key, due: datetime | None) -> None:
        if due and self.api.get(name):
            wait = since(self._now(), due) + _MARGIN
            if due == self._first[name] and wait <= _DAY + _MARGIN:
                self._awaited.add(name)
            self.queue.add_after(name, wait, background=name not in self._awaited)

    def on_job(self, job: Resource) -> None:
        if owner_key(job)[0] == "CronJob":
            self.queue.add(owner_key(job))

    def _now(self) -> datetime:
        return date_at(self.context.time_zero(), self.clock.now)

    def sync(self, name: Key) -> Process:
        self.queue.cancel(name)
        self._awaited.discard(name)
        if not (owner := self.api.get(name)) or owner.metadata.deletion_timestamp:
            return
        spec, jobs = owner.typed.spec, [*self._jobs[name].values()]
        if name not in self._runtimes:
            self._runtimes[name] = _last_runtime(jobs)
        endings = {each: self.ending(each) for each in jobs}
        for ending, limit in (
            ("Complete", spec.successful_jobs_history_limit),
            ("Failed", spec.failed_jobs_history_limit),
        ):
            over = [each for each in jobs if endings[each] == ending]
            for each in over[: max(len(over) - limit, 0)]:
                yield from self.delete(each)
        active = [each for each in jobs if not endings[each]]
        if spec.suspend or (active and spec.concurrency_policy == "Forbid"):
            return
        if due := spec.times.last_between(self._earliest(owner), self._now()):
            yield from self._run(owner, due, active)
        self._wake_at(name, spec.times.first_after(self._earliest(owner)))

    def _earliest(self, owner: Resource) -> datetime:
        """What was due by then is done, or past its deadline."""
        last, deadline = self._last[key(owner)], owner.typed.spec.starting_deadline_seconds
        return last if deadline is None else max(last, self._now() - timedelta(seconds=deadline))

    def _run(self, owner: Resource, due: datetime, active: list[Resource]) -> Process:
        name, spec = key(owner), owner.typed.spec
        if due != self._first[name] and not self._awaited:
            self.context.replaced(name, self.clock.now)
        manifest = _job(owner, due, self._runtimes[name])
        if spec.concurrency_policy == "Replace":
            for each in active:
                yield from self.delete(each)
        elif active and RUNTIME not in part(manifest, "spec", "template", "metadata", "annotations"):
            self.note(f"CronJob: its pods have no {RUNTIME} and the input shows no Job that completed, so they pile up")
        yield self.call()
        if self.api.get(name) and not self.api.get(("Job", owner.namespace, manifest["metadata"]["name"])):
            self.api.create(manifest)
        self._last[name] = due


def _last_runtime(jobs: list[Resource]) -> Nanoseconds | None:
    """How long a pod ran in the latest Job that a dump shows completed."""
    times = [(date_of(each.status.get("completionTime")), date_of(each.status.get("startTime")), each) for each in jobs]
    completed = [(end, start, job) for end, start, job in times if end and start]
    if not completed:
        return None
    end, start, job = max(completed, key=lambda each: each[0])
    rounds = -(-(job.typed.spec.successes_needed or 1) // max(job.typed.spec.parallelism, 1))
    return max(since(start, end), 0) // rounds


def _job(owner: Resource, due: datetime, runtime: Nanoseconds | None) -> Manifest:
    template = owner.typed.spec.job_template
    spec: Any = owner.spec["jobTemplate"]["spec"]
    if runtime is not None and RUNTIME not in template.spec.template.metadata.annotations:
        spec = merge_patch(spec, {"template": {"metadata": {"annotations": {RUNTIME: go_duration(runtime)}}}})
    metadata = {
        "name": f"{owner.name}-{int(due.timestamp()) // 60}",
        "namespace": owner.namespace,
        "labels": dict(template.metadata.labels),
        "annotations": dict(template.metadata.annotations),
        "ownerReferences": owned_by(owner),
    }
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}
