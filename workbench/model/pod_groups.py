"""The PodGroup of Kubernetes 1.37."""

from collections.abc import Mapping
from typing import Any, Final, Self

from pydantic import Field, StrictInt, model_validator

from workbench.model.errors import InputError
from workbench.model.resource import Object
from workbench.model.schema import Int32, Manifest, Model, Note, validate

POD_GROUP: Final = "PodGroup"
_API = "scheduling.k8s.io"
_VERSIONS = (f"{_API}/v1beta1", f"{_API}/v1alpha3")
IGNORED = "PodGroups are ignored, and their pods go one by one; they need 1.37 with the gate GenericWorkload=true"
_GATED_FIELDS = {
    "schedulingConstraints": "TopologyAwareWorkloadScheduling",
    "parentCompositePodGroupName": "CompositePodGroup",
    "preemptionPolicy": "PodGroupPreemptionPolicy",
    "resourceClaims": "DRAWorkloadResourceClaims",
}


class Union(Model):
    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"expected exactly one of {' and '.join(type(self).model_fields)}")
        return self


class Gang(Model):
    min_count: StrictInt = Field(ge=1, lt=2**31)


class SchedulingPolicy(Union):
    basic: Mapping[str, Any] | None = None
    gang: Gang | None = None


class DisruptionMode(Union):
    single: Mapping[str, Any] | None = None
    all: Mapping[str, Any] | None = None


class PodGroupSpec(Model):
    ignored = " ".join(["workloadRef", *_GATED_FIELDS])
    scheduling_policy: SchedulingPolicy
    disruption_mode: DisruptionMode = DisruptionMode.model_construct(single={})
    priority: Int32 = 0
    priority_class_name: str = ""


class PodGroup(Object):
    ignored = "status"
    spec: PodGroupSpec


def is_pod_group(manifest: Manifest) -> bool:
    """Coscheduling and Volcano have a kind of this name too. Without an ``apiVersion``, a telling field will do."""
    if manifest["kind"] != POD_GROUP:
        return False
    version, spec = manifest.get("apiVersion"), manifest.get("spec")
    return str(version).startswith(f"{_API}/") if version else isinstance(spec, dict) and "schedulingPolicy" in spec


def check(manifest: Manifest, note: Note | None) -> PodGroup:
    """A field whose own gate is off is dropped. In a dump it shows that the gate was on, which we cannot follow."""
    if (version := manifest.get("apiVersion")) and version not in _VERSIONS:
        raise InputError(f"apiVersion: 1.37 serves a PodGroup as {' or '.join(_VERSIONS)}, and not as {version}")
    group = validate(PodGroup, manifest, note=note)
    for field, gate in _GATED_FIELDS.items():
        if manifest["spec"].get(field) in (None, {}, [], "PreemptLowerPriority"):
            continue
        if group.metadata.uid:
            raise InputError(f"spec.{field}: the gate {gate} is not modelled; remove the field to run without it")
        if note:
            note(f"a PodGroup's spec.{field} is left out, since the gate {gate} is off")
    return group


def check_update(old: PodGroup, new: object) -> None:
    def fixed(spec: PodGroupSpec) -> object:
        return spec.scheduling_policy.gang is None, spec.disruption_mode.all, spec.priority, spec.priority_class_name

    if not isinstance(new, PodGroup) or fixed(old.spec) != fixed(new.spec):
        raise InputError("spec: of a PodGroup, Kubernetes lets only schedulingPolicy.gang.minCount change")
