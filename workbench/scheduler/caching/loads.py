"""Nodes that are loaded alike share their resource scores. On 5,000 nodes that saves a third of a run's time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import count
from typing import Final

import numpy as np

from workbench.model.node import Node
from workbench.model.pod import Pod, PodSignature
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.columns import Array, coded
from workbench.scheduler.cache.memos import Bounded
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import CycleState, Plugin
from workbench.scheduler.framework.profile import Cycle, Profile
from workbench.scheduler.framework.scoring import run_pre_score_plugins, run_score_plugins

_SPARE_NUMBERS = 8192
_UNKNOWN: Final = 2**63 - 1
_BITS = 96  # for one sum


class Loads:
    """Nodes have one number if they have the same allocatable and their pods' requests add up to the same."""

    def __init__(self, cache: Cache) -> None:
        self.numbers: defaultdict[Hashable, int] = defaultdict(count().__next__)
        """By size and sums. It is a new object whenever old numbers have lost their meaning."""
        self._cache = cache
        self._size = coded(lambda node: tuple(node.allocatable.items()))
        self._size_of: dict[str | None, int] = {}
        self._changed: dict[str | None, None] = {}
        # All of a node's sums stand side by side in one long integer, so that one addition updates them.
        self._sums: defaultdict[str | None, int] = defaultdict(int)
        self._places: defaultdict[tuple[int, str], int] = defaultdict(count(0, _BITS).__next__)
        self._packed: Bounded[int] = Bounded(4096)
        for pod in cache.placed.values():
            self._add(pod, 1)
        cache.on_placement.append(self._add)

    def _add(self, pod: Pod, sign: int) -> None:
        load = self._packed.get(pod.signature) or self._packed.keep(pod.signature, self._pack(pod.signature))
        self._sums[pod.node_name] += sign * load
        self._changed[pod.node_name] = None

    def _pack(self, signature: PodSignature) -> int:
        both = enumerate([signature.requests, signature.non_zero_requests])
        return sum(amount << self._places[which, name] for which, amounts in both for name, amount in amounts.items())

    def _number(self, node: Node) -> int:
        size = self._size_of[node.name] = self._size(node)
        return self.numbers[size, self._sums[node.name]]

    def of_rows(self) -> Array:
        """Each node's number. They are a column, so that they last when a node comes or goes."""
        cache = self._cache
        values = (cache.columns_by_key.get(self) or cache.column(self, self._number, None)).values
        if len(self.numbers) > len(values) + _SPARE_NUMBERS:
            self.numbers = defaultdict(count().__next__)
            self._changed = {node.name: None for node in cache.nodes}
        for name in self._changed:
            if (row := cache.rows.get(name)) is not None:
                values[row] = self.numbers[self._size_of[name], self._sums[name]]
        self._changed.clear()
        return values


class ScoresByLoad(Plugin):
    """The weighted sum of the plugins that score by load, for one signature. Each load is scored once."""

    def __init__(self, profile: Profile, plugins: Sequence[Plugin], pod: Pod, loads: Loads) -> None:
        points = {point: [each for each in profile.points[point] if each in plugins] for point in ("preScore", "score")}
        self._cycle = Cycle(replace(profile, points=points), pod, ())
        self._loads = loads
        self._numbers: object = None
        self._known: Array | None = None
        """By a load's number."""

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array:
        if self._known is None:
            self._known = np.zeros(
                0, np.int64
            )  # any change of a node drops this object, so its first pod keeps nothing
            return self._sum(nodes)
        numbers = self._loads.of_rows()[nodes.rows]
        if self._numbers is not self._loads.numbers:
            self._numbers = self._loads.numbers
            self._known = self._known[:0]
        if len(self._known) < len(self._loads.numbers):
            self._known = np.concatenate([self._known, np.full(len(self._loads.numbers), _UNKNOWN)])
        scores: Array = self._known[numbers]
        if scores.item(scores.argmax()) == _UNKNOWN:
            (unknown,) = (scores == _UNKNOWN).nonzero()
            self._known[numbers[unknown]] = scores[unknown] = self._sum(nodes.subset(unknown))
        return scores

    def _sum(self, nodes: Nodes) -> Array:
        scores = list(run_score_plugins(self._cycle, nodes, run_pre_score_plugins(self._cycle, nodes)).values())
        total = sum(scores[1:], scores[0]) if scores else 0
        return total if isinstance(total, np.ndarray) else np.full(len(nodes), total)


def with_scores_by_load(profile: Profile, plugins: Sequence[Plugin], pod: Pod, loads: Loads) -> Profile:
    """The profile for one signature, with one plugin in place of these."""
    merged = ScoresByLoad(profile, plugins, pod, loads)
    others = {point: [each for each in profile.points[point] if each not in plugins] for point in ("preScore", "score")}
    others["score"].insert(0, merged)
    return replace(profile, points={**profile.points, **others}, weights={**profile.weights, merged.name: 1})
