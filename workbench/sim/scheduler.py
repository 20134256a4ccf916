"""The scheduling loop, and what follows from each attempt: a bind, or a failure and perhaps evictions."""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import Any

from workbench.model.events import ASSIGNED_POD_DELETE
from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.schema import Manifest, Note
from workbench.model.units import Nanoseconds
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.framework.algorithm import Algorithm, Outcome
from workbench.scheduler.framework.binding import Binding
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.permits import Permits
from workbench.scheduler.framework.plugin import Slow
from workbench.scheduler.framework.search import Search
from workbench.scheduler.framework.status import Status
from workbench.scheduler.queue.entry import QueuedPod
from workbench.scheduler.queue.queue import SchedulingQueue
from workbench.sim.apiserver import ApiServer, Handler
from workbench.sim.clock import Clock, Process
from workbench.sim.costs import TokenBucket
from workbench.sim.recorder import Recorder
from workbench.sim.setup import Profiles, Setup
from workbench.sim.watches import Watches


class Scheduler:
    def __init__(
        self, setup: Setup, clock: Clock, api: ApiServer, recorder: Recorder, note: Note, *, seed: int, cache: bool
    ) -> None:
        self.clock, self.seed, self._api, self._record = clock, seed, api, recorder.attempt
        self._policy, self._costs = setup.cycle, setup.costs
        self._tokens = TokenBucket(setup.costs.qps, setup.costs.burst)
        self.cluster, self.permits, profiles = Cluster(summarises=cache), Permits(clock), Profiles(setup)
        self.queue = SchedulingQueue(
            setup.queue, clock, profiles, recorder.move, timer_slack=setup.costs.timer_slack, share_hints=cache
        )
        self.search = Search(self.cluster, seed, lambda: self.queue.cycle)
        self.watches = Watches(setup, profiles, self.cluster, self.queue, self.permits, note)
        self.watches.connect(api)
        self.evicting: set[int] = set()
        """The pods whose victims are being evicted in the background."""
        self.bindings: dict[int, Binding] = {}
        self._setup, self._profiles, self._cache = setup, profiles, cache
        self.algorithms: dict[str, Algorithm] = {}
        self._heard = True
        self._failed_binds: set[int] = set()

    def start_plugins(self) -> None:
        """Call this when the nodes and other objects of time 0 are known, and before any pod is."""
        for profile in self._setup.profiles:
            for plugin in profile.plugins.values():
                plugin.handle = Handle(plugin.name, self)
                plugin.start()
        self._profiles.register()
        self._heard = self.watches.hears_status_writes
        for profile in self._setup.profiles:
            parts = self._profiles.registries[profile.name], self.cluster, self.search, self._policy, self._costs
            self.algorithms[profile.name] = Algorithm(profile, *parts, cache=self._cache)

    def loop(self) -> Process:
        queue, clock, placed = self.queue, self.clock, self.cluster.placed
        while True:
            entry = queue.pop()
            if entry is None:
                yield self._idle
                continue
            pod = entry.pod
            if pod.terminating or pod.uid in placed:
                queue.done(entry)
                continue
            algorithm = self.algorithms[pod.signature.spec.scheduler_name]
            outcome = algorithm.decide(pod)
            yield outcome.duration
            decided, calls = clock.now, 0
            if outcome.node:
                binding = Binding(algorithm, pod.on_node(outcome.node), outcome, blames=self._policy.reserve_rejectors)
                if self._assume(binding):
                    clock.spawn(self._binding_cycle(entry, binding), background=True)
                    continue
                outcome = binding.outcome
            elif outcome.victims is not None and outcome.nominated:
                calls = yield from self._preempt(pod, outcome.nominated, outcome.victims)
            if wait := self._fail(entry, outcome, decided, calls):
                yield wait
                self._api.report(pod, outcome.message, outcome.nominated, heard=self._heard)

    def _idle(self, resume: Callable[[], None]) -> None:
        self.queue.waiter = resume

    def _call(self, latency: Nanoseconds) -> Nanoseconds:
        """How long an API call takes from now, with the wait for the client's rate limit."""
        return self._tokens.reserve(self.clock.now) + latency

    # A pod that found a node.

    def _assume(self, binding: Binding) -> bool:
        pod, cluster = binding.pod, self.cluster
        if pod.uid in cluster.placed:
            return binding.abandon(f"pod {pod.key} was bound by someone else")
        cluster.place(pod)
        cluster.nominate(pod, None)
        self.bindings[pod.uid] = binding
        if binding.reserve_and_permit(self.permits):
            return True
        self._forget(binding)
        return False

    def _forget(self, binding: Binding) -> None:
        binding.unreserve()
        uid = binding.pod.uid
        del self.bindings[uid]
        if self.cluster.placed.get(uid) is binding.pod:
            self.cluster.unplace(uid)

    def _binding_cycle(self, entry: QueuedPod, binding: Binding) -> Process:
        pod, clock = binding.pod, self.clock
        decided, permitted = clock.now, True
        if binding.waiting:
            yield binding.waiting
            permitted = binding.permitted(clock.now - decided)
        if permitted:
            # Slow binds that fail in turn would otherwise keep a run going for ever.
            if pod.uid not in self._failed_binds:
                entry.failed_in = 0
            if (yield from binding.bind()) and self._is_bound(binding):
                del self.bindings[pod.uid]
                self.queue.done(entry)
                times = entry.popped_ns, decided, decided, clock.now
                self._record((entry.cycle, entry.uid, binding.outcome, binding.api_calls, *times))
                binding.post_bind()
                return
            self._failed_binds.add(pod.uid)
        self._forget(binding)
        self.watches.released(pod)
        outcome, wakes = binding.outcome, self._policy.binding_failure_wakes
        if wakes and outcome.result == "error":
            self.watches.send(ASSIGNED_POD_DELETE, pod, None)
        wait = self._fail(entry, outcome, decided, binding.api_calls, released=decided)
        if wait:
            yield wait
            self._api.report(pod, outcome.message, outcome.nominated, heard=self._heard)
        if wakes and outcome.result != "error":
            self.watches.send(ASSIGNED_POD_DELETE, pod, None, but=pod.uid)

    def _is_bound(self, binding: Binding) -> bool:
        """A Bind plugin that reports success without a call has bound the pod by means of its own."""
        current = self._api.pods.get(binding.pod.uid)
        if current and current.node_name:
            return True
        problem = self._api.bind(binding.pod, binding.pod.node_name or "")
        return binding.abandon(problem) if problem else True

    # A pod that did not.

    def _fail(
        self, entry: QueuedPod, outcome: Outcome, decided: Nanoseconds, calls: int, released: Nanoseconds | None = None
    ) -> Nanoseconds:
        """Requeue the pod, and say how long the write of its status will take: 0 if nothing in it changes."""
        now, queue = self.clock.now, self.queue
        pod, nominated = entry.pod, outcome.nominated
        changes = nominated or (nominated is not None and self.cluster.nominations)
        if changes and self._policy.nominate_in_memory and not entry.deleted:
            self.cluster.nominate(pod, nominated)
        finished = now
        if self._policy.background_requeue:
            finished, calls = now + self._call(self._costs.api_call), calls + 1
            self.clock.at(finished, partial(queue.requeue, entry, outcome.rejectors, queue.cycle), background=True)
        else:
            queue.requeue(entry, outcome.rejectors, queue.cycle)
        wait = 0
        if outcome.message != entry.reported or (
            nominated is not None and nominated != (pod.nominated_node_name or "")
        ):
            entry.reported, wait, calls = outcome.message, self._call(self._costs.api_call) or 1, calls + 1
        released = now + wait if released is None else released
        self._record((entry.cycle, entry.uid, outcome, calls, entry.popped_ns, decided, released, finished))
        return wait

    def _preempt(self, pod: Pod, node: str, victims: Sequence[Pod]) -> Generator[Any, None, int]:
        """Evict the victims, in the background if the policy says so. Gives the number of API calls."""
        refusal = Status.unschedulable("preempted")
        blame = self.algorithms[pod.spec.scheduler_name].profile.points["postFilter"][-1].name
        bound = [each for each in victims if not self.permits.reject(each.uid, blame, refusal)]
        outranked = [
            other for other in self.cluster.nominees_on.get(node, {}).values() if other.priority < pod.priority
        ]
        if self._policy.async_preemption:
            self.evicting.add(pod.uid)
            self.clock.spawn(self._evict_in_background(pod, bound, outranked))
        else:
            yield from self._evict(bound)
            yield from self._clear_nominations(outranked)
        return len(self._unmarked(bound)) + len(bound) + len(outranked)

    def _evict_in_background(self, pod: Pod, victims: Sequence[Pod], outranked: Sequence[Pod]) -> Process:
        yield from self._clear_nominations(outranked)
        yield from self._evict(victims[:-1])
        # The last victim's deletion must be able to wake the pod, so the gate opens before it.
        self.evicting.discard(pod.uid)
        yield from self._evict(victims[-1:])

    def _evict(self, victims: Sequence[Pod]) -> Process:
        """The victims' calls run side by side. One that is leaving already is marked and deleted all the same."""
        if unmarked := self._unmarked(victims):
            yield max(self._call(self._costs.api_call) for _ in unmarked)
            for victim in unmarked:
                self._api.touch(victim)
        if victims:
            yield max(self._call(self._costs.api_call) for _ in victims)
            for victim in victims:
                self._api.terminate(victim, "preempted")

    def _unmarked(self, victims: Sequence[Pod]) -> list[Pod]:
        return [each for each in victims if self._policy.mark_victims and not each.preempted]

    def _clear_nominations(self, pods: Iterable[Pod]) -> Process:
        for pod in pods:
            yield self._call(self._costs.api_call)
            self._api.report(pod, None, "")

    # What plugins ask for through their handle.

    def watch(self, kind: str, handler: Handler) -> None:
        self._api.watch(kind, handler)

    def activate(self, pods: Iterable[Pod]) -> None:
        self.queue.activate(pods)

    def call_bind(self, pod: Pod, node: str) -> Slow:
        self.bindings[pod.uid].api_calls += 1
        yield self._call(self._costs.bind_call)
        problem = self._api.bind(pod, node)
        return Status.error(problem) if problem else None

    def call_patch(self, key: Key, merge: Manifest) -> Slow:
        yield self._call(self._costs.api_call)
        if self._api.get(key) is None:
            return Status.error(f'{key[0]} "{key[2]}" not found')
        self._api.patch(key, merge)
        return None
