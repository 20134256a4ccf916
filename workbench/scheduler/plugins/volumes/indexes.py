"""Indexes that follow the cluster.

Each pod of a StatefulSet has claims of its own, so no two share a column or a cached answer. Without these,
every attempt would walk all nodes, pods or volumes.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.selectors import LabelSelector, Requirement
from workbench.model.storage import PersistentVolume, StorageClass
from workbench.scheduler.framework.interface import Array, Handle, Mask, Nodes

K = TypeVar("K", bound=Hashable)


class Feed:
    """Tells what has changed among the objects of one kind since it was last asked."""

    def __init__(self, handle: Handle, kind: str) -> None:
        self._gone: set[Resource] = set()
        self._came: set[Resource] = set(handle.list(kind))
        handle.watch(kind, self._on_change)

    def _on_change(self, old: Resource | None, new: Resource | None) -> None:
        if old in self._came:
            self._came.remove(old)
        elif old:
            self._gone.add(old)
        if new:
            self._came.add(new)

    def news(self) -> tuple[set[Resource], set[Resource]]:
        """The versions that went, and those that came."""
        news = self._gone, self._came
        self._gone = set()
        self._came = set()
        return news


class Topology:
    """Finds nodes by name and by label."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.rows = {node.name: row for row, node in enumerate(nodes)}
        self._by_label: dict[str, dict[str | None, list[int]]] = {}
        self._found: dict[tuple[Requirement, ...], Array] = {}

    def _labelled(self, requirement: Requirement) -> list[int]:
        if (index := self._by_label.get(requirement.key)) is None:
            index = self._by_label[requirement.key] = {}
            for row, node in enumerate(self.nodes):
                index.setdefault(node.labels.get(requirement.key), []).append(row)
        return [row for value in requirement.values for row in index.get(value, ())]

    def _meeting(self, requirements: tuple[Requirement, ...]) -> Array:
        if requirements not in self._found:
            lists: list[Collection[int]] = [self._labelled(each) for each in requirements if each.operator == "In"]
            rows = min(lists, key=len, default=range(len(self.nodes)))
            met = [row for row in rows if all(each.matches(self.nodes[row].labels) for each in requirements)]
            self._found[requirements] = np.array(met, int)
        return self._found[requirements]

    def _any_of(self, terms: Iterable[tuple[Requirement, ...]]) -> Mask:
        mask = np.zeros(len(self.nodes), bool)
        for term in terms:
            mask[self._meeting(term)] = True
        return mask

    def reached_by(self, volume: PersistentVolume) -> Mask:
        """Upstream shows a volume's affinity only the node's labels, so its ``matchFields`` always pass."""
        if volume.spec.node_affinity is None:
            return np.ones(len(self.nodes), bool)
        terms = volume.spec.node_affinity.required.node_selector_terms
        return self._any_of(term.match_expressions for term in terms if term.match_expressions or term.match_fields)

    def allowed_by(self, storage_class: StorageClass) -> Mask:
        if not storage_class.allowed_topologies:
            return np.ones(len(self.nodes), bool)
        terms = filter(None, (term.match_label_expressions for term in storage_class.allowed_topologies))
        return self._any_of(tuple(_among(each.key, each.values) for each in term) for term in terms)

    def selected_by(self, selector: LabelSelector) -> Array:
        labels = (_among(key, (value,)) for key, value in selector.match_labels.items())
        return self._meeting((*labels, *selector.match_expressions))


def _among(key: str, values: tuple[str, ...]) -> Requirement:
    return Requirement(key=key, operator="In", values=values)


def topology_of(handle: Handle) -> Topology:
    """The same object until a node comes, goes or is relabelled."""
    return handle.nodes.memo("volume topology", lambda every: Topology([*every.plain()]), ["labels"])


class ByNode:
    """A number for each node's name, and the same numbers as an array over all nodes."""

    def __init__(self, default: int = 0) -> None:
        self._default = default
        self._by_name: dict[str, int] = {}
        self._topology = Topology([])
        self._array = np.zeros(0, np.int64)

    def __setitem__(self, name: str, value: int) -> None:
        self._by_name[name] = value
        if name in self._topology.rows:
            self._array[self._topology.rows[name]] = value

    def array(self, topology: Topology) -> Array:
        if topology is not self._topology:
            values = [self._by_name.get(name, self._default) for name in topology.rows]
            self._topology = topology
            self._array = np.array(values, np.int64)
        return self._array


def _fingerprint(pod: Pod) -> int:
    """Sums of these differ when the volumes on a node do."""
    return hash((pod.namespace, repr(pod.admitted["volumes"]))) >> 16 if pod.spec.volumes else 0


class Mounts(Generic[K]):
    """What the pods on each node hold, as ``held_by(pod)`` names it. Only nodes whose pods changed are read again."""

    def __init__(self, held_by: Callable[[Pod], Iterable[K]]) -> None:
        self._held_by = held_by
        self._seen = ByNode()
        self.on_node: dict[str, set[K]] = {}
        self.holders: defaultdict[K, set[str]] = defaultdict(set)
        """The names of nodes."""

    def refresh(self, nodes: Nodes, topology: Topology, also: Iterable[str] = ()) -> set[str]:
        """Catch up, and name the nodes that were read again."""
        nodes = nodes.everywhere
        current = nodes.count("volumes", _fingerprint)
        rows = np.flatnonzero(current != self._seen.array(topology)).tolist()
        names = {*also, *(topology.nodes[row].name for row in rows)}
        for name in names:
            row = topology.rows.get(name)
            self._seen[name] = 0 if row is None else current[row]
            self._hold(name, self.held([] if row is None else nodes[row].pods))
        return names

    def held(self, pods: Iterable[Pod]) -> set[K]:
        return {key for pod in pods if pod.spec.volumes for key in self._held_by(pod)}

    def _hold(self, name: str, keys: set[K]) -> None:
        for key in self.on_node.get(name, set()) - keys:
            self.holders[key].discard(name)
            if not self.holders[key]:
                del self.holders[key]
        for key in keys:
            self.holders[key].add(name)
        self.on_node[name] = keys

    def holding(self, topology: Topology, keys: Iterable[K]) -> Mask:
        """The nodes that hold any of these."""
        mask = np.zeros(len(topology.nodes), bool)
        rows = topology.rows
        mask[[rows[name] for key in keys for name in self.holders.get(key, ()) if name in rows]] = True
        return mask
