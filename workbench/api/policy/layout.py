"""From a profile's ``plugins`` and ``pluginConfig`` to the built-in plugins at each extension point."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic.alias_generators import to_snake

from workbench.api.policy.config import PluginSet, ProfileConfig
from workbench.api.policy.plugin_switches import ENABLED_BY
from workbench.model.errors import InputError, closest, suggest
from workbench.model.schema import Manifest, Note, validate
from workbench.scheduler.framework.plugin import POINTS, PluginArgs, extends
from workbench.scheduler.plugins import BUILT_IN

# Upstream's plugins stand at these points too, where ours have nothing to do.
_IDLE_AT = {
    "TaintToleration": "preScore",
    "NodeResourcesFit": "preScore",
    "NodeResourcesBalancedAllocation": "preScore",
    "NodeVolumeLimits": "preFilter",
    "EBSLimits": "preFilter",
    "GCEPDLimits": "preFilter",
    "AzureDiskLimits": "preFilter",
    "NodeName": "preFilter",
    "VolumeZone": "preFilter",
}
# Without its first step, upstream's plugin fails every pod with an error.
_NEEDS = {
    ("filter", "preFilter"): "NodePorts NodeResourcesFit VolumeRestrictions VolumeBinding PodTopologySpread "
    "InterPodAffinity DynamicResources",
    ("score", "preScore"): "TaintToleration PodTopologySpread InterPodAffinity",
}
_REMOVED = ("CinderLimits", "SelectorSpread", "DefaultPodTopologySpread")
_STRATEGIES = ("NodeResourcesLeastAllocated", "NodeResourcesMostAllocated", "RequestedToCapacityRatio")


@dataclass(frozen=True, slots=True)
class Layout:
    points: dict[str, list[str]]
    weights: dict[str, int]
    args: dict[str, PluginArgs]


def lay_out(profile: ProfileConfig, defaults: Mapping[str, int], path: str, note: Note) -> Layout:
    """``defaults`` are the release's plugins with their weights. ``path`` is the profile's place in its file."""
    sets = {}
    for point in ("multiPoint", *POINTS):
        entries = getattr(profile.plugins, to_snake(point))
        sets[point] = _checked(entries, defaults, point, f"{path}.plugins.{point}", note)
    on, off = sets["multiPoint"]
    kept = {} if "*" in off else {name: weight for name, weight in defaults.items() if name not in off}
    everywhere, points = kept | on, {}
    for point in POINTS:
        on, off = sets[point]
        standing = [name for name in everywhere if _stands_at(name, point, defaults)]
        inherited = [name for name in standing if off.isdisjoint(("*", name))]
        points[point] = list(dict.fromkeys([*(name for name in on if name in inherited), *inherited, *on]))
    for (point, first), needy in _NEEDS.items():
        for name in points[point]:
            if name in needy.split() and name not in points[first]:
                raise InputError(f"{path}.plugins.{first}: {name} is enabled at {point}, and fails without its {first}")
            if name not in points[first] and name != "NodeAffinity":
                points[first].append(name)
    working = {point: [name for name in names if extends(BUILT_IN[name], point)] for point, names in points.items()}
    weights = everywhere | sets["score"][0]
    return Layout(working, {name: weights[name] for name in working["score"]}, _arguments(profile, path, note))


def without_foreign_args(profile: Manifest) -> Manifest:
    """A profile without the arguments of plugins that Kubernetes never had. They may be addresses and tokens."""
    entries = [
        each if each["name"] in (*BUILT_IN, *_REMOVED, *_STRATEGIES) else {"name": each["name"]}
        for each in profile.get("pluginConfig") or ()
    ]
    return {**profile, "pluginConfig": entries} if entries else profile


def _stands_at(name: str, point: str, defaults: Mapping[str, int]) -> bool:
    if point == "score" and defaults.get(name) == 0:
        return False
    return point == "multiPoint" or extends(BUILT_IN[name], point) or point in _IDLE_AT.get(name, "").split()


def _checked(
    entries: PluginSet | None, defaults: Mapping[str, int], point: str, path: str, note: Note
) -> tuple[dict[str, int], set[str]]:
    """The enabled plugins with their weights, and the disabled ones."""
    on: dict[str, int] = {}
    for index, entry in enumerate(entries.enabled if entries else ()):
        name, where = entry.name, f"{path}.enabled[{index}].name"
        if name in _REMOVED:
            note(f"plugin {name} is not modelled, and is left out")
        elif name in ENABLED_BY and name not in defaults:
            note(f"plugin {name} is left out, since the switch {ENABLED_BY[name]} is off in this release")
        elif name in _STRATEGIES:
            raise InputError(f"{where}: {name} is now a scoringStrategy in the args of NodeResourcesFit")
        elif name not in BUILT_IN:
            hint = suggest(name, BUILT_IN) or "; add a plugin of your own with Policy.with_plugin"
            raise InputError(f"{where}: there is no plugin {name!r}{hint}")
        elif not _stands_at(name, point, defaults):
            raise InputError(f"{where}: {name} has no {point} step")
        elif name in on:
            raise InputError(f"{where}: {name} is enabled twice")
        else:
            on[name] = entry.weight or 1
    off = [entry.name for entry in (entries.disabled if entries else ())]
    for index, name in enumerate(off):
        if name != "*":
            _is_built_in(name, f"{path}.disabled[{index}].name", note)
    return on, set(off)


def _is_built_in(name: str, where: str, note: Note) -> bool:
    """Upstream passes over a name that it does not know. A slip of the pen should not go unnoticed."""
    if name not in BUILT_IN and name not in _REMOVED:
        if name not in _STRATEGIES and closest(name, BUILT_IN, cutoff=0.85):
            raise InputError(f"{where}: there is no plugin {name!r}{suggest(name, BUILT_IN)}")
        note(f"{where}: there is no plugin {name!r}, so this entry does nothing")
    return name in BUILT_IN


def _arguments(profile: ProfileConfig, path: str, note: Note) -> dict[str, PluginArgs]:
    args: dict[str, PluginArgs] = {}
    for index, entry in enumerate(profile.plugin_config):
        where = f"{path}.pluginConfig[{index}]"
        if entry.name in args:
            raise InputError(f"{where}.name: {entry.name} is configured twice")
        if _is_built_in(entry.name, f"{where}.name", note):
            args[entry.name] = validate(
                getattr(BUILT_IN[entry.name], "Args", PluginArgs), dict(entry.args), f"{where}.args", note
            )
    return args
