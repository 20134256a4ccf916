"""A decision of the scheduler, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.cache.nodes import Nodes
from workbench.sim.steering import Steering

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Decision:
    """Which pod to pop, or which node to give one. It is a copy, and stays as it is when the run goes on."""

    kind: Literal["pod", "node"]
    time: float
    options: list[str]
    """Pods as ``namespace/name`` in the queue's order, or the names of the feasible nodes that were scored."""
    default: str
    """What the scheduler would choose."""
    columns: dict[str, Array]
    """Numbers about the options; ``docs/steering.md`` lists them."""
    pods: list[Pod]
    """The options, or else the one pod that needs a node."""

    def __repr__(self) -> str:
        what = "pods to pop" if self.kind == "pod" else f"nodes for {self.pod.key}"
        return f"Decision(at {self.time:g} s: {len(self.options)} {what}; by default {self.default})"

    @property
    def pod(self) -> Pod:
        """The pod that needs a node, or else the one that the queue would pop."""
        return self.pods[0]

    @property
    def table(self) -> pd.DataFrame:
        """The columns, with a row for each option."""
        import pandas as pd

        return pd.DataFrame(self.columns, pd.Index(self.options, name=self.kind))


def open_decision(steering: Steering, now: float) -> Decision | None:
    if queued := steering.pods:
        pods = [each.pod for each in queued]
        columns = {
            "priority": np.array([pod.priority for pod in pods]),
            "attempts": np.array([each.attempts for each in queued]),
            "waited": np.array([now - pod.created for pod in pods]),
            **{name: np.array([pod.requests.get(name, 0) for pod in pods]) for name in _resources(pods)},
        }
        return Decision("pod", now, [pod.key for pod in pods], pods[0].key, columns, pods)
    if (result := steering.nodes) and result.outcome.node:
        cycle = result.cycle
        nodes = cycle.feasible
        columns = {}
        # Also what this pod does not ask for: a pod without GPUs can strand them.
        for name in dict.fromkeys([*_resources([cycle.pod]), "pods", *nodes.memo(_offered, _offered, reads=())]):
            columns[f"free_{name}"] = nodes.free(name)
            columns[f"allocatable_{name}"] = nodes.allocatable(name)
        scores = {plugin: np.full(len(nodes), each) for plugin, each in cycle.scores.items()}
        columns |= scores | {"total": sum(scores.values(), np.zeros(len(nodes), int))}
        return Decision("node", now, nodes.names, result.outcome.node, columns, [cycle.pod])
    return None


def _offered(nodes: Nodes) -> list[str]:
    return sorted({name for node in nodes.plain() for name in node.allocatable})


def _resources(pods: list[Pod]) -> list[str]:
    return list(dict.fromkeys(["cpu", "memory", *(name for pod in pods for name in pod.requests)]))
