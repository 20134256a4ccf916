"""Polling that skips the turns before which nothing has changed. That saves 40% with 2,000 pods in PreBind."""

from collections.abc import Callable, Generator, Iterable
from typing import TypeAlias

from workbench.model.kinds import make_key
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.environment import PARKED, Clock

Awaited: TypeAlias = Iterable[tuple[str, str, str | None]]
"""The kinds, names and namespaces of objects."""


def poll(
    clock: Clock, cache: Cache, awaited: Callable[[], Awaited], period: Nanoseconds, timeout: Nanoseconds
) -> Generator[Nanoseconds, None, bool]:
    """Ask after each period, until nothing is awaited. False if the time runs out.

    Upstream: apimachinery's wait.PollUntilContextTimeout.
    """
    if timeout < period:
        return False
    deadline = clock.now + timeout - timeout % period
    number = clock.timers_set  # so that polls which fall on one instant take their turns in the order they began
    yield period
    process = clock.running
    last = clock.resume(deadline, number, process)

    def wake() -> None:
        cache.stop_waiting(number, keys)
        turn = clock.now + period - (clock.now - deadline) % period
        if turn < deadline:
            clock.resume(turn, number, process)

    while keys := [make_key(kind, namespace, name) for kind, name, namespace in awaited()]:
        if clock.now == deadline:
            break
        cache.wait_for(number, keys, wake)
        yield PARKED
        cache.stop_waiting(number, keys)
    clock.cancel(last)
    return not keys
