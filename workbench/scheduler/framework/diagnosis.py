"""Why nodes were refused, and the ``FailedScheduling`` message that says so."""

from collections import Counter
from functools import lru_cache
from typing import Protocol, TypeAlias

import numpy as np

from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.nodes import Nodes, WhatIf
from workbench.scheduler.framework.status import ERROR, PENDING, UNSCHEDULABLE, PluginFailure, Refusals, Status

Histogram: TypeAlias = tuple[tuple[tuple[str, ...], int], ...]
"""Reasons, and how many nodes gave them."""
Verdict: TypeAlias = tuple[tuple[str, ...], Status, Mask, int]
"""Plugins, what they said, of which nodes that nobody refused before them, and how many those are."""


def count(mask: Mask) -> int:
    """On a hundred nodes, this takes a third of the time of NumPy's own count, and a tenth of that of ``any``."""
    return mask.tobytes().count(True) if len(mask) < 500 else int(np.count_nonzero(mask))


class Diagnosis:
    """The filters' verdicts on some nodes. The first plugin to refuse a node is the one that counts.

    Upstream: types.go, Diagnosis.
    """

    __slots__ = ("_marks", "filters", "nodes", "pre_filter_status", "refused", "verdicts")

    def __init__(self, nodes: Nodes, filters: "Filters") -> None:
        self.nodes = nodes
        self.pre_filter_status: Status | None = None
        """PreFilter's refusal of the pod, if there was one."""
        self.refused: Mask | None = None
        """None if no node is."""
        self.filters = filters
        self.verdicts: list[Verdict] = []
        self._marks = 0
        """The sum of those numbers. A node with several reasons counts several times."""

    def add(self, plugins: tuple[str, ...], refusals: Refusals, examined: Mask | None = None) -> None:
        """A node that these refusals mark several times gets all their reasons.

        They count on the ``examined`` nodes, which by default are those that nobody has refused yet.
        """
        open_before = examined if examined is not None or self.refused is None else ~self.refused
        for status, mask in refusals.items():
            if open_before is not None:
                mask = mask & open_before
            if size := count(mask):
                self.verdicts.append((plugins, status, mask, size))
                self._marks += size
                self.refused = mask if self.refused is None else self.refused | mask

    def add_part(self, part: "Diagnosis", positions: Array) -> None:
        """Take over the verdicts on some of the nodes."""
        for plugins, status, mask, size in part.verdicts:
            whole = np.zeros(len(self.nodes), bool)
            whole[positions] = mask
            self.verdicts.append((plugins, status, whole, size))
            self._marks += size
            self.refused = whole if self.refused is None else self.refused | whole

    @property
    def none_fit(self) -> bool:
        return (
            self.refused is not None and self._marks >= len(self.refused) and count(self.refused) == len(self.refused)
        )

    @property
    def feasible(self) -> Mask:
        return np.ones(len(self.nodes), bool) if self.refused is None else ~self.refused

    @property
    def resolvable(self) -> Mask:
        """The nodes on which evicting pods might help."""
        resolvable = ~self.feasible
        for _, status, mask, _ in self.verdicts:
            if status.code != UNSCHEDULABLE:
                resolvable &= ~mask
        return resolvable

    def count_unresolvable(self) -> int:
        sizes = [size for _, status, _, size in self.verdicts if status.code != UNSCHEDULABLE]
        return sum(sizes) if len(sizes) < 2 else count(~self.feasible & ~self.resolvable)

    def raise_errors(self) -> None:
        """A filter's error on any node ends the attempt."""
        for plugins, status, _, _ in self.verdicts:
            if status.code == ERROR:
                raise PluginFailure("Filter", plugins[0], status)

    def statuses(self) -> dict[int, tuple[str, Status]]:
        """For each refused node, by its position: the plugin that refused it, and what it said."""
        return statuses_of(self.verdicts)

    def tally(self) -> tuple[Histogram, tuple[str, ...], tuple[str, ...]]:
        """The count of nodes for each reason, the plugins that refused a node, and those that said Pending."""
        histogram: Histogram = ()
        names: tuple[str, ...] = ()
        pending: tuple[str, ...] = ()
        for plugins, status, _, size in self.verdicts:
            histogram += ((status.reasons, size),)
            names += plugins
            if status.code == PENDING:
                pending += plugins
        return histogram, names, pending

    def deciding(self) -> dict[str, Mask]:
        """By plugin, the nodes on which it gave the gravest refusal. If all filters run, a node can have several."""
        resolvable = self.resolvable
        nodes: dict[str, Mask] = {}
        for plugins, status, mask, _ in self.verdicts:
            gravest = mask & resolvable if status.code == UNSCHEDULABLE else mask
            for plugin in plugins:
                nodes[plugin] = nodes[plugin] | gravest if plugin in nodes else gravest
        return nodes

    def retry(self, nodes: WhatIf) -> "Diagnosis":
        """Run the filters again for the same pod, on nodes with pods added or removed."""
        return self.filters.retry(nodes)

    def is_local(self) -> bool:
        """Whether each verdict follows from the pod's signature and that node's own pods alone."""
        return self.filters.are_local()


def statuses_of(verdicts: list[Verdict]) -> dict[int, tuple[str, Status]]:
    found: dict[int, tuple[str, Status]] = {}
    for plugins, status, mask, _ in verdicts:
        for position in mask.nonzero()[0].tolist():
            name = ",".join(plugins)
            merged = status
            if position in found:
                first, earlier = found[position]
                name = first if name in first.split(",") else f"{first},{name}"
                code = status.code if earlier.code == UNSCHEDULABLE else earlier.code
                merged = Status(code, earlier.reasons + status.reasons)
            found[position] = name, merged
    return dict(sorted(found.items()))


class Filters(Protocol):
    """Those that gave a diagnosis."""

    def retry(self, nodes: WhatIf) -> Diagnosis: ...

    def are_local(self) -> bool: ...


@lru_cache(maxsize=1 << 14)
def unavailable(nodes: int, histogram: Histogram) -> str:
    """The sentence that counts nodes by reason.

    Upstream: types.go, FitError's Error.

    >>> unavailable(12, ((("Insufficient cpu",), 2), (("Too many pods",), 11)))
    '0/12 nodes are available: 11 Too many pods, 2 Insufficient cpu.'
    """
    counts: Counter[str] = Counter()
    for reasons, size in histogram:
        counts.update(dict.fromkeys(reasons, size))
    body = ", ".join(sorted(f"{size} {reason}" for reason, size in counts.items() if size))
    return f"0/{nodes} nodes are available:" + (f" {body}." if body else "")
