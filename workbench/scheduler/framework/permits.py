"""The pods that wait on Permit."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

from workbench.model.pod import Pod
from workbench.model.units import SECOND, Nanoseconds, go_duration
from workbench.scheduler.framework.status import Status


class Clock(Protocol):
    now: Nanoseconds

    def at(self, time: Nanoseconds, action: Callable[[], object], *, background: bool) -> Any: ...

    def cancel(self, timer: Any) -> None: ...


class Waiting:
    def __init__(self, pod: Pod, timers: dict[str, Any]) -> None:
        self.pod, self.timers = pod, timers
        self.refusal: tuple[str, Status] | None = None
        self.resume: Callable[[], None] | None = None

    def __call__(self, resume: Callable[[], None]) -> None:
        """A binding cycle yields this object, and is resumed when the wait is over."""
        self.resume = resume
        if not self.timers:
            resume()


class Permits:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.waiting: dict[int, Waiting] = {}

    def hold(self, pod: Pod, timeouts: Mapping[str, Nanoseconds]) -> Waiting:
        timers = {}
        for plugin, timeout in timeouts.items():
            late = Status.unschedulable(
                f"rejected due to timeout after waiting {_as_go_prints(timeout)} at plugin {plugin}"
            )
            expire = partial(self.reject, pod.uid, plugin, late)
            timers[plugin] = self._clock.at(self._clock.now + timeout, expire, background=True)
        waiting = self.waiting[pod.uid] = Waiting(pod, timers)
        return waiting

    def allow(self, uid: int, plugin: str) -> None:
        waiting = self.waiting.get(uid)
        if waiting and plugin in waiting.timers:
            self._clock.cancel(waiting.timers.pop(plugin))
            if not waiting.timers:
                self._end(waiting)

    def reject(self, uid: int, plugin: str, status: Status) -> bool:
        """Whether the pod was waiting."""
        if waiting := self.waiting.get(uid):
            waiting.refusal = plugin, status
            while waiting.timers:
                self._clock.cancel(waiting.timers.popitem()[1])
            self._end(waiting)
        return waiting is not None

    def _end(self, waiting: Waiting) -> None:
        del self.waiting[waiting.pod.uid]
        if waiting.resume:
            waiting.resume()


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
