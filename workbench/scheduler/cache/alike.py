"""Pods that add the same to every column, and the tags by which a column finds the few that it counts.

A cluster has about as many selectors as workloads, so trying each selector on each signature would not scale.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import TypeAlias

from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.cache.terms import terms_of

Likeness: TypeAlias = PodSignature | tuple[PodSignature]


def likeness(pod: Pod) -> Likeness:
    return (pod.signature,) if pod.terminating else pod.signature


def tags_of(key: Likeness) -> list[Hashable]:
    """Each label with its value, and the identity of each affinity term."""
    signature = key if isinstance(key, PodSignature) else key[0]
    return [*signature.labels.items(), *{term.identity: None for term in terms_of(signature)}]


class Tagged(partial[int]):
    """Marks a function of a pod that gives 0 unless the pod has this tag."""

    tag: Hashable


def tagged(tag: Hashable, of_pod: Callable[[Pod], int]) -> Callable[[Pod], int]:
    """A tag of None says nothing."""
    if tag is None:
        return of_pod
    marked = Tagged(of_pod)
    marked.tag = tag
    return marked


class Alike(dict[Likeness, dict[int, Pod]]):
    """The placed pods, by likeness and then by uid."""

    _by_tag: defaultdict[Hashable, dict[Hashable, dict[int, Pod]]] | None = None

    def __missing__(self, key: Likeness) -> dict[int, Pod]:
        pods = self[key] = {}
        if self._by_tag is not None:
            for tag in tags_of(key):
                self._by_tag[tag][key] = pods
        return pods

    def drop(self, key: Likeness) -> None:
        del self[key]
        if self._by_tag is not None:
            for tag in tags_of(key):
                del self._by_tag[tag][key]
                if not self._by_tag[tag]:
                    del self._by_tag[tag]

    def counted_by(self, of_pod: object) -> Iterable[dict[int, Pod]]:
        """At least the groups for which the function is not 0. The index costs nothing until a tag is asked for."""
        if not isinstance(of_pod, Tagged):
            return self.values()
        if self._by_tag is None:
            self._by_tag = defaultdict(dict)
            for key, pods in self.items():
                for tag in tags_of(key):
                    self._by_tag[tag][key] = pods
        return self._by_tag.get(of_pod.tag, {}).values()
