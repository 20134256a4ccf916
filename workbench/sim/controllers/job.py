"""Runs pods until enough have succeeded, or too many have failed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import filterfalse, islice

from workbench.model.errors import Forbidden
from workbench.model.kinds import Key
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds
from workbench.model.workloads import JobSpec, JobStatus, indexes_in
from workbench.scheduler.environment import Process
from workbench.sim.controllers.directory import Family, key, owner_key, readiness
from workbench.sim.controllers.job_backoff import BACKOFFS
from workbench.sim.controllers.quota_retries import QuotaRetries
from workbench.sim.controllers.templates import Template, digest
from workbench.sim.controllers.workload import MOST_IN_A_SYNC, Workload, least_missed

_PREFIX = "batch.kubernetes.io/"
_INDEX = f"{_PREFIX}job-completion-index"
_INDEX_FAILURES = f"{_PREFIX}job-index-failure-count"
_HOPELESS = 200
"""After this many pods in a row were lost for each that may run at once, a Job is taken to go on for ever."""


def _index(pod: Pod) -> int:
    text = pod.labels.get(_INDEX) or pod.annotations.get(_INDEX, "")
    return int(text) if text.isdecimal() else -1


@dataclass(slots=True)
class _Progress:
    succeeded: int
    failed: int
    indexes: set[int]
    """Those that have succeeded."""
    failed_indexes: set[int]
    strikes: Counter[int] = field(default_factory=Counter)
    """By index, the failures that count towards ``backoffLimitPerIndex``."""
    last_failure: dict[int, tuple[Nanoseconds, int]] = field(default_factory=dict)
    """By index, its time and how many there have been, with those that do not count."""
    last_failed: dict[int, int] = field(default_factory=dict)
    """By index, the pod's uid."""
    first_open: int = 0
    index_of: dict[int, int] = field(default_factory=dict)
    """By uid. Not reading each pod's labels at each sync saves a tenth of the time at a parallelism of 1,500."""
    started: Nanoseconds | None = None
    suspended: bool = False
    doomed: bool = False
    setbacks: int = 0
    reported: tuple[int, ...] = ()
    ended: list[tuple[Nanoseconds, Pod]] = field(default_factory=list)
    """Since the last sync."""
    settled: set[int] = field(default_factory=set)
    """Pods on their way out that are counted already, or that the Job itself removed."""
    dumped: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, status: JobStatus) -> "_Progress":
        return cls(
            status.succeeded + len(status.uncounted_terminated_pods.succeeded),
            status.failed + len(status.uncounted_terminated_pods.failed),
            indexes_in(status.completed_indexes),
            indexes_in(status.failed_indexes),
        )

    def count_for_index(self, pod: Pod, time: Nanoseconds, action: str, limit: int) -> None:
        index, dumped = _index(pod), pod.annotations.get(_INDEX_FAILURES, "")
        self.strikes[index] = max(self.strikes[index], int(dumped) if dumped.isdecimal() else 0) + (action != "Ignore")
        self.last_failure[index] = time, max(self.last_failure.get(index, (0, 0))[1] + 1, self.strikes[index])
        self.last_failed[index] = pod.uid
        if index not in self.indexes and (action == "FailIndex" or self.strikes[index] > limit):
            self.failed_indexes.add(index)
            self.setbacks = 0

    def stopped(self, pod: Pod, time: Nanoseconds) -> None:
        """It was counted when its deletion began, but an index's back-off starts again from its end."""
        self.settled.remove(pod.uid)
        if self.last_failed.get(index := _index(pod)) == pod.uid:
            self.last_failure[index] = time, self.last_failure[index][1]

    def count_dumped(self, pod: Pod) -> None:
        """The Job's status may or may not count this finished pod, and may count others that are gone."""
        phase = pod.written["status"]["phase"]
        self.dumped[phase] += 1
        self.succeeded, self.failed = (
            max(self.succeeded, self.dumped["Succeeded"]),
            max(self.failed, self.dumped["Failed"]),
        )
        if phase == "Succeeded" and _index(pod) >= 0:
            self.indexes.add(_index(pod))


