"""client-go's work queue and its rate limiters, on the virtual clock."""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.costs import TokenBucket
from workbench.sim.clock import Clock, Timer

K = TypeVar("K", bound=Hashable)


def doubled(base: Nanoseconds, times: int, cap: Nanoseconds) -> Nanoseconds:
    return min(base << min(times, 62), cap)


class Exponential:
    """Each key waits twice as long as the last time."""

    def __init__(self, base: Nanoseconds, cap: Nanoseconds) -> None:
        self._base, self._cap = base, cap
        self._failures: Counter[Hashable] = Counter()

    def when(self, key: Hashable, now: Nanoseconds) -> Nanoseconds:
        """Count a failure of the key, and say how long its retry waits."""
        self._failures[key] += 1
        return doubled(self._base, self._failures[key] - 1, self._cap)

    def forget(self, key: Hashable) -> None:
        self._failures.pop(key, None)

    def requeues(self, key: Hashable) -> int:
        return self._failures[key]


class ControllerDefault(Exponential):
    """From 5 ms, or longer if all keys together retry more than 10 times a second, after a burst of 100."""

    def __init__(self) -> None:
        super().__init__(5 * SECOND // 1000, 1000 * SECOND)
        self._tokens = TokenBucket(10, 100)

    def when(self, key: Hashable, now: Nanoseconds) -> Nanoseconds:
        return max(super().when(key, now), self._tokens.reserve(now))


class WorkQueue(Generic[K]):
    """A FIFO of keys in which a key stands at most once, and is never with two workers.

    >>> queue = WorkQueue(Clock())
    >>> for key in "a", "b", "a":
    ...     queue.add(key)
    >>> queue.get(), queue.get(), queue.get()
    ('a', 'b', None)
    """

    def __init__(self, clock: Clock, on_ready: Callable[[], None] = lambda: None) -> None:
        self._clock, self._on_ready = clock, on_ready
        self.limiter: Exponential = ControllerDefault()
        self.on_timer: Callable[[K], None] = lambda key: None
        """Told of a key whose timer has run out."""
        self.shutting_down = False
        self.processing: set[K] = set()
        self._fifo: deque[K] = deque()
        self._dirty: set[K] = set()
        self._timers: dict[K, Timer] = {}
        self._drained: list[Callable[[], None]] = []

    def __len__(self) -> int:
        return len(self._fifo)

    def add(self, key: K) -> None:
        if not self.shutting_down and key not in self._dirty:
            self._dirty.add(key)
            if key not in self.processing:
                self._append(key)

    def _append(self, key: K) -> None:
        self._fifo.append(key)
        self._on_ready()

    def get(self) -> K | None:
        """The next key, or None where a worker would wait or, after a shutdown, stop."""
        if not self._fifo:
            return None
        key = self._fifo.popleft()
        self._dirty.remove(key)
        self.processing.add(key)
        return key

    def done(self, key: K) -> None:
        self.processing.discard(key)
        if key in self._dirty:
            self._append(key)
        if not self.processing:
            self._end_drain()

    def add_after(self, key: K, delay: Nanoseconds, *, background: bool = False) -> None:
        """A key has one timer, and the earlier time wins. A run does not wait for a timer in the background."""
        if delay <= 0 or self.shutting_down:
            self.add(key)
        elif key not in self._timers or self._clock.now + delay < self._timers[key].time:
            self.cancel(key)
            self._timers[key] = self._clock.after(delay, partial(self._fire, key), background=background)

    def _fire(self, key: K) -> None:
        del self._timers[key]
        self.on_timer(key)
        self.add(key)

    def cancel(self, key: K) -> None:
        """Drop a key's timer. client-go cannot, but a sync with nothing left to do would keep a run going."""
        if timer := self._timers.pop(key, None):
            self._clock.cancel(timer)

    def add_rate_limited(self, key: K) -> None:
        WorkQueue.add_after(self, key, self.limiter.when(key, self._clock.now))  # in nanoseconds, for any subclass

    def forget(self, key: K) -> None:
        self.limiter.forget(key)

    def shut_down(self) -> None:
        """New keys and timers are lost, but workers still get the keys that are queued."""
        self._refuse_keys()
        self._end_drain()

    def shut_down_with_drain(self, then: Callable[[], None]) -> None:
        """Call ``then`` once no worker holds a key, however many keys are still queued."""
        self._refuse_keys()
        self._drained.append(then)
        if not self.processing:
            self._end_drain()

    def _refuse_keys(self) -> None:
        self.shutting_down = True
        for key in list(self._timers):
            self.cancel(key)

    def _end_drain(self) -> None:
        while self._drained:
            self._drained.pop(0)()
