"""Sorts the documents of an input into objects, events and a configuration."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from workbench.inputs.catalogue import UNUSED, settle_kind
from workbench.inputs.indentation import refuse_slipped
from workbench.inputs.parsers.documents import parse_documents
from workbench.inputs.privacy import Censor, public_config
from workbench.inputs.pruning import Pruner
from workbench.model.applied import LAST_APPLIED, ROLLED, Origin, template_hash, with_origin
from workbench.model.errors import InputError, suggest
from workbench.model.kinds import AUTOSCALER_STATUS, Document, Key, key_of, located, make_key, part, source_of
from workbench.model.kueue import CONFIG_GROUP, named
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.units import Nanoseconds, go_duration, named_duration

MAX_OBJECTS = 2_000_000

_CONFIG = "KubeSchedulerConfiguration"
_KUEUE_FILE = "controller_manager_config.yaml"
_SCENARIO_VERSION = "workbench/v1"
_SCENARIO_FIELDS = {
    "apiVersion": str,
    "kind": str,
    "metadata": dict,
    "until": object,
    "about": dict,
    "objects": list,
    "events": list,
}
_FORM_NAMES: dict[type, str] = {list: "a list", dict: "a map of fields", str: "text"}
# Helm prints these above a chart that it fetched from a registry.
_HELM_PULL = {"Pulled", "Digest"}
# The lists of kube-scheduler-simulator's export.
_EXPORTED = {
    "namespaces": ("v1", "Namespace"),
    "nodes": ("v1", "Node"),
    "pods": ("v1", "Pod"),
    "priorityClasses": ("scheduling.k8s.io/v1", "PriorityClass"),
    "pvcs": ("v1", "PersistentVolumeClaim"),
    "pvs": ("v1", "PersistentVolume"),
    "storageClasses": ("storage.k8s.io/v1", "StorageClass"),
}


class Contents:
    def __init__(self) -> None:
        self.objects: list[Manifest] = []
        self.events: list[Change] = []
        self.about: dict[str, Any] = {}
        self._until: Nanoseconds | None = None
        self._config: Manifest | None = None
        self._skipped: Counter[str] = Counter()
        self._generated: Counter[str] = Counter()
        self._pruner = Pruner()
        self._groups: dict[Key, str] = {}

    def scenario(self) -> Scenario:
        kinds = {each["kind"] for each in self.objects} | {each.key[0] for each in self.events if each.verb == "create"}
        for change in self.events:
            if change.key[0] not in kinds:
                _settle(change.key[0], "", change.source)
        about = self.about | ({"skipped": dict(sorted(self._skipped.items()))} if self._skipped else {})
        until = None if self._until is None else go_duration(self._until)
        return Scenario(self.objects, self.events, until, config=self._config, about=about)

    def shrink(self, item: Any, owner: Manifest) -> Any:
        """Prunes an item of a list while the file is read. What is wrong with it is left for `add` to say."""
        item = _typed(item, owner)
        with suppress(InputError):
            if _kind(item, "") not in ("Scenario", _CONFIG) and "items" not in item and not _is_telling(item):
                return self._pruned(item, "")
        return item

    def add(self, document: Any, source: str, place: str = "") -> None:
        """``place`` tells the document from the others of its file, for as long as it has no name to do so."""
        where = f"{source}: {place}" if place else source
        if isinstance(document, list):
            self._add_all(document, {}, source, place)
        elif isinstance(document, dict) and document.keys() == _HELM_PULL:
            return
        elif _is_export(document):
            self._add_export(document, source)
        elif (kind := _kind(document, where)) == "Scenario":
            self._add_scenario(document, source)
        elif kind == _CONFIG:
            self._add_config(document, source)
        elif kind.endswith("List") and ("items" in document or kind == "List"):
            _check_fields(document, {"apiVersion": str, "kind": str, "metadata": dict, "items": list}, where)
            self._add_all(document.get("items"), document, source, f"{place} items".strip())
        elif text := _kueue_config(document):
            self._add_all(parse_documents(text.encode(), f"{where}: {_KUEUE_FILE}"), {}, source, _KUEUE_FILE)
        elif _is_autoscaler_status(document):
            metadata = dict(zip(["namespace", "name"], AUTOSCALER_STATUS[1:], strict=True))
            self.objects.append(Document.of({"apiVersion": "v1", "kind": kind, "metadata": metadata}, source))
        elif kind in UNUSED:
            self._skipped[kind] += 1
        elif is_idle_hook(document):
            self._skipped["Helm hook"] += 1
        else:
            self.objects.append(self._object(document, source, where))
            if len(self.objects) > MAX_OBJECTS:
                raise located(f"the input is past the limit of {MAX_OBJECTS:,} objects", source)

    def _add_all(self, items: list[Any] | None, owner: Manifest, source: str, place: str) -> None:
        for index, item in enumerate(items or ()):
            if item is not None:
                self.add(_typed(item, owner), source, f"{place}[{index}]")

    def _object(self, manifest: Manifest, source: str, where: str) -> Document:
        manifest = named(manifest)
        metadata = manifest.get("metadata")
        if isinstance(metadata, dict) and not metadata.get("name") and isinstance(metadata.get("generateName"), str):
            self._generated[prefix := metadata["generateName"]] += 1
            manifest = {**manifest, "metadata": {**metadata, "name": f"{prefix}{self._generated[prefix]:05}"}}
        document = manifest if isinstance(manifest, Document) else self._pruned(manifest, where)
        document.source = source
        # Two projects may have a kind of one name, as Istio and the Gateway API do.
        group = str(document.get("apiVersion")).rpartition("/")[0]
        if "." in group and self._groups.setdefault(key_of(document), group) != group:
            document["kind"] += f".{group}"
        return document

    def _pruned(self, manifest: Manifest, where: str) -> Document:
        kind = _kind(manifest, where)
        if kind in UNUSED:
            return Document.of({"kind": kind}, "")
        try:
            key = key_of(manifest)
        except InputError as error:
            raise located(_misspelt(manifest, error), where) from None
        # A dump's pods are many, and have been through an API server, which takes no such field.
        if kind != "Pod" or "uid" not in manifest["metadata"]:
            refuse_slipped(kind, manifest, where, key)
        document = Document.of(self._pruner.prune(kind, manifest), "")
        document["kind"] = kind
        return with_origin(document, _origin(manifest)) if kind in ROLLED else document

    def _add_config(self, config: Manifest, source: str) -> None:
        config = public_config(config)
        if self._config not in (None, config):
            raise located(f"{_CONFIG}: a different one is in {source_of(self._config)}; a run takes one", source)
        self._config = Document.of(config, source)

    def _add_export(self, export: Manifest, source: str) -> None:
        _check_fields(export, dict.fromkeys(_EXPORTED, list) | {"schedulerConfig": dict}, source)
        for name, (version, kind) in _EXPORTED.items():
            self._add_all(export.get(name), {"apiVersion": version, "kind": f"{kind}List"}, source, name)
        if config := export.get("schedulerConfig"):
            self._add_config({"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": _CONFIG, **config}, source)

    def _add_scenario(self, document: Manifest, source: str) -> None:
        where = f"{source}: Scenario"
        if (version := document.get("apiVersion", _SCENARIO_VERSION)) != _SCENARIO_VERSION:
            raise located(f"apiVersion: expected {_SCENARIO_VERSION}, not {version!r}", where)
        _check_fields(document, _SCENARIO_FIELDS, where)
        if document.get("until") is not None:
            self._end_at(document["until"], where)
        about = dict(document.get("about") or {})
        with suppress(TypeError):
            self._skipped += Counter(about.pop("skipped", None))
        self.about |= Censor().public(about)
        self._add_all(document.get("objects"), {}, source, "objects")
        for index, event in enumerate(document.get("events") or ()):
            self._add_event(event, source, f"{source}: events[{index}]")

    def _end_at(self, duration: object, where: str) -> None:
        until = named_duration(f"{where}: until", duration)
        if self._until is not None and self._until != until:
            raise located(f"until: another Scenario ends at {go_duration(self._until)}; give one end", where)
        self._until = until

    def _add_event(self, event: Any, source: str, where: str) -> None:
        if isinstance(event, dict) and event.get("create") is not None:
            if (kind := _kind(event["create"], f"{where}: create")) in UNUSED:
                self._skipped[kind] += 1
                return
            event = {**event, "create": self._object(event["create"], where, where)}
        change = Change.parse(event, where)
        kind, namespace, name = change.key
        if change.verb != "create" and (version := event.get(change.verb, {}).get("apiVersion")):
            kind = _settle(kind, version, where)
            change.key = make_key(kind, namespace, name)
        if kind in UNUSED:
            return
        if change.verb == "patch":
            refuse_slipped(kind, change.body, where, change.key)
            change.body = self._pruner.prune(kind, change.body)
        self.events.append(change)


def _origin(manifest: Manifest) -> Origin:
    """The annotation is dropped for its secrets, but `fit` needs to know which fields were in it."""
    with suppress(InputError, RecursionError, TypeError, ValueError):
        last = json.loads(part(manifest, "metadata", "annotations").get(LAST_APPLIED))  # type: ignore[arg-type]
        return Origin(template_hash(manifest), Censor().public(part(last, "spec")), template_hash(last))
    return Origin(template_hash(manifest))


def _typed(item: Any, owner: Manifest) -> Any:
    """The items of a ``PodList`` are pods without saying so."""
    if isinstance(item, dict) and not item.get("kind") and (kind := str(owner.get("kind", "")).removesuffix("List")):
        return {"apiVersion": owner.get("apiVersion", "v1"), **item, "kind": kind}
    return item


def is_idle_hook(manifest: Manifest) -> bool:
    """``helm template`` prints a chart's tests and other hooks, though no install or upgrade makes them."""
    hooks = part(manifest, "metadata", "annotations").get("helm.sh/hook")
    if not isinstance(hooks, str) or "uid" in manifest["metadata"]:
        return False
    return "install" not in hooks.lower() and "upgrade" not in hooks.lower()


