"""Starts the controllers that a scenario has work for."""

from collections.abc import Set

from workbench.sim.controllers.base import Context, Controller
from workbench.sim.controllers.budgets import Disruptions
from workbench.sim.controllers.collector import Garbage, Orphans
from workbench.sim.controllers.daemonset import DaemonSets
from workbench.sim.controllers.deployment import Deployments
from workbench.sim.controllers.ephemeral import EphemeralVolumeController
from workbench.sim.controllers.job import Jobs
from workbench.sim.controllers.lifecycle import NodeLifecycle
from workbench.sim.controllers.pools import NodePools
from workbench.sim.controllers.replicaset import ReplicaSets, ReplicationControllers
from workbench.sim.controllers.statefulset import StatefulSets
from workbench.sim.controllers.taints import TaintEviction
from workbench.sim.controllers.volumes import VolumeController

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
