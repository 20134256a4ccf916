"""Kueue's objects and its configuration, in ``v1beta1`` and ``v1beta2``."""

from collections.abc import Mapping
from typing import Any, Literal, Self, TypeAlias

from pydantic import AwareDatetime, Field, StrictBool, model_validator

from workbench.model.resource import Object
from workbench.model.schema import Count, Int32, Labels, Manifest, Model, Quantities, Quantity
from workbench.model.selectors import LabelSelector, Taint, Toleration
from workbench.model.units import SECOND
from workbench.model.workloads import PodTemplate, Time

GROUP, CONFIG_GROUP = "kueue.x-k8s.io", "config.kueue.x-k8s.io"
QUEUE_NAME = f"{GROUP}/queue-name"
GATE = f"{GROUP}/admission"

StopPolicy: TypeAlias = Literal["None", "Hold", "HoldAndDrain"]
Strategy: TypeAlias = Literal["LessThanOrEqualToFinalShare", "LessThanInitialShare"]


class FlavorSpec(Model):
    node_labels: Labels = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str = ""


class ResourceFlavor(Object):
    spec: FlavorSpec = Field(default_factory=FlavorSpec)


class Quota(Model):
    name: str
    nominal_quota: Quantity
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None


class FlavorQuotas(Model):
    name: str
    resources: tuple[Quota, ...]


