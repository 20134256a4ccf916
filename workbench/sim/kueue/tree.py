"""Builds the trees of cohorts from the objects as they are."""

from collections.abc import Mapping
from typing import Any

from workbench.model.kueue import ClusterQueueSpec, FlavorSpec
from workbench.sim.apiserver import ApiServer
from workbench.sim.kueue.cluster_queue import ClusterQueue
from workbench.sim.kueue.quota import QuotaNode


def _specs(api: ApiServer, kind: str) -> dict[str, Any]:
    return {each.name: each.typed.spec for each in api.objects[kind].values() if each.typed}


def rebuild(api: ApiServer, queues: dict[str, ClusterQueue]) -> None:
    """The ClusterQueues keep their workloads."""
    specs, cohort_specs, flavors = (_specs(api, kind) for kind in ("ClusterQueue", "Cohort", "ResourceFlavor"))
    queues |= {name: ClusterQueue(name) for name in specs if name not in queues}
    cohorts: dict[str, QuotaNode] = {}

    def attach(node: QuotaNode, name: str) -> None:
        if name not in cohorts:
            cohorts[name] = QuotaNode(name)
            cohorts[name].configure(spec := cohort_specs.get(name))
            if spec and spec.parent:
                attach(cohorts[name], spec.parent)
        node.parent = cohorts[name]
        node.parent.children.append(node)

    for name, queue in queues.items():
        queue.spec = specs.get(name) or ClusterQueueSpec()
        queue.configure(queue.spec)
        queue.flavors, queue.generation = flavors, queue.generation + 1
        groups = enumerate(queue.spec.resource_groups)
        queue.group_of = {resource: place for place, group in groups for resource in group.covered_resources}
        circular = _is_circular(queue.spec.parent, cohort_specs)
        problem = _problem(queue.spec, flavors, circular) if name in specs else "does not exist"
        queue.inactive = problem and f"ClusterQueue {name} {problem}"
        queue.left_out = _left_out(queue.spec, flavors)
        if queue.spec.parent and not circular:
            attach(queue, queue.spec.parent)
    # A cohort with no ClusterQueue below it can still lend.
    for name, spec in cohort_specs.items():
        if name not in cohorts and spec.parent and not _is_circular(name, cohort_specs):
            cohorts[name] = QuotaNode(name)
            cohorts[name].configure(spec)
            attach(cohorts[name], spec.parent)
    for node in (*cohorts.values(), *queues.values()):
        if node.parent is None:
            node.add_up()
    for queue in queues.values():
        for workload in queue.admitted:
            queue.charge(workload.usage)


def queues_under(node: QuotaNode) -> list[ClusterQueue]:
    return (
        [node] if isinstance(node, ClusterQueue) else [each for child in node.children for each in queues_under(child)]
    )


def _is_circular(cohort: str, specs: Mapping[str, Any]) -> bool:
    seen = set()
    while cohort in specs and cohort not in seen:
        seen.add(cohort)
        cohort = specs[cohort].parent
    return cohort in seen


def _problem(spec: ClusterQueueSpec, flavors: Mapping[str, FlavorSpec], circular: bool) -> str:
    if spec.stop_policy != "None":
        return "is stopped"
    if missing := [flavor for flavor, _ in spec.quotas if flavor not in flavors]:
        return f"lacks its ResourceFlavor {missing[0]}"
    return "is in a cohort whose parents form a circle" if circular else ""


def _left_out(spec: ClusterQueueSpec, flavors: Mapping[str, FlavorSpec]) -> str:
    if spec.admission_checks or spec.admission_checks_strategy.get("admissionChecks"):
        return "admission checks"
    if spec.concurrent_admission_policy is not None:
        return "concurrent admission"
    if any(flavors[flavor].topology_name for flavor, _ in spec.quotas if flavor in flavors):
        return "topology-aware scheduling"
    return ""
