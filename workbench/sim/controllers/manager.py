"""Starts the controllers that a scenario has work for."""

from collections.abc import Set

from workbench.model.operators import CHILD_KINDS, OPERATORS
from workbench.sim.controllers.absent_owners import AbsentOwners
from workbench.sim.controllers.autoscaler import Autoscalers
from workbench.sim.controllers.base import Context, Controller
from workbench.sim.controllers.budgets import Disruptions
from workbench.sim.controllers.collector import Garbage, Orphans
from workbench.sim.controllers.cronjob import CronJobs, FinishedJobs
from workbench.sim.controllers.daemonset import DaemonSets
from workbench.sim.controllers.deployment import Deployments
from workbench.sim.controllers.ephemeral import EphemeralVolumeController
from workbench.sim.controllers.job import Jobs
from workbench.sim.controllers.lifecycle import NodeLifecycle
from workbench.sim.controllers.operators import Operators
from workbench.sim.controllers.pools import NodePools
from workbench.sim.controllers.replicaset import ReplicaSets, ReplicationControllers
from workbench.sim.controllers.resizes import Resizes
from workbench.sim.controllers.resource_claims import ResourceClaims
from workbench.sim.controllers.retention import ClaimRetention
from workbench.sim.controllers.statefulset import StatefulSets
from workbench.sim.controllers.taints import TaintEviction
from workbench.sim.controllers.volumes import VolumeController

CONTROLLERS: list[type[Controller]] = [
    VolumeController,
    EphemeralVolumeController,
    ResourceClaims,
    NodePools,
    NodeLifecycle,
    TaintEviction,
    Disruptions,
    Operators,
    Deployments,
    ReplicaSets,
    ReplicationControllers,
    StatefulSets,
    DaemonSets,
    Jobs,
    FinishedJobs,
    CronJobs,
    Autoscalers,
    ClaimRetention,
    AbsentOwners,
    Resizes,
    Garbage,
    Orphans,
]
_MAKES = {"CronJob": ("Job",), **dict.fromkeys(OPERATORS, CHILD_KINDS)}


def start_controllers(context: Context, kinds: Set[str], running: list[Controller]) -> None:
    """Add those that always run or that objects of these kinds need, unless they are ``running`` already."""
    kinds = kinds | {child for kind in kinds for child in _MAKES.get(kind, ())}
    for kind in CONTROLLERS:
        if (not kind.kinds or not kinds.isdisjoint(kind.kinds)) and kind not in map(type, running):
            running.append(kind(context))
            running[-1].start()
