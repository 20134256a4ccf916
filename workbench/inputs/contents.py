"""Sorts the documents of an input into objects, events and a configuration."""

from collections import Counter
from typing import Any

from workbench.objects.errors import InputError
from workbench.objects.kinds import Document, located, source_of
from workbench.objects.schema import Manifest
from workbench.scenario import Change, Scenario

UNUSED = frozenset(
    """ClusterRole ClusterRoleBinding ConfigMap CustomResourceDefinition EndpointSlice Endpoints Event Role RoleBinding
    Secret ServiceAccount""".split()  # noqa: SIM905
)


class Contents:
    def __init__(self) -> None:
        self.objects: list[Manifest] = []
        self.events: list[Change] = []
        self.until: Any = None
        self.config: Manifest | None = None
        self.about: dict[str, Any] = {}
        self.skipped: Counter[str] = Counter()

    def add(self, document: Any, source: str) -> None:
        if not isinstance(document, dict):
            raise InputError(f"{source}: expected a Kubernetes object")
        kind = str(document.get("kind"))
        if kind.endswith("List"):
            for item in document.get("items") or ():
                self.add({"kind": kind.removesuffix("List"), **item}, source)
        elif kind == "Scenario":
            for item in document.get("objects") or ():
                self.add(item, source)
            for index, event in enumerate(document.get("events") or ()):
                change = Change.parse(event, f"{source}: events[{index}]")
                if change.key[0] not in UNUSED:
                    self.events.append(change)
            self.until = document.get("until", self.until)
            self.about |= document.get("about") or {}
        elif kind == "KubeSchedulerConfiguration":
            if self.config not in (None, document):
                raise located(f"a different KubeSchedulerConfiguration is in {source_of(self.config)}", source)
            self.config = Document.of(document, source)
        elif kind in UNUSED:
            self.skipped[kind] += 1
        else:
            self.objects.append(Document.of(document, source))

    def scenario(self) -> Scenario:
        about = self.about | ({"skipped": dict(self.skipped)} if self.skipped else {})
        return Scenario(self.objects, self.events, self.until, config=self.config, about=about)
