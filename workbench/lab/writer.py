"""Writes a scenario's objects and events, which may come from another cluster, to a new API server."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

from workbench.inputs.catalogue import CONTROLLERS
from workbench.lab import stand_ins
from workbench.lab.client import Client, Refusal
from workbench.lab.fields import VOLUME_SOURCES, needed
from workbench.lab.kubelet import running, timestamp
from workbench.lab.ledger import Ledger
from workbench.lab.schedules import NEVER, Timetable
from workbench.model import devices
from workbench.model.admission import SYSTEM_PRIORITIES
from workbench.model.errors import InputError
from workbench.model.kinds import Key, key_of, located, merge_patch, part, parts, source_of
from workbench.model.scenario import Change
from workbench.model.schema import Manifest, validate
from workbench.model.workloads import JobStatus

_SYSTEM_CLASSES = {priority: name for name, priority in SYSTEM_PRIORITIES.items()}
_JOB_FINALIZER = "batch.kubernetes.io/job-tracking"
# Any value will do: only the garbage collector would look, and it cannot look up a kind that it does not know.
_UNKNOWN_UID = "00000000-0000-0000-0000-000000000000"
_AGAINST_RULES = re.compile("(exceeded|failed) quota|(usage|ratio) per |or equal to .* limit|selector conflicts")

_PROTECTED = ("PersistentVolume", "PersistentVolumeClaim", devices.CLAIM)
_WITH_STATUS = ("Pod", *_PROTECTED, "PodDisruptionBudget", "VolumeAttachment", "Job")


class Translator:
    """It remembers what exists, since references go by uid and the API server gives out its own."""

    def __init__(self, *, controllers: bool) -> None:
        self.uids: dict[Key, str] = {}
        self._controllers = controllers

    def implied(self, manifest: Manifest) -> Iterator[Manifest]:
        """What must exist before this object can, and does not yet."""
        missing: list[Manifest] = []
        if namespace := key_of(manifest)[1]:
            missing.append({"kind": "Namespace", "metadata": {"name": namespace}})
        spec = _pod_spec(manifest["kind"], manifest)
        if spec.get("priority") is not None:
            name, policy = _priority_class(spec), spec.get("preemptionPolicy")
            missing.append(_named("PriorityClass", name, value=spec["priority"], preemptionPolicy=policy))
            if runtime := spec.get("runtimeClassName"):
                overhead = {"podFixed": spec["overhead"]} if spec.get("overhead") else None
                missing.append(_named("RuntimeClass", runtime, overhead=overhead))
        return (each for each in missing if key_of(each) not in self.uids)

    def translate(self, written: Manifest) -> Manifest:
        """A copy to create. The status is still in it, though the API server keeps only a node's."""
        key = key_of(written)
        manifest = {"kind": key[0], **self.translate_patch(key[0], written)}
        manifest["metadata"] = self._metadata(key, manifest["metadata"])
        spec = manifest.get("spec") or {}
        if (pod_spec := _pod_spec(key[0], manifest)).get("priority") is not None:
            pod_spec["priorityClassName"] = _priority_class(pod_spec)
        match key[0]:
            case "Node" if self._controllers:
                status = manifest["status"] = manifest.get("status") or {}
                status["conditions"] = _with_readiness(status.get("conditions"))
            case "RuntimeClass":
                manifest["handler"] = "none"
            case "Service":
                manifest["spec"] = {**spec, "clusterIP": "None"}
            case "DaemonSet" | "StatefulSet" if written.get("status"):
                # Without their revisions, or on another release, a dump's pods would look stale and be replaced.
                spec["updateStrategy"] = {"type": "OnDelete"}
            case "Job" if spec.get("selector"):
                spec["manualSelector"] = True
            case "CronJob":
                spec["schedule"] = NEVER
            case "HorizontalPodAutoscaler":
                spec["scaleTargetRef"] = {"apiVersion": "apps/v1", **spec["scaleTargetRef"]}
            case "PersistentVolume":
                self._complete_volume(key[2], spec)
            case devices.CLAIM:
                for consumer in part(manifest, "status").get("reservedFor") or ():
                    uid = self.uids.get(("Pod", key[1], consumer["name"])) or consumer.get("uid") or _UNKNOWN_UID
                    consumer |= {"resource": consumer.get("resource") or "pods", "uid": uid}
        return manifest

    def translate_patch(self, kind: str, written: Manifest) -> Manifest:
        """A copy of a merge patch, to send. Every object passes through here too."""
        sent = needed(kind, json.loads(json.dumps(written, default=lambda moment: moment.isoformat())))
        _complete_containers(_pod_spec(kind, sent))
        return sent

    def _complete_volume(self, name: str, spec: Manifest) -> None:
        if not any(map(spec.get, VOLUME_SOURCES)):
            spec["csi"] = {"driver": stand_ins.INERT_DRIVER, "volumeHandle": stand_ins.disk(name)}
        if claim := spec.get("claimRef"):
            # The controller takes a bound claim for lost unless its volume names it by uid.
            key = ("PersistentVolumeClaim", claim.get("namespace") or "default", claim.get("name"))
            claim["uid"] = self.uids.get(key, claim.get("uid"))

    def _metadata(self, key: Key, old: Manifest) -> Manifest:
        _, namespace, name = _as_sent(key)
        owners = []
        for owner in old.get("ownerReferences") or ():
            uid = self.uids.get((owner["kind"], namespace, owner["name"]))
            # The garbage collector would delete the dependants of an owner that was left out of the scenario.
            version = owner.get("apiVersion", "apps/v1") if uid or not self._controllers else "absent.workbench/v1"
            owners.append({**owner, "uid": uid or _UNKNOWN_UID, "apiVersion": version})
        served = (_JOB_FINALIZER, devices.FINALIZER) if self._controllers else ()
        return {
            "name": name,
            "namespace": namespace,
            "labels": old.get("labels"),
            "annotations": old.get("annotations"),
            "ownerReferences": owners,
            "finalizers": [each for each in old.get("finalizers") or () if each in served] or None,
        }


