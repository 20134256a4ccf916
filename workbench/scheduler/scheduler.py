"""Puts a scheduler together from its parts.

Upstream: scheduler.go.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from workbench.model.features import Features
from workbench.model.pod import Pod
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.caching.algorithm import CachingAlgorithm
from workbench.scheduler.caching.reads import Reads
from workbench.scheduler.client import Client
from workbench.scheduler.costs import Costs
from workbench.scheduler.environment import SCHEDULER, ApiServer, Clock, Observers
from workbench.scheduler.event_handlers import EventHandlers
from workbench.scheduler.framework.batch import Batch
from workbench.scheduler.framework.diagnosis import Diagnosis
from workbench.scheduler.framework.events import EventStyle
from workbench.scheduler.framework.guard import is_users
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.plugin import defines
from workbench.scheduler.framework.preemption import Evictor
from workbench.scheduler.framework.profile import Profile
from workbench.scheduler.framework.search import Search
from workbench.scheduler.framework.waiting_pods import WaitingPods
from workbench.scheduler.pod_group_handlers import PodGroupHandlers
from workbench.scheduler.profiles import Profiles
from workbench.scheduler.queue.pod_group_queue import PodGroupQueue
from workbench.scheduler.queue.rules import QueueRules
from workbench.scheduler.queue.scheduling_queue import SchedulingQueue
from workbench.scheduler.schedule_one import Algorithm, Loop
from workbench.scheduler.schedule_one_pod_group import PodGroupCycle
from workbench.scheduler.settings import CyclePolicy


@dataclass(frozen=True, slots=True)
class Configuration:
    """A policy, built for one scheduler: its plugins and rules are live, and keep that scheduler's state."""

    profiles: Sequence[Profile]
    rules: QueueRules
    cycle: CyclePolicy
    costs: Costs
    style: EventStyle
    own_rules: Mapping[str, object]
    """The user's functions and objects behind the rules, by switch."""
    features: Features
    """Of the API server beside it."""
    remarks: Sequence[str]
    """What every run under it should say."""


class Scheduler:
    """Without ``caching``, no work is shared between pods or attempts. The results are the same."""

    def __init__(
        self, config: Configuration, clock: Clock, api: ApiServer, observers: Observers, *, seed: int, caching: bool
    ) -> None:
        self.config = config
        self._seed = seed
        self._caching = caching
        self.cache = cache = Cache(shortcuts=caching)
        self.profiles = Profiles(config.profiles, config.cycle)
        parts = config.rules, self.profiles, Nodes(cache), clock, observers.moved
        queue = PodGroupQueue(*parts, cache.pod_groups) if config.features.pod_groups else SchedulingQueue(*parts)
        self.queue = queue
        self.search = Search(cache, seed, lambda: queue.cycle)
        self.waiting_pods = waiting = WaitingPods(clock)
        self.algorithms: dict[str, Algorithm] = {}
        """By profile, from `start_plugins` on."""
        client = Client(api, clock, config.costs)
        evictor = Evictor(config.cycle, cache, queue, waiting, client, clock)
        handlers = EventHandlers(config.cycle, config.style, self.profiles, cache, queue, waiting, observers)
        self.loop = Loop(
            config.cycle, self.algorithms, queue, cache, waiting, evictor, handlers, client, clock, observers
        )
        self.pod_group_cycle = self._connect_pod_groups(queue, api) if isinstance(queue, PodGroupQueue) else None
        if config.cycle.gate_until_evicted:
            api.watch("Pod", evictor.on_pod, SCHEDULER)
        api.watch("Pod", handlers.on_pod, SCHEDULER)
        api.watch("Node", handlers.on_node, SCHEDULER)
        api.watch("*", handlers.on_object, SCHEDULER)

    def _connect_pod_groups(self, queue: PodGroupQueue, api: ApiServer) -> PodGroupCycle:
        cycle = PodGroupCycle(self.loop, queue, {})
        self.loop.schedule_one_pod_group = cycle.schedule_one_pod_group
        handlers = PodGroupHandlers(self.cache.pod_groups, queue)
        self.cache.on_placement.append(handlers.on_placement)
        api.watch("Pod", handlers.on_pod, SCHEDULER)
        api.watch("*", handlers.on_object, SCHEDULER)
        return cycle

    def start_plugins(self) -> None:
        """Call this when the watches have listed the nodes and other objects, and before they list any pod."""
        loop = self.loop
        parts = self.queue, self.waiting_pods, loop.evictor, self.search
        for profile in self.config.profiles:
            for plugin in profile.plugins.values():
                watched = is_users(plugin) and (defines(plugin, "cacheable") or defines(plugin, "depends_on"))
                cache = Reads(self.cache).as_cache if watched and self._caching else self.cache
                plugin.handle = Handle(plugin.name, self._seed, loop.clock, loop.client, cache, *parts)
                plugin.start()
        self.profiles.build_queueing_hint_maps(share_hints=self._caching)
        kind = CachingAlgorithm if self._caching else Algorithm
        for profile in self.config.profiles:
            self.algorithms[profile.name] = self.new_algorithm(profile, kind)
            if self.pod_group_cycle:
                self.pod_group_cycle.algorithms[profile.name] = self.new_member_algorithm(profile, kind)

    def new_algorithm(self, profile: Profile, kind: type[Algorithm] = Algorithm) -> Algorithm:
        hint_map = self.profiles.hint_maps[profile.name]
        algorithm = kind(profile, hint_map, self.cache, self.search, profile.policy, self.config.costs)
        if profile.policy.batching:
            algorithm.batch = Batch(self.cache, self.loop.clock, lambda: self.queue.cycle)
        return algorithm

    def new_member_algorithm(self, profile: Profile, kind: type[Algorithm] = Algorithm) -> Algorithm:
        """For the members of a pod group, which preempts as a whole."""
        points = {**profile.points, "postFilter": ()}
        return self.new_algorithm(replace(profile, points=points, policy=replace(profile.policy, batching=False)), kind)

    def diagnose(self, pod: Pod) -> Diagnosis:
        """The filters' verdicts alone. Asking changes no later decision."""
        algorithm = self.algorithms[pod.spec.scheduler_name]
        return algorithm.find_nodes_that_fit_pod(algorithm.new_cycle(pod))
