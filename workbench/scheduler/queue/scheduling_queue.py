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

This file moves pods. Which pods move, and when, is for the rules in ``rules.py``.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from operator import attrgetter
from typing import Any, Final, Protocol

from workbench.model.events import FORCE_ACTIVATE, UNSCHEDULABLE_TIMEOUT, Event
from workbench.model.pod import Pod
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.environment import Clock
from workbench.scheduler.queue.heap import Heap, RankedHeap, Ranking
from workbench.scheduler.queue.hints import AFTER_BACKOFF, IMMEDIATELY, SKIP, QueueingStrategy, Rejectors
from workbench.scheduler.queue.queued_pod import ACTIVE, BACKOFF, GATED, IN_FLIGHT, UNSCHEDULABLE, QueuedPod
from workbench.scheduler.queue.rules import Change, Failure, Flush, InFlight, OwnUpdate, QueueRules, Wakeup
from workbench.scheduler.queue.ticker import Ticker
from workbench.scheduler.queue.unschedulable_pods import PreCheck, UnschedulablePods

FAILURE: Final = "ScheduleAttemptFailure"
_UID: Final = attrgetter("uid")


class QueuePlugins(Protocol):
    """What the queue asks of the profiles."""

    ranking: Ranking | None
    sort_key: Callable[[QueuedPod], Any]

    def gating_plugin(self, pod: Pod) -> str | None:
        """The PreEnqueue plugin that holds the pod back, if any."""

    def no_rejectors(self, pod: Pod) -> Rejectors:
        """The empty set of rejectors, in the pod's profile."""


