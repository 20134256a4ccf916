"""waitForPodsReady: a workload whose pods are not all ready in time is evicted, and backs off."""

from collections.abc import Callable
from functools import partial

from workbench.model.kueue import Configuration
from workbench.model.units import SECOND, Nanoseconds
from workbench.sim.controllers.base import Context
from workbench.sim.controllers.workqueue import doubled
from workbench.sim.jobs.policy import AdmissionPolicy
from workbench.sim.kubelet import draw
from workbench.sim.kueue.workload import Workload

_JITTER = 0.0001
_HOPELESS = 10
"""After this many timeouts with nothing else going on, a workload is taken to time out for ever."""


def _first_set(switch: Nanoseconds | None, configured: Nanoseconds) -> Nanoseconds:
    return configured if switch is None else switch


class PodsReady:
    def __init__(
        self,
        context: Context,
        config: Configuration,
        policy: AdmissionPolicy,
        evict: Callable[[Workload], None],
        changed: Callable[[Workload], None],
    ) -> None:
        self._context, self._clock, self._evict, self._changed = context, context.clock, evict, changed
        self._strategy = strategy = config.wait_for_pods_ready.requeuing_strategy
        self._timeout = _first_set(policy.kueue_ready_timeout, config.ready_timeout)
        self._recovery = self._timeout and _first_set(config.wait_for_pods_ready.recovery_timeout, self._timeout)
        self._initial_backoff = _first_set(policy.kueue_initial_backoff, strategy.backoff_base_seconds * SECOND)
        self._max_backoff = _first_set(policy.kueue_max_backoff, strategy.backoff_max_seconds * SECOND)
        self.blocking = bool(self._timeout) and config.blocks_admission
        self.unready: set[Workload] = set()

    def review(self, workload: Workload) -> None:
        """Of one that holds quota."""
        job = workload.job
        # Pods that have succeeded count, so a Job that runs in waves stays ready after the first.
        needed = 0 if job.kind == "Workload" else job.size - job.succeeded
        ready = job.bound >= needed and sum(map(self._context.directory.is_ready, job.pods.values())) >= needed
        if ready == workload.ready or workload.evicted:
            return
        patience = self._recovery if workload.ready else self._timeout
        self.forget(workload)
        workload.ready = ready
        if not ready:
            self.unready.add(workload)
            if patience:
                workload.timer = self._clock.after(patience, partial(self._time_out, workload))

    def forget(self, workload: Workload) -> None:
        if workload.timer:
            self._clock.cancel(workload.timer)
        workload.timer = workload.ready = None
        workload.backing_off = False
        self.unready.discard(workload)

    def released(self, workload: Workload) -> None:
        """It holds no quota any more, but a backoff goes on."""
        self.unready.discard(workload)
        workload.ready = None
        if not workload.backing_off:
            self.forget(workload)

    def _time_out(self, workload: Workload) -> None:
        if workload.evicted:
            return
        limit = self._strategy.backoff_limit_count
        workload.idle_timeouts = workload.idle_timeouts + 1 if self._clock.now > self._context.busy_until() else 0
        if limit is None and workload.idle_timeouts == _HOPELESS:
            # The run stops before the eviction, while the pods still show why they are not ready.
            self._context.never_ends(workload.job.api_key)
            workload.timer = self._clock.after(0, partial(self._time_out, workload))
            return
        self._evict(workload)
        if limit is not None and workload.timeouts >= limit:
            workload.deactivated = True
            return
        if self._strategy.timestamp == "Eviction":
            workload.stamp(self._clock.now)
        backoff = doubled(self._initial_backoff, workload.timeouts, self._max_backoff)
        jitter = round(backoff * _JITTER * draw(self._context.seed, workload.job.key, workload.timeouts))
        workload.timeouts += 1
        workload.backing_off = True
        workload.timer = self._clock.after(backoff + jitter, partial(self._end_backoff, workload))

    def _end_backoff(self, workload: Workload) -> None:
        workload.backing_off = False
        self._changed(workload)
