"""Arrivals in the shapes of a dump's own pods. A dump is one moment, and settings only show under change."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from workbench.model.decoder import Decoder
from workbench.model.errors import InputError
from workbench.model.kinds import ADMITTED_FIRST, key_of, located, source_of
from workbench.model.node import Node
from workbench.model.pod import Pod, PodSignature
from workbench.model.scenario import Scenario
from workbench.model.schema import Manifest, validate
from workbench.model.selectors import untolerated
from workbench.model.units import Duration, go_duration
from workbench.workloads import draws
from workbench.workloads.draws import Distribution, Stream
from workbench.workloads.load import fits, offered, pressure, refuse_too_many, total
from workbench.workloads.manifests import Template, size_label
from workbench.workloads.options import Arrivals

# With these a controller would adopt the copy, count it as a surplus replica and delete it.
_OWNERS_LABELS = ("pod-template-hash", "controller-revision-hash", "controller-uid", "job-name", "pod-name")
_CONTAINER_FIELDS = ("name", "image", "resources", "ports", "restartPolicy")
_SPEC_FIELDS = """affinity hostNetwork nodeSelector overhead preemptionPolicy priority priorityClassName resources
    runtimeClassName schedulerName terminationGracePeriodSeconds tolerations topologySpreadConstraints""".split()  # noqa: SIM905


@dataclass(slots=True)
class _Original:
    """Pods of the dump that are alike."""

    template: Template
    signature: PodSignature
    count: int = 0

    @property
    def requests(self) -> Mapping[str, int]:
        return {**self.signature.counted_requests, "pods": 1}


def churn(
    scenario: Scenario,
    *,
    load: float = 0.9,
    runtime: Duration = "5m",
    hours: float = 1,
    seed: int = 0,
    distribution: Distribution = "lognormal",
    tail: float | None = None,
    burst: float = 1,
    drain: Duration = 0,
) -> Scenario:
    """Add arrivals to a dump: copies of its own pods, each shape as often as it occurs there.

    The dump's pods stay, and ``load`` is the offered load on the room that they leave free. A copy has no owner, and
    has the labels ``churn: "true"`` and ``size``. Pods that belong to a node (DaemonSet and static pods), have a
    claim for a volume or a device or a scheduling gate, or fit in no node's free room are not copied.

    The other parameters are those of `batch_cluster`.

    Examples
    --------
    >>> node = {"kind": "Node", "metadata": {"name": "n1"}, "status": {"capacity": {"cpu": 9, "pods": 110}}}
    >>> spec = {"nodeName": "n1", "containers": [{"name": "web", "resources": {"requests": {"cpu": 1}}}]}
    >>> dump = Scenario([node, {"kind": "Pod", "metadata": {"name": "web"}, "spec": spec}])
    >>> churn(dump, load=0.5, runtime="1m", hours=1)
    Scenario(2 objects, 220 events, until 3600s)
    """
    options = validate(Arrivals, {name: value for name, value in locals().items() if name != "scenario"})
    if not isinstance(scenario, Scenario):
        raise InputError(f"scenario: expected a Scenario, as workbench.read gives, not {type(scenario).__name__}")
    survey = _Survey(scenario)
    if not survey.copied:
        raise InputError(
            "churn needs a pod to copy, tied to no node, volume or device claim, and a node with room for the copy; "
            f"the input has no such pair (pods: {survey.pods:,}, nodes: {len(survey.nodes):,})"
        )
    count = sum(each.count for each in survey.copied)
    work = total((each.requests, options.runtime * each.count / count) for each in survey.copied)
    pressures = pressure(work, survey.room)
    gap = max(pressures.values()) / options.load
    refuse_too_many(options.span / gap + options.burst, "pods", "lower load or hours, or raise runtime")
    times = draws.arrivals(options.seed, Stream.ARRIVALS, gap, options.span, options.burst)
    picks = draws.choices(options.seed, Stream.SIZES, (each.count for each in survey.copied), len(times))
    runtimes = draws.runtimes(options.seed, np.full(len(times), options.runtime), options.distribution, options.tail)
    arrivals = [
        survey.copied[pick].template.arrival(at, name, time)
        for at, pick, time, name in zip(times, picks, runtimes, _free_names(scenario), strict=False)
    ]
    result = scenario.extend(events=arrivals, until=go_duration(options.span + options.drain))
    result.about |= {
        "workload": "churn",
        "description": f"{len(arrivals):,} pods in the shapes of {count:,} of the input's {survey.pods:,} arrive "
        f"in {options.hours:.3g} h, at load {options.load:g} on the free room.",
        "seed": options.seed,
        "load": options.load,
        "offered_load": offered(pressures, options.load),
    }
    return result


def _free_names(scenario: Scenario) -> Iterator[str]:
    taken = {key_of(each)[2] for each in scenario.objects} | {change.key[2] for change in scenario.events}
    return (name for number in range(2**62) if (name := f"churn-{number}") not in taken)


class _Survey:
    """The signatures of a scenario's pods at time 0, and the room that there is for more of them."""

    def __init__(self, scenario: Scenario) -> None:
        self._decoder = Decoder()
        self._originals: dict[str, _Original] = {}
        self.nodes: list[Node] = []
        self._used: dict[str, Counter[str]] = {}
        self.pods = 0
        for manifest in sorted(scenario.objects, key=lambda each: each["kind"] not in ADMITTED_FIRST):
            try:
                self._add(manifest)
            except InputError as error:
                raise located(error, source_of(manifest), key_of(manifest)) from None
        free = {node.name: Counter(node.allocatable) - self._used.get(node.name, Counter()) for node in self.nodes}
        open_nodes = [node for node in self.nodes if not node.unschedulable]

        def takes(node: Node, original: _Original) -> bool:
            spec = original.signature.spec
            return (
                fits(original.requests, free[node.name])
                and spec.selects_node(node.name, node.labels)
                and not untolerated(node.taints, spec.tolerations, "NoSchedule", "NoExecute")
            )

        wanted = (each for each in self._originals.values() if each.count)
        self.copied = [each for each in wanted if any(takes(node, each) for node in open_nodes)]
        self.room = total((free[node.name], 1) for node in open_nodes if any(takes(node, each) for each in self.copied))

    def _add(self, manifest: Manifest) -> None:
        if manifest["kind"] == "Node":
            self.nodes.append(self._decoder.node(manifest))
        elif manifest["kind"] in ADMITTED_FIRST:
            self._decoder.remember(self._decoder.resource(manifest))
        elif manifest["kind"] == "Pod" and not (pod := self._decoder.pod(manifest)).finished:
            self.pods += 1
            if pod.node_name and pod.runtime_ns is None and not pod.terminating:
                self._used.setdefault(pod.node_name, Counter()).update(pod.signature.counted_requests, pods=1)
            if _may_be_copied(pod):
                template = _template(pod, manifest["spec"])
                self._originals.setdefault(json.dumps(template), _Original(template, pod.signature)).count += 1


def _may_be_copied(pod: Pod) -> bool:
    claims = any(volume.persistent_volume_claim or volume.ephemeral for volume in pod.spec.volumes)
    on_its_node = pod.signature.owner is not None and pod.signature.owner[0] in ("DaemonSet", "Node")
    return not (claims or pod.spec.resource_claims or on_its_node or pod.spec.scheduling_gates)


def _template(pod: Pod, written: Manifest) -> Template:
    """Only what bears on scheduling, so that replicas have one signature and no environment value is copied."""
    spec = {name: written[name] for name in _SPEC_FIELDS if name in written}
    for part in ("initContainers", "containers"):
        if containers := written.get(part):
            spec[part] = [{name: each[name] for name in _CONTAINER_FIELDS if name in each} for each in containers]
    labels = {name: value for name, value in pod.labels.items() if name.rpartition("/")[2] not in _OWNERS_LABELS}
    return Template(
        {"size": size_label(pod.signature.counted_requests), **labels, "churn": "true"}, spec, pod.namespace
    )
