"""What the API server fills in when an object is created."""

import json
from collections.abc import Mapping
from math import inf
from typing import TypeAlias

from workbench.model.errors import Forbidden, MissingClass, suggest
from workbench.model.features import affinity_terms
from workbench.model.kinds import merge_patch, part
from workbench.model.pod_groups import is_pod_group
from workbench.model.podspec import PodSpec
from workbench.model.requests import combined
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.storage import BETA_CLASS
from workbench.model.units import SECOND, Nanoseconds

Classes: TypeAlias = Mapping[str, Mapping[str, Resource]]
"""The priority, runtime and storage classes that exist, by kind and name."""

SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


def admit_pod_spec(
    written: Manifest, checked: PodSpec, labels: Mapping[str, str], classes: Classes, *, patched: bool = False
) -> Manifest:
    """The spec with its defaults. ``checked`` is the same spec, already validated."""
    spec: Manifest = json.loads(json.dumps(written, default=str))  # a deep copy, and several times quicker
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        _default_container(container, checked.host_network)
    _default_pod_requests(spec, checked)
    # A spec that has a priority has been through an API server, and its classes may not have come along.
    if spec.get("priority") is None:
        _resolve_priority(spec, classes["PriorityClass"])
        _apply_runtime_class(spec, classes["RuntimeClass"])
    elif checked.runtime_class_name in classes["RuntimeClass"]:
        _apply_runtime_class(spec, classes["RuntimeClass"])
    _tolerate_node_trouble(spec)
    # An affinity term keeps the labels that its pod was created with. Spread follows later ones too.
    for term in (*(spec.get("topologySpreadConstraints") or ()), *(() if patched else affinity_terms(spec))):
        _merge_label_keys(term, labels)
    spec["schedulerName"] = spec.get("schedulerName") or "default-scheduler"
    return spec


def _default_container(container: Manifest, host_network: bool) -> None:
    resources = container.get("resources") or {}
    if resources.get("limits"):
        resources["requests"] = merge_patch(resources["limits"], _set(resources.get("requests")))
    for port in container.get("ports") or ():
        if host_network and not port.get("hostPort"):
            port["hostPort"] = port["containerPort"]


def _set(amounts: Manifest | None) -> Manifest:
    return {name: amount for name, amount in (amounts or {}).items() if amount is not None}


def _default_pod_requests(spec: Manifest, checked: PodSpec) -> None:
    if not checked.resources.limits:
        return
    asked = combined(checked, lambda container: {**container.resources.limits, **container.resources.requests})
    amounts = {**checked.resources.limits, **{name: asked[name] for name in ("cpu", "memory") if name in asked}}
    defaults = {name: f"{amount}m" for name, amount in amounts.items()}
    spec["resources"]["requests"] = defaults | _set(spec["resources"].get("requests"))


def _resolve_priority(spec: Manifest, known: Mapping[str, Resource]) -> None:
    name = spec.get("priorityClassName")
    if name in SYSTEM_PRIORITIES:
        spec["priority"] = SYSTEM_PRIORITIES[name]
        return
    if name and name not in known:
        hint = suggest(name, [*known, *SYSTEM_PRIORITIES]) or "; add it to the input"
        raise MissingClass(f"spec.priorityClassName: there is no PriorityClass {name!r}{hint}")
    defaults = (each.typed for each in known.values() if each.typed.global_default)
    chosen = known[name].typed if name else min(defaults, key=lambda each: each.value, default=None)
    spec["priority"] = chosen.value if chosen else 0
    if chosen:
        spec["priorityClassName"] = chosen.metadata.name
        spec["preemptionPolicy"] = spec.get("preemptionPolicy") or chosen.preemption_policy


