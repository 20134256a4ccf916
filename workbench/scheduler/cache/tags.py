"""Pods that add the same to every column, and the tags by which a column finds the few that it counts.

A cluster has about as many selectors as workloads. With 600 of each, tags make a run three times as fast.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import TypeAlias

from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.cache.promises import Tagged
from workbench.scheduler.cache.terms import terms_of

PodClass: TypeAlias = tuple[PodSignature, bool]
"""All that a column may read of a pod: its signature, and whether it is terminating."""


def tags_of(signature: PodSignature) -> list[Hashable]:
    """Each label with its value, and the identity of each affinity term."""
    return [*signature.labels.items(), *{term.identity: None for term in terms_of(signature)}]


class PodsBySignature:
    """Pods by class and then by uid."""

    def __init__(self) -> None:
        self._classes: dict[PodClass, dict[int, Pod]] = {}
        self._by_tag: defaultdict[Hashable, dict[PodClass, dict[int, Pod]]] | None = None
        """Made when a tag is first asked for."""

    def add(self, pod: Pod) -> None:
        key = pod.signature, pod.terminating
        if key not in self._classes:
            self._classes[key] = {}
            self._index(key)
        self._classes[key][pod.uid] = pod

    def remove(self, pod: Pod) -> None:
        key = pod.signature, pod.terminating
        pods = self._classes[key]
        del pods[pod.uid]
        if pods:
            return
        del self._classes[key]
        if self._by_tag is not None:
            for tag in tags_of(pod.signature):
                del self._by_tag[tag][key]
                if not self._by_tag[tag]:
                    del self._by_tag[tag]

    def counted_by(self, of_pod: object) -> Iterable[dict[int, Pod]]:
        """At least the classes for which the function is not 0."""
        if not isinstance(of_pod, Tagged):
            return self._classes.values()
        return self.with_tag(of_pod.tag)

    def with_tag(self, tag: Hashable) -> Collection[dict[int, Pod]]:
        if self._by_tag is None:
            self._by_tag = defaultdict(dict)
            for key in self._classes:
                self._index(key)
        return self._by_tag.get(tag, {}).values()

    def _index(self, key: PodClass) -> None:
        if self._by_tag is not None:
            signature, _ = key
            for tag in tags_of(signature):
                self._by_tag[tag][key] = self._classes[key]
