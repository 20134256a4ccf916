"""Follows jobs and their pods, runs the clock of those that have a runtime, and notes each change of state."""

from collections.abc import Callable
from functools import partial
from math import inf
from numbers import Real
from typing import Any, NamedTuple

from workbench.model.errors import Forbidden, InputError
from workbench.model.jobs import CHECKPOINT, JOB_RUNTIME
from workbench.model.kinds import Key, without
from workbench.model.kueue import GROUP, QUEUE_NAME
from workbench.model.limit_ranges import pod_violations
from workbench.model.pod import RUNTIME, Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import Nanoseconds, nanoseconds
from workbench.model.workloads import JobSpec
from workbench.scheduler.framework.blame import guarded
from workbench.sim.controllers.base import Context
from workbench.sim.controllers.directory import key, node_key, owner_key
from workbench.sim.jobs.job import RUNNING, STARTING, STOPPING, SUSPENDED, WAITING, Job, PodSet
from workbench.sim.kubelet import Kubelet

DISRUPTIONS = ("preempted", "evicted")
_RETRIABLE = f"{GROUP}/retriable-in-group"


class Span(NamedTuple):
    """A job's time in one state. It lasts until the job's next span."""

    job: Job
    start: Nanoseconds
    state: str
    flavors: str | None
    lost: Nanoseconds
    """The work that the span before this one lost."""


