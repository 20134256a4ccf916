"""The switches that decide which built-in plugins there are, how they behave, and what they register."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal

from workbench.scheduler.plugins import BUILT_IN, DEFAULT_WEIGHTS

FACTS = {
    name: [each for each in signature(kind).parameters.values() if each.kind is each.KEYWORD_ONLY]
    for name, kind in BUILT_IN.items()
}
"""Each keyword-only argument of a built-in plugin's constructor is a switch, and its default is that of 1.34."""

ENABLED_BY = {
    "DynamicResources": "dynamic_resources",
    "GangScheduling": "pod_groups",
    "NodeDeclaredFeatures": "declared_features",
    "NodePreferAvoidPods": "prefer_avoid_pods",
    **dict.fromkeys(("EBSLimits", "GCEPDLimits", "AzureDiskLimits"), "in_tree_limits"),
}
_PREFERENCES = ("TaintToleration", "NodeAffinity", "InterPodAffinity")


@dataclass(frozen=True, slots=True)
class PluginPolicy:
    """The defaults are those of Kubernetes 1.34."""

    in_tree_limits: bool = False
    prefer_avoid_pods: bool = False
    weighted_preferences: bool = True
    score_alternatives: bool = False
    """Whether DynamicResources has a Score step."""
    taint_rule: bool = True
    """Whether a plugin that registers node additions is given taint changes too."""
    hintless_events: Literal["1.34", "1.31", "1.30", "1.25"] = "1.34"
    """Whose registrations the built-in plugins have when hints are off."""


def default_plugins(switches: Mapping[str, Any]) -> dict[str, int]:
    """The default profile: each plugin's weight, in their order. With a weight of 0 it has no Score step.

    Upstream: default_plugins.go, getDefaultPlugins.
    """
    weights = {kind.name: weight for kind, weight in DEFAULT_WEIGHTS.items()}
    if not switches["weighted_preferences"]:
        weights |= dict.fromkeys(_PREFERENCES, 1)
    if not switches["score_alternatives"]:
        weights["DynamicResources"] = 0
    return {name: weight for name, weight in weights.items() if name not in ENABLED_BY or switches[ENABLED_BY[name]]}


def facts_of(plugin: str, switches: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: switches[each.name] for each in FACTS.get(plugin, ())}
