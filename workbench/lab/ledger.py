"""What the API server has shown of pods and nodes. All times are of the wall clock."""

import time
from dataclasses import dataclass
from typing import Any

from workbench.model.kinds import Key, finished, key_of
from workbench.model.schema import Manifest

_DISRUPTIONS = {"PreemptionByScheduler": "preempted", "PreemptionByKubeScheduler": "preempted"}


@dataclass(slots=True, eq=False)
class PodLife:
    key: Key
    manifest: Manifest
    created: float
    resident: bool
    """It had a node from the start."""
    bound: float | None = None
    ended: float | None = None
    end_reason: str | None = None
    terminating: bool = False

    @property
    def uid(self) -> str:
        return str(self.manifest["metadata"]["uid"])


@dataclass(slots=True)
class NodeSpan:
    manifest: Manifest
    start: float
    end: float | None = None


class Ledger:
    """The lives of pods and nodes, in the order in which they began."""

    def __init__(self) -> None:
        self.pods: dict[str, PodLife] = {}
        self.latest: dict[Key, PodLife] = {}
        self.spans: list[NodeSpan] = []
        self.nodes: dict[str, NodeSpan] = {}
        self.owners: list[tuple[float, str, Manifest]] = []
        """Each change of a workload: its time, its type, and the object."""
        self.claims: list[tuple[str, Manifest]] = []
        """Each change of a claim for devices: its type, and the object."""
        self.slices: list[tuple[float, str, Manifest]] = []
        """As for workloads."""
        self.changed = 0.0
        """When the cluster last changed. The scheduler's report of a failure is no change."""
        self._sent: dict[tuple[str, Key], float] = {}

    def sending(self, verb: str, key: Key) -> None:
        """Note a request of our own. It dates from now, not from when the watch shows it, as it does in the model."""
        self._sent[verb, key] = self.changed = time.time()

    def unsent(self, verb: str, key: Key) -> None:
        self._sent.pop((verb, key), None)

    def see_pod(self, change: str, manifest: Manifest) -> PodLife:
        now, metadata = time.time(), manifest["metadata"]
        metadata.pop("managedFields", None)
        bound, key = "nodeName" in manifest["spec"], key_of(manifest)
        if (life := self.pods.get(metadata["uid"])) is None:
            life = PodLife(key, manifest, self._sent.pop(("create", key), now), resident=bound)
            self.pods[life.uid] = self.latest[key] = life
            self.changed = now
        life.manifest = manifest
        if bound and life.bound is None:
            life.bound, self.changed = life.created if life.resident else now, now
        if life.ended is None and (change == "DELETED" or finished(manifest)):
            life.ended, self.changed = self._sent.pop(("delete", key), now), now
            life.end_reason = life.end_reason or _end_reason(manifest)
        return life

    def see_owner(self, change: str, manifest: Manifest) -> None:
        now = time.time()
        self.owners.append((self._sent.pop(("create", key_of(manifest)), now), change, manifest))

    def see_claim(self, change: str, manifest: Manifest) -> None:
        self.changed = time.time()
        self.claims.append((change, manifest))

    def see_slice(self, change: str, manifest: Manifest) -> None:
        """Its node's GPUs may have changed, so the node begins a new span."""
        now = self.changed = time.time()
        self.slices.append((now, change, manifest))
        if span := self.nodes.get(name := manifest["spec"].get("nodeName")):
            span.end = now
            self.nodes[name] = NodeSpan(span.manifest, now)
            self.spans.append(self.nodes[name])

    def see_node(self, change: str, manifest: Manifest) -> None:
        key = key_of(manifest)
        verb = {"ADDED": "create", "MODIFIED": "patch", "DELETED": "delete"}[change]
        self.changed = time.time()
        now = self._sent.pop((verb, key), self.changed)
        if span := self.nodes.get(key[2]):
            if change != "DELETED" and _tabled(span.manifest) == _tabled(manifest):
                span.manifest = manifest
                return
            self.nodes.pop(key[2]).end = now
        if change != "DELETED":
            self.nodes[key[2]] = span = NodeSpan(manifest, now)
            self.spans.append(span)


def _tabled(node: Manifest) -> tuple[Any, ...]:
    return node["status"].get("allocatable"), node["metadata"].get("labels"), node["spec"].get("unschedulable")


def _end_reason(pod: Manifest) -> str:
    for condition in pod["status"].get("conditions", ()):
        if condition["type"] == "DisruptionTarget":
            return _DISRUPTIONS.get(condition.get("reason"), "evicted")
    return {"Succeeded": "completed", "Failed": "failed"}.get(pod["status"].get("phase"), "deleted")
