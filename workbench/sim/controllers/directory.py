"""Finds pods by owner and by node, and objects by owner. An index costs nothing until its first use."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from workbench.model.kinds import Key, make_key
from workbench.model.node import Node
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.units import Nanoseconds
from workbench.sim.apiserver import ApiServer

Pods: TypeAlias = dict[int, Pod]
"""By uid."""


def key(resource: Resource) -> Key:
    return resource.kind, resource.namespace, resource.name


def node_key(name: str | None) -> Key:
    return "Node", "", name or ""


def owner_key(owned: Pod | Resource) -> Key:
    """For what has no controlling owner, the kind and the name are empty."""
    kind, name = (owned.signature.owner if isinstance(owned, Pod) else owned.metadata.owner) or ("", "")
    return make_key(kind, owned.namespace, name)


def creation_order(pod: Pod) -> tuple[int, str, int]:
    return pod.created_ns, str(pod.written["metadata"].get("creationTimestamp") or ""), pod.uid


def readiness(node: Node | None) -> str:
    """A node that reports nothing is healthy."""
    return node.conditions.get("Ready", "True") if node else "True"


@dataclass(slots=True, eq=False)
class Family:
    """The pods of one owner. Each of the first four groups holds the next."""

    unfinished: Pods = field(default_factory=dict)
    active: Pods = field(default_factory=dict)
    ready: Pods = field(default_factory=dict)
    young: Pods = field(default_factory=dict)
    """All but those that were found to have been ready for ``young_for``."""
    young_for: Nanoseconds = 0
    unready: Pods = field(default_factory=dict)
    """Active, but not ready."""
    changed: list[Pod] | None = None
    """Pods that came, changed or went, once a controller has put a list here."""


class Directory:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self.disowned: set[int] = set()
        """Pods whose owner was deleted. A later owner of the same name has nothing to do with them."""

    def is_ready(self, pod: Pod) -> bool:
        """Whether it has started up, on a node that is ready, and is not leaving."""
        if not pod.node_name or pod.terminating or pod.unready:
            return False
        return readiness(self._api.get(node_key(pod.node_name))) == "True"

    def follow(self, kind: str, update: Callable[[Any, Any], None]) -> None:
        """Observe a kind, beginning with the objects that exist."""
        kinds = [kind] if kind != "*" else [each for each in self._api.objects if each not in ("Pod", "Node")]
        for each in kinds:
            for existing in self._api.objects[each].values():
                update(None, existing)
        self._api.observe(kind, update)

    @cached_property
    def families(self) -> defaultdict[Key, Family]:
        families: defaultdict[Key, Family] = defaultdict(Family)

        def family_of(pod: Pod) -> Family:
            family = families[owner_key(pod)]
            if family.changed is not None:
                family.changed.append(pod)
            return family

        def update(old: Pod | None, new: Pod | None) -> None:
            if old:
                family = family_of(old)
                for group in family.unfinished, family.active, family.ready, family.young, family.unready:
                    group.pop(old.uid, None)
            if new and not new.finished and new.uid not in self.disowned:
                family = family_of(new)
                family.unfinished[new.uid] = new
                if not new.terminating:
                    family.active[new.uid] = new
                if self.is_ready(new):
                    family.ready[new.uid] = family.young[new.uid] = new
                elif not new.terminating:
                    family.unready[new.uid] = new

        self.follow("Pod", update)
        return families

    @cached_property
    def on_node(self) -> defaultdict[str, Pods]:
        on_node: defaultdict[str, Pods] = defaultdict(dict)

        def update(old: Pod | None, new: Pod | None) -> None:
            if new and new.node_name and not new.finished:
                on_node[new.node_name][new.uid] = new
            elif old and old.node_name:
                on_node[old.node_name].pop(old.uid, None)

        self.follow("Pod", update)
        return on_node

    @cached_property
    def dependants(self) -> defaultdict[Key, dict[Key, Resource]]:
        """Objects other than pods, by their owner."""
        dependants: defaultdict[Key, dict[Key, Resource]] = defaultdict(dict)

        def update(old: Resource | None, new: Resource | None) -> None:
            if old and not (new and new.metadata.owner == old.metadata.owner):
                dependants[owner_key(old)].pop(key(old), None)
            if new and new.metadata.owner:
                dependants[owner_key(new)][key(new)] = new

        self.follow("*", update)
        return dependants
