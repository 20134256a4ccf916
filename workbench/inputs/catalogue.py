"""The kinds that Kubernetes itself has, and which of them bear on scheduling."""

from functools import lru_cache

from workbench.model import kueue
from workbench.model.errors import InputError, closest
from workbench.model.kinds import SCHEMAS
from workbench.model.schema import transposed

CONTROLLERS = frozenset(["DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"])

_USED = CONTROLLERS.union(
    ["CronJob", "HorizontalPodAutoscaler"],
    ["DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"],
    """CSIDriver CSINode CSIStorageCapacity KubeSchedulerConfiguration LimitRange List Namespace Node NodePool
    PersistentVolume PersistentVolumeClaim Pod PodDisruptionBudget PriorityClass ResourceQuota RuntimeClass Service
    StorageClass VolumeAttachment""".split(),  # noqa: SIM905
)

UNUSED = frozenset(
    """APIService CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle ComponentStatus ConfigMap
    ControllerRevision CustomResourceDefinition EndpointSlice Endpoints Event FlowSchema IPAddress Ingress IngressClass
    Lease LeaseCandidate MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
    NetworkPolicy NodeMetrics PodCertificateRequest PodMetrics PodSecurityPolicy PodTemplate PriorityLevelConfiguration
    Role RoleBinding Secret ServiceAccount ServiceCIDR ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
    ValidatingWebhookConfiguration VolumeAttributesClass""".split()  # noqa: SIM905
)


@lru_cache(maxsize=1024)
def settle_kind(kind: str, api_version: str) -> str:
    """The kind under which we hold an object.

    Another project's ``Job`` or ``Node`` is not Kubernetes's, so it goes by kubectl's long name.

    >>> settle_kind("Job", "batch/v1"), settle_kind("Job", "batch.volcano.sh/v1alpha1")
    ('Job', 'Job.batch.volcano.sh')
    """
    group = api_version.rpartition("/")[0]
    if group == "audit.k8s.io":
        advice = "give a dump from `kubectl get -o json` with --replay, or a table of arrivals"
        raise InputError(f"apiVersion: {api_version} is an API server's audit log, which is not read; {advice}")
    if (
        group == kueue.GROUP
        and kind.removesuffix("List") not in kueue.KINDS
        and (match := closest(kind, kueue.KINDS, cutoff=0.9))
    ):
        raise InputError(f"kind: there is no kind {kind!r}; did you mean {match!r}?")
    if "." in group and not group.endswith(".k8s.io"):
        return f"{kind}.{group}" if kind in _USED or kind in SCHEMAS or kind == "Scenario" else kind
    known = sorted({*_USED, *UNUSED, *SCHEMAS, "Scenario"})
    if kind in known or kind.removesuffix("List") in known:
        return kind
    # A group with a dot can have kinds that we have not met, such as VerticalPodAutoscaler.
    if match := closest(kind, known, cutoff=0.9 if "." in group else 0.8) or transposed(kind, known):
        raise InputError(f"kind: there is no kind {kind!r}; did you mean {match!r}?")
    return kind
