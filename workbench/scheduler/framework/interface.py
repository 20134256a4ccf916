"""All that a plugin may import of the scheduler. The built-in plugins import nothing else of it.

``docs/plugins.md`` describes each name, and ``workbench`` itself has the ones that annotations need.
"""

from workbench.scheduler.cache.columns import Array, Mask, OfNode, OfPod
from workbench.scheduler.cache.devices import DeviceLedger, Devices
from workbench.scheduler.cache.fit import has_room, ports_conflict
from workbench.scheduler.cache.lineup import Line, Lineup
from workbench.scheduler.cache.nodes import NodeInfo, Nodes, WhatIf
from workbench.scheduler.cache.promises import BySize, narrowed, tagged
from workbench.scheduler.cache.terms import Term, terms_of
from workbench.scheduler.client import Merge, Slow
from workbench.scheduler.environment import CLEAR_NOMINATION, KEEP_NOMINATION
from workbench.scheduler.framework.diagnosis import Diagnosis, Histogram, unavailable
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.plugin import Configured, CycleState, DependsOn, Plugin, PluginArgs
from workbench.scheduler.framework.status import SKIPPED, UNRESOLVABLE, UNSCHEDULABLE, Refusals, Status
from workbench.scheduler.framework.victims import Budgets, Victim
from workbench.scheduler.queue.queued_pod import QueuedPod

__all__ = [
    "CLEAR_NOMINATION",
    "KEEP_NOMINATION",
    "SKIPPED",
    "UNRESOLVABLE",
    "UNSCHEDULABLE",
    "Array",
    "Budgets",
    "BySize",
    "Configured",
    "CycleState",
    "DependsOn",
    "DeviceLedger",
    "Devices",
    "Diagnosis",
    "Handle",
    "Histogram",
    "Line",
    "Lineup",
    "Mask",
    "Merge",
    "NodeInfo",
    "Nodes",
    "OfNode",
    "OfPod",
    "Plugin",
    "PluginArgs",
    "QueuedPod",
    "Refusals",
    "Slow",
    "Status",
    "Term",
    "Victim",
    "WhatIf",
    "has_room",
    "narrowed",
    "ports_conflict",
    "tagged",
    "terms_of",
    "unavailable",
]
