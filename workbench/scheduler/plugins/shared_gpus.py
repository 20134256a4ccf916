"""Keeps a share off nodes on which no one GPU has room for it, and whole GPUs apart from shared ones.

Kubernetes has no such plugin. It has nothing to say until a pod asks for a share.
"""

import numpy as np

from workbench.model.devices import CLAIM, SLICE
from workbench.model.events import On
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.shares import GPU, GPU_MILLI, WHOLE
from workbench.scheduler.framework.interface import SKIPPED, CycleState, DependsOn, Nodes, Plugin, Refusals, Status

_NO_SHARE = Status.unschedulable(f"Insufficient {GPU_MILLI}")
_NO_WHOLE = Status.unschedulable(f"Insufficient unshared {GPU}")


def _has_more_gpus(pod: Pod, old: Node | None, new: Node) -> bool:
    return old is None or new.allocatable.get(GPU, 0) > old.allocatable.get(GPU, 0)


def _held_a_gpu(pod: Pod, old: Pod, new: None) -> bool:
    return bool(old.gpu_milli or GPU in old.requests)


def _was_released(pod: Pod, old: Resource, new: Resource | None) -> bool:
    return bool(old.typed.status.allocation and not (new and new.typed.status.allocation))


class SharedGpus(Plugin):
    def events(self) -> list[On]:
        return [
            On("Pod", "delete", hint=_held_a_gpu),
            On("Node", "add", "allocatable", hint=_has_more_gpus),
            On(SLICE, "add", "update"),
            On(CLAIM, "update", "delete", hint=_was_released),
        ]

    def depends_on(self, pod: Pod) -> DependsOn:
        if not (pod.gpu_milli or (GPU in pod.requests and self.handle.gpus_are_shared)):
            return DependsOn.NOTHING
        return DependsOn.ROOM

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        return None if self.depends_on(pod) else SKIPPED

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        free = nodes.devices().free
        # A product sums along such short rows in a fifth of the time that `sum` and `any` take.
        ones = np.ones(free.shape[1], np.float32)
        if pod.gpu_milli:
            return {_NO_SHARE: (free >= pod.gpu_milli) @ ones == 0}
        counted = np.arange(free.shape[1]) < nodes.allocatable(GPU)[:, None]
        return {_NO_WHOLE: ((free == WHOLE) & counted) @ ones < pod.requests[GPU]}
