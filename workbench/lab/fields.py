"""The fields that reach the real programs: those that scheduling needs, and no others.

The programs act on what they are given. The controller manager would delete the folder that a volume names, or call
the address in a storage class. So a field is sent only if it is listed here, in an object and in a patch alike.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from workbench.lab import stand_ins
from workbench.model.devices import POD_CLAIM_NAME
from workbench.model.kinds import part, without
from workbench.model.pod import RUNTIME
from workbench.model.readiness import READY_AFTER
from workbench.model.schema import Manifest
from workbench.model.storage import BETA_CLASS, BIND_COMPLETED, BOUND_BY_CONTROLLER, MIGRATED_PLUGINS, SELECTED_NODE
from workbench.model.workloads import DRAIN, FAILURE_PROBABILITY, LOST
from workbench.sim.namespace_rules import NODE_SELECTOR

Rule: TypeAlias = Mapping[str, "Rule"] | Callable[[Any], Any]
"""The fields to keep, each with its rule; or a function that gives what is sent in a value's place."""

_ANNOTATIONS = {
    *(RUNTIME, FAILURE_PROBABILITY, BETA_CLASS, BIND_COMPLETED, BOUND_BY_CONTROLLER, SELECTED_NODE, POD_CLAIM_NAME),
    *(DRAIN, LOST),
    *(f"batch.kubernetes.io/job-{name}" for name in ("completion-index", "index-failure-count", "tracking")),
    *(f"deployment.kubernetes.io/{name}" for name in ("desired-replicas", "max-replicas", "revision")),
    "controller.kubernetes.io/pod-deletion-cost",
    "scheduler.alpha.kubernetes.io/preferAvoidPods",
    *(NODE_SELECTOR, READY_AFTER),
    MIGRATED_PLUGINS,
    "storageclass.beta.kubernetes.io/is-default-class",
    "storageclass.kubernetes.io/is-default-class",
}


def needed(kind: str, manifest: Manifest) -> Manifest:
    """Of a whole object or of a merge patch. Its kind and name are for the caller to add."""
    sent: Manifest = _pick(manifest, {"metadata": _METADATA, **_KINDS[kind]})
    return sent


def _pick(value: Any, rule: Rule) -> Any:
    if value is None:
        return None  # in a patch, this removes the field
    if isinstance(value, list):
        return [_pick(each, rule) for each in value]
    if callable(rule):
        return rule(value)
    if not isinstance(value, dict):
        return None
    return {name: _pick(each, rule[name]) for name, each in value.items() if name in rule}


def _fields(unchanged: str = "", **others: Rule) -> dict[str, Rule]:
    return {**dict.fromkeys(unchanged.split(), lambda value: value), **others}


def _marks(left_out: Manifest) -> Manifest:
    """Annotations that change when these fields do, so that such a change is still an update, or a rollout."""
    return {
        f"left-out.workbench/{stand_ins.digest(name)}": None if value is None else stand_ins.digest(value)
        for name, value in left_out.items()
    }


def _annotations(written: Manifest) -> Manifest:
    kept = {name: value for name, value in written.items() if name in _ANNOTATIONS}
    return kept | _marks(without(written, _ANNOTATIONS))


def _condition(written: Manifest) -> Manifest:
    """The scheduler writes a pod's status only if its message differs from the one that is there."""
    message = " message" if written.get("type") == "PodScheduled" else ""
    sent: Manifest = _pick(written, _fields(f"type status reason lastHeartbeatTime lastTransitionTime{message}"))
    return sent


def _container(written: Manifest) -> Manifest:
    sent: Manifest = _pick(written, _CONTAINER)
    if rest := without(written, _CONTAINER):
        sent["env"] = [{"name": "WITHHELD", "value": stand_ins.digest(rest)}]
    return sent


def _probe(written: Manifest) -> Manifest:
    """Only the lab's own kubelet reads it, and that calls nothing. The API server wants some handler."""
    times: Manifest = _pick(written, _fields("initialDelaySeconds periodSeconds successThreshold"))
    return {**times, "exec": {"command": [stand_ins.digest(written)]}}


def _volume(written: Manifest) -> Manifest:
    """A pod's volume that scheduling does not read becomes a config map that does not exist."""
    sent: Manifest = _pick(written, _VOLUME)
    rest = without(written, _VOLUME)
    if any(each is not None for each in rest.values()):
        sent["configMap"] = {"name": stand_ins.digest(rest)}
    return sent


