"""From the choice of a node to the bind: Reserve and Permit, then the binding cycle."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

from workbench.model.pod import Pod
from workbench.scheduler.framework.algorithm import Algorithm, Outcome
from workbench.scheduler.framework.diagnosis import unavailable
from workbench.scheduler.framework.permits import Permits, Waiting
from workbench.scheduler.framework.status import PENDING, REJECTS, SKIP, SUCCESS, WAIT, Status


class Binding:
    """One assumed pod's way to its node. A step that fails turns ``outcome`` into that failure."""

    __slots__ = (
        "_blames",
        "_node",
        "_plan",
        "_points",
        "_registry",
        "_shared",
        "api_calls",
        "outcome",
        "pod",
        "waiting",
    )

    def __init__(self, algorithm: Algorithm, pod: Pod, outcome: Outcome, *, blames: bool) -> None:
        assert outcome.node
        self._plan, self._shared = algorithm.latest
        self._points, self._registry, self._blames = self._plan.profile.points, algorithm.registry, blames
        self.pod, self.outcome, self._node = pod, outcome, outcome.node
        self.waiting: Waiting | None = None
        self.api_calls = 0

    def reserve_and_permit(self, permits: Permits) -> bool:
        """The end of the scheduling cycle. A pod told to wait is on the waiting list before the next pop."""
        pod, node = self.pod, self._node
        for plugin in self._points["reserve"]:
            status = plugin.reserve(pod, self._plan.state_of(plugin, self._shared), node)
            if status and status.code != SUCCESS:
                return self._refused("Reserve", plugin.name, status)
        timeouts = {}
        for plugin in self._points["permit"]:
            status = plugin.permit(pod, self._plan.state_of(plugin, self._shared), node)
            if status and status.code == WAIT:
                timeouts[plugin.name] = status.timeout_ns
            elif status and status.code != SUCCESS:
                return self._refused("Permit", plugin.name, status)
        if timeouts:
            self.waiting = permits.hold(pod, timeouts)
        return True

    def permitted(self, waited: int) -> bool:
        """The wait on Permit is over."""
        refusal = self.waiting.refusal if self.waiting else None
        self.outcome.permit_wait, self.outcome.permit_result = waited, refusal[1].code if refusal else SUCCESS
        return self._refused("Permit", *refusal) if refusal else True

    def bind(self) -> Generator[Any, None, bool]:
        pod, node = self.pod, self._node
        for plugin in self._points["preBind"]:
            answer = plugin.pre_bind(pod, self._plan.state_of(plugin, self._shared), node)
            status = answer if answer is None or isinstance(answer, Status) else (yield from answer)
            if status and status.code != SUCCESS:
                return self._failed("PreBind", plugin.name, status)
        for plugin in self._points["bind"]:
            answer = plugin.bind(pod, self._plan.state_of(plugin, self._shared), node)
            status = answer if answer is None or isinstance(answer, Status) else (yield from answer)
            if status is None or status.code == SUCCESS:
                return True
            if status.code != SKIP:
                return self._failed("Bind", plugin.name, status)
        return self.abandon("every Bind plugin skipped the pod")

    def post_bind(self) -> None:
        for plugin in self._points["postBind"]:
            plugin.post_bind(self.pod, self._plan.state_of(plugin, self._shared), self._node)

    def unreserve(self) -> None:
        for plugin in reversed(self._points["reserve"]):
            plugin.unreserve(self.pod, self._plan.state_of(plugin, self._shared), self._node)

    def abandon(self, message: str, result: str = "error") -> bool:
        self.outcome = replace(self.outcome, result=result, message=message, nominated="")
        return False

    def _failed(self, point: str, plugin: str, status: Status) -> bool:
        """A failure that leaves no rejectors."""
        if status.code in REJECTS:
            return self.abandon(status.message, "unschedulable")
        return self.abandon(f'running {point} plugin "{plugin}": {status.message}')

    def _refused(self, point: str, plugin: str, status: Status) -> bool:
        if status.code not in REJECTS:
            return self._failed(point, plugin, status)
        self.abandon(unavailable(1, ((status.reasons, 1),)), "unschedulable")
        if self._blames and plugin:
            self.outcome.rejectors = self._registry.rejectors((plugin,), (plugin,) if status.code == PENDING else ())
        return False
