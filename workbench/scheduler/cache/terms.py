"""An index of the pod affinity terms in the cluster, so that nothing scans pods for them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from workbench.model.affinity import PodAffinityTerm
from workbench.model.pod import Pod, PodSignature
from workbench.model.selector_index import Selectors


class Term(NamedTuple):
    identity: str
    """Equal for terms that mean the same."""
    role: Literal["affinity", "anti-affinity", "preferred"]
    weight: int
    """Of a preferred term; negative for anti-affinity."""
    owner_namespace: str
    rule: PodAffinityTerm

    def matches(self, pod: Pod, namespace_labels: Mapping[str, str]) -> bool:
        return self.selects(pod) and self.reaches(pod, namespace_labels)

    def selects(self, pod: Pod) -> bool:
        selector = self.rule.label_selector
        return selector is not None and selector.matches(pod.signature.labels)

    def reaches(self, pod: Pod, namespace_labels: Mapping[str, str]) -> bool:
        rule = self.rule
        if rule.namespace_selector is None:
            return pod.namespace in (rule.namespaces or (self.owner_namespace,))
        return pod.namespace in rule.namespaces or rule.namespace_selector.matches(namespace_labels)


def terms_of(signature: PodSignature) -> tuple[Term, ...]:
    if signature.terms is None:
        near = signature.spec.affinity.pod_affinity
        far = signature.spec.affinity.pod_anti_affinity
        rules: list[tuple[Literal["affinity", "anti-affinity", "preferred"], int, PodAffinityTerm]] = []
        rules += [("affinity", 0, rule) for rule in near.required]
        rules += [("anti-affinity", 0, rule) for rule in far.required]
        rules += [("preferred", each.weight, each.pod_affinity_term) for each in near.preferred]
        rules += [("preferred", -each.weight, each.pod_affinity_term) for each in far.preferred]
        signature.terms = tuple(
            Term(repr((role, weight, signature.namespace, rule)), role, weight, signature.namespace, rule)
            for role, weight, rule in rules
        )
    return signature.terms


class TermIndex:
    """The distinct terms of all known pods, pending ones too, since a nominated pod's terms count."""

    def __init__(self) -> None:
        self.terms: dict[str, Term] = {}
        self._owners: dict[str, int] = {}
        self.selectors = Selectors()
        """All in one namespace, since a term can reach into any."""

    def add(self, pod: Pod) -> list[Term]:
        """The new terms that the pod brings."""
        new = []
        for term in terms_of(pod.signature):
            if term.identity not in self.terms:
                self.terms[term.identity] = term
                self.selectors.set(("Term", "", term.identity), term.rule.label_selector)
                new.append(term)
            self._owners[term.identity] = self._owners.get(term.identity, 0) + 1
        return new

    def remove(self, pod: Pod) -> None:
        for term in terms_of(pod.signature):
            self._owners[term.identity] -= 1
            if not self._owners[term.identity]:
                del self.terms[term.identity], self._owners[term.identity]
                self.selectors.set(("Term", "", term.identity), None)

    def matching(self, pod: Pod, namespace_labels: Mapping[str, str]) -> list[Term]:
        selecting = (self.terms[identity] for _, _, identity in self.selectors.matching("", pod.labels))
        return [term for term in selecting if term.reaches(pod, namespace_labels)]
