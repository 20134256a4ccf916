"""Finds out whether an answer looked at pods, so that a user's plugin need not be exact about it."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, Self, cast

from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.columns import Column, OfNode, OfPod
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.handle import Handle

# Nominated pods reach a filter as nodes of a "what if", whose answers are never kept.
_WITHOUT_PODS = (
    "nodes",
    "rows",
    "read_objects",
    "selectors",
    "memos",
    "terms",
    "namespace_labels",
    "rarest_label",
    "nominations",
    "gpus_are_shared",
)
_PENDING_PODS = ("known", "uids", "unbound")


class Reads:
    """Stands in for the cache. Whatever is not known to be free of pods counts as a look at them."""

    shortcuts = False

    def __init__(self, cache: Cache) -> None:
        self.counts: Counter[OfPod] = Counter()
        """How often each column that counts pods was read."""
        self.other = False
        """Whether pods were seen in any other way."""
        self.columns_by_key: dict[Hashable, Column] = {}  # empty, so that each read comes to `column`
        self.as_cache = cast(Cache, self)
        self._cache = cache
        self.as_nodes = Nodes(self.as_cache)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.other |= name not in _WITHOUT_PODS
        if name in _PENDING_PODS:
            self._cache.pending_pods_are_read = True
        return getattr(self._cache, name)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def column(self, key: Hashable, of_node: OfNode, of_pod: OfPod | None) -> Column:
        column = self._cache.column(key, of_node, of_pod)
        if column.of_pod:
            self.counts[column.of_pod] += 1
        return column

    def forget(self) -> None:
        self.counts.clear()
        self.other = False

    @property
    def saw_pods(self) -> bool:
        return self.other or bool(self.counts)


def reads_of(handle: Handle) -> Reads | None:
    """If the handle was given one in place of the cache."""
    seen: object = handle._cache
    return seen if isinstance(seen, Reads) else None