def _as_sent(key: Key) -> Key:
    """The name that an object has on the API server."""
    return (key[0], key[1], stand_ins.driver(key[2])) if key[0] == "CSIDriver" else key


def _with_readiness(conditions: list[Manifest] | None) -> list[Manifest]:
    """A node is ready unless it says otherwise."""
    if any(each["type"] == "Ready" for each in conditions or ()):
        return list(conditions or ())
    return [*(conditions or ()), {"type": "Ready", "status": "True", "lastHeartbeatTime": timestamp()}]


def _named(kind: str, name: str, **fields: object) -> Manifest:
    return {"kind": kind, "metadata": {"name": name}, **fields}


def _pod_spec(kind: str, manifest: Manifest) -> Manifest:
    if kind == "CronJob":
        return _pod_spec("Job", part(manifest, "spec", "jobTemplate"))
    if kind in CONTROLLERS:
        return part(manifest, "spec", "template", "spec")
    return part(manifest, "spec") if kind == "Pod" else {}


def _priority_class(spec: Manifest) -> str:
    """Admission takes a priority only from a class, so a pod that has its number already gets a class to match."""
    never = "-never" if spec.get("preemptionPolicy") == "Never" else ""
    return _SYSTEM_CLASSES.get(spec["priority"], f"workbench-{spec['priority']}{never}")


def _complete_containers(spec: Manifest) -> None:
    """Fill in what the API server demands and the scheduler has no use for."""
    for index, container in enumerate((*(spec.get("containers") or ()), *(spec.get("initContainers") or ()))):
        container["name"] = container.get("name") or f"container-{index}"
        container["image"] = container.get("image") or "none"
        resources = container.get("resources") or {}
        for name, amount in (resources.get("requests") or {}).items():
            if name not in ("cpu", "memory", "ephemeral-storage"):
                resources["limits"] = {name: amount, **(resources.get("limits") or {})}


