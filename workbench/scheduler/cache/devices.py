"""The ledger of devices: which each node has, and how much of each is taken.

A claim takes a whole device that a slice publishes. A request for ``nvidia.com/gpu`` takes whole ones of the GPUs
that a node counts in its allocatable. A share takes a part of a GPU of either sort, and closes it to the other two.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from workbench.model.devices import SLICE, DeviceId, SliceSpec, is_gpu, newest
from workbench.model.errors import InputError
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.shares import GPU, WHOLE
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.rows import Rows

_MOST_GPUS = 1024
_SHARED = ""
"""In place of a node's name, for the slices that several nodes can reach."""


class Devices(NamedTuple):
    """Arrays with a row for each node and a column for each of its devices. Short rows are padded."""

    free: Array
    """In thousandths of the device, and 0 in the padding."""
    exists: Mask
    """False in the padding."""


class DeviceLedger:
    """It is given the cache's own nodes, rows, pods and listeners. It costs nothing until a device is in play."""

    def __init__(
        self,
        nodes: list[Node],
        rows: Rows,
        pods_on: Mapping[str | None, Mapping[int, Pod]],
        on_placement: list[Callable[[Pod, int], None]],
    ) -> None:
        self._nodes, self._rows, self._pods_on, self._on_placement = nodes, rows, pods_on, on_placement
        self._slices: defaultdict[str, dict[str, SliceSpec]] = defaultdict(dict)
        """By node, and then by name."""
        self._homes: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        """By driver and pool: the nodes that have had its slices."""
        self._claimed: dict[tuple[str, str], Collection[DeviceId]] = {}
        self._claims_on: Counter[DeviceId] = Counter()
        self.in_flight: set[tuple[str, str]] = set()
        """The claims, by namespace and name, with devices that their status does not show yet."""
        self.changes: list[str] = []
        """A log of the nodes whose devices have changed, or have been taken or freed."""

    # What changes it.

    def set_object(self, old: Resource | None, new: Resource | None) -> None:
        """A slice or a claim has come, changed or gone."""
        resource = new or old
        assert resource
        if resource.kind != SLICE:
            allocation = new and new.typed.status.allocation
            if allocation or not new or (resource.namespace, resource.name) not in self.in_flight:
                self._set_claim(resource, allocation.taken if allocation else ())
            return
        if old:
            del self._slices[old.typed.spec.node_name][old.name]
            self.changes.append(old.typed.spec.node_name)
        if new:
            spec = self._slices[new.typed.spec.node_name][new.name] = new.typed.spec
            self._homes[spec.driver, spec.pool.name][spec.node_name] = None
            self.changes.append(spec.node_name)

    def assume(self, claim: Resource, devices: Collection[DeviceId]) -> None:
        """Hold devices for a claim, until its status shows an allocation."""
        self._set_claim(claim, devices)
        self.in_flight.add((claim.namespace, claim.name))

    def forget(self, claim: Resource) -> None:
        if (claim.namespace, claim.name) in self.in_flight:
            self._set_claim(claim, ())

    def _set_claim(self, claim: Resource, devices: Collection[DeviceId]) -> None:
        key = claim.namespace, claim.name
        self.in_flight.discard(key)
        before = self._claimed.pop(key, ())
        if devices:
            self._claimed[key] = devices
        if before != devices:
            self._claims_on.subtract(before)
            self._claims_on.update(devices)
            for pool in dict.fromkeys(device[:2] for device in (*before, *devices)):
                self.changes += self._homes[pool]

    def follow_pods(self) -> None:
        """From now on, log the pods that take GPUs."""
        if self._on_pod not in self._on_placement:
            self._on_placement.append(self._on_pod)

    def _on_pod(self, pod: Pod, sign: int) -> None:
        if pod.node_name and (pod.signature.gpu_milli or GPU in pod.requests):
            self.changes.append(pod.node_name)
            row = self._rows.get(pod.node_name)
            if sign > 0 and pod.signature.gpu_milli and pod.gpu_device is None and row is not None:
                others = [each for each in self._pods_on[pod.node_name].values() if each is not pod]
                pod.gpu_device = _best_fit(self.free(self._nodes[row], others), pod.signature.gpu_milli)

    # What it says.

    def changed_rows(self, since: int) -> list[int] | slice:
        """Of the nodes in `changes` from this place on."""
        names = dict.fromkeys(self.changes[since:])
        return slice(None) if _SHARED in names else [row for row in map(self._rows.get, names) if row is not None]

    def pools(self, node: Node) -> list[list[SliceSpec]]:
        """The current slices of each pool that a node can reach."""
        shared = (
            each
            for each in self._slices[_SHARED].values()
            if each.all_nodes or (each.node_selector and each.node_selector.matches(node.name, node.labels))
        )
        return newest([*self._slices[node.name].values(), *shared])

    def in_use(self, node: Node, devices: Iterable[DeviceId]) -> tuple[bool, ...]:
        """For each device that a node can reach, whether a claim or a share has any of it."""
        shared = {pod.gpu_device for pod in self._pods_on[node.name].values()} - {None}
        return tuple(self._claims_on[each] > 0 or bool(shared and "/".join(each) in shared) for each in devices)

    def free(self, node: Node, pods: Iterable[Pod] | None = None, driver: str | None = None) -> dict[str, int]:
        """By name, the free thousandths of a node's own GPUs or a driver's devices, with its pods or with these."""
        counted = 0 if driver else node.allocatable.get(GPU, 0)
        if counted > _MOST_GPUS:
            raise InputError(f"Node {node.name}: {GPU}: the limit is {_MOST_GPUS:,} where GPUs are told apart")
        free = dict.fromkeys(map(str, range(counted)), WHOLE)
        for pool in newest(slices.values()) if (slices := self._slices.get(node.name)) else ():
            if pool[0].driver == driver if driver else is_gpu(pool[0].driver):
                free |= {"/".join(each): 0 if self._claims_on[each] else WHOLE for part in pool for each in part.traits}
        whole, unplaced = 0, []
        for pod in self._pods_on[node.name].values() if pods is None else pods:
            whole += pod.requests.get(GPU, 0)
            if pod.gpu_device in free:
                free[pod.gpu_device] = max(free[pod.gpu_device] - pod.signature.gpu_milli, 0)
            elif pod.signature.gpu_milli and not driver:
                unplaced.append(pod.signature.gpu_milli)
        # The counted GPUs are all alike, so it does not matter which of them the requests for whole ones have.
        for name in [name for name in map(str, range(counted)) if free[name] == WHOLE][:whole]:
            free[name] = 0
        for share in unplaced:
            if best := _best_fit(free, share):
                free[best] = max(free[best] - share, 0)
        return free


