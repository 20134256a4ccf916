"""How a plugin sees nodes: all at once, as columns."""

import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.scheduler.cache.cache import Cache
from workbench.scheduler.cache.columns import Array, Column, Mask, OfNode, OfPod, coded, wrapped, zero
from workbench.scheduler.cache.devices import DeviceColumns, Devices, as_arrays
from workbench.scheduler.cache.memos import one_label
from workbench.scheduler.cache.promises import BySize
from workbench.scheduler.cache.summaries import totals_of

T = TypeVar("T")


class Nodes:
    """Some or all of the nodes. Each method gives an array with one entry for each; do not change it.

    Amounts are millicores of cpu and whole units of all else. The resource ``"pods"`` counts pods.

    Upstream: snapshot.go, and the list of NodeInfo that a plugin is given.
    """

    __slots__ = ("_cache", "_columns", "rows")
    hypothetical = False
    """Whether pods have been added or removed, as for preemption. Each node is then its own "what if"."""

    def __init__(self, cache: Cache, rows: Array | None = None) -> None:
        self._cache = cache
        self._columns = cache.columns_by_key
        self.rows = rows

    def __len__(self) -> int:
        return len(self._cache.nodes if self.rows is None else self.rows)

    def __iter__(self) -> Iterator["NodeInfo"]:
        return (NodeInfo(self, position, node) for position, node in enumerate(self.plain()))

    def get(self, name: str | None) -> "NodeInfo | None":
        """The node of this name, if it is among these."""
        row = self._cache.rows.get(name)
        if row is None or self.rows is None:
            return None if row is None else self[row]
        return next((self[position] for position in np.flatnonzero(self.rows == row).tolist()), None)

    def __getitem__(self, position: int) -> "NodeInfo":
        return NodeInfo(self, position, self._cache.nodes[position if self.rows is None else self.rows[position]])

    def __repr__(self) -> str:
        return f"Nodes({len(self)} of {len(self._cache.nodes)})"

    def plain(self) -> list[Node]:
        """The nodes without their pods."""
        nodes = self._cache.nodes
        return nodes if self.rows is None else [nodes[row] for row in self.rows.tolist()]

    def _read(self, column: Column) -> Array:
        return column.read_only if self.rows is None else column.values[self.rows]

    def _pods(self, position: int, node: Node) -> list[Pod]:
        return list(self._cache.pods_on[node.name].values())

    @property
    def names(self) -> list[str]:
        return [node.name for node in self.plain()]

    @property
    def everywhere(self) -> "Nodes":
        """All the nodes, as they really are."""
        return (Summarised if self._cache.shortcuts else Nodes)(self._cache)

    def generations(self) -> list[int]:
        """For each node, a number that changes whenever its pods or nominations do."""
        return [self._cache.pod_generations.get(node.name, 0) for node in self.plain()]

    def take(self, values: Array) -> Array:
        """These nodes' entries, from an array over `everywhere`."""
        return values if self.rows is None else values.take(self.rows)

    def subset(self, positions: Array) -> "Nodes":
        return Nodes(self._cache, positions if self.rows is None else self.rows[positions])

    def what_if(self, positions: Array) -> "WhatIf":
        """Some of these nodes, to add pods to and remove pods from."""
        return WhatIf(self._cache, positions if self.rows is None else self.rows[positions])

    def _create(self, what: str, resource: str) -> Column:
        sign = {"allocatable": 0, "requested": 1, "free": -1}[what]
        of_node = zero if what == "requested" else BySize(lambda node: node.allocatable.get(resource, 0))
        of_pod = (
            (lambda pod: sign) if resource == "pods" else lambda pod: sign * pod.signature.requests.get(resource, 0)
        )
        return self._cache.column((what, resource), of_node, of_pod if sign else None)

    def allocatable(self, resource: str) -> Array:
        return self._read(self._columns.get(("allocatable", resource)) or self._create("allocatable", resource))

    def requested(self, resource: str) -> Array:
        return self._read(self._columns.get(("requested", resource)) or self._create("requested", resource))

    def free(self, resource: str) -> Array:
        """Allocatable less requested. It is negative on an overcommitted node."""
        return self._read(self._columns.get(("free", resource)) or self._create("free", resource))

    def devices(self, driver: str | None = None) -> Devices:
        """Each node's own GPUs, or its devices of this driver, and how much of each is free."""
        ledger = self._cache.devices
        if self.hypothetical:
            return as_arrays([ledger.free(node.node, node.pods, driver) for node in self])
        columns = self.memo(("devices", driver), lambda every: DeviceColumns(ledger, every.plain(), driver), ())
        return columns.read(self.rows)

    def column(self, key: Hashable, of_node: OfNode) -> Array:
        """``of_node(node)`` for each node: a number, boolean or text.

        It is worked out once for each ``key`` and version of a node, so the key must name all that it depends on.
        """
        return self._read(self._keyed(key, of_node, None))

    def count(self, key: Hashable, of_pod: OfPod, start: OfNode = zero) -> Array:
        """The sum of ``of_pod(pod)``, an integer or boolean, over each node's pods, from ``start(node)``.

        It is kept up to date under ``key``, which must name all that it depends on. It may read a pod's
        namespace, labels, spec, requests, priority and ``terminating``, since pods alike in those share an answer.
        """
        return self._read(self._keyed(key, start, of_pod))

    def _keyed(self, key: Hashable, of_node: OfNode, of_pod: OfPod | None) -> Column:
        """Each module has keys of its own, so that a user's cannot meet a built-in plugin's."""
        key = getattr(of_pod or of_node, "__module__", None), key
        return self._columns.get(key) or self._cache.column(key, of_node, of_pod)

    def with_nominees(self, priority: int) -> Mask | None:
        """The nodes that a pod of at least this priority is nominated to, or perhaps None if there are none."""
        return self.take(self._cache.nominated_totals(None, priority)) > 0 if self._cache.nominations else None

    def insufficient(self, resource: str, amount: int) -> Mask | None:
        """The nodes with less than this free, or perhaps None if there are none."""
        return self.free(resource) < amount

    def has_matching_pod(self, key: Hashable, of_pod: OfPod) -> Mask | None:
        """The nodes whose `count` is above 0, or None if there are none."""
        mask = self.count(key, of_pod) > 0
        return mask if np.count_nonzero(mask) else None

    def totals(self, key: Hashable, of_pod: OfPod, groups: Array, size: int = 0) -> Array:
        """The sums of a `count` over `everywhere`, as `totals_of` gives them. Use the array at once."""
        if self.rows is not None:
            return self.everywhere.totals(key, of_pod, groups, size)
        return totals_of(self.count(key, of_pod), groups, size)

    def domains(self, label: str) -> Array:
        """A number from 1 up for each value of a label, and 0 for a node without the label."""

        def number(nodes: Nodes) -> Array:
            codes = nodes.column(("label", label), coded(lambda node: node.labels.get(label)))
            _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
            opens = np.zeros(len(codes), int)
            opens[firsts] = codes[firsts] > 0
            numbers: Array = opens.cumsum()[firsts[places]] * (codes > 0)
            return numbers

        return self.take(self.memo(("domains", label), number, [one_label(label)]))

    def memo(self, key: Hashable, compute: Callable[["Nodes"], T], reads: Collection[str] | None = None) -> T:
        """``compute(everywhere)``, which must not look at pods. It is kept until a node or other object changes.

        If it ``reads`` only some of ``labels``, ``taints``, ``unschedulable`` and ``images``, beside the nodes'
        names and allocatable, it is kept until one of those changes.
        """
        memos = self._cache.memos
        value: T
        if reads is None:
            kept = memos.of_anything
            value = kept[key] if key in kept else kept.keep(key, compute(self.everywhere))
        else:
            value, _ = memos.of_nodes.get(key) or memos.of_nodes.keep(key, (compute(self.everywhere), reads))
        return value


