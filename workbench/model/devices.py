"""The objects of dynamic resource allocation, ``resource.k8s.io``."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, PlainValidator, StrictBool, StrictInt, ValidationInfo, model_validator

from workbench.model import cel, cel_library
from workbench.model.pod import Pod
from workbench.model.resource import Metadata, Object, Resource
from workbench.model.schema import Manifest, Model
from workbench.model.selectors import NodeSelector
from workbench.model.units import thousandths

KINDS = CLAIM, TEMPLATE, CLASS, SLICE = "ResourceClaim", "ResourceClaimTemplate", "DeviceClass", "ResourceSlice"
FINALIZER = "resource.kubernetes.io/delete-protection"
POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"
MOST_DEVICES, MOST_CONSUMERS = 32, 256
"""Of one claim."""
MOST_ALTERNATIVES = 8

DeviceId: TypeAlias = tuple[str, str, str]
"""Driver, pool and name."""


class Gated(Model):
    """It has fields of features that are off in 1.34, whose API server drops them."""

    gated: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _screen_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, dict):
            data = cls.from_v1beta1(data)
            for name in cls.gated.split():
                if data.pop(name, None) and info.context:
                    info.context(f"{name} in {cls.__name__} is ignored, as by 1.34 with its default feature gates")
        return super()._screen_keys(data, info)  # type: ignore[operator]

    @classmethod
    def from_v1beta1(cls, data: Manifest) -> Manifest:
        """A copy, in the form of v1."""
        return dict(data)


def _unique(what: str, names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"two {what} have the name {name!r}")
        seen.add(name)


def _compiles(expression: str) -> str:
    cel.compiled(expression)
    return expression


def _is_version(text: str) -> str:
    cel_library.semver(text)
    return text


def _quantity_text(value: object) -> str:
    thousandths(value)
    return str(value).strip()


# What there is.


class Attribute(Model):
    whole: Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | None = Field(default=None, alias="int")
    truth: StrictBool | None = Field(default=None, alias="bool")
    string: str | None = None
    version: Annotated[str, AfterValidator(_is_version)] | None = None

    @model_validator(mode="after")
    def _one_value(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("an attribute has exactly one of int, bool, string and version")
        return self

    @property
    def typed_value(self) -> tuple[str, Any]:
        (kind,) = self.model_fields_set
        return kind, getattr(self, kind)


class Capacity(Gated):
    gated = "requestPolicy"
    value: Annotated[str, PlainValidator(_quantity_text)]


class Device(Gated):
    gated = """allNodes allowMultipleAllocations bindingConditions bindingFailureConditions bindsToNode
        consumesCounters nodeName nodeSelector taints"""
    name: str
    attributes: Mapping[str, Attribute] = {}
    capacity: Mapping[str, Capacity] = {}

    @classmethod
    def from_v1beta1(cls, data: Manifest) -> Manifest:
        rest = dict(data)
        return rest.pop("basic") | rest if isinstance(data.get("basic"), dict) else rest

    def traits(self, driver: str) -> cel.Traits:
        def qualified(values: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
            return tuple((name if "/" in name else f"{driver}/{name}", value) for name, value in values.items())

        attributes = qualified({name: each.typed_value for name, each in self.attributes.items()})
        return cel.Traits(driver, attributes, qualified({name: each.value for name, each in self.capacity.items()}))


class Pool(Model):
    name: str
    generation: StrictInt = Field(default=0, ge=0)
    resource_slice_count: StrictInt = Field(ge=1)


class SliceSpec(Gated):
    gated = "perDeviceNodeSelection sharedCounters"
    driver: str
    pool: Pool
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: StrictBool = False
    devices: tuple[Device, ...] = Field(default=(), max_length=128)

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if bool(self.node_name) + bool(self.node_selector) + self.all_nodes > 1:
            raise ValueError("a slice has only one of nodeName, nodeSelector and allNodes")
        if self.node_selector and len(self.node_selector.node_selector_terms) != 1:
            raise ValueError("the nodeSelector of a slice has exactly one term")
        _unique("devices", (each.name for each in self.devices))
        return self

    @cached_property
    def traits(self) -> dict[DeviceId, cel.Traits]:
        return {(self.driver, self.pool.name, each.name): each.traits(self.driver) for each in self.devices}


class ResourceSlice(Object):
    spec: SliceSpec

    @model_validator(mode="before")
    @classmethod
    def _says_where(cls, data: Any) -> Any:
        places = "nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"
        if isinstance(spec := data.get("spec"), dict) and not any(map(spec.get, places)):
            raise ValueError("spec: a slice needs one of nodeName, nodeSelector and allNodes")
        return data


def is_gpu(driver: str) -> bool:
    """Whether a driver's devices are GPUs, as those of ``gpu.nvidia.com`` are."""
    return driver.startswith("gpu.")


