"""What ``kubectl apply`` makes of an object that exists already."""

import hashlib
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from workbench.model.errors import InputError
from workbench.model.kinds import Document, merge_patch, part, without
from workbench.model.patches import strategic_merge, three_way_merge
from workbench.model.schema import Manifest
from workbench.model.units import thousandths

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
ROLLED = ("DaemonSet", "Deployment", "StatefulSet")

_RESTARTED, _CHANGED = "kubectl.kubernetes.io/restartedAt", "workbench/applied"
# The API server or a controller fills in much of these, and a manifest that leaves that out does not remove it.
_FILLED_IN = ("Job", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "Service")
_IMMUTABLE = {
    "DaemonSet": ["spec.selector"],
    "Deployment": ["spec.selector"],
    "Job": ["spec.template", "spec.completionMode", "spec.podFailurePolicy", "spec.backoffLimitPerIndex"],
    "PersistentVolumeClaim": ["spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.selector"],
    "Pod": ["spec.containers", "spec.nodeSelector", "spec.affinity"],
    "PriorityClass": ["value", "preemptionPolicy"],
    "ReplicaSet": ["spec.selector"],
    "StatefulSet": ["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"],
    "StorageClass": ["provisioner", "reclaimPolicy", "volumeBindingMode"],
}
# What a field is if it is left out, and what the API server adds of its own.
_DEFAULTS: dict[str, object] = {
    **dict.fromkeys(["hostIPC", "hostNetwork", "hostPID", "privileged", "readOnly", "stdin", "tty"], False),
    "apiVersion": "v1",
    "completionMode": "NonIndexed",
    "defaultMode": 420,
    "divisor": "0",
    "dnsPolicy": "ClusterFirst",
    "failureThreshold": 3,
    "initialDelaySeconds": 0,
    "kind": "PersistentVolumeClaim",
    "path": "/",
    "periodSeconds": 10,
    "podManagementPolicy": "OrderedReady",
    "preemptionPolicy": "PreemptLowerPriority",
    "protocol": "TCP",
    "reclaimPolicy": "Delete",
    "schedulerName": "default-scheduler",
    "scheme": "HTTP",
    "successThreshold": 1,
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "timeoutSeconds": 1,
    "volumeBindingMode": "Immediate",
    "volumeMode": "Filesystem",
}
_ADDED = ("creationTimestamp", "serviceAccount", "status", _RESTARTED)
_STAND_IN = re.compile(r'WITHHELD(-\d+|", "value": "\d+)')


class Origin(NamedTuple):
    """What a workload's file said before its secrets were taken out. It is never saved."""

    template: str
    """A hash, which tells whether a release changes even an environment variable."""
    last_applied: Manifest | None = None
    """The spec, without its secrets."""
    last_template: str | None = None


class _WithOrigin(Document):
    __slots__ = ("origin",)
    origin: Origin | None


def with_origin(document: Document, origin: Origin | None) -> Document:
    noted = _WithOrigin(document)
    noted.source, noted.origin = document.source, origin
    return noted


def origin_of(manifest: object) -> Origin | None:
    return getattr(manifest, "origin", None)


def _plain(value: Any, parent: str = "") -> Any:
    """Alike for a manifest as it was written and as the API server gives it back."""
    if isinstance(value, list):
        return [_plain(each, parent) for each in value]
    if not isinstance(value, dict):
        return value
    if parent in ("requests", "limits"):
        with suppress(InputError):
            return {str(name): thousandths(amount) for name, amount in value.items() if amount is not None}
    defaults = _DEFAULTS | ({"restartPolicy": "Always"} if parent == "spec" else {})
    if isinstance(image := value.get("image"), str):
        floating = ":" not in image.rpartition("/")[2] or image.partition("@")[0].endswith(":latest")
        defaults["imagePullPolicy"] = "Always" if floating else "IfNotPresent"
    fields = {str(name): _plain(each, name) for name, each in value.items() if name not in _ADDED}
    return {name: each for name, each in fields.items() if each not in (None, "", {}, [], defaults.get(name))}


def _text(value: object) -> str:
    return json.dumps(_plain(value), sort_keys=True, default=str)


def _public_text(value: object) -> str:
    """Two readings number their secrets differently."""
    return _STAND_IN.sub("", _text(value))


def template_hash(manifest: Manifest) -> str:
    return hashlib.sha256(_text(part(manifest, "spec", "template")).encode()).hexdigest()


def applied(live: Manifest, wanted: Manifest, dumped: Origin | None) -> Manifest:
    """The object afterwards. A template that stays the same stays the very same, so that nothing rolls out.

    Where no record tells what was last applied, all of the live spec counts as applied, but for its ``replicas``.
    """
    kind, last = live["kind"], dumped and dumped.last_applied
    merged = strategic_merge(live, without(wanted, ["status"] * (kind != "Node")))
    if last and isinstance(wanted.get("spec"), dict):
        merged["spec"] = three_way_merge(part(live, "spec"), last, wanted["spec"])
    elif kind not in _FILLED_IN and isinstance(wanted.get("spec"), dict):
        scaled = {name: value for name, value in part(live, "spec").items() if name == "replicas"}
        merged["spec"] = merge_patch(
            scaled, wanted["spec"] | (scaled if wanted["spec"].get("replicas") is None else {})
        )
    _refuse_immutable(kind, live, merged)
    if kind in ("Job", "Pod"):
        fixed = ["template"] if kind == "Job" else list(part(merged, "spec"))
        merged["spec"] = without(part(merged, "spec"), fixed) | {k: v for k, v in live["spec"].items() if k in fixed}
    elif kind in ROLLED and part(merged, "spec", "template"):
        merged["spec"] = merged["spec"] | {"template": _template(live, wanted, merged, dumped)}
    return merged


def _template(live: Manifest, wanted: Manifest, merged: Manifest, dumped: Origin | None) -> object:
    before, after = live["spec"]["template"], merged["spec"]["template"]
    own = origin_of(wanted)
    new = own.template if own else template_hash(wanted)
    as_last_time = dumped and new == dumped.last_template and _public_text(before) == _public_text(after)
    if as_last_time or (dumped and new == dumped.template) or (not (own and dumped) and new == template_hash(live)):
        return before
    # The two may differ only in what was taken out of them.
    return merge_patch(after, {"metadata": {"annotations": {_CHANGED: "true"}}})


def _refuse_immutable(kind: str, live: Manifest, merged: Manifest) -> None:
    for path in _IMMUTABLE.get(kind, ()):
        *parents, name = path.split(".")
        before, after = (part(each, *parents).get(name) for each in (live, merged))
        if name == "containers" and isinstance(after, list):
            before, after = ([part(each, "resources") for each in side or ()] for side in (before, after))
        if _public_text({name: before}) != _public_text({name: after}):
            raise InputError(f"{path}: Kubernetes does not let this field change, so it would refuse the release")