class SchedulingQueue:
    """Holds each pending pod from `add` until `done` or `delete`.

    Upstream: scheduling_queue.go, PriorityQueue.
    """

    def __init__(
        self,
        rules: QueueRules,
        plugins: QueuePlugins,
        nodes: Nodes,
        clock: Clock,
        moved: Callable[[tuple[int, Nanoseconds, str, str]], None],
    ) -> None:
        self.rules = rules
        self.nodes = nodes
        self.cycle = 0
        """The number of the latest pop."""
        self.queued: dict[int, QueuedPod] = {}
        """By uid: the pods in the three queues, and the gated ones."""
        self.in_flight: dict[int, QueuedPod] = {}
        """By uid, in the order of their pops: the pods that are neither bound nor requeued yet."""
        self.waiter: Callable[[], None] | None = None
        """Set by an idle scheduling loop, and called once when there is something to pop."""
        self._plugins = plugins
        self._clock = clock
        self._moved = moved
        self._active = RankedHeap(plugins.ranking) if plugins.ranking else Heap()
        self._backoff = RankedHeap(plugins.ranking) if plugins.ranking else Heap()
        self._error_backoff = Heap()
        """The pods that back off after an error. They are never popped early."""
        self._unschedulable = UnschedulablePods(self.queued)
        self._in_flight_events: deque[Change] = deque()
        """At least those since the oldest pop that is still in flight."""
        self._backoff_timer = Ticker(clock, rules.backoff_flush_period, self._flush_backoff_completed)
        self._flush_timer = Ticker(clock, rules.flush_period, self._flush_unschedulable)

    # What the scheduling loop does.

    def pop(self, chosen: QueuedPod | None = None) -> QueuedPod | None:
        """Take the next pod, or one that was ``chosen`` from `poppable`. `done` or `add_unschedulable` must follow.

        Upstream: active_queue.go, pop.
        """
        queued = chosen or (self._active.pop() if self._active.items else None)
        if queued is None and self.rules.pop_from_backoff:
            queued = self._backoff.pop()
        if queued is None:
            return None
        now = self._clock.now
        if queued.queue_name is BACKOFF:
            self._moved((queued.uid, now, ACTIVE, "PopFromBackoffQ"))
        del self.queued[queued.uid]
        queued.heap_item = None
        self.cycle += 1
        if queued.uid in self.in_flight:
            # An update added it a second time while it was in flight (kubernetes#127016).
            return self.pop()
        self.in_flight[queued.uid] = queued
        queued.queue_name = IN_FLIGHT
        queued.cycle = self.cycle
        queued.popped_ns = now
        queued.attempts += 1
        return queued

    def done(self, queued: QueuedPod) -> None:
        """The pod was bound, or needs no attempt.

        Upstream: Done.
        """
        del self.in_flight[queued.uid]

    def add_unschedulable(self, queued: QueuedPod, rejectors: Rejectors, pod_scheduling_cycle: int) -> None:
        """Take back a pod whose attempt failed when the latest pop had the number ``pod_scheduling_cycle``.

        Upstream: AddUnschedulableIfNotPresent.
        """
        rules = self.rules
        del self.in_flight[queued.uid]
        if queued.deleted or queued.uid in self.queued:
            return
        self._count_failure(queued, rejectors)
        queued.sort_key = self._plugins.sort_key(queued)
        self.queued[queued.uid] = queued
        if queued.errors and rules.errors_back_off:
            if rules.pop_from_backoff and (plugin := self._plugins.gating_plugin(queued.pod)):
                self._gate(queued, plugin, FAILURE)
            else:
                self._move_to_backoff(queued, FAILURE)
            return
        events = self._in_flight_events
        if events and events[-1].cycle >= queued.cycle:
            strategy = self._judge_events_in_flight(queued, pod_scheduling_cycle)
            if strategy is not SKIP:
                self._requeue_with_strategy(queued, strategy, FAILURE, signal=rules.requeue_wakes_loop)
                return
        queued.queue_name = UNSCHEDULABLE
        self._unschedulable.add(queued)
        self._moved((queued.uid, queued.failed_ns, UNSCHEDULABLE, FAILURE))
        if self._flush_timer.next is None or rules.flush_gated != "never":
            self._plan_flush(queued)

    def _count_failure(self, queued: QueuedPod, rejectors: Rejectors) -> None:
        """Backoff runs from now, also while the pod is unschedulable."""
        rules = self.rules
        now = queued.failed_ns = self._clock.now
        queued.failed_cycle = queued.cycle
        if rules.requeue_timestamp:
            queued.timestamp_ns = now
        if rejectors.names:
            queued.rejections += 1
            queued.errors = 0
        else:
            queued.errors += 1
        if rejectors.names or rules.errors_back_off:
            queued.rejected_by = rejectors
        failures = (queued.errors or queued.rejections) if rules.count_errors_apart else queued.attempts
        seconds = rules.backoff(Failure(queued.pod, failures, len(self.queued), queued.size))
        expiration = now + int(seconds * 1e9 + 0.5)
        if rules.whole_second_backoff and expiration > now:
            expiration += rules.backoff_flush_period - expiration % rules.backoff_flush_period
        queued.backoff_expiration = expiration

    def _judge_events_in_flight(self, queued: QueuedPod, pod_scheduling_cycle: int) -> QueueingStrategy:
        """The attempt saw the cluster as it was before these events, so its failure may no longer hold."""
        since_pop = takewhile(lambda change: change.cycle >= queued.cycle, reversed(self._in_flight_events))
        changes = [each for each in since_pop if each.event is not FORCE_ACTIVATE or each.new.uid == queued.uid]
        return self.rules.in_flight(InFlight(self, queued, changes[::-1], pod_scheduling_cycle)) if changes else SKIP

    # What the cluster does.

    def add(self, pod: Pod, label: str) -> None:
        """A new pod goes to the active queue, unless it is gated.

        Upstream: Add.
        """
        queued = self.queued[pod.uid] = QueuedPod(pod, self._clock.now, self._plugins.no_rejectors(pod))
        queued.sort_key = self._plugins.sort_key(queued)
        self._requeue_with_strategy(queued, IMMEDIATELY, label)

    def update(self, old: Pod, new: Pod, events: Sequence[Event]) -> None:
        """A pending pod has changed. The first of the events that moves it gives the move its label.

        Upstream: Update.
        """
        if flying := self.in_flight.get(new.uid):
            flying.pod = new
        queued = self.queued.get(new.uid)
        if queued is None:
            if flying and not self.rules.update_in_flight_adds:
                for event in events:
                    self._record_in_flight(event, old, new)
            else:
                self.add(new, events[0].label)
            return
        self._replace_pod(queued, new)
        if queued.queue_name is ACTIVE:
            return
        for event in events:
            strategy = self.rules.own_update(OwnUpdate(self, queued, event, old, new))
            if strategy is IMMEDIATELY or (strategy is AFTER_BACKOFF and queued.queue_name is not BACKOFF):
                self._take_out(queued)
                self._requeue_with_strategy(queued, strategy, event.label)
                return

    def delete(self, pod: Pod) -> None:
        """An attempt in flight runs on, but the pod is not requeued.

        Upstream: Delete.
        """
        if flying := self.in_flight.get(pod.uid):
            flying.deleted = True
        if queued := self.queued.pop(pod.uid, None):
            queued.deleted = True
            self._take_out(queued)

    def move_all_to_active_or_backoff(
        self,
        event: Event,
        old: object,
        new: object,
        pre_check: PreCheck | None = None,
        exclude: QueuedPod | None = None,
    ) -> None:
        """Wake the unschedulable and gated pods that the wake rule names, the oldest first.

        Upstream: MoveAllToActiveOrBackoffQueue.
        """
        unschedulable = self._unschedulable
        if unschedulable.pods:
            hinted = unschedulable.worth_requeuing(event, old, new, pre_check)
            if exclude:
                hinted.pop(exclude, None)
            woken = self.rules.wake(Wakeup(self, event, old, new, hinted))
            label = event.label
            for queued in sorted(woken, key=_UID):
                unschedulable.remove(queued)
                self._requeue_with_strategy(queued, woken[queued], label)
        if self.in_flight:
            self._record_in_flight(event, old, new)

    def activate(self, pods: Iterable[Pod]) -> None:
        """Move pods to the active queue, past their backoff but not past a gate.

        Upstream: Activate.
        """
        backoff_is_ungated = self.rules.pop_from_backoff and not self.rules.activation_regates
        for pod in pods:
            queued = self.queued.get(pod.uid)
            if queued and queued.queue_name is BACKOFF and backoff_is_ungated:
                self._take_out(queued)
                self._move_to_active(queued, FORCE_ACTIVATE.label)
                self._signal()
            elif queued and queued.queue_name is not ACTIVE:
                self._take_out(queued)
                self._requeue_with_strategy(queued, IMMEDIATELY, FORCE_ACTIVATE.label)
            elif not queued and pod.uid in self.in_flight:
                self._record_in_flight(FORCE_ACTIVATE, None, pod)

    def _record_in_flight(self, event: Event, old: object, new: object) -> None:
        events = self._in_flight_events
        oldest = next(iter(self.in_flight.values()))
        while events and events[0].cycle < oldest.cycle:
            events.popleft()
        events.append(Change(event, old, new, self.cycle))

    # What the timers do.

    def _flush_backoff_completed(self) -> None:
        """Upstream: flushBackoffQCompleted."""
        slack = self.rules.backoff_slack
        for heap in (self._backoff, self._error_backoff):
            for queued in heap.pop_due(self._clock.now + slack):
                if self.rules.pop_from_backoff:  # PreEnqueue ran on the way in
                    self._move_to_active(queued, "BackoffComplete")
                    self._signal()
                else:
                    self._requeue_with_strategy(queued, IMMEDIATELY, "BackoffComplete")
            if (due := heap.next_due()) is not None:
                self._backoff_timer.tick_by(due - slack)

    def _flush_unschedulable(self) -> None:
        """Upstream: flushUnschedulablePodsLeftover."""
        flushed = list(self.rules.flush(Flush(self, self._clock.now, self.rules.max_stay)))
        for queued in flushed:
            self._unschedulable.remove(queued)
            self._requeue_with_strategy(queued, AFTER_BACKOFF, UNSCHEDULABLE_TIMEOUT.label)
        if self.rules.flush_gated != "never":
            self._flush_gated()
        if flushed and self.in_flight:
            self._record_in_flight(UNSCHEDULABLE_TIMEOUT, None, None)
        if longest := next((each for each in self._unschedulable.pods if each.queue_name is UNSCHEDULABLE), None):
            self._plan_flush(longest)

    def _flush_gated(self) -> None:
        """Run PreEnqueue again for the gated pods that have stayed too long (kubernetes#139162)."""
        now = self._clock.now
        for queued in self.pods(GATED):
            if (due := self._gated_flush_due(queued)) is None:
                continue
            if due > now:
                self._flush_timer.tick_by(due)
            else:
                queued.flushed_ns = now
                self._unschedulable.remove(queued)
                self._requeue_with_strategy(queued, AFTER_BACKOFF, UNSCHEDULABLE_TIMEOUT.label)

    def _gated_flush_due(self, queued: QueuedPod) -> Nanoseconds | None:
        rules = self.rules
        # Scheduling gates go only by the pod's own update, so a flush would find nothing new.
        if rules.flush_gated == "never" or queued.pod.signature.scheduling_gates:
            return None
        if rules.flush_after is None or rules.max_stay is None:
            return None
        since = max(queued.failed_ns, queued.flushed_ns) if rules.flush_gated == "every_stay" else queued.failed_ns
        return since + rules.max_stay + 1

    def _plan_flush(self, longest_stay: QueuedPod) -> None:
        if self.rules.flush_after is not None:
            self._flush_timer.tick_by(longest_stay.failed_ns + self.rules.flush_after + 1)

    # How a pod moves.

    def _requeue_with_strategy(
        self, queued: QueuedPod, strategy: QueueingStrategy, label: str, signal: bool = True
    ) -> None:
        """Put a pod that is in no queue into active or backoff, unless a plugin gates it.

        Upstream: requeuePodWithQueueingStrategy.
        """
        backs_off = strategy is AFTER_BACKOFF and queued.backoff_expiration > self._clock.now
        # PreEnqueue runs on the way into each queue that pods are popped from.
        poppable = self.rules.pop_from_backoff or not backs_off
        if poppable and (plugin := self._plugins.gating_plugin(queued.pod)):
            self._gate(queued, plugin, label)
            return
        if backs_off:
            self._move_to_backoff(queued, label)
        else:
            self._move_to_active(queued, label)
        if self.waiter and signal and poppable and not (backs_off and queued.errors):
            self._signal()

    def _move_to_active(self, queued: QueuedPod, label: str) -> None:
        queued.queue_name = ACTIVE
        self._active.push(queued)
        self._moved((queued.uid, self._clock.now, ACTIVE, label))

    def _move_to_backoff(self, queued: QueuedPod, label: str) -> None:
        queued.queue_name = BACKOFF
        heap = self._error_backoff if queued.errors else self._backoff
        heap.push(queued, queued.backoff_expiration)
        self._moved((queued.uid, self._clock.now, BACKOFF, label))
        if self._backoff_timer.next is None or queued.backoff_expiration < self._backoff_timer.next:
            self._backoff_timer.tick_by(queued.backoff_expiration - self.rules.backoff_slack)

    def _gate(self, queued: QueuedPod, plugin: str, label: str) -> None:
        if queued.queue_name is not GATED:
            self._moved((queued.uid, self._clock.now, GATED, label))
        queued.queue_name = GATED
        queued.rejected_by = queued.rejected_by.gated_by(plugin)
        self._unschedulable.add(queued)
        if (due := self._gated_flush_due(queued)) is not None:
            self._flush_timer.tick_by(due)

    def _take_out(self, queued: QueuedPod) -> None:
        queued.heap_item = None
        if queued in self._unschedulable.pods:
            self._unschedulable.remove(queued)

    def _replace_pod(self, queued: QueuedPod, pod: Pod) -> None:
        old_key = queued.sort_key
        queued.pod = pod
        queued.sort_key = self._plugins.sort_key(queued)
        if queued in self._unschedulable.pods:
            self._unschedulable.regroup(queued)
        elif queued.sort_key == old_key and not self._plugins.ranking:
            return
        elif queued.queue_name is ACTIVE:
            self._active.push(queued)
        else:
            heap = self._error_backoff if queued.errors else self._backoff
            heap.push(queued, queued.backoff_expiration)

    def _signal(self) -> None:
        if waiter := self.waiter:
            self.waiter = None
            waiter()

    # Looking inside.

    @property
    def now(self) -> float:
        return self._clock.now / SECOND

    def pods(self, queue_name: str) -> list[QueuedPod]:
        """Active and backoff are in the order of leaving, and the others have the longest stay first."""
        if queue_name == ACTIVE:
            return self._active.in_order()
        if queue_name == BACKOFF:
            return self._backoff.in_order() + self._error_backoff.in_order()
        if queue_name == IN_FLIGHT:
            return list(self.in_flight.values())
        if queue_name not in (UNSCHEDULABLE, GATED):
            raise ValueError(f"expected {ACTIVE}, {BACKOFF}, {UNSCHEDULABLE}, {GATED} or {IN_FLIGHT}: {queue_name!r}")
        return [each for each in self._unschedulable.pods if each.queue_name == queue_name]

    def poppable(self) -> list[QueuedPod]:
        """The pods of the queue that `pop` would take from, in its order."""
        return self._active.in_order() or (self._backoff.in_order() if self.rules.pop_from_backoff else [])
