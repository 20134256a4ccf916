"""From a pod template to pods, with names and hashes that are the same in every run."""

import json
from collections.abc import Mapping
from hashlib import blake2b
from itertools import count

from workbench.model.kinds import Key
from workbench.model.resource import Resource
from workbench.model.schema import Manifest

TEMPLATE_HASH, REVISION_HASH = "pod-template-hash", "controller-revision-hash"

_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_STRIDE = 8_868_113  # It has no factor in common with 27, so no suffix comes twice.


def _word(number: int, length: int) -> str:
    return "".join(_LETTERS[number // len(_LETTERS) ** place % len(_LETTERS)] for place in range(length))


def _number(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _bare(value: object) -> object:
    """Without the fields that say nothing, which one tool writes and another does not."""
    if isinstance(value, dict):
        fields = ((name, _bare(each)) for name, each in value.items() if name != TEMPLATE_HASH)
        return {str(name): each for name, each in fields if each not in (None, {}, [])}
    return [_bare(each) for each in value] if isinstance(value, list) else value


def digest(value: object) -> str:
    return _word(_number(json.dumps(_bare(value), sort_keys=True, default=str)), 10)


def owned_by(owner: Resource) -> list[Manifest]:
    """The ``ownerReferences`` of what it makes."""
    reference = {"apiVersion": owner.typed.api_version, "kind": owner.kind, "name": owner.name, "controller": True}
    return [reference | ({"uid": owner.metadata.uid} if owner.metadata.uid else {})]


class Names:
    """Random-looking names, one after another, such as ``web-7fk2x``."""

    def __init__(self, owner: Key) -> None:
        self._numbers = count(_number("/".join(owner)), _STRIDE)

    def next(self, prefix: str) -> str:
        return prefix + _word(next(self._numbers), 5)


class Template:
    """Its pods share their parts, so that all but the first are decoded for next to nothing."""

    def __init__(
        self, owner: Resource, labels: Mapping[str, str], spec: Manifest, annotations: Mapping[str, str]
    ) -> None:
        self.written: Manifest = owner.spec["template"]
        self.spec = self.written["spec"] | spec
        metadata = owner.typed.spec.template.metadata
        self.labels = {**metadata.labels, **labels}
        self._metadata = {
            "namespace": owner.namespace,
            "labels": self.labels,
            "annotations": {**annotations, **metadata.annotations},
            "ownerReferences": owned_by(owner),
        }

    def pod(self, name: str, prefix: str, labels: Mapping[str, str] | None, spec: Manifest | None) -> Manifest:
        """``labels`` and ``spec`` are what this pod has beyond the template."""
        metadata: Manifest = {"name": name, "generateName": prefix, **self._metadata}
        if labels:
            metadata["labels"] = {**self.labels, **labels}
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata,
            "spec": self.spec | spec if spec else self.spec,
        }
