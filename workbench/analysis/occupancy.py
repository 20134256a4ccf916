"""How full each node was over time: utilisation, balance and fragmentation."""

import numpy as np
import pandas as pd

from workbench.analysis.levels import Window, changes, level, overlap, share
from workbench.analysis.pods import Array, numbers
from workbench.model.tables import Tables

_CPU, _MEMORY, _PODS = range(3)
_MOST_SHAPES = 500


def everyone(run: Tables) -> pd.DataFrame:
    """The run's pods, then those that began on a node."""
    if run.residents.empty:
        return run.pods
    return pd.concat([run.pods, run.residents], ignore_index=True) if len(run.pods) else run.residents


class Occupancy:
    """The spans of time in which a node and the pods on it did not change.

    Amounts are arrays with a row for each span and a column for each of ``resources``.
    Pods are picked by a mask over the rows of `everyone`.
    """

    def __init__(self, run: Tables) -> None:
        pods, nodes = everyone(run), run.nodes
        asked = pd.DataFrame([each or {} for each in pods.requests]).assign(pods=1)
        self.resources = list(dict.fromkeys(["cpu", "memory", "pods", *sorted(asked.columns)]))
        self.requests = self._amounts(asked)
        self._sizes = self._amounts(pd.DataFrame([each or {} for each in nodes.allocatable]))
        self._placed = np.flatnonzero(pods.node.notna() & pods.bound.notna())
        placed = pods.iloc[self._placed]

        # Each pod and node comes once and goes once, so one running sum is back at zero between nodes.
        node, _ = pd.factorize(np.concatenate([placed.node, placed.node, nodes.node, nodes.node]))
        edges = [placed.bound, placed.ended, nodes.start, nodes.end]
        time = np.fmin(np.concatenate([numbers(edge) for edge in edges]), np.inf)
        self._order = np.lexsort((time, node))
        time = time[self._order]
        present = self._running(np.zeros((len(placed), 1)), np.ones((len(nodes), 1)))[:, 0] > 0
        self._kept = np.flatnonzero(present[:-1] & (time[1:] > time[:-1]))
        self.start, self.end = time[self._kept], time[self._kept + 1]
        self.capacity = self._running(0 * self.requests[self._placed], self._sizes)[self._kept]
        self.free = np.maximum(self.capacity - self.used(np.ones(len(pods), bool)), 0)

    def _amounts(self, frame: pd.DataFrame) -> Array:
        amounts = np.nan_to_num(frame.reindex(columns=self.resources).to_numpy(dtype=float))
        # Whole millicores add up without rounding errors.
        amounts[:, _CPU] = np.round(amounts[:, _CPU] * 1000)
        return np.asarray(amounts)

    def _running(self, of_pods: Array, of_nodes: Array) -> Array:
        return np.cumsum(np.concatenate([of_pods, -of_pods, of_nodes, -of_nodes])[self._order], axis=0)

    def used(self, pods: Array) -> Array:
        return self._running((self.requests * pods[:, None])[self._placed], 0 * self._sizes)[self._kept]

    def measures(self, pods: Array, window: Window) -> dict[str, float]:
        time = overlap(self.start, self.end, window)
        used = self.used(pods)
        held, offered = time @ used, time @ self.capacity
        gpus = np.array([name.endswith("gpu") for name in self.resources])
        full = np.divide(used, self.capacity, out=np.zeros_like(used), where=self.capacity > 0).clip(max=1)
        busy = time * (used[:, _PODS] > 0)
        wants_gpu = self.requests[:, gpus].any(axis=1)
        free_cpu, free_gpus = time * self.free[:, _CPU], time * self.free[:, gpus].sum(axis=1)
        return {
            "utilisation_cpu": share(held[_CPU], offered[_CPU]),
            "utilisation_memory": share(held[_MEMORY], offered[_MEMORY]),
            "utilisation_gpu": share(held[gpus].sum(), offered[gpus].sum()),
            "balance": self._balance(np.delete(full, _PODS, axis=1).max(axis=1), window),
            "resource_balance": 1 - share(busy @ abs(full[:, _CPU] - full[:, _MEMORY]), busy.sum()) / 2,
            "fragmentation": share(self._unusable(pods, free_cpu), free_cpu.sum()),
            "stranded_gpus": share(self._unusable(pods & wants_gpu, free_gpus), window[1] - window[0]),
        }

    def _balance(self, load: Array, window: Window) -> float:
        times = changes(self.start, self.end, window)
        nodes, total, squares = (level(self.start, self.end, times, load**power)[:-1] for power in range(3))
        return share(np.sum(np.diff(times) * total**2 / np.maximum(nodes, 1)), np.sum(np.diff(times) * squares))

    def _unusable(self, pods: Array, amount: Array) -> float:
        """The mean, over these pods, of the amount summed over the spans that have no room for the pod."""
        shapes, counts = _distinct(self.requests[pods])
        if len(shapes) > _MOST_SHAPES:
            sample = np.linspace(0, counts.sum() - 1, _MOST_SHAPES).astype(int)
            shapes, counts = _distinct(np.repeat(shapes, counts, axis=0)[sample])
        sizes, _ = _distinct(self._sizes)
        # A pod too large for every node says nothing about how the others were packed.
        counts = counts * np.array([(shape <= sizes).all(axis=1).any() for shape in shapes])
        free = np.ascontiguousarray(self.free.T)
        lost = [amount @ (shape[:, None] > free).any(axis=0) for shape in shapes]
        return share(counts @ np.array(lost), counts.sum())


def _distinct(rows: Array) -> tuple[Array, Array]:
    return np.unique(rows, axis=0, return_counts=True)


def utilisation(run: Tables) -> pd.DataFrame:
    """The share of each resource that bound pods had requested, from each moment of change on."""
    nodes = Occupancy(run)
    times = changes(nodes.start, nodes.end, (0.0, run.end))
    used = nodes.used(np.ones(len(nodes.requests), bool))
    shares = {}
    for column, name in enumerate(nodes.resources):
        held, offered = (level(nodes.start, nodes.end, times, each[:, column]) for each in (used, nodes.capacity))
        shares[name] = held / np.where(offered > 0, offered, np.nan)
    return pd.DataFrame(shares, index=pd.Index(times, name="time"))