def newest(slices: Iterable[SliceSpec]) -> list[list[SliceSpec]]:
    """For each pool, by driver and name, the slices of its latest generation."""
    pools: dict[tuple[str, str], dict[int, list[SliceSpec]]] = {}
    for each in slices:
        pools.setdefault((each.driver, each.pool.name), {}).setdefault(each.pool.generation, []).append(each)
    return [generations[max(generations)] for _, generations in sorted(pools.items())]


# What is asked for.


class Expression(Model):
    expression: Annotated[str, AfterValidator(_compiles)]


class Selector(Model):
    cel: Expression


class ClassSpec(Gated):
    ignored = "config"
    gated = "extendedResourceName"
    selectors: tuple[Selector, ...] = Field(default=(), max_length=32)


class DeviceClass(Object):
    spec: ClassSpec = Field(default_factory=ClassSpec)


class ExactRequest(Gated):
    gated = "capacity tolerations"
    device_class_name: str = Field(min_length=1)
    selectors: tuple[Selector, ...] = Field(default=(), max_length=32)
    allocation_mode: Literal["ExactCount", "All", ""] = "ExactCount"
    count: StrictInt = Field(default=0, ge=0)
    """0 stands for 1."""
    admin_access: StrictBool = False

    @model_validator(mode="after")
    def _count_suits_mode(self) -> Self:
        if self.count and self.allocation_mode == "All":
            raise ValueError("allocationMode All takes no count")
        return self


class SubRequest(ExactRequest):
    name: str


class Request(Gated):
    name: str
    exactly: ExactRequest | None = None
    first_available: tuple[SubRequest, ...] = Field(default=(), max_length=MOST_ALTERNATIVES)

    @classmethod
    def from_v1beta1(cls, data: Manifest) -> Manifest:
        if not data.get("deviceClassName") or "exactly" in data:
            return dict(data)
        return {"name": data.get("name"), "exactly": {key: value for key, value in data.items() if key != "name"}}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.exactly) == bool(self.first_available):
            raise ValueError("a request has exactly one of exactly and firstAvailable")
        _unique("alternatives", (each.name for each in self.first_available))
        return self

    @cached_property
    def alternatives(self) -> dict[str, ExactRequest]:
        """By the name that an allocation gives each, the preferred first."""
        if self.exactly:
            return {self.name: self.exactly}
        return {f"{self.name}/{each.name}": each for each in self.first_available}


class Constraint(Gated):
    gated = "distinctAttribute"
    requests: tuple[str, ...] = ()
    match_attribute: str = Field(default="", pattern="^$|./.")

    def covers(self, alternative: str) -> bool:
        named = not self.requests or alternative in self.requests or alternative.partition("/")[0] in self.requests
        return named and bool(self.match_attribute)


class Demands(Model):
    ignored = "config"
    requests: tuple[Request, ...] = Field(default=(), max_length=32)
    constraints: tuple[Constraint, ...] = Field(default=(), max_length=32)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        _unique("requests", (each.name for each in self.requests))
        known = {name for each in self.requests for name in (each.name, *each.alternatives)}
        for name in (name for each in self.constraints for name in each.requests if name not in known):
            raise ValueError(f"a constraint names the request {name!r}, and there is none")
        return self

    def most_by_class(self) -> Counter[str]:
        """How many devices of each class it could get, whichever alternatives are taken."""
        total: Counter[str] = Counter()
        for request in self.requests:
            most: Counter[str] = Counter()
            for each in request.alternatives.values():
                count = MOST_DEVICES if each.allocation_mode == "All" else each.count or 1
                most |= Counter({each.device_class_name: count})
            total += most
        return total

    @cached_property
    def identity(self) -> str:
        """Equal for claims that ask for the same."""
        return self.model_dump_json()