def _template(written: Manifest) -> Manifest:
    sent: Manifest = _pick(written, {"metadata": _TEMPLATE_METADATA, "spec": _POD_SPEC})
    if marks := _marks(without(part(written, "spec"), _POD_SPEC)):
        sent["metadata"] = part(sent, "metadata") | {"annotations": part(sent, "metadata", "annotations") | marks}
    return sent


def _azure_disk(written: Manifest) -> Manifest:
    return {"kind": "Managed", "diskName": "disk", "diskURI": stand_ins.azure_disk(written.get("diskURI", ""))}


_TEMPLATE_METADATA = _fields("name labels", annotations=_annotations)
_METADATA = _fields(
    "labels finalizers",
    annotations=_annotations,
    ownerReferences=_fields("apiVersion kind name uid controller blockOwnerDeletion"),
)

# The in-tree disks that count against a node's limit.
_DISKS: dict[str, Rule] = {
    "awsElasticBlockStore": _fields("readOnly", volumeID=stand_ins.disk),
    "azureDisk": _azure_disk,
    "azureFile": _fields("readOnly", secretName=stand_ins.disk, shareName=stand_ins.disk),
    "cinder": _fields("readOnly", volumeID=stand_ins.disk),
    "gcePersistentDisk": _fields("readOnly", pdName=stand_ins.disk),
    "portworxVolume": _fields("readOnly", volumeID=stand_ins.disk),
    "vsphereVolume": _fields(volumePath=stand_ins.disk),
}
VOLUME_SOURCES = ("csi", *_DISKS)
"""Those that a persistent volume keeps."""

# With no reclaim policy a volume is retained, so the controller manager neither deletes nor recycles anything.
_VOLUME_SPEC = _DISKS | _fields(
    "accessModes capacity nodeAffinity storageClassName volumeAttributesClassName volumeMode",
    claimRef=_fields("apiVersion kind namespace name uid"),
    csi=_fields(driver=stand_ins.driver, volumeHandle=stand_ins.disk),
)
_CLAIM_SPEC = _fields("accessModes resources selector storageClassName volumeAttributesClassName volumeMode volumeName")
_CLAIM_TEMPLATE = _fields(metadata=_TEMPLATE_METADATA, spec=_CLAIM_SPEC)

_VOLUME = _DISKS | _fields(
    "name",
    persistentVolumeClaim=_fields("claimName readOnly"),
    ephemeral=_fields(volumeClaimTemplate=_CLAIM_TEMPLATE),
    image=_fields(reference=stand_ins.image),
    iscsi=_fields("lun readOnly", iqn=stand_ins.iscsi_target, targetPortal=stand_ins.host),
    rbd=_fields("pool readOnly", image=stand_ins.disk, monitors=stand_ins.host),
)
_CONTAINER = _fields(
    "name resizePolicy resources restartPolicy",
    image=stand_ins.image,
    ports=_fields("name containerPort hostPort protocol", hostIP=stand_ins.host_ip),
    readinessProbe=_probe,
    startupProbe=_probe,
)
_POD_SPEC = _fields(
    """activeDeadlineSeconds affinity hostNetwork nodeName nodeSelector overhead preemptionPolicy priority
    priorityClassName resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates
    terminationGracePeriodSeconds tolerations topologySpreadConstraints""",
    containers=_container,
    initContainers=_container,
    volumes=_volume,
)
_CONTAINER_STATUS = _fields("name allocatedResources ready resources restartCount")
_REPLICATED = _fields("minReadySeconds replicas revisionHistoryLimit selector", template=_template)
_JOB_SPEC = _fields(
    """activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode completions managedBy
    manualSelector maxFailedIndexes parallelism podFailurePolicy podReplacementPolicy selector successPolicy
    suspend ttlSecondsAfterFinished""",
    template=_template,
)
# Without the configuration that only a driver reads.
_DEVICE_CLAIM_SPEC = _fields(devices=_fields("constraints requests"))