class Summarised(Nodes):
    """All the nodes. It gives the same answers from summaries, which the columns keep up to date."""

    __slots__ = ()

    def insufficient(self, resource: str, amount: int) -> Mask | None:
        column = self._columns.get(("free", resource)) or self._create("free", resource)
        if amount <= column.floor:
            return None
        return (column.limits.under.get(amount) or column.limit(math.ceil(amount), under=True)).mask()

    def has_matching_pod(self, key: Hashable, of_pod: OfPod) -> Mask | None:
        column = self._keyed(key, zero, of_pod)
        return (column.limits.reached.get(1) or column.limit(1, under=False)).mask()

    def totals(self, key: Hashable, of_pod: OfPod, groups: Array, size: int = 0) -> Array:
        return self._keyed(key, zero, of_pod).summed(groups, size)


class WhatIf(Nodes):
    """Nodes with pods added or removed, each on its own. The cache does not change."""

    __slots__ = ("_adjusted", "_changes", "_yields_to")
    hypothetical = True
    rows: Array

    def __init__(self, cache: Cache, rows: Array) -> None:
        super().__init__(cache, rows)
        self._changes: dict[int, dict[int, tuple[Pod, int]]] = {}
        self._adjusted: dict[Column, Array] = {}
        self._yields_to: int | None = None

    def add(self, position: int, pod: Pod) -> None:
        self._change(position, pod, 1)

    def remove(self, position: int, pod: Pod) -> None:
        self._change(position, pod, -1)

    def add_nominees(self, pod: Pod) -> None:
        """Add the other pods that are nominated to these nodes, unless this pod outranks them."""
        cache = self._cache
        self._yields_to = pod.priority
        for column, values in self._adjusted.items():
            values += cache.nominated_totals(column, pod.priority).take(self.rows)
        own = cache.nominations.get(pod.uid)
        if own and (row := cache.rows.get(own.node_name)) is not None:
            for position in np.flatnonzero(self.rows == row).tolist():
                self.remove(position, own)

    def _change(self, position: int, pod: Pod, sign: int) -> None:
        changes = self._changes.setdefault(position, {})
        if changes.pop(pod.uid, None) is None:
            changes[pod.uid] = pod, sign
        if self._adjusted:
            for column, weight in self._cache.columns.weights(pod):
                if (values := self._adjusted.get(column)) is not None:
                    values[position] = wrapped(values.item(position) + sign * weight)

    def _changes_at(self, position: int, node: Node) -> dict[int, tuple[Pod, int]]:
        changes = self._changes.get(position, {})
        if self._yields_to is None:
            return changes
        nominees = self._cache.nominees_on.get(node.name, {})
        added = {uid: (pod, 1) for uid, pod in nominees.items() if pod.priority >= self._yields_to}
        return {uid: change for uid, change in (changes | added).items() if not (uid in changes and uid in added)}

    @property
    def changes(self) -> list[dict[int, tuple[Pod, int]]]:
        """For each node, by uid: the pod, and 1 if it was added or -1 if it was removed."""
        return [self._changes_at(position, node) for position, node in enumerate(self.plain())]

    def _read(self, column: Column) -> Array:
        if (weigh := column.of_pod) is None:
            return column.values[self.rows]
        if column not in self._adjusted:
            values = self._adjusted[column] = column.values[self.rows]
            if self._yields_to is not None:
                values += self._cache.nominated_totals(column, self._yields_to).take(self.rows)
            for position, changes in self._changes.items():
                change = sum([sign * weigh(pod) for pod, sign in changes.values()])
                values[position] = wrapped(values.item(position) + change)
        return self._adjusted[column].copy()

    def _pods(self, position: int, node: Node) -> list[Pod]:
        changes = self._changes_at(position, node)
        kept = [pod for uid, pod in self._cache.pods_on[node.name].items() if uid not in changes]
        return kept + [pod for pod, sign in changes.values() if sign > 0]

    def subset(self, positions: Array) -> "WhatIf":
        part = WhatIf(self._cache, self.rows[positions])
        part._yields_to = self._yields_to
        changes = self._changes
        part._changes = {new: dict(changes[old]) for new, old in enumerate(positions.tolist()) if old in changes}
        part._adjusted = {column: values[positions] for column, values in self._adjusted.items()}
        return part

    what_if = subset


class NodeInfo:
    """One node and its pods. It has the node's ``name``, ``labels``, ``annotations``, ``taints`` and so on."""

    __slots__ = ("_nodes", "node", "position")

    def __init__(self, nodes: Nodes, position: int, node: Node) -> None:
        self._nodes = nodes
        self.position = position
        self.node = node

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # a copy asks for those before it has a node
            raise AttributeError(name)
        return getattr(self.node, name)

    def __repr__(self) -> str:
        return repr(self.node)

    @property
    def pods(self) -> list[Pod]:
        """Bound and assumed."""
        return self._nodes._pods(self.position, self.node)

    @property
    def allocatable(self) -> Mapping[str, int]:
        return self.node.allocatable

    def requested(self, resource: str) -> int:
        return len(self.pods) if resource == "pods" else sum(pod.requests.get(resource, 0) for pod in self.pods)

    def free(self, resource: str) -> int:
        return self.allocatable.get(resource, 0) - self.requested(resource)

    def devices(self, driver: str | None = None) -> dict[str, int]:
        """Its row of `Nodes.devices`: the free thousandths of each, by name."""
        return self._nodes._cache.devices.free(self.node, self.pods, driver)
