"""The queue of jobs that a plain function picks from."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from math import inf
from operator import attrgetter
from typing import Any, TypeAlias

from workbench.model.jobs import tenant_weight
from workbench.model.kinds import Key
from workbench.model.kueue import QUEUE_NAME
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.units import SECOND, Duration, named_duration
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.framework.blame import guarded
from workbench.sim.apiserver import pod_key
from workbench.sim.clock import Timer
from workbench.sim.controllers.directory import key
from workbench.sim.jobs.gatekeeper import Gatekeeper, Obstacle, Rule
from workbench.sim.jobs.job import RUNNING, STARTING, STOPPING, WAITING, Job, PodSet
from workbench.sim.jobs.lines import Line, LineOfLikes
from workbench.sim.jobs.room import Outlook, Room, needs
from workbench.sim.jobs.tracker import DISRUPTIONS

Picker: TypeAlias = Callable[["JobQueue"], Job | None]

_DAY = 24 * 3600 * SECOND
_FOR_ROOM = attrgetter("allocatable", "labels", "taints", "unschedulable")


class JobQueue(Rule):
    """What an admission rule is shown. ``docs/jobs.md`` has an example.

    The rule is a function of this that returns the next job to admit, or None.
    """

    def __init__(self, gatekeeper: Gatekeeper, rule: Picker) -> None:
        self._gatekeeper, self._api, self._clock = gatekeeper, gatekeeper.api, gatekeeper.clock
        self._waiting = Line()
        self._by_tenant: dict[str, Line] = {}
        self._ranked: list[tuple[float, int, str]] = []
        """In order, for each tenant that waits: its share, its oldest job's uid, and its name."""
        self._ranks: dict[str, tuple[float, int, str]] = {}
        self._to_rank: set[str] = set()
        self._asking: dict[str, set[Job]] = {}
        """By resource, the waiting jobs that ask for it."""
        self._by_shape: dict[Hashable, LineOfLikes] = {}
        self._too_large: dict[Hashable, LineOfLikes] = {}
        self._shapes: dict[Job, Hashable] = {}
        """Of each waiting job, the shape that it is listed under."""
        self._charged: dict[Job, tuple[Mapping[str, int], int, int]] = {}
        """Of each admitted job: what one pod requests, how many it wants, and how many of those have no node."""
        self._usage: dict[str, Counter[str]] = {}
        self._promised: Counter[str] = Counter()
        self._rooms: tuple[Room, Room] | None = None
        """What is free now, and what would be with no job running. None if a node has changed."""
        self._capacity: Mapping[str, int] = {}
        self._sizes_hold = True
        self._rows: dict[Job, Array] = {}
        self._leaving: dict[int, Pod] = {}
        self._stopping: dict[Job, None] = {}
        self._victims: list[tuple[Job, str]] = []
        self._placing: Job | None = None
        self._patience: Timer | None = None
        self._alarm: Timer | None = None
        self._api.observe("Node", self._on_node)
        self._api.observe("Pod", self._on_pod)
        self._api.observe("Namespace", self._on_namespace)
        gatekeeper.tracker.on_loss = self._on_loss
        self.follow(rule)

    def follow(self, rule: Picker) -> None:
        """From now on, this rule picks."""
        self._rule = guarded(rule, "the admission function", "an admission", _checked)
        self._wake()

    # For a rule.

    @property
    def now(self) -> float:
        return self._clock.now / SECOND

    @property
    def waiting(self) -> Sequence[Job]:
        """In the order of arrival. It is never empty, and leaves out jobs that even an idle cluster could not hold."""
        return self._waiting

    @property
    def tenants(self) -> Mapping[str, Sequence[Job]]:
        """The same jobs, for each tenant that has some."""
        return self._by_tenant

    @property
    def running(self) -> list[Job]:
        """In the order of admission, with those whose pods are still starting."""
        return list(self._charged)

    @property
    def capacity(self) -> Mapping[str, int]:
        """What all nodes together can allocate."""
        return self._capacity

    def usage(self, tenant: str) -> Counter[str]:
        """What a tenant's running jobs request."""
        return self._usage.get(tenant, Counter()).copy()

    def weight(self, tenant: str) -> float:
        namespace = self._api.get(("Namespace", "", tenant))
        return tenant_weight(namespace.annotations) if namespace else 1.0

    def share(self, tenant: str, usage: Counter[str] | None = None) -> float:
        """A tenant's largest share of any resource, over its weight: at present, or with this usage."""
        usage = self.usage(tenant) if usage is None else usage
        shares = (usage[name] / total for name, total in self._capacity.items() if total and name != "pods")
        return max(shares, default=0) / self.weight(tenant)

    def heads(self) -> Iterator[Job]:
        """Each tenant's oldest waiting job, the tenant with the least share first."""
        for tenant in self._to_rank:
            if rank := self._ranks.pop(tenant, None):
                del self._ranked[bisect_left(self._ranked, rank)]
            if line := self._by_tenant.get(tenant):
                rank = self._ranks[tenant] = self.share(tenant), line[0].uid, tenant
                insort(self._ranked, rank)
        self._to_rank.clear()
        return (self._by_tenant[tenant][0] for _, _, tenant in self._ranked)

    def all_ask_for(self, resource: str) -> bool:
        """Whether every waiting job does."""
        return len(self._asking.get(resource, ())) == len(self._waiting)

    def fits(self, job: Job) -> bool:
        """Whether the nodes have room for all its pods now."""
        return self._room()[0].holds(job.pod_sets[0], self._promised)

    def lacks(self, job: Job) -> list[str]:
        """The resources that it is short of. If they are only scattered over the nodes, all that it asks for."""
        pod_set = job.pod_sets[0]
        return [] if self.fits(job) else self._room()[0].lacks(pod_set, self._promised) or list(pod_set.requests)

    def fitting(self, within: float = inf) -> list[Job]:
        """The waiting jobs that fit now and have an estimate ``within`` so many seconds: of like ones, the oldest."""
        firsts = (line.first(within) for line in self._by_shape.values() if self.fits(line[0]))
        return sorted(filter(None, firsts), key=attrgetter("uid"))

    def outlook(self, job: Job) -> Outlook:
        """For asking whether a waiting job would fit after others have ended."""
        leaving = [*self._leaving.values(), *(pod for each in self._stopping for pod in each.pods.values())]
        return Outlook(job, self._room()[0], leaving, self._promised, self._rows)

    def preempt(self, job: Job) -> None:
        """Stop a running job. It returns to its old place in the queue."""
        if job not in self._charged:
            raise ValueError(f"only a running job can be preempted, not {job!r}")
        self._victims.append((job, "preempted"))

    def ask_again(self, after: Duration) -> None:
        """For a rule that goes by the time. The earliest request counts."""
        time = self._clock.now + max(named_duration("after", after), SECOND // 1000)
        if self._alarm and self._alarm.action:
            if self._alarm.time <= time:
                return
            self._clock.cancel(self._alarm)
        # A rule that asks for ever must not keep a run going for ever.
        idle = self._clock.now > self._gatekeeper.context.busy_until() + _DAY
        self._alarm = self._clock.at(time, self._wake, background=idle)

    # For the gatekeeper.

    def takes(self, new: Pod | Resource, underway: bool) -> Key | None:
        if isinstance(new, Pod):
            return None if new.signature.owner else pod_key(new)
        spec = new.typed.spec
        paused = spec.suspend and QUEUE_NAME not in new.labels
        return None if paused or spec.managed_elsewhere else key(new)

    def changed(self, job: Job, by_pod: bool) -> None:
        self._rows.pop(job, None)
        self._charge(job)
        self._stopping.pop(job, None)
        if job.state == STOPPING:
            self._stopping[job] = None
        shape = job.shape if job.state == WAITING and (job.pods or job.kind == "Job") else None
        if shape != self._shapes.get(job):
            self._unlist(job)
            if shape:
                self._list(job, shape)
        if job.state == WAITING and not shape:
            self._clock.after(0, partial(self._gatekeeper.renew, job))
        if job is self._placing:
            self._follow_placing(job)
        self._wake()

    def next(self) -> Job | None:
        self._evict()
        self._sort_out_too_large()
        if self._placing or not self._waiting:
            return None
        job: Job | None = self._rule(self)
        if self._evict() and job is None:
            self._clock.after(0, self._wake)
        self._placing = job
        return job

    def obstacle(self, job: Job) -> Obstacle:
        if not self._room()[1].holds(job.pod_sets[0], Counter()):
            return Obstacle("quota", "even with no other job, the nodes could not hold its pods")
        if lacking := self.lacks(job):
            return Obstacle("quota", f"the nodes have too little free {' or '.join(lacking)}")
        return Obstacle("order", "it would fit, but the rule has not picked it")

    def _wake(self) -> None:
        if self._shapes and not self._placing:
            self._gatekeeper.wake()

    # One job is placed at a time, since whether the next one fits depends on where the scheduler puts this one.

    def _follow_placing(self, job: Job) -> None:
        if job.state not in (WAITING, STARTING):
            self._end_placing()
        elif self._patience is None and job.state == STARTING and (job.synced or job.kind == "Pod"):
            self._be_patient(job, -1)

    def _be_patient(self, job: Job, bound_before: int) -> None:
        """Its pods have been made, if they can be. Wait for as long as each second sees another bound."""
        if job.bound > bound_before:
            self._patience = self._clock.after(SECOND, partial(self._be_patient, job, job.bound))
        else:
            self._end_placing()
            self._wake()

    def _end_placing(self) -> None:
        if self._patience:
            self._clock.cancel(self._patience)
        self._placing = self._patience = None

    # Jobs that stop.

    def _on_loss(self, job: Job, pod: Pod) -> None:
        if pod.end_reason in DISRUPTIONS:
            job.stop_reason = pod.end_reason
            if job.kind == "Pod":
                job.admitted = False
                job.preemptions += pod.end_reason == "preempted"
            else:
                self._victims.append((job, pod.end_reason))
                self._gatekeeper.wake()

    def _evict(self) -> bool:
        victims, self._victims = self._victims, []
        for job, reason in victims:
            self._gatekeeper.evict(job, reason)
        return bool(victims)

    # The lists.

    def _list(self, job: Job, shape: Hashable) -> None:
        self._shapes[job] = shape
        if shape not in self._by_shape and (shape in self._too_large or not self._could_hold(job.pod_sets[0])):
            self._too_large.setdefault(shape, LineOfLikes()).add(job)
            return
        self._waiting.add(job)
        self._to_rank.add(job.tenant)
        for resource in job.requests:
            self._asking.setdefault(resource, set()).add(job)
        self._by_tenant.setdefault(job.tenant, Line()).add(job)
        self._by_shape.setdefault(shape, LineOfLikes()).add(job)

    def _unlist(self, job: Job) -> None:
        if (shape := self._shapes.pop(job, None)) is None:
            return
        if shape in self._too_large:
            _remove(self._too_large, shape, job)
            return
        self._waiting.remove(job)
        self._to_rank.add(job.tenant)
        for jobs in self._asking.values():
            jobs.discard(job)
        _remove(self._by_tenant, job.tenant, job)
        _remove(self._by_shape, shape, job)

    def _could_hold(self, pod_set: PodSet) -> bool:
        """While nodes are changing, that is left for `_sort_out_too_large`."""
        return self._rooms is None or self._rooms[1].holds(pod_set, Counter())

    def _sort_out_too_large(self) -> None:
        if self._sizes_hold and self._rooms:
            return
        self._room()
        self._sizes_hold = True
        for shape, line in [*self._by_shape.items(), *self._too_large.items()]:
            if self._could_hold(line[0].pod_sets[0]) == (shape in self._too_large):
                jobs = list(line)
                for job in reversed(jobs):
                    self._unlist(job)
                for job in jobs:
                    self._list(job, shape)

    # What is in use.

    def _charge(self, job: Job) -> None:
        before = self._charged.get(job)
        after = None
        if job.state in (STARTING, RUNNING):
            pod_set = job.pod_sets[0]
            after = self._charged[job] = pod_set.requests, pod_set.count, max(pod_set.count - job.bound, 0)
        elif before:
            del self._charged[job]
        for charge, sign in (before, -1), (after, 1):
            if charge and before != after:
                requests, wanted, unplaced = charge
                self._to_rank.add(job.tenant)
                usage = self._usage.setdefault(job.tenant, Counter())
                for name, amount in needs(requests).items():
                    usage[name] += sign * amount * wanted
                    self._promised[name] += sign * amount * unplaced

    def _room(self) -> tuple[Room, Room]:
        if self._rooms is None:
            room = Room(self._api.objects["Node"].values())
            self._capacity = room.total.copy()
            self._to_rank.update(self._ranks)
            self._rooms = room, room.copy()
            self._rows.clear()
            for pod in self._api.pods.values():
                self._count(pod, -1)
        return self._rooms

    def _count(self, pod: Pod, sign: int) -> None:
        if self._rooms and pod.node_name and not pod.finished:
            self._rooms[0].give(pod, sign)
            if pod.uid not in self._gatekeeper.tracker.of_pod and pod.runtime_ns is None:
                self._rooms[1].give(pod, sign)
                self._sizes_hold = False

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new and new.terminating:
            self._leaving[new.uid] = new
        elif old and not new:
            self._leaving.pop(old.uid, None)
        if old and new and old.node_name == new.node_name and old.requests is new.requests:
            return
        for pod, sign in (old, 1), (new, -1):
            if pod and pod.node_name:
                self._count(pod, sign)
                self._wake()

    def _on_namespace(self, old: Resource | None, new: Resource | None) -> None:
        self._to_rank.update(each.name for each in (old, new) if each)
        self._wake()

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        if not (old and new and _FOR_ROOM(old) == _FOR_ROOM(new)):
            self._rooms, self._sizes_hold = None, False
            self._wake()


def _remove(lines: dict[Any, Any], name: Hashable, job: Job) -> None:
    lines[name].remove(job)
    if not lines[name]:
        del lines[name]


def _checked(answer: Any, arguments: tuple[Any, ...]) -> Job | None:
    if answer is not None and not (isinstance(answer, Job) and answer in arguments[0]._shapes):
        raise TypeError(f"expected one of the waiting jobs, or None, not {answer!r}")
    return answer
