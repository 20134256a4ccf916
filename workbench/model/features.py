"""The fields that an API server has. It drops those whose feature gates are off, as if they had not been written."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

from workbench.model.affinity import PREFERRED, REQUIRED
from workbench.model.kinds import part
from workbench.model.schema import Manifest, Note


@dataclass(frozen=True, slots=True)
class Features:
    """The defaults are those of Kubernetes 1.34; ``docs/releases.md`` describes each."""

    sidecars: bool = True
    sidecars_add_to_load: bool = True
    pod_level_resources: bool = True
    pod_resize: bool = True
    pod_level_resize: bool = False
    min_domains: bool = True
    spread_node_policies: bool = True
    spread_label_keys: bool = True
    merge_spread_label_keys: bool = True
    affinity_label_keys: bool = True
    namespace_selector: bool = True
    ephemeral_volumes: bool = True
    dynamic_resources: bool = True
    declared_features: bool = False
    toleration_comparisons: bool = False
    pod_groups: bool = False


def drop_disabled(spec: Manifest, features: Features, note: Note | None) -> Manifest:
    """A valid pod's spec, or some of its fields, without what is turned off. It is the same object if nothing is."""
    if not any(_disabled(spec, features)):
        return spec
    spec = deepcopy(spec)
    for holder, field, path, switch in list(_disabled(spec, features)):
        if field == "tolerations":
            holder[field] = [each for each in holder[field] if not _compares(each)]
        else:
            holder.pop(field, None)  # YAML's aliases can bring one map twice
        if note:
            note(f"spec.{path} is left out, since the switch {switch} is off in this release")
    return spec


def _disabled(spec: Manifest, features: Features) -> Iterator[tuple[Manifest, str, str, str]]:
    """Each such field: the map that holds it, its name, its path in the spec, and its switch."""
    spreads = spec.get("topologySpreadConstraints")
    terms = affinity_terms(spec)
    for switch, holders, where, names in (
        ("sidecars", spec.get("initContainers"), "initContainers.", ["restartPolicy"]),
        ("pod_level_resources", [spec], "", ["resources"]),
        ("dynamic_resources", [spec], "", ["resourceClaims"]),
        ("pod_groups", [spec], "", ["schedulingGroup"]),
        ("min_domains", spreads, "topologySpreadConstraints.", ["minDomains"]),
        ("spread_node_policies", spreads, "topologySpreadConstraints.", ["nodeAffinityPolicy", "nodeTaintsPolicy"]),
        ("spread_label_keys", spreads, "topologySpreadConstraints.", ["matchLabelKeys"]),
        ("affinity_label_keys", terms, "affinity: ", ["matchLabelKeys", "mismatchLabelKeys"]),
        ("namespace_selector", terms, "affinity: ", ["namespaceSelector"]),
        ("ephemeral_volumes", spec.get("volumes"), "volumes.", ["ephemeral"]),
    ):
        for holder in () if getattr(features, switch) else holders or ():
            yield from ((holder, name, where + name, switch) for name in names if holder.get(name) is not None)
    if not features.toleration_comparisons and any(map(_compares, spec.get("tolerations") or ())):
        yield spec, "tolerations", "tolerations: one with Gt or Lt", "toleration_comparisons"


def _compares(toleration: Manifest) -> bool:
    return toleration.get("operator") in ("Gt", "Lt")


def affinity_terms(spec: Manifest) -> list[Manifest]:
    terms: list[Manifest] = []
    for side in ("podAffinity", "podAntiAffinity"):
        rules = part(spec, "affinity", side)
        terms += rules.get(REQUIRED) or ()
        terms += (each["podAffinityTerm"] for each in rules.get(PREFERRED) or ())
    return terms
