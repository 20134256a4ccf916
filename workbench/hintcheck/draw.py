"""Draws small random histories. Each varies only a few themes, so that its pods and nodes get in each other's way."""

from collections.abc import Sequence
from random import Random
from typing import Literal

from workbench.hintcheck.sketch import ROOM, Step, join, nest
from workbench.hintcheck.traits import OBSTACLES, RELATIONS, Theme
from workbench.model.kinds import SCHEMAS, Key, key_of
from workbench.model.node import HOSTNAME
from workbench.model.schema import Manifest

_EVENTS, _RACES, _REPLICAS = 10, 0.15, 0.3
_BASES: dict[str, Manifest] = {
    "Pod": {"spec": {"containers": [{"name": "c", "image": "app"}]}},
    "Node": {"status": {"capacity": ROOM, "allocatable": ROOM}},
}


class History:
    """``own`` is what a user's plugin reads, ``samples`` are pods and nodes to imitate."""

    def __init__(self, rng: Random, own: Theme | None, samples: Sequence[Manifest], profiles: Sequence[str]) -> None:
        self._rng, self._samples, self._profile = rng, samples, rng.choice(profiles)
        themes = rng.sample(OBSTACLES, rng.choice([0, 0, 1, 2] if own else [1, 2, 2]))
        themes += [own] if own else [rng.choice(RELATIONS)] if rng.random() < 0.8 else []
        traits = {(each.kind, each.path, repr(each.values)): each for theme in themes for each in theme.traits}
        self._traits = list(traits.values())
        self._absent = {key_of(each): each for theme in themes for each in theme.objects}
        self._others = dict(self._absent)
        self._present: list[Key] = []
        self._pods: list[tuple[Manifest, ...]] = []
        self._made = {"Pod": 0, "Node": 0}

    def steps(self) -> list[Step]:
        rng = self._rng
        steps = [self._create("Node") for _ in range(rng.choice([1, 2, 3, 3]))]
        steps += [self._create_other(key) for key in list(self._absent) if rng.random() < 0.7]
        steps += [self._create("Pod", bound=0.9) for _ in range(rng.randint(1, 2))]
        steps += [self._create("Pod") for _ in range(rng.randint(2, 3))]
        steps = [step._replace(when="start") for step in steps]
        for _ in range(rng.randint(0, _EVENTS)):
            step, last = self._event(), steps[-1]
            racing = last.when == "racing" or (last.when, last.verb, last.key[0]) == ("later", "create", "Pod")
            steps.append(step._replace(when="racing") if racing and rng.random() < _RACES else step)
        # The oldest pods leave in the end, as they would in any cluster.
        pods = [key for key in self._present if key[0] == "Pod"]
        return steps + [Step("later", "delete", key, {}) for key in pods[:3]]

    def _event(self) -> Step:
        rng = self._rng
        verb: Literal["create", "patch", "delete"] = rng.choice(["create", "patch", "delete"])
        if verb == "patch":
            choices = [(each, key) for each in self._traits for key in self._present if key[0] == each.kind]
            if choices := [(trait, key) for trait, key in choices if trait.patches]:
                trait, key = rng.choice(choices)
                return Step("later", verb, key, trait.part(rng.choice(trait.patches)))
        # A real API server holds back the deletion of storage that is in use.
        elif verb == "delete" and (keys := [key for key in self._present if key[0] not in SCHEMAS]):
            key = rng.choices(keys, [1 if key[0] == "Node" else 3 for key in keys])[0]
            self._present.remove(key)
            self._absent |= {key: self._others[key]} if key in self._others else {}
            return Step("later", verb, key, {})
        if self._absent and rng.random() < 0.4:
            return self._create_other(rng.choice(list(self._absent)))
        return self._create("Node") if rng.random() < 0.25 else self._create("Pod", bound=0.2)

    def _create_other(self, key: Key) -> Step:
        self._present.append(key)
        return Step("later", "create", key, self._absent.pop(key), self._parts(key[0]))

    def _create(self, kind: str, bound: float = 0) -> Step:
        rng = self._rng
        self._made[kind] += 1
        name, parts = f"{kind.lower()}-{self._made[kind]}", self._parts(kind)
        if kind == "Pod":
            parts = rng.choice(self._pods) if self._pods and rng.random() < _REPLICAS else parts
            self._pods.append(parts)
        base = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **_BASES[kind]}
        if (samples := [each for each in self._samples if each["kind"] == kind]) and rng.random() < 0.8:
            base, more = _imitate(base, rng.choice(samples))
            parts = (*more, *(part for part in parts if rng.random() < 0.5))
        if kind == "Node":
            base = join(base, {"metadata": {"labels": {HOSTNAME: name}}})
        elif self._profile != "default-scheduler":
            base = join(base, {"spec": {"schedulerName": self._profile}})
        nodes = [key[2] for key in self._present if key[0] == "Node"]
        if nodes and rng.random() < bound:
            ungated = (part for part in parts if "schedulingGates" not in part.get("spec", ()))
            parts = (*ungated, {"spec": {"nodeName": rng.choice(nodes)}})
        self._present.append(key_of(base))
        return Step("later", "create", key_of(base), base, parts)

    def _parts(self, kind: str) -> tuple[Manifest, ...]:
        parts = []
        for trait in (each for each in self._traits if each.kind == kind):
            is_list = all(isinstance(value, list) for value in trait.values)
            count = self._rng.choice([0, 1, 1, trait.together]) if is_list else 1
            parts += [trait.part(value) for value in self._rng.sample(trait.values, count) if value is not None]
        return tuple(parts)


def _imitate(base: Manifest, sample: Manifest) -> tuple[Manifest, list[Manifest]]:
    """The sample under the base's name: what it cannot do without, and its other fields as parts."""
    metadata, spec = sample.get("metadata") or {}, dict(sample.get("spec") or {})
    for field in ("nodeName", "schedulerName"):
        spec.pop(field, None)
    if sample["kind"] == "Node":
        status = sample.get("status") or base["status"]
        base = base | {"status": {"allocatable": status.get("capacity") or ROOM} | status}
    else:
        needed = {field: spec.pop(field) for field in ("containers", "volumes") if field in spec}
        namespace = {"namespace": metadata["namespace"]} if metadata.get("namespace") else {}
        base = base | {"spec": base["spec"] | needed, "metadata": base["metadata"] | namespace}
    parts = [
        nest(("metadata", field, key), value)
        for field in ("labels", "annotations")
        for key, value in (metadata.get(field) or {}).items()
        if key != HOSTNAME and not key.startswith("workbench/")
    ]
    return base, parts + [{"spec": {field: value}} for field, value in spec.items()]
