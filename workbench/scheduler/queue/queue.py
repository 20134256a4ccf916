"""kube-scheduler's scheduling queue.

             add                         pop
(PreEnqueue) ---> ACTIVE ------------------------------> IN FLIGHT ---> bound
      |            ^  ^                                   ^  |    |
      v      flush |  | woken, backoff over    pop from   |  |    | failed
    GATED          |  |                        backoff    |  |    |
                BACKOFF <---------------------------------+--+    |
                   ^  |       failed, but an event came           v
                   +--+------------------------------------- UNSCHEDULABLE
                        woken by an event, or by the flush
"""

from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Any, Protocol

from workbench.model.events import FORCE_ACTIVATE, UNSCHEDULABLE_TIMEOUT, Event
from workbench.model.pod import Pod
from workbench.model.units import Nanoseconds
from workbench.scheduler.queue.backoff import backoff_end
from workbench.scheduler.queue.entry import ACTIVE, BACKOFF, GATED, IN_FLIGHT, UNSCHEDULABLE, QueuedPod
from workbench.scheduler.queue.heap import Heap
from workbench.scheduler.queue.hints import AFTER_BACKOFF, AT_ONCE, STAY, Rejectors, Wake
from workbench.scheduler.queue.in_flight import RULES
from workbench.scheduler.queue.policy import QueuePolicy
from workbench.scheduler.queue.sleepers import Sleepers
from workbench.scheduler.queue.ticker import Clock, Ticker

FAILURE = "ScheduleAttemptFailure"


class Plugins(Protocol):
    """What the queue asks of the profiles."""

    dynamic_order: bool
    sort_key: Callable[[QueuedPod], Any]

    def gate(self, pod: Pod) -> str | None:
        """The PreEnqueue plugin that holds the pod back, if any."""

    def nobody(self, pod: Pod) -> Rejectors:
        """The empty set of rejectors, in the pod's profile."""


