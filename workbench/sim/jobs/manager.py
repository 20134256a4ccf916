"""Starts what follows and admits jobs once a run has any, so that other runs pay nothing for it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import pyarrow as pa

from workbench.model.kueue import is_kueues
from workbench.model.schema import Manifest
from workbench.sim.controllers.base import Context
from workbench.sim.jobs.gatekeeper import Gatekeeper, Obstacle
from workbench.sim.jobs.job import Job
from workbench.sim.jobs.policy import AdmissionPolicy
from workbench.sim.jobs.queue import JobQueue, Picker
from workbench.sim.jobs.rules import RULES
from workbench.sim.jobs.tables import Tenants, job_tables, obstacles
from workbench.sim.jobs.tracker import Tracker
from workbench.sim.kubelet import Kubelet
from workbench.sim.kueue.controller import Kueue


class JobManager:
    def __init__(
        self, context: Context, kubelet: Kubelet, policy: AdmissionPolicy, objects: Iterable[Manifest], jobs_run: bool
    ) -> None:
        """``objects`` are those of time 0. ``jobs_run`` says whether a controller makes the pods of Jobs."""
        self._context, self._kubelet, self._objects, self._jobs_run = context, kubelet, objects, jobs_run
        self.policy = policy
        self.tracker: Tracker | None = None
        self.gatekeeper: Gatekeeper | None = None
        self._tenants = Tenants(context.clock, context.api)

    def expect(self, manifests: Collection[Manifest]) -> None:
        """Call this before these objects are created."""
        rule = self.policy.admission
        queues = any(map(is_kueues, manifests)) if rule == "kueue" else rule != "none"
        if self.tracker is None and (queues or any(each["kind"] in ("Job", "CronJob") for each in manifests)):
            self.tracker = Tracker(self._context, self._kubelet, self.policy.job_speed)
        if self.tracker and queues and self.gatekeeper is None:
            self.gatekeeper = keeper = Gatekeeper(self._context, self.tracker, self._objects, self._progress)
            queue = Kueue(keeper, self.policy) if rule == "kueue" else JobQueue(keeper, _function(rule))
            keeper.start(queue, jobs_run=self._jobs_run)

    def change_rule(self, rule: str | Picker) -> None:
        """From one function to another. Jobs keep their places."""
        assert self.gatekeeper
        assert isinstance(self.gatekeeper.rule, JobQueue)
        self.policy = replace(self.policy, admission=rule)
        self.gatekeeper.rule.follow(_function(rule))

    def _progress(self) -> object:
        return self._kubelet.completed

    def obstacles(self) -> dict[Job, Obstacle]:
        """What keeps each waiting job from being admitted."""
        return obstacles(self.gatekeeper.tracker, self.gatekeeper.rule) if self.gatekeeper else {}

    def job_uids(self) -> dict[int, int]:
        """By the uid of each pod that has a job."""
        return {uid: job.uid for uid, job in self.tracker.of_pod.items()} if self.tracker else {}

    def tables(self, message: Callable[[Job], str | None]) -> dict[str, pa.Table]:
        return {"tenants": self._tenants.table(), **(job_tables(self.tracker, message) if self.tracker else {})}


def _function(rule: str | Picker) -> Picker:
    return RULES[rule] if isinstance(rule, str) else rule