_KINDS: dict[str, dict[str, Rule]] = {
    "Namespace": {},
    "PriorityClass": _fields("globalDefault preemptionPolicy value"),
    "RuntimeClass": _fields("overhead scheduling"),
    "StorageClass": _fields("allowedTopologies volumeBindingMode", provisioner=stand_ins.driver),
    "Node": _fields(
        spec=_fields("taints unschedulable"),
        status=_fields(
            "allocatable capacity", conditions=_condition, images=_fields("sizeBytes", names=stand_ins.image)
        ),
    ),
    "CSIDriver": _fields(spec=_fields("attachRequired storageCapacity")),
    "CSINode": _fields(
        spec=_fields(drivers=_fields("allocatable topologyKeys", name=stand_ins.driver, nodeID=stand_ins.host))
    ),
    "CSIStorageCapacity": _fields("capacity maximumVolumeSize nodeTopology storageClassName"),
    "PersistentVolumeClaim": _fields(spec=_CLAIM_SPEC, status=_fields("accessModes capacity phase")),
    "PersistentVolume": _fields(spec=_VOLUME_SPEC, status=_fields("phase")),
    "VolumeAttachment": _fields(
        spec=_fields(
            "nodeName", attacher=stand_ins.driver, source=_fields("persistentVolumeName", inlineVolumeSpec=_VOLUME_SPEC)
        ),
        status=_fields("attached"),
    ),
    "DeviceClass": _fields(spec=_fields("selectors")),
    "ResourceSlice": _fields(
        spec=_fields("allNodes driver nodeName nodeSelector pool", devices=_fields("attributes capacity name"))
    ),
    "ResourceClaimTemplate": _fields(spec=_fields(metadata=_TEMPLATE_METADATA, spec=_DEVICE_CLAIM_SPEC)),
    "Service": _fields(spec=_fields("selector")),
    "PodDisruptionBudget": _fields(
        spec=_fields("maxUnavailable minAvailable selector unhealthyPodEvictionPolicy"),
        status=_fields(
            "currentHealthy desiredHealthy disruptedPods disruptionsAllowed expectedPods observedGeneration"
        ),
    ),
    "Deployment": _fields(spec=_REPLICATED | _fields("paused progressDeadlineSeconds strategy")),
    "ReplicaSet": _fields(spec=_REPLICATED),
    "ReplicationController": _fields(spec=_REPLICATED),
    "StatefulSet": _fields(
        spec=_REPLICATED
        | _fields(
            "ordinals persistentVolumeClaimRetentionPolicy podManagementPolicy serviceName updateStrategy",
            volumeClaimTemplates=_CLAIM_TEMPLATE,
        )
    ),
    "DaemonSet": _fields(spec=_REPLICATED | _fields("updateStrategy")),
    # The writer adds a schedule of its own.
    "CronJob": _fields(
        spec=_fields(
            "concurrencyPolicy failedJobsHistoryLimit startingDeadlineSeconds successfulJobsHistoryLimit suspend",
            jobTemplate=_fields(metadata=_TEMPLATE_METADATA, spec=_JOB_SPEC),
        )
    ),
    "HorizontalPodAutoscaler": _fields(
        spec=_fields("maxReplicas minReplicas", scaleTargetRef=_fields("apiVersion kind name"))
    ),
    "Job": _fields(
        spec=_JOB_SPEC,
        status=_fields(
            """active completedIndexes completionTime failed failedIndexes ready startTime succeeded terminating
            uncountedTerminatedPods""",
            conditions=_condition,
        ),
    ),
    "Pod": _fields(
        spec=_POD_SPEC,
        status=_fields(
            "nominatedNodeName phase resize resourceClaimStatuses startTime",
            conditions=_condition,
            containerStatuses=_CONTAINER_STATUS,
            initContainerStatuses=_CONTAINER_STATUS,
        ),
    ),
    "ResourceClaim": _fields(
        spec=_DEVICE_CLAIM_SPEC,
        status=_fields(
            allocation=_fields(
                "nodeSelector", devices=_fields(results=_fields("adminAccess device driver pool request"))
            ),
            reservedFor=_fields("apiGroup name resource uid"),
        ),
    ),
    "LimitRange": _fields(spec=_fields("limits")),
    "ResourceQuota": _fields(spec=_fields("hard scopeSelector scopes")),
}
PLAYED = tuple(_KINDS)
"""The kinds that reach the API server, each after those that it refers to. A webhook, say, would make it call out."""
