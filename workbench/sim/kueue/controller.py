"""Kueue's controllers: they keep its queues in step with the cluster, and carry out what each cycle decides."""

from collections import defaultdict, deque
from functools import partial

from workbench.model import kueue
from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.units import SECOND
from workbench.sim.controllers.directory import key
from workbench.sim.jobs.gatekeeper import Gatekeeper, Obstacle, Rule, group_size
from workbench.sim.jobs.job import STOPPING, WAITING, Job
from workbench.sim.jobs.policy import AdmissionPolicy
from workbench.sim.kueue import dumps, intake, tree
from workbench.sim.kueue.cluster_queue import ClusterQueue, by_resource
from workbench.sim.kueue.cycle import Cycles
from workbench.sim.kueue.flavors import Assignment, shortage
from workbench.sim.kueue.past_usage import PastUsage
from workbench.sim.kueue.pods_ready import PodsReady
from workbench.sim.kueue.quota import QuotaNode
from workbench.sim.kueue.workload import Workload, seconds_before_zero, usage_of

_MOST_IDLE_CYCLES = 64
"""A blocked head goes round its flavors for ever. Once round is enough until something changes."""


class Kueue(Rule):
    """Changes are only noted as they come, and dealt with in `next`."""

    gate = kueue.GATE

    def __init__(self, gatekeeper: Gatekeeper, policy: AdmissionPolicy) -> None:
        self._gatekeeper, self._policy = gatekeeper, policy
        self._api, self._clock, self._tracker = gatekeeper.api, gatekeeper.clock, gatekeeper.tracker
        self._intake = intake.Intake(gatekeeper.context)
        self._configured = False
        self.queues: dict[str, ClusterQueue] = {}
        self._workloads: dict[Job, Workload] = {}
        self._by_local_queue: defaultdict[Key, dict[Job, None]] = defaultdict(dict)
        self._past_usage: dict[Key, PastUsage] = {}
        self._changed: dict[Job, None] = {}
        self._events: list[tuple[Resource | None, Resource | None]] = []
        self._awake: dict[QuotaNode, None] = {}
        """The roots of the trees that need a cycle."""
        self._idle_cycles = 0
        self._requeues: set[str] = set()
        """The roots for which one is on its way."""
        self._sampling = False
        self._winners: deque[Assignment] = deque()
        self._unstarted: deque[Job] = deque()
        """Those that hold quota, and have yet to be let go."""
        for kind in (*kueue.KINDS, "Namespace"):
            gatekeeper.context.directory.follow(kind, self._on_object)

    # For the gatekeeper.

    def takes(self, new: Pod | Resource, underway: bool) -> Key | None:
        return self._intake.takes(new, underway)

    def changed(self, job: Job, by_pod: bool) -> None:
        # Kueue sees a Job's pods only in the status that the Job's controller writes.
        if not (by_pod and job.kind == "Job"):
            self._changed[job] = None
            self._gatekeeper.wake()

    def next(self) -> Job | None:
        while True:
            self._catch_up()
            if self._unstarted:
                job = self._unstarted.popleft()
                if job.state == WAITING and self._workloads[job].flavors is not None:
                    return job
            elif self._winners:
                if self._ready.blocking and self._ready.unready and not self._winners[0].victims:
                    return None
                self._carry_out(self._winners.popleft())
            elif self._awake:
                self._run_cycle()
            else:
                self._fall_asleep()
                return None

    def obstacle(self, job: Job) -> Obstacle:
        workload, queue = self._workloads.get(job), self.queues.get(job.queue or "")
        if workload is None:
            return Obstacle("order", "Kueue has not seen it yet")
        if left_out := workload.left_out or (queue and queue.left_out):
            return Obstacle("gated", f"it depends on {left_out}, which Kueue has and the model lacks", True)
        if job.state == STOPPING:
            return Obstacle("gated", _held(workload) or f"it was {job.stop_reason}, and its pods are stopping")
        if job.held or queue is None or queue.inactive:
            return Obstacle("gated", job.held or (queue.inactive if queue else "it is in no queue"))
        if not self._cycles.selects(queue, workload):
            return Obstacle("gated", f"the namespaceSelector of ClusterQueue {queue.name} does not select {job.tenant}")
        unknown = any(each.left_out for each in tree.queues_under(queue.path[-1]))
        if problem := shortage(workload, queue):
            return Obstacle("quota", problem, unknown)
        if self._ready.blocking and self._ready.unready:
            return Obstacle("order", "Kueue waits for the pods of an admitted workload to be ready", unknown)
        return Obstacle("order", f"ClusterQueue {queue.name} has quota for it, but it is not its turn", unknown)

    # Objects.

    def _on_object(self, old: Resource | None, new: Resource | None) -> None:
        resource = new or old
        assert resource
        if resource.kind == "Workload" and resource.typed:
            if new and not new.typed.status.holds("Finished"):
                self._intake.written[intake.owner_of(new)] = new
            else:
                self._intake.written.pop(intake.owner_of(resource), None)
        if resource.typed or resource.kind == "Namespace":
            self._events.append((old, new))
            self._gatekeeper.wake()

    def _catch_up(self) -> None:
        if self._events or not self._configured:
            events, self._events = self._events, []
            kinds = {each.kind for event in events for each in event if each}
            if "Configuration" in kinds or not self._configured:
                self._configure()
            if kinds & {"ClusterQueue", "Cohort", "ResourceFlavor"}:
                tree.rebuild(self._api, self.queues)
                self._awake = dict.fromkeys(queue.path[-1] for queue in self.queues.values())
            for old, new in events:
                self._follow(old, new)
        while self._changed:
            changed, self._changed = self._changed, {}
            for job in changed:
                self._sync(job)

    def _configure(self) -> None:
        self._configured = True
        self._config = self._intake.config() or kueue.Configuration(kind="Configuration")
        self._cycles = Cycles(self._config, self._intake.labels_of)
        evict = partial(self._evict, reason="evicted")
        self._ready = PodsReady(self._gatekeeper.context, self._config, self._policy, evict, self._review)
        for job, workload in self._workloads.items():
            self._ready.forget(workload)
            self._changed[job] = None

    def _review(self, workload: Workload) -> None:
        self.changed(workload.job, False)

    def _follow(self, old: Resource | None, new: Resource | None) -> None:
        resource = new or old
        assert resource
        kind, name = resource.kind, resource.name
        if kind == "Workload":
            self._follow_workload(resource)
        elif kind == "LocalQueue":
            self._changed |= self._by_local_queue[key(resource)]
        elif kind == "WorkloadPriorityClass":
            self._changed |= {job: None for job in self._workloads if job.labels.get(intake.PRIORITY_CLASS) == name}
        elif kind == "ClusterQueue":
            self._changed |= {job: None for job in self._workloads if job.queue == name}
        if not (self._clock.now and new) or (old and (old.spec, old.labels) == (new.spec, new.labels)):
            return
        for queue in self.queues.values():
            selector = queue.spec.namespace_selector
            if (
                (kind == "ClusterQueue" and queue.name == name)
                or (kind == "Cohort" and any(node.name == name for node in queue.path[1:]))
                or (kind == "ResourceFlavor" and any(flavor == name for flavor, _ in queue.quota))
                or (
                    kind == "Namespace"
                    and selector
                    and selector.matches(new.labels)
                    and not (old and selector.matches(old.labels))
                )
            ):
                self._ask_for_requeue(queue)

    def _follow_workload(self, resource: Resource) -> None:
        owner = intake.owner_of(resource)
        written, bare = self._intake.written.get(owner), self._tracker.live.get(key(resource))
        if bare and written is None:
            self._tracker.close(bare, "completed" if self._api.get(key(resource)) else "deleted")
        elif job := bare or self._tracker.live.get(owner):
            if bare:
                bare.source = written
            if job.queued:
                self._changed[job] = None
        elif written is resource:
            dumps.add_bare(self._tracker, resource)

    # Workloads.

    def _sync(self, job: Job) -> None:
        if job.kind == "Pod" and job.state == WAITING and not job.pods:
            self._tracker.close(job, "failed")  # nothing makes an evicted pod anew
        if job.closed:
            if workload := self._workloads.pop(job, None):
                self._leave_queue(workload)
                self._give_back(workload)
                if job.queue is not None:
                    self._ask_for_requeue(self._queue(job.queue))
                self._ready.forget(workload)
                self._by_local_queue["LocalQueue", job.tenant, workload.local_queue].pop(job, None)
            return
        resource = job.source if job.kind == "Workload" else self._intake.written.get(job.api_key)
        workload = self._workloads.get(job) or self._add(job, resource)
        workload.written = resource.typed if resource else None
        if workload.flavors is not None and not job.admitted and job not in self._unstarted:
            self._queue(job.queue or "").mark_evicted(workload)  # also when an edit of the Job has stopped it
        if workload.evicted and job.state == WAITING:
            self._give_back(workload)
        if workload.flavors is not None:
            self._sync_admitted(workload)
        elif job.state == WAITING:
            self._enqueue(workload)

    def _add(self, job: Job, resource: Resource | None) -> Workload:
        written: kueue.Workload | None = resource.typed if resource else None
        source = resource or job.source
        stamp = (source.written if isinstance(source, Pod) else source.manifest)["metadata"].get("creationTimestamp")
        created = seconds_before_zero(stamp) if stamp and not job.created_ns else job.created_ns // SECOND
        workload = self._workloads[job] = Workload(job, created, created, written)
        admission = written.status.admission if written and not written.status.holds("Evicted") else None
        if written:
            workload.timeouts = written.status.requeue_state.count
        if resource and job.kind == "Job" and job.admitted:
            dumps.restore_template(self._tracker, job, resource)
        if job.admitted or admission:
            self._adopt(workload, admission)
        return workload

    def _adopt(self, workload: Workload, admission: kueue.Admission | None) -> None:
        """It was admitted before the run began."""
        job, written = workload.job, workload.written
        self._read_labels(workload)
        job.queue = admission.cluster_queue if admission else job.queue or ""
        queue = self._queue(job.queue)
        flavors = dumps.written_flavors(job, admission) if admission else dumps.likely_flavors(job, queue)
        reserved = written and written.status.holds("QuotaReserved")
        since = reserved and reserved.last_transition_time
        before_zero = (seconds_before_zero(since) if since else workload.created) * SECOND
        self._reserve(workload, queue, flavors, self._clock.now if job.created_ns else before_zero)
        if written and not admission:
            self._evict(workload, "evicted")

    def _queue(self, name: str) -> ClusterQueue:
        return self.queues.get(name) or self.queues.setdefault(name, ClusterQueue(name))

    def _read_labels(self, workload: Workload) -> str:
        """Find the queues and the priority of one that holds no quota. Gives what keeps it out of them, if anything."""
        job = workload.job
        self._by_local_queue["LocalQueue", job.tenant, workload.local_queue].pop(job, None)
        workload.local_queue = self._intake.local_queue(job, workload.written)
        name = "LocalQueue", job.tenant, workload.local_queue
        self._by_local_queue[name][job] = None
        local, priority = self._api.get(name), self._intake.priority(job, workload.written)
        job.priority = workload.priority = priority or 0
        job.queue = local.typed.spec.cluster_queue if local else None
        workload.past_usage = self._usage_of(local) if local else None
        if local is None:
            return f"LocalQueue {name[2]} does not exist" if name[2] else f"it has no label {kueue.QUEUE_NAME}"
        if priority is None:
            return f"WorkloadPriorityClass {job.labels[intake.PRIORITY_CLASS]} does not exist"
        return "" if local.typed.spec.stop_policy == "None" else f"LocalQueue {name[2]} is stopped"

    def _usage_of(self, local: Resource) -> PastUsage | None:
        config = self._config.admission_fair_sharing
        if config is None or not self._queue(local.typed.spec.cluster_queue).goes_by_past_usage:
            return None
        if key(local) not in self._past_usage:
            self._past_usage[key(local)] = PastUsage(self._clock, config, local.typed)
        self._past_usage[key(local)].weight = local.typed.spec.fair_sharing.weight / 1000
        return self._past_usage[key(local)]

    def _enqueue(self, workload: Workload) -> None:
        job = workload.job
        was_active = workload.line is not None
        was_preemptor = was_active and self._queue(job.queue or "").pending.preemptor is workload
        self._leave_queue(workload)
        if job.refusal:
            self._tracker.measure(job)
            self._api.namespaces.when_eased(job.tenant, job, partial(self._review, workload))
        job.held = self._read_labels(workload) or _held(workload)
        # A workload that can never be valid is the head of a strict queue all the same.
        blocks = not job.held and intake.breaks_a_limit(job)
        job.held = f"its pods would be refused: {job.refusal}" if blocks else job.held
        workload.left_out = intake.left_out(job, workload.written)
        self._gatekeeper.on_requeue(job)
        if job.queue is None:
            return
        queue = self._queue(job.queue)
        if left_out := workload.left_out or queue.left_out:
            self._gatekeeper.context.note(
                f"Kueue's {left_out}: this is not modelled, so a job that needs it never starts"
            )
            job.held = job.held or left_out
        if was_active and workload.written and not workload.written.spec.active:
            self._ask_for_requeue(queue)
        if job.kind == "PodGroup" and job.size < group_size(job):
            workload.time = workload.created = _NOT_YET
        elif workload.created == _NOT_YET:
            workload.time = workload.created = self._clock.now // SECOND
        if not job.held or (blocks and queue.spec.queueing_strategy == "StrictFIFO"):
            queue.pending.add(workload)
            queue.pending.preemptor = workload if was_preemptor else queue.pending.preemptor
            self._awake[queue.path[-1]] = None

    def _leave_queue(self, workload: Workload) -> None:
        if workload.line is not None:
            queue = self._queue(workload.job.queue or "")
            queue.pending.remove(workload)
            self._awake[queue.path[-1]] = None

    def _sync_admitted(self, workload: Workload) -> None:
        job, queue = workload.job, self._queue(workload.job.queue or "")
        assert workload.flavors is not None
        local = self._api.get(("LocalQueue", job.tenant, workload.local_queue))
        drained = "HoldAndDrain" in (queue.spec.stop_policy, local and local.typed.spec.stop_policy)
        if drained or (workload.written and not workload.written.spec.active):
            self._evict(workload, "evicted")
        usage = workload.usage if workload.evicted else usage_of(job, workload.flavors)
        priority = self._intake.priority(job, workload.written)
        if priority is not None and (usage != workload.usage or priority != workload.priority):
            queue.hold(workload, -1)
            workload.usage, workload.priority, job.priority = usage, priority, priority
            queue.hold(workload, 1)
            self._ask_for_requeue(queue)
        self._ready.review(workload)

    def _reserve(self, workload: Workload, queue: ClusterQueue, flavors: list[dict[str, str]], time: int) -> None:
        job = workload.job
        self._leave_queue(workload)
        workload.flavors, workload.usage, workload.admitted_ns = flavors, usage_of(job, flavors), time
        workload.time = workload.created
        queue.hold(workload, 1)
        job.flavors = ",".join(sorted({name for chosen in flavors for name in chosen.values()})) or None
        for pod_set, chosen in zip(job.pod_sets, flavors, strict=True):
            specs = [self._api.get(("ResourceFlavor", "", name)) for name in dict.fromkeys(chosen.values())]
            labels = {name: value for each in specs if each for name, value in each.typed.spec.node_labels.items()}
            tolerations = [one for each in specs if each for one in each.spec.get("tolerations") or ()]
            pod_set.placement = {"nodeSelector": labels, "tolerations": tolerations} if labels or tolerations else {}
        self._ready.review(workload)
        if not job.admitted:
            self._unstarted.append(job)

    def _evict(self, workload: Workload, reason: str) -> None:
        if workload.flavors is not None and not workload.evicted:
            self._queue(workload.job.queue or "").mark_evicted(workload)
            self._gatekeeper.evict(workload.job, reason)
            self._review(workload)

    def _give_back(self, workload: Workload) -> None:
        if workload.flavors is not None:
            queue = self._queue(workload.job.queue or "")
            queue.hold(workload, -1)
            workload.flavors, workload.evicted = None, False
            self._ready.released(workload)
            self._ask_for_requeue(queue)

    # Cycles.

    def _ask_for_requeue(self, queue: ClusterQueue) -> None:
        root = queue.path[-1]
        self._awake[root] = None
        name = f"{type(root).__name__}/{root.name}"
        if name not in self._requeues:
            self._requeues.add(name)
            self._clock.after(self._policy.kueue_requeue_delay, partial(self._requeue, name, queue))

    def _requeue(self, name: str, queue: ClusterQueue) -> None:
        self._requeues.remove(name)
        for each in tree.queues_under(queue.path[-1]):
            each.pending.requeue()
        self._awake[queue.path[-1]] = None
        self._gatekeeper.wake()

    def _run_cycle(self) -> None:
        decisions = self._cycles.run([queue for root in self._awake for queue in tree.queues_under(root)])
        self._idle_cycles = 0 if decisions.changed else self._idle_cycles + 1
        self._awake = decisions.changed | (decisions.scanning if self._idle_cycles < _MOST_IDLE_CYCLES else {})
        self._winners += decisions.winners

    def _carry_out(self, winner: Assignment) -> None:
        """It may have waited for pods to be ready, so the cluster may have changed."""
        workload, queue = winner.workload, winner.queue
        for victim in winner.victims:
            self._evict(victim.workload, "preempted")
        if not winner.victims and workload.line and workload.job.queue == queue.name and not queue.inactive:
            if self._ready.blocking and not queue.fits(usage_of(workload.job, winner.flavors)):
                return
            self._reserve(workload, queue, winner.flavors, self._clock.now)
            if workload.past_usage:
                workload.past_usage.penalise(by_resource(workload))

    def _fall_asleep(self) -> None:
        """Kueue would go on with cycles that change nothing, until a new sample of usage reorders a blocked queue."""
        self._cycles.rest()
        self._idle_cycles = 0
        if self._past_usage and not self._sampling:
            for queue in self.queues.values():
                rivals = [each.past_usage for each in queue.pending.firsts() if each.past_usage]
                if len(rivals) > 1 and not (queue.inactive or self._sampling):
                    self._sampling = True
                    self._clock.at(min(each.next_sample() for each in rivals), self._on_sample, background=True)

    def _on_sample(self) -> None:
        self._sampling = False
        self._awake = dict.fromkeys(queue.path[-1] for queue in self.queues.values())
        self._gatekeeper.wake()


_NOT_YET = 2**62
"""The time of a pod group that lacks members. Its Workload is made when the last one comes."""


def _held(workload: Workload) -> str:
    job = workload.job
    if workload.deactivated or (workload.written and not workload.written.spec.active):
        return "it is deactivated" + (", as its pods were never ready in time" if workload.deactivated else "")
    if intake.lacks_its_class(job, workload.written):
        return f"its pods would be refused: {job.refusal}"
    if workload.backing_off:
        return "it backs off, as its pods were not ready in time"
    if job.kind == "PodGroup" and len(job.pods) + job.succeeded < group_size(job):
        return f"its group has {len(job.pods) + job.succeeded} of {group_size(job)} pods"
    return ""
