"""What the scheduler believes the cluster to be."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from workbench.model.node import BETA_REGION, BETA_ZONE, REGION, ZONE, Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.scheduler.cache.alike import Alike, likeness
from workbench.scheduler.cache.columns import GUARD, Array, BySize, Column, Columns, OfNode, OfPod, zero
from workbench.scheduler.cache.loads import Loads, Numbering
from workbench.scheduler.cache.surveys import Surveys, one_label
from workbench.scheduler.cache.terms import TermIndex

_ZONE_LABELS = tuple(map(one_label, (BETA_REGION, BETA_ZONE, REGION, ZONE)))


class Cluster:
    """Two counters tell when cached work is out of date.

    ``version`` goes up on every change. ``epoch`` goes up on all but the most common ones: a pod taking or
    leaving room, and nominations. ``pod_reads`` shows whether a plugin has looked at anything that only
    ``version`` covers.
    """

    def __init__(self, *, summarises: bool = True) -> None:
        self.summarises = summarises
        """If not, filters look at every node each time, columns at every pod, and nothing outlives a node's change."""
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
        self.pods_on: defaultdict[str | None, dict[int, Pod]] = defaultdict(dict)
        self.priorities: defaultdict[int, int] = defaultdict(int)
        """Of the placed pods."""
        self.nominations: dict[int, tuple[Pod, str]] = {}
        self.nominees_on: dict[str | None, dict[int, Pod]] = {}
        self.stamps: defaultdict[str | None, int] = defaultdict(int)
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
        self.surveys = Surveys()
        self._alike = Alike()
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
        if of_pod and not self.summarises:
            of_pod = partial(of_pod)  # without its tag
        values: Array = np.zeros(len(self.nodes), np.int64)
        if self.nodes and of_node is not zero:
            asked, places = self.sizes() if isinstance(of_node, BySize) else (self.nodes, slice(None))
            values = np.array(list(map(of_node, asked)), dtype=np.int64 if of_pod else None)[places]
        return self.columns.create(key, Column(of_node, of_pod, values), self.rows, self._alike.counted_by(of_pod))

    def held(self, column: Column | None, priority: int) -> Array:
        """What the nominated pods of at least this priority would add to a column; with none, how many they are."""
        key = column, priority
        if (found := self._held.by_key.get(key)) is None:
            weigh = column.of_pod if column and column.of_pod else lambda pod: 1
            none = np.zeros(len(self.nodes), np.int64)
            created = Column(zero, lambda pod: weigh(pod) if pod.priority >= priority else 0, none)
            each = ({uid: pod} for uid, (pod, _) in self.nominations.items())
            found = self._held.create(key, created, self.rows, each)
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
        pods = self.pods_on[node.name].values()
        if self.summarises and old and old[0].allocatable == node.allocatable:
            self.columns.revise(row, node, pods)
            self.surveys.node_changed(old[0], node)
        else:
            self.columns.splice(row, len(old), node, pods)
            self.surveys.clear()
            self.loads.numbering = None
        self._new_epoch()

    def remove_node(self, node: Node) -> None:
        """Its pods stay on record, and count again if the node comes back."""
        row = self.rows.pop(node.name)
        self._leave_zone(self.nodes.pop(row))
        self.rows.update((each.name, index) for index, each in enumerate(self.nodes[row:], row))
        self.columns.splice(row, 1, None)
        self.surveys.clear()
        self.loads.numbering = None
        self._new_epoch()

    def _leave_zone(self, node: Node) -> None:
        del self._zones[_zone(node)][node.name]
        if not self._zones[_zone(node)]:
            del self._zones[_zone(node)]

    def sizes(self) -> tuple[list[Node], Array]:
        """One node of each size, and each node's place among those. Nodes of one size share their allocatable."""
        sizes: tuple[list[Node], Array] | None = self.surveys.values.get("sizes")
        if sizes is None:
            ids = np.fromiter(map(id, [node.allocatable for node in self.nodes]), np.int64)
            _, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
            sizes = self.surveys.keep("sizes", ([self.nodes[row] for row in firsts], places), ())
        return sizes

    def numbering(self) -> Numbering:
        """Of the nodes' loads. It is a new object whenever old numbers have lost their meaning."""
        return self.loads.numbering or self.loads.renumber(self.sizes()[1], self.rows)

    def search_order(self) -> Array:
        """The rows, taking one node from each zone in turn. They come twice, so that a search can go round."""
        order: Array | None = self.surveys.values.get("search order")
        if order is None:
            names = filter(None, chain.from_iterable(zip_longest(*self._zones.values())))
            rows = np.fromiter(map(self.rows.__getitem__, names), np.int64)
            order = self.surveys.keep("search order", np.concatenate([rows, rows]), _ZONE_LABELS)
        return order

    # Pods.

    def see(self, old: Pod | None, new: Pod | None) -> None:
        """The watch shows a pod for the first time, changed, or gone."""
        if new is None:
            if old:
                del self.known[old.uid], self.uids[old.key]
                self.unbound.pop(old.uid, None)
                self.terms.remove(old)
            return
        self.known[new.uid], self.uids[new.key] = new, new.uid
        if new.node_name:
            self.unbound.pop(new.uid, None)
        else:
            self.unbound[new.uid] = new
        if old is None or old.signature is not new.signature:
            if self.terms.add(new):
                self._new_epoch()
            if old:
                self.terms.remove(old)

    def place(self, pod: Pod) -> None:
        """Assume a pod, or confirm or update one that is bound."""
        uid, node, key = pod.uid, pod.node_name, likeness(pod)
        old = self.placed.get(uid)
        if old and (old.signature is not pod.signature or old.terminating != pod.terminating or old.node_name != node):
            self.unplace(uid)
            old = None
        self.stamps[node] += 1
        self.placed[uid] = self.pods_on[node][uid] = self._alike[key][uid] = pod
        if old is None:
            self._count(pod, 1)

    def unplace(self, uid: int) -> None:
        if (pod := self.placed.pop(uid, None)) is None:
            return
        key = likeness(pod)
        self.stamps[pod.node_name] += 1
        del self.pods_on[pod.node_name][uid], self._alike[key][uid]
        if not self._alike[key]:
            self._alike.drop(key)
        self._count(pod, -1)
        if not self.priorities[pod.priority]:
            del self.priorities[pod.priority]

    def _count(self, pod: Pod, sign: int) -> None:
        self.version += 1
        self.priorities[pod.priority] += sign
        row = self.rows.get(pod.node_name)
        if row is not None:
            self.columns.add(pod, sign, row)
        self.loads.add(pod, sign, row)
        if self.journal is not None:
            self.journal.append((pod, sign))

    def nominate(self, pod: Pod, node_name: str | None) -> None:
        """Hold room for a pod on a node or, with no node, stop holding it."""
        if old := self.nominations.get(pod.uid):
            if old[1] == node_name and old[0].signature is pod.signature:
                return
            del self.nominations[pod.uid], self.nominees_on[old[1]][pod.uid]
            self._hold(old[0], -1)
        if node_name:
            nominee = self.nominees_on.setdefault(node_name, {})[pod.uid] = pod.on_node(node_name)
            self.nominations[pod.uid] = nominee, node_name
            self._hold(nominee, 1)

    def _hold(self, nominee: Pod, sign: int) -> None:
        self.version += 1
        self.stamps[nominee.node_name] += 1
        if (row := self.rows.get(nominee.node_name)) is not None:
            self._held.add(nominee, sign, row)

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
