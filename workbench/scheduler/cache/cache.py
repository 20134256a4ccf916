"""The nodes, pods and other objects, as the scheduler's watches have shown them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.model.devices import CLAIM, SLICE
from workbench.model.kinds import Key
from workbench.model.node import BETA_REGION, BETA_ZONE, REGION, ZONE, Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.selector_index import Selectors
from workbench.model.selectors import LabelSelector
from workbench.scheduler.cache.columns import GUARD, Array, Column, Columns, OfNode, OfPod, zero
from workbench.scheduler.cache.devices import DeviceLedger
from workbench.scheduler.cache.memos import Memos, one_label
from workbench.scheduler.cache.pod_group_state import PodGroupState
from workbench.scheduler.cache.promises import BySize, Tagged, tagged
from workbench.scheduler.cache.rows import Rows
from workbench.scheduler.cache.tags import PodsBySignature
from workbench.scheduler.cache.terms import TermIndex

_ZONE_LABELS = tuple(map(one_label, (BETA_REGION, BETA_ZONE, REGION, ZONE)))
_NO_ROWS = np.zeros(0, np.int64)


class Sizes(NamedTuple):
    """Nodes of one size share their allocatable."""

    nodes: list[Node]
    """One of each size."""
    of_rows: Array
    """Each node's place among those."""


