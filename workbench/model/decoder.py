"""From manifests to typed objects, with the work done once for each signature of pod."""

import json
import re
import sys
from collections.abc import Hashable, Mapping
from copy import copy
from datetime import datetime
from typing import Any, TypeAlias, cast

from workbench.model import admission, kueue, pod_groups
from workbench.model.affinity import Affinity
from workbench.model.errors import InputError
from workbench.model.features import Features, drop_disabled
from workbench.model.kinds import SCHEMAS, key_of, merge_patch
from workbench.model.node import Node, NodeSpec, NodeStatus
from workbench.model.pod import RUNTIME, Pod, PodSignature
from workbench.model.podspec import PodSpec, PodStatus, Volume
from workbench.model.readiness import READY_AFTER, stated_startup
from workbench.model.requests import non_zero_requests_by_peak, pod_requests, resized
from workbench.model.resource import Metadata, Object, Resource
from workbench.model.schema import Manifest, Model, Note, validate
from workbench.model.shares import GPU_DEVICE, take_share
from workbench.model.units import SECOND, Nanoseconds, nanoseconds, scheduler_units
from workbench.model.workloads import Job, JobSpec

AnyObject: TypeAlias = Pod | Node | Resource

# Timestamps in a manifest only order pods. Counting from a far future keeps them all before time 0.
_FAR_FUTURE = 2**33
# The fields in which pods of one signature differ.
OWN_METADATA = frozenset(["name", "generateName", "uid", "annotations", "creationTimestamp"])
OWN_SPEC = frozenset(["nodeName"])
OWN_STATUS = frozenset(["startTime"])
_SECTIONS = frozenset(["metadata", "spec", "status"])
_MOST_MODELS = 100_000
_TEXT = frozenset([str])
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_NOTHING: Mapping[str, Any] = {}


class Envelope(Object):
    ignored = "spec status"


class OwnParts(Model):
    affinity: Affinity | None = None
    volumes: tuple[Volume, ...] = ()


