"""Everything about the scheduler that an experiment can change."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import partial
from os import PathLike
from typing import Any

from workbench.api.policy import switches as flat
from workbench.api.policy.config import GROUP, KIND, ConfigurationFile, ProfileConfig, read_config
from workbench.api.policy.describe_code import describe_code
from workbench.api.policy.gates import GATES, read_gates, settable
from workbench.api.policy.layout import without_foreign_args
from workbench.api.policy.plugin_switches import PluginPolicy, default_plugins
from workbench.api.policy.profiles import Custom, ProfileSpec
from workbench.api.policy.queue_switches import QueuePolicy, users_rule
from workbench.api.policy.registration import Hints, register
from workbench.api.policy.releases import DEFAULT, FOLLOWERS, RELEASES, release_name, release_of
from workbench.model.devices import SLICE
from workbench.model.errors import InputError, suggest, warn
from workbench.model.events import On
from workbench.model.features import Features
from workbench.model.kinds import part, source_of
from workbench.model.pod import Pod
from workbench.model.pod_groups import is_pod_group
from workbench.model.scenario import Scenario
from workbench.model.schema import Manifest, validate
from workbench.model.units import SECOND, go_duration
from workbench.scheduler.cache.nodes import NodeInfo, Nodes
from workbench.scheduler.costs import Costs
from workbench.scheduler.framework.events import EventStyle
from workbench.scheduler.framework.guard import check_methods
from workbench.scheduler.framework.plugin import Plugin
from workbench.scheduler.plugins import BUILT_IN
from workbench.scheduler.scheduler import Configuration
from workbench.scheduler.settings import CyclePolicy
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.jobs.policy import AdmissionPolicy


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Policy:
    """A release's preset, with any switches changed and plugins added. Start from `Policy.kubernetes`.

    A policy never changes; each method gives a new one.

    Examples
    --------
    >>> Policy.kubernetes("1.34").replace(max_backoff="60s", pop_from_backoff=False)
    Policy(1.34, max_backoff=60s, pop_from_backoff=False)
    """

    release: str
    _set: Mapping[str, Any]
    profiles: tuple[ProfileSpec, ...]
    _percentage: int = 0
    _hints: tuple[tuple[str, Hints], ...] = ()
    _other_gates: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    config: Manifest | None = dataclasses.field(default=None, compare=False)
    """The ``KubeSchedulerConfiguration`` that it was made from, as it was given."""
    _why_this_release: str | None = dataclasses.field(default=None, compare=False)

    @classmethod
    def kubernetes(
        cls,
        release: str = DEFAULT,
        *,
        config: str | PathLike[str] | Manifest | None = None,
        feature_gates: str | Mapping[str, bool] | None = None,
    ) -> "Policy":
        """The scheduler of one release: ``"1.20"``, ``"1.25"``, or any from ``"1.29"`` to ``"1.37"``.

        Parameters
        ----------
        config
            A ``KubeSchedulerConfiguration``, or the path of a file that holds one.
        feature_gates
            As for ``kube-scheduler --feature-gates``, or as a dict.
        """
        release = release_name(release)
        gated, other_gates = read_gates(feature_gates or {}, release, warn)
        manifest = config if config is None or isinstance(config, dict) else read_config(config)
        try:
            parsed = validate(ConfigurationFile, manifest or {}, note=warn)
            listed = enumerate(parsed.profiles or [ProfileConfig()])
            defaults = default_plugins(flat.DEFAULTS | RELEASES[release].switches | gated)
            profiles = tuple(
                ProfileSpec.read(each, defaults, f"profiles[{index}]", warn).ignoring(parsed.ignored_resources)
                for index, each in listed
            )
            for profile in profiles:
                profile.arrangement()
        except InputError as error:
            raise InputError(": ".join(filter(None, [source_of(manifest), KIND, str(error)]))) from None
        if parsed.extenders:
            warn("extenders are not modelled, so their filters and scores are left out")
        qps = parsed.client_connection.qps
        return cls(
            release=release,
            _set=gated,
            profiles=profiles,
            _percentage=parsed.percentage_of_nodes_to_score,
            _other_gates=other_gates,
            config=manifest,
        ).replace(
            initial_backoff=parsed.pod_initial_backoff_seconds,
            max_backoff=parsed.pod_max_backoff_seconds,
            qps=None if qps < 0 else qps or flat.DEFAULTS["qps"],
            burst=parsed.client_connection.burst or flat.DEFAULTS["burst"],
        )

    @classmethod
    def for_scenario(
        cls,
        scenario: Scenario,
        release: str | None = None,
        *,
        config: str | PathLike[str] | Manifest | None = None,
        feature_gates: str | Mapping[str, bool] | None = None,
    ) -> "Policy":
        """The scheduler that a scenario came with: its own configuration, on the release that its nodes report.

        Nodes that report none get 1.34. A ``release`` or a ``config`` takes the place of the scenario's.
        """
        release, why = release_of(scenario) if release is None else (release, None)
        policy = cls.kubernetes(release, config=config or scenario.config, feature_gates=feature_gates)
        served = any(is_pod_group(each) and part(each, "metadata").get("uid") for each in scenario.objects)
        if why and served and "pod_groups" in settable(release) and "pod_groups" not in policy._set:
            policy = policy.replace(pod_groups=True)  # only with its gate does an API server have a PodGroup
        published = any(each["kind"] == SLICE for each in scenario.objects)
        if why and published and "dynamic_resources" in settable(release) and "dynamic_resources" not in policy._set:
            policy = policy.replace(dynamic_resources=True)  # likewise
        return dataclasses.replace(policy, _why_this_release=why)

    def __repr__(self) -> str:
        parts = [
            f"{name}={self.rules[name]['name'] if name in self.rules else value}"
            for name, value in self._changes().items()
        ]
        parts += [f"+{name}" for name in self.own_plugins] + self._hint_names()
        default = [{"schedulerName": "default-scheduler"}]
        parts += ["own profiles"] if [profile.config for profile in self.profiles] != default else []
        return f"Policy({', '.join([self.release, *parts])})"

    # Changing it.

    def replace(self, **switches: Any) -> "Policy":
        """Set switches; ``docs/policy.md`` lists them. Durations are Go's, numbers of seconds, or timedeltas."""
        percentage = switches.pop("percentage_of_nodes_to_score", self._percentage)
        if percentage not in range(101) or isinstance(percentage, bool):
            raise InputError(f"percentage_of_nodes_to_score: expected a whole number to 100, not {percentage!r}")
        parsed = {name: flat.parse(name, value) for name, value in switches.items()}
        chosen = {**self._set, **parsed}
        defaults = default_plugins(self._values(chosen))
        profiles = tuple(spec.with_defaults(defaults) for spec in self.profiles)
        return dataclasses.replace(self, _set=chosen, profiles=profiles, _percentage=int(percentage))

    def with_plugin(
        self,
        plugin: Plugin | str,
        *,
        weight: int | None = None,
        args: Mapping[str, Any] | None = None,
        first: bool = False,
        profile: str | None = None,
    ) -> "Policy":
        """Add a plugin of your own, or enable or configure a built-in one by name.

        Parameters
        ----------
        plugin
            A queue sort replaces the present one, and a plugin named like a built-in one takes its place.
        weight
            Of its score.
        args
            For a built-in plugin: as under ``pluginConfig``.
        first
            For your own: run it before the built-in plugins, and not after them.
        profile
            The ``schedulerName`` of the one profile to change. By default, all.
        """
        if weight is not None and (weight != int(weight) or weight < 1):
            raise InputError(f"weight: expected a whole number from 1, not {weight!r}")
        weight = weight and int(weight)
        if isinstance(plugin, str):
            if plugin not in BUILT_IN or first:
                problem = "first= is for your own plugins" if first else f"there is no plugin {plugin!r}"
                raise InputError(problem + ("" if first else suggest(plugin, BUILT_IN)))
            return self._each_profile(profile, lambda spec: spec.with_built_in(plugin, weight, args, warn))
        if isinstance(plugin, type) and issubclass(plugin, Plugin):
            plugin = plugin()
        if not isinstance(plugin, Plugin) or args is not None:
            raise InputError("with_plugin takes a Plugin, or the name of a built-in plugin and its args")
        check_methods(plugin)
        added = Custom(deepcopy(plugin), weight, first)
        return self._each_profile(profile, lambda spec: spec.with_custom(added))

    def without_plugin(self, name: str, *, profile: str | None = None) -> "Policy":
        """Remove a plugin from every extension point."""
        if name not in BUILT_IN and name not in self.own_plugins:
            raise InputError(f"there is no plugin {name!r}{suggest(name, [*BUILT_IN, *self.own_plugins])}")
        return self._each_profile(profile, lambda spec: spec.without(name, warn))

    def with_only_scores(self, *names: str, profile: str | None = None) -> "Policy":
        """Keep these Score plugins, with their weights, and no others. Every plugin goes on filtering."""
        scoring = list(dict.fromkeys(name for spec in self.profiles for name in spec.arrangement()["score"]))
        for name in names:
            if name not in scoring:
                hint = suggest(name, scoring) if isinstance(name, str) else ""
                raise InputError(f"{name!r} is not among the Score plugins{hint or ': ' + ', '.join(scoring)}")
        return self._each_profile(profile, lambda spec: spec.with_only_scores(names, warn))

    def with_hints(self, plugin: str, events: Hints) -> "Policy":
        """Replace what a plugin registers for some events, and keep the rest of it.

        Parameters
        ----------
        events
            A list of `On`, or a function that makes one from the plugin's handle, for hints that read the cluster.
        """
        names = {name for spec in self.profiles for at in spec.arrangement().values() for name in at}
        if not isinstance(plugin, str) or plugin not in names:
            raise InputError(f"there is no plugin {plugin!r} in this policy{suggest(str(plugin), names)}")
        if not callable(events):
            events = list(events) if isinstance(events, Iterable) else [events]
            if not all(isinstance(each, On) for each in events):
                raise InputError("with_hints takes a list of On(...), or a function of the handle that gives one")
        return dataclasses.replace(self, _hints=(*self._hints, (plugin, flat.copied(events))))

    def _each_profile(self, name: str | None, change: Any) -> "Policy":
        names = [spec.name for spec in self.profiles]
        if name is not None and name not in names:
            raise InputError(f"there is no profile {name!r}{suggest(name, names)}")
        profiles = tuple(change(spec) if name in (None, spec.name) else spec for spec in self.profiles)
        return dataclasses.replace(self, profiles=profiles)

    # Reading it.

    def _values(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        values = flat.DEFAULTS | RELEASES[self.release].switches
        for (leader, value), followers in FOLLOWERS.items():
            if chosen.get(leader) is value and values[leader] is not value:
                values |= followers
        return values | dict(chosen)

    def _changes(self) -> dict[str, Any]:
        preset = self._values({})
        changed = {
            name: flat.show(name, value)
            for name, value in sorted(self._set.items())
            if value != preset[name] or self._values({**self._set, name: value}) != self._values(_but(self._set, name))
        }
        return changed | ({"percentage_of_nodes_to_score": self._percentage} if self._percentage else {})

    @property
    def own_plugins(self) -> dict[str, Plugin]:
        """Those that were added as objects, by name."""
        return {each.plugin.name: each.plugin for spec in self.profiles for each in spec.custom}

    def _hint_names(self) -> list[str]:
        return list(dict.fromkeys(f"hints of {plugin}" for plugin, _ in self._hints))

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """The switches that are functions of yours, each with its name and a hash of its source."""
        return {name: describe_code(value) for name, value in self._set.items() if callable(value)}

    @property
    def switches(self) -> dict[str, Any]:
        """Every switch and its value, with durations as text."""
        shown = {name: flat.show(name, value) for name, value in self._values(self._set).items()}
        return shown | {"percentage_of_nodes_to_score": self._percentage}

    def describe(self) -> dict[str, Any]:
        """Plain data, as a run folder holds it."""
        return {
            "release": self.release,
            "changed": self._changes(),
            "switches": self.switches,
            "profiles": [without_foreign_args(deepcopy(spec.config)) for spec in self.profiles],
            "plugins": [
                {"profile": spec.name, **describe_code(each.plugin), "weight": each.weight, "first": each.first}
                | ({} if each.scores else {"scores": False})
                for spec in self.profiles
                for each in spec.custom
            ],
            **({"hints": [_describe_hints(*each) for each in self._hints]} if self._hints else {}),
        }

    # The same policy for a real kube-scheduler.

    def _expressible(self) -> dict[str, Any]:
        release, values = RELEASES[self.release], self._values(self._set)
        names = ["qps", "burst", *settable(self.release)]
        names += ["max_stay"] if release.has_max_stay_flag and values["max_stay"] is not None else []
        whole = [name for name in ("initial_backoff", "max_backoff") if values[name] and not values[name] % SECOND]
        names += whole if values["initial_backoff"] <= values["max_backoff"] else []
        return {name: values[name] for name in names}

    def unreal(self, *, costs: bool = False) -> list[str]:
        """The switches and plugins that this release's binary cannot be given.

        Changes to the cost model count only with ``costs=True``: they describe a machine, not a setting.
        """
        ours, real = self._values(self._set), self._values(self._expressible())
        differing = [name for name in ours if ours[name] != real[name] and (costs or name not in flat.ASSUMPTIONS)]
        lacking = RELEASES[self.release].config_lacks
        fields = [name for name in lacking if any(spec.written(name) != spec.config for spec in self.profiles)]
        own = [*self.own_plugins, *self._hint_names()]
        return ([name for name in differing if name in self._set] or differing) + fields + own

    def to_config(self) -> Manifest:
        """A ``KubeSchedulerConfiguration`` for this release. It warns of what it must leave out; see also `flags`."""
        if unreal := self.unreal():
            warn(f"no real {self.release} scheduler can express {', '.join(unreal)}, so the configuration lacks that")
        values = self._values(self._expressible())
        return {
            "apiVersion": f"{GROUP}/{RELEASES[self.release].config_version}",
            "kind": KIND,
            "clientConnection": {"qps": values["qps"] or -1, "burst": values["burst"]},
            "podInitialBackoffSeconds": values["initial_backoff"] // SECOND,
            "podMaxBackoffSeconds": values["max_backoff"] // SECOND,
            **({"percentageOfNodesToScore": self._percentage} if self._percentage else {}),
            "profiles": [spec.written(*RELEASES[self.release].config_lacks) for spec in self.profiles],
        }

    def flags(self) -> list[str]:
        """The flags that ``kube-scheduler`` needs beside `to_config`."""
        preset = self._values({})
        changed = {name: value for name, value in self._expressible().items() if value != preset[name]}
        gates = {name: changed[gate.switch] for name, gate in GATES.items() if gate.switch in changed}
        gates |= self._other_gates
        listed = ",".join(f"{gate}={str(on).lower()}" for gate, on in gates.items())
        flags = [f"--feature-gates={listed}"] if gates else []
        if "max_stay" in changed:
            flags.append(f"--pod-max-in-unschedulable-pods-duration={go_duration(changed['max_stay'])}")
        return flags


def configure(policy: Policy, wrap: Callable[[Plugin], Plugin] = lambda plugin: plugin) -> Configuration:
    """Live plugins and rules for one scheduler. Each plugin is passed through ``wrap``."""
    values = policy._values(policy._set)
    own_rules = {name: deepcopy(value) for name, value in values.items() if callable(value)}
    values |= own_rules
    if admission_policy(policy).by_function:
        values["pre_enqueue"] = True  # a pod waits for admission behind a gate, even in a release that has none
    if values["pod_groups"] and values["background_requeue"]:
        raise InputError("background_requeue: a pod group takes its members back at once, so it needs this off")
    tie_break = values["tie_break"]
    own_tie_break = _first_by_name if tie_break == "first" else users_rule(tie_break, "tie_break", "a tie", _tied)
    if (policy.config or {}).get("extenders"):
        values["batching"] = False
    cycle = flat.part(CyclePolicy, values | {"tie_break": own_tie_break or tie_break})
    registering = partial(register, flat.part(PluginPolicy, values), values["queueing_hints"], policy._hints)
    profiles = [spec.build(policy._percentage, values, cycle, registering, wrap) for spec in policy.profiles]
    if len({profile.points["queueSort"][0].name for profile in profiles}) > 1:
        raise InputError("all profiles share one queue, so they need the same queue sort")
    costs = flat.part(Costs, values)
    preset = policy._values({name: value for name, value in policy._set.items() if name not in own_rules})
    rules = flat.part(QueuePolicy, values).rules(costs.timer_slack, flat.part(QueuePolicy, preset))
    style = flat.part(EventStyle, values)
    return Configuration(profiles, rules, cycle, costs, style, own_rules, flat.part(Features, values), _remarks(policy))


def _remarks(policy: Policy) -> list[str]:
    remarks = [policy._why_this_release] if policy._why_this_release else []
    if not RELEASES[policy.release].checked:
        remarks.append(f"the preset for {policy.release} rests on its source alone, and was not checked on a binary")
    return remarks


def controller_policy(policy: Policy) -> ControllerPolicy:
    part: ControllerPolicy = flat.part(ControllerPolicy, policy._values(policy._set))
    return part


def admission_policy(policy: Policy) -> AdmissionPolicy:
    part: AdmissionPolicy = flat.part(AdmissionPolicy, policy._values(policy._set))
    return part


def _first_by_name(pod: Pod, tied: Nodes) -> str:
    return min(tied.names)


def _tied(answer: Any, arguments: tuple[Any, ...]) -> str:
    name = answer.name if isinstance(answer, NodeInfo) else answer
    if not isinstance(name, str) or name not in arguments[1].names:
        raise TypeError(f"expected one of the tied nodes or its name, not {answer!r}")
    return name


def choose_policy(policy: Policy | str | None, scenario: Scenario | None) -> Policy:
    """The policy of a run. A name, or nothing, is completed from the scenario."""
    scenario = scenario or Scenario()
    if policy is None or isinstance(policy, str):
        return Policy.for_scenario(scenario, policy or None)
    if not isinstance(policy, Policy):
        raise InputError(f"expected a Policy or the name of a release, not {policy!r}")
    if scenario.config is not None and scenario.config != policy.config:
        warn(f"the scenario's {KIND} is not used; build on it with Policy.for_scenario(scenario)")
    return policy


def _describe_hints(plugin: str, events: Hints) -> dict[str, Any]:
    if callable(events):
        return {"plugin": plugin, "events": describe_code(events)}
    return {"plugin": plugin, "events": [{"on": repr(on), "hint": on.hint and describe_code(on.hint)} for on in events]}


def _but(switches: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {other: value for other, value in switches.items() if other != name}