class Cache:
    """A node has the same row in every column. Without ``shortcuts``, every question looks at each node and pod.

    Upstream: cache.go, with node_tree.go and the queue's nominator.go.
    """

    def __init__(self, *, shortcuts: bool = True) -> None:
        self.shortcuts = shortcuts
        self.generation = 0
        """Goes up with every change; with that of a pending pod, only once those are read."""
        self.pending_pods_are_read = False
        self.node_generation = 0
        """Goes up with every change but the most common: a pod that takes or leaves room, and a nomination."""
        self.pod_generations: defaultdict[str | None, int] = defaultdict(int)
        """By node: how often its pods or nominations have changed."""
        self.nodes: list[Node] = []
        self.rows = Rows()
        self.known: dict[int, Pod] = {}
        """Every pod that the watch has shown, pending or bound."""
        self.uids: dict[str, int] = {}
        """Of the known pods, by ``namespace/name``."""
        self.unbound: dict[int, Pod] = {}
        self.placed: dict[int, Pod] = {}
        """Bound and assumed pods."""
        self.pods_on: defaultdict[str | None, dict[int, Pod]] = defaultdict(dict)
        self.priorities: defaultdict[int, int] = defaultdict(int)
        """How many placed pods have each."""
        self.nominations: dict[int, Pod] = {}
        """The nominated pods, each as it would be on its node."""
        self.nominees_on: dict[str | None, dict[int, Pod]] = {}
        self.objects: dict[str, dict[tuple[str, str], Resource]] = {}
        self.kinds_read = {"Namespace", CLAIM, SLICE}
        """Those that a plugin has asked for or watches. No answer can rest on another."""
        self.selectors = {"Service": Selectors(), "PodDisruptionBudget": Selectors()}
        self.on_placement: list[Callable[[Pod, int], None]] = []
        """Each is called with a pod that takes room, and 1, or that leaves it, and -1."""
        self.devices = DeviceLedger(self.nodes, self.rows, self.pods_on, self.on_placement)
        self.gpus_are_shared = False
        """Whether any pod so far has asked for a share of a GPU."""
        self.pod_groups: dict[str, PodGroupState] = {}
        """By ``namespace/name``."""
        self.on_trial = False
        """Whether the pods that come and go now will be put back before time moves on."""
        self.terms = TermIndex()
        self.columns = Columns()
        self.columns_by_key = self.columns.by_key
        self.memos = Memos()
        self._nominated_totals = Columns()
        self._by_signature = PodsBySignature()
        self._nominees = PodsBySignature()
        self._waiting: dict[Key, dict[int, Callable[[], None]]] = {}
        self._zones: dict[tuple[str, str], Array] = {}
        """The rows of each zone's nodes, in the order in which they joined it."""

    def __deepcopy__(self, memo: object) -> "Cache":
        return self  # the nodes that a plugin keeps in its state stay a view of the cluster

    def _next_node_generation(self, *, of_nodes: bool = True) -> None:
        self.generation += 1
        self.node_generation += 1
        self.memos.of_anything.clear()
        if of_nodes:
            self._nominated_totals.clear()

    # Waiting for a change.

    def wait_for(self, waiter: int, keys: Iterable[Key], wake: Callable[[], None]) -> None:
        """Call ``wake()`` when one of these objects comes, changes or goes."""
        for key in keys:
            self._waiting.setdefault(key, {})[waiter] = wake

    def stop_waiting(self, waiter: int, keys: Iterable[Key]) -> None:
        for key in keys:
            if self._waiting.get(key, {}).pop(waiter, None) and not self._waiting[key]:
                del self._waiting[key]

    def _wake(self, key: Key) -> None:
        for wake in self._waiting.pop(key, {}).values():
            wake()

    # Nodes.

    def set_node(self, node: Node) -> None:
        """Upstream: AddNode and UpdateNode."""
        if not self.nodes:
            self.columns.clear()  # a column of no rows does not know its type
        row = self.rows.add(node.name)
        old = self.nodes[row] if row < len(self.nodes) else None
        zone = _zone(node)
        if old and _zone(old) != zone:
            self._leave_zone(old, row)
        if not old or _zone(old) != zone:
            self._zones[zone] = np.concatenate([self._zones.get(zone, _NO_ROWS), [row]])
        self.nodes[row : row + 1] = [node]
        pods = self.pods_on[node.name].values()
        if self.shortcuts and old and old.allocatable == node.allocatable:
            self.columns.revise(row, node, pods)
            self.memos.node_changed(old, node)
        else:
            self.columns.splice(row, 1 if old else 0, node, pods)
            self.memos.of_nodes.clear()
        self._next_node_generation()
        self._wake(("Node", "", node.name))

    def remove_node(self, node: Node) -> None:
        """Its pods stay on record, and count again if the node comes back."""
        row = self.rows.remove(node.name)
        self._leave_zone(self.nodes.pop(row), row)
        for rows in self._zones.values():
            rows -= rows > row
        self.columns.splice(row, 1, None)
        self.memos.of_nodes.clear()
        self._next_node_generation()
        self._wake(("Node", "", node.name))

    def _leave_zone(self, node: Node, row: int) -> None:
        zone = _zone(node)
        self._zones[zone] = self._zones[zone][self._zones[zone] != row]
        if not len(self._zones[zone]):
            del self._zones[zone]

    def _sizes(self) -> Sizes:
        kept: tuple[Sizes, Any] | None = self.memos.of_nodes.get("sizes")
        if kept is None:
            ids = np.fromiter(map(id, [node.allocatable for node in self.nodes]), np.int64)
            _, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
            kept = self.memos.of_nodes.keep("sizes", (Sizes([self.nodes[row] for row in firsts], places), ()))
        return kept[0]

    def search_order(self) -> Array:
        """The rows, taking one node from each zone in turn. They come twice, so that a search can go round.

        Upstream: node_tree.go, list.
        """
        kept: tuple[Array, Any] | None = self.memos.of_nodes.get("search order")
        if kept is None:
            zones = [_NO_ROWS, *self._zones.values()]
            turns = np.concatenate([np.arange(len(zone)) for zone in zones])
            rows = np.concatenate(zones)[turns.argsort(kind="stable")]
            kept = self.memos.of_nodes.keep("search order", (np.concatenate([rows, rows]), _ZONE_LABELS))
        return kept[0]

    def column(self, key: Hashable, of_node: OfNode, of_pod: OfPod | None) -> Column:
        """Once made, it is kept up to date."""
        if found := self.columns_by_key.get(key):
            return found
        if guard := GUARD.get():
            of_node = guard(of_node)
            of_pod = of_pod and guard(of_pod)
        if of_pod and not self.shortcuts:
            of_pod = partial(of_pod)  # without its tag
        values: Array = np.zeros(len(self.nodes), np.int64)
        if self.nodes and of_node is not zero:
            asked, places = self._sizes() if isinstance(of_node, BySize) else (self.nodes, slice(None))
            values = np.array(list(map(of_node, asked)), dtype=np.int64 if of_pod else None)[places]
        counted = self._by_signature.counted_by(of_pod)
        return self.columns.create(key, Column(of_node, of_pod, values), self.rows, counted)

    # Pods.

    def update_pod(self, old: Pod | None, new: Pod | None) -> None:
        """The watch shows a pod for the first time, changed, or gone. This does not change what takes room."""
        if self.pending_pods_are_read:
            self.generation += 1
        if self._waiting and (pod := new or old):
            self._wake(("Pod", pod.namespace, pod.name))
        if new is None:
            if old:
                del self.known[old.uid]
                del self.uids[old.key]
                self.unbound.pop(old.uid, None)
                self.terms.remove(old)
            return
        self.known[new.uid] = new
        self.uids[new.key] = new.uid
        if new.node_name:
            self.unbound.pop(new.uid, None)
        else:
            self.unbound[new.uid] = new
        if old is None or old.signature is not new.signature:
            if new.signature.gpu_milli and not self.gpus_are_shared:
                self.gpus_are_shared = True
                self.devices.follow_pods()
                self._next_node_generation(of_nodes=False)
            if self.terms.add(new):
                self._next_node_generation(of_nodes=False)
            if old:
                self.terms.remove(old)

    def assume_or_add_pod(self, pod: Pod) -> None:
        """The pod takes room on its node from now on, whether it is bound yet or not.

        Upstream: AssumePod, AddPod and UpdatePod.
        """
        old = self.placed.get(pod.uid)
        if old and (
            old.signature is not pod.signature or old.terminating != pod.terminating or old.node_name != pod.node_name
        ):
            self.remove_pod(old)
            old = None
        self.pod_generations[pod.node_name] += 1
        self.placed[pod.uid] = self.pods_on[pod.node_name][pod.uid] = pod
        self._by_signature.add(pod)
        if old is None:
            self._count(pod, 1)

    def remove_pod(self, pod: Pod) -> None:
        """Upstream: ForgetPod and RemovePod."""
        if (placed := self.placed.pop(pod.uid, None)) is None:
            return
        self.pod_generations[placed.node_name] += 1
        del self.pods_on[placed.node_name][placed.uid]
        self._by_signature.remove(placed)
        self._count(placed, -1)
        if not self.priorities[placed.priority]:
            del self.priorities[placed.priority]

    def _count(self, pod: Pod, sign: int) -> None:
        self.generation += 1
        self.priorities[pod.priority] += sign
        if (row := self.rows.get(pod.node_name)) is not None:
            self.columns.add(pod, sign, row)
        for listener in self.on_placement:
            listener(pod, sign)

    def has_pod_below(self, priority: int) -> bool:
        """Whether any bound or assumed pod has a lower priority."""
        return bool(self.priorities) and min(self.priorities) < priority

    def rarest_label(self, selector: LabelSelector | None) -> tuple[str, str] | None:
        """Of the labels that a selector demands, the one that the fewest classes of placed pods have."""
        demands = selector.demands if selector else ()
        return min(demands, key=lambda label: len(self._by_signature.with_tag(label)), default=None)

    # Nominations.

    def nominate(self, pod: Pod, node_name: str | None) -> None:
        """Hold room for a pod on a node or, with no node, stop holding it."""
        if old := self.nominations.get(pod.uid):
            if old.node_name == node_name and old.signature is pod.signature:
                return
            del self.nominations[pod.uid]
            del self.nominees_on[old.node_name][pod.uid]
            self._nominees.remove(old)
            self._count_nominee(old, -1)
        if node_name:
            nominee = self.nominations[pod.uid] = pod.on_node(node_name)
            self.nominees_on.setdefault(node_name, {})[pod.uid] = nominee
            self._nominees.add(nominee)
            self._count_nominee(nominee, 1)

    def _count_nominee(self, nominee: Pod, sign: int) -> None:
        self.generation += 1
        self.pod_generations[nominee.node_name] += 1
        if (row := self.rows.get(nominee.node_name)) is not None:
            self._nominated_totals.add(nominee, sign, row)

    def nominated_totals(self, column: Column | None, priority: int) -> Array:
        """What the nominated pods of at least this priority would add to a column; with none, how many they are."""
        key = column, priority
        if (found := self._nominated_totals.by_key.get(key)) is None:
            weigh = column.of_pod if column and column.of_pod else lambda pod: 1
            tag = weigh.tag if isinstance(weigh, Tagged) else None
            of_pod = tagged(tag, lambda pod: weigh(pod) if pod.priority >= priority else 0)
            created = Column(zero, of_pod, np.zeros(len(self.nodes), np.int64))
            found = self._nominated_totals.create(key, created, self.rows, self._nominees.counted_by(of_pod))
        return found.values

    # Everything else.

    def set_object(self, resource: Resource, *, exists: bool) -> None:
        of_kind = self.objects.setdefault(resource.kind, {})
        if resource.kind in (CLAIM, SLICE):
            self.devices.set_object(of_kind.get((resource.namespace, resource.name)), resource if exists else None)
        if exists:
            of_kind[resource.namespace, resource.name] = resource
        else:
            del of_kind[resource.namespace, resource.name]
        if selectors := self.selectors.get(resource.kind):
            selector = resource.typed.spec.selector if exists else None
            if resource.kind == "Service":  # its selector is plain labels, and selects nothing if it is empty
                selector = LabelSelector.model_construct(match_labels=selector) if selector else None
            selectors.set((resource.kind, resource.namespace, resource.name), selector)
        if resource.kind == "Namespace":
            self.columns.clear()  # which pods a term matches depends on the labels of their namespaces
        if resource.kind in self.kinds_read:
            self._next_node_generation(of_nodes=False)
        else:
            self.generation += 1
        self._wake((resource.kind, resource.namespace, resource.name))

    def read_objects(self, kind: str) -> Mapping[tuple[str, str], Resource]:
        """By namespace and name. From now on, each change of one starts a new `node_generation`."""
        self.kinds_read.add(kind)
        return self.objects.get(kind, {})

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.objects.get("Namespace", {}).get(("", name))
        return namespace.labels if namespace else {"kubernetes.io/metadata.name": name}


def _zone(node: Node) -> tuple[str, str]:
    labels = node.labels
    return labels.get(BETA_REGION, labels.get(REGION, "")), labels.get(BETA_ZONE, labels.get(ZONE, ""))