class SchedulingQueue:
    def __init__(
        self,
        policy: QueuePolicy,
        clock: Clock,
        plugins: Plugins,
        log: Callable[[tuple[int, Nanoseconds, str, str]], None],
        *,
        timer_slack: Nanoseconds = 0,
        share_hints: bool = True,
    ) -> None:
        self.policy, self._clock, self._log = policy, clock, log
        self._sort_key, self._nobody = plugins.sort_key, plugins.nobody
        self._gate = plugins.gate if policy.pre_enqueue else lambda pod: None
        self._slack = timer_slack if policy.backoff_timer_slips else 0
        self.queued: dict[int, QueuedPod] = {}
        self.in_flight: dict[int, QueuedPod] = {}
        self.cycle = 0
        self.waiter: Callable[[], None] | None = None
        """Set by an idle scheduling loop, and called once when there may be something to pop."""

        fresh_key = plugins.sort_key if plugins.dynamic_order else None
        self._active, self._backoff, self._errors = Heap(fresh_key), Heap(fresh_key), Heap()
        self._sleepers = Sleepers(share_hints=share_hints)
        self._unschedulable: dict[int, QueuedPod] = {}  # the longest stay first
        self._rule = RULES[policy.in_flight]()
        self._backoff_flush = Ticker(clock, policy.backoff_flush_period, self._flush_backoff)
        self._flush = Ticker(clock, policy.flush_period or 1, self._flush_unschedulable)
        self._max_stay = policy.max_stay if policy.flush_period else None

    # What the scheduling loop does.

    def pop(self) -> QueuedPod | None:
        now = self._clock.now
        while True:
            entry = self._active.pop() if self._active.items else None
            if entry is None:
                entry = self._backoff.pop() if self.policy.pop_from_backoff else None
                if entry is None:
                    return None
                self._log((entry.uid, now, ACTIVE, "PopFromBackoffQ"))
            del self.queued[entry.uid]
            self.cycle += 1
            # An update can add a pod a second time while it is in flight.
            if entry.uid not in self.in_flight:
                break
        self.in_flight[entry.uid] = entry
        entry.where, entry.activated = IN_FLIGHT, False
        entry.cycle, entry.popped_ns = self.cycle, now
        entry.attempts += 1
        self._rule.popped(entry)
        return entry

    def done(self, entry: QueuedPod) -> None:
        """The pod was bound, or needs no attempt."""
        del self.in_flight[entry.uid]
        entry.mark = None

    def requeue(self, entry: QueuedPod, rejectors: Rejectors, failed_at: int) -> None:
        """The attempt failed, when the latest pop had the number ``failed_at``: now, or a moment ago."""
        policy, uid = self.policy, entry.uid
        del self.in_flight[uid]
        if entry.deleted or uid in self.queued:
            return
        entry.failed_ns, entry.failed_in = self._clock.now, entry.cycle
        if policy.requeue_timestamp:
            entry.timestamp_ns = entry.failed_ns
        if rejectors.names:
            entry.rejectors, entry.rejections, entry.errors = rejectors, entry.rejections + 1, 0
        else:
            entry.errors += 1
            if policy.errors_back_off:
                entry.rejectors = rejectors
        entry.ready_ns = backoff_end(policy, entry, len(self.queued))
        entry.key = self._sort_key(entry)
        self.queued[uid] = entry
        if entry.errors and policy.errors_back_off:
            self._to_backoff(entry, FAILURE)
        elif wake := self._rule.verdict(entry, failed_at):
            waiter = self.waiter
            if not policy.requeue_wakes_loop:
                self.waiter = None
            self._enter(entry, wake, FAILURE)
            if not policy.requeue_wakes_loop:
                self.waiter = waiter
        else:
            self._to_unschedulable(entry)
        entry.mark = None

    # What the cluster does.

    def add(self, pod: Pod, label: str) -> None:
        entry = self.queued[pod.uid] = QueuedPod(pod, self._clock.now, self._nobody(pod))
        entry.key = self._sort_key(entry)
        self._enter(entry, AT_ONCE, label)

    def delete(self, pod: Pod) -> None:
        """An attempt in flight runs on, but the pod is not requeued."""
        if entry := self.in_flight.get(pod.uid):
            entry.deleted, entry.failed_in = True, 0
        if entry := self.queued.pop(pod.uid, None):
            self._leave(entry)

    def update(self, old: Pod, new: Pod, events: Sequence[Event], *, significant: bool) -> None:
        """A pending pod changed. Without hints, only a ``significant`` change wakes it."""
        rule, label = self.policy.own_update, events[0].label
        if flying := self.in_flight.get(new.uid):
            flying.pod = new
        if (entry := self.queued.get(new.uid)) is None:
            if flying and self.policy.in_flight == "log":
                for event in events:
                    self._rule.saw(event, old, new)
            else:
                self.add(new, label)
            return
        self._replace(entry, new)
        if entry.where == BACKOFF and rule == "active":
            self._wake(entry, AT_ONCE, label)
        elif entry.where in (UNSCHEDULABLE, GATED):
            if rule == "hints":
                verdicts = ((entry.rejectors.judge(new, event, old, new), event.label) for event in events)
                wake, label = next((each for each in verdicts if each[0]), (STAY, label))
            else:
                wake = STAY if not significant else AT_ONCE if rule == "active" else AFTER_BACKOFF
            if wake:
                self._wake(entry, wake, label)

    def on_event(
        self, event: Event, old: object, new: object, reaches: Callable[[Pod], bool] | None = None, but: int = -1
    ) -> None:
        """Wake the sleeping pods that the event may help, except the pod with the uid ``but``."""
        for uid, wake, entry in self._sleepers.take_roused(event, old, new, reaches, but):
            self._unschedulable.pop(uid, None)
            self._enter(entry, wake, event.label)
        if self.in_flight:
            self._rule.saw(event, old, new)

    def activate(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            if entry := self.queued.get(pod.uid):
                if entry.where != ACTIVE:
                    self._wake(entry, AT_ONCE, FORCE_ACTIVATE.label)
            elif entry := self.in_flight.get(pod.uid):
                entry.activated = True

    # What the timers do.

    def _flush_backoff(self) -> None:
        for heap in (self._backoff, self._errors):
            for entry in heap.pop_due(self._clock.now + self._slack):
                if self.policy.pop_from_backoff or not self._held(entry, "BackoffComplete"):
                    self._to_active(entry, "BackoffComplete")
            if (due := heap.next_due()) is not None:
                self._backoff_flush.tick_by(due - self._slack)

    def _flush_unschedulable(self) -> None:
        assert self._max_stay is not None
        for entry in list(self._unschedulable.values()):
            if self._clock.now - entry.failed_ns <= self._max_stay:
                self._flush.tick_by(entry.failed_ns + self._max_stay + 1)
                break
            self._wake(entry, AFTER_BACKOFF, UNSCHEDULABLE_TIMEOUT.label)
            if self.policy.in_flight != "log":
                self._rule.saw(UNSCHEDULABLE_TIMEOUT, None, None)

    # How a pod moves.

    def _wake(self, entry: QueuedPod, wake: Wake, label: str) -> None:
        self._leave(entry)
        self._enter(entry, wake, label)

    def _enter(self, entry: QueuedPod, wake: Wake, label: str) -> None:
        if wake == AFTER_BACKOFF and entry.ready_ns > self._clock.now:
            self._to_backoff(entry, label)
        elif not self._held(entry, label):
            self._to_active(entry, label)

    def _leave(self, entry: QueuedPod) -> None:
        entry.slot = None
        if entry.where is UNSCHEDULABLE or entry.where is GATED:
            self._sleepers.remove(entry)
            self._unschedulable.pop(entry.uid, None)

    def _held(self, entry: QueuedPod, label: str) -> bool:
        """Run PreEnqueue, and gate the pod if a plugin says so."""
        plugin = self._gate(entry.pod)
        if plugin is None:
            return False
        if entry.where is not GATED:
            self._log((entry.uid, self._clock.now, GATED, label))
        entry.where, entry.rejectors = GATED, entry.rejectors.gated_by(plugin)
        self._sleepers.add(entry)
        return True

    def _to_active(self, entry: QueuedPod, label: str) -> None:
        entry.where = ACTIVE
        self._active.push(entry)
        self._log((entry.uid, self._clock.now, ACTIVE, label))
        if self.waiter:
            self._signal(self.waiter)

    def _to_backoff(self, entry: QueuedPod, label: str) -> None:
        early = self.policy.pop_from_backoff
        if early and self._held(entry, label):
            return
        entry.where = BACKOFF
        (self._errors if entry.errors else self._backoff).push(entry, entry.ready_ns)
        self._log((entry.uid, self._clock.now, BACKOFF, label))
        if entry.ready_ns < self._backoff_flush.next:
            self._backoff_flush.tick_by(entry.ready_ns - self._slack)
        if early and self.waiter and not entry.errors:
            self._signal(self.waiter)

    def _to_unschedulable(self, entry: QueuedPod) -> None:
        entry.where = UNSCHEDULABLE
        self._sleepers.add(entry)
        self._unschedulable[entry.uid] = entry
        self._log((entry.uid, entry.failed_ns, UNSCHEDULABLE, FAILURE))
        if self._flush.next is inf and self._max_stay is not None:
            self._flush.tick_by(entry.failed_ns + self._max_stay + 1)

    def _signal(self, waiter: Callable[[], None]) -> None:
        self.waiter = None
        waiter()

    def _replace(self, entry: QueuedPod, pod: Pod) -> None:
        regroup = entry.where in (UNSCHEDULABLE, GATED) and pod.signature is not entry.pod.signature
        if regroup:
            self._sleepers.remove(entry)
        entry.pod, key = pod, entry.key
        entry.key = self._sort_key(entry)
        if regroup:
            self._sleepers.add(entry)
        elif entry.key != key and entry.where is ACTIVE:
            self._active.push(entry)
        elif entry.key != key and entry.where is BACKOFF:
            (self._errors if entry.errors else self._backoff).push(entry, entry.ready_ns)

    # Looking inside.

    def will_retry(self, entry: QueuedPod) -> bool:
        """Whether the pod gets another attempt even if no event ever comes."""
        if entry.where is UNSCHEDULABLE:
            return self._max_stay is not None
        stalled = self.waiter is not None and entry.where is ACTIVE
        return entry.where is not GATED and not stalled

    def contents(self) -> dict[str, list[QueuedPod]]:
        """The pods in each place. Those in active and backoff are in the order in which they would leave."""
        return {
            ACTIVE: self._active.in_order(),
            BACKOFF: self._backoff.in_order() + self._errors.in_order(),
            UNSCHEDULABLE: list(self._unschedulable.values()),
            GATED: [entry for entry in self.queued.values() if entry.where is GATED],
            IN_FLIGHT: list(self.in_flight.values()),
        }
