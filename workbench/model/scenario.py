"""What happens when: the objects at time 0, and the changes that follow."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from os import PathLike
from typing import Any, Literal

from workbench.model.errors import InputError, suggest
from workbench.model.kinds import Key, key_of, located, make_key, source_of
from workbench.model.kueue import named
from workbench.model.patches import as_merge_patch, strategic_merge
from workbench.model.schema import Manifest, validate
from workbench.model.selectors import LabelSelector, parse_selector
from workbench.model.units import SECOND, Duration, Nanoseconds, go_duration, named_duration
from workbench.model.values import to_yaml
from workbench.model.workloads import DRAIN, LOST
from workbench.model.writing import write_whole

_VERBS = ("create", "patch", "delete")

NODE_EVENTS: dict[str, Manifest] = {
    "cordon": {"spec": {"unschedulable": True}},
    "drain": {"metadata": {"annotations": {DRAIN: "true"}}, "spec": {"unschedulable": True}},
    "uncordon": {"metadata": {"annotations": {DRAIN: None}}, "spec": {"unschedulable": None}},
    "lose": {"metadata": {"annotations": {LOST: "true"}}},
    "recover": {
        "metadata": {"annotations": {LOST: None}},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    },
}
"""Short ways to write these patches of a node, as in ``{at: 5s, drain: n1}``."""


@dataclass(slots=True)
class Change:
    """One event of a scenario. ``body`` is the manifest to create or the patch."""

    at_ns: Nanoseconds
    verb: Literal["create", "patch", "delete"]
    key: Key
    body: Manifest
    source: str = ""
    selector: str | None = None
    """With one, the event is for each object that has these labels at that time, and the key names no object."""
    strategic: bool = False
    """Whether the patch is a strategic merge, and not a JSON merge."""

    @classmethod
    def parse(cls, event: object, source: str) -> "Change":
        """From the form that a scenario file has."""
        try:
            return cls._parse(event, source)
        except InputError as error:
            raise located(error, source) from None

    @classmethod
    def _parse(cls, event: object, source: str) -> "Change":
        fields = _fields(event, "", "at", *_VERBS, *NODE_EVENTS)
        verbs = [verb for verb in fields if verb != "at"]
        if len(verbs) != 1 or "at" not in fields:
            raise InputError(f"an event needs `at` and exactly one of {', '.join([*_VERBS, *NODE_EVENTS])}")
        at = named_duration("at", fields["at"])
        verb = verbs[0]
        if verb == "create":
            return cls(at, "create", key_of(fields[verb]), fields[verb], source)
        if verb in NODE_EVENTS:
            if not isinstance(node := fields[verb], str | dict):
                raise InputError(f"{verb}: expected the name of one node, as text, or {{selector: ...}}")
            if isinstance(node, str):
                node = {"selector" if "=" in node else "name": node}
            key, selector = _target(verb, {"kind": "Node", **_fields(node, f"{verb}.", "name", "selector")})
            return cls(at, "patch", key, NODE_EVENTS[verb], source, selector)
        forms = ["merge", "strategic"] if verb == "patch" else []
        target = _fields(fields[verb], f"{verb}.", "apiVersion", "kind", "namespace", "name", "selector", *forms)
        key, selector = _target(verb, target)
        if verb == "delete":
            return cls(at, "delete", key, {}, source, selector)
        patches = [target[form] for form in forms if form in target]
        if len(patches) != 1 or not isinstance(patches[0], dict):
            raise InputError("patch.merge: either this field or patch.strategic is required, as a map")
        return cls(at, "patch", key, patches[0], source, selector, "strategic" in target)

    def to_dict(self) -> Manifest:
        kind, namespace, name = self.key
        which = {"name": name} if self.selector is None else {"selector": self.selector}
        target = {"kind": kind, **({"namespace": namespace} if namespace else {}), **which}
        patch = {**target, "strategic" if self.strategic else "merge": self.body}
        what = {"create": self.body, "patch": patch, "delete": target}[self.verb]
        return {"at": go_duration(self.at_ns), self.verb: what}

    def for_each(self, labels: Mapping[Key, Mapping[str, str]]) -> list["Change"]:
        """The same event by name, for each of these objects that the selector matches."""
        selector = parse_selector(self.selector or "")
        chosen = (key for key, each in labels.items() if key[:2] == self.key[:2] and selector.matches(each))
        return [replace(self, key=key, selector=None) for key in chosen]

    def merge_patch_for(self, manifest: Manifest) -> Manifest:
        """The patch as a JSON merge patch of this object."""
        return as_merge_patch(manifest, strategic_merge(manifest, self.body)) if self.strategic else self.body


def _target(verb: str, target: Manifest) -> tuple[Key, str | None]:
    """The key and the selector of what an event is for."""
    selector = target.get("selector")
    if selector is not None:
        if "name" in target:
            raise InputError(f"{verb}: give a name or a selector, and not both")
        if not isinstance(selector, str):
            plain = isinstance(selector, dict) and selector.keys().isdisjoint(["matchLabels", "matchExpressions"])
            selector = validate(
                LabelSelector, {"matchLabels": selector} if plain else selector, f"{verb}.selector"
            ).text
        parse_selector(selector)
        target = {**target, "name": f"-l {selector}"}
    for name, default in (("kind", None), ("name", None), ("namespace", "")):
        if not isinstance(target.get(name, default), str):
            raise InputError(f"{verb}.{name}: this field is required, as text")
    return make_key(target["kind"], target.get("namespace"), target["name"]), selector


def _fields(value: object, path: str, *valid: str) -> Manifest:
    if not isinstance(value, dict):
        raise InputError(f"{path.rstrip('.') or 'event'}: expected a map of fields")
    for name in value:
        if name not in valid:
            raise InputError(f"{path}{name}: unknown field{suggest(name, valid)}")
    return {name: each for name, each in value.items() if each is not None}


class Scenario:
    """A cluster at time 0, and what happens to it.

    Parameters
    ----------
    objects
        Kubernetes manifests that exist at time 0.
    events
        As in a scenario file: ``{"at": "3s", "delete": {"kind": "Node", "name": "n1"}}``.
        ``{"at": "5s", "drain": "n1"}`` is a short form, as are ``cordon``, ``uncordon``, ``lose`` and ``recover``.
        ``{"at": "5s", "lose": {"selector": "zone=a"}}`` is for every node with that label.
        Events at one time keep their order.
    until
        When a run stops. Without it, a run goes on until nothing more can happen.
    config
        A ``KubeSchedulerConfiguration`` that came with the objects. It serves when a run is given no policy.
    about
        Plain facts on where the scenario came from. They go into each run's summary.

    Examples
    --------
    >>> node = {"kind": "Node", "metadata": {"name": "n1"}, "status": {"capacity": {"cpu": 4, "pods": 110}}}
    >>> Scenario([node], [{"at": "3s", "delete": {"kind": "Node", "name": "n1"}}], until="10s")
    Scenario(1 objects, 1 events, until 10s)
    """

    # Setting another name, such as policy, is an error, since no run would look at it.
    __slots__ = ("about", "config", "events", "objects", "until_ns")

    def __init__(
        self,
        objects: Iterable[Manifest] = (),
        events: Iterable[Change | Manifest] = (),
        until: Duration | None = None,
        *,
        config: Manifest | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        self.objects = tuple(map(named, objects))
        changes = (
            event if isinstance(event, Change) else Change.parse(event, f"events[{index}]")
            for index, event in enumerate(events)
        )
        self.events = tuple(sorted(changes, key=attrgetter("at_ns")))
        self.until_ns = None if until is None else named_duration("until", until)
        self.config = config
        self.about = dict(about or {})
        self._refuse_duplicates()

    def _refuse_duplicates(self) -> None:
        sources: dict[Key, str] = {}
        for manifest in self.objects:
            source = source_of(manifest)
            try:
                key = key_of(manifest)
            except InputError as error:
                raise located(error, source) from None
            if key in sources:
                first = f" (the first is in {sources[key]})" if sources[key] not in ("", source) else ""
                raise located(f"metadata.name: this name is used twice{first}", source, key)
            sources[key] = source

    def __repr__(self) -> str:
        until = "" if self.until_ns is None else f", until {go_duration(self.until_ns)}"
        return f"Scenario({len(self.objects)} objects, {len(self.events)} events{until})"

    @property
    def until(self) -> float | None:
        return None if self.until_ns is None else self.until_ns / SECOND

    def extend(
        self, objects: Iterable[Manifest] = (), events: Iterable[Change | Manifest] = (), until: Duration | None = None
    ) -> "Scenario":
        """A scenario with these objects and events as well, and with this end if one is given."""
        if until is None and self.until_ns is not None:
            until = go_duration(self.until_ns)
        added = Scenario(events=events).events
        return Scenario([*self.objects, *objects], [*self.events, *added], until, config=self.config, about=self.about)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a scenario file, whole or not at all. ``workbench run`` and ``workbench lab`` both play it."""
        write_whole(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of its file."""
        document = {
            "apiVersion": "workbench/v1",
            "kind": "Scenario",
            **({} if self.until_ns is None else {"until": go_duration(self.until_ns)}),
            **({"about": self.about} if self.about else {}),
            "objects": self.objects,
            "events": [change.to_dict() for change in self.events],
        }
        return to_yaml(*filter(None, [self.config]), document).encode()
