"""Keeps the status of disruption budgets, and drains nodes within them."""

from collections import Counter
from dataclasses import dataclass, field

from workbench.model.errors import InputError
from workbench.model.kinds import Key, part
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.selector_index import Selectors
from workbench.model.units import SECOND
from workbench.model.workloads import DRAIN, checked_share, share_of
from workbench.scheduler.environment import Process
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import key, node_key, owner_key

BUDGET = "PodDisruptionBudget"
_RETRY = 5 * SECOND
_SCALED = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
_UNSCALED = ("DaemonSet", "Job", "Node")


@dataclass(slots=True)
class _Census:
    """The pods that a budget covers."""

    owners: Counter[Key] = field(default_factory=Counter)
    healthy: set[int] = field(default_factory=set)


class Disruptions(Controller):
    """The disruption controller, and ``kubectl drain``, whose evictions it allows or refuses."""

    acts_before_time_zero = True

    def start(self) -> None:
        self._selectors = Selectors()
        self._census: dict[Key, _Census] = {}
        self._trusted: set[Key] = set()
        """Budgets that came with a status, which stands until one of their pods changes."""
        self._drains: dict[str, list[int]] = {}
        self._counting = False
        self.api.observe(BUDGET, self._observe_budget)
        self.api.watch("Node", self._on_node)

    def sync(self, name: Key) -> Process:
        yield from self._write_status(name) if name[0] == BUDGET else self._drain(name[2])

    # Budgets.

    def _observe_budget(self, old: Resource | None, new: Resource | None) -> None:
        budget = new or old
        assert budget
        if old and new and old.spec == new.spec:
            return
        name = key(budget)
        self._selectors.set(name, budget.typed.spec.selector if new else None)
        self._census[name] = census = _Census()
        if new and (selector := new.typed.spec.selector) is not None:
            for field_name in ("minAvailable", "maxUnavailable"):
                try:
                    checked_share(new.spec.get(field_name) or 0)
                except ValueError as error:
                    raise InputError(f"spec.{field_name}: {error}") from None
            for pod in self.api.pods.values():
                if pod.namespace == new.namespace and selector.matches(pod.labels):
                    self._count(census, pod, 1)
        self._changed(name)
        if new and not old and "disruptionsAllowed" in new.status:
            self._trusted.add(name)
        if not self._counting:
            self._counting = True
            self.api.observe("Pod", self._observe_pod)

    def _observe_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old and new and not new.node_name and old.signature is new.signature:
            return
        for pod, sign in (old, -1), (new, 1):
            for name in self._selectors.matching(pod.namespace, pod.labels) if pod else ():
                assert pod
                self._count(self._census[name], pod, sign)
                if self.clock.now or old:
                    self._changed(name)

    def _count(self, census: _Census, pod: Pod, sign: int) -> None:
        census.owners[owner_key(pod)] += sign
        if sign > 0 and not pod.finished and self.directory.is_ready(pod):
            census.healthy.add(pod.uid)
        else:
            census.healthy.discard(pod.uid)

    def _changed(self, name: Key) -> None:
        self._trusted.discard(name)
        self.queue.add_after(name, self.context.costs.watch_delay if self.clock.now else 0)
        for node in self._drains:
            self.queue.add_after(node_key(node), _RETRY)

    def _expected(self, census: _Census) -> int:
        """How many pods the owners want. Of an owner that is not in the input, those that it has."""
        wanted: Counter[Key] = Counter()
        for name, number in (+census.owners).items():
            if name[0] in _UNSCALED:
                return 0  # Upstream finds no scale for such an owner, and then allows no disruption at all.
            owner = self.api.get(name) if name[0] in _SCALED else None
            if owner and owner_key(owner)[0] in _SCALED:
                owner = self.api.get(owner_key(owner)) or owner
            if name[0]:
                wanted[key(owner) if owner else name] = owner.typed.spec.replicas if owner else number
        return wanted.total()

    def _status(self, budget: Resource) -> dict[str, int]:
        spec, census = budget.typed.spec, self._census[key(budget)]
        counts_pods = spec.max_unavailable is None and not isinstance(spec.min_available, str)
        expected = census.owners.total() if counts_pods else self._expected(census)
        if spec.max_unavailable is None and spec.min_available is None:
            expected = 0  # As upstream has it, a budget that sets neither allows no disruption.
        if spec.max_unavailable is None:
            desired = share_of(spec.min_available or 0, expected, up=True)
        else:
            desired = max(expected - share_of(spec.max_unavailable, expected, up=True), 0)
        healthy = len(census.healthy)
        allowed = max(healthy - desired, 0) if expected else 0
        return {
            "expectedPods": expected,
            "desiredHealthy": desired,
            "currentHealthy": healthy,
            "disruptionsAllowed": allowed,
        }

    def _write_status(self, name: Key) -> Process:
        # Preemption reads only this number, and each write makes the scheduler drop what it has cached.
        budget = self.api.get(name)
        if not budget or name in self._trusted:
            return
        if self._status(budget)["disruptionsAllowed"] != budget.status.get("disruptionsAllowed"):
            yield self.call()
            if budget := self.api.get(name):
                self.api.patch(name, {"status": {**self._status(budget), "disruptedPods": None}})

    # Drains.

    def _on_node(self, old: Node | None, new: Node | None) -> None:
        if new and DRAIN in new.annotations and new.unschedulable:
            if not (old and DRAIN in old.annotations and old.unschedulable):
                self._drains[new.name] = []
                self.queue.add(node_key(new.name))
        elif old:
            self._drains.pop(old.name, None)

    def _drain(self, node: str) -> Process:
        if node not in self._drains:
            return
        pods = self.directory.on_node[node]
        staying = ("DaemonSet", "Node")  # A static pod's owner is its node.
        listed = self._drains[node] or [uid for uid, pod in pods.items() if owner_key(pod)[0] not in staying]
        for uid in listed:
            if uid in pods and not pods[uid].terminating and self._may_evict(pods[uid]):
                yield self.context.costs.api_call * (not self.context.instant)
                if uid in pods and node in self._drains and self._may_evict(pods[uid]):
                    self.api.terminate(pods[uid], "evicted")
        if node in self._drains and (left := [uid for uid in listed if uid in pods and not pods[uid].terminating]):
            self._drains[node] = left
        else:
            self._drains.pop(node, None)
            self.queue.cancel(node_key(node))

    def _may_evict(self, pod: Pod) -> bool:
        if pod.unready and pod.ready_ns is None and part(pod.written, "status").get("phase") == "Pending":
            return True  # The API server asks no budget about a pod whose containers have not started.
        budgets = self._selectors.matching(pod.namespace, pod.labels)
        if len(budgets) != 1:
            if budgets:  # The API server refuses to choose between two.
                self.note("a drain cannot evict a pod that two disruption budgets cover")
            return not budgets
        budget = self.api.get(budgets[0])
        status = self._status(budget)
        if not self.directory.is_ready(pod):
            always = budget.spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
            if always or status["currentHealthy"] >= status["desiredHealthy"] > 0:
                return True
        if not status["disruptionsAllowed"] and status["desiredHealthy"] >= status["expectedPods"]:
            name = f"{BUDGET} {budget.namespace}/{budget.name}"
            self.note(f"a drain is held up by {name}, which allows no eviction even when all its pods are healthy")
        return status["disruptionsAllowed"] > 0
