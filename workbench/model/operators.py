"""Other projects' kinds that make pods: where their templates and counts are, and what workloads they become."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.model.errors import InputError
from workbench.model.kinds import merge_patch, part, parts
from workbench.model.schema import Manifest, validate
from workbench.model.workloads import MAX_REPLICAS, JobTemplate, PodTemplate

CHILD_KINDS = ("Job", "ReplicaSet", "StatefulSet")
STAND_IN = "workbench/v1"
"""The version of a workload that stands in for an operator which makes its pods itself."""

_NO_LIMIT = 2**31 - 1
_RAY, _KUBEFLOW, _LWS = "ray.io/", "training.kubeflow.org/", "leaderworkerset.sigs.k8s.io/"
_JOBSET = "jobset.sigs.k8s.io/"
ROLE_LABELS = (f"{_RAY}group", f"{_KUBEFLOW}replica-type", f"{_KUBEFLOW}job-role")
"""The first of these that a pod has tells which part it plays."""


@dataclass(frozen=True, slots=True)
class Child:
    kind: str
    name: str
    spec: Manifest
    role: str
    leads: bool = False
    """Whether the whole is done once this has completed."""
    after: dict[str, str] = field(default_factory=dict)
    """The roles that it waits for, and whether they must be Ready or Complete."""
    version: str = STAND_IN


def count(fields: Manifest, name: str, path: str, default: int = 1) -> int:
    number = default if fields.get(name) is None else fields[name]
    if type(number) is not int or number < 0:
        raise InputError(f"{path}.{name}: expected a whole number from 0, not {number!r}")
    return number


def _within_limit(number: int, path: str) -> int:
    if number > MAX_REPLICAS:
        raise InputError(f"{path}: {number:,} is past the limit of {MAX_REPLICAS:,} pods")
    return number


def _template(fields: Manifest, name: str, path: str, labels: Manifest) -> Any:
    validate(PodTemplate, fields.get(name), f"{path}.{name}")
    return merge_patch(fields[name], {"metadata": {"labels": labels}})


def _replicated(replicas: int, template: Manifest, labels: Manifest, **more: object) -> Manifest:
    return {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template, **more}


def _job_set(name: str, spec: Manifest) -> Iterator[Child]:
    in_order = part(spec, "startupPolicy").get("startupPolicyOrder") == "InOrder"
    before: list[str] = []
    success = part(spec, "successPolicy")
    for place, group in enumerate(parts(spec, "replicatedJobs")):
        path, role = f"spec.replicatedJobs[{place}]", str(group.get("name"))
        job = {"completionMode": "Indexed", **part(group, "template", "spec"), "suspend": spec.get("suspend") is True}
        if job.get("completions") is None and job["completionMode"] == "Indexed":
            job["completions"] = job.get("parallelism", 1)
        pods = validate(JobTemplate, {"spec": job}, f"{path}.template").spec.parallelism
        replicas = count(group, "replicas", path)
        _within_limit(replicas * max(pods, 1), f"{path}.replicas")
        after = {str(each.get("name")): str(each.get("status")) for each in parts(group, "dependsOn")}
        leads = bool(success) and role in (success.get("targetReplicatedJobs") or [role])
        for index in map(str, range(replicas)):
            ours = {"jobset-name": name, "replicatedjob-name": role, "job-index": index}
            labels = {"template": {"metadata": {"labels": {_JOBSET + key: value for key, value in ours.items()}}}}
            labelled: Any = merge_patch(job, labels)
            waits = dict.fromkeys(before, "Ready") | after
            yield Child("Job", f"{name}-{role}-{index}", labelled, role, leads, waits, "batch/v1")
        before += [role] * in_order


def _leader_worker_set(name: str, spec: Manifest) -> Iterator[Child]:
    path, group = "spec.leaderWorkerTemplate", part(spec, "leaderWorkerTemplate")
    replicas, size = count(spec, "replicas", "spec"), count(group, "size", path)
    _within_limit(replicas * max(size, 1), "spec.replicas")
    labels = {f"{_LWS}name": name, f"{_LWS}worker-index": "0"}
    leader = _template(group, "leaderTemplate" if group.get("leaderTemplate") else "workerTemplate", path, labels)
    more = {"podManagementPolicy": "Parallel", "volumeClaimTemplates": group.get("volumeClaimTemplates") or []}
    yield Child("StatefulSet", name, _replicated(replicas, leader, labels, **more), "leader", version="apps/v1")
    for index in range(replicas if size > 1 else 0):
        labels = {f"{_LWS}name": name, f"{_LWS}group-index": str(index)}
        worker = _template(group, "workerTemplate", path, labels)
        workers = _replicated(size - 1, worker, labels, ordinals={"start": 1}, **more)
        yield Child("StatefulSet", f"{name}-{index}", workers, "worker", version="apps/v1")


def _ray_cluster(name: str, spec: Manifest) -> Iterator[Child]:
    groups = [("spec.headGroupSpec", "head", {**part(spec, "headGroupSpec"), "groupName": "headgroup", "replicas": 1})]
    groups += (
        (f"spec.workerGroupSpecs[{at}]", "worker", each) for at, each in enumerate(parts(spec, "workerGroupSpecs"))
    )
    for path, node_type, group in groups:
        least, most = count(group, "minReplicas", path, 0), count(group, "maxReplicas", path, _NO_LIMIT)
        replicas = min(max(count(group, "replicas", path, 0), least), most) * count(group, "numOfHosts", path)
        _within_limit(replicas, f"{path}.replicas")
        replicas *= not (spec.get("suspend") or group.get("suspend"))
        role = str(group.get("groupName"))
        labels = {f"{_RAY}cluster": name, f"{_RAY}group": role}
        template = _template(group, "template", path, labels | {f"{_RAY}node-type": node_type})
        title = f"{name}-head" if node_type == "head" else f"{name}-{role}-worker"
        yield Child("ReplicaSet", title, _replicated(replicas, template, labels), role)


def _kubeflow(roles: str, name: str, spec: Manifest) -> Iterator[Child]:
    policy = part(spec, "runPolicy")
    for title in part(spec, roles):
        path, group, role = f"spec.{roles}.{title}", part(spec, roles, title), title.lower()
        replicas = _within_limit(count(group, "replicas", path), f"{path}.replicas")
        labels = {f"{_KUBEFLOW}job-name": name, f"{_KUBEFLOW}replica-type": role}
        job = {
            "parallelism": replicas,
            "completions": replicas,
            "suspend": policy.get("suspend") is True,
            "backoffLimit": count(policy, "backoffLimit", "spec.runPolicy", _NO_LIMIT),
            "activeDeadlineSeconds": policy.get("activeDeadlineSeconds"),
            "podFailurePolicy": {
                "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]
            },
            "template": _template(group, "template", path, labels),
        }
        if replicas:
            yield Child("Job", f"{name}-{role}", job, role, leads=role in ("master", "chief", "launcher"))


OPERATORS: dict[str, Callable[[str, Manifest], Iterator[Child]]] = {
    "JobSet": _job_set,
    "LeaderWorkerSet": _leader_worker_set,
    "RayCluster": _ray_cluster,
    "JAXJob": partial(_kubeflow, "jaxReplicaSpecs"),
    "MPIJob": partial(_kubeflow, "mpiReplicaSpecs"),
    "MXJob": partial(_kubeflow, "mxReplicaSpecs"),
    "PaddleJob": partial(_kubeflow, "paddleReplicaSpecs"),
    "PyTorchJob": partial(_kubeflow, "pytorchReplicaSpecs"),
    "TFJob": partial(_kubeflow, "tfReplicaSpecs"),
    "XGBoostJob": partial(_kubeflow, "xgbReplicaSpecs"),
}
"""By kind: from an object's name and spec to its children."""
MAKES_WORKLOADS = frozenset(["CronJob", *OPERATORS])
