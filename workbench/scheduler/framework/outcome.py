"""How an attempt ended."""

from dataclasses import dataclass, replace

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.environment import CLEAR_NOMINATION, KEEP_NOMINATION, NominatingInfo
from workbench.scheduler.framework.diagnosis import unavailable
from workbench.scheduler.framework.status import PENDING, REJECTS, PluginFailure
from workbench.scheduler.queue.hints import Rejectors


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """What the table of attempts says of it, beside its times. Attempts that end alike share one."""

    result: str
    """``scheduled``, ``unschedulable`` or ``error``"""
    rejectors: Rejectors
    node: str | None = None
    message: str | None = None
    nominating: NominatingInfo = KEEP_NOMINATION
    victims: tuple[Pod, ...] | None = None
    permit_wait: Nanoseconds | None = None
    permit_result: str | None = None

    def after(self, failure: PluginFailure, *, record_rejector: bool) -> "Outcome":
        """The pod had found a node, and then failed. Only a Reserve or Permit plugin counts as its rejector."""
        status = failure.status
        failed = replace(self, result="unschedulable", nominating=CLEAR_NOMINATION)
        if status.code not in REJECTS:
            return replace(failed, result="error", message=str(failure))
        if failure.point not in ("Reserve", "Permit"):
            return replace(failed, message=status.message)
        names = (failure.plugin,) if record_rejector and failure.plugin else ()
        rejectors = self.rejectors.hint_map.rejectors(names, names if status.code == PENDING else ())
        return replace(failed, message=unavailable(1, ((status.reasons, 1),)), rejectors=rejectors)
