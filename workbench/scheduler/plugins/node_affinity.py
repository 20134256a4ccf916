"""Node selectors and node affinity, the pod's own and those that the profile adds."""

import numpy as np
from pydantic import Field

from workbench.model import affinity
from workbench.model.events import On
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.framework.interface import (
    SKIPPED,
    Array,
    Configured,
    CycleState,
    DependsOn,
    Mask,
    Nodes,
    PluginArgs,
    Refusals,
    Status,
)
from workbench.scheduler.plugins.taint_toleration import percent_of_highest

_NOT_ENFORCED = Status.unresolvable("node(s) didn't match scheduler-enforced node affinity")


def selected(pod: Pod, nodes: Nodes) -> Mask:
    """The nodes that pass the pod's own node selector and required affinity."""
    spec = pod.spec
    return nodes.column(("selected", spec.node_rules), lambda node: spec.selects_node(node.name, node.labels))


class NodeAffinity(Configured):
    class Args(PluginArgs):
        added_affinity: affinity.NodeAffinity = Field(default_factory=affinity.NodeAffinity)

    args: Args

    def __init__(
        self,
        args: Args | None = None,
        *,
        narrow_to_named_nodes: bool = True,
        selector_reason: str = "node(s) didn't match Pod's node affinity/selector",
    ) -> None:
        super().__init__(args)
        self.narrow_to_named_nodes = narrow_to_named_nodes
        self._not_selected = Status.unresolvable(selector_reason)

    def events(self) -> list[On]:
        return [On("Node", "add", "label", hint=self._now_matches)]

    def _enforced(self, node: Node) -> bool:
        required = self.args.added_affinity.required
        return required is None or required.matches(node.name, node.labels)

    def _now_matches(self, pod: Pod, old: Node | None, new: Node) -> bool:
        matched = old is not None and pod.spec.selects_node(old.name, old.labels)
        return not matched and self._enforced(new) and pod.spec.selects_node(new.name, new.labels)

    def depends_on(self, pod: Pod) -> DependsOn:
        own = pod.spec.affinity.node_affinity
        added = self.args.added_affinity
        has_rules = pod.spec.node_selector or own.required or own.preferred or added.required or added.preferred
        return DependsOn.NODES if has_rules else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | set[str] | None:
        required = pod.spec.affinity.node_affinity.required
        if not (pod.spec.node_selector or required or self.args.added_affinity.required):
            return SKIPPED
        if required is None or not required.node_selector_terms:
            return None
        names: set[str] = set()
        for term in required.node_selector_terms:
            named = [
                set(each.values) for each in term.match_fields if (each.key, each.operator) == ("metadata.name", "In")
            ]
            if not named:
                return None
            names |= set.intersection(*named)
        state["names"] = names
        if not self.narrow_to_named_nodes:
            return None
        return names or Status.unresolvable("pod affinity terms conflict")

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        unselected = ~self._selected(pod, state, nodes)
        if self.args.added_affinity.required is None:
            return {self._not_selected: unselected}
        enforced = nodes.column(self, self._enforced)
        return {_NOT_ENFORCED: ~enforced, self._not_selected: enforced & unselected}

    def _selected(self, pod: Pod, state: CycleState, nodes: Nodes) -> Mask:
        if "names" not in state:
            return selected(pod, nodes)
        # Each pod of a DaemonSet names another node. A column for each would cost the square of the cluster's size.
        every = nodes.everywhere
        mask = np.zeros(len(every), bool)
        for node in filter(None, map(every.get, state["names"])):
            mask[node.position] = pod.spec.selects_node(node.name, node.labels)
        return nodes.take(mask)

    def _preferred(self, pod: Pod) -> tuple[affinity.PreferredNodeTerm, ...]:
        return pod.spec.affinity.node_affinity.preferred + self.args.added_affinity.preferred

    def pre_score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if self._preferred(pod) else SKIPPED

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array:
        terms = self._preferred(pod)
        return nodes.column(
            ("preferred", terms),
            lambda node: sum(term.weight for term in terms if term.preference.matches(node.name, node.labels)),
        )

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        return percent_of_highest(scores)
