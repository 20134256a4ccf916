"""Takes out of a manifest whatever may be a secret, so that nothing we save or show can hold it.

A secret is known by the name that it stands under, or by the look of its text.
"""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from workbench.model.errors import InputError
from workbench.model.schema import Manifest
from workbench.model.values import MAX_DEPTH, TOO_DEEP

_KEYS = "(?:access|account|admin|api|app|auth|client|encryption|licen[cs]e|master|private|secret|shared|signing|user)"
_WORD = rf"""pass(?:w(?:or)?ds?|phrase) | (?<![a-z])(?:(?:require|ssh)?pass|pwd?)
    | secret | token | credentials? | authorization | {_KEYS} [-_.\ ]? key(?:data)?"""

_FLAGS = re.IGNORECASE | re.VERBOSE
_NAME = re.compile(rf"(?:{_WORD})$ | passw(?:or)?d (?![-_.]?(?:name|ref|file|path))", _FLAGS)
# A secret's name alone is harmless. In a command, a snippet of configuration or JSON, its value is likely to follow.
_MENTION, _SYNTAX = re.compile(rf"(?:{_WORD})(?![a-z])", _FLAGS), re.compile(r"""[\s=:"'>]""")
# Most texts of a dump are names, numbers and hashes, which this settles many times quicker than the search below.
_PLAIN = re.compile(r"(?!-|eyJ)[\w./-]*")
_LOOK = re.compile(
    r"""
      :// [^/?\#\s@]+ @                                # a URL with a user, whose name may be a token
    | : [^\s:@"]+ (?<!/) @ (?!sha\d)                   # user:password@host
    | %3A [^\s%]+ %40                                  # the same inside another URL
    | : \$ \w+ \$                                      # user:hash, as in htpasswd
    | (?: [?&] (?:auth|code|key|sig) | signature ) = | "auth" \s* :
    | (?<![^\s"']) (?: -u \s? [\w.@-]{1,64} : | -p [^\s-]{4} )  # curl -u user:password, mysql -ppassword
    | (?<!\w) (?: Bearer | Basic ) \s [\w+/.=-]{12}
    | (?<![\w-]) eyJ [\w-]{8,2048} \. eyJ              # a JSON web token
    | :// hooks \. | /webhook \w{0,2} /                # whoever knows such a URL may post to it
    """,
    _FLAGS,
)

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

_PROBE_TIMES = ("initialDelaySeconds", "periodSeconds", "successThreshold")
_WITHHELD = "WITHHELD"
_PRIVATE_GROUP = re.compile(
    r"(env(ironment)?_?(s|from|vars|variables)?|^args|^command|^mountOptions|^stringData|^values)$", re.IGNORECASE
)
# Tools keep a copy of the whole object, environment and all, in an annotation.
_COPY = re.compile(r"last-(applied|handled)|/(applied|original)$")
# Their keys are the names of labels and resources, however secret those sound.
_OPEN_MAPS = frozenset(
    """labels matchLabels nodeSelector selector
    allocatable allocatedResources capacity hard limits overhead podFixed requests used""".split()  # noqa: SIM905
)
# Scheduling compares these, and "reset-password:1.0" is only an image with its tag.
_NAMES = frozenset(["expression", "image", "name", "names", "reference"])


@lru_cache(maxsize=4096)
def names_secret(name: str) -> bool:
    """
    >>> [names_secret(each) for each in ("dbPassword", "example.com/api-key", "secretName", "bypass")]
    [True, True, False, False]
    """
    return bool(_NAME.search(name))


@lru_cache(maxsize=4096)
def holds_secret(text: str) -> bool:
    """
    >>> [holds_secret(each) for each in ("postgres://app:x@db/app", '{"password": "x"}', "s3://bucket/data")]
    [True, True, False]
    """
    if _PLAIN.fullmatch(text):
        return False
    return bool(_LOOK.search(text) or (_SYNTAX.search(text) and _MENTION.search(text)))


@lru_cache(maxsize=4096)
def _is_private(key: str, form: str, parent: str) -> bool:
    if parent in _OPEN_MAPS:
        return False
    if form == "str" and key == "message":
        # A container that ends can leave the tail of its log here.
        return parent in ("terminated", "waiting")
    if form in ("str", "int"):
        return names_secret(key)
    # Helm's values are a map, and a selector's are a list.
    return (form == "dict" or (form == "list" and key != "values")) and bool(_PRIVATE_GROUP.search(key))


