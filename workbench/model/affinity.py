"""Where a pod wants to be: node affinity, pod affinity and spread constraints."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, StrictInt

from workbench.model.schema import Model
from workbench.model.selectors import LabelSelector, NodeSelector, NodeSelectorTerm

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
Weight: TypeAlias = Annotated[StrictInt, Field(ge=1, le=100)]
Positive: TypeAlias = Annotated[StrictInt, Field(ge=1, lt=2**31)]


class PreferredNodeTerm(Model):
    weight: Weight
    preference: NodeSelectorTerm = Field(default_factory=NodeSelectorTerm)


class NodeAffinity(Model):
    required: NodeSelector | None = Field(default=None, alias=REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = Field(default=(), alias=PREFERRED)


class PodAffinityTerm(Model):
    topology_key: str = Field(min_length=1)
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PreferredPodTerm(Model):
    weight: Weight
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Model):
    required: tuple[PodAffinityTerm, ...] = Field(default=(), alias=REQUIRED)
    preferred: tuple[PreferredPodTerm, ...] = Field(default=(), alias=PREFERRED)


class Affinity(Model):
    node_affinity: NodeAffinity = Field(default_factory=NodeAffinity)
    pod_affinity: PodAffinity = Field(default_factory=PodAffinity)
    pod_anti_affinity: PodAffinity = Field(default_factory=PodAffinity)


class SpreadConstraint(Model):
    max_skew: Positive
    topology_key: str = Field(min_length=1)
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Positive = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    match_label_keys: tuple[str, ...] = ()
