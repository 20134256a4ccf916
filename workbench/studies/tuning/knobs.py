"""The settings that a release's real scheduler exposes, and the values to try for each."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any, TypeAlias

from workbench.api.policy import Policy
from workbench.api.policy.gates import settable
from workbench.api.policy.releases import RELEASES
from workbench.model.errors import InputError, suggest, within
from workbench.model.schema import Manifest
from workbench.model.units import nanoseconds

Setting: TypeAlias = tuple[tuple[str, Any], ...]
"""The knobs that differ from today, with their values."""
Choice: TypeAlias = Iterable[str] | Mapping[str, Iterable[Any] | None]

TODAY: Setting = ()
_GATED = ("queueing_hints", "pop_from_backoff", "async_preemption")
LEVELS: dict[str, tuple[Any, ...]] = {
    "initial_backoff": ("1s", "2s", "5s", "10s"),
    "max_backoff": ("1s", "2s", "5s", "10s", "30s", "60s", "120s"),
    "max_stay": ("30s", "60s", "120s", "300s", "900s"),
    **dict.fromkeys(_GATED, (False, True)),
    "qps": (50, 100, 200, 500),
    "burst": (100, 200, 500, 1000),
    "scoring": ("LeastAllocated", "MostAllocated"),
    "fit_weight": (1, 2, 5, 10),
    "balance_weight": (1, 2, 5),
    "percentage_of_nodes_to_score": (5, 20, 50, 100),
}
PARTNERS = (
    {"initial_backoff", "max_backoff", "pop_from_backoff"},
    {"qps", "burst"},
    {"scoring", "fit_weight", "balance_weight"},
)
"""A knob that does nothing alone may still matter once a partner has moved."""

_FIT = "NodeResourcesFit"
_SCORERS = {"scoring": _FIT, "fit_weight": _FIT, "balance_weight": "NodeResourcesBalancedAllocation"}
_DURATIONS = ("initial_backoff", "max_backoff", "max_stay")


class Knobs:
    """Today's policy, and for each knob in play the values other than today's, in ascending order."""

    def __init__(self, today: Policy, chosen: Choice | None = None) -> None:
        self.today = today
        exposed = [name for name in LEVELS if self._exposed(name)]
        chosen = exposed if chosen is None else [chosen] if isinstance(chosen, str) else chosen
        given = dict(chosen) if isinstance(chosen, Mapping) else dict.fromkeys(chosen)
        for name in given:
            if name not in exposed:
                problem = "cannot be tuned in this policy" if name in LEVELS else "is no knob"
                hint = "" if name in LEVELS else suggest(name, exposed)
                raise InputError(f"knobs: {name!r} {problem}{hint or f'; {today.release} has ' + ', '.join(exposed)}")
        self.levels = {
            name: levels for name in exposed if name in given and (levels := self._levels(name, given[name]))
        }
        if not self.levels:
            raise InputError("knobs: there is no value to try but today's")

    def _exposed(self, name: str) -> bool:
        release = RELEASES[self.today.release]
        if name in _SCORERS:
            # Before v1, scoring strategies were plugins of their own.
            return release.config_version == "v1" and self.current(name) is not None
        if name in _GATED:
            # The model gives releases up to 1.31 the hints of 1.34, which their binaries do not have.
            modelled = name != "queueing_hints" or "hintless_events" not in release.switches
            return modelled and name in settable(self.today.release)
        if name == "max_stay":
            return release.has_max_stay_flag
        if name in ("qps", "burst"):
            return self.current("qps") is not None
        return name not in _DURATIONS or self.current("backoff") is None

    def _levels(self, name: str, values: Iterable[Any] | None) -> list[Any]:
        values = LEVELS[name] if values is None else values
        values = [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        for value in values:
            self._check(name, value)
        shown = values if name in _SCORERS else [self.today.replace(**{name: v}).switches[name] for v in values]
        return sorted(set(shown) - {self.current(name)}, key=lambda value: _size(name, value))

    def _check(self, name: str, value: Any) -> None:
        if name == "scoring" and value not in LEVELS[name]:
            raise InputError(f"knobs: scoring: expected {' or '.join(LEVELS[name])}, not {value!r}")
        if value is None or (name.endswith("_weight") and (not isinstance(value, int) or value < 1)):
            raise InputError(f"knobs: {name}: {value!r} is not a value to search")
        both = dict.fromkeys(("initial_backoff", "max_backoff") if name in _DURATIONS[:2] else (name,), value)
        with within("knobs"):
            unreal = name not in _SCORERS and name in self.today.replace(**{name: value}).replace(**both).unreal()
        if unreal:
            raise InputError(f"knobs: {name}: no real {self.today.release} scheduler accepts {value!r}")

    def current(self, name: str) -> Any:
        """Today's value. For scoring it is None if no profile scores that way, and "mixed" if profiles differ."""
        if name not in _SCORERS:
            return self.today.switches[name]
        values = {
            _fit_args(spec.config).get("scoringStrategy", {}).get("type", "LeastAllocated")
            if name == "scoring"
            else spec.layout.weights[_SCORERS[name]]
            for spec in self.today.profiles
            if _SCORERS[name] in spec.layout.weights
        }
        return "mixed" if len(values) > 1 else next(iter(values), None)

    def setting(self, changes: Mapping[str, Any]) -> Setting | None:
        """These changes in one order, or None if the scheduler would refuse them."""
        if changes.keys() & _DURATIONS[:2]:
            first, cap = (nanoseconds(changes.get(name) or self.current(name)) for name in _DURATIONS[:2])
            if first > cap:
                return None
        return tuple((name, changes[name]) for name in self.levels if name in changes)

    def milder(self, name: str, value: Any) -> list[Any]:
        """The values between today's and this one, from today's outwards."""
        now = self.current(name)
        if name == "scoring" or now in ("mixed", None):
            return []
        low, high = sorted([_size(name, now), _size(name, value)])
        between = [each for each in self.levels[name] if low < _size(name, each) < high]
        return between if low == _size(name, now) else between[::-1]

    def policy(self, setting: Setting) -> Policy:
        policy = self.today.replace(**{name: value for name, value in setting if name not in _SCORERS})
        for name, value in setting:
            for spec in self.today.profiles:
                if _SCORERS.get(name) in spec.layout.weights:
                    change = {"args": _scoring(spec.config, value)} if name == "scoring" else {"weight": value}
                    policy = policy.with_plugin(_SCORERS[name], profile=spec.name, **change)
        return policy


def _size(name: str, value: Any) -> Any:
    return nanoseconds(value) if name in _DURATIONS else value


def _fit_args(profile: Manifest) -> Manifest:
    entries = (entry.get("args", {}) for entry in profile.get("pluginConfig", ()) if entry["name"] == _FIT)
    return deepcopy(next(entries, {}))


def _scoring(profile: Manifest, strategy: str) -> Manifest:
    args = _fit_args(profile)
    kept = {name: value for name, value in args.get("scoringStrategy", {}).items() if name == "resources"}
    return args | {"scoringStrategy": {"type": strategy, **kept}}
