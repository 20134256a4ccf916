"""Why nodes were refused, and the ``FailedScheduling`` message that says so."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache, reduce
from operator import gt
from typing import TypeAlias

import numpy as np

from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.nodes import Nodes, WhatIf
from workbench.scheduler.framework.plugin import Refusals
from workbench.scheduler.framework.status import ERROR, PENDING, UNSCHEDULABLE, Status

Histogram: TypeAlias = tuple[tuple[tuple[str, ...], int], ...]
"""Reasons, and how many nodes gave them."""


class Diagnosis:
    """The filters' verdicts on some nodes. The first plugin to refuse a node is the one that counts."""

    __slots__ = ("_marks", "_retry", "local", "nodes", "outright", "refused")

    def __init__(self, nodes: Nodes, retry: Callable[[WhatIf], "Diagnosis"]) -> None:
        self.nodes, self._retry = nodes, retry
        self.outright: Status | None = None
        """PreFilter's refusal of the pod, if there was one."""
        self.local = False
        """After `retry`: whether each verdict follows from the pod's signature and that node's own pods alone."""
        self.refused: Mask | None = None
        """None if no node is."""
        self._marks: list[tuple[tuple[str, ...], Status, Mask, bytes]] = []
        """Plugins, what they said, of which nodes that nobody refused before them, and that mask's bytes.

        Searching or counting those takes a fraction of the time that a call into NumPy does.
        """

    def add(self, plugins: tuple[str, ...], refusals: Refusals) -> None:
        before = refused = self.refused
        for status, mask in refusals.items():
            if before is not None:
                mask = mask > before
            if 1 in (flags := mask.tobytes()):
                self._marks.append((plugins, status, mask, flags))
                refused = mask if refused is None else refused | mask
        self.refused = refused

    def add_part(self, part: "Diagnosis", positions: Array) -> None:
        """Take over the verdicts on some nodes that nobody has refused yet."""
        for plugins, status, mask, _ in part._marks:
            whole = np.zeros(len(self.nodes), bool)
            whole[positions] = mask
            self._marks.append((plugins, status, whole, whole.tobytes()))
            self.refused = whole if self.refused is None else self.refused | whole

    @property
    def none_fit(self) -> bool:
        return self.refused is not None and 0 not in self.refused.tobytes()

    @property
    def feasible(self) -> Mask:
        return np.ones(len(self.nodes), bool) if self.refused is None else ~self.refused

    @property
    def resolvable(self) -> Mask:
        """The nodes on which evicting pods might help."""
        hopeless = [mask for _, status, mask, _ in self._marks if status.code != UNSCHEDULABLE]
        return reduce(gt, hopeless, ~self.feasible)

    def count_unresolvable(self) -> int:
        counts = [flags.count(1) for _, status, _, flags in self._marks if status.code != UNSCHEDULABLE]
        return sum(counts) if len(counts) < 2 else int(np.count_nonzero(~self.feasible > self.resolvable))

    def error(self) -> tuple[str, Status] | None:
        """A plugin's error on any node."""
        return next(((plugins[0], status) for plugins, status, _, _ in self._marks if status.code == ERROR), None)

    def statuses(self) -> dict[int, tuple[str, Status]]:
        """For each refused node, by its position: the plugin that refused it, and what it said."""
        found: dict[int, tuple[str, Status]] = {}
        for plugins, status, mask, _ in self._marks:
            for position in mask.nonzero()[0].tolist():
                merged = status
                if position in found:
                    earlier = found[position][1]
                    code = status.code if earlier.code == UNSCHEDULABLE else earlier.code
                    merged = Status(code, earlier.reasons + status.reasons)
                found[position] = ",".join(plugins), merged
        return dict(sorted(found.items()))

    def tally(self) -> tuple[Histogram, tuple[str, ...], tuple[str, ...]]:
        """The count of nodes for each reason, the plugins that refused a node, and those that said Pending."""
        histogram: Histogram = ()
        names: tuple[str, ...] = ()
        pending: tuple[str, ...] = ()
        for plugins, status, _, flags in self._marks:
            histogram += ((status.reasons, flags.count(1)),)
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
