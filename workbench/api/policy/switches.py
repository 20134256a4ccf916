"""The flat list of switches: which part of the engine each belongs to, and how its value is read and shown."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import numpy as np

from workbench.api.policy.describe_code import describe_code
from workbench.api.policy.plugin_switches import FACTS, PluginPolicy
from workbench.api.policy.queue_switches import QueuePolicy
from workbench.model.errors import InputError, suggest, within
from workbench.model.features import Features
from workbench.model.units import go_duration, nanoseconds
from workbench.scheduler.costs import Costs
from workbench.scheduler.framework.events import EventStyle
from workbench.scheduler.settings import CyclePolicy
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.jobs.policy import AdmissionPolicy


@dataclass(frozen=True, slots=True)
class MetricsPolicy:
    metrics: Literal["1.20", "1.25", "1.29", "1.30", "1.33", "1.36", "1.37"] = "1.33"
    """The first release here whose metrics have this form."""


_PARTS = (
    QueuePolicy(),
    CyclePolicy(),
    EventStyle(),
    PluginPolicy(),
    Features(),
    MetricsPolicy(),
    Costs(),
    ControllerPolicy(),
    AdmissionPolicy(),
)
_TYPES = {field.name: field.type for part in _PARTS for field in fields(part)}
DEFAULTS = {field.name: getattr(part, field.name) for part in _PARTS for field in fields(part)}
_TYPES |= {each.name: each.annotation for facts in FACTS.values() for each in facts}
DEFAULTS |= {each.name: each.default for facts in FACTS.values() for each in facts}
ASSUMPTIONS = tuple(field.name for field in fields(Costs) if field.name not in ("qps", "burst"))
"""Facts about a machine, and no settings of a scheduler."""

_NOT_DURATIONS = ("qps", "burst", "controller_qps", "controller_burst")
_RULES = ("backoff", "wake", "flush", "job_speed")
_CHOICES = {
    "in_flight": ("log", "counter", "flag", "none"),
    "own_update": ("hints", "wake", "active"),
    "tie_break": ("random", "first", "heap"),
    "admission": ("kueue", "fifo", "easy", "drf", "none"),
}
"""Each of these may also be a function."""
_OPTIONAL = ("flush_period", "max_stay", "cycle", "qps", "controller_qps")
_CONFIGURED = ("kueue_ready_timeout", "kueue_initial_backoff", "kueue_max_backoff")
_PERIODS = ("flush_period", "backoff_flush_period")


def part(kind: type[Any], switches: Mapping[str, Any]) -> Any:
    return kind(**{field.name: switches[field.name] for field in fields(kind)})


def parse(name: str, value: Any) -> Any:
    if name not in _TYPES:
        raise InputError(f"there is no switch {name!r}{suggest(name, _TYPES)}")
    with within(name):
        return copied(_parse(name, _TYPES[name], value))


def _parse(name: str, kind: Any, value: Any) -> Any:
    if name in _CHOICES:
        options = _CHOICES[name]
        is_option = isinstance(value, str) and value in options
        return _require(is_option or _is_rule(value), value, f"one of {', '.join(map(repr, options))}, or a function")
    if name in _RULES:
        return _require(value is None or _is_rule(value), value, "a function, or None")
    if value is None and name in _OPTIONAL + _CONFIGURED:
        return None
    if isinstance(DEFAULTS[name], bool):
        return bool(_require(isinstance(value, bool | np.bool_), value, "True or False"))
    if get_origin(kind) is Literal:
        return _require(value in get_args(kind), value, f"one of {', '.join(map(repr, get_args(kind)))}")
    if kind is str:
        return _require(isinstance(value, str), value, "a text")
    number = isinstance(value, Real) and not isinstance(value, bool)
    match name:
        case "qps" | "controller_qps":
            return float(
                _require(number and 1e-6 <= value < math.inf, value, "a number from 1e-6, or None for no limit")
            )
        case "burst" | "controller_burst":
            return int(
                _require(number and isinstance(value, Integral) and int(value) >= 1, value, "a whole number from 1")
            )
        case "plugin_costs":
            _require(isinstance(value, Mapping), value, "a dict from a plugin's name to its time for each node")
            return DEFAULTS[name] | {plugin: nanoseconds(cost) for plugin, cost in value.items()}
    time = nanoseconds(value)
    _require(time > 0 or name not in _PERIODS, value, "a period above 0")
    return time


def copied(value: Any) -> Any:
    """A policy never changes, and each run has its own copy of a rule that is an object."""
    try:
        return deepcopy(value)
    except TypeError as error:
        raise InputError(f"each run needs its own copy of this object, and there can be none: {error}") from None


def _is_rule(value: object) -> bool:
    if isinstance(value, type):
        raise InputError(f"expected a function or an object, not the class {value.__name__}; write {value.__name__}()")
    return callable(value)


def _require(holds: object, value: Any, expected: str) -> Any:
    if not holds:
        raise InputError(f"expected {expected}, not {value!r}")
    return value


def show(name: str, value: Any) -> Any:
    """The value as plain JSON. Except for a function, `parse` reads it back."""
    if callable(value):
        return describe_code(value)
    if isinstance(value, Mapping):
        return {plugin: go_duration(cost) for plugin, cost in value.items()}
    return go_duration(value) if type(value) is int and name not in _NOT_DURATIONS else value
