"""The parts that the lab plays itself.

As the kubelet: bound pods start, end after their runtime, and leave after their grace period. It also stands in for
every dynamic provisioner, which would be a program of the storage's maker.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import inf

from workbench.lab.client import Client, Refusal
from workbench.lab.ledger import Ledger, PodLife
from workbench.lab.nodes import is_lost
from workbench.model.kinds import key_of, parts
from workbench.model.node import BETA_ZONE, ZONE
from workbench.model.pod import RUNTIME
from workbench.model.podspec import PodSpec
from workbench.model.readiness import startup_time
from workbench.model.schema import Manifest, validate
from workbench.model.storage import SELECTED_NODE
from workbench.model.units import SECOND, nanoseconds
from workbench.model.workloads import FAILURE_PROBABILITY
from workbench.sim.kubelet import SILENT, draw

Later = Callable[[float, Callable[[], None]], None]
"""Does something at a time of the wall clock."""

PROVISIONING_DELAY = 0.5
_ASKED_OF = "volume.beta.kubernetes.io/storage-provisioner"


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def running(started: str | None = None, *, ready: bool = True) -> Manifest:
    """The status of a pod that is up."""
    conditions = [
        {"type": kind, "status": str(holds), "lastTransitionTime": timestamp()}
        for kind, holds in (("PodScheduled", True), ("Ready", ready))
    ]
    return {"phase": "Running", "startTime": started or timestamp(), "conditions": conditions}


class Kubelet:
    """One for all nodes. With ``reports``, it writes each pod's start, which the scheduler sees as an update."""

    def __init__(self, client: Client, ledger: Ledger, later: Later, *, seed: int, reports: bool) -> None:
        self._client, self._ledger, self._later = client, ledger, later
        self._seed, self._reports = seed, reports
        self._ends: dict[PodLife, tuple[float, bool] | None] = {}
        self._families: dict[str, dict[PodLife, int]] = defaultdict(dict)
        self.timed: set[PodLife] = set()
        """The pods that it has yet to end."""
        self._ready_at: dict[PodLife, float] = {}
        self.ready_by = 0.0
        """When the last pod that is starting up will be ready."""
        self._held: dict[str, list[Callable[[], None]]] = {}
        """For each dead node, what it will do if it comes back."""

    def sync_node(self, name: str, zero: float) -> None:
        """Act on the latest version of a node."""
        if not (span := self._ledger.nodes.get(name)):
            return
        if is_lost(span.manifest) or any(
            each.get("reason") == SILENT for each in parts(span.manifest["status"], "conditions")
        ):
            self._held.setdefault(name, [])
        elif name in self._held:
            for action in self._held.pop(name):
                self._later(zero, action)
            # Meanwhile the node controller may have marked its pods as not ready.
            for life in self._ends:
                if life.manifest["spec"]["nodeName"] == name and life.manifest["status"].get("phase") == "Running":
                    self._later(zero, partial(self._report, life))

    def _is_held(self, life: PodLife, action: Callable[[], None]) -> bool:
        if (held := self._held.get(life.manifest["spec"]["nodeName"])) is not None:
            held.append(action)
        return held is not None

    @property
    def busy(self) -> bool:
        """Whether it has yet to end a pod, other than on a dead node."""
        return any(life.manifest["spec"]["nodeName"] not in self._held for life in list(self.timed))

    def sync(self, life: PodLife, zero: float) -> None:
        """Act on the latest version of a pod."""
        if life.ended is not None:
            self.timed.discard(life)
        if life.bound is None or life.ended is not None:
            return
        if life not in self._ends and self._reports and _is_new(life.manifest["status"]):
            self._start(life, max(life.bound, zero))
        self._plan_end(life, max(life.bound, zero))
        metadata = life.manifest["metadata"]
        if metadata.get("deletionGracePeriodSeconds") and not life.terminating:
            life.terminating = True
            self.timed.add(life)
            self._later(max(time.time(), zero) + metadata["deletionGracePeriodSeconds"], partial(self._remove, life))

    def _start(self, life: PodLife, since: float) -> None:
        manifest = life.manifest
        delay = startup_time(manifest["metadata"].get("annotations", {}), validate(PodSpec, manifest["spec"]))
        self._ready_at[life] = inf if delay is None else delay and since + delay / SECOND
        self._later(since, partial(self._report, life))
        if delay:
            self.ready_by = max(self.ready_by, self._ready_at[life])
            self._later(self._ready_at[life], partial(self._report, life))

    def _plan_end(self, life: PodLife, since: float) -> None:
        """A patch may change the runtime or the deadline, so a timer counts only while it is the latest plan."""
        annotations, ends = life.manifest["metadata"].get("annotations", {}), []
        if RUNTIME in annotations:
            fails = self._draw(life) < float(annotations.get(FAILURE_PROBABILITY, 0))
            ends.append((since + nanoseconds(annotations[RUNTIME]) / SECOND, fails))
        if deadline := life.manifest["spec"].get("activeDeadlineSeconds"):
            ends.append((since + deadline, True))
        end = min(ends, default=None)
        if end and end != self._ends.get(life):
            self._later(end[0], lambda: self._finish(life, end[1]) if self._ends[life] == end else None)
        self._ends[life] = end
        (self.timed.add if end or life.terminating else self.timed.discard)(life)

    def _draw(self, life: PodLife) -> float:
        # A controller's pods have random names, so each is known by its place among its siblings.
        family = f"{life.key[1]}/{life.manifest['metadata'].get('generateName') or life.key[2]}"
        place = self._families[family].setdefault(life, len(self._families[family]))
        return draw(self._seed, family, place)

    def _report(self, life: PodLife) -> None:
        if life.ended is None and not life.terminating and not self._is_held(life, partial(self._report, life)):
            with self._unless_gone(life):
                ready = time.time() >= self._ready_at.get(life, 0)
                self._write(life, running(life.manifest["status"].get("startTime"), ready=ready))

    def _finish(self, life: PodLife, fails: bool) -> None:
        if life.ended is not None or self._is_held(life, partial(self._finish, life, fails)):
            return
        # The Job controller counts its back-off from the finish of the containers.
        state = {"terminated": {"exitCode": int(fails), "finishedAt": timestamp()}}
        containers = [
            {"name": each["name"], "image": each["image"], "ready": False, "state": state}
            for each in life.manifest["spec"]["containers"]
        ]
        with self._unless_gone(life):
            self._ledger.sending("delete", life.key)
            self._write(life, {"phase": "Failed" if fails else "Succeeded", "containerStatuses": containers})
            if life.terminating:
                self._client.delete(life.key, uid=life.uid)

    def _remove(self, life: PodLife) -> None:
        if life.ended is not None or self._is_held(life, partial(self._remove, life)):
            return
        if life.manifest["metadata"].get("finalizers"):
            # The Job controller may hold on to the pod until it has a last phase.
            return self._finish(life, fails=True)
        with self._unless_gone(life):
            self._ledger.sending("delete", life.key)
            self._client.delete(life.key, uid=life.uid)

    def _write(self, life: PodLife, status: Manifest) -> None:
        self._client.patch(life.key, {"metadata": {"uid": life.uid}, "status": status}, "status")

    @contextmanager
    def _unless_gone(self, life: PodLife) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._ledger.unsent("delete", life.key)
            if refusal.code not in (404, 409) and "metadata.uid" not in str(refusal):
                raise


