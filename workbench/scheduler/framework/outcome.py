"""How an attempt ended."""

from typing import NamedTuple

from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.environment import CLEAR_NOMINATION, KEEP_NOMINATION, NominatingInfo
from workbench.scheduler.framework.diagnosis import unavailable
from workbench.scheduler.framework.status import PENDING, REJECTS, PluginFailure
from workbench.scheduler.queue.hints import Rejectors


class Outcome(NamedTuple):
    """What the table of attempts says of it, beside its times."""

    result: str
    """``scheduled``, ``unschedulable`` or ``error``"""
    rejectors: Rejectors
    node: str | None = None
    message: str | None = None
    nominating: NominatingInfo = KEEP_NOMINATION
    victims: tuple[Pod, ...] | None = None
    permit_wait: Nanoseconds | None = None
    permit_result: str | None = None

    @classmethod
    def failed(cls, message: str, no_rejectors: Rejectors, result: str = "unschedulable") -> "Outcome":
        """A failure that no plugin answers for. The pod gives up its nomination."""
        return cls(result, no_rejectors, None, message, CLEAR_NOMINATION)

    def after(self, failure: PluginFailure, *, record_rejector: bool) -> "Outcome":
        """The pod had found a node, and then failed. Only a Reserve or Permit plugin counts as its rejector."""
        status = failure.status
        failed = self._replace(result="unschedulable", nominating=CLEAR_NOMINATION)
        if status.code not in REJECTS:
            return failed._replace(result="error", message=str(failure))
        if failure.point not in ("Reserve", "Permit"):
            return failed._replace(message=status.message)
        names = (failure.plugin,) if record_rejector and failure.plugin else ()
        rejectors = self.rejectors.hint_map.rejectors(names, names if status.code == PENDING else ())
        return failed._replace(message=unavailable(1, ((status.reasons, 1),)), rejectors=rejectors)
