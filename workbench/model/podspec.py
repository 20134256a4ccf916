"""The fields of a pod's spec and status that bear on scheduling."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any, Literal, Self

from pydantic import AwareDatetime, Field, StrictBool, StrictInt, model_validator

from workbench.model.affinity import Affinity, SpreadConstraint
from workbench.model.schema import Count, Int32, Labels, Model, Quantities, Requests
from workbench.model.selectors import Toleration, has_labels
from workbench.model.shares import GPU, GPU_MILLI, WHOLE

CONTAINER_LISTS = ("containers", "initContainers")


class Resources(Model):
    ignored = "claims"
    requests: Requests = {}
    limits: Requests = {}

    @model_validator(mode="after")
    def _requests_within_limits(self) -> Self:
        for name, amount in self.requests.items():
            if amount > self.limits.get(name, amount):
                raise ValueError(f"the request for {name} is above its limit")
        return self

    @model_validator(mode="after")
    def _extended_resources_are_whole(self) -> Self:
        for name, amount in (*self.requests.items(), *self.limits.items()):
            if amount % WHOLE and "/" in name and "kubernetes.io/" not in name:
                hint = f"; ask for a share of a GPU with {GPU_MILLI}" if name == GPU else ""
                raise ValueError(f"{name} must be a whole number{hint}")
        return self


class Port(Model):
    ignored = "name"
    container_port: StrictInt = Field(ge=1, le=65535)
    host_port: StrictInt = Field(default=0, ge=0, le=65535)
    host_ip: str = Field(default="", alias="hostIP")
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"


class Probe(Model):
    ignored = "exec failureThreshold grpc httpGet tcpSocket terminationGracePeriodSeconds timeoutSeconds"
    initial_delay_seconds: Count = 0
    period_seconds: Count = 0
    success_threshold: Count = 0


class Container(Model):
    ignored = """args command env envFrom imagePullPolicy lifecycle livenessProbe resizePolicy
        securityContext stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices
        volumeMounts workingDir"""
    name: str = ""
    image: str = ""
    resources: Resources = Field(default_factory=Resources)
    ports: tuple[Port, ...] = ()
    restart_policy: Literal["Always", "OnFailure", "Never"] | None = None
    restart_policy_rules: tuple[Mapping[str, Any], ...] = ()
    readiness_probe: Probe | None = None
    startup_probe: Probe | None = None

    @property
    def start_delay(self) -> int:
        return self.startup_probe.initial_delay_seconds if self.startup_probe else 0

    @property
    def ready_delay(self) -> int:
        """Seconds from its start, if each probe succeeds at the first try."""
        if not (probe := self.readiness_probe):
            return self.start_delay
        repeats = max(probe.success_threshold - 1, 0) * (probe.period_seconds or 10)
        return max(self.start_delay, probe.initial_delay_seconds) + repeats


def _host_ports(containers: Iterable[Container]) -> tuple[tuple[str, str, int], ...]:
    ports = (port for container in containers for port in container.ports if port.host_port)
    return tuple((port.host_ip or "0.0.0.0", port.protocol, port.host_port) for port in ports)


class ClaimSource(Model):
    ignored = "readOnly"
    claim_name: str


class Volume(Model):
    ignored = """cephfs configMap downwardAPI emptyDir fc flexVolume flocker gitRepo glusterfs hostPath nfs
        photonPersistentDisk projected quobyte scaleIO secret storageos"""
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Mapping[str, Any] | None = None
    image: Mapping[str, Any] | None = None
    csi: Mapping[str, Any] | None = None
    iscsi: Mapping[str, Any] | None = None
    rbd: Mapping[str, Any] | None = None
    gce_persistent_disk: Mapping[str, Any] | None = None
    aws_elastic_block_store: Mapping[str, Any] | None = None
    azure_disk: Mapping[str, Any] | None = None
    azure_file: Mapping[str, Any] | None = None
    cinder: Mapping[str, Any] | None = None
    portworx_volume: Mapping[str, Any] | None = None
    vsphere_volume: Mapping[str, Any] | None = None


class Gate(Model):
    name: str


class PodClaim(Model):
    name: str
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.resource_claim_name) == bool(self.resource_claim_template_name):
            raise ValueError("a claim has exactly one of resourceClaimName and resourceClaimTemplateName")
        return self


class SchedulingGroup(Model):
    pod_group_name: str = Field(min_length=1)


@cache
def _no_affinity() -> Affinity:
    return Affinity()


class PodSpec(Model):
    """Pods with equal specs share one of these, so ``nodeName`` is on the pod and not here."""

    ignored = """automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases
        hostIPC hostPID hostname hostnameOverride imagePullSecrets nodeName os readinessGates
        securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain"""
    containers: tuple[Container, ...] = Field(min_length=1)
    init_containers: tuple[Container, ...] = ()
    resources: Resources = Field(default_factory=Resources)
    overhead: Requests = {}
    node_selector: Labels = {}
    affinity: Affinity = Field(default_factory=_no_affinity)
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    scheduling_gates: tuple[Gate, ...] = ()
    scheduling_group: SchedulingGroup | None = None
    scheduler_name: str = "default-scheduler"
    priority: Int32 = 0
    priority_class_name: str = ""
    preemption_policy: Literal["PreemptLowerPriority", "Never"] = "PreemptLowerPriority"
    runtime_class_name: str = ""
    host_network: StrictBool = False
    host_users: StrictBool = True
    restart_policy: Literal["Always", "OnFailure", "Never"] = "Always"
    termination_grace_period_seconds: StrictInt = 30
    active_deadline_seconds: StrictInt | None = Field(default=None, ge=1)
    resource_claims: tuple[PodClaim, ...] = ()

    @cached_property
    def host_ports(self) -> tuple[tuple[str, str, int], ...]:
        """The address, protocol and number of each port that the pod holds on its node."""
        sidecars = (each for each in self.init_containers if each.restart_policy == "Always")
        return self.main_host_ports + _host_ports(sidecars)

    @cached_property
    def main_host_ports(self) -> tuple[tuple[str, str, int], ...]:
        """Without those of its sidecars."""
        return _host_ports(self.containers)

    @cached_property
    def probe_delay(self) -> int:
        """The seconds for which probes keep the pod from being ready. Containers wait for each sidecar to start."""
        start = ready = 0
        for sidecar in (each for each in self.init_containers if each.restart_policy == "Always"):
            ready = max(ready, start + sidecar.ready_delay)
            start += sidecar.start_delay
        return max(ready, start + max(each.ready_delay for each in self.containers))

    @cached_property
    def node_rules(self) -> str:
        """Equal for specs whose node selector and required node affinity are alike; empty if there are none."""
        required = self.affinity.node_affinity.required
        return repr((sorted(self.node_selector.items()), required)) if self.node_selector or required else ""

    @cached_property
    def toleration_rules(self) -> str:
        """Equal for specs whose tolerations are alike."""
        return repr(self.tolerations)

    def selects_node(self, name: str, labels: Mapping[str, str]) -> bool:
        """Whether a node passes the node selector and the required node affinity."""
        required = self.affinity.node_affinity.required
        return has_labels(labels, self.node_selector) and (required is None or required.matches(name, labels))


class Allocation(Model):
    ignored = "claims limits"
    requests: Quantities = {}


class ContainerStatus(Model):
    ignored = """allocatedResourcesStatus containerID image imageID lastState ready restartCount started state
        stopSignal user volumeMounts"""
    name: str = ""
    resources: Allocation | None = None
    allocated_resources: Quantities = {}


class Condition(Model):
    ignored = "lastHeartbeatTime lastProbeTime lastTransitionTime lastUpdateTime observedGeneration"
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""


class GeneratedClaim(Model):
    name: str
    resource_claim_name: str | None = None


class PodStatus(Model):
    ignored = """ephemeralContainerStatuses extendedResourceClaimStatus hostIP hostIPs message observedGeneration
        podIP podIPs qosClass reason resize"""
    phase: Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"] = "Pending"
    nominated_node_name: str = ""
    start_time: AwareDatetime | None = None
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Allocation | None = None
    allocated_resources: Quantities = {}
    resource_claim_statuses: tuple[GeneratedClaim, ...] = ()

    def condition(self, kind: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == kind), None)
