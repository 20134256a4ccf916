"""What the scheduler believes the cluster to be."""

from collections.abc import Hashable, Mapping
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from workbench.cluster.columns import GUARD, Array, Column, Columns, OfNode, OfPod, likeness, zero
from workbench.cluster.loads import Loads
from workbench.cluster.terms import TermIndex
from workbench.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE, Node
from workbench.objects.pod import Pod
from workbench.objects.resource import Resource


class Cluster:
    """Two counters tell when cached work is out of date.

    ``version`` goes up on every change. ``epoch`` goes up on all but the most common ones: a pod taking or
    leaving room, and nominations. ``pod_reads`` shows whether a plugin has looked at anything that only
    ``version`` covers.
    """

    def __init__(self) -> None:
        self.epoch = self.version = self.pod_reads = 0
        self.nodes: list[Node] = []
        self.rows: dict[str | None, int] = {}
        self.known: dict[int, Pod] = {}
        """Every pod that the watch has shown, pending or bound."""
        self.uids: dict[str, int] = {}
        """Of the known pods, by ``namespace/name``."""
        self.unbound: dict[int, Pod] = {}
        self.placed: dict[int, Pod] = {}
        """Bound and assumed pods."""
        self.pods_on: dict[str | None, dict[int, Pod]] = {}
        self.priorities: dict[int, int] = {}
        """Of the placed pods."""
        self.nominations: dict[int, tuple[Pod, str]] = {}
        self.nominees_on: dict[str | None, dict[int, Pod]] = {}
        self.stamps: dict[str | None, int] = {}
        """By node: how often its pods or nominations have changed."""
        self._held = Columns()
        self.objects: dict[str, dict[tuple[str, str], Resource]] = {}
        self.journal: list[tuple[Pod, int]] | None = None
        """If an observer sets this, it gets each pod that takes room, with 1, or leaves it, with -1."""
        self.loads = Loads()
        self.terms = TermIndex()
        self.columns = Columns()
        self.memos: dict[Hashable, Any] = {}
        """Results that hold for one epoch."""
        self.node_memos: dict[Hashable, Any] = {}
        """Results that hold until a node changes."""
        self._alike: dict[Hashable, dict[int, Pod]] = {}
        self._zones: dict[tuple[str, str], dict[str, None]] = {}

    def _new_epoch(self) -> None:
        self.epoch += 1
        self.version += 1
        self.memos.clear()
        self._held.clear()

    def column(self, key: Hashable, of_node: OfNode, of_pod: OfPod | None) -> Column:
        if found := self.columns.by_key.get(key):
            return found
        if guard := GUARD.get():
            of_node, of_pod = guard(of_node), of_pod and guard(of_pod)
        return self.columns.create(key, (of_node, of_pod), self.nodes, self.rows, self._alike.values())

    def held(self, column: Column | None, priority: int) -> Array:
        """What the nominated pods of at least this priority would add to a column; with none, how many they are."""
        key = column, priority
        if (found := self._held.by_key.get(key)) is None:
            weigh = column.of_pod if column and column.of_pod else lambda pod: 1
            parts = zero, (lambda pod: weigh(pod) if pod.priority >= priority else 0)
            each = ({uid: pod} for uid, (pod, _) in self.nominations.items())
            found = self._held.create(key, parts, self.nodes, self.rows, each)
        return found.values

    # Nodes.

    def set_node(self, node: Node) -> None:
        if not self.nodes:
            self.columns.clear()  # a column of no rows does not know its type
        row = self.rows.setdefault(node.name, len(self.nodes))
        old = self.nodes[row : row + 1]
        if old and _zone(old[0]) != _zone(node):
            self._leave_zone(old[0])
        self._zones.setdefault(_zone(node), {})[node.name] = None
        self.nodes[row : row + 1] = [node]
        self.columns.splice(row, len(old), node, self.pods_on.setdefault(node.name, {}).values())
        self.node_memos.clear()
        self.loads.nodes_changed()
        self._new_epoch()

    def remove_node(self, node: Node) -> None:
        """Its pods stay on record, and count again if the node comes back."""
        row = self.rows.pop(node.name)
        self._leave_zone(self.nodes.pop(row))
        self.rows.update((each.name, index) for index, each in enumerate(self.nodes[row:], row))
        self.columns.splice(row, 1, None)
        self.node_memos.clear()
        self.loads.nodes_changed()
        self._new_epoch()

    def _leave_zone(self, node: Node) -> None:
        del self._zones[_zone(node)][node.name]
        if not self._zones[_zone(node)]:
            del self._zones[_zone(node)]

    def search_order(self) -> Array | None:
        """The rows, taking one node from each zone in turn; None if that is the order they are in."""
        if "search order" not in self.node_memos:
            rows = [self.rows[name] for name in chain(*zip_longest(*self._zones.values())) if name is not None]
            self.node_memos["search order"] = None if rows == sorted(rows) else np.array(rows)
        order: Array | None = self.node_memos["search order"]
        return order

    # Pods.

    def see(self, old: Pod | None, new: Pod | None) -> None:
        """The watch shows a pod for the first time, changed, or gone."""
        if new:
            self.known[new.uid], self.uids[new.key] = new, new.uid
        elif old:
            del self.known[old.uid], self.uids[old.key]
        if new and not new.node_name:
            self.unbound[new.uid] = new
        elif old:
            self.unbound.pop(old.uid, None)
        if old and new and old.shape is new.shape:
            return
        if new and self.terms.add(new):
            self._new_epoch()
        if old:
            self.terms.remove(old)

    def place(self, pod: Pod) -> None:
        """Assume a pod, or confirm or update one that is bound."""
        uid, old, key = pod.uid, self.placed.get(pod.uid), likeness(pod)
        self._stamp(pod)
        if old is None or likeness(old) != key or old.node_name != pod.node_name:
            if old:
                self.unplace(uid)
            self._count(pod, 1)
        self.placed[uid] = self.pods_on.setdefault(pod.node_name, {})[uid] = self._alike.setdefault(key, {})[uid] = pod

    def unplace(self, uid: int) -> None:
        if (pod := self.placed.pop(uid, None)) is None:
            return
        key = likeness(pod)
        self._stamp(pod)
        del self.pods_on[pod.node_name][uid], self._alike[key][uid]
        if not self._alike[key]:
            del self._alike[key]
        self._count(pod, -1)
        if not self.priorities[pod.priority]:
            del self.priorities[pod.priority]

    def _count(self, pod: Pod, sign: int) -> None:
        self.version += 1
        self.priorities[pod.priority] = self.priorities.get(pod.priority, 0) + sign
        self._add_to(self.columns, pod, sign)
        self.loads.add(pod, sign, self.rows.get(pod.node_name))
        if self.journal is not None:
            self.journal.append((pod, sign))

    def _add_to(self, columns: Columns, pod: Pod, sign: int) -> None:
        if (row := self.rows.get(pod.node_name)) is not None:
            for column, weight in columns.weights(pod):
                column.values[row] += sign * weight

    def _stamp(self, pod: Pod) -> None:
        self.stamps[pod.node_name] = self.stamps.get(pod.node_name, 0) + 1

    def nominate(self, pod: Pod, node_name: str | None) -> None:
        """Hold room for a pod on a node or, with no node, stop holding it."""
        if old := self.nominations.get(pod.uid):
            if old[1] == node_name and old[0].shape is pod.shape:
                return
            del self.nominations[pod.uid], self.nominees_on[old[1]][pod.uid]
            self._hold(old[0], -1)
        if node_name:
            nominee = self.nominees_on.setdefault(node_name, {})[pod.uid] = pod.on_node(node_name)
            self.nominations[pod.uid] = nominee, node_name
            self._hold(nominee, 1)

    def _hold(self, nominee: Pod, sign: int) -> None:
        self.version += 1
        self._stamp(nominee)
        self._add_to(self._held, nominee, sign)

    # Everything else.

    def set_object(self, resource: Resource, *, exists: bool) -> None:
        of_kind, key = self.objects.setdefault(resource.kind, {}), (resource.namespace, resource.name)
        if exists:
            of_kind[key] = resource
        else:
            del of_kind[key]
        if resource.kind == "Namespace":
            self.columns.clear()  # which pods a term matches depends on the labels of their namespaces
        self._new_epoch()

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.objects.get("Namespace", {}).get(("", name))
        return namespace.labels if namespace else {"kubernetes.io/metadata.name": name}


def _zone(node: Node) -> tuple[str, str]:
    labels = node.labels
    return labels.get(BETA_REGION, labels.get(REGION, "")), labels.get(BETA_ZONE, labels.get(ZONE, ""))
