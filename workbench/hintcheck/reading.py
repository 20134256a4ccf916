"""Learns what a user's plugin reads, by watching it in runs that count for nothing else."""

from collections.abc import Callable, Iterable
from functools import partial
from random import Random
from typing import Any, TypeAlias

from workbench.hintcheck.constants import constants_of
from workbench.hintcheck.traits import Theme, Trait, changing, resource
from workbench.model.kinds import SCHEMAS, Key, key_of, make_key
from workbench.model.node import HOSTNAME
from workbench.model.schema import Manifest
from workbench.scheduler.framework.blame import PluginError
from workbench.scheduler.framework.guard import Wrapper
from workbench.scheduler.framework.plugin import Plugin

Field: TypeAlias = tuple[str, ...]
"""A kind, and a path in its manifest."""

_TEXT = ("labels", "annotations", "data")
_CORE = ("ConfigMap", "Namespace", "ResourceQuota", "Secret", "LimitRange")
_RESOURCES = "resources"
_MOST_FIELDS = 24


class _Watched(dict[str, Any]):
    """A map that tells which keys are looked up."""

    def __init__(self, items: Any, tell: Callable[[str, Any], None]) -> None:
        super().__init__(items)
        self._tell = tell

    def __getitem__(self, key: str) -> Any:
        self._tell(key, super().get(key))
        return super().__getitem__(key)

    def __contains__(self, key: Any) -> bool:
        self._tell(key, super().get(key))
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._tell(key, super().get(key))
        return super().get(key, default)

    def __deepcopy__(self, memo: object) -> dict[str, Any]:
        return dict(self)


class _Section(_Watched):
    def __bool__(self) -> bool:
        return True  # or else `spec or {}` would hide what is looked up in an empty one