class ResourceGroup(Model):
    covered_resources: tuple[str, ...] = Field(min_length=1)
    flavors: tuple[FlavorQuotas, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _each_flavor_covers_all(self) -> Self:
        for flavor in self.flavors:
            if sorted(quota.name for quota in flavor.resources) != sorted(self.covered_resources):
                raise ValueError(f"flavor {flavor.name} must have a quota for each of coveredResources, and no other")
        return self


class Weight(Model):
    weight: Quantity = 1000


class NodeOfTree(Model):
    """What a ClusterQueue and a Cohort have in common."""

    resource_groups: tuple[ResourceGroup, ...] = ()
    fair_sharing: Weight = Field(default_factory=Weight)

    @property
    def parent(self) -> str:
        raise NotImplementedError

    @property
    def quotas(self) -> dict[tuple[str, str], Quota]:
        """By flavor and resource."""
        flavors = (flavor for group in self.resource_groups for flavor in group.flavors)
        return {(flavor.name, quota.name): quota for flavor in flavors for quota in flavor.resources}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        resources = [name for group in self.resource_groups for name in group.covered_resources]
        flavors = [flavor.name for group in self.resource_groups for flavor in group.flavors]
        if len(set(resources)) < len(resources) or len(set(flavors)) < len(flavors):
            raise ValueError("resourceGroups: a resource or a flavor can be listed only once")
        limits = [limit for each in self.quotas.values() for limit in (each.borrowing_limit, each.lending_limit)]
        if not self.parent and any(limit is not None for limit in limits):
            raise ValueError("resourceGroups: borrowingLimit and lendingLimit need a cohort above this one")
        return self


class CohortSpec(NodeOfTree):
    parent_name: str = ""

    @property
    def parent(self) -> str:
        return self.parent_name


class Cohort(Object):
    ignored = "status"
    spec: CohortSpec = Field(default_factory=CohortSpec)


class BorrowWithinCohort(Model):
    policy: Literal["Never", "LowerPriority"] = "Never"
    max_priority_threshold: Int32 | None = None


class Preemption(Model):
    within_cluster_queue: Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"] = "Never"
    reclaim_within_cohort: Literal["Never", "LowerPriority", "Any"] = "Never"
    borrow_within_cohort: BorrowWithinCohort = Field(default_factory=BorrowWithinCohort)

    @model_validator(mode="after")
    def _borrowing_needs_reclaiming(self) -> Self:
        if self.borrow_within_cohort.policy != "Never" and self.reclaim_within_cohort == "Never":
            raise ValueError("borrowWithinCohort needs reclaimWithinCohort")
        return self


class Fungibility(Model):
    when_can_borrow: Literal["MayStopSearch", "Borrow", "TryNextFlavor"] = "MayStopSearch"
    when_can_preempt: Literal["MayStopSearch", "Preempt", "TryNextFlavor"] = "TryNextFlavor"
    preference: Literal["BorrowingOverPreemption", "PreemptionOverBorrowing"] = "BorrowingOverPreemption"


class AdmissionScope(Model):
    admission_mode: Literal["UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"] = "NoAdmissionFairSharing"


class ClusterQueueSpec(NodeOfTree):
    cohort_name: str = ""
    cohort: str = ""
    namespace_selector: LabelSelector | None = None
    queueing_strategy: Literal["StrictFIFO", "BestEffortFIFO"] = "BestEffortFIFO"
    preemption: Preemption = Field(default_factory=Preemption)
    flavor_fungibility: Fungibility = Field(default_factory=Fungibility)
    admission_scope: AdmissionScope = Field(default_factory=AdmissionScope)
    stop_policy: StopPolicy = "None"
    admission_checks: tuple[str, ...] = ()
    admission_checks_strategy: Mapping[str, Any] = {}
    concurrent_admission_policy: Mapping[str, Any] | None = None

    @property
    def parent(self) -> str:
        return self.cohort_name or self.cohort

    @model_validator(mode="after")
    def _lends_what_it_has(self) -> Self:
        if any((each.lending_limit or 0) > each.nominal_quota for each in self.quotas.values()):
            raise ValueError("resourceGroups: a lendingLimit is above its nominalQuota")
        return self


class ClusterQueue(Object):
    ignored = "status"
    spec: ClusterQueueSpec = Field(default_factory=ClusterQueueSpec)

    @model_validator(mode="after")
    def _names_its_cohort_as_its_version_does(self) -> Self:
        """An API server drops the other version's field, and the queue would stand alone."""
        version = self.api_version.partition("/")[2]
        if version == "v1beta2" and self.spec.cohort:
            raise ValueError("spec.cohort: v1beta2 calls this cohortName")
        if version == "v1beta1" and self.spec.cohort_name:
            raise ValueError("spec.cohortName: v1beta1 calls this cohort")
        return self


class LocalQueueSpec(Model):
    cluster_queue: str
    fair_sharing: Weight = Field(default_factory=Weight)
    stop_policy: StopPolicy = "None"


class PastUsage(Model):
    ignored = "lastUpdate"
    consumed_resources: Quantities = {}


class LocalQueueShare(Model):
    ignored = "weightedShare"
    admission_fair_sharing_status: PastUsage = Field(default_factory=PastUsage)


class LocalQueueStatus(Model):
    ignored = """admittedWorkloads conditions flavors flavorsReservation flavorsUsage flavorUsage pendingWorkloads
        reservingWorkloads"""
    fair_sharing: LocalQueueShare = Field(default_factory=LocalQueueShare)


class LocalQueue(Object):
    spec: LocalQueueSpec
    status: LocalQueueStatus = Field(default_factory=LocalQueueStatus)


class WorkloadPriorityClass(Object):
    ignored = "description"
    value: Int32


class PodSet(Model):
    ignored = "topologyRequest"
    name: str = "main"
    count: Count = 1
    min_count: Count | None = None
    template: PodTemplate


class WorkloadSpec(Model):
    ignored = "preemptionGates priorityClassName priorityClassRef priorityClassSource"
    queue_name: str = ""
    pod_sets: tuple[PodSet, ...] = Field(min_length=1, max_length=18)
    priority: Int32 | None = None
    active: StrictBool = True
    maximum_execution_time_seconds: Count | None = None


class PodSetAssignment(Model):
    ignored = "count delayedTopologyRequest resourceUsage topologyAssignment"
    name: str = "main"
    flavors: Labels = {}


class Admission(Model):
    cluster_queue: str
    pod_set_assignments: tuple[PodSetAssignment, ...] = ()


class WorkloadCondition(Model):
    ignored = "message observedGeneration"
    type: str
    status: str = ""
    reason: str = ""
    last_transition_time: AwareDatetime | None = None


class RequeueState(Model):
    ignored = "requeueAt"
    count: Count = 0


class ReclaimablePods(Model):
    name: str
    count: Count


class WorkloadStatus(Model):
    ignored = """accumulatedPastExecutionTimeSeconds accumulatedPastExexcutionTimeSeconds admissionChecks clusterName
        nominatedClusterNames preemptionGates resourceRequests schedulingStats unhealthyNodes"""
    admission: Admission | None = None
    conditions: tuple[WorkloadCondition, ...] = ()
    requeue_state: RequeueState = Field(default_factory=RequeueState)
    reclaimable_pods: tuple[ReclaimablePods, ...] = ()

    def holds(self, kind: str) -> WorkloadCondition | None:
        return next((each for each in self.conditions if each.type == kind and each.status == "True"), None)


class Workload(Object):
    spec: WorkloadSpec
    status: WorkloadStatus = Field(default_factory=WorkloadStatus)


class FairSharing(Model):
    enable: StrictBool = False
    preemption_strategies: tuple[Strategy, ...] = ()

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.preemption_strategies[1:] and self.preemption_strategies != BOTH_STRATEGIES:
            raise ValueError(f"preemptionStrategies: expected one, or {' and then '.join(BOTH_STRATEGIES)}")
        return self


BOTH_STRATEGIES: tuple[Strategy, ...] = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")


class AdmissionFairSharing(Model):
    usage_half_life_time: Time = 0
    usage_sampling_interval: Time = 0
    resource_weights: Mapping[str, float] = {}


class RequeuingStrategy(Model):
    timestamp: Literal["Eviction", "Creation"] = "Eviction"
    backoff_limit_count: Count | None = None
    backoff_base_seconds: Count = 60
    backoff_max_seconds: Count = 3600


class WaitForPodsReady(Model):
    enable: StrictBool = False
    timeout: Time = 0
    recovery_timeout: Time | None = None
    block_admission: StrictBool | None = None
    requeuing_strategy: RequeuingStrategy = Field(default_factory=RequeuingStrategy)


class PodOptions(Model):
    namespace_selector: LabelSelector | None = None
    pod_selector: LabelSelector | None = None


class Integrations(Model):
    ignored = "externalFrameworks labelKeysToCopy"
    frameworks: tuple[str, ...] = ()
    pod_options: PodOptions = Field(default_factory=PodOptions)


class Configuration(Object):
    """The properties hide what differs between the two versions."""

    ignored = """clientConnection controller health internalCertManagement leaderElection metrics multiKueue
        objectRetentionPolicies pprofBindAddress queueVisibility tls visibilityServer webhook"""
    namespace: str = "kueue-system"
    manage_jobs_without_queue_name: StrictBool = False
    managed_jobs_namespace_selector: LabelSelector | None = None
    integrations: Integrations = Field(default_factory=Integrations)
    fair_sharing: FairSharing | None = None
    admission_fair_sharing: AdmissionFairSharing | None = None
    wait_for_pods_ready: WaitForPodsReady = Field(default_factory=WaitForPodsReady)
    resources: Mapping[str, Any] = {}
    feature_gates: Mapping[str, StrictBool] = {}

    @model_validator(mode="after")
    def _is_modelled(self) -> Self:
        left_out = [f"resources.{name}" for name, value in self.resources.items() if value]
        left_out += [f"featureGates.{name}" for name in self.feature_gates if name != "DisableWaitForPodsReady"]
        if left_out:
            raise ValueError(f"{left_out[0]}: this is not modelled, and could change any admission; remove it to go on")
        return self

    @property
    def _is_v1beta1(self) -> bool:
        return self.api_version.endswith("/v1beta1")

    @property
    def strategies(self) -> tuple[Strategy, ...]:
        """Those of fair sharing. With none, it is off."""
        if self.fair_sharing is None or (self._is_v1beta1 and not self.fair_sharing.enable):
            return ()
        return self.fair_sharing.preemption_strategies or BOTH_STRATEGIES

    @property
    def ready_timeout(self) -> int:
        """0 if Kueue does not wait for pods to be ready."""
        waiting = self.wait_for_pods_ready
        if self.feature_gates.get("DisableWaitForPodsReady") or (self._is_v1beta1 and not waiting.enable):
            return 0
        return waiting.timeout or (300 if self._is_v1beta1 else 1800) * SECOND

    @property
    def blocks_admission(self) -> bool:
        written = self.wait_for_pods_ready.block_admission
        return self._is_v1beta1 if written is None else written


KINDS: dict[str, type[Object]] = {
    each.__name__: each
    for each in (ResourceFlavor, ClusterQueue, Cohort, LocalQueue, WorkloadPriorityClass, Workload, Configuration)
}


def is_kueues(manifest: Manifest) -> bool:
    """Other projects have kinds of these names too. Without an ``apiVersion``, a telling name will do."""
    if manifest["kind"] not in KINDS:
        return False
    group = str(manifest.get("apiVersion") or "").partition("/")[0]
    return group in (GROUP, CONFIG_GROUP) or (not group and manifest["kind"] not in ("Workload", "Configuration"))


def named(manifest: Manifest) -> Manifest:
    """Kueue's Configuration is a file, and needs a name to stand among objects. Anything else is left as it is."""
    if isinstance(manifest, dict) and manifest.get("kind") == "Configuration" and is_kueues(manifest):
        return manifest if manifest.get("metadata") == _NAME else {**manifest, "metadata": _NAME}
    return manifest


_NAME = {"name": "kueue"}
