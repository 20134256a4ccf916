"""How a scenario describes a job and a tenant: with annotations on a Job and on a Namespace."""

from collections.abc import Mapping
from math import inf
from numbers import Integral

from workbench.model.errors import InputError
from workbench.model.schema import Manifest
from workbench.model.units import Duration, Nanoseconds, go_duration, named_duration

JOB_RUNTIME = "workbench/job-runtime"
ESTIMATE = "workbench/estimate"
CHECKPOINT = "workbench/checkpoint"
WEIGHT = "workbench/weight"
NAMESPACE = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
"""The pattern of a tenant's name."""


def annotated_time(annotations: Mapping[str, str], name: str) -> Nanoseconds | None:
    return named_duration(f"metadata.annotations.{name}", annotations[name]) if name in annotations else None


def tenant_weight(annotations: Mapping[str, str]) -> float:
    text = annotations.get(WEIGHT, "1")
    try:
        if 0 < float(text) < inf:
            return float(text)
    except ValueError:
        pass
    raise InputError(f'metadata.annotations.{WEIGHT}: expected a number above 0, such as "2", not {text!r}')


def job(
    name: str,
    *,
    pods: int = 1,
    cpu: float | str = 1,
    memory: int | str | None = None,
    gpus: int = 0,
    runtime: Duration | None = None,
    estimate: Duration | None = None,
    checkpoint: Duration | None = None,
    tenant: str = "default",
    labels: Mapping[str, str] | None = None,
    spec: Manifest | None = None,
) -> Manifest:
    """The manifest of a Job whose pods work together.

    Parameters
    ----------
    cpu, memory, gpus
        What each pod requests, as in a manifest.
    runtime
        Counts from the start of the last pod. Without one, the job never ends.
    estimate
        What its user expects the runtime to be. By default, the truth.
    checkpoint
        How often it saves its work. Without one, a job that is interrupted starts over.
    tenant
        Its namespace.
    labels
        Of the Job and of its pods.
    spec
        Further fields of each pod's spec, such as ``nodeSelector``.

    Examples
    --------
    >>> job("train", pods=2, gpus=8, runtime="1h", tenant="vision")["metadata"]["annotations"]
    {'workbench/job-runtime': '3600s'}
    """
    if not isinstance(pods, Integral) or pods < 1:
        raise InputError(f"pods: expected a whole number from 1, not {pods!r}")
    times = {
        JOB_RUNTIME: ("runtime", runtime),
        ESTIMATE: ("estimate", estimate),
        CHECKPOINT: ("checkpoint", checkpoint),
    }
    annotations = {key: go_duration(named_duration(*given)) for key, given in times.items() if given[1] is not None}
    amounts = {"cpu": cpu, "memory": memory, "nvidia.com/gpu": gpus}
    resources = {"requests": {resource: str(amount) for resource, amount in amounts.items() if amount}}
    if gpus:
        # The API server refuses an extended resource that has no equal limit.
        resources["limits"] = {"nvidia.com/gpu": str(gpus)}
    container = {"name": "main", "image": "batch", "resources": resources}
    template = {
        "metadata": {"labels": dict(labels or {})},
        "spec": {"restartPolicy": "Never", "containers": [container], **(spec or {})},
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": tenant, "labels": dict(labels or {}), "annotations": annotations},
        # A pod that is preempted counts against the limit, and must not fail the job.
        "spec": {"parallelism": int(pods), "completions": int(pods), "backoffLimit": 2**31 - 1, "template": template},
    }


def tenant(name: str, weight: float = 1) -> Manifest:
    """The manifest of a Namespace whose fair share is ``weight`` times that of one with no weight.

    Examples
    --------
    >>> tenant("vision", weight=2)["metadata"]
    {'name': 'vision', 'annotations': {'workbench/weight': '2'}}
    """
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": {WEIGHT: str(weight)}}}