class Decoder:
    """Validates manifests, gives them the API server's defaults, and interns pods' signatures and nodes' sizes."""

    def __init__(self, note: Note | None = None, features: Features | None = None) -> None:
        self._features = features or Features()
        self._note = note
        self._classes: dict[str, dict[str, Resource]] = {"PriorityClass": {}, "RuntimeClass": {}, "StorageClass": {}}
        self._born: dict[str, Nanoseconds] = {}
        self._admitted: dict[Hashable, tuple[Manifest, PodSpec]] = {}
        self._requests: dict[Hashable, tuple[PodSpec, Mapping[str, int], Mapping[str, int], int]] = {}
        self._job_specs: dict[str, tuple[Manifest, JobSpec]] = {}
        self._sizes: dict[Hashable, Mapping[str, int]] = {}
        self._signatures: dict[Hashable, PodSignature] = {}
        # Pods from a generator or a dump share their parts, and the first serves as a model for the rest.
        # Each entry keeps those parts alive, so that their ids stay theirs.
        self._models: dict[Hashable, Pod] = {}
        self._texts: dict[Hashable, tuple[str, Manifest]] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_models": {}, "_texts": {}}  # in a copy, those ids would be others'

    def remember(self, resource: Resource, now: Nanoseconds = 0, *, exists: bool = True) -> None:
        """Tell admission of an object that came, changed or went."""
        if (known := self._classes.get(resource.kind)) is None:
            return
        if resource.kind == "StorageClass" and resource.name not in known:
            self._born[resource.name] = now
        if exists:
            known[resource.name] = resource
        else:
            known.pop(resource.name, None)
        self._admitted.clear()
        self._models.clear()

    def infer_classes(self, pod: Pod) -> None:
        """A dump often lacks the classes, but its pods show what those that they name give."""
        spec = pod.spec
        if spec.priority_class_name and self._lacks("PriorityClass", spec.priority_class_name):
            fields: Manifest = {"value": spec.priority, "preemptionPolicy": spec.preemption_policy}
            self.remember(
                self.resource({"kind": "PriorityClass", "metadata": {"name": spec.priority_class_name}, **fields})
            )
        if spec.runtime_class_name and self._lacks("RuntimeClass", spec.runtime_class_name):
            fields = {"overhead": {"podFixed": pod.admitted.get("overhead")}}
            self.remember(
                self.resource({"kind": "RuntimeClass", "metadata": {"name": spec.runtime_class_name}, **fields})
            )

    def _lacks(self, kind: str, name: str) -> bool:
        """If the dump has classes of this kind, one that is not among them was deleted."""
        known = self._classes[kind]
        if name in known or name in admission.SYSTEM_PRIORITIES:
            return False
        return not any(each.metadata.uid or each.name in admission.SYSTEM_PRIORITIES for each in known.values())

    def decode(self, manifest: Manifest, uid: int = 0, now: Nanoseconds = 0) -> AnyObject:
        match manifest["kind"]:
            case "Pod":
                return self.pod(manifest, uid, now)
            case "Node":
                return self.node(manifest)
        return self.resource(manifest)

    def node(self, manifest: Manifest) -> Node:
        metadata = validate(Envelope, manifest, note=self._note).metadata
        spec = validate(NodeSpec, manifest.get("spec") or {}, "spec", self._note)
        status = validate(NodeStatus, manifest.get("status") or {}, "status", self._note)
        amounts = status.capacity if status.allocatable is None else status.allocatable
        if self._note and "pods" not in amounts:
            self._note("a Node without status.allocatable.pods has room for no pod")
        allocatable = {name: scheduler_units(name, amount) for name, amount in amounts.items()}
        return Node(
            name=metadata.name,
            labels=metadata.labels,
            annotations=metadata.annotations,
            taints=spec.taints,
            unschedulable=spec.unschedulable,
            allocatable=self._sizes.setdefault(tuple(allocatable.items()), allocatable),
            conditions={each.type: each.status for each in status.conditions},
            images={name: image.size_bytes for image in status.images for name in image.names},
            manifest=self._with_defaults(manifest),
            declared_features=status.declared_features if self._features.declared_features else (),
        )

    def resource(self, manifest: Manifest, old: Resource | None = None) -> Resource:
        """``old`` is the version that it replaces."""
        kind, namespace, name = key_of(manifest)
        if old and old.manifest["metadata"] is manifest["metadata"]:
            metadata = old.metadata
        else:
            metadata = validate(Metadata, manifest["metadata"], "metadata", self._note)
        if pod_groups.is_pod_group(manifest):
            return self._pod_group(manifest, namespace, metadata)
        schema = kueue.KINDS[kind] if kueue.is_kueues(manifest) else SCHEMAS.get(kind)
        if schema is Job and type(manifest.get("spec")) is dict:
            manifest, typed = self._job(manifest, metadata)
        else:
            typed = validate(schema, manifest, note=self._note) if schema else None
        if (complete := self._with_defaults(manifest)) != manifest:
            metadata = validate(Metadata, complete["metadata"])
            typed = validate(schema, complete) if schema else None
        return Resource(kind, namespace, name, metadata, complete, typed)

    def _pod_group(self, manifest: Manifest, namespace: str, metadata: Metadata) -> Resource:
        typed = None
        if self._features.pod_groups:
            pod_groups.check(manifest, self._note)
            manifest = self._with_defaults(manifest)
            typed = pod_groups.check(manifest, None)
        elif self._note:
            self._note(pod_groups.IGNORED)
        return Resource(pod_groups.POD_GROUP, namespace, metadata.name, metadata, manifest, typed)

    def _job(self, manifest: Manifest, metadata: Metadata) -> tuple[Manifest, Any]:
        """A queued Job is written four times, and many are alike. Sharing their specs saves a fifth of such a run."""
        text = self._text(manifest["spec"])
        written, checked = self._job_specs.get(text) or (manifest["spec"], manifest["spec"])
        typed = validate(Job, {**manifest, "metadata": metadata, "spec": checked}, note=self._note)
        self._job_specs[text] = written, typed.spec
        return {**manifest, "spec": written}, typed

    def defaults(self, manifest: Manifest) -> Manifest:
        """A merge patch with the defaults of an object other than a pod."""
        return admission.defaults(manifest, self._classes, self._born)

    def _with_defaults(self, manifest: Manifest) -> Manifest:
        return cast(Manifest, merge_patch(manifest, self.defaults(manifest)))

    def pod(self, manifest: Manifest, uid: int = 0, now: Nanoseconds = 0, *, patched: bool = False) -> Pod:
        identity = _identity(manifest)
        if model := self._models.get(identity):
            return _like(model, manifest, uid, now)
        metadata = validate(Envelope, manifest, note=self._note).metadata
        status = validate(PodStatus, manifest.get("status") or {}, "status", self._note)
        spec, signature = self._signature(manifest.get("spec"), metadata, status, patched)
        pod = _new_pod(manifest, spec, signature, metadata.annotations, uid, now)
        _set_status(pod, metadata, status)
        for known in self._models, self._texts:
            if len(known) >= _MOST_MODELS:
                known.clear()
        if identity:
            self._models[identity] = copy(pod)
        return pod

    def _signature(
        self, written: object, metadata: Metadata, status: PodStatus, patched: bool
    ) -> tuple[Manifest, PodSignature]:
        if not isinstance(written, dict):
            raise InputError("spec: this field is required, as a map")
        node_name = written.get("nodeName")
        if not isinstance(node_name, str | None):
            raise InputError(f"spec.nodeName: expected text, not {node_name!r}; put it in quotes")
        own = _own_parts(written)
        written = {name: value for name, value in written.items() if name != "nodeName" and name not in own}
        text, labels = self._text(written), tuple(sorted(metadata.labels.items()))
        variant = (text, labels, patched) if "atchLabelKeys" in text else text
        if variant not in self._admitted:
            checked = validate(PodSpec, written, "spec", self._note)
            if (kept := drop_disabled(written, self._features, self._note)) is not written:
                written, checked = kept, validate(PodSpec, kept, "spec")
            admitted = admission.admit_pod_spec(written, checked, metadata.labels, self._classes, patched=patched)
            self._admitted[variant] = admitted, validate(PodSpec, admitted, "spec")
            if checked.topology_spread_constraints and not self._features.merge_spread_label_keys:
                # The selector that counts has the pod's labels of the moment, and the stored one has none.
                admitted["topologySpreadConstraints"] = written["topologySpreadConstraints"]
        admitted, spec = self._with_own_parts(variant, own) if own else self._admitted[variant]
        held = {}
        if node_name and (status.container_statuses or status.resources) and self._features.pod_resize:
            held = resized(spec, status, pod_level=self._features.pod_level_resize)
        namespace = metadata.namespace or "default"
        size = (id(spec), repr(held))
        if size not in self._requests:
            requests, non_zero = pod_requests(spec, held), pod_requests(spec, held, non_zero=True)
            if spec.init_containers and not self._features.sidecars_add_to_load:
                non_zero = non_zero_requests_by_peak(spec, requests)
            self._requests[size] = spec, requests, non_zero, take_share(requests, non_zero)
        key = (namespace, labels, metadata.owner, size)
        if key not in self._signatures:
            self._signatures[key] = PodSignature(namespace, metadata.labels, metadata.owner, *self._requests[size])
        return admitted, self._signatures[key]

    def _with_own_parts(self, variant: Hashable, own: Manifest) -> tuple[Manifest, PodSpec]:
        """Not checking the rest again for each pod saves a fifth of a DaemonSet's rollout."""
        key = variant, repr(own)
        if key not in self._admitted:
            admitted, spec = self._admitted[variant]
            parts = validate(OwnParts, own, "spec", self._note)
            if not self._features.ephemeral_volumes:
                own = drop_disabled(own, self._features, self._note)
                parts = validate(OwnParts, own, "spec")
            checked = {name: getattr(parts, name) for name in own}
            checked |= {"containers": spec.containers, "tolerations": spec.tolerations}
            checked["topologySpreadConstraints"] = spec.topology_spread_constraints
            self._admitted[key] = admitted | own, validate(PodSpec, admitted | checked, "spec")
        return self._admitted[key]

    def _text(self, written: Manifest) -> str:
        """Pods with a label of their own can still share a spec."""
        identity = (*written, *map(id, written.values()))
        if identity not in self._texts:
            self._texts[identity] = sys.intern(json.dumps(written, default=str)), written
        return self._texts[identity][0]


