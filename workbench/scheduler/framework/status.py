"""What a plugin answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Final, TypeAlias

from workbench.model.pod import Pod
from workbench.model.units import SECOND, Duration, Nanoseconds, nanoseconds
from workbench.scheduler.cache.columns import Mask
from workbench.scheduler.environment import KEEP_NOMINATION, NominatingInfo

SUCCESS: Final = "Success"
ERROR: Final = "Error"
UNSCHEDULABLE: Final = "Unschedulable"
UNRESOLVABLE: Final = "UnschedulableAndUnresolvable"
WAIT: Final = "Wait"
SKIP: Final = "Skip"
PENDING: Final = "Pending"
REJECTS: Final = (UNSCHEDULABLE, UNRESOLVABLE, PENDING)

_LONGEST_WAIT = 900 * SECOND


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Status:
    """A plugin's answer, with upstream's codes. Make one with a class method; ``None`` also means success.

    Upstream: interface.go, Status, with PostFilterResult.

    Examples
    --------
    >>> Status.unschedulable("node(s) were too hot")
    Status(Unschedulable: node(s) were too hot)
    """

    code: str = SUCCESS
    reasons: tuple[str, ...] = ()
    timeout_ns: Nanoseconds = 0
    nominating: NominatingInfo = KEEP_NOMINATION
    victims: tuple[Pod, ...] | None = None

    def __repr__(self) -> str:
        return f"Status({self.code}: {self.message})" if self.reasons else f"Status({self.code})"

    @property
    def message(self) -> str:
        return ", ".join(self.reasons)

    @classmethod
    def success(cls) -> "Status":
        return cls()

    @classmethod
    def unschedulable(cls, *reasons: str) -> "Status":
        """Not now. Evicting pods might help."""
        return cls(UNSCHEDULABLE, reasons)

    @classmethod
    def unresolvable(cls, *reasons: str) -> "Status":
        """Not now, and evicting pods would not help."""
        return cls(UNRESOLVABLE, reasons)

    @classmethod
    def pending(cls, *reasons: str) -> "Status":
        """Not until something outside has happened. When this plugin's hint wakes the pod, it skips backoff."""
        return cls(PENDING, reasons)

    @classmethod
    def error(cls, *reasons: str) -> "Status":
        """A fault. The attempt ends, and the pod is retried after its backoff."""
        return cls(ERROR, reasons)

    @classmethod
    def skip(cls) -> "Status":
        """From PreFilter, PreScore or Bind: this plugin has nothing to do for this pod."""
        return cls(SKIP)

    @classmethod
    def wait(cls, timeout: Duration) -> "Status":
        """From Permit: hold the pod, and its room, for at most this long (and at most 15 minutes)."""
        return cls(WAIT, timeout_ns=min(nanoseconds(timeout), _LONGEST_WAIT))

    @classmethod
    def nominate(cls, node: str, victims: Iterable[Pod] = ()) -> "Status":
        """From PostFilter: hold room for the pod on this node, and evict these pods from it."""
        return cls(nominating=NominatingInfo(True, node or None), victims=tuple(victims))


SKIPPED: Final = Status.skip()

Refusals: TypeAlias = Mapping[Status, Mask]
"""A filter's answer: each refusal, with a boolean array that marks its nodes."""


class PluginFailure(Exception):
    """A plugin's status has ended the attempt. Its text is upstream's for an error."""

    def __init__(self, point: str, plugin: str, status: Status) -> None:
        named = f'"{plugin}" filter plugin' if point == "Filter" else f'{point} plugin "{plugin}"'
        super().__init__(f"running {named}: {status.message}" if plugin else status.message)
        self.point = point
        self.plugin = plugin
        self.status = status
