"""The stock admission rules. They use nothing that a user's rule cannot."""

from collections import Counter
from dataclasses import dataclass
from math import inf

from workbench.sim.jobs.job import Job
from workbench.sim.jobs.queue import JobQueue, Picker


def fifo(queue: JobQueue) -> Job | None:
    """First come, first served: no job passes one that does not fit."""
    head = queue.waiting[0]
    return head if queue.fits(head) else None


def easy(queue: JobQueue) -> Job | None:
    """EASY backfilling: a job may pass the head if, by the estimates, that does not delay it."""
    head = queue.waiting[0]
    if queue.fits(head):
        return head
    fitting = queue.fitting()
    if not fitting:
        return None

    def time_left(job: Job) -> float:
        return job.estimate if job.started is None else max(job.started + job.estimate - queue.now, 0)

    outlook, wait = queue.outlook(head), 0.0
    for job in sorted(queue.running, key=time_left):
        if outlook.fits():
            break
        outlook.release(job)
        wait = time_left(job)
    short = queue.fitting(within=wait if outlook.fits() else inf)
    for job in fitting:
        if short and short[0].uid <= job.uid:
            break
        if outlook.spares(job):
            return job
    return short[0] if short else None


@dataclass
class DRF:
    """Weighted dominant resource fairness: the next job is the oldest of the tenant with the least share.

    If that does not fit, other tenants may pass it only with jobs that ask for nothing that it lacks.

    Parameters
    ----------
    preempt
        Make room for it with the newest jobs of tenants that would still have as large a share.
    """

    preempt: bool = False

    def __call__(self, queue: JobQueue) -> Job | None:
        reserved: set[str] = set()
        for job in queue.heads():
            if queue.fits(job) and reserved.isdisjoint(job.requests):
                return job
            reserved.update(queue.lacks(job))
            if any(map(queue.all_ask_for, reserved)):
                break
        if self.preempt:
            _make_room(queue, next(queue.heads()))
        return None


def _make_room(queue: JobQueue, job: Job) -> None:
    claim = queue.share(job.tenant, queue.usage(job.tenant) + Counter(job.requests))
    running, lacking = queue.running, set(queue.lacks(job))
    richer = {tenant for tenant in {each.tenant for each in running} - {job.tenant} if queue.share(tenant) >= claim}
    if not richer:
        return
    others: dict[str, list[Job]] = {}
    for other in running:
        if other.tenant in richer and not lacking.isdisjoint(other.requests):
            others.setdefault(other.tenant, []).append(other)
    usage = {tenant: queue.usage(tenant) for tenant in others}
    outlook, victims = queue.outlook(job), []
    while others and not outlook.fits():
        richest = max(others, key=lambda tenant: queue.share(tenant, usage[tenant]))
        victim = others[richest].pop()
        if not others[richest]:
            del others[richest]
        if queue.share(richest, rest := usage[richest] - Counter(victim.requests)) >= claim:
            usage[richest] = rest
            outlook.release(victim)
            victims.append(victim)
    if outlook.fits():
        for victim in victims:
            queue.preempt(victim)


RULES: dict[str, Picker] = {"fifo": fifo, "easy": easy, "drf": DRF()}
