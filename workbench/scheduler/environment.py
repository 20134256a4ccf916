"""What the scheduler needs of the world around it: a clock, an API server, and someone to tell what it did."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, Final, Protocol, TypeAlias

from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.schema import Manifest, Note
from workbench.model.units import Nanoseconds

Process: TypeAlias = Generator[Nanoseconds, None, None]
"""Work that takes time, as a goroutine does. It yields how long it waits."""

Handler: TypeAlias = Callable[[Any, Any], None]
"""Takes an object before and after a change. It is None before a creation, and after a deletion."""

PARKED: Final = 2**61
"""A process yields this to wait with no timer but those that `Clock.resume` gives it."""

SCHEDULER: Final = "scheduler"
"""The owner of the scheduler's timers and watches. A restart ends them all."""


class Clock:
    """A run without an end waits for what is in the foreground, and not for what is in the background."""

    now: Nanoseconds = 0
    timers_set: int = 0
    running: Any = None
    """The process that a timer has just woken, in the form that `resume` takes."""

    def at(self, time: Nanoseconds, action: Callable[[], object] | Process, *, background: bool, owner: str) -> Any:
        """Call a function or start a process then. This gives the timer."""
        raise NotImplementedError

    def spawn(self, process: Process, *, background: bool, owner: str) -> None:
        """Run a process now, up to its first wait."""
        raise NotImplementedError

    def resume(self, time: Nanoseconds, number: int, running: Any) -> Any:
        """Go on with a parked process then, as if this timer had been set after ``number`` others."""
        raise NotImplementedError

    def cancel(self, timer: Any) -> None:
        raise NotImplementedError


class ApiServer(Protocol):
    """A write takes effect at once, so the caller spends the time of the call first."""

    pods: dict[int, Pod]
    """By uid, as they really are."""

    def watch(self, kind: str, handler: Handler, owner: str) -> None: ...

    def get(self, key: Key) -> Any: ...

    def patch(self, key: Key, merge: Manifest) -> None: ...

    def bind(self, pod: Pod, node: str) -> str | None:
        """Why the pod cannot be bound, or None once it is."""

    def patch_pod_status(
        self, pod: Pod, message: str | None, nominating: "NominatingInfo", *, notify: bool
    ) -> None: ...

    def touch(self, pod: Pod) -> None: ...

    def terminate(self, pod: Pod, reason: str) -> None: ...


@dataclass(frozen=True, slots=True, eq=False)
class NominatingInfo:
    """What a failure does to the pod's nominated node.

    Upstream: interface.go, NominatingInfo.
    """

    override: bool
    node: str | None = None


KEEP_NOMINATION: Final = NominatingInfo(override=False)
CLEAR_NOMINATION: Final = NominatingInfo(override=True)


@dataclass(frozen=True, slots=True)
class Observers:
    """They stand where upstream has metrics and logs. None of them can change a decision."""

    moved: Callable[[tuple[int, Nanoseconds, str, str]], None]
    """A pod entered a queue: its uid, the time, the queue, and the event's label."""
    attempted: Callable[[tuple[Any, ...]], None]
    """An attempt ended: cycle, uid, outcome, API calls, and when it was popped, decided, released and finished."""
    recounted: Callable[[Iterable[str]], None]
    """Upstream's metric counted these events again, although no pod moved."""
    binding_began: Callable[[Pod], None]
    binding_failed: Callable[[Pod, str], None]
    """With the extension point at which it failed."""
    note: Note
    """The input holds something that the scheduler passes over."""
