"""A plugin's way to the scheduler that runs it."""

from __future__ import annotations

import builtins
import zlib
from collections.abc import Callable, Generator, Iterable, Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from workbench.model.kinds import Key, make_key
from workbench.model.pod import Pod
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Duration, nanoseconds
from workbench.scheduler.cache.cluster import Cluster
from workbench.scheduler.cache.nodes import NodeInfo, Nodes
from workbench.scheduler.cache.terms import Term
from workbench.scheduler.framework.guard import POINT, guarded
from workbench.scheduler.framework.permits import Clock, Permits
from workbench.scheduler.framework.plugin import Slow
from workbench.scheduler.framework.search import Search
from workbench.scheduler.framework.status import Status

_PLUGINS = 1000  # the spawn key of plugins' own random numbers


class Host(Protocol):
    """What a handle needs of the engine."""

    seed: int
    cluster: Cluster
    permits: Permits
    search: Search
    evicting: set[int]

    @property
    def clock(self) -> Clock: ...

    def activate(self, pods: Iterable[Pod]) -> None: ...

    def watch(self, kind: str, handler: Callable[[Any, Any], None]) -> None: ...

    def call_bind(self, pod: Pod, node: str) -> Slow: ...

    def call_patch(self, key: Key, merge: Manifest) -> Slow: ...


class Handle:
    """Each plugin has its own, as ``self.handle``. It shows the cluster as the scheduler's watches have seen it."""

    def __init__(self, plugin: str, host: Host) -> None:
        self._plugin, self._host, self._cluster = plugin, host, host.cluster
        self.evicting = host.evicting
        """The uids of the pods whose victims are still being evicted."""

    @property
    def now(self) -> float:
        """The virtual time, in seconds."""
        return self._host.clock.now / SECOND

    @cached_property
    def rng(self) -> np.random.Generator:
        """This plugin's own random numbers, seeded by the run."""
        key = _PLUGINS, zlib.crc32(self._plugin.encode())
        return np.random.default_rng(np.random.SeedSequence(self._host.seed, spawn_key=key))

    # The cluster.

    @property
    def nodes(self) -> Nodes:
        return Nodes(self._cluster)

    def node(self, name: str) -> NodeInfo | None:
        row = self._cluster.rows.get(name)
        return None if row is None else self.nodes[row]

    def get(self, kind: str, name: str, namespace: str | None = None) -> Any:
        """An object of any kind, or None."""
        if kind == "Pod":
            self._cluster.pod_reads += 1
            return self._cluster.known.get(self._cluster.uids.get(f"{namespace or 'default'}/{name}", -1))
        if kind == "Node":
            return (found := self.node(name)) and found.node
        return self._cluster.objects.get(kind, {}).get(make_key(kind, namespace, name)[1:])

    def list(self, kind: str, namespace: str | None = None) -> builtins.list[Any]:
        """The objects of a kind, oldest first. Pods may be pending or bound."""
        if kind == "Node":
            return [*self._cluster.nodes]
        self._cluster.pod_reads += kind == "Pod"
        objects: Mapping[Any, Any] = self._cluster.known if kind == "Pod" else self._cluster.objects.get(kind, {})
        return [each for each in objects.values() if namespace is None or each.namespace in (namespace, "")]

    @property
    def pending_pods(self) -> builtins.list[Pod]:
        """The pods that are neither bound nor assumed, oldest first."""
        placed = self._cluster.placed
        return [pod for uid, pod in self._cluster.unbound.items() if uid not in placed]

    def watch(self, kind: str, handler: Callable[[Any, Any], object]) -> None:
        """Call ``handler(old, new)`` on each later change to an object of this kind, as an informer would."""
        self._host.watch(kind, guarded(handler, f"plugin {self._plugin}", f"its watch of {kind}"))

    # The queue and the waiting list.

    @property
    def waiting_pods(self) -> builtins.list[Pod]:
        """The pods that wait on Permit, each with its ``node_name``."""
        return [waiting.pod for waiting in self._host.permits.waiting.values()]

    def allow(self, pod: Pod) -> None:
        """End this plugin's hold on a waiting pod."""
        self._host.permits.allow(pod.uid, self._plugin)

    def reject(self, pod: Pod, why: str | Status) -> None:
        """Fail a waiting pod's attempt."""
        self._host.permits.reject(pod.uid, self._plugin, why if isinstance(why, Status) else Status.unschedulable(why))

    def activate(self, *pods: Pod) -> None:
        """Move pods straight to the active queue, past any backoff."""
        if POINT.get() in ("PreEnqueue", "QueueSort") or POINT.get().startswith("its hint"):
            raise RuntimeError("the queue is in the middle of a move; call activate through handle.after(0, ...)")
        self._host.activate(pods)

    def after(self, delay: Duration, action: Callable[[], object]) -> None:
        """Call ``action()`` later. A run without ``until`` waits for it."""
        clock, safely = self._host.clock, guarded(action, f"plugin {self._plugin}", "a timer")
        clock.at(clock.now + nanoseconds(delay), safely, background=False)

    # Steps that take time, for PreBind and Bind. Use each with ``yield from``.

    def sleep(self, duration: Duration) -> Generator[Any, None, None]:
        yield nanoseconds(duration)

    def bind(self, pod: Pod, node: str) -> Slow:
        """The API call that binds a pod. It gives None, or an error."""
        return self._host.call_bind(pod, node)

    def patch(self, kind: str, name: str, merge: Manifest, namespace: str | None = None) -> Slow:
        """An API call that applies a JSON merge patch. It gives None, or an error."""
        return self._host.call_patch(make_key(kind, namespace, name), merge)

    # What preemption and pod affinity need.

    def draw(self, choices: int) -> int:
        """A number below ``choices``, from the seed and the number of this cycle alone."""
        return self._host.search.draw(choices)

    def is_nominated(self, pod: Pod) -> bool:
        return pod.uid in self._cluster.nominations

    @property
    def lowest_priority(self) -> int | None:
        """Among the bound and assumed pods."""
        self._cluster.pod_reads += 1
        return min(self._cluster.priorities) if self._cluster.priorities else None

    @property
    def affinity_terms(self) -> Iterable[Term]:
        """The distinct pod affinity terms of all pods."""
        return self._cluster.terms.terms.values()

    def namespace_labels(self, namespace: str) -> Mapping[str, str]:
        return self._cluster.namespace_labels(namespace)
