"""What objects of every kind have in common, and the form in which we hold kinds other than Pod and Node."""

from dataclasses import dataclass
from typing import Any

from pydantic import AwareDatetime, Field, StrictBool

from workbench.model.schema import Labels, Manifest, Model


class OwnerReference(Model):
    ignored = "apiVersion blockOwnerDeletion"
    kind: str
    name: str
    uid: str = ""
    controller: StrictBool = False


class Metadata(Model):
    ignored = "clusterName finalizers generateName generation managedFields resourceVersion selfLink"
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: Labels = {}
    annotations: Labels = {}
    owner_references: tuple[OwnerReference, ...] = ()
    creation_timestamp: AwareDatetime | None = None
    deletion_timestamp: AwareDatetime | None = None
    deletion_grace_period_seconds: int | None = None

    @property
    def owner(self) -> tuple[str, str] | None:
        """The kind and name of the controlling owner."""
        for each in self.owner_references:
            if each.controller:
                return each.kind, each.name
        return None


class Object(Model):
    """The top level of a manifest. Each kind that we read adds its own fields."""

    api_version: str = ""
    kind: str
    metadata: Metadata = Field(default_factory=Metadata)


@dataclass(slots=True, eq=False, repr=False)
class Resource:
    """One version of an object of any kind. Treat it as read-only."""

    kind: str
    namespace: str
    """Empty for a kind that has none."""
    name: str
    metadata: Metadata
    manifest: Manifest
    typed: Any
    """The checked form of the manifest, for the kinds in `workbench.model.kinds.SCHEMAS`; else None."""

    def __repr__(self) -> str:
        return f"{self.kind}({self.namespace}/{self.name})" if self.namespace else f"{self.kind}({self.name})"

    @property
    def labels(self) -> Labels:
        return self.metadata.labels

    @property
    def annotations(self) -> Labels:
        return self.metadata.annotations

    @property
    def spec(self) -> Manifest:
        return self.manifest.get("spec") or {}

    @property
    def status(self) -> Manifest:
        return self.manifest.get("status") or {}
