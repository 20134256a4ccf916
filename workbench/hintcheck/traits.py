"""What can vary between scenarios. A theme is a few fields that bear on each other."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from workbench.hintcheck.sketch import nest
from workbench.model.affinity import REQUIRED
from workbench.model.node import HOSTNAME, ZONE
from workbench.model.schema import Manifest

_ZONES = ("a", "b")


class Trait(NamedTuple):
    """One field of one kind of object. A value of None leaves the field out, or removes it."""

    kind: str
    path: tuple[str, ...]
    values: Sequence[Any]
    patches: Sequence[Any] = ()
    """The values that an API server lets it be changed to."""
    together: int = 1
    """For a list: how many of the values one object may have."""

    def part(self, value: Any) -> Manifest:
        return nest(self.path, value)


class Theme(NamedTuple):
    traits: Sequence[Trait]
    objects: Sequence[Manifest] = ()
    """Of kinds other than Pod and Node. They may be there from the start, come later, or never."""


def changing(kind: str, path: tuple[str, ...], values: Sequence[Any]) -> Trait:
    return Trait(kind, path, values, values)


def _listed(path: str, items: Sequence[Any], together: int = 1) -> Trait:
    return Trait("Pod", ("spec", *path.split(".")), [[item] for item in items], together=together)


def resource(name: str, asked: Sequence[str], offered: Sequence[str]) -> list[Trait]:
    """Extended resources need a limit that equals the request."""
    fields = ("requests",) if name in ("cpu", "memory") else ("requests", "limits")
    requests = [{field: {name: amount} for field in fields} for amount in asked]
    sizes = [{field: {name: amount} for field in ("capacity", "allocatable")} for amount in offered]
    return [Trait("Pod", ("spec", "containers", "resources"), [None, *requests]), changing("Node", ("status",), sizes)]


def _storage(kind: str, name: str, spec: Manifest, **metadata: Any) -> Manifest:
    shared = {"accessModes": ["ReadWriteOncePod"], "storageClassName": ""}
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}, "spec": shared | spec}


_ZONE = changing("Node", ("metadata", "labels", ZONE), [None, *_ZONES, *_ZONES])
_IN_ZONE = [
    {"matchExpressions": [{"key": ZONE, "operator": operator, "values": ["a"]}]} for operator in ("In", "NotIn")
]
_TOLERATES = [{"operator": "Exists"}]
_TOLERATIONS = Trait("Pod", ("spec", "tolerations"), [None, None, None, _TOLERATES], [_TOLERATES])
_SIZE = {"storage": "1Gi"}
_VOLUME = {
    "capacity": _SIZE,
    "csi": {"driver": "disk.example.com", "volumeHandle": "disk"},
    "claimRef": {"namespace": "default", "name": "data"},
    "nodeAffinity": {"required": {"nodeSelectorTerms": _IN_ZONE[:1]}},
}
_BOUND = {"pv.kubernetes.io/bind-completed": "yes"}


def _relations(*apps: str) -> list[Theme]:
    labels = [changing("Pod", ("metadata", "labels", "app"), [None, *apps * 4]), _ZONE]
    terms = [
        {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
        for app, key in product(apps, (HOSTNAME, ZONE))
    ]
    variants: list[dict[str, object]] = [{}, {"minDomains": 2}, {"nodeTaintsPolicy": "Honor"}]
    spreads = [
        {**term, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **more} for term, more in product(terms, variants)
    ]
    rules = [_listed(f"affinity.{rule}.{REQUIRED}", terms, together=2) for rule in ("podAffinity", "podAntiAffinity")]
    return [Theme([*labels, rule]) for rule in (*rules, _listed("topologySpreadConstraints", spreads))]


RELATIONS = (*_relations("web"), *_relations("web", "db"))
"""Rules between pods, of one application or of two."""

OBSTACLES = (
    Theme(resource("cpu", ["1", "2", "4"], ["2", "4", "8"])),
    Theme([*resource("cpu", ["2", "4"], ["4"]), Trait("Pod", ("spec", "priority"), [None, 10, 20])]),
    Theme([changing("Node", ("spec", "taints"), [None, [{"key": "special", "effect": "NoSchedule"}]]), _TOLERATIONS]),
    Theme([changing("Node", ("spec", "unschedulable"), [None, True]), _TOLERATIONS]),
    Theme([_ZONE, _listed(f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms", _IN_ZONE)]),
    Theme([_listed("containers.ports", [{"containerPort": 80, "hostPort": 80}])]),
    Theme([Trait("Pod", ("spec", "schedulingGates"), [None, None, [{"name": "example.com/hold"}]], [None])]),
    Theme(
        [_ZONE, _listed("volumes", [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])],
        [
            _storage("PersistentVolume", "disk", _VOLUME),
            _storage(
                "PersistentVolumeClaim",
                "data",
                {"volumeName": "disk", "resources": {"requests": _SIZE}},
                annotations=_BOUND,
            ),
        ],
    ),
)
"""What keeps a pod off one node."""
