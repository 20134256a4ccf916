"""Holds jobs back from the scheduler until a rule admits them: a Job is suspended, and a pod gets a gate."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

from workbench.model import kueue
from workbench.model.errors import Forbidden, InputError
from workbench.model.kinds import Key, key_of, parts, without
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import Nanoseconds
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Context
from workbench.sim.controllers.directory import key
from workbench.sim.jobs.job import RUNNING, WAITING, Job, PodSet, shape_of
from workbench.sim.jobs.tracker import Tracker

GATE = "workbench/admission"
GATES = (GATE, kueue.GATE)
_ROLE = f"{kueue.GROUP}/role-hash"
_HOPELESS = 200
"""After this many evictions in which no work got done, and with none due, a job is taken to be evicted for ever."""


class Obstacle(NamedTuple):
    """What keeps a job waiting."""

    cause: Literal["quota", "order", "gated"]
    """It does not fit; it would, but it is not its turn; or it is out of the running."""
    message: str
    unknown: bool = False
    """Whether something that we do not model could change this."""


class Rule:
    """Decides which job starts next. `JobQueue` makes one of a plain function, and Kueue is one."""

    gate = GATE

    def takes(self, new: Pod | Resource, underway: bool) -> Key | None:
        """The job that a new Job or pod belongs to, if it needs admission. A dump may show it ``underway``."""
        raise NotImplementedError

    def changed(self, job: Job, by_pod: bool) -> None:
        """One of its jobs arrived, changed or ended. This is called amid a write, so it must make none."""
        raise NotImplementedError

    def next(self) -> Job | None:
        """The waiting job to admit now. It is asked after `Gatekeeper.wake`, and again until it names none."""
        raise NotImplementedError

    def obstacle(self, job: Job) -> Obstacle:
        raise NotImplementedError


class Gatekeeper:
    rule: Rule

    def __init__(
        self, context: Context, tracker: Tracker, objects: Iterable[Manifest], progress: Callable[[], object]
    ) -> None:
        """``objects`` are those of time 0. ``progress`` changes whenever the run as a whole gets on."""
        self.context, self.clock, self.api, self.tracker = context, context.clock, context.api, tracker
        self._progress = progress
        self._owners = {
            (str(owner.get("kind")), key_of(each)[1], str(owner.get("name")))
            for each in objects
            if each["kind"] == "Pod"
            for owner in parts(each["metadata"], "ownerReferences")
        }
        self._awake = False
        self._setbacks: dict[Job, tuple[object, int, Nanoseconds]] = {}
        """The progress as of a job's last eviction, how many in a row saw none, and when the first of those was."""
        self.asked = 0
        self.on_requeue: Callable[[Job], object] = lambda job: None
        """For a rule to call when it has set a waiting job's ``queue`` or ``held``."""

    def start(self, rule: Rule, *, jobs_run: bool) -> None:
        """Where no controller makes a Job's pods, it would hold its room for nothing."""
        self.rule = rule
        self._gates = [{"name": rule.gate}]
        self.tracker.listeners.append(self._on_change)
        self.api.webhooks["Pod"] = self._review_pod
        if jobs_run:
            self.api.webhooks["Job"] = self._review_job

    def _on_change(self, job: Job, by_pod: bool) -> None:
        if job.queued:
            self.rule.changed(job, by_pod)

    # Taking jobs in.

    def _review_job(self, old: Resource | None, new: Resource) -> Manifest | None:
        job, spec = self.tracker.job_of(new), new.typed.spec
        job.source = new
        if not job.queued:
            status = new.status
            has_run = (
                bool(old and job.admitted) or key(new) in self._owners or "startTime" in status or "active" in status
            )
            underway = has_run and not spec.suspend
            if new.typed.status.ending or new.metadata.deletion_timestamp or not self.rule.takes(new, underway):
                return None
            job.queued, job.admitted = True, underway
        elif old and not job.outcome:
            self._on_edit(job, old, new)
        return None if spec.suspend != job.admitted else _with_spec(new, suspend=not job.admitted)

    def _on_edit(self, job: Job, old: Resource, new: Resource) -> None:
        if new.typed.spec is old.typed.spec:
            return
        if new.typed.spec.suspend and job.admitted:
            self.context.note("a Job's suspend belongs to its queue once it is in one, so a patch of it is undone")
        if new.spec["template"] != old.spec["template"]:
            job.template = new.spec["template"]
        size = job.size
        self.tracker.measure(job)
        if job.size != size and job.admitted:
            self.clock.after(0, partial(self.evict, job, "evicted"))

    def _review_pod(self, old: Pod | None, pod: Pod) -> Manifest | None:
        if old:
            job = self.tracker.of_pod.get(pod.uid)
            if job and job.kind == "Pod":
                job.source = pod
            return None
        gated = any(gate in GATES for gate in pod.signature.scheduling_gates)
        underway = bool(pod.node_name) or pod.finished or (f"{kueue.GROUP}/managed" in pod.labels and not gated)
        name = None if pod.terminating else self.rule.takes(pod, underway)
        if name is None or (pod.finished and name[0] == "Pod"):
            return None
        job = self.tracker.live.get(name)
        if job is None:
            job = self.tracker.add(name, pod)
            job.queued, job.admitted, job.priority = True, underway, pod.priority
        self._enrol(job, pod)
        job.asked = job.asked if job.succeeded else job.requests
        if pod.node_name or pod.finished or (underway and job.admitted):
            return None
        if job.admitted:
            self.clock.after(0, partial(self._release, job))
        if gated:
            return None
        self._check_gates_work(pod)
        own = pod.written["spec"].get("schedulingGates")
        return {
            **pod.written,
            "spec": {**pod.written["spec"], "schedulingGates": own + self._gates if own else self._gates},
        }

    def _enrol(self, job: Job, pod: Pod) -> None:
        """A pod joins the set of its like, or takes the place of one that it lost."""
        if pod.finished:
            job.succeeded += pod.written["status"]["phase"] == "Succeeded"
            job.size += pod.written["status"]["phase"] == "Succeeded"
            self.tracker.update(job)
            return
        self.tracker.of_pod[pod.uid] = job
        shape, role = shape_of(pod), pod.annotations.get(_ROLE, "main")
        # In a dump, admission has added to the shapes of some members. Their role is still the same.
        pod_set = next((each for each in job.pod_sets if each.shape == shape or each.name == role != "main"), None)
        if pod_set is None:
            job.pod_sets.append(pod_set := PodSet.like(pod, 0, role))
        job.members[pod.uid] = pod_set
        if job.size < group_size(job):
            job.size += 1
            pod_set.count += 1
        elif len(job.pods) >= job.wanted:
            self.clock.after(0, partial(self.api.terminate, pod, "deleted"))

    def _check_gates_work(self, pod: Pod) -> None:
        scheduler = self.context.scheduler
        algorithm = scheduler.algorithms.get(pod.signature.scheduler_name)
        if algorithm and not (scheduler.config.cycle.pre_enqueue and "SchedulingGates" in algorithm.profile.plugins):
            raise InputError("a pod waits for admission behind a scheduling gate, and this policy's scheduler has none")

    # Letting them out.

    def wake(self) -> None:
        """Ask the rule once a watch would have shown it what has just happened."""
        if not self._awake:
            self._awake = True
            self.clock.after(self.context.costs.watch_delay if self.clock.now else 0, self._ask)

    def _ask(self) -> None:
        while job := self.rule.next():
            job.admitted = True
            self._release(job)
        self._awake = False
        self.asked += 1

    def _release(self, job: Job) -> None:
        if not job.admitted:
            return
        if job.kind == "Job":
            template = job.template
            if placement := job.pod_sets[0].placement:
                template = template | {"spec": template["spec"] | _placed(template["spec"], placement)}
            self.api.update(job.api_key, _with_spec(job.source, suspend=False, template=template))
            return
        self.tracker.update(job)
        for pod in list(job.pods.values()):
            gates = pod.signature.scheduling_gates
            others = [{"name": gate} for gate in gates if gate not in GATES]
            if len(others) < len(gates):
                placed = _placed(pod.admitted, job.members[pod.uid].placement)
                self.api.patch(pod_key(pod), {"spec": {"schedulingGates": others or None, **placed}})

    def evict(self, job: Job, reason: str) -> None:
        """Stop an admitted job. It waits again once its pods have gone."""
        if job.outcome or not job.admitted:
            return
        job.admitted = job.whole = False
        job.stop_reason, job.flavors = reason, None
        job.preemptions += reason == "preempted"
        self.tracker.update(job)
        if job.kind == "Job":
            self.context.stop_reasons[job.api_key] = reason
            self.api.update(job.api_key, _with_spec(job.source, suspend=True, template=job.template))
        elif job.pods or job.leaving:
            for pod in list(job.pods.values()):
                self.api.terminate(pod, reason if pod.node_name else "deleted", by_scheduler=False)
        else:
            job.stop_reason = ""
            self.tracker.update(job)
        self._count_setback(job)

    def _count_setback(self, job: Job) -> None:
        progress = self._progress(), job.saved_ns
        before, count, since = self._setbacks.get(job, (None, 0, 0))
        if progress != before or (count >= _HOPELESS and self._is_change_due((since + self.clock.now) // 2)):
            count, since = 0, self.clock.now
        self._setbacks[job] = progress, count + 1, since
        if count >= _HOPELESS:
            self.context.never_ends(job.api_key)

    def _is_change_due(self, since: Nanoseconds) -> bool:
        """An event can end a loop of evictions, and so can the end of a job that has run undisturbed ``since`` then."""
        steady = (job for job in self.tracker.live.values() if job.state == RUNNING and job.since_ns < since)
        ending = (job.timer or any(pod.runtime_ns is not None for pod in job.pods.values()) for job in steady)
        return self.clock.now < self.context.events_end() or any(ending)

    def renew(self, job: Job) -> None:
        """Make a pod anew that was a job of its own, and was preempted."""
        if job.state != WAITING or job.pods:
            return
        if self.api.get(job.api_key):
            self.tracker.close(job, "deleted")
            return
        written = job.source.written
        spec = without(written["spec"], ["nodeName"])
        try:
            self.api.create({**without(written, ["status"]), "spec": spec})
        except Forbidden:
            self.tracker.close(job, "failed")


def group_size(job: Job) -> int:
    """How many pods make up a job that has no controller."""
    if job.kind == "Pod":
        return 1
    name = f"{kueue.GROUP}/pod-group-total-count"
    text = job.annotations.get(name, "")
    if not (text.isdecimal() and int(text)):
        raise InputError(f"metadata.annotations.{name}: a pod of a group needs this, as a number from 1")
    return int(text)


def _with_spec(job: Resource, **fields: Any) -> Manifest:
    return {**job.manifest, "spec": job.spec | fields}


def _placed(spec: Manifest, placement: Manifest) -> Manifest:
    """The fields of a pod's spec that admission adds to."""
    fields: Manifest = {}
    if labels := placement.get("nodeSelector"):
        fields["nodeSelector"] = {**(spec.get("nodeSelector") or {}), **labels}
    if tolerations := placement.get("tolerations"):
        own = spec.get("tolerations") or []
        fields["tolerations"] = own + [each for each in tolerations if each not in own]
    return fields
