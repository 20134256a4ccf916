"""Starts the controllers that a scenario has work for."""

from collections.abc import Set

from workbench.engine.controllers.base import Context, Controller
from workbench.engine.controllers.budgets import Disruptions
from workbench.engine.controllers.collector import Garbage, Orphans
from workbench.engine.controllers.daemonset import DaemonSets
from workbench.engine.controllers.deployment import Deployments
from workbench.engine.controllers.ephemeral import EphemeralVolumeController
from workbench.engine.controllers.job import Jobs
from workbench.engine.controllers.lifecycle import NodeLifecycle
from workbench.engine.controllers.pools import NodePools
from workbench.engine.controllers.replicaset import ReplicaSets, ReplicationControllers
from workbench.engine.controllers.statefulset import StatefulSets
from workbench.engine.controllers.taints import TaintEviction
from workbench.engine.controllers.volumes import VolumeController

CONTROLLERS: list[type[Controller]] = [
    VolumeController,
    EphemeralVolumeController,
    NodePools,
    NodeLifecycle,
    TaintEviction,
    Disruptions,
    Deployments,
    ReplicaSets,
    ReplicationControllers,
    StatefulSets,
    DaemonSets,
    Jobs,
    Garbage,
    Orphans,
]


def start_controllers(context: Context, kinds: Set[str]) -> list[Controller]:
    """``kinds`` are those of the scenario's objects."""
    started = [each(context) for each in CONTROLLERS if not each.kinds or not kinds.isdisjoint(each.kinds)]
    for controller in started:
        controller.start()
    return started