def _own_parts(spec: Manifest) -> Manifest:
    """What a StatefulSet or a DaemonSet writes anew for each pod. Admission reads neither."""
    own = {"volumes": spec["volumes"]} if spec.get("volumes") else {}
    if isinstance(affinity := spec.get("affinity"), dict) and affinity.keys() == {"nodeAffinity"}:
        own["affinity"] = affinity
    return own


def _identity(manifest: Manifest) -> Hashable:
    """Equal for pods that share all but their own fields. None if those fields need a closer look."""
    metadata, spec, status = manifest["metadata"], manifest.get("spec"), manifest.get("status") or _NOTHING
    annotations = metadata.get("annotations") or _NOTHING
    if not (type(spec) is type(status) is type(annotations) is dict):
        return None
    node_name, started = spec.get("nodeName"), status.get("startTime")
    if not (
        _TEXT.issuperset(map(type, annotations.values()))
        and (node_name is None or type(node_name) is str)
        and (started is None or (type(started) is str and _UTC_TIME.fullmatch(started)))
    ):
        return None
    # Only shared specs are alike, but a name such as the namespace may be equal without being shared.
    rest = spec if node_name is None else {**spec, "nodeName": None}
    identity: list[object] = [not node_name, *rest, *map(id, rest.values())]
    for fields, own in (manifest, _SECTIONS), (metadata, OWN_METADATA), (status, OWN_STATUS):
        identity.append(None)
        for key, value in fields.items():
            if key not in own:
                identity += key, value if type(value) is str else id(value)
    return tuple(identity)


