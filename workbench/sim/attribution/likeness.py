"""Which signatures the built-in filters cannot tell apart: those that differ only in labels that no selector reads."""

from collections.abc import Hashable, Iterable

from workbench.model.pod import PodSignature
from workbench.model.selectors import LabelSelector
from workbench.scheduler.cache.cache import Cache


def _keys(selectors: Iterable[LabelSelector | None]) -> set[str]:
    return {
        key
        for selector in filter(None, selectors)
        for key in (*selector.match_labels, *(each.key for each in selector.match_expressions))
    }


class Likeness:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._read: set[str] = set()
        self._firsts: dict[Hashable, PodSignature] = {}

    def refresh(self) -> bool:
        """Whether a new selector reads a new label, so that earlier answers are void."""
        cache = self._cache
        read = _keys(term.rule.label_selector for term in cache.terms.terms.values())
        read.update(key for each in cache.objects.get("Service", {}).values() for key in each.typed.spec.selector)
        if read <= self._read:
            return False
        self._read |= read
        self._firsts.clear()
        return True

    def first_like(self, signature: PodSignature) -> PodSignature:
        read = self._read | _keys(each.label_selector for each in signature.spec.topology_spread_constraints)
        labels = frozenset(each for each in signature.labels.items() if each[0] in read)
        return self._firsts.setdefault(
            (signature.namespace, signature.owner, id(signature.spec), id(signature.requests), labels), signature
        )