def _apply_runtime_class(spec: Manifest, known: Mapping[str, Resource]) -> None:
    name = spec.get("runtimeClassName")
    # Only admission may write an overhead, so a pod that has one has met its class.
    if not name or (name not in known and spec.get("overhead")):
        return
    if name not in known:
        hint = suggest(name, known) or "; add it to the input"
        raise MissingClass(f"spec.runtimeClassName: there is no RuntimeClass {name!r}{hint}")
    manifest = known[name].manifest
    if fixed := (manifest.get("overhead") or {}).get("podFixed"):
        spec["overhead"] = fixed
    scheduling = manifest.get("scheduling") or {}
    if selector := scheduling.get("nodeSelector"):
        spec["nodeSelector"] = merged_selector(spec, selector, f"RuntimeClass {name}")
    own = spec.get("tolerations") or []
    spec["tolerations"] = own + [each for each in scheduling.get("tolerations") or () if each not in own]


def merged_selector(spec: Manifest, selector: Mapping[str, str], whose: str) -> Manifest:
    own = spec.get("nodeSelector") or {}
    for label, value in selector.items():
        if own.get(label, value) != value:
            raise Forbidden(f"spec.nodeSelector: {label}={own[label]} conflicts with {label}={value} of {whose}")
    return {**own, **selector}


def was_admitted(pod: Manifest) -> bool:
    """Whether it has been through an API server, as a dump's pods have."""
    metadata = pod["metadata"]
    return bool(metadata.get("uid") or metadata.get("creationTimestamp") or part(pod, "status").get("phase"))


def _tolerate_node_trouble(spec: Manifest) -> None:
    own = spec.get("tolerations") or []
    keys = {each.get("key") or "" for each in own if each.get("effect") in (None, "", "NoExecute")}
    spec["tolerations"] = own + [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        if not keys & {key, ""}
    ]


def _merge_label_keys(term: Manifest, labels: Mapping[str, str]) -> None:
    if (selector := term.get("labelSelector")) is None:
        return
    own = selector.get("matchExpressions") or []
    added = [
        {"key": key, "operator": operator, "values": [labels[key]]}
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field) or ()
        if key in labels
    ]
    selector["matchExpressions"] = own + [each for each in added if each not in own]


def defaults(manifest: Manifest, classes: Classes, born: Mapping[str, Nanoseconds]) -> Manifest:
    """A merge patch with the defaults of an object other than a pod. ``born`` is when each StorageClass came."""
    spec, status = manifest.get("spec") or {}, manifest.get("status") or {}
    match manifest["kind"]:
        case "Node" if status.get("allocatable") is None:
            return {"status": {"allocatable": status.get("capacity") or {}}}
        case "Job" if spec.get("parallelism") is None:
            completions = 1 if spec.get("completions") is None else spec["completions"]
            return {"spec": {"parallelism": 1, "completions": completions}}
        case "PodGroup" if is_pod_group(manifest) and isinstance(spec, dict) and spec.get("priority") is None:
            resolved = {"priorityClassName": spec.get("priorityClassName")}
            _resolve_priority(resolved, classes["PriorityClass"])
            return {"spec": {name: resolved[name] for name in ("priority", "priorityClassName")}}
        case "Namespace":
            return {"metadata": {"labels": {"kubernetes.io/metadata.name": manifest["metadata"]["name"]}}}
        case "PersistentVolumeClaim" if spec.get("storageClassName") is None:
            if BETA_CLASS in part(manifest, "metadata", "annotations"):
                return {}
            marked = [
                each
                for _, each in sorted(classes["StorageClass"].items())
                if any(each.annotations.get(mark) == "true" for mark in _DEFAULT_CLASS)
            ]
            newest = max(marked, key=lambda each: (born[each.name] // SECOND, _stamp(each)), default=None)
            return {"spec": {"storageClassName": newest.name}} if newest else {}
    return {}


def _stamp(resource: Resource) -> float:
    """An object that a user wrote has none, and is newer than any that was dumped."""
    created = resource.metadata.creation_timestamp
    return created.timestamp() if created else inf