def _like(model: Pod, manifest: Manifest, uid: int, now: Nanoseconds) -> Pod:
    pod = _new_pod(
        manifest, model.admitted, model.signature, manifest["metadata"].get("annotations") or _NOTHING, uid, now
    )
    pod.terminating = model.terminating
    if status := manifest.get("status"):
        started = status.get("startTime")
        try:
            pod.started_ns = _before_time_zero(started and datetime.fromisoformat(started))
        except ValueError as error:
            raise InputError(f"status.startTime: {error}") from None
        pod.nominated_node_name, pod.failure = model.nominated_node_name, model.failure
        pod.preempted, pod.finished = model.preempted, model.finished
        pod.unready = model.unready
    return pod


def _new_pod(
    manifest: Manifest,
    spec: Manifest,
    signature: PodSignature,
    annotations: Mapping[str, str],
    uid: int,
    now: Nanoseconds,
) -> Pod:
    """``spec`` is the admitted one, which names no node."""
    name, node_name = manifest["metadata"]["name"], manifest["spec"].get("nodeName") or None
    try:
        runtime = nanoseconds(annotations[RUNTIME]) if RUNTIME in annotations else None
    except InputError as error:
        raise InputError(f"metadata.annotations.{RUNTIME}: {error}") from None
    if READY_AFTER in annotations:
        try:
            stated_startup(annotations[READY_AFTER])
        except InputError as error:
            raise InputError(f"metadata.annotations.{error}") from None
    key = f"{signature.namespace}/{name}"
    signature.pods += 1
    pod = Pod(uid, name, key, signature, signature.spec.priority, annotations, manifest, spec, now, runtime, node_name)
    if node_name and signature.gpu_milli:
        pod.gpu_device = annotations.get(GPU_DEVICE)
    return pod


def _set_status(pod: Pod, metadata: Metadata, status: PodStatus) -> None:
    scheduled, disrupted = status.condition("PodScheduled"), status.condition("DisruptionTarget")
    pod.started_ns = _before_time_zero(status.start_time)
    pod.nominated_node_name = status.nominated_node_name or None
    pod.terminating = metadata.deletion_timestamp is not None
    pod.preempted = disrupted is not None and disrupted.reason == "PreemptionByScheduler"
    pod.finished = status.phase in ("Succeeded", "Failed")
    if ready := status.condition("Ready"):
        pod.unready = pod.node_name is not None and ready.status != "True"
    else:
        pod.unready = pod.node_name is not None and "phase" in status.model_fields_set and status.phase != "Running"
    pod.failure = scheduled.message if scheduled and scheduled.status == "False" else None


def _before_time_zero(moment: datetime | None) -> Nanoseconds | None:
    return None if moment is None else (int(moment.timestamp()) - _FAR_FUTURE) * SECOND
