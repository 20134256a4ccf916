"""Which signatures the built-in filters cannot tell apart: those that differ only in labels that no selector reads."""

from collections.abc import Hashable

from workbench.model.pod import PodSignature
from workbench.scheduler.cache.cache import Cache


class Likeness:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._read: set[str] = set()
        self._firsts: dict[Hashable, PodSignature] = {}

    def refresh(self) -> bool:
        """Whether a new selector reads a new label, so that earlier answers are void."""
        read = self._cache.terms.selectors.keys | self._cache.selectors["Service"].keys
        if read <= self._read:
            return False
        self._read |= read
        self._firsts.clear()
        return True

    def first_like(self, signature: PodSignature) -> PodSignature:
        own = (each.label_selector for each in signature.spec.topology_spread_constraints)
        read = self._read.union(*(selector.keys for selector in own if selector))
        labels = frozenset(each for each in signature.labels.items() if each[0] in read)
        return self._firsts.setdefault(
            (signature.namespace, signature.owner, id(signature.spec), id(signature.requests), labels), signature
        )
