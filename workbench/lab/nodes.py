"""What is done to nodes from outside the control plane: their heartbeats, and ``kubectl drain``."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from urllib.parse import quote

from workbench.lab.client import Client, Refusal
from workbench.lab.ledger import Ledger, PodLife
from workbench.model.kinds import part, parts
from workbench.model.schema import Manifest
from workbench.model.workloads import DRAIN, LOST

_HEARTBEAT, _RETRY = 15, 5
_LEASES = "kube-node-lease"
_STAYING = ("DaemonSet", "Node")


def is_lost(node: Manifest) -> bool:
    return LOST in part(node, "metadata", "annotations")


def _is_drained(node: Manifest) -> bool:
    return DRAIN in part(node, "metadata", "annotations") and bool(part(node, "spec").get("unschedulable"))


class Nodes:
    def __init__(
        self, client: Client, ledger: Ledger, spawn: Callable[[Callable[[], None]], None], stopped: threading.Event
    ) -> None:
        self._client, self._ledger, self._spawn, self._stopped = client, ledger, spawn, stopped
        self._lost: set[str] = set()
        self._drains: dict[str, list[PodLife]] = {}

    def sync(self, name: str) -> None:
        """Act on the latest version of a node, from time 0 on."""
        node = span.manifest if (span := self._ledger.nodes.get(name)) else {}
        if is_lost(node) != (name in self._lost):
            self._lost ^= {name}
            self._spawn(partial(self._beat, name))  # its last, or its first since it came back
        if not _is_drained(node):
            self._drains.pop(name, None)
        elif name not in self._drains:
            self._drains[name] = pods = [life for life in self._ledger.pods.values() if _must_leave(life, name)]
            self._spawn(partial(self._drain, name, pods))

    def send_heartbeats(self) -> None:
        while not self._stopped.is_set():
            for name in list(self._ledger.nodes):
                if name not in self._lost:
                    self._beat(name)
            self._stopped.wait(_HEARTBEAT)

    def _beat(self, name: str) -> None:
        spec = {"renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        try:
            self._client.patch(("Lease", _LEASES, name), {"spec": spec})
        except Refusal:
            with suppress(Refusal):  # Another thread was quicker.
                self._client.create({"kind": "Lease", "metadata": {"name": name, "namespace": _LEASES}, "spec": spec})

    def _drain(self, name: str, pods: list[PodLife]) -> None:
        while pods and self._drains.get(name) is pods:
            pods[:] = [life for life in pods if life.ended is None and not self._evict(life)]
            if self._stopped.wait(_RETRY):
                return

    def _evict(self, life: PodLife) -> bool:
        """False if a disruption budget refuses."""
        _, namespace, name = life.key
        eviction = {"metadata": {"name": name}, "deleteOptions": {"preconditions": {"uid": life.uid}}}
        try:
            self._client.request("POST", f"/api/v1/namespaces/{quote(namespace)}/pods/{quote(name)}/eviction", eviction)
        except Refusal as refusal:
            if refusal.code not in (404, 409, 429, 500):  # 500 is for a pod that two budgets cover.
                raise
            return refusal.code in (404, 409)
        return True


def _must_leave(life: PodLife, node: str) -> bool:
    owners = parts(life.manifest["metadata"], "ownerReferences")
    return life.manifest["spec"].get("nodeName") == node and not any(each["kind"] in _STAYING for each in owners)