class ClaimSpec(Model):
    devices: Demands = Field(default_factory=Demands)


class TemplateSpec(Model):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: ClaimSpec


class ResourceClaimTemplate(Object):
    spec: TemplateSpec


# What was given.


class Result(Gated):
    ignored = "bindingConditions bindingFailureConditions shareID tolerations"
    gated = "consumedCapacity"
    request: str
    driver: str
    pool: str
    device: str
    admin_access: StrictBool = False


class Results(Model):
    ignored = "config"
    results: tuple[Result, ...] = ()


class Allocation(Model):
    ignored = "allocationTimestamp"
    devices: Results = Field(default_factory=Results)
    node_selector: NodeSelector | None = None

    @cached_property
    def taken(self) -> tuple[DeviceId, ...]:
        """A device with admin access stays free for others."""
        return tuple((each.driver, each.pool, each.device) for each in self.devices.results if not each.admin_access)


class Consumer(Model):
    api_group: str = ""
    resource: str = "pods"
    name: str
    uid: str = ""

    @property
    def is_a_pod(self) -> bool:
        return self.resource == "pods" and not self.api_group

    def is_pod(self, pod: Pod) -> bool:
        return self.is_a_pod and _is_pod(self.name, self.uid, pod)


class ClaimStatus(Model):
    ignored = "devices"
    allocation: Allocation | None = None
    reserved_for: tuple[Consumer, ...] = ()


class ResourceClaim(Object):
    spec: ClaimSpec = Field(default_factory=ClaimSpec)
    status: ClaimStatus = Field(default_factory=ClaimStatus)


# Pods and their claims.


def uid_of(pod: Pod) -> str:
    """Empty unless its manifest has one. Its name alone then stands for the pod."""
    return str(pod.written["metadata"].get("uid") or "")


def _is_pod(name: str, uid: str, pod: Pod) -> bool:
    return name == pod.name and (not uid or uid_of(pod) in ("", uid))


def was_made_for(claim: Resource, pod: Pod) -> bool:
    owners = claim.metadata.owner_references
    return any(each.controller and each.kind == "Pod" and _is_pod(each.name, each.uid, pod) for each in owners)


def generated_claims(pod: Pod) -> dict[str, str | None]:
    """By its name in the spec, the claim that was made from each template. None means that none is needed."""
    statuses = (pod.written.get("status") or {}).get("resourceClaimStatuses") or ()
    return {each["name"]: each.get("resourceClaimName") for each in statuses}


def claim_names(pod: Pod) -> list[str]:
    """Those that are known so far."""
    generated = generated_claims(pod)
    return [name for each in pod.spec.resource_claims if (name := each.resource_claim_name or generated.get(each.name))]


def reservation(claim: Resource, pod: Pod) -> Manifest:
    """The merge patch that adds a pod to a claim's consumers."""
    consumer = {"resource": "pods", "name": pod.name, "uid": uid_of(pod)}
    return {"status": {"reservedFor": [*(claim.status.get("reservedFor") or ()), consumer]}}


def keeping(claim: Resource, stays: Callable[[Consumer], bool]) -> Manifest:
    """The merge patch that removes a claim's other consumers."""
    consumers = zip(claim.status.get("reservedFor") or (), claim.typed.status.reserved_for, strict=True)
    return {"status": {"reservedFor": [written for written, consumer in consumers if stays(consumer)] or None}}


def finalizers(claim: Resource) -> list[str]:
    return list(claim.manifest["metadata"].get("finalizers") or ())


DEALLOCATION: Manifest = {"status": {"allocation": None, "reservedFor": None, "devices": None}}
