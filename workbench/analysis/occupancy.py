"""How full each node was over time: utilisation, balance and fragmentation."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from workbench.analysis.levels import Window, changes, level, overlap, share
from workbench.analysis.pods import Array
from workbench.analysis.shares import by_device, idle_and_largest, thousandths_shared
from workbench.model.shares import GPU, WHOLE
from workbench.model.tables import Columns, Tables

_CPU, _MEMORY, _PODS = range(3)
_MOST_SHAPES = 500
_FEW_SHAPES = 16


class Occupancy:
    """The spans of time in which a node and the pods on it did not change, node by node and in order.

    Amounts are arrays with a row for each span and a column for each of ``resources``.
    Pods are picked by their rows among the run's pods and then its residents.
    """

    def __init__(self, run: Tables, pods: Columns, window: Window) -> None:
        nodes = Columns(run, "nodes")
        self._window = window
        self.resources = list(dict.fromkeys(["cpu", "memory", "pods", *sorted(pods.requests)]))
        self._gpus = np.array([name.endswith("gpu") for name in self.resources])
        self._requests = self._amounts({**pods.requests, "pods": np.ones(len(pods))}, len(pods))
        self._sizes = self._amounts(nodes.allocatable, len(nodes))
        placed = pd.notna(pods.node) & pd.notna(pods.bound)

        # Each pod and node comes once and goes once, so one running sum is back at zero between nodes.
        node, _ = pd.factorize(np.concatenate([pods.node[placed], pods.node[placed], nodes.node, nodes.node]))
        time = np.fmin(np.concatenate([pods.bound[placed], pods.ended[placed], nodes.start, nodes.end]), np.inf)
        order = np.lexsort((time, node))
        time = time[order]
        bound, ended, added, removed = np.split(np.argsort(order), np.cumsum([placed.sum(), placed.sum(), len(nodes)]))
        present = level(added, removed, np.arange(len(time))) > 0
        kept = np.flatnonzero(present[:-1] & (time[1:] > time[:-1]))
        self.start, self.end = time[kept], time[kept + 1]
        self.capacity = _totals(added, removed, kept, self._sizes)
        self.used = _totals(bound, ended, kept, self._requests[placed])
        self._shares = thousandths_shared(pods.requests.get(GPU, np.zeros(len(pods))))
        if self._shares.any():
            spread = by_device(self._shares[placed], pods.node[placed], pods.devices[placed])
            self._shared = _totals(bound, ended, kept, spread)

        # A pod holds its node from its first span up to its last, which is left out.
        self._first, self._last = np.zeros((2, len(pods)), int)
        self._first[placed], self._last[placed] = np.searchsorted(kept, [bound, ended])
        changed = (self.start[1:] != self.end[:-1]) | (self.capacity[1:] != self.capacity[:-1]).any(axis=1)
        same_node = np.diff(node[order][kept]) == 0
        # The spans at which a node comes back, or has another size.
        self._breaks = np.flatnonzero(changed & same_node) + 1
        self._offered = overlap(self.start, self.end, window) @ self.capacity

    def _amounts(self, columns: Mapping[str, Array], rows: int) -> Array:
        amounts = np.nan_to_num(np.column_stack([columns.get(name, np.zeros(rows)) for name in self.resources]))
        # Whole millicores add up without rounding errors.
        amounts[:, _CPU] = np.round(amounts[:, _CPU] * 1000)
        return np.asarray(amounts)

    def measures(self, groups: Sequence[Array]) -> list[dict[str, float]]:
        """The measures of each group of pods. A group costs time for its own pods only."""
        time = overlap(self.start, self.end, self._window)
        times = changes(self.start, self.end, self._window)
        nodes = np.maximum(level(self.start, self.end, times)[:-1], 1)
        time_per_node = np.concatenate([[0], np.cumsum(np.diff(times) / nodes)])
        return [
            self._of_use(rows, times, time_per_node) | of_room
            for rows, of_room in zip(groups, self._of_room(groups, time), strict=True)
        ]

    def utilisation(self, rows: Array) -> dict[str, float]:
        """Only those measures, of these pods."""
        start, end, used, _ = self._spans_of(rows)
        return self._utilisation(overlap(start, end, self._window) @ used)

    def _utilisation(self, held: Array) -> dict[str, float]:
        return {
            "utilisation_cpu": share(held[_CPU], self._offered[_CPU]),
            "utilisation_memory": share(held[_MEMORY], self._offered[_MEMORY]),
            "utilisation_gpu": share(held[self._gpus].sum(), self._offered[self._gpus].sum()),
        }

    def _spans_of(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """The start, end, use and capacity of each longest span in which some of these pods hold a node unchanged."""
        first, last = self._first[rows], self._last[rows]
        edges = np.unique(np.concatenate([first, last, self._breaks]))
        used = _totals(first, last, edges, self._requests[rows])
        held = np.flatnonzero(used[:, _PODS] > 0)
        return self.start[edges[held]], self.end[edges[held + 1] - 1], used[held], self.capacity[edges[held]]

    def _of_use(self, rows: Array, times: Array, time_per_node: Array) -> dict[str, float]:
        """``time_per_node`` is the integral of one over the number of nodes, up to each of ``times``."""
        start, end, used, capacity = self._spans_of(rows)
        time = overlap(start, end, self._window)
        full = np.divide(used, capacity, out=np.zeros(used.shape), where=capacity > 0).clip(max=1)
        load = np.delete(full, _PODS, axis=1).max(axis=1)
        edges = changes(start, end, self._window)
        total = level(start, end, edges, load)[:-1]
        return {
            **self._utilisation(time @ used),
            "balance": share(np.diff(np.interp(edges, times, time_per_node)) @ total**2, time @ load**2),
            "resource_balance": 1 - share(time @ abs(full[:, _CPU] - full[:, _MEMORY]), time.sum()) / 2,
        }

    def _of_room(self, groups: Sequence[Array], time: Array) -> list[dict[str, float]]:
        free = np.maximum(self.capacity - self.used, 0)
        free_cpu = time * free[:, _CPU]
        free_gpus = time * free[:, self._gpus].sum(axis=1)
        wants_gpu = self._requests[:, self._gpus].sum(axis=1) > 0
        requests, sizes = self._requests, self._sizes
        if self._shares.any():
            # A share is matched against the largest that fits, in a column of its own.
            gpu = self.resources.index(GPU)
            idle, largest = idle_and_largest(free[:, gpu], self._shared)
            free, requests = np.column_stack([free, largest]), np.column_stack([requests, self._shares])
            sizes = np.column_stack([sizes, WHOLE * (sizes[:, gpu] > 0)])
            free[:, gpu], requests[self._shares > 0, gpu] = idle, 0
        shapes, shape_of = _distinct(requests)
        cpu = self._unusable(shapes, [shape_of[rows] for rows in groups], free, sizes, free_cpu)
        gpus = self._unusable(shapes, [shape_of[rows[wants_gpu[rows]]] for rows in groups], free, sizes, free_gpus)
        whole, length = free_cpu.sum(), self._window[1] - self._window[0]
        return [
            {"fragmentation": share(lost_cpu, whole), "stranded_gpus": share(lost_gpus, length)}
            for lost_cpu, lost_gpus in zip(cpu, gpus, strict=True)
        ]

    def _unusable(
        self, shapes: Array, groups: Sequence[Array], free: Array, sizes: Array, amount: Array
    ) -> list[float]:
        """For each group of rows of ``shapes``, the mean of the amount summed over the spans with no room for one."""
        samples = [_sample(group) for group in groups]
        asked = np.unique(np.concatenate([np.zeros(0, int), *samples]))
        lost, too_small = np.zeros((2, len(shapes)))
        lost[asked] = _without_room(shapes[asked], free.T, amount)
        too_small[asked] = _without_room(shapes[asked], sizes.T, np.ones(len(sizes)))
        # A pod too large for every node says nothing about how the others were packed.
        fits = too_small < len(sizes)
        return [share((lost[sample] * fits[sample]).sum(), fits[sample].sum()) for sample in samples]


def _totals(start: Array, end: Array, times: Array, amounts: Array) -> Array:
    return np.column_stack([level(start, end, times, column) for column in amounts.T]).astype(float)


def _distinct(rows: Array) -> tuple[Array, Array]:
    """As ``np.unique(rows, axis=0, return_inverse=True)``, which takes seven times as long."""
    order = np.lexsort(rows.T[::-1])
    new = np.diff(rows[order], axis=0, prepend=np.nan).any(axis=1)
    return rows[order[new]], (np.cumsum(new) - 1)[np.argsort(order)]


def _sample(shapes: Array) -> Array:
    if len(np.unique(shapes)) <= _MOST_SHAPES:
        return shapes
    return np.sort(shapes).take(np.linspace(0, len(shapes) - 1, _MOST_SHAPES).astype(int))


def _without_room(shapes: Array, free: Array, amount: Array) -> Array:
    """For each shape, the sum of the amounts that go with a column of ``free`` in which it does not fit.

    Most columns have room for all of some similar shapes or for none, so only the others are passed on to each half
    of them. With 20,000 shapes the measures take 1 s, and 18 s if every pair is tried.

    >>> _without_room(np.array([[1, 1], [2, 1]]), np.array([[1, 3, 3], [1, 1, 0]]), np.array([1, 10, 100])).tolist()
    [100, 101]
    """
    if len(shapes) <= _FEW_SHAPES:
        return np.array([amount[(shape[:, None] > free).any(axis=0)].sum() for shape in shapes])
    for_none = (shapes.min(axis=0)[:, None] > free).any(axis=0)
    short = (shapes.max(axis=0)[:, None] > free) & ~for_none
    undecided = short.any(axis=0)
    lost = np.full(len(shapes), amount[for_none].sum())
    for half in np.array_split(np.argsort(shapes[:, short.sum(axis=1).argmax()]), 2):
        lost[half] += _without_room(shapes[half], free.compress(undecided, axis=1), amount[undecided])
    return lost


def utilisation(run: Tables) -> pd.DataFrame:
    """The share of each resource that bound pods had requested, from each moment of change on."""
    nodes = Occupancy(run, Columns(run, "pods", "residents"), (0.0, run.end))
    times = changes(nodes.start, nodes.end, (0.0, run.end))
    held, offered = (_totals(nodes.start, nodes.end, times, each) for each in (nodes.used, nodes.capacity))
    return pd.DataFrame(held / np.where(offered > 0, offered, np.nan), pd.Index(times, name="time"), nodes.resources)