def _is_new(status: Manifest) -> bool:
    """A dumped pod that is not ready stays so."""
    return status.get("phase") != "Running" and all(each["type"] != "Ready" for each in status.get("conditions", ()))


def is_order(claim: Manifest) -> bool:
    """Whether the volume controller has passed this claim on to a provisioner."""
    spec = claim["spec"]
    return (
        _ASKED_OF in claim["metadata"].get("annotations", {}) and not spec.get("volumeName") and "selector" not in spec
    )


def provision(client: Client, claim: Manifest) -> None:
    """Make the claim's volume, in the zone of the node that the scheduler chose, if it chose one."""
    metadata, spec = claim["metadata"], claim["spec"]
    name, (_, namespace, claim_name) = f"pvc-{metadata['uid']}", key_of(claim)
    # The volume may be there already, or the node gone.
    with suppress(Refusal):
        selected = metadata["annotations"].get(SELECTED_NODE)
        labels = client.get(("Node", "", selected))["metadata"].get("labels", {}) if selected else {}
        shared = any(mode.endswith("Many") for mode in spec["accessModes"])
        zones = [{"key": key, "operator": "In", "values": [labels[key]]} for key in (ZONE, BETA_ZONE) if key in labels]
        volume = {
            **{field: spec.get(field) for field in ("accessModes", "volumeMode", "storageClassName")},
            "capacity": spec["resources"]["requests"],
            "claimRef": {"namespace": namespace, "name": claim_name, "uid": metadata["uid"]},
            "csi": {"driver": metadata["annotations"][_ASKED_OF], "volumeHandle": name},
        }
        if zones and not shared:
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": zones}]}}
        client.create({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume})
