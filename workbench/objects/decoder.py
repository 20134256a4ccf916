"""From manifests to typed objects, with the work done once for each shape of pod."""

import json
from collections.abc import Hashable, Mapping
from datetime import datetime
from typing import Any, TypeAlias, cast

from workbench.objects import admission
from workbench.objects.errors import InputError
from workbench.objects.kinds import SCHEMAS, UNMODELLED, key_of, merge_patch
from workbench.objects.node import Node, NodeSpec, NodeStatus
from workbench.objects.pod import RUNTIME, Pod, Shape
from workbench.objects.podspec import PodSpec, PodStatus
from workbench.objects.requests import pod_requests, resized
from workbench.objects.resource import Metadata, Object, Resource
from workbench.objects.schema import Manifest, Note, validate
from workbench.objects.units import SECOND, Nanoseconds, nanoseconds, scheduler_units

AnyObject: TypeAlias = Pod | Node | Resource

# Timestamps in a manifest only order pods. Counting from a far future keeps them all before time 0.
_FAR_FUTURE = 2**33
_PLAIN_METADATA = frozenset(["name", "namespace", "labels", "annotations", "ownerReferences"])
_PLAIN_POD = frozenset(["apiVersion", "kind", "metadata", "spec"])
_NOTHING: Mapping[str, Any] = {}


class Envelope(Object):
    ignored = "spec status"


class Decoder:
    """Validates manifests, gives them the API server's defaults, and interns the shapes of pods."""

    def __init__(self, note: Note | None = None) -> None:
        self._note = note
        self._classes: dict[str, dict[str, Resource]] = {"PriorityClass": {}, "RuntimeClass": {}, "StorageClass": {}}
        self._admitted: dict[Hashable, tuple[Manifest, PodSpec]] = {}
        self._shapes: dict[Hashable, Shape] = {}
        # Generated pods share their parts. Each entry keeps those alive, so that their ids stay theirs.
        self._by_identity: dict[Hashable, tuple[Manifest, Shape, object]] = {}

    def remember(self, resource: Resource, *, exists: bool = True) -> None:
        """Tell admission of an object that came, changed or went."""
        if (known := self._classes.get(resource.kind)) is None:
            return
        if exists:
            known[resource.name] = resource
        else:
            known.pop(resource.name, None)
        self._admitted.clear()
        self._by_identity.clear()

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
        return Node(
            name=metadata.name,
            labels=metadata.labels,
            annotations=metadata.annotations,
            taints=spec.taints,
            unschedulable=spec.unschedulable,
            allocatable={name: scheduler_units(name, amount) for name, amount in amounts.items()},
            conditions={each.type: each.status for each in status.conditions},
            images={name: image.size_bytes for image in status.images for name in image.names},
            manifest=self._with_defaults(manifest),
        )

    def resource(self, manifest: Manifest) -> Resource:
        kind, namespace, name = key_of(manifest)
        validate(Metadata, manifest["metadata"], "metadata", self._note)
        if schema := SCHEMAS.get(kind):
            validate(schema, manifest, note=self._note)
        if self._note and kind in UNMODELLED:
            self._note(f"{kind}: {UNMODELLED[kind]}")
        manifest = self._with_defaults(manifest)
        typed = validate(schema, manifest) if schema else None
        return Resource(kind, namespace, name, validate(Metadata, manifest["metadata"]), manifest, typed)

    def _with_defaults(self, manifest: Manifest) -> Manifest:
        return cast(Manifest, merge_patch(manifest, admission.defaults(manifest, self._classes)))

    def pod(self, manifest: Manifest, uid: int = 0, now: Nanoseconds = 0) -> Pod:
        meta, written = manifest["metadata"], manifest.get("spec")
        parts = (written, meta.get("labels"), meta.get("ownerReferences"))
        identity = (meta.get("namespace"), id(parts[0]), id(parts[1]), id(parts[2]))
        annotations = meta.get("annotations") or _NOTHING
        plain = _PLAIN_POD.issuperset(manifest) and _PLAIN_METADATA.issuperset(meta)
        if plain and identity in self._by_identity and _all_text(annotations):
            spec, shape, _ = self._by_identity[identity]
            return _new_pod({**manifest, "spec": spec}, shape, annotations, uid, now)
        metadata = validate(Envelope, manifest, note=self._note).metadata
        status = validate(PodStatus, manifest.get("status") or {}, "status", self._note)
        spec, shape = self._shape(written, metadata, status)
        if plain:
            self._by_identity[identity] = spec, shape, parts
        pod = _new_pod({**manifest, "spec": spec}, shape, metadata.annotations, uid, now)
        scheduled, disrupted = status.condition("PodScheduled"), status.condition("DisruptionTarget")
        pod.started_ns = _before_time_zero(status.start_time)
        pod.nominated_node_name = status.nominated_node_name or None
        pod.terminating = metadata.deletion_timestamp is not None
        pod.preempted = disrupted is not None and disrupted.reason == "PreemptionByScheduler"
        pod.finished = status.phase in ("Succeeded", "Failed")
        pod.failure = scheduled.message if scheduled and scheduled.status == "False" else None
        return pod

    def _shape(self, written: object, metadata: Metadata, status: PodStatus) -> tuple[Manifest, Shape]:
        if not isinstance(written, dict):
            raise InputError("spec: this field is required, as a map")
        node_name = written.get("nodeName")
        if not isinstance(node_name, str | None):
            raise InputError(f"spec.nodeName: expected text, not {node_name!r}; put it in quotes")
        written = {name: value for name, value in written.items() if name != "nodeName"}
        text, labels = json.dumps(written, default=str), tuple(sorted(metadata.labels.items()))
        variant = (text, labels) if "atchLabelKeys" in text else text
        if variant not in self._admitted:
            checked = validate(PodSpec, written, "spec", self._note)
            admitted = admission.admit_pod_spec(written, checked, metadata.labels, self._classes)
            self._admitted[variant] = admitted, validate(PodSpec, admitted, "spec")
        admitted, spec = self._admitted[variant]
        if self._note and spec.resource_claims:
            self._note("spec.resourceClaims: dynamic resource allocation is not modelled")
        held = resized(spec, status) if node_name and status.container_statuses else {}
        namespace = metadata.namespace or "default"
        key = (namespace, labels, metadata.owner, id(spec), repr(held))
        if key not in self._shapes:
            requests = pod_requests(spec, held), pod_requests(spec, held, non_zero=True)
            self._shapes[key] = Shape(namespace, metadata.labels, metadata.owner, spec, *requests)
        return {**admitted, "nodeName": node_name} if node_name else admitted, self._shapes[key]


def _all_text(annotations: object) -> bool:
    return isinstance(annotations, dict) and all(type(value) is str for value in annotations.values())


def _new_pod(manifest: Manifest, shape: Shape, annotations: Mapping[str, str], uid: int, now: Nanoseconds) -> Pod:
    name = manifest["metadata"]["name"]
    try:
        runtime = nanoseconds(annotations[RUNTIME]) if RUNTIME in annotations else None
    except InputError as error:
        raise InputError(f"metadata.annotations.{RUNTIME}: {error}") from None
    key, node_name = f"{shape.namespace}/{name}", manifest["spec"].get("nodeName")
    return Pod(uid, name, key, shape, shape.spec.priority, annotations, manifest, now, runtime, node_name)


def _before_time_zero(moment: datetime | None) -> Nanoseconds | None:
    return None if moment is None else (int(moment.timestamp()) - _FAR_FUTURE) * SECOND