class Tracker:
    def __init__(self, context: Context, kubelet: Kubelet, speed: Callable[..., float] | None) -> None:
        self._context, self._clock, self._api, self._kubelet = context, context.clock, context.api, kubelet
        self._speed = speed and guarded(speed, "the job_speed function", "a job's start", _checked_speed)
        self.jobs: list[Job] = []
        self.spans: list[Span] = []
        self.live: dict[Key, Job] = {}
        self.of_pod: dict[int, Job] = {}
        self.listeners: list[Callable[[Job, bool], None]] = []
        """Told of each change of a job, and whether it is only one of its pods that changed."""
        self.on_loss: Callable[[Job, Pod], None] = lambda job, pod: None
        """Told when a job is interrupted by the loss of a pod."""
        context.job_synced = self._on_sync
        self._api.observe("Job", self._on_job)
        self._api.observe("Pod", self._on_pod)

    def add(self, name: Key, source: Pod | Resource) -> Job:
        job = self.live[name] = Job(len(self.jobs), name, source, self._clock.now)
        self.jobs.append(job)
        if isinstance(source, Pod) and job.runtime_ns is not None:
            raise InputError(f"metadata.annotations.{JOB_RUNTIME}: this is for a Job; a pod takes {RUNTIME}")
        if job.checkpoint_ns is not None and job.runtime_ns is None:
            raise InputError(f"metadata.annotations.{CHECKPOINT}: this needs {JOB_RUNTIME} beside it")
        if job.estimate_ns is None:
            job.estimate_ns = source.runtime_ns if isinstance(source, Pod) else job.runtime_ns
        return job

    # Jobs of the kind Job.

    def job_of(self, resource: Resource) -> Job:
        if job := self.live.get(key(resource)):
            return job
        job = self.add(key(resource), resource)
        spec: JobSpec = resource.typed.spec
        job.succeeded = resource.typed.status.succeeded
        job.template = resource.spec["template"]
        self.measure(job)
        each_pod = spec.template.metadata.annotations.get(RUNTIME)
        if job.runtime_ns is not None and (each_pod or (spec.completions or 0) > spec.parallelism):
            problem = f"its pods have a {RUNTIME} of their own" if each_pod else "completions is above parallelism"
            raise InputError(f"metadata.annotations.{JOB_RUNTIME}: this is for pods that run together, but {problem}")
        if job.estimate_ns is None and each_pod:
            waves = -(-(spec.completions or 1) // max(spec.parallelism, 1))
            job.estimate_ns = nanoseconds(each_pod) * waves
        return job

    def measure(self, job: Job) -> None:
        """Work out what a Job asks for."""
        spec: JobSpec = job.source.typed.spec
        pod, job.refusal = self.preview(job.template["spec"], job.tenant)
        placement = job.pod_sets[0].placement if job.pod_sets else {}
        job.pod_sets = [PodSet.like(pod, spec.wanted(job.succeeded))]
        job.pod_sets[0].placement = placement
        job.size, job.priority = spec.wanted(0), pod.priority
        job.asked = {name: amount * job.size for name, amount in job.pod_sets[0].requests.items()}

    def preview(self, spec: Manifest, namespace: str) -> tuple[Pod, str]:
        """The pod that the API server would make of a template's spec, and what it has against it, quotas aside."""
        manifest = {"kind": "Pod", "metadata": {"name": "preview", "namespace": namespace}, "spec": spec}
        try:
            pod = self._api.dry_run(manifest)
        except Forbidden as error:
            classless = without(spec, ["priorityClassName", "runtimeClassName"])
            return self._api.decoder.pod(manifest | {"spec": classless}), str(error)
        rules = self._api.namespaces.rules.get(namespace)
        problems = pod_violations(rules.limits, pod.spec) if rules else ()
        return pod, next((f"by a LimitRange, {problem}" for problem in problems), "")

    def _on_job(self, old: Resource | None, new: Resource | None) -> None:
        if new is None:
            assert old
            self.close(self.live.pop(key(old), None), "deleted")
            return
        job = self.job_of(new)
        job.source = new
        if ending := new.typed.status.ending:
            self.close(job, "completed" if ending == "Complete" else "failed")
            return
        if not job.queued:
            if old is None and QUEUE_NAME in new.labels:
                self._context.note(f"a Job has the label {QUEUE_NAME}, but no Kueue takes it; add Kueue's objects")
            job.admitted = not new.typed.spec.suspend
            job.whole &= job.admitted
            if old:
                job.template = new.spec["template"]
                self.measure(job)
        self.update(job)

    def _on_sync(self, name: Key, suspended: bool) -> None:
        """The Job's controller has written its status."""
        if (job := self.live.get(name)) and job.queued and job.state != WAITING:
            job.synced = not suspended
            if suspended and not job.pods:
                job.stop_reason = ""
            self.update(job)

    def close(self, job: Job | None, outcome: str) -> None:
        if job and not job.closed:
            job.outcome, job.closed = job.outcome or outcome, True
            if job.kind != "Job":
                del self.live[job.api_key]
            self.update(job)

    # Pods.

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        assert pod
        if old is None and pod.signature.owner and (owner := self.live.get(owner_key(pod))) and owner.kind == "Job":
            self.of_pod[pod.uid] = owner
        job = self.of_pod.get(pod.uid)
        if job is None or pod.finished:
            return
        if before := job.pods.pop(pod.uid, None):
            job.bound -= bool(before.node_name)
        if new is None:
            job.leaving.discard(pod.uid)
        elif new.terminating:
            job.leaving.add(pod.uid)
        else:
            job.pods[pod.uid] = new
            job.bound += bool(new.node_name)
        if before and pod.uid not in job.pods and not job.outcome:
            self._on_pod_end(job, pod)
        if job.kind != "Job" and not (job.pods or job.leaving):
            self._on_last_pod(job, pod)
        self.update(job, by_pod=True)

    def _on_pod_end(self, job: Job, pod: Pod) -> None:
        if pod.end_reason == "completed":
            job.succeeded += 1
            if job.kind == "Job":
                job.pod_sets[0].count = job.source.typed.spec.wanted(job.succeeded)
            elif pod_set := job.members.get(pod.uid):
                pod_set.count = max(pod_set.count - 1, 0)
            if not job.wanted:
                job.outcome = "completed"
        elif job.admitted and (job.runtime_ns is not None or job.kind == "Pod"):
            job.whole = False
            self.on_loss(job, pod)

    def _on_last_pod(self, job: Job, pod: Pod) -> None:
        """A job with no controller ends with its pods, unless new ones can take their place."""
        final = job.kind == "Pod" or pod.end_reason == "deleted" or job.annotations.get(_RETRIABLE) == "false"
        if job.outcome or (final and not job.stop_reason):
            self.close(job, "deleted" if pod.end_reason == "deleted" else "failed")
        job.stop_reason = ""

    # States.

    def update(self, job: Job, *, by_pod: bool = False) -> None:
        if job.outcome or job.stop_reason:
            state = job.outcome or STOPPING
        elif not job.admitted:
            state = WAITING if job.queued else SUSPENDED
        else:
            job.whole = job.whole or job.bound >= job.wanted or job.kind == "Workload"
            state = RUNNING if job.whole else STARTING
        if state != job.state:
            lost = self._stop_clock(job) if job.state == RUNNING and state != "completed" else 0
            job.state, job.since_ns = state, self._clock.now
            self.spans.append(Span(job, job.since_ns, state, job.flavors, lost))
            if state == RUNNING and job.runtime_ns is not None:
                self._start_clock(job, job.runtime_ns)
        for listener in self.listeners:
            listener(job, by_pod)

    def _start_clock(self, job: Job, runtime: Nanoseconds) -> None:
        if self._speed and job.pods:
            job.speed = self._speed(job, [self._api.get(node_key(pod.node_name)) for pod in job.pods.values()])
        job.timer = self._clock.after(round((runtime - job.saved_ns) / job.speed), partial(self._finish, job, runtime))
        self._kubelet.busy_until = max(self._kubelet.busy_until, job.timer.time)

    def _stop_clock(self, job: Job) -> Nanoseconds:
        """How much of its time since the last checkpoint is lost."""
        ran = self._clock.now - job.since_ns
        if job.runtime_ns is None:
            # Pods that have succeeded stay so, and the newest one has lost the least.
            starts = [pod.started_ns or 0 for pod in job.pods.values() if pod.node_name]
            return min(ran, self._clock.now - max(starts, default=0))
        if job.timer is None:
            return 0
        self._clock.cancel(job.timer)
        job.timer = None
        done = round(ran * job.speed)
        unsaved = done if job.checkpoint_ns is None else job.checkpoint_ns and done % job.checkpoint_ns
        job.saved_ns += done - unsaved
        return round(unsaved / job.speed)

    def _finish(self, job: Job, runtime: Nanoseconds) -> None:
        job.timer, job.saved_ns = None, runtime
        for pod in list(job.pods.values()):
            self._kubelet.end(pod, "completed")
        if job.kind == "Workload":
            self.close(job, "completed")


def _checked_speed(answer: Any, arguments: tuple[Any, ...]) -> float:
    if not isinstance(answer, Real) or not 0 < float(answer) < inf:
        raise TypeError(f"expected a number above 0 for {arguments[0].key}, not {answer!r}")
    return float(answer)
