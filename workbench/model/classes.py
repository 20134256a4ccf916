"""The small kinds that admission, spreading and preemption read."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, StrictBool, StrictInt

from workbench.model.resource import Object
from workbench.model.schema import Count, Int32, Labels, Model, Requests
from workbench.model.selectors import LabelSelector, Toleration


class PriorityClass(Object):
    ignored = "description"
    value: Int32
    global_default: StrictBool = False
    preemption_policy: Literal["PreemptLowerPriority", "Never"] = "PreemptLowerPriority"


class Overhead(Model):
    pod_fixed: Requests = {}


class RuntimeScheduling(Model):
    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object):
    ignored = "handler"
    overhead: Overhead | None = None
    scheduling: RuntimeScheduling | None = None


class ServiceSpec(Model):
    ignored = """allocateLoadBalancerNodePorts clusterIP clusterIPs externalIPs externalName externalTrafficPolicy
        healthCheckNodePort internalTrafficPolicy ipFamilies ipFamilyPolicy loadBalancerClass loadBalancerIP
        loadBalancerSourceRanges publishNotReadyAddresses sessionAffinity sessionAffinityConfig
        trafficDistribution type"""
    selector: Labels = {}
    ports: tuple[Mapping[str, Any], ...] = ()


class Service(Object):
    ignored = "status"
    spec: ServiceSpec = Field(default_factory=ServiceSpec)


class BudgetSpec(Model):
    ignored = "unhealthyPodEvictionPolicy"
    selector: LabelSelector | None = None
    min_available: StrictInt | str | None = None
    max_unavailable: StrictInt | str | None = None


class BudgetStatus(Model):
    ignored = "conditions currentHealthy desiredHealthy expectedPods observedGeneration"
    disruptions_allowed: Count = 0
    disrupted_pods: Mapping[str, Any] = {}


class PodDisruptionBudget(Object):
    spec: BudgetSpec = Field(default_factory=BudgetSpec)
    status: BudgetStatus = Field(default_factory=BudgetStatus)