class Vocabulary:
    """The fields and objects that some plugins read, and the values worth trying."""

    def __init__(self, plugins: Iterable[Plugin], given: Iterable[Manifest]) -> None:
        self.fields: dict[Field, list[Any]] = {}
        """With the values that it has in the user's examples."""
        self.objects: dict[Key, Manifest] = {key_of(each): each for each in given}
        self._given = {key[0] for key in self.objects}
        self._constants = list(dict.fromkeys(each for plugin in plugins for each in constants_of(plugin)))
        self._refused: dict[Field, list[Any]] = {}
        self._last: tuple[Field, Any] | None = None
        self._inside = False

    def watched(self, plugin: Plugin) -> Plugin:
        """The live plugin, with a note taken of what it reads."""
        wrapper = Wrapper(plugin, lambda method, function: partial(self._call, plugin, method, function))
        wrapper.start = partial(self._call, plugin, "start", plugin.start)  # type: ignore[method-assign]
        return wrapper

    def _call(self, plugin: Plugin, method: str, function: Callable[..., Any], *arguments: Any) -> Any:
        if method == "start":
            for name in ("get", "list", "watch"):
                setattr(plugin.handle, name, partial(self._look_up, name, getattr(plugin.handle, name)))
        self._plant(plugin.handle._cache, arguments)
        self._inside, self._last = True, None
        try:
            answer = function(*arguments)
        except PluginError:
            # Most likely it cannot parse the value that it read last, or cannot do without one.
            if self._last:
                self._refused.setdefault(self._last[0], []).append(self._last[1])
            raise
        finally:
            self._inside = False
        for on in answer if method == "events" else ():
            self._need(on.kind)
        return answer

    def _look_up(self, method: str, function: Callable[..., Any], kind: str, *rest: Any, **named: Any) -> Any:
        given = dict(zip(("name", "namespace"), rest, strict=False)) | named if method == "get" else {}
        self._need(kind, given.get("name"), given.get("namespace"))
        return function(kind, *rest, **named)

    def _need(self, kind: str, name: str | None = None, namespace: str | None = None) -> None:
        """Make up an object, unless its kind has rules that only an example can satisfy."""
        known = sum(key[0] == kind for key in self.objects)
        if kind in ("Pod", "Node", "*", *SCHEMAS, *self._given) or known >= (4 if name else 1):
            return
        key = make_key(kind, namespace, name or "default")
        metadata = {"name": key[2], **({"namespace": key[1]} if key[1] else {})}
        version = "v1" if kind in _CORE else "example.com/v1"
        self.objects.setdefault(key, {"apiVersion": version, "kind": kind, "metadata": metadata})

    def _plant(self, cache: Any, arguments: Iterable[Any]) -> None:
        for pod in (*cache.known.values(), *cache.placed.values(), *filter(_is_pod, arguments)):
            self._swap(pod.signature, "labels", "Pod", "metadata", "labels")
            self._swap(pod, "annotations", "Pod", "metadata", "annotations")
            self._swap(pod.signature, "requests", _RESOURCES)
        for node in cache.nodes:
            self._swap(node, "labels", "Node", "metadata", "labels")
            self._swap(node, "annotations", "Node", "metadata", "annotations")
            self._swap(node, "allocatable", _RESOURCES)
        for each in (each for objects in cache.objects.values() for each in objects.values()):
            if each.kind not in SCHEMAS and not isinstance(each.manifest.get("spec"), _Section):
                each.manifest = each.manifest | {
                    part: _Section(each.manifest.get(part) or {}, partial(self._read, (each.kind, part)))
                    for part in ("spec", "status", "data")
                }
                maps = {
                    part: _Watched(getattr(each, part), partial(self._read, (each.kind, "metadata", part)))
                    for part in ("labels", "annotations")
                }
                each.metadata = each.metadata.model_copy(update=maps)

    def _swap(self, holder: Any, attribute: str, *place: str) -> None:
        if not isinstance(items := getattr(holder, attribute), _Watched):
            setattr(holder, attribute, _Watched(items, partial(self._read, place)))

    def _read(self, place: Field, key: str, value: Any) -> None:
        if self._inside and isinstance(key, str) and key != HOSTNAME:
            field = (*place, key)
            self._last = field, value
            if field in self.fields or len(self.fields) < _MOST_FIELDS:
                seen = self.fields.setdefault(field, [])
                if place[0] in self._given and value is not None and value not in seen:
                    seen.append(value)

    def theme(self, rng: Random) -> Theme:
        """All fields share a few values, so that a pod's label often equals a node's."""
        names = {word for field in self.fields for word in field} | {key[0] for key in self.objects}
        words = [each for each in self._constants if isinstance(each, str) and each not in names]
        numbers = [1, 2, *(each + more for each in self._constants if isinstance(each, int) for more in (0, 1))]
        pools = [words, words, ["a", "b"], ["true", "false"], list(map(str, numbers))]
        palette = [rng.choice(rng.choice([pool for pool in pools if pool])) for _ in range(2)]
        traits: list[Trait] = []
        for field, seen in self.fields.items():
            amounts = rng.sample(numbers, 2)
            if field[0] == _RESOURCES:
                traits += _amounts(field[1], amounts) if field[1] != "pods" else []
                continue
            plain = [] if field[-2] in _TEXT else [True, False, *amounts]
            refused = self._refused.get(field, [])
            values = [each for each in (*palette, *palette, *plain, *seen) if each not in refused]
            values = values or [str(each) for each in amounts]
            traits.append(changing(field[0], field[1:], values + ([] if None in refused else [None])))
        return Theme(traits, list(self.objects.values()))

    def describe(self) -> list[str]:
        fields = [f"{field[0]} {'.'.join(field[1:])}" for field in self.fields]
        return sorted(fields + list({key[0] for key in self.objects}))


def _is_pod(argument: object) -> bool:
    return hasattr(argument, "signature") and hasattr(argument, "annotations")


def _amounts(name: str, amounts: list[int]) -> list[Trait]:
    unit = "Gi" if name in ("memory", "ephemeral-storage") else ""
    small = [min(each, 16) or 1 for each in amounts]
    return resource(name, [f"{each}{unit}" for each in (1, *small)], [f"{each}{unit}" for each in (2, 4, sum(small))])
