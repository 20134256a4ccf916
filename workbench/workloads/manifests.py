"""The manifests of generated nodes and pods, as a real API server accepts them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from workbench.model.affinity import REQUIRED
from workbench.model.node import HOSTNAME
from workbench.model.pod import RUNTIME
from workbench.model.scenario import Change
from workbench.model.schema import Manifest
from workbench.model.shares import GPU as GPU, GPU_MILLI, WHOLE
from workbench.model.units import Nanoseconds, go_duration

PODS_PER_NODE = 110
MEBIBYTE = 2**20
GIBIBYTE = 2**30

Amounts = Mapping[str, int]
"""In the scheduler's units: millicores of cpu, and whole units of all else."""


class Template(NamedTuple):
    """What pods of one signature have in common. They share these very objects, so it is decoded only once."""

    labels: dict[str, str]
    spec: Manifest
    namespace: str = "default"

    def pod(self, name: str, runtime: Nanoseconds | None = None) -> Manifest:
        metadata: Manifest = {"name": name, "namespace": self.namespace, "labels": self.labels}
        if runtime is not None:
            metadata["annotations"] = {RUNTIME: go_duration(runtime)}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self.spec}

    def arrival(self, at: Nanoseconds, name: str, runtime: Nanoseconds) -> Change:
        return Change(at, "create", ("Pod", self.namespace, name), self.pod(name, runtime))


def quantities(amounts: Amounts) -> dict[str, str]:
    """The amounts as people write them, without the zeros.

    >>> quantities({"cpu": 1500, "memory": 2**31, GPU: 0})
    {'cpu': '1500m', 'memory': '2Gi'}
    """
    return {name: _quantity(name, amount) for name, amount in amounts.items() if amount}


def _quantity(name: str, amount: int) -> str:
    units = {"cpu": {"": 1000, "m": 1}, "memory": {"Gi": GIBIBYTE, "Mi": MEBIBYTE, "": 1}}.get(name, {"": 1})
    return next(f"{amount // unit}{suffix}" for suffix, unit in units.items() if amount % unit == 0)


def node(name: str, amounts: Amounts, labels: Mapping[str, str], taints: Iterable[Manifest] = ()) -> Manifest:
    capacity = quantities(amounts)
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **labels}},
        **({"spec": {"taints": list(taints)}} if taints else {}),
        "status": {"capacity": capacity, "allocatable": capacity},
    }


def pod_spec(requests: Amounts) -> Manifest:
    """Less than one GPU is a share of one."""
    if 0 < requests.get(GPU, 0) < 1:
        requests = {**requests, GPU: 0, GPU_MILLI: round(requests[GPU] * WHOLE)}
    resources = {"requests": quantities({name: amount for name, amount in requests.items() if name != "pods"})}
    if limits := {name: str(requests[name]) for name in (GPU, GPU_MILLI) if requests.get(name)}:
        # The API server refuses an extended resource that has no equal limit.
        resources["limits"] = limits
    return {"containers": [{"name": "main", "image": "batch", "resources": resources}]}


def on_nodes_with(label: str, values: Iterable[str]) -> Manifest:
    """The part of a pod's spec that requires a node with one of these values of the label."""
    terms = [{"matchExpressions": [{"key": label, "operator": "In", "values": list(values)}]}]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}


def priority_label(value: int) -> str:
    """A label's value cannot start with a minus sign."""
    return str(value).replace("-", "minus-")


def priority_class(value: int, preempt: bool) -> Manifest:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": f"priority-{priority_label(value)}"},
        "value": value,
        "preemptionPolicy": "PreemptLowerPriority" if preempt else "Never",
    }


def size_label(requests: Amounts) -> str:
    """The ``size`` of a pod: its GPUs if it has any, and else its cores."""
    return f"{requests[GPU]:g}-gpu" if requests.get(GPU) else f"{requests.get('cpu', 0) / 1000:g}-cpu"
