"""What the input holds, we do not model, and could give a short workload its pods after all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from workbench.api.verdicts.blockers import Blockers
from workbench.model.errors import InputError
from workbench.model.kinds import AUTOSCALER_STATUS, Key, part, parts
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest, validate
from workbench.model.selectors import Requirement, Taint, untolerated
from workbench.model.units import thousandths
from workbench.scheduler.plugins.taint_toleration import HARD
from workbench.scheduler.plugins.volumes.claims import all_claims
from workbench.sim.apiserver import ApiServer

# Signs on a node that something else adds nodes like it.
_NODE_MARKS = {
    "karpenter.sh/nodepool": "Karpenter",
    "karpenter.sh/provisioner-name": "Karpenter",
    "cluster-autoscaler.kubernetes.io/scale-down-disabled": "Cluster Autoscaler",
    "DeletionCandidateOfClusterAutoscaler": "Cluster Autoscaler",
    "ToBeDeletedByClusterAutoscaler": "Cluster Autoscaler",
}
_KINDS = {
    **dict.fromkeys(["NodeClaim", "EC2NodeClass", "AKSNodeClass"], "Karpenter"),
    **dict.fromkeys(["ClusterAutoscaler", "MachineAutoscaler", "ProvisioningRequest"], "Cluster Autoscaler"),
}
_PROGRAMS = {"cluster-autoscaler": "Cluster Autoscaler", "karpenter": "Karpenter"}
_WELL_KNOWN = ("kubernetes.io", "k8s.io", "karpenter.sh", "k8s.aws", "azure.com", "amazonaws.com")


class Doubts:
    """Each method gives a clause that names the thing, or None."""

    def __init__(self, api: ApiServer, config: Manifest | None) -> None:
        self._api = api
        self._extenders = parts(config or {}, "extenders")

    def _objects(self, *kinds: str) -> Iterator[Resource]:
        """Another project's kind may go by its long name."""
        for kind, objects in list(self._api.objects.items()):
            if kind.partition(".")[0] in kinds:
                yield from objects.values()

    def about_placing(self, pod: Pod, blockers: Blockers) -> str | None:
        """For a pod that fits nowhere."""
        if blockers.everywhere:
            return None
        new_nodes = None if blockers.pinned else self._new_nodes(pod)
        return new_nodes or self._extender(pod, blockers) or self._device_class(pod) or self._storage(pod)

    # Nodes that may come.

    @cached_property
    def _pools(self) -> list[Resource]:
        found = self._objects("NodePool", "Provisioner")
        return [each for each in found if str(each.manifest.get("apiVersion")).startswith("karpenter.sh/")]

    @cached_property
    def _provisioner(self) -> str | None:
        """A sign of one whose pools the input lacks."""
        return next((name for name in self._signs() if not (name == "Karpenter" and self._pools)), None)

    def _signs(self) -> Iterator[str]:
        yield from (_KINDS[each.kind.partition(".")[0]] for each in self._objects(*_KINDS))
        if self._api.objects.get("ConfigMap", {}).get(AUTOSCALER_STATUS):
            yield "Cluster Autoscaler"
        for node in self._api.objects["Node"].values():
            marks = *node.labels, *node.annotations, *(taint.key for taint in node.taints)
            yield from filter(None, map(_NODE_MARKS.get, marks))
        for image in dict.fromkeys(each.image for pod in self._api.pods.values() for each in pod.spec.containers):
            path = image.partition("@")[0].split("/")
            yield from filter(None, (_PROGRAMS.get(each.partition(":")[0]) for each in path[-2:]))

    def _new_nodes(self, pod: Pod) -> str | None:
        if pool := next((each for each in self._pools if _might_serve(each, pod)), None):
            return f"Karpenter's {pool.kind.partition('.')[0]} {pool.name} may add a node"
        return self._provisioner and f"{self._provisioner} may add a node"

    def _device_class(self, pod: Pod) -> str | None:
        """A dump has this field only if its cluster has the gate on, as is the default from 1.36."""
        for each in self._objects("DeviceClass"):
            if each.metadata.uid and (name := each.spec.get("extendedResourceName")) in pod.requests:
                return f"the DeviceClass {each.name} may serve {name}"
        return None

    def _extender(self, pod: Pod, blockers: Blockers) -> str | None:
        """An extender can only refuse nodes. That moves other pods, and may so leave room."""
        for extender in self._extenders:
            managed = {each.get("name") for each in parts(extender, "managedResources")}
            if not managed.isdisjoint(pod.requests) or (blockers.crowded and not managed):
                return "a scheduler extender has a say"
        return None

    def _storage(self, pod: Pod) -> str | None:
        """A driver that reports its capacity offers none if the dump lacks its reports."""
        if self._api.objects["CSIStorageCapacity"]:
            return None
        for name, _ in all_claims(pod):
            claim = self._api.get(("PersistentVolumeClaim", pod.namespace, name))
            made_by = claim and not claim.typed.bound and self._api.get(("StorageClass", "", claim.typed.class_name))
            driver = made_by and self._api.get(("CSIDriver", "", made_by.typed.driver))
            if driver and driver.spec.get("storageCapacity"):
                return f"the input has no CSIStorageCapacity of the driver {driver.name}"
        return None

    # Autoscalers of pods.

    @cached_property
    def _scalers(self) -> Mapping[Key, Sequence[Resource]]:
        scalers: dict[Key, list[Resource]] = {}
        for each in self._objects("HorizontalPodAutoscaler", "ScaledObject", "VerticalPodAutoscaler"):
            target = part(each.spec, "scaleTargetRef") or part(each.spec, "targetRef")
            key = str(target.get("kind", "Deployment")), each.namespace, str(target.get("name"))
            scalers.setdefault(key, []).append(each)
        return scalers

    def about_size(self, workload: Key, desired: int, ready: int, *, lacks_room: bool) -> str | None:
        """An autoscaler's metrics may ask for no more pods than are ready, or for smaller ones."""
        if workload[0] == "RayCluster" and 0 < ready < desired:
            cluster = self._api.get(workload)
            if cluster and cluster.spec.get("enableInTreeAutoscaling"):
                return "Ray's autoscaler may scale it down"
        for scaler in self._scalers.get(workload, ()):
            title = f"the metrics of {scaler.kind} {scaler.name}"
            if scaler.kind == "VerticalPodAutoscaler":
                if lacks_room and part(scaler.spec, "updatePolicy").get("updateMode") not in ("Off", False):
                    return f"{title} may change its requests"
                continue
            field, default = ("minReplicaCount", 0) if scaler.kind == "ScaledObject" else ("minReplicas", 1)
            least: Any = scaler.spec.get(field)
            if (least := least if isinstance(least, int) else default) <= ready < desired:
                return f"{title} may scale it down to {least}"
        return None


def _might_serve(pool: Resource, pod: Pod) -> bool:
    """False only if the pool's taints, limits or labels rule the pod out."""
    spec = part(pool.spec, "template", "spec") or pool.spec
    labels = part(pool.spec, "template", "metadata", "labels") or part(pool.spec, "labels")
    with suppress(InputError):
        if untolerated([validate(Taint, each) for each in parts(spec, "taints")], pod.spec.tolerations, *HARD):
            return False
        limits = {
            name: thousandths(amount) for name, amount in part(pool.spec, "limits").items() if name in pod.requests
        }
        if any(pod.requests[name] * (1 if name == "cpu" else 1000) > most for name, most in limits.items()):
            return False
        fields = (
            {name: each.get(name) for name in ("key", "operator", "values")} for each in parts(spec, "requirements")
        )
        rules = [validate(Requirement, each) for each in fields]
        for key, value in pod.spec.node_selector.items():
            own = [rule for rule in rules if rule.key == key]
            known = own or key in labels or key.partition("/")[0].endswith(_WELL_KNOWN)
            if not known or labels.get(key, value) != value or not all(rule.matches({key: value}) for rule in own):
                return False
    return True
