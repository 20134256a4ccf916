"""What an object costs under a ResourceQuota, and whether the quota covers it. Upstream: pkg/quota/v1/evaluator."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from workbench.model import devices
from workbench.model.errors import InputError, suggest
from workbench.model.pod import Pod
from workbench.model.podspec import PodSpec
from workbench.model.requests import pod_amounts
from workbench.model.resource import Object, Resource
from workbench.model.schema import Model, Quantities
from workbench.model.storage import CLAIM

ONE = 1000
"""Amounts are in thousandths, and so are counts."""
POD_COUNT = "count/pods"

Scope: TypeAlias = Literal[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
]

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_COUNTED = "configmaps persistentvolumeclaims pods replicationcontrollers resourcequotas secrets services"
_STANDARD = [
    *(side + name for side in ("", "requests.", "limits.") for name in _COMPUTE),
    *_COUNTED.split(),
    *("requests.storage", "services.loadbalancers", "services.nodeports"),
]


class ScopeRequirement(Model):
    scope_name: Scope
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _operator_suits(self) -> Self:
        if self.operator != "Exists" and not self.scope_name.endswith("Class"):
            raise ValueError(f"the scope {self.scope_name} takes only the operator Exists")
        if bool(self.values) != self.operator.endswith("In"):
            raise ValueError(f"operator {self.operator} {'takes no' if self.values else 'needs'} values")
        return self

    def matches(self, scopes: Mapping[str, str]) -> bool:
        value = scopes.get(self.scope_name)
        found = value in self.values if self.values else value is not None
        return found == (self.operator in ("In", "Exists"))


class ScopeSelector(Model):
    match_expressions: tuple[ScopeRequirement, ...] = ()


class QuotaSpec(Model):
    hard: Quantities = {}
    scopes: tuple[Scope, ...] = ()
    scope_selector: ScopeSelector = Field(default_factory=ScopeSelector)

    @field_validator("hard")
    @classmethod
    def _names_are_known(cls, hard: Mapping[str, int]) -> Mapping[str, int]:
        for name in hard:
            if not ("/" in name or name in _STANDARD or name.startswith(("hugepages-", "requests.hugepages-"))):
                raise InputError(f"{name!r} is not a resource that a quota can limit{suggest(name, _STANDARD)}")
        return hard

    @cached_property
    def _requirements(self) -> list[ScopeRequirement]:
        plain = (ScopeRequirement.model_validate({"scopeName": each, "operator": "Exists"}) for each in self.scopes)
        return [*plain, *self.scope_selector.match_expressions]

    def covers(self, thing: Pod | Resource) -> bool:
        if not self._requirements:
            return True
        on_claims = {each.scope_name == "VolumeAttributesClass" for each in self._requirements}
        if isinstance(thing, Pod):
            scopes = _pod_scopes(thing.spec)
        elif thing.kind == CLAIM:
            name = thing.typed.spec.volume_attributes_class_name
            scopes = {"VolumeAttributesClass": name} if name else {}
        else:
            return False
        return on_claims == {isinstance(thing, Resource)} and all(each.matches(scopes) for each in self._requirements)

    def unspecified(self, pod: Pod) -> Iterator[str]:
        """A quota on cpu or memory makes each container name it, unless the pod has resources as a whole."""
        spec = pod.spec
        if spec.resources.requests or spec.resources.limits or not self.covers(pod):
            return
        for entry in sorted(self.hard):
            side, _, name = entry.rpartition(".")
            if name in ("cpu", "memory") and "/" not in entry:
                containers = (*spec.containers, *spec.init_containers)
                if lacking := [
                    each.name for each in containers if name not in getattr(each.resources, side or "requests")
                ]:
                    yield f"{entry} for: {','.join(sorted(lacking))}"


class ResourceQuota(Object):
    ignored = "status"
    spec: QuotaSpec = Field(default_factory=QuotaSpec)


def _pod_scopes(spec: PodSpec) -> dict[str, str]:
    """The scopes that a pod is in, with the name of its class for the one that has a value."""
    resources = [spec.resources, *(each.resources for each in (*spec.containers, *spec.init_containers))]
    asks = any(side.get(name) for each in resources for side in (each.requests, each.limits) for name in _COMPUTE[:2])
    scopes = {
        "NotBestEffort" if asks else "BestEffort": "",
        "NotTerminating" if spec.active_deadline_seconds is None else "Terminating": "",
    }
    if spec.priority_class_name:
        scopes["PriorityClass"] = spec.priority_class_name
    for rules in spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity:
        terms = (*rules.required, *(each.pod_affinity_term for each in rules.preferred))
        if any(term.namespaces or term.namespace_selector is not None for term in terms):
            scopes["CrossNamespacePodAffinity"] = ""
    return scopes


def usage(thing: Pod | Resource) -> Counter[str]:
    """By the names that a quota's ``hard`` has."""
    if isinstance(thing, Pod):
        return Counter({POD_COUNT: ONE}) if thing.finished else _pod_usage(thing.spec)
    kind, _, group = thing.kind.lower().partition(".")
    group = group or str(thing.manifest.get("apiVersion") or "").rpartition("/")[0]
    plural = re.sub("(?<![aeiou])y$", "ie", kind) + ("es" if kind.endswith(("s", "x", "ch", "sh")) else "s")
    used = Counter({f"count/{plural}.{group}" if group else f"count/{plural}": ONE})
    if not group:
        used[plural] = ONE
    if thing.kind == CLAIM:
        for prefix in "", f"{thing.typed.class_name}.storageclass.storage.k8s.io/":
            used[f"{prefix}persistentvolumeclaims"] = ONE
            used[f"{prefix}requests.storage"] = thing.typed.size
    elif thing.kind == devices.CLAIM:
        for name, most in thing.typed.spec.devices.most_by_class().items():
            used[f"{name}.deviceclass.resource.k8s.io/devices"] = ONE * most
    elif thing.kind == "Service" and thing.spec.get("type") in ("LoadBalancer", "NodePort"):
        used["services.loadbalancers"] = ONE * (thing.spec["type"] == "LoadBalancer")
        ports = thing.typed.spec.ports
        every = thing.spec.get("allocateLoadBalancerNodePorts") is not False
        used["services.nodeports"] = ONE * sum(every or "nodePort" in port for port in ports)
    return used


def _pod_usage(spec: PodSpec) -> Counter[str]:
    used = Counter({POD_COUNT: ONE, "pods": ONE})
    for name, amount in (pod_amounts(spec, "requests") + Counter(spec.overhead)).items():
        used[f"requests.{name}"] = amount
        if "/" not in name:
            used[name] = amount
    for name, amount in pod_amounts(spec, "limits").items():
        if name in _COMPUTE:
            used[f"limits.{name}"] = amount + spec.overhead.get(name, 0)
    return used
