"""A plugin's way to the scheduler that runs it."""

from __future__ import annotations

import builtins
import zlib
from collections.abc import Callable, Container, Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench.model.kinds import make_key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.selectors import LabelSelector
from workbench.model.units import SECOND, Duration, nanoseconds
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.devices import DeviceLedger
from workbench.scheduler.cache.nodes import NodeInfo, Nodes
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.cache.terms import Term
from workbench.scheduler.client import Client, Merge, Slow
from workbench.scheduler.environment import SCHEDULER, Clock, Process
from workbench.scheduler.framework.blame import POINT, guarded
from workbench.scheduler.framework.poll import Awaited, poll
from workbench.scheduler.framework.preemption import Evictor
from workbench.scheduler.framework.search import Search
from workbench.scheduler.framework.status import Status
from workbench.scheduler.framework.waiting_pods import WaitingPods
from workbench.scheduler.queue.scheduling_queue import SchedulingQueue

_PLUGINS = 1000  # the spawn key of plugins' own random numbers


@dataclass(eq=False, repr=False)
class Handle:
    """Each plugin has its own, as ``self.handle``. It shows the cluster as the scheduler's watches have seen it.

    Upstream: interface.go, Handle.
    """

    _plugin: str
    _seed: int
    _clock: Clock
    _client: Client
    _cache: Cache
    _queue: SchedulingQueue
    _waiting_pods: WaitingPods
    _evictor: Evictor
    _search: Search

    @property
    def now(self) -> float:
        """The virtual time, in seconds."""
        return self._clock.now / SECOND

    @cached_property
    def rng(self) -> np.random.Generator:
        """This plugin's own random numbers, seeded by the run."""
        key = _PLUGINS, zlib.crc32(self._plugin.encode())
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=key))

    def draw(self, choices: int) -> int:
        """A number below ``choices``, from the seed and the number of this cycle alone."""
        return self._search.draw(int(choices))

    # The cluster.

    @property
    def nodes(self) -> Nodes:
        return Nodes(self._cache)

    def node(self, name: str) -> NodeInfo | None:
        return self.nodes.get(name)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Any:
        """An object of any kind, or None."""
        cache = self._cache
        if kind == "Pod":
            return cache.known.get(cache.uids.get(f"{namespace or 'default'}/{name}", -1))
        if kind == "Node":
            return (found := self.node(name)) and found.node
        return cache.read_objects(kind).get(make_key(kind, namespace, name)[1:])

    def list(self, kind: str, namespace: str | None = None) -> builtins.list[Any]:
        """The objects of a kind, oldest first. Pods may be pending or bound."""
        if kind == "Node":
            return [*self._cache.nodes]
        objects: Mapping[Any, Any] = self._cache.known if kind == "Pod" else self._cache.read_objects(kind)
        return [each for each in objects.values() if namespace is None or each.namespace in (namespace, "")]

    def selecting(self, kind: str, pod: Pod) -> builtins.list[Resource]:
        """The objects of the kind Service or PodDisruptionBudget whose selectors match a pod."""
        objects = self._cache.read_objects(kind)
        return [objects[key[1:]] for key in self._cache.selectors[kind].matching(pod.namespace, pod.labels)]

    def rarest_label(self, selector: LabelSelector | None) -> tuple[str, str] | None:
        """The best label for `tagged`, of those that a selector demands. No result depends on which it is."""
        return self._cache.rarest_label(selector)

    @property
    def pending_pods(self) -> builtins.list[Pod]:
        """The pods that are neither bound nor assumed, oldest first."""
        return [pod for uid, pod in self._cache.unbound.items() if uid not in self._cache.placed]

    @property
    def affinity_terms(self) -> Iterable[Term]:
        """The distinct pod affinity terms of all pods."""
        return self._cache.terms.terms.values()

    def terms_matching(self, pod: Pod) -> builtins.list[Term]:
        """Those of the `affinity_terms` that match a pod."""
        return self._cache.terms.matching(pod, self.namespace_labels(pod.namespace))

    def namespace_labels(self, namespace: str) -> Mapping[str, str]:
        return self._cache.namespace_labels(namespace)

    def watch(self, kind: str, handler: Callable[[Any, Any], object]) -> None:
        """Call ``handler(old, new)`` on each later change to an object of this kind, as an informer would."""
        self._cache.read_objects(kind)
        self._client.api.watch(kind, guarded(handler, f"plugin {self._plugin}", f"its watch of {kind}"), SCHEDULER)

    # Devices.

    @property
    def devices(self) -> DeviceLedger:
        """What claims and shares have taken. `Nodes.devices` shows it as arrays."""
        return self._cache.devices

    @property
    def gpus_are_shared(self) -> bool:
        """Whether any pod so far has asked for a share of a GPU."""
        return self._cache.gpus_are_shared

    # Pod groups.

    @property
    def has_pod_groups(self) -> bool:
        return bool(self._cache.pod_groups)

    def pod_group(self, pod: Pod) -> PodGroupState | None:
        """The state of the group that it names, if it names one."""
        key = pod.signature.pod_group
        return self._cache.pod_groups.get(key) if key else None

    def scheduled_pods(self, group: PodGroupState) -> builtins.list[Pod]:
        """Its assumed and bound members as they are now, oldest first."""
        return [self._cache.placed[uid] for uid in sorted(group.scheduled)]

    # Preemption.

    def has_pod_below(self, priority: int) -> bool:
        """Whether any bound or assumed pod has a lower priority."""
        return self._cache.has_pod_below(int(priority))

    def is_nominated(self, pod: Pod) -> bool:
        return pod.uid in self._cache.nominations

    @cached_property
    def preempting(self) -> Container[int]:
        """The uids of the pods whose victims are still being evicted."""
        return self._evictor.preempting

    # The queue and the waiting list.

    @property
    def waiting_pods(self) -> builtins.list[Pod]:
        """The pods that wait on Permit, each with its ``node_name``."""
        return [waiting.pod for waiting in self._waiting_pods.values()]

    def allow(self, pod: Pod) -> None:
        """End this plugin's hold on a waiting pod."""
        self._waiting_pods.allow(pod.uid, self._plugin)

    def reject(self, pod: Pod, why: str | Status) -> None:
        """Fail a waiting pod's attempt."""
        self._waiting_pods.reject(pod.uid, self._plugin, why if isinstance(why, Status) else Status.unschedulable(why))

    def activate(self, *pods: Pod) -> None:
        """Move pods straight to the active queue, past any backoff."""
        if POINT.get() in ("PreEnqueue", "QueueSort") or POINT.get().startswith("its hint"):
            raise RuntimeError("the queue is in the middle of a move; call activate through handle.after(0, ...)")
        self._queue.activate(pods)

    def after(self, delay: Duration, action: Callable[[], object]) -> None:
        """Call ``action()`` later. A run without ``until`` waits for it."""
        safely = guarded(action, f"plugin {self._plugin}", "a timer")
        self._clock.at(self._clock.now + nanoseconds(delay), safely, background=False, owner=SCHEDULER)

    def spawn(self, step: Slow) -> None:
        """Start a step that takes time, such as a `patch`, without waiting for it or hearing how it ends."""

        def process() -> Process:
            yield from step

        self._clock.at(self._clock.now, process(), background=False, owner=SCHEDULER)

    # Steps that take time, for PreBind and Bind. Use each with ``yield from``.

    def sleep(self, duration: Duration) -> Process:
        yield nanoseconds(duration)

    def poll(self, awaited: Callable[[], Awaited], period: Duration, timeout: Duration) -> Generator[int, None, bool]:
        """Sleep for whole periods, until ``awaited()`` is empty. False if the time runs out first.

        It lists the ``(kind, name, namespace)`` of each object that it read, and is asked again once one has changed.
        """
        return poll(self._clock, self._cache, awaited, max(nanoseconds(period), 1), nanoseconds(timeout))

    def bind(self, pod: Pod, node: str) -> Slow:
        """The API call that binds a pod. It gives None, or an error."""
        return self._client.bind(pod, node)

    def patch(self, kind: str, name: str, merge: Merge, namespace: str | None = None) -> Slow:
        """An API call that applies a JSON merge patch. It gives None, or an error."""
        return self._client.patch(make_key(kind, namespace, name), merge)
