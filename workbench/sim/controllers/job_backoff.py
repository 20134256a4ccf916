"""The two ways in which the Job controller has slowed down a Job whose pods fail."""

from collections import Counter

from workbench.model.kinds import Key
from workbench.model.units import Nanoseconds
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.controllers.workqueue import Exponential, WorkQueue, doubled


class Backoff:
    def __init__(self, policy: ControllerPolicy, queue: WorkQueue[Key]) -> None:
        self._policy, self._queue = policy, queue

    def after(self, failures: int) -> Nanoseconds:
        return failures and doubled(self._policy.job_initial_backoff, failures - 1, self._policy.job_max_backoff)

    def sync_delay(self, job: Key) -> Nanoseconds:
        """How long a pod's failure waits for its sync."""
        return 0

    def creation_time(self, job: Key) -> Nanoseconds:
        """From when on the Job may make pods."""
        return 0

    def pod_ended(self, job: Key, time: Nanoseconds, *, failed: bool) -> None:
        pass

    def synced(self, job: Key, *, saw_failure: bool, saw_change: bool) -> None:
        pass

    def forget(self, job: Key) -> None:
        self._queue.forget(job)


class OnPodFailures(Backoff):
    """From 1.27: every failure since the last success counts, and it is creation that waits."""

    def __init__(self, policy: ControllerPolicy, queue: WorkQueue[Key]) -> None:
        super().__init__(policy, queue)
        self._failures: Counter[Key] = Counter()
        self._latest: dict[Key, Nanoseconds] = {}

    def creation_time(self, job: Key) -> Nanoseconds:
        return self._latest.get(job, 0) + self.after(self._failures[job])

    def pod_ended(self, job: Key, time: Nanoseconds, *, failed: bool) -> None:
        self._failures[job], self._latest[job] = self._failures[job] + 1 if failed else 0, time

    def forget(self, job: Key) -> None:
        self._failures.pop(job, None)
        self._latest.pop(job, None)


class OnWorkQueue(Backoff):
    """To 1.26: a sync that sees failures is one error of the work queue, and it is the next sync that waits.

    So any other event of the Job cuts the wait short.
    """

    def __init__(self, policy: ControllerPolicy, queue: WorkQueue[Key]) -> None:
        super().__init__(policy, queue)
        queue.limiter = Exponential(policy.job_initial_backoff, policy.job_max_backoff)

    def sync_delay(self, job: Key) -> Nanoseconds:
        return self.after(self._queue.limiter.requeues(job))

    def synced(self, job: Key, *, saw_failure: bool, saw_change: bool) -> None:
        if saw_failure:
            self._queue.add_rate_limited(job)
        elif saw_change:
            self._queue.forget(job)


BACKOFFS: dict[str, type[Backoff]] = {"pod_failures": OnPodFailures, "work_queue": OnWorkQueue}
