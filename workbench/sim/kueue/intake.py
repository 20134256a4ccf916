"""Which Jobs and pods Kueue manages, and what their labels ask for. Upstream: the webhooks of jobframework."""

from collections.abc import Mapping

from workbench.model import kueue
from workbench.model.kinds import Key
from workbench.model.kueue import GROUP, QUEUE_NAME
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Context
from workbench.sim.controllers.directory import key, owner_key
from workbench.sim.jobs.job import Job

PRIORITY_CLASS, GROUP_NAME = f"{GROUP}/priority-class", f"{GROUP}/pod-group-name"
_LEFT_OUT = {
    f"{GROUP}/job-min-parallelism": "partial admission",
    f"{GROUP}/elastic-job": "elastic workloads",
    f"{GROUP}/max-exec-time-seconds": "a maximum execution time",
    f"{GROUP}/pod-group-fast-admission": "fast admission of pod groups",
    f"{GROUP}/admission-gated-by": "admission gates",
    f"{GROUP}/prebuilt-workload-name": "prebuilt Workloads",
    f"{GROUP}/podset-required-topology": "topology-aware scheduling",
    f"{GROUP}/podset-unconstrained-topology": "topology-aware scheduling",
    f"{GROUP}/podset-slice-required-topology": "topology-aware scheduling",
    f"{GROUP}/podset-preferred-topology": "topology-aware scheduling",
}


class Intake:
    def __init__(self, context: Context) -> None:
        self._api, self._note = context.api, context.note
        self.written: dict[Key, Resource] = {}
        """The Workloads of the input, by their job."""
        context.directory.follow("*", self._flag_other_kinds)

    def _flag_other_kinds(self, old: Resource | None, new: Resource | None) -> None:
        # In a dump, such an object has a Workload that holds its quota.
        if new and not old and new.kind not in ("Job", "CronJob") and QUEUE_NAME in new.labels and not new.metadata.uid:
            self._note(f"{QUEUE_NAME} is not modelled for the kind {new.kind}; only Jobs and pods take quota")

    def config(self) -> kueue.Configuration | None:
        return next((each.typed for each in self._api.objects["Configuration"].values() if each.typed), None)

    def labels_of(self, namespace: str) -> Mapping[str, str]:
        found = self._api.get(("Namespace", "", namespace))
        return found.labels if found else {"kubernetes.io/metadata.name": namespace}

    def takes(self, new: Pod | Resource, underway: bool) -> Key | None:
        name = key(new) if isinstance(new, Resource) else job_key(new)
        if name in self.written:
            return name
        config = self.config()
        # What has been through an API server has been past Kueue's webhook.
        is_new = not (underway or (new.written if isinstance(new, Pod) else new.manifest)["metadata"].get("uid"))
        by_default = is_new and self._api.get(("LocalQueue", new.namespace, "default"))
        labelled = QUEUE_NAME in new.labels
        if not (labelled or by_default or (config and config.manage_jobs_without_queue_name and not underway)):
            if isinstance(new, Resource) and QUEUE_NAME in new.typed.spec.template.metadata.labels:
                self._note(f"{QUEUE_NAME} on a Job's template alone is not modelled; put it on the Job")
            return None
        if self._has_managed_owner(new):
            return None
        problem = self._refusal(new, config)
        if problem and labelled:
            self._note(f"{QUEUE_NAME} has no effect: {problem}")
        return None if problem else name

    def _has_managed_owner(self, new: Pod | Resource) -> bool:
        owner = owner_key(new)
        if owner[0] in ("", "ReplicaSet", "CronJob"):
            return False
        found = self._api.get(owner)
        return owner[0] == "Job" or owner in self.written or bool(found and QUEUE_NAME in found.labels)

    def _refusal(self, new: Pod | Resource, config: kueue.Configuration | None) -> str:
        """With no Configuration, Kueue is as it is shipped: it takes both Jobs and pods."""
        labels, selector = self.labels_of(new.namespace), config and config.managed_jobs_namespace_selector
        system = "kube-system", config.namespace if config else "kueue-system"
        if not (selector.matches(labels) if selector else new.namespace not in system):
            return f"Kueue does not manage the namespace {new.namespace}"
        if config is None:
            return ""
        framework = "pod" if isinstance(new, Pod) else "batch/job"
        frameworks = config.integrations.frameworks or ("batch/job",)
        if framework not in frameworks and not (framework == "pod" and {"deployment", "statefulset"} & {*frameworks}):
            return f"integrations.frameworks in Kueue's Configuration lacks {framework}"
        options = config.integrations.pod_options
        selectors = (options.namespace_selector, labels), (options.pod_selector, new.labels)
        if isinstance(new, Pod) and not all(each is None or each.matches(of) for each, of in selectors):
            return "integrations.podOptions in Kueue's Configuration does not select the pod"
        return ""

    def local_queue(self, job: Job, written: kueue.Workload | None) -> str:
        if name := job.labels.get(QUEUE_NAME) or (written and written.spec.queue_name):
            return name
        return "default" if job.kind != "Workload" and self._api.get(("LocalQueue", job.tenant, "default")) else ""

    def priority(self, job: Job, written: kueue.Workload | None) -> int | None:
        """None if its WorkloadPriorityClass is missing."""
        name = job.labels.get(PRIORITY_CLASS)
        if found := name and self._api.get(("WorkloadPriorityClass", "", name)):
            return int(found.typed.value)
        if written:
            return written.spec.priority or 0
        return None if name else job.pod_sets[0].spec.priority if job.pod_sets else 0


def job_key(pod: Pod) -> Key:
    group = pod.labels.get(GROUP_NAME) or pod.annotations.get(GROUP_NAME)
    return ("PodGroup", pod.namespace, group) if group else pod_key(pod)


def owner_of(workload: Resource) -> Key:
    """The job that a Workload stands for. The members of a pod group all own it, and none controls it."""
    references = workload.metadata.owner_references
    if not references:
        return key(workload)
    if references[0].kind == "Pod" and (
        not references[0].controller or f"{GROUP}/is-group-workload" in workload.annotations
    ):
        return "PodGroup", workload.namespace, workload.name
    return references[0].kind, workload.namespace, references[0].name


def lacks_its_class(job: Job, written: kueue.Workload | None) -> bool:
    """A Job gets no Workload until its priority is known."""
    return job.refusal.startswith("spec.priorityClassName") and not (written or PRIORITY_CLASS in job.labels)


def breaks_a_limit(job: Job) -> bool:
    """Of all that the API server may have against a Job's pods, Kueue checks only this."""
    return "LimitRange" in job.refusal


def left_out(job: Job, written: kueue.Workload | None) -> str:
    """What a job uses that is not modelled."""
    marks = [*job.labels, *job.annotations]
    if job.kind == "Job":
        marks += job.source.typed.spec.template.metadata.annotations
        if job.source.typed.spec.managed_elsewhere:
            return "MultiKueue"
    if any(pod_set.spec.resource_claims for pod_set in job.pod_sets):
        return "device claims"
    if written and any(pod_set.min_count is not None for pod_set in written.spec.pod_sets):
        return "partial admission"
    if written and written.spec.maximum_execution_time_seconds is not None:
        return "a maximum execution time"
    return next((_LEFT_OUT[mark] for mark in marks if mark in _LEFT_OUT), "")
