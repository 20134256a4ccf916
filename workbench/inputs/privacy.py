"""Takes out of a manifest whatever may be a secret, so that nothing we save or show can hold it."""

import json
import re
from functools import lru_cache
from typing import Any

from workbench.objects.errors import InputError
from workbench.objects.schema import Manifest
from workbench.objects.values import MAX_DEPTH, TOO_DEEP

CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
PRIVATE_TO_CONTAINER = (
    "env",
    "envFrom",
    "command",
    "args",
    "lifecycle",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
)

_WITHHELD = "WITHHELD"
_PRIVATE_GROUP = re.compile(r"(env(ironment)?_?(s|from|vars|variables)?|^args|^command|^stringData|^values)$", re.I)
_PRIVATE_WORD = re.compile(r"(passw(or)?d|secret|token|credentials?|(access|api|private|secret)[-_.]?key)$", re.I)
# Tools keep a copy of the whole object, environment and all, in an annotation.
_COPY = re.compile(r"last-(applied|handled)|/(applied|original)$")
_LABEL_MAPS = frozenset(["labels", "matchLabels", "nodeSelector", "selector"])


@lru_cache(maxsize=4096)
def _is_private(key: str, form: str, parent: str) -> bool:
    if form == "str":
        if key == "message":
            # A container that ends can leave the tail of its log here.
            return parent in ("terminated", "waiting")
        return parent not in _LABEL_MAPS and "/" not in key and bool(_PRIVATE_WORD.search(key))
    # Helm's values are a map, and a selector's are a list.
    return (form == "dict" or (form == "list" and key != "values")) and bool(_PRIVATE_GROUP.search(key))


@lru_cache(maxsize=4096)
def _names_private_text(key: str) -> bool:
    return bool(_COPY.search(key) or _PRIVATE_WORD.search(key))


def public_annotations(annotations: Manifest) -> Manifest:
    return {
        key: value
        for key, value in annotations.items()
        if not (_names_private_text(key) or (type(value) is str and ('"env"' in value or "env:" in value)))
    }


def public_config(config: Manifest) -> Manifest:
    """A scheduler's configuration without the keys and passwords by which it reaches its extenders."""
    if not isinstance(extenders := config.get("extenders"), list):
        return config
    return {**config, "extenders": [_public_extender(each) if isinstance(each, dict) else each for each in extenders]}


def _public_extender(extender: Manifest) -> Manifest:
    public = {key: value for key, value in extender.items() if key != "tlsConfig"}
    return public | ({"urlPrefix": re.sub("//[^/]*@", "//", str(public["urlPrefix"]))} if "urlPrefix" in public else {})


class Censor:
    """Copies values, with null in place of the private parts. The keys stay, so that a misspelt one is still seen."""

    def __init__(self) -> None:
        self._variants: dict[str, int] = {}

    def public(self, value: Any, parent: str = "", depth: int = 0) -> Any:
        if not isinstance(value, (dict, list)):
            return value
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if isinstance(value, list):
            return [self.public(each, parent, depth + 1) for each in value]
        if parent == "annotations":
            value = public_annotations(value)
        elif value.get("kind") == "Secret" and "data" in value:
            value = {**value, "data": None}
        fields = {
            key: None if _is_private(key, type(each).__name__, parent) else self.public(each, key, depth + 1)
            for key, each in value.items()
            if key != "managedFields" and not (parent in CONTAINER_LISTS and key in PRIVATE_TO_CONTAINER)
        }
        return fields | self._stand_in(value) if parent in CONTAINER_LISTS else fields

    def _stand_in(self, container: Manifest) -> Manifest:
        """A number for what was taken out: templates that differ only there must still differ, as a rollout shows."""
        private = {key: container[key] for key in PRIVATE_TO_CONTAINER if container.get(key)}
        match private:
            case {"env": [{"name": name, "value": str(number)}]} if name == _WITHHELD and len(private) == 1:
                return {"env": [{"name": name, "value": number}]}
        if not private:
            return {}
        variant = self._variants.setdefault(json.dumps(private, sort_keys=True), len(self._variants) + 1)
        return {"env": [{"name": _WITHHELD, "value": str(variant)}]}
