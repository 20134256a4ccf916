"""The flat list of switches: which part of the engine each belongs to, and how its value is read and shown."""

import math
from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import numpy as np

from workbench.api.policy.fingerprint import fingerprint
from workbench.model.errors import InputError, suggest
from workbench.model.units import go_duration, nanoseconds
from workbench.scheduler.framework.profile import CyclePolicy
from workbench.scheduler.queue.policy import QueuePolicy
from workbench.sim.controllers.policy import ControllerPolicy
from workbench.sim.costs import Costs

_PARTS = (QueuePolicy(), CyclePolicy(), Costs(), ControllerPolicy())
_TYPES = {field.name: field.type for part in _PARTS for field in fields(part)}
DEFAULTS = {field.name: getattr(part, field.name) for part in _PARTS for field in fields(part)}
ASSUMPTIONS = tuple(field.name for field in fields(Costs) if field.name not in ("qps", "burst"))
"""Facts about a machine, and no settings of a scheduler."""

_NOT_DURATIONS = ("qps", "burst", "controller_qps", "controller_burst")
_PERIODS = ("flush_period", "backoff_flush_period")


def part(kind: type[Any], switches: Mapping[str, Any]) -> Any:
    return kind(**{field.name: switches[field.name] for field in fields(kind)})


def parse(name: str, value: Any) -> Any:
    if name not in _TYPES:
        raise InputError(f"there is no switch {name!r}{suggest(name, _TYPES)}")
    try:
        return _parse(name, _TYPES[name], value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _parse(name: str, kind: Any, value: Any) -> Any:
    if value is None and type(None) in get_args(kind):
        return None
    if kind is bool:
        return bool(_require(isinstance(value, bool | np.bool_), value, "True or False"))
    if get_origin(kind) is Literal:
        return _require(value in get_args(kind), value, f"one of {', '.join(map(repr, get_args(kind)))}")
    number = isinstance(value, Real) and not isinstance(value, bool)
    match name:
        case "backoff":
            return _require(callable(value), value, "a function of a Failure, or None")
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


def _require(holds: object, value: Any, expected: str) -> Any:
    if not holds:
        raise InputError(f"expected {expected}, not {value!r}")
    return value


def show(name: str, value: Any) -> Any:
    """The value as plain JSON. Except for a function, `parse` reads it back."""
    if callable(value):
        return fingerprint(value)
    if isinstance(value, Mapping):
        return {plugin: go_duration(cost) for plugin, cost in value.items()}
    return go_duration(value) if type(value) is int and name not in _NOT_DURATIONS else value