def _best_fit(free: Mapping[str, int], share: int) -> str | None:
    """The fullest GPU that has room, or else the emptiest."""
    return min(free, key=lambda name: (free[name] < share, abs(free[name] - share)), default=None)


def as_arrays(rows: Collection[Mapping[str, int]]) -> Devices:
    """With at least one column, so that a maximum along a row exists."""
    counts = np.array([len(row) for row in rows], np.int64)
    exists = np.arange(counts.max(initial=1)) < counts[:, None]
    free = np.zeros(exists.shape, np.int64)
    free[exists] = [amount for row in rows for amount in row.values()]
    return Devices(free, exists)


class DeviceColumns:
    """`Devices` for all of some unchanging nodes. Only the rows in the ledger's log are worked out again."""

    def __init__(self, ledger: DeviceLedger, nodes: list[Node], driver: str | None) -> None:
        ledger.follow_pods()
        self._ledger, self._nodes, self._driver = ledger, nodes, driver
        self._build()

    def _build(self) -> None:
        self._seen = len(self._ledger.changes)
        self._arrays = as_arrays([self._ledger.free(node, driver=self._driver) for node in self._nodes])

    def read(self, rows: Array | None) -> Devices:
        if self._seen < len(self._ledger.changes):
            self._catch_up()
        free, exists = self._arrays
        return (
            Devices(free.copy(), exists.copy()) if rows is None else Devices(free.take(rows, 0), exists.take(rows, 0))
        )

    def _catch_up(self) -> None:
        free, exists = self._arrays
        for name in dict.fromkeys(self._ledger.changes[self._seen :]):
            if (row := self._ledger._rows.get(name)) is not None:
                amounts = list(self._ledger.free(self._nodes[row], driver=self._driver).values())
                padding = free.shape[1] - len(amounts)
                if padding < 0:
                    return self._build()
                free[row] = amounts + [0] * padding
                exists[row] = [True] * len(amounts) + [False] * padding
        self._seen = len(self._ledger.changes)
