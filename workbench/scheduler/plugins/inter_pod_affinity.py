"""Draws pods to, or keeps them from, the domains where certain other pods run."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from pydantic import Field, StrictBool, StrictInt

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
    OfPod,
    PluginArgs,
    Refusals,
    Status,
    Term,
    tagged,
    terms_of,
)

_FAR = Status.unresolvable("node(s) didn't match pod affinity rules")
_NEAR = Status.unschedulable("node(s) didn't match pod anti-affinity rules")
_REPELLED = Status.unschedulable("node(s) didn't satisfy existing pods anti-affinity rules")


class Census:
    """A count of certain pods on each node, to be summed over the domains of one label."""

    def __init__(self, key: Hashable, counts: OfPod, label: str, nodes: Nodes) -> None:
        self._key = key
        self._counts = counts
        self.domains = nodes.everywhere.domains(label)
        self._one_node_each = nodes.memo(("own domains", label), self._all_apart, ["labels"])

    def _all_apart(self, nodes: Nodes) -> bool:
        return bool(self.domains.all() and self.domains.max(initial=0) == len(nodes))

    def on_nodes(self, nodes: Nodes) -> Array:
        """Pods on a node that lacks the label are in no domain, and do not count."""
        counts = nodes.count(self._key, self._counts)
        return counts if self._one_node_each else counts * (nodes.take(self.domains) > 0)

    def shift(self, nodes: Nodes) -> Array | int:
        """How each node's own "what if" changes its count."""
        return self.on_nodes(nodes) - nodes.take(self.on_nodes(nodes.everywhere)) if nodes.hypothetical else 0

    def in_domain(self, nodes: Nodes) -> Array:
        if self._one_node_each:
            return self.on_nodes(nodes)
        totals: Array = nodes.totals(self._key, self._counts, self.domains)[nodes.take(self.domains)]
        return totals + self.shift(nodes)

    def occupied(self, nodes: Nodes) -> Mask | None:
        """The nodes whose domain has such a pod, or perhaps None if there are none."""
        return nodes.has_matching_pod(self._key, self._counts) if self._one_node_each else self.in_domain(nodes) > 0

    def finds_any(self, every: Nodes) -> bool:
        if self._one_node_each:
            return every.has_matching_pod(self._key, self._counts) is not None
        return bool(every.totals(self._key, self._counts, self.domains).any())


def _own(pod: Pod, role: str) -> list[Term]:
    return [term for term in terms_of(pod.signature) if term.role == role]


def _owns(identity: str, other: Pod) -> int:
    return [term.identity for term in terms_of(other.signature)].count(identity)


def _owners(term: Term, nodes: Nodes) -> Census:
    counts = tagged(term.identity, partial(_owns, term.identity))
    return Census(("owns", term.identity), counts, term.rule.topology_key, nodes)


