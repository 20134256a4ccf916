"""A profile as a value: its configuration and the user's plugins. Each run builds live plugins from it."""

import json
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from workbench.api.policy.config import ProfileConfig
from workbench.api.policy.layout import Layout, lay_out
from workbench.api.policy.plugin_switches import facts_of
from workbench.model.errors import InputError
from workbench.model.schema import Manifest, Note, validate
from workbench.scheduler.framework.guard import Guarded
from workbench.scheduler.framework.plugin import POINTS, Configured, Plugin, extends
from workbench.scheduler.framework.profile import Profile
from workbench.scheduler.plugins import BUILT_IN
from workbench.scheduler.plugins.shared_gpus import SharedGpus
from workbench.scheduler.queue.hints import Registration
from workbench.scheduler.settings import CyclePolicy

_FIT = "NodeResourcesFit"


class Custom(NamedTuple):
    plugin: Plugin
    weight: int | None
    first: bool
    scores: bool = True


@dataclass(frozen=True, slots=True)
class ProfileSpec:
    config: Manifest
    """As it stands under ``profiles``, with its ``schedulerName``."""
    layout: Layout
    defaults: Mapping[str, int]
    """The release's plugins, with their weights."""
    ignored_resources: tuple[str, ...] = ()
    """Those that extenders account for."""
    custom: tuple[Custom, ...] = ()

    @classmethod
    def read(cls, config: ProfileConfig, defaults: Mapping[str, int], path: str, note: Note) -> "ProfileSpec":
        plain = config.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        named = {"schedulerName": config.scheduler_name or "default-scheduler"}
        return cls(named | plain, lay_out(config, defaults, path, note), defaults)

    def with_defaults(self, defaults: Mapping[str, int]) -> "ProfileSpec":
        if defaults == self.defaults:
            return self
        return replace(self, defaults=defaults)._rewritten(deepcopy(self.config), lambda remark: None)

    def ignoring(self, resources: tuple[str, ...]) -> "ProfileSpec":
        if not resources:
            return self
        return replace(self, ignored_resources=resources)._rewritten(deepcopy(self.config), lambda remark: None)

    @property
    def name(self) -> str:
        return str(self.config["schedulerName"])

    def written(self, *lacking: str) -> Manifest:
        """A copy of the configuration, without these fields at any depth."""
        config: Manifest = json.loads(
            json.dumps(self.config),
            object_pairs_hook=lambda pairs: dict(each for each in pairs if each[0] not in lacking),
        )
        return config

    def has(self, plugin: str) -> bool:
        return any(plugin in names for names in self.layout.points.values())

    def _rewritten(self, config: Manifest, note: Note) -> "ProfileSpec":
        if self.ignored_resources:
            # They take the place of the profile's own list. Upstream: scheduler.go, buildExtenders.
            own = next((each.get("args") for each in config.get("pluginConfig", ()) if each["name"] == _FIT), None)
            _put(config, "pluginConfig", _FIT, args={**(own or {}), "ignoredResources": list(self.ignored_resources)})
        new = self.read(validate(ProfileConfig, config), self.defaults, "profile", note)
        return replace(self, config=new.config, layout=new.layout)

    def with_built_in(self, name: str, weight: int | None, args: Mapping[str, Any] | None, note: Note) -> "ProfileSpec":
        config = deepcopy(self.config)
        plugins = config.setdefault("plugins", {})
        usual = self.defaults.get(name, 1)
        if not self.has(name):
            for entries in plugins.values():
                _drop(entries, "disabled", name)
            _put(plugins.setdefault("multiPoint", {}), "enabled", name, weight=usual or 1)
        lacks_score = self.has(name) and extends(BUILT_IN[name], "score") and name not in self.layout.weights
        if lacks_score and usual and weight is None and args is None:
            weight = usual
        if weight is not None:
            _put(plugins.setdefault("score", {}), "enabled", name, weight=weight)
        if args is not None:
            _put(config, "pluginConfig", name, args=dict(args))
        return self._rewritten(config, note)

    def with_custom(self, added: Custom) -> "ProfileSpec":
        sorts = extends(added.plugin, "queueSort")
        others = (each for each in self.custom if each.plugin.name != added.plugin.name)
        if sorts and any(extends(each.plugin, "queueSort") for each in self.custom):
            others = (each for each in others if not extends(each.plugin, "queueSort"))
        return replace(self, custom=(*others, added))

    def without(self, name: str, note: Note) -> "ProfileSpec":
        spec = replace(self, custom=tuple(each for each in self.custom if each.plugin.name != name))
        if name not in BUILT_IN:
            return spec
        config = deepcopy(self.config)
        plugins = config.setdefault("plugins", {})
        for entries in plugins.values():
            _drop(entries, "enabled", name)
        _put(plugins.setdefault("multiPoint", {}), "disabled", name)
        return spec._rewritten(config, note)

    def with_only_scores(self, names: Sequence[str], note: Note) -> "ProfileSpec":
        """The others go on filtering."""
        config = deepcopy(self.config)
        scoring = [name for name in self.layout.points["score"] if name in names]
        enabled = [{"name": name, "weight": self.layout.weights[name]} for name in scoring]
        config.setdefault("plugins", {})["score"] = {"enabled": enabled, "disabled": [{"name": "*"}]}
        custom = tuple(each._replace(scores=each.plugin.name in names) for each in self.custom)
        return replace(self._rewritten(config, note), custom=custom)

    def arrangement(self) -> dict[str, list[str]]:
        """The names at each extension point. A user's plugin takes the place of a built-in one of its name."""
        points = {point: list(names) for point, names in self.layout.points.items()}
        for plugin, _, first, scores in self.custom:
            for point, names in points.items():
                if not extends(plugin, point) or (point == "score" and not scores):
                    names[:] = [name for name in names if name != plugin.name]
                elif point == "queueSort":
                    names[:] = [plugin.name]
                elif plugin.name not in names:
                    # The default binder never skips, so a binder behind it would never run.
                    names.insert(0 if first or point == "bind" else len(names), plugin.name)
        for point in ("queueSort", "bind"):
            if not points[point]:
                raise InputError(f"profile {self.name}: plugins.{point}: a profile needs a plugin here")
        return points

    def build(
        self,
        percentage: int,
        switches: Mapping[str, Any],
        cycle: CyclePolicy,
        register: Callable[[Plugin], Registration],
        wrap: Callable[[Plugin], Plugin],
    ) -> Profile:
        """With live plugins."""
        points = self.arrangement()
        # No configuration names it, since Kubernetes does not have it.
        for names in (points["preFilter"], points["filter"]):
            if SharedGpus.name not in names:
                behind = max((place for place, name in enumerate(names) if name in BUILT_IN), default=-1)
                names.insert(behind + 1, SharedGpus.name)
        own = {each.plugin.name: Guarded(deepcopy(each.plugin)) for each in self.custom}
        plugins = {}
        for name in dict.fromkeys([*(name for point in POINTS for name in points[point]), *own]):
            plugins[name] = wrap(own.get(name) or self._built_in(name, facts_of(name, switches)))
        weights = self.layout.weights | {each.plugin.name: each.weight for each in self.custom if each.weight}
        return Profile(
            self.name,
            plugins,
            {point: [plugins[name] for name in names] for point, names in points.items()},
            {name: weights.get(name, 1) for name in points["score"]},
            register,
            cycle if self._signs_pods() else replace(cycle, batching=False),
            self.config.get("percentageOfNodesToScore", percentage),
        )

    def _signs_pods(self) -> bool:
        """Batching needs every plugin to sign a pod. A user's does not, nor does spread with default constraints."""
        points = "preFilter", "filter", "preScore", "score"
        if any(extends(each.plugin, point) for each in self.custom for point in points):
            return False
        args: Any = self.layout.args.get("PodTopologySpread")
        return not self.has("PodTopologySpread") or (
            args is not None and args.defaulting_type == "List" and not args.default_constraints
        )

    def _built_in(self, name: str, facts: Mapping[str, object]) -> Plugin:
        kind = BUILT_IN.get(name, SharedGpus)
        return kind(self.layout.args.get(name), **facts) if issubclass(kind, Configured) else kind(**facts)


def _drop(holder: Manifest, field: str, name: str) -> None:
    holder[field] = [entry for entry in holder.get(field, ()) if entry["name"] != name]


def _put(holder: Manifest, field: str, name: str, **values: object) -> None:
    _drop(holder, field, name)
    holder[field].append({"name": name, **values})
