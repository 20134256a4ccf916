"""The kinds that make pods, and the one that makes nodes."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, AwareDatetime, Field, PlainValidator, StrictBool, field_validator, model_validator

from workbench.model.calendar import Schedule
from workbench.model.errors import InputError
from workbench.model.node import NodeSpec, NodeStatus
from workbench.model.pod import RUNTIME
from workbench.model.podspec import Condition, PodSpec
from workbench.model.readiness import READY_AFTER, stated_startup
from workbench.model.resource import Metadata, Object
from workbench.model.schema import Count, Labels, Model
from workbench.model.selectors import LabelSelector, Taint
from workbench.model.storage import ClaimSpec
from workbench.model.units import SECOND, named_duration, nanoseconds

FAILURE_PROBABILITY = "workbench/failure-probability"
DRAIN, LOST = "workbench/drain", "workbench/lost"
"""Annotations of a node, which the events of these names set."""

MAX_REPLICAS, MAX_POOL_NODES = 1_000_000, 50_000

_JOB_CONTROLLER = "kubernetes.io/job-controller"
_ENDINGS = {"Complete": "Complete", "SuccessCriteriaMet": "Complete", "Failed": "Failed", "FailureTarget": "Failed"}


def failure_probability(annotations: Mapping[str, str]) -> float:
    text = annotations.get(FAILURE_PROBABILITY, "0")
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise InputError(f'{FAILURE_PROBABILITY}: expected a number from 0 to 1, such as "0.3", not {text!r}')


def share_of(share: int | str, total: int, *, up: bool) -> int:
    """A count, or a percentage of ``total``."""
    return share if isinstance(share, int) else (math.ceil if up else math.floor)(int(share[:-1]) * total / 100)


def checked_share(value: object) -> object:
    if (type(value) is int and value >= 0) or (type(value) is str and re.fullmatch("[0-9]{1,9}%", value)):
        return value
    raise ValueError(f"expected a whole number or a percentage such as 25%, not {value!r}")


def _at_most(limit: int) -> AfterValidator:
    def check(count: int) -> int:
        if count > limit:
            raise ValueError(f"{count:,} is past the limit of {limit:,}")
        return count

    return AfterValidator(check)


Share: TypeAlias = Annotated[int | str, PlainValidator(checked_share)]
Replicas: TypeAlias = Annotated[Count, _at_most(MAX_REPLICAS)]
Time: TypeAlias = Annotated[int, PlainValidator(nanoseconds)]


class TemplateMetadata(Metadata):
    @field_validator("annotations")
    @classmethod
    def _ours_are_readable(cls, annotations: Mapping[str, str]) -> Mapping[str, str]:
        failure_probability(annotations)
        named_duration(RUNTIME, annotations.get(RUNTIME, 0))
        stated_startup(annotations.get(READY_AFTER, "0"))
        return annotations


class PodTemplate(Model):
    metadata: TemplateMetadata = Field(default_factory=TemplateMetadata)
    spec: PodSpec


def _check_selector(selector: LabelSelector, template: PodTemplate) -> None:
    if selector.empty or not selector.matches(template.metadata.labels):
        raise ValueError("selector: it must name labels that template.metadata.labels has")


class WorkloadSpec(Model):
    template: PodTemplate

    def left_out(self) -> Iterator[str]:
        """The settings that would change a result, and that no controller here follows."""
        yield from ()


class ReplicatedSpec(WorkloadSpec):
    selector: LabelSelector
    min_ready_seconds: Count = 0

    @model_validator(mode="after")
    def _selects_its_pods(self) -> Self:
        _check_selector(self.selector, self.template)
        return self


class ReplicaSetSpec(ReplicatedSpec):
    replicas: Replicas = 1


class ReplicaSet(Object):
    ignored = "status"
    spec: ReplicaSetSpec


class ReplicationControllerSpec(WorkloadSpec):
    ignored = "minReadySeconds"
    replicas: Replicas = 1
    labels_chosen: Labels = Field(default={}, alias="selector")

    @cached_property
    def selector(self) -> LabelSelector:
        return LabelSelector.model_validate({"matchLabels": self.labels_chosen or self.template.metadata.labels})

    @model_validator(mode="after")
    def _selects_its_pods(self) -> Self:
        _check_selector(self.selector, self.template)
        return self


class ReplicationController(Object):
    ignored = "status"
    spec: ReplicationControllerSpec


class Rolling(Model):
    max_surge: Share = "25%"
    max_unavailable: Share = "25%"


class DeploymentStrategy(Model):
    type: Literal["RollingUpdate", "Recreate"] = "RollingUpdate"
    rolling_update: Rolling = Field(default_factory=Rolling)


class DeploymentSpec(ReplicaSetSpec):
    ignored = "progressDeadlineSeconds revisionHistoryLimit"
    strategy: DeploymentStrategy = Field(default_factory=DeploymentStrategy)
    paused: StrictBool = False


class Deployment(Object):
    ignored = "status"
    spec: DeploymentSpec


class OneByOne(Model):
    partition: Count = 0
    max_surge: Share = 0
    max_unavailable: Share = 1


class UpdateStrategy(Model):
    type: Literal["RollingUpdate", "OnDelete"] = "RollingUpdate"
    rolling_update: OneByOne = Field(default_factory=OneByOne)


class Ordinals(Model):
    start: Count = 0


class ClaimTemplate(Model):
    ignored = "apiVersion kind status"
    metadata: Metadata
    spec: ClaimSpec


class Retention(Model):
    when_deleted: Literal["Retain", "Delete"] = "Retain"
    when_scaled: Literal["Retain", "Delete"] = "Retain"


class StatefulSetSpec(ReplicaSetSpec):
    ignored = "revisionHistoryLimit serviceName"
    pod_management_policy: Literal["OrderedReady", "Parallel"] = "OrderedReady"
    update_strategy: UpdateStrategy = Field(default_factory=UpdateStrategy)
    ordinals: Ordinals = Field(default_factory=Ordinals)
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()
    persistent_volume_claim_retention_policy: Retention = Field(default_factory=Retention)


class StatefulSet(Object):
    ignored = "status"
    spec: StatefulSetSpec


class DaemonSetSpec(ReplicatedSpec):
    ignored = "revisionHistoryLimit"
    update_strategy: UpdateStrategy = Field(default_factory=UpdateStrategy)


class DaemonSet(Object):
    ignored = "status"
    spec: DaemonSetSpec


class FailureRule(Model):
    action: Literal["FailJob", "FailIndex", "Ignore", "Count"]
    on_pod_conditions: tuple[Condition, ...] = ()
    on_exit_codes: Mapping[str, Any] | None = None


class PodFailurePolicy(Model):
    rules: tuple[FailureRule, ...] = ()


def indexes_in(text: str) -> set[int]:
    """
    >>> indexes_in("1,3-5")
    {1, 3, 4, 5}
    """
    spans = (each.split("-") for each in text.split(",") if each)
    return {index for span in spans for index in range(int(span[0]), int(span[-1]) + 1)}


Indexes: TypeAlias = Annotated[str, Field(pattern="^([0-9]{1,6}(-[0-9]{1,6})?,?)*$")]


class SuccessRule(Model):
    succeeded_indexes: Indexes = ""
    succeeded_count: Count | None = None

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.succeeded_indexes or self.succeeded_count):
            raise ValueError("a rule needs succeededIndexes or succeededCount")
        return self

    @cached_property
    def _indexes(self) -> set[int]:
        return indexes_in(self.succeeded_indexes)

    def is_met(self, succeeded: set[int]) -> bool:
        counted = self._indexes & succeeded if self._indexes else succeeded
        return len(counted) >= (self.succeeded_count or len(self._indexes))


class SuccessPolicy(Model):
    rules: tuple[SuccessRule, ...] = ()


class JobSpec(WorkloadSpec):
    ignored = "manualSelector selector"
    parallelism: Replicas = 1
    completions: Replicas | None = None
    completion_mode: Literal["NonIndexed", "Indexed"] = "NonIndexed"
    suspend: StrictBool = False
    backoff_limit: Count = 6
    active_deadline_seconds: Count | None = None
    pod_replacement_policy: Literal["TerminatingOrFailed", "Failed"] | None = None
    pod_failure_policy: PodFailurePolicy | None = None
    backoff_limit_per_index: Count | None = None
    max_failed_indexes: Count | None = None
    success_policy: SuccessPolicy | None = None
    ttl_seconds_after_finished: Count | None = None
    managed_by: str = _JOB_CONTROLLER

    @property
    def successes_needed(self) -> int | None:
        """None if any one success will do, once the other pods have ended."""
        return 1 if self.completions is None and "parallelism" not in self.model_fields_set else self.completions

    @property
    def failures_allowed(self) -> float:
        """A limit for each index lifts the default limit for the whole Job."""
        lifted = self.backoff_limit_per_index is not None and "backoff_limit" not in self.model_fields_set
        return math.inf if lifted else self.backoff_limit

    def wanted(self, succeeded: int) -> int:
        """How many pods should run at once, after so many have succeeded."""
        needed = self.parallelism if self.successes_needed is None else self.successes_needed
        return max(min(self.parallelism, needed - succeeded), 0)

    @property
    def managed_elsewhere(self) -> bool:
        return self.managed_by != _JOB_CONTROLLER

    @model_validator(mode="after")
    def _indexes_are_counted(self) -> Self:
        if self.completion_mode == "Indexed" and self.successes_needed is None:
            raise ValueError("completionMode Indexed needs completions")
        if self.completion_mode != "Indexed" and (self.success_policy or self.backoff_limit_per_index is not None):
            raise ValueError("backoffLimitPerIndex and successPolicy need completionMode Indexed")
        if self.max_failed_indexes is not None and self.backoff_limit_per_index is None:
            raise ValueError("maxFailedIndexes needs backoffLimitPerIndex")
        return self

    def left_out(self) -> Iterator[str]:
        if self.managed_elsewhere:
            yield "spec.managedBy names another controller, so it makes no pods"
        if FAILURE_PROBABILITY in self.template.metadata.annotations:
            if self.pod_failure_policy and any(rule.on_exit_codes for rule in self.pod_failure_policy.rules):
                yield "spec.podFailurePolicy: pods have no exit codes here, so rules on them never match"
            if self.template.spec.restart_policy == "OnFailure":
                yield "restartPolicy OnFailure is not modelled, so a pod that fails is replaced, as with Never"


class Uncounted(Model):
    succeeded: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()


class JobStatus(Model):
    ignored = "active completionTime ready startTime terminating"
    succeeded: Count = 0
    failed: Count = 0
    completed_indexes: Indexes = ""
    failed_indexes: Indexes = ""
    conditions: tuple[Condition, ...] = ()
    uncounted_terminated_pods: Uncounted = Field(default_factory=Uncounted)

    @property
    def ending(self) -> str | None:
        """``"Complete"`` or ``"Failed"``, once that is decided."""
        return next(
            (_ENDINGS[each.type] for each in self.conditions if each.type in _ENDINGS and each.status == "True"), None
        )


class Job(Object):
    spec: JobSpec
    status: JobStatus = Field(default_factory=cache(JobStatus))


class JobTemplate(Model):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: JobSpec


class CronJobSpec(Model):
    job_template: JobTemplate
    schedule: str
    time_zone: str = "UTC"
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    suspend: StrictBool = False
    starting_deadline_seconds: Count | None = None
    successful_jobs_history_limit: Count = 3
    failed_jobs_history_limit: Count = 1

    @cached_property
    def times(self) -> Schedule:
        return Schedule(self.schedule, self.time_zone)

    @model_validator(mode="after")
    def _has_a_readable_schedule(self) -> Self:
        assert self.times
        return self


class CronJobStatus(Model):
    ignored = "active lastSuccessfulTime"
    last_schedule_time: AwareDatetime | None = None


class CronJob(Object):
    spec: CronJobSpec
    status: CronJobStatus = Field(default_factory=CronJobStatus)


class ScaleTarget(Model):
    ignored = "apiVersion"
    kind: str
    name: str


class AutoscalerSpec(Model):
    ignored = "behavior metrics targetCPUUtilizationPercentage"
    scale_target_ref: ScaleTarget
    min_replicas: Replicas = 1
    max_replicas: Count

    @model_validator(mode="after")
    def _min_within_max(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError("minReplicas is above maxReplicas")
        return self


class HorizontalPodAutoscaler(Object):
    ignored = "status"
    spec: AutoscalerSpec


class NodeTemplate(Model):
    ignored = "apiVersion kind"
    metadata: Metadata = Field(default_factory=Metadata)
    spec: NodeSpec = Field(default_factory=NodeSpec)
    status: NodeStatus


class NodePoolSpec(Model):
    template: NodeTemplate
    min: Count = 0
    max: Annotated[Count, _at_most(MAX_POOL_NODES)]
    boot_delay: Time = 60 * SECOND
    startup_taint: Taint = Field(default_factory=lambda: Taint(key="workbench/starting", effect="NoSchedule"))
    startup_time: Time = 10 * SECOND
    idle_time: Time = 600 * SECOND

    @model_validator(mode="after")
    def _min_within_max(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        return self


class NodePool(Object):
    api_version: Literal["workbench/v1"] = "workbench/v1"
    spec: NodePoolSpec