class InterPodAffinity(Configured):
    class Args(PluginArgs):
        hard_pod_affinity_weight: StrictInt = Field(default=1, ge=0, le=100)
        ignore_preferred_terms_of_existing_pods: StrictBool = False

    args: Args

    def __init__(
        self,
        args: Args | None = None,
        *,
        pod_affinity_reason: str = "",
        unlabelled_namespace_matches: bool = True,
        topology_must_change: bool = True,
        own_labels_wake: bool = False,
        repeller_leaving_wakes: bool = False,
        one_term_wakes: bool = False,
        hints_see_nominees: bool = False,
    ) -> None:
        super().__init__(args)
        self._also = Status.unschedulable(pod_affinity_reason) if pod_affinity_reason else None
        """A second reason, for every node that it refuses."""
        self.unlabelled_namespace_matches = unlabelled_namespace_matches
        """Then a namespace selector of the incoming pod that matches no labels at all reaches every namespace."""
        self.topology_must_change = topology_must_change
        self.own_labels_wake = own_labels_wake
        self.repeller_leaving_wakes = repeller_leaving_wakes
        self.one_term_wakes = one_term_wakes
        self.hints_see_nominees = hints_see_nominees

    def _matches_all(self, terms: Sequence[Term], other: Pod) -> bool:
        """For the incoming pod's terms."""
        for term in terms:
            if not (term.selects(other) and self._reaches(term, other)):
                return False
        return bool(terms)

    def _reaches(self, term: Term, other: Pod) -> bool:
        return (self.unlabelled_namespace_matches and term.reaches(other, {})) or term.reaches(
            other, self._labels(other)
        )

    def _labels(self, pod: Pod) -> Mapping[str, str]:
        return self.handle.namespace_labels(pod.namespace)

    def _matched_by(self, terms: Sequence[Term], label: str, nodes: Nodes) -> Census:
        counts = tagged(self.handle.rarest_label(terms[0].rule.label_selector), partial(self._matches_all, terms))
        return Census(("matched by", *(term.identity for term in terms)), counts, label, nodes)

    def _prepare_filter(self, pod: Pod, nodes: Nodes) -> CycleState:
        near = _own(pod, "affinity")
        return {
            "near": [self._matched_by(near, term.rule.topology_key, nodes) for term in near],
            "own peer": self._matches_all(near, pod),
            "far": [self._matched_by([term], term.rule.topology_key, nodes) for term in _own(pod, "anti-affinity")],
            "repelling": [
                _owners(term, nodes) for term in self.handle.terms_matching(pod) if term.role == "anti-affinity"
            ],
        }

    def depends_on(self, pod: Pod) -> DependsOn:
        if not self.handle.affinity_terms:
            return DependsOn.NOTHING
        own = {term.role for term in terms_of(pod.signature)}
        if own - {"preferred"}:
            return DependsOn.PODS
        others = {term.role for term in self.handle.terms_matching(pod)}
        if "anti-affinity" in others:
            return DependsOn.PODS
        return DependsOn.NODES if own or others else DependsOn.NOTHING

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        if not self.handle.affinity_terms:
            return SKIPPED
        state |= nodes.memo((self, pod.signature, "filter"), partial(self._prepare_filter, pod))
        if state["near"] or state["far"] or any(census.finds_any(nodes) for census in state["repelling"]):
            return None
        return SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        refusals: dict[Status, Mask] = {}
        if state["near"]:
            refusals[_FAR] = _too_far(state["near"], state["own peer"], nodes)
        for status, censuses in ((_NEAR, state["far"]), (_REPELLED, state["repelling"])):
            crowded = None
            for census in censuses:
                if (occupied := census.occupied(nodes)) is not None:
                    crowded = occupied if crowded is None else crowded | occupied
            if crowded is not None:
                for earlier in refusals.values():
                    crowded = crowded & ~earlier  # a node gets only its first reason
                refusals[status] = crowded
        if self._also and refusals:
            refusals[self._also] = np.logical_or.reduce(list(refusals.values()))
        return refusals

    def _weight(self, term: Term) -> int:
        return self.args.hard_pod_affinity_weight if term.role == "affinity" else term.weight

    def _prepare_score(self, pod: Pod, nodes: Nodes) -> list[tuple[int, Census]]:
        own = [(term, self._matched_by([term], term.rule.topology_key, nodes)) for term in _own(pod, "preferred")]
        if not own and self.args.ignore_preferred_terms_of_existing_pods:
            return []
        others = [(term, _owners(term, nodes)) for term in self.handle.terms_matching(pod) if self._weight(term)]
        return [(self._weight(term), census) for term, census in own + others]

    def pre_score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        if not self.handle.affinity_terms:
            return SKIPPED
        pulls = nodes.memo((self, pod.signature, "score"), partial(self._prepare_score, pod))
        every = nodes.everywhere
        state["pulls"] = [(weight, census) for weight, census in pulls if census.finds_any(every)]
        return None if state["pulls"] else SKIPPED

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array:
        pull: Array = np.sum([weight * census.in_domain(nodes) for weight, census in state["pulls"]], axis=0)
        return pull

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        lowest = scores.min()
        normalised: Array = 100 * ((scores - lowest) / ((scores.max() - lowest) or 1))
        return normalised.astype(np.int64)

    def events(self) -> list[On]:
        return [
            On("Pod", "add", "delete", "label", hint=self._pod_changed),
            On("Node", "add", "label", hint=_node_changed if self.topology_must_change else _has_a_topology_key),
        ]

    def _pod_changed(self, pod: Pod, old: Pod | None, new: Pod | None) -> bool:
        """Like upstream's, this misses some deletions that help: see ``docs/hints.md``."""
        if new and new.uid == pod.uid and self.own_labels_wake:
            return True
        if not all(map(self._is_placed, filter(None, (old, new)))):
            return False
        if old and not new and self.repeller_leaving_wakes and self._repels(old, pod):
            return True
        near = _own(pod, "affinity")
        drawn = _hint_matches(all, near, new) and not _hint_matches(all, near, old)
        return drawn or (self._repels(pod, old) and not self._repels(pod, new))

    def _is_placed(self, pod: Pod) -> bool:
        return bool(pod.node_name or (self.hints_see_nominees and pod.nominated_node_name))

    def _repels(self, owner: Pod, other: Pod | None) -> bool:
        return _hint_matches(any if self.one_term_wakes else all, _own(owner, "anti-affinity"), other)


def _hint_matches(enough: Callable[[Iterable[bool]], bool], terms: Sequence[Term], pod: Pod | None) -> bool:
    """A hint knows no namespace's labels."""
    return pod is not None and bool(terms) and enough(term.matches(pod, {}) for term in terms)


def _has_a_topology_key(pod: Pod, old: Node | None, new: Node) -> bool:
    return any(term.role != "preferred" and term.rule.topology_key in new.labels for term in terms_of(pod.signature))


def _node_changed(pod: Pod, old: Node | None, new: Node) -> bool:
    near, far = ([term.rule.topology_key for term in _own(pod, role)] for role in ("affinity", "anti-affinity"))
    if old is None:
        return bool(far) or any(key in new.labels for key in near)
    changed = {key for key in near + far if old.labels.get(key) != new.labels.get(key)}
    return any(key in changed and key in new.labels for key in near) or any(
        key in changed and key in old.labels for key in far
    )


def _too_far(censuses: Sequence[Census], own_peer: bool, nodes: Nodes) -> Mask:
    unlabelled = np.any([nodes.take(census.domains) == 0 for census in censuses], axis=0)
    alone = np.any([census.in_domain(nodes) <= 0 for census in censuses], axis=0)
    if own_peer:
        # The first of a set of pods that want each other may go anywhere, or none of them could ever start.
        alone &= sum(census.on_nodes(nodes.everywhere).sum() + census.shift(nodes) for census in censuses) > 0
    far: Mask = unlabelled | alone
    return far
