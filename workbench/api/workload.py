"""A workload as experiments and the explorer take it: a scenario, or a function that makes one."""

from collections.abc import Callable
from inspect import signature

from workbench.model.errors import InputError
from workbench.model.scenario import Scenario


def scenario_from(workload: Scenario | Callable[..., Scenario], name: str, value: float) -> Scenario:
    """A function gets the value by this name if it has such a parameter, as the generators do, and else by place."""
    scenario: object = workload
    if callable(workload):
        scenario = workload(**{name: value}) if name in signature(workload).parameters else workload(value)
    if not isinstance(scenario, Scenario):
        kind = type(scenario).__name__
        raise InputError(f"workload: expected a Scenario, or a function of the {name} that makes one, not {kind}")
    return scenario