class Jobs(Workload):
    owns = "Job"
    kinds = (owns,)
    lasting = False

    def start(self) -> None:
        super().start()
        self._backoff = BACKOFFS[self.policy.job_backoff](self.policy, self.queue)
        # While failed pods went through the work queue's back-off, so did refused ones.
        shared = self.policy.job_backoff == "work_queue"
        delays = (self.policy.job_initial_backoff, self.policy.job_max_backoff) if shared else (SECOND, 60 * SECOND)
        self.retries = QuotaRetries(self.clock, self.api, delays, self.retry, self.policy.controller_qps)
        self._progress: dict[Key, _Progress] = {}
        self.api.observe("Job", self._observe_job)
        self.api.observe("Pod", self._observe_pod)
        self._down_since: dict[str | None, Nanoseconds] = {}
        self.api.observe("Node", self._observe_node)

    def forget(self, owner: Key) -> None:
        super().forget(owner)
        self._backoff.forget(owner)
        self._progress.pop(owner, None)

    def additions(self, owner: Resource, earlier: Template | None) -> tuple[Mapping[str, str], Manifest]:
        ours = {"job-name": owner.name, "controller-uid": owner.metadata.uid or digest(list(key(owner)))}
        labels = {prefix + name: value for name, value in ours.items() for prefix in ("", _PREFIX)}
        return {} if owner.spec.get("manualSelector") else labels | owner.typed.spec.template.metadata.labels, {}

    def _observe_job(self, old: Resource | None, new: Resource | None) -> None:
        if new and not (old or new.typed.spec.managed_elsewhere or new.typed.status.ending):
            self._progress[key(new)] = _Progress.of(new.typed.status)

    def _observe_node(self, old: Node | None, new: Node | None) -> None:
        if new and readiness(new) != "True":
            self._down_since.setdefault(new.name, self.clock.now)
        elif old:
            self._down_since.pop(old.name, None)

    def _waits_for_exit(self, spec: JobSpec) -> bool:
        """Whether a terminating pod is replaced, and counted, only once it has stopped."""
        late = spec.pod_replacement_policy == "Failed" or spec.pod_failure_policy is not None
        return late and self.policy.job_counts_deletions

    def _observe_pod(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        if not (pod and pod.signature.owner and (progress := self._progress.get(owner_key(pod)))):
            return
        if pod.finished and not old:
            progress.count_dumped(pod)
        if pod.finished or pod.uid in self.directory.disowned:
            return
        if new is None and pod.uid in progress.settled:
            progress.stopped(pod, self.clock.now)
        elif new is None:
            progress.ended.append((self.clock.now, pod))
        elif new.terminating and pod.uid not in progress.settled:
            spec = self.api.get(owner_key(pod)).typed.spec
            if not self._waits_for_exit(spec):
                progress.settled.add(pod.uid)
                # Upstream dates the failure from when the pod stopped being ready, which was when its node did.
                since = self.clock.now if pod.unready else self._down_since.get(pod.node_name, self.clock.now)
                progress.ended += [(since, pod)] if old else []

    def on_pod(self, owner: Key, old: Pod | None, new: Pod | None) -> None:
        if owner in self._progress:
            failed = old is not None and new is None and old.end_reason == "failed"
            self.queue.add_after(owner, max(self.policy.job_batch_period, failed * self._backoff.sync_delay(owner)))

    def manage(self, owner: Resource, family: Family) -> Process:
        name, spec = key(owner), owner.typed.spec
        if (progress := self._progress.get(name)) is None:
            return
        failed_before, ended = progress.failed, len(progress.ended)
        self._count(name, spec, progress)
        deadline = self._time_left(name, spec, progress)
        if ending := _ending(spec, progress, family, deadline):
            yield from self._finish(name, progress, family, ending)
            return
        if deadline:
            self.queue.add_after(name, deadline)
        if progress.setbacks > _HOPELESS * max(spec.parallelism, 1):
            self.context.never_ends(name)
        try:
            yield from self._resize(owner, progress, family)
        except Forbidden:
            self.context.job_synced(name, False)
            raise
        status = len(family.active), progress.succeeded, progress.failed
        changed, progress.reported = status != progress.reported, status
        self._backoff.synced(name, saw_failure=progress.failed > failed_before, saw_change=changed)
        # It writes its status, and takes its finalizer off each pod that ended. Those calls delay later creations.
        yield max((self.call() for _ in range(changed + ended)), default=0)
        self.context.job_synced(name, spec.suspend)

    def _time_left(self, name: Key, spec: JobSpec, progress: _Progress) -> Nanoseconds | None:
        """Resuming sets a new start, but upstream first holds the old one to the deadline. A job queue clears that."""
        now, resumed, progress.suspended = self.clock.now, progress.suspended, spec.suspend
        if spec.suspend:
            progress.started = None if name in self.context.stop_reasons else progress.started
            return None
        limit = None if spec.active_deadline_seconds is None else spec.active_deadline_seconds * SECOND
        if progress.started is None or (resumed and (limit is None or now < progress.started + limit)):
            progress.started = now
        return None if limit is None else progress.started + limit - now

    def _count(self, name: Key, spec: JobSpec, progress: _Progress) -> None:
        for time, pod in progress.ended:
            succeeded = pod.end_reason == "completed"
            progress.setbacks = 0 if succeeded else progress.setbacks + 1
            if spec.backoff_limit_per_index is None:
                self._backoff.pod_ended(name, time, failed=not succeeded)
            if succeeded:
                progress.succeeded += 1
                progress.indexes |= {_index(pod)} - {-1}
            elif pod.end_reason == "failed" or self.policy.job_counts_deletions:
                action = _action(spec, pod)
                progress.failed += action != "Ignore"
                progress.doomed |= action == "FailJob"
                if spec.backoff_limit_per_index is not None:
                    progress.count_for_index(pod, time, action, spec.backoff_limit_per_index)
        progress.ended.clear()
        if spec.completion_mode == "Indexed":
            progress.succeeded = len(progress.indexes)

    def _resize(self, owner: Resource, progress: _Progress, family: Family) -> Process:
        spec, active = owner.typed.spec, len(family.active)
        if spec.successes_needed is None:
            wanted = min(active, spec.parallelism) if progress.succeeded else spec.parallelism
        else:
            wanted = max(min(spec.parallelism, spec.successes_needed - progress.succeeded), 0)
        wanted *= not spec.suspend
        holding = family.unfinished if self._waits_for_exit(spec) else family.active
        if active > wanted:
            surplus = least_missed(family, min(active - wanted, MOST_IN_A_SYNC))
            progress.settled.update(pod.uid for pod in surplus)
            reason = self.context.stop_reasons.get(key(owner), "deleted") if spec.suspend else "deleted"
            stop = partial(self.api.terminate, by_scheduler=False)
            yield from self.side_by_side(
                [partial(stop, pod, reason if pod.node_name else "deleted") for pod in surplus]
            )
        elif (missing := min(wanted - len(holding), MOST_IN_A_SYNC)) > 0:
            if (wait := self._backoff.creation_time(key(owner)) - self.clock.now) > 0:
                self.queue.add_after(key(owner), max(wait, SECOND))
                return
            create = partial(self.create_pod, owner, self.template(owner))
            writes = [create] * missing
            if spec.completion_mode == "Indexed":
                indexes = self._rested(key(owner), progress, islice(_open_indexes(spec, progress, holding), missing))
                writes = [
                    partial(create, prefix=f"{owner.name}-{each}-", labels={_INDEX: str(each)}) for each in indexes
                ]
            yield from self.slow_start(writes)
            if writes and self.context.instant:
                self.queue.add(key(owner))

    def _rested(self, name: Key, progress: _Progress, indexes: Iterator[int]) -> Iterator[int]:
        """With a limit for each index, each has its own back-off. No other index takes its place meanwhile."""
        for index in indexes:
            time, failures = progress.last_failure.get(index, (0, 0))
            if (wait := time + self._backoff.after(failures) - self.clock.now) > 0:
                self.queue.add_after(name, max(wait, SECOND))
            else:
                yield index

    def _finish(self, name: Key, progress: _Progress, family: Family, ending: tuple[str, str]) -> Process:
        self.forget(name)
        yield from self.delete_pods(family.active.values())
        yield self.call()
        if self.api.get(name) and name not in self._progress:
            condition = {"type": ending[0], "status": "True", "reason": ending[1]}
            status = {"succeeded": progress.succeeded, "failed": progress.failed, "conditions": [condition]}
            self.api.patch(name, {"status": {**status, "active": None, "uncountedTerminatedPods": None}})


def _ending(
    spec: JobSpec, progress: _Progress, family: Family, time_left: Nanoseconds | None
) -> tuple[str, str] | None:
    """The type and the reason of the Job's last condition, if it is over."""
    if progress.doomed:
        return "Failed", "PodFailurePolicy"
    if progress.failed > spec.failures_allowed:
        return "Failed", "BackoffLimitExceeded"
    if time_left is not None and time_left <= 0:
        return "Failed", "DeadlineExceeded"
    needed = 1 if spec.successes_needed is None else spec.successes_needed
    if spec.max_failed_indexes is not None and len(progress.failed_indexes) > spec.max_failed_indexes:
        return "Failed", "MaxFailedIndexesExceeded"
    if progress.failed_indexes and progress.succeeded + len(progress.failed_indexes) >= needed:
        return "Failed", "FailedIndexes"
    if spec.success_policy and any(rule.is_met(progress.indexes) for rule in spec.success_policy.rules):
        return "Complete", "SuccessPolicy"
    return ("Complete", "CompletionsReached") if progress.succeeded >= needed and not family.active else None


def _action(spec: JobSpec, pod: Pod) -> str:
    """What the Job's ``podFailurePolicy`` makes of a failure."""
    if spec.pod_failure_policy and pod.end_reason in ("preempted", "evicted"):
        for rule in spec.pod_failure_policy.rules:
            if any(each.type == "DisruptionTarget" and each.status != "False" for each in rule.on_pod_conditions):
                return rule.action
    return "Count"


def _open_indexes(spec: JobSpec, progress: _Progress, holding: Mapping[int, Pod]) -> Iterator[int]:
    while progress.first_open in progress.indexes or progress.first_open in progress.failed_indexes:
        progress.first_open += 1
    for uid in holding.keys() - progress.index_of.keys():
        progress.index_of[uid] = _index(holding[uid])
    taken = set(map(progress.index_of.__getitem__, holding))
    indexes = range(progress.first_open, spec.successes_needed or 0)
    untaken = filterfalse(taken.__contains__, indexes)
    return filterfalse(progress.failed_indexes.__contains__, filterfalse(progress.indexes.__contains__, untaken))
