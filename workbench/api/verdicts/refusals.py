"""A filter's refusal, with the numbers and names that upstream's message leaves out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from workbench.api.verdicts.words import amount, requirements, selected_by, some
from workbench.model.affinity import PodAffinityTerm
from workbench.model.node import CORDON_TAINT, Node
from workbench.model.pod import Pod
from workbench.model.selectors import Taint, untolerated
from workbench.scheduler.cache.columns import Array, coded
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.status import Status
from workbench.scheduler.plugins.taint_toleration import HARD
from workbench.scheduler.plugins.volumes.claims import all_claims

_DOWN = {"node.kubernetes.io/unreachable": "unreachable", "node.kubernetes.io/not-ready": "not ready"}


@dataclass(frozen=True, slots=True)
class Blocker:
    cause: str
    """In a word or two."""
    detail: str

    def __str__(self) -> str:
        return f"{self.cause} ({self.detail})"


def _barring(pod: Pod, node: Node) -> tuple[Taint, ...]:
    """A cordon's taint is left to the filter that tells of the cordon."""
    taints = (each for each in node.taints if not (each.key == CORDON_TAINT and node.unschedulable))
    return tuple(each for each in taints if untolerated([each], pod.spec.tolerations, *HARD))


def taint_codes(pod: Pod, nodes: Nodes) -> Array:
    """A number for each set of taints that the pod does not tolerate, and 0 for none."""
    return nodes.column(("barring", pod.spec.tolerations), coded(lambda node: _barring(pod, node) or None))


def _terms(terms: Iterable[PodAffinityTerm]) -> str:
    return " and ".join(f"a pod {selected_by(each.label_selector)} in the same {each.topology_key}" for each in terms)


@dataclass(frozen=True, slots=True)
class Refusal:
    pod: Pod
    plugin: str
    status: Status
    nodes: Nodes

    def of_pod(self) -> Blocker:
        """For a refusal at PreFilter, or one that has nothing to do with the node's own numbers."""
        message = self.status.message
        if "Volume" in self.plugin:
            claims = [name for name, _ in all_claims(self.pod) if f'"{name}"' not in message]
            unnamed = claims and len(claims) == len(all_claims(self.pod))
            return Blocker("volume", f"{message}; it claims {some(claims)}" if unnamed else message)
        causes = {"DynamicResources": "devices", "SharedGpus": "devices", "NodeAffinity": "node affinity"}
        return Blocker(causes.get(self.plugin, self.plugin), message)

    def of_nodes(self) -> Iterator[Blocker]:
        spec, message = self.pod.spec, self.status.message
        match self.plugin:
            case "NodeResourcesFit" if message == "Too many pods":
                yield Blocker("too many pods", f"all {self.nodes.allocatable('pods').max()} places are taken")
            case "NodeResourcesFit" if (resource := message.removeprefix("Insufficient ")) in self.pod.requests:
                yield Blocker(f"too little {resource}", self._lack(resource))
            case "NodeUnschedulable":
                yield Blocker("cordon", "the node is marked unschedulable")
            case "TaintToleration":
                yield from self._taints()
            case "NodeAffinity" if "Pod's" in message:
                yield from self._node_rules()
            case "NodePorts":
                ports = some([f"{port}/{protocol}" for _, protocol, port in spec.host_ports])
                yield Blocker("host port", f"it needs {ports}, and another pod holds it")
            case "InterPodAffinity" if "existing" in message:
                yield Blocker("anti-affinity", "that of a pod which is there keeps this one away")
            case "InterPodAffinity" if "anti" in message:
                yield Blocker("anti-affinity", f"it shuns {_terms(spec.affinity.pod_anti_affinity.required)}")
            case "InterPodAffinity":
                yield Blocker("pod affinity", f"it needs {_terms(spec.affinity.pod_affinity.required)}")
            case "PodTopologySpread":
                yield Blocker("topology spread", self._spread())
            case _:
                yield self.of_pod()

    def _lack(self, resource: str) -> str:
        asked, free = self.pod.requests[resource], max(int(self.nodes.free(resource).max()), 0)
        asks, largest = f"asks {amount(resource, asked, up=True)}", int(self.nodes.allocatable(resource).max())
        if not largest:
            return f"{asks}; the node offers none"
        has = f"{asks}; the roomiest node has {amount(resource, free)} free"
        if free >= asked:
            return f"{has}, but holds it for a nominated pod"
        return f"{has}, and the largest {amount(resource, largest)} in all" if free < largest < asked else has

    def _taints(self) -> Iterator[Blocker]:
        taints = _barring(self.pod, self.nodes[0].node)
        if down := next((_DOWN[each.key] for each in taints if each.key in _DOWN), None):
            yield Blocker("node down", f"it is {down}")
        if rest := [each for each in taints if each.key not in _DOWN]:
            written = [f"{each.key}{each.value and '='}{each.value}:{each.effect}" for each in rest]
            yield Blocker("taint", f"it does not tolerate {', '.join(written)}")

    def _node_rules(self) -> Iterator[Blocker]:
        spec, nodes = self.pod.spec, self.nodes
        unmet = {
            key: value
            for key, value in spec.node_selector.items()
            if not nodes.column(("has", key, value), lambda node: node.labels.get(key) == value).all()  # noqa: B023
        }
        if unmet:
            yield Blocker("node selector", f"it needs {requirements(unmet)}")
        required = spec.affinity.node_affinity.required
        if required and not (unmet and required.matches(nodes[0].node.name, nodes[0].node.labels)):
            terms = (
                requirements({}, each.match_expressions + each.match_fields) for each in required.node_selector_terms
            )
            yield Blocker("node affinity", f"it needs {'; or '.join(terms) or 'a term, and has none'}")

    def _spread(self) -> str:
        rules = [
            each for each in self.pod.spec.topology_spread_constraints if each.when_unsatisfiable == "DoNotSchedule"
        ]
        if not rules:
            return f"{self.status.message}, which the profile sets"
        if "label" in self.status.message:
            keys = [each.topology_key for each in rules if not self.nodes.domains(each.topology_key).all()]
            return f"the node lacks the label {some(keys)}"
        limits = (
            f"pods {selected_by(each.label_selector)} may differ by {each.max_skew} across {each.topology_key}"
            + (f", over at least {each.min_domains} domains" if each.min_domains > 1 else "")
            for each in rules
        )
        return " and ".join(limits)
