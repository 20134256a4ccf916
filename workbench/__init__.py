"""kube-scheduler's queue and plugin framework on a virtual clock.

The names in ``__all__`` are the public interface. Each is imported on first use, so that
``import workbench`` stays quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "InputError": "model.errors",
    "ModelWarning": "model.errors",
    "On": "model.events",
    "Plugin": "scheduler.framework.plugin",
    "PluginError": "scheduler.framework.guard",
    "Policy": "api.policy",
    "Run": "api.run",
    "Scenario": "model.scenario",
    "Simulation": "api.simulation",
    "Status": "scheduler.framework.status",
    "check_hints": "hintcheck",
    "compare": "api.comparison",
    "experiment": "studies.experiments",
    "explain": "api.explanation",
    "explorer": "api.explorer",
    "load": "api.run",
    "per_node": "scheduler.framework.adapter",
    "provenance": "studies.reports.provenance",
    "read": "inputs",
    "record": "studies.sweeps.results",
    "simulate": "api.simulation",
    "sweep": "studies.sweeps.runner",
    "tune": "studies.tuning.tuner",
    "workload": "api.workload",
}
_MODULES = ("analysis", "lab", "views", "workloads")

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