def _is_telling(document: Manifest) -> bool:
    """The ConfigMaps that are not skipped."""
    return bool(_kueue_config(document)) or _is_autoscaler_status(document)


def _is_autoscaler_status(document: Manifest) -> bool:
    return document.get("kind") == "ConfigMap" and part(document, "metadata").get("name") == AUTOSCALER_STATUS[2]


def _kueue_config(document: Manifest) -> str:
    """The text of Kueue's Configuration, if this is the ConfigMap that holds it."""
    text = part(document, "data").get(_KUEUE_FILE) if document.get("kind") == "ConfigMap" else None
    return text if isinstance(text, str) and CONFIG_GROUP in text else ""


def _is_export(document: Any) -> bool:
    return isinstance(document, dict) and "kind" not in document and ("pods" in document or "nodes" in document)


def _kind(document: Any, where: str) -> str:
    if not isinstance(document, dict):
        raise located("expected a Kubernetes object, with its kind, metadata and spec", where)
    kind = document.get("kind")
    if not kind or not isinstance(kind, str):
        hint = "" if "metadata" in document else "; give manifests, as `kubectl get -o yaml` or `helm template` prints"
        raise located(_misspelt(document, f"kind: this field is required, as text{hint}"), where)
    if kind == "Kustomization" and "metadata" not in document:
        raise located("a Kustomization is not an object; read the output of `kubectl kustomize`", where)
    return _settle(kind, document.get("apiVersion"), where)


def _settle(kind: str, version: object, where: str) -> str:
    try:
        return settle_kind(kind, str(version))
    except InputError as error:
        raise located(error, where) from None


def _misspelt(manifest: Manifest, otherwise: object) -> object:
    """A better word on a missing kind or name, if a near spelling of it is there."""
    levels = [("", manifest, ["kind", "metadata"]), ("metadata.", part(manifest, "metadata"), ["name"])]
    for path, fields, needed in levels:
        for key in fields:
            if hint := suggest(key, [name for name in needed if name not in fields]):
                return f"{path}{key}: unknown field{hint}"
    return otherwise


def _check_fields(document: Manifest, forms: dict[str, type], where: str) -> None:
    for key, value in document.items():
        if key not in forms:
            raise located(f"{key}: unknown field{suggest(key, forms) or '; the fields are ' + ', '.join(forms)}", where)
        if value is not None and not isinstance(value, forms[key]):
            raise located(f"{key}: expected {_FORM_NAMES[forms[key]]}", where)
