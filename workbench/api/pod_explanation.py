"""One pending pod, judged on its own against all nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.api.verdicts.blockers import Blockers
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.framework.diagnosis import Verdict, statuses_of

if TYPE_CHECKING:
    import pandas as pd

_MOST_NODES_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Findings:
    """What was found on each node. As dicts, that would take 240 bytes for each pod and node."""

    names: Sequence[str] = ()
    feasible: Mask = field(default_factory=lambda: np.zeros(0, bool))
    scores: dict[str, Array] = field(default_factory=dict)
    """By plugin, for the feasible nodes."""
    verdicts: list[Verdict] = field(default_factory=list)
    chosen: str | None = None
    """The winner, if ties are not left to chance."""
    find_blockers: Callable[[], Blockers] | None = None
    """For a pod that fits nowhere. Most are never asked about, since one speaks for its owner."""
    find_devices: Callable[[str], dict[str, list[str]]] | None = None
    """For a pod with claims: what they would get on a feasible node."""

    @cached_property
    def devices(self) -> dict[str, dict[str, list[str]]]:
        find = self.find_devices
        return {node: find(node) for node in compress(self.names, self.feasible.tolist())} if find else {}

    @cached_property
    def blockers(self) -> Blockers:
        return self.find_blockers() if self.find_blockers else Blockers([], [])

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {
            "blockers": self.blockers,
            "find_blockers": None,
            "devices": self.devices,
            "find_devices": None,
        }

    @cached_property
    def placement(self) -> str:
        rows = self.feasible.nonzero()[0]
        totals = sum((column.astype(int) for column in self.scores.values()), np.zeros(len(rows), int))
        best = rows[totals == totals.max()]
        name = self.names[best[0]]
        where = self.chosen or (name if len(best) == 1 else f"one of {len(best)} equal nodes, such as {name}")
        return f"goes to {where} ({len(rows)} of {len(self.names)} nodes fit)"


@dataclass(frozen=True, repr=False, eq=False)
class PodExplanation:
    """One pod, judged on its own against all nodes."""

    pod: str
    _nodes: Findings = field(default_factory=Findings)
    message: str | None = None
    """The ``FailedScheduling`` text."""
    nominated: str | None = None
    victims: list[str] = field(default_factory=list)
    untried: str | None = None
    """Why the scheduler would make no attempt at all."""
    owner: str | None = None
    """Its top-level owner, as ``Kind/namespace/name``."""
    group: str | None = None
    """The pod group that it was judged with, as ``namespace/name``."""

    @property
    def blockers(self) -> Blockers:
        """If it fits nowhere: all that keeps it off each group of like nodes, in numbers."""
        return self._nodes.blockers

    @cached_property
    def feasible(self) -> list[str]:
        return list(compress(self._nodes.names, self._nodes.feasible.tolist()))

    @cached_property
    def scores(self) -> dict[str, dict[str, int]]:
        """By node and plugin, normalised and weighted. With one feasible node nothing is scored."""
        columns = self._nodes.scores
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return {node: dict(zip(columns, row, strict=True)) for node, row in zip(self.feasible, rows, strict=False)}

    @cached_property
    def refused(self) -> dict[str, dict[str, str]]:
        """By node: the ``plugin`` that refused it and its ``reason``."""
        statuses = statuses_of(self._nodes.verdicts).items()
        names = self._nodes.names
        return {names[row]: {"plugin": plugin, "reason": status.message} for row, (plugin, status) in statuses}

    @property
    def devices(self) -> dict[str, dict[str, list[str]]]:
        """By feasible node and claim: what would be allocated, each as ``REQUEST=DRIVER/POOL/DEVICE``."""
        return self._nodes.devices

    def to_dict(self) -> dict[str, Any]:
        names = "pod", "feasible", "scores", "refused", "devices", "message", "nominated", "victims", "untried"
        return {name: getattr(self, name) for name in names}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PodExplanation) and self.to_dict() == other.to_dict()

    @property
    def verdict(self) -> str:
        """The outcome in a line."""
        if self.untried:
            return f"is not tried: {self.untried}"
        if self.message and self.group:
            preempts = f" The group would preempt {', '.join(self.victims)}, and put it on {self.nominated}."
            return f"is not placed with its pod group {self.group}: {self.message}{preempts * bool(self.victims)}"
        if self.message:
            preempts = f" It would preempt {', '.join(self.victims)} on {self.nominated}." if self.victims else ""
            return f"fits nowhere: {self.message}{preempts}"
        if self.nominated:
            return f"goes to {self.nominated}, which it is nominated to"
        return self._nodes.placement

    def _rows(self, most: int | None = None) -> tuple[list[str], list[list[Any]]]:
        """A header, and a row for each node: the best first, then the refused."""
        plugins = list(next(iter(self.scores.values()), {}))
        scored = [(node, self.scores.get(node, {})) for node in self.feasible]
        scored.sort(key=lambda each: -sum(each[1].values()))
        rows = [[node, None, None, sum(own.values()) if own else None, *own.values()] for node, own in scored[:most]]
        blank = [None] * (1 + len(plugins))
        rows += [[node, each["plugin"], each["reason"], *blank] for node, each in list(self.refused.items())[:most]]
        return ["node", "refused_by", "reason", "total", *plugins], rows

    @property
    def table(self) -> pd.DataFrame:
        """A row for each node: why it was refused, or each plugin's score."""
        import pandas as pd

        header, rows = self._rows()
        return pd.DataFrame(rows, columns=header).astype(dict.fromkeys(header[3:], "Int64")).set_index("node")

    def _cells(self) -> list[list[str]]:
        """The table as text, without empty columns, and cut short if the cluster is large."""
        header, rows = self._rows(_MOST_NODES_SHOWN)
        used = [index for index in range(len(header)) if any(row[index] is not None for row in rows)]
        cells = [["" if row[index] is None else str(row[index]) for index in used] for row in (header, *rows)]
        if more := len(self.feasible) + len(self.refused) - len(rows):
            cells.append([f"and {more:,} more", *[""] * (len(used) - 1)])
        return cells if len(used) > 1 else []

    def _table_lines(self) -> list[str]:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]

    def __repr__(self) -> str:
        return "\n  ".join([f"{self.pod} {self.verdict}", *self.blockers.lines(), *self._table_lines()])

    def _repr_html_(self) -> str:
        rows = (
            "".join(f'<t{tag} style="text-align:left">{escape(cell)}</t{tag}>' for cell in row)
            for index, row in enumerate(self._cells())
            for tag in ["d" if index else "h"]
        )
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        title = f"<p><b>{escape(self.pod)}</b> {escape(self.verdict)}</p>"
        if lines := "\n".join(self.blockers.lines()):
            title += f'<pre style="white-space:pre-wrap">{escape(lines)}</pre>'
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}<table>{table}</table></div>'
