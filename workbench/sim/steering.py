"""Stops the scheduler at a decision, so that outside code can make it."""

from collections.abc import Set
from dataclasses import replace

from workbench.scheduler.environment import SCHEDULER
from workbench.scheduler.queue.queued_pod import QueuedPod
from workbench.scheduler.schedule_one import ScheduleResult
from workbench.scheduler.scheduler import Scheduler


class Steering:
    """While a decision is open, no timer may fire. A choice among fewer than two is no decision."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.kinds: Set[str] = frozenset()
        self.pods: list[QueuedPod] = []
        """The loop has stopped before a pop, and could take any of these."""
        self._scheduler = scheduler
        self._loop = scheduler.loop
        self._usual_algorithms = dict(scheduler.algorithms)
        self._settled: ScheduleResult | None = None

    def stop_at(self, kinds: Set[str]) -> None:
        """From now on. A decision of another kind that is open goes the scheduler's way."""
        scheduler = self._scheduler
        if ("node" in kinds) != ("node" in self.kinds):
            self._settled = self._loop.result
            for name, usual in self._usual_algorithms.items():
                # Only the plain algorithm has every plugin's scores to show.
                scheduler.algorithms[name] = scheduler.new_algorithm(usual.profile) if "node" in kinds else usual
        self.kinds = kinds
        self._loop.before_pop = self._offer_pods if "pod" in kinds else None
        if self.pods and "pod" not in kinds:
            self.choose(0)

    def _offer_pods(self) -> bool:
        pods = self._scheduler.queue.poppable()
        self.pods = pods if len(pods) > 1 else []
        return bool(self.pods)

    @property
    def nodes(self) -> ScheduleResult | None:
        """The scheduling cycle under way, if its node is still to be chosen."""
        result = self._loop.result
        if "node" in self.kinds and result and result is not self._settled and result.outcome.node:
            return result if len(result.cycle.feasible) > 1 else None
        return None

    def choose(self, position: int) -> None:
        """Among the pods, or among the cycle's feasible nodes."""
        if result := self.nodes:
            outcome = replace(result.outcome, node=result.cycle.feasible[position].node.name)
            self._loop.result = self._settled = replace(result, outcome=outcome)
        else:
            chosen = self.pods[position]
            self.pods = []
            self._loop.clock.spawn(self._loop.schedule_one(chosen), background=True, owner=SCHEDULER)
