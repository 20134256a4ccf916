"""Workloads that the input has written out, and jobs that a dump shows under way."""

from workbench.model import kueue
from workbench.model.kinds import part, without
from workbench.model.resource import Resource
from workbench.sim.controllers.directory import key
from workbench.sim.jobs.job import Job, PodSet
from workbench.sim.jobs.tracker import Tracker
from workbench.sim.kueue.cluster_queue import ClusterQueue
from workbench.sim.kueue.flavors import is_eligible

_PLACEMENT = ("nodeSelector", "tolerations")


def add_bare(tracker: Tracker, workload: Resource) -> Job:
    """For a Workload whose job is not in the input, or is of a kind that we do not run. It makes no pods."""
    job = tracker.add(key(workload), workload)
    job.queued, job.admitted = True, False
    done = {each.name: each.count for each in workload.typed.status.reclaimable_pods}
    for pod_set, written in zip(workload.typed.spec.pod_sets, workload.spec["podSets"], strict=True):
        pod, _ = tracker.preview(written["template"]["spec"], workload.namespace)
        job.pod_sets.append(PodSet.like(pod, max(pod_set.count - done.get(pod_set.name, 0), 0), pod_set.name))
    job.size, job.asked = job.wanted, job.requests
    tracker.update(job)
    return job


def restore_template(tracker: Tracker, job: Job, workload: Resource) -> None:
    """An admitted Job's template has its flavors' labels. Its Workload has the template from before."""
    original = part(workload.spec["podSets"][0], "template", "spec")
    spec = without(job.template["spec"], _PLACEMENT) | {name: original[name] for name in _PLACEMENT if name in original}
    job.template = job.template | {"spec": spec}
    tracker.measure(job)


def written_flavors(job: Job, admission: kueue.Admission) -> list[dict[str, str]]:
    assignments = admission.pod_set_assignments or (kueue.PodSetAssignment(),)
    by_name = {each.name: each for each in assignments}
    return [
        dict(by_name.get(pod_set.name, assignments[min(place, len(assignments) - 1)]).flavors)
        for place, pod_set in enumerate(job.pod_sets)
    ]


def likely_flavors(job: Job, queue: ClusterQueue) -> list[dict[str, str]]:
    """With no Workload to tell, it is the eligible flavor whose labels the pods' node selector has most of."""
    flavors: list[dict[str, str]] = []
    for pod_set in job.pod_sets:
        flavors.append({})
        selector = pod_set.spec.node_selector.items()
        for group in queue.spec.resource_groups:
            known = {each.name: queue.flavors.get(each.name) or kueue.FlavorSpec() for each in group.flavors}
            marks = {
                name: (is_eligible(pod_set.spec, each), len(each.node_labels.items() & selector))
                for name, each in known.items()
            }
            names = [name for name in group.covered_resources if name in pod_set.requests or name == "pods"]
            flavors[-1] |= dict.fromkeys(names, max(marks, key=marks.__getitem__))
    return flavors