@lru_cache(maxsize=4096)
def _names_copy(key: str) -> bool:
    return bool(_COPY.search(key))


def _is_or_was_secret(text: str) -> bool:
    """A number from an earlier reading is given out anew, or a new secret might get the same one."""
    return text.startswith(f"{_WITHHELD}-") or holds_secret(text)


def probe_times(container: Manifest) -> Manifest:
    """The numbers of those probes that hold back readiness, without what they run or ask."""
    probes = {key: container[key] for key in ("readinessProbe", "startupProbe") if isinstance(container.get(key), dict)}
    return {
        key: {name: probe[name] for name in _PROBE_TIMES if name in probe}
        for key, probe in probes.items()
        if probe.get("initialDelaySeconds") or probe.get("successThreshold") not in (None, 1)
    }


def public_config(config: Manifest) -> Manifest:
    """A scheduler's configuration without the keys and passwords by which it reaches other programs."""
    public = dict(config)
    if isinstance(extenders := config.get("extenders"), list):
        public["extenders"] = [_public_extender(each) if isinstance(each, dict) else each for each in extenders]
    with suppress(AttributeError, KeyError, TypeError):  # The policy will say what is wrong with its form.
        public["profiles"] = [_public_profile(each) for each in config["profiles"]]
    return public


def _public_extender(extender: Manifest) -> Manifest:
    public = {key: value for key, value in extender.items() if key != "tlsConfig"}
    if "urlPrefix" in public:
        url = re.sub("//.*@", "//", str(public["urlPrefix"]))
        public["urlPrefix"] = url.partition("?")[0] if holds_secret(url) else url
    return public


def _public_profile(profile: Manifest) -> Manifest:
    """Unlike a container's ``args``, a plugin's are needed."""
    entries = [
        {key: Censor().public(value) for key, value in each.items()} for each in profile.get("pluginConfig") or ()
    ]
    return {**profile, "pluginConfig": entries} if entries else profile


class Censor:
    """Copies values without their private parts. The keys stay, so that a misspelt one is still seen."""

    def __init__(self) -> None:
        self._variants: dict[str, int] = {}

    def public(self, value: Any, parent: str = "", depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._withheld(value) if parent not in _NAMES and _is_or_was_secret(value) else value
        if not isinstance(value, (dict, list)):
            return value
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if isinstance(value, list):
            return [self.public(each, parent, depth + 1) for each in value]
        if parent == "annotations":
            return self.annotations(value, depth)
        if value.get("kind") == "Secret" and "data" in value:
            value = {**value, "data": None}
        elif value.get("value") and parent not in _OPEN_MAPS and names_secret(str(value.get("name"))):
            value = {**value, "value": self._withheld(str(value["value"]))}
        fields = {
            key: None if _is_private(key, type(each).__name__, parent) else self.public(each, key, depth + 1)
            for key, each in value.items()
            if key != "managedFields" and not (parent in CONTAINER_LISTS and key in PRIVATE_TO_CONTAINER)
        }
        return fields | probe_times(value) | self._stand_in(value) if parent in CONTAINER_LISTS else fields

    def annotations(self, written: Manifest, depth: int = 0) -> Manifest:
        public = {}
        for key, value in written.items():
            if _names_copy(key) or (type(value) is str and ('"env"' in value or "env:" in value)):
                continue
            is_secret = value is not None and names_secret(key)
            public[key] = self._withheld(str(value)) if is_secret else self.public(value, "", depth + 1)
        return public

    def _withheld(self, text: str) -> str:
        """Equal texts get one number, so that a template whose secret changes still starts a rollout."""
        return f"{_WITHHELD}-{self._number(text)}"

    def _number(self, text: str) -> int:
        return self._variants.setdefault(text, len(self._variants) + 1)

    def _stand_in(self, container: Manifest) -> Manifest:
        """A number for what was taken out: templates that differ only there must still differ, as a rollout shows."""
        kept = probe_times(container)
        private = {
            key: container[key]
            for key in PRIVATE_TO_CONTAINER
            if container.get(key) not in (None, [], {}, kept.get(key))
        }
        if not private:
            return {}
        variant = self._number(json.dumps(private, sort_keys=True))
        return {"env": [{"name": _WITHHELD, "value": str(variant)}]}
