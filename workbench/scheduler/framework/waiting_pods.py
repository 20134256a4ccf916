"""The pods that wait on Permit."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from workbench.model.pod import Pod
from workbench.model.units import SECOND, Nanoseconds, go_duration
from workbench.scheduler.environment import SCHEDULER, Clock
from workbench.scheduler.framework.status import PluginFailure, Status


class WaitingPod(NamedTuple):
    pod: Pod
    timers: dict[str, Any]
    """Of the plugins that still hold it."""
    resume: Callable[[PluginFailure | None], object]
    """Called once, with the rejection if there was one."""


class WaitingPods(dict[int, WaitingPod]):
    """By uid. A pod waits until each plugin has allowed it, or until one rejects it or times out.

    Upstream: runtime/waiting_pods_map.go.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def add(
        self, pod: Pod, timeouts: Mapping[str, Nanoseconds], resume: Callable[[PluginFailure | None], object]
    ) -> None:
        timers = {}
        for plugin, timeout in timeouts.items():
            reason = f"rejected due to timeout after waiting {_as_go_prints(timeout)} at plugin {plugin}"
            expire = partial(self.reject, pod.uid, plugin, Status.unschedulable(reason))
            timers[plugin] = self._clock.at(self._clock.now + timeout, expire, background=True, owner=SCHEDULER)
        self[pod.uid] = WaitingPod(pod, timers, resume)

    def allow(self, uid: int, plugin: str) -> None:
        """End this plugin's hold. With the last one, the pod goes on."""
        waiting = self.get(uid)
        if waiting and plugin in waiting.timers:
            self._clock.cancel(waiting.timers.pop(plugin))
            if not waiting.timers:
                self.pop(uid).resume(None)

    def reject(self, uid: int, plugin: str, status: Status) -> bool:
        """Whether the pod was waiting."""
        if waiting := self.pop(uid, None):
            for timer in waiting.timers.values():
                self._clock.cancel(timer)
            waiting.resume(PluginFailure("Permit", plugin, status))
        return waiting is not None


def _as_go_prints(time: Nanoseconds) -> str:
    """For up to an hour.

    >>> [_as_go_prints(each) for each in (0, 1500, SECOND // 2, 10 * SECOND, 60 * SECOND, 90 * SECOND)]
    ['0s', '1.5µs', '500ms', '10s', '1m0s', '1m30s']
    """
    for unit, size in ("ns", 1), ("µs", 10**3), ("ms", 10**6):
        if 0 < time < 1000 * size:
            return f"{time / size:.10g}{unit}"
    minutes, rest = divmod(time, 60 * SECOND)
    return (f"{minutes}m" if minutes else "") + go_duration(rest)
