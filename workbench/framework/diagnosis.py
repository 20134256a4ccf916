"""Why nodes were refused, and the ``FailedScheduling`` message that says so."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from workbench.cluster.columns import Mask
from workbench.cluster.nodes import Nodes, WhatIf
from workbench.framework.plugin import Refusals
from workbench.framework.status import ERROR, PENDING, UNRESOLVABLE, UNSCHEDULABLE, Status

Histogram: TypeAlias = tuple[tuple[tuple[str, ...], int], ...]
"""Reasons, and how many nodes gave them."""


class Diagnosis:
    """The filters' verdicts on some nodes. The first plugin to refuse a node is the one that counts."""

    __slots__ = ("_retry", "local", "nodes", "outright", "refused", "verdicts")

    def __init__(self, nodes: Nodes, retry: Callable[[WhatIf], "Diagnosis"]) -> None:
        self.nodes, self._retry = nodes, retry
        self.outright: Status | None = None
        """PreFilter's refusal of the pod, if there was one."""
        self.local = False
        """After `retry`: whether each verdict follows from the pod's shape and that node's own pods alone."""
        self.refused: Mask | None = None
        """None if no plugin has marked any node."""
        self.verdicts: list[tuple[tuple[str, ...], Refusals, Mask | None]] = []
        """Plugin names, their refusals, and the nodes that had been refused before."""

    def add(self, plugins: tuple[str, ...], refusals: Refusals) -> None:
        refused = self.refused
        self.verdicts.append((plugins, refusals, refused))
        for mask in refusals.values():
            refused = mask if refused is None else refused | mask
        self.refused = refused

    @property
    def feasible(self) -> Mask:
        return np.ones(len(self.nodes), bool) if self.refused is None else ~self.refused

    def _each(self) -> Iterable[tuple[tuple[str, ...], Status, Mask]]:
        for plugins, refusals, before in self.verdicts:
            for status, mask in refusals.items():
                yield plugins, status, mask if before is None else mask > before

    def _marked(self, *codes: str) -> Mask | None:
        found = None
        for _, refusals, before in self.verdicts:
            for status, mask in refusals.items():
                if status.code in codes:
                    mask = mask if before is None else mask > before
                    found = mask if found is None else found | mask
        return found

    @property
    def resolvable(self) -> Mask:
        """The nodes on which evicting pods might help."""
        refused = np.zeros(len(self.nodes), bool) if self.refused is None else self.refused
        hopeless = self._marked(UNRESOLVABLE, PENDING)
        return refused if hopeless is None else refused > hopeless

    def error(self) -> tuple[str, Status] | None:
        """A plugin's error on any node."""
        found = ((plugins[0], status) for plugins, status, mask in self._each() if status.code == ERROR and mask.any())
        return next(found, None)

    def statuses(self) -> dict[int, tuple[str, Status]]:
        """For each refused node, by its position: the plugin that refused it, and what it said."""
        found: dict[int, tuple[str, Status]] = {}
        for plugins, status, mask in self._each():
            for position in mask.nonzero()[0].tolist():
                earlier = found[position][1] if position in found else Status(UNSCHEDULABLE)
                code = status.code if earlier.code == UNSCHEDULABLE else earlier.code
                found[position] = ",".join(plugins), Status(code, earlier.reasons + status.reasons)
        return dict(sorted(found.items()))

    def tally(self) -> tuple[Histogram, tuple[str, ...], tuple[str, ...]]:
        """The count of nodes for each reason, the plugins that refused a node, and those that said Pending."""
        histogram: Histogram = ()
        names: tuple[str, ...] = ()
        pending: tuple[str, ...] = ()
        for plugins, status, mask in self._each():
            if count := int(np.count_nonzero(mask)):
                histogram += ((status.reasons, count),)
                names += plugins
                if status.code == PENDING:
                    pending += plugins
        return histogram, names, pending

    def retry(self, nodes: WhatIf) -> "Diagnosis":
        """Run the filters again for the same pod, on nodes with pods added or removed."""
        return self._retry(nodes)


@lru_cache(maxsize=1 << 14)
def unavailable(nodes: int, histogram: Histogram) -> str:
    """The sentence that counts nodes by reason.

    >>> unavailable(12, ((("Insufficient cpu",), 2), (("Too many pods",), 11)))
    '0/12 nodes are available: 11 Too many pods, 2 Insufficient cpu.'
    """
    counts: Counter[str] = Counter()
    for reasons, count in histogram:
        counts.update(dict.fromkeys(reasons, count))
    body = ", ".join(sorted(f"{count} {reason}" for reason, count in counts.items() if count))
    return f"0/{nodes} nodes are available:" + (f" {body}." if body else "")
