"""How long a pod takes from its bind until it is ready, and what a dump shows of that."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache

from workbench.model.errors import InputError
from workbench.model.podspec import PodSpec
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds, nanoseconds

READY_AFTER, NEVER = "workbench/ready-after", "never"
REAL_WAIT = "workbench/real-wait"
"""Of a dumped pod: how long it waited for its node."""

_STUCK = frozenset(
    """CrashLoopBackOff CreateContainerConfigError CreateContainerError ErrImageNeverPull ErrImagePull ImagePullBackOff
    InvalidImageName RunContainerError""".split()  # noqa: SIM905
)
_LONGEST_START = 1800
"""A pod that turned ready later than this has most likely been ready before."""


def startup_time(annotations: Mapping[str, str], spec: PodSpec) -> Nanoseconds | None:
    """None if it never gets ready."""
    return stated_startup(annotations[READY_AFTER]) if READY_AFTER in annotations else spec.probe_delay * SECOND


@lru_cache(maxsize=4096)
def stated_startup(text: str) -> Nanoseconds | None:
    try:
        return None if text.strip().lower() == NEVER else nanoseconds(text)
    except InputError as error:
        raise InputError(f"{READY_AFTER}: {error}, or {NEVER}") from None


def container_statuses(status: Manifest) -> list[Manifest]:
    return [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]


def is_stuck(status: Manifest) -> bool:
    """Whether a container waits for a reason that another pod of the same template would meet too."""
    states = (each.get("state") or {} for each in container_statuses(status))
    return any((each.get("waiting") or {}).get("reason") in _STUCK for each in states)


def measured_times(pod: Manifest) -> dict[str, str]:
    """What the times of a dumped pod's conditions tell, as annotations."""
    status, times = pod.get("status") or {}, {}
    conditions = status.get("conditions") or ()
    since = {each["type"]: each.get("lastTransitionTime") for each in conditions if each.get("status") == "True"}
    bound = since.get("PodScheduled") or status.get("startTime")
    if (waited := _seconds(pod["metadata"].get("creationTimestamp"), bound)) is not None:
        times[REAL_WAIT] = f"{waited}s"
    restarted = any(each.get("restartCount") for each in container_statuses(status))
    if not restarted and (took := _seconds(bound, since.get("Ready"))) is not None and took <= _LONGEST_START:
        times[READY_AFTER] = f"{took}s"
    return times


def _seconds(start: object, end: object) -> int | None:
    """The clocks of a node and of the API server can differ by a little."""
    if not (start and end):
        return None
    try:
        return max(round((datetime.fromisoformat(str(end)) - datetime.fromisoformat(str(start))).total_seconds()), 0)
    except (TypeError, ValueError):
        return None