class Writer:
    def __init__(self, client: Client, ledger: Ledger, *, controllers: bool) -> None:
        self._client, self._ledger, self._controllers = client, ledger, controllers
        self._translator = Translator(controllers=controllers)
        self._turned_away: set[Key] = set()
        self._built_in = {
            (kind, "", each["metadata"]["name"])
            for kind in ("Namespace", "PriorityClass")
            for each in client.items(kind)
        }
        self._built_in.add(("Service", "default", "kubernetes"))
        self._translator.uids |= dict.fromkeys(self._built_in, "")
        self._written: dict[Key, Manifest] = {}
        """The scenario's objects as it has them by now. The API server's have stand-ins, and lack fields."""
        self._move: Callable[[Manifest], str] | None = None

    def start_schedules(self, timetable: Timetable, zero: datetime) -> None:
        """At time 0. Up to then, no CronJob is ever due."""
        self._move = partial(timetable.moved, wall_zero=zero)
        running_jobs: defaultdict[Key, list[Manifest]] = defaultdict(list)
        for job in self._client.items("Job"):
            reference = {name: job["metadata"][name] for name in ("name", "namespace", "uid")}
            for owner in () if validate(JobStatus, job["status"]).ending else parts(job["metadata"], "ownerReferences"):
                running_jobs[owner["kind"], reference["namespace"], owner["name"]].append(reference)
        for key, written in self._written.items():
            if key[0] == "CronJob":
                with _as_input_error(Change(0, "patch", key, {}, source_of(written))):
                    last = zero - timedelta(minutes=timetable.is_overdue(written))
                    status = {"lastScheduleTime": last.isoformat(), "active": running_jobs[key]}
                    self._set_schedule(key)
                    # Last, since a new schedule alone gets no sync before its next time.
                    self._client.patch(key, {"status": status}, "status")

    def _set_schedule(self, key: Key) -> None:
        if key[0] == "CronJob" and self._move:
            self._client.patch(key, {"spec": {"schedule": self._move(self._written[key])}})

    def apply(self, change: Change) -> None:
        if change.key[0] in devices.KINDS and not self._client.serves(change.key[0]):
            return  # This release has the feature off, and drops a pod's claims too.
        if change.selector is not None:
            present = (each | {"kind": change.key[0]} for each in self._client.items(change.key[0]))
            for each in change.for_each({key_of(each): part(each, "metadata", "labels") for each in present}):
                self.apply(each)
            return
        life = self._ledger.latest.get(change.key)
        with _as_input_error(change), self._unless_against_rules(change):
            if change.verb == "create":
                self._turned_away.discard(change.key)
                self._create(change.body)
                self._written[change.key] = change.body
                self._set_schedule(change.key)
            elif (life and life.ended is not None) or change.key in self._turned_away:
                return  # Whether a pod is still there can depend on the policy, so this is no error.
            elif change.verb == "patch":
                self._patch(_as_sent(change.key), self._translator.translate_patch(change.key[0], self._merge(change)))
                self._set_schedule(change.key)
            else:
                self._delete(change.key)

    def _merge(self, change: Change) -> Manifest:
        if change.key not in self._written:
            return change.merge_patch_for(self._client.get(change.key))
        merge = change.merge_patch_for(self._written[change.key])
        self._written[change.key] = part(merge_patch(self._written[change.key], merge))
        return merge

    @contextmanager
    def _unless_against_rules(self, change: Change) -> Iterator[None]:
        """As in the model, what a namespace's rules refuse is left out, and the run goes on."""
        try:
            yield
        except Refusal as refusal:
            if not _AGAINST_RULES.search(str(refusal)):
                raise
            self._ledger.unsent(change.verb, change.key)
            if change.verb == "create":
                self._turned_away.add(change.key)

    def _create(self, written: Manifest) -> None:
        key = key_of(written)
        for missing in self._translator.implied(written):
            self._create(missing)
        if key in self._translator.uids and (key in self._built_in or key[0] == "Namespace"):
            metadata = needed(key[0], written)["metadata"]
            if marks := {name: metadata[name] for name in ("labels", "annotations") if metadata.get(name)}:
                self._client.patch(key, {"metadata": marks})
            return
        if (before := self._ledger.latest.get(key)) and before.ended is not None:
            # A pod that has finished keeps its name until someone deletes it.
            with suppress(Refusal):
                self._client.delete(key, uid=before.uid)
        manifest = self._translator.translate(written)
        self._ledger.sending("create", key)
        self._translator.uids[key] = self._admitted(manifest)["metadata"]["uid"]
        status = manifest.get("status") or {}
        if key[0] == "Pod" and self._controllers and manifest["spec"].get("nodeName") and not status.get("conditions"):
            status = {**status, **running(status.get("startTime"))}
        if key[0] == "PersistentVolume" and self._controllers and not status:
            # If the controller met a claim before it had marked the volume, it would not look again for 15 s.
            status = {"phase": "Available"}
        if status and key[0] in _WITH_STATUS:
            self._client.patch(key, {"status": status}, "status")
        if key[0] == "ResourceQuota":
            # Admission ignores a quota without a status. With half of one, it refuses until the controller has counted.
            self._client.patch(key, {"status": {"hard": part(manifest, "spec", "hard")}}, "status")
        if key[0] in _PROTECTED and written["metadata"].get("deletionTimestamp"):
            self._client.patch(key, {"metadata": {"finalizers": ["workbench/in-use"]}})
            self._client.delete(key)
        if key[0] == "Pod" and written["metadata"].get("deletionTimestamp"):
            grace = manifest["spec"].get("terminationGracePeriodSeconds", 30)
            self._client.delete(key, grace=written["metadata"].get("deletionGracePeriodSeconds", grace))

    def _admitted(self, manifest: Manifest) -> Manifest:
        for _ in range(500):
            try:
                return self._client.create(manifest)
            except Refusal as refusal:
                # Admission reads classes and quotas from a cache, which lags a little.
                if refusal.code != 403 or not re.search("no PriorityClass|status unknown for quota", str(refusal)):
                    raise
            time.sleep(0.01)
        return self._client.create(manifest)

    def _patch(self, key: Key, merge: Manifest) -> None:
        self._ledger.sending("patch", key)
        if rest := {name: value for name, value in merge.items() if name != "status"}:
            # A pod's resources change only through a subresource.
            resizes = key[0] == "Pod" and "containers" in (rest.get("spec") or {})
            self._client.patch(key, rest, "resize" if resizes else "")
        if status := merge.get("status"):
            if key[0] == "Node" and self._controllers and "conditions" in status:
                status = {**status, "conditions": _with_readiness(status["conditions"])}
            self._client.patch(key, {"status": status}, "status")

    def _delete(self, key: Key) -> None:
        life = self._ledger.latest.get(key)
        if life and not life.terminating:
            life.end_reason = "deleted"
        self._ledger.sending("delete", key)
        self._translator.uids.pop(key, None)
        self._written.pop(key, None)
        self._client.delete(_as_sent(key))
        if key[0] in _PROTECTED:
            with suppress(Refusal):  # unless it was being deleted from the start, it has gone already
                self._client.patch(key, {"metadata": {"finalizers": None}})


@contextmanager
def _as_input_error(change: Change) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code >= 500 and "cannot be handled" not in str(refusal):
            raise
        raise located(f"the API server refuses to {change.verb} it: {refusal}", change.source, change.key) from None
    except InputError as error:
        raise located(error, change.source, change.key) from None
