from . import analysis as analysis, lab as lab, views as views, workloads as workloads
from .api.comparison import compare as compare
from .api.decisions import Decision as Decision
from .api.explanation import explain as explain
from .api.explorer import explorer as explorer
from .api.fitting import fit as fit
from .api.narrator import Happening as Happening
from .api.policy import Policy as Policy
from .api.run import Run as Run, load as load
from .api.simulation import Simulation as Simulation, simulate as simulate
from .api.workload import workload as workload
from .hintcheck import check_hints as check_hints
from .inputs import read as read
from .model import __version__ as __version__
from .model.errors import InputError as InputError, ModelWarning as ModelWarning
from .model.events import Event as Event, On as On
from .model.jobs import job as job, tenant as tenant
from .model.node import Node as Node
from .model.pod import Pod as Pod
from .model.resource import Resource as Resource
from .model.scenario import Scenario as Scenario
from .scheduler.framework.adapter import per_node as per_node
from .scheduler.framework.blame import PluginError as PluginError
from .scheduler.framework.interface import (
    Array as Array,
    CycleState as CycleState,
    DependsOn as DependsOn,
    Diagnosis as Diagnosis,
    Handle as Handle,
    Mask as Mask,
    NodeInfo as NodeInfo,
    Nodes as Nodes,
    Plugin as Plugin,
    QueuedPod as QueuedPod,
    Refusals as Refusals,
    Slow as Slow,
    Status as Status,
    WhatIf as WhatIf,
)
from .scheduler.queue.hints import QueueingStrategy as QueueingStrategy
from .scheduler.queue.rules import (
    Failure as Failure,
    Flush as Flush,
    InFlight as InFlight,
    OwnUpdate as OwnUpdate,
    Wakeup as Wakeup,
)
from .sim.controllers.custom import Controller as Controller
from .sim.jobs.job import Job as Job
from .sim.jobs.queue import JobQueue as JobQueue
from .sim.jobs.rules import DRF as DRF, easy as easy, fifo as fifo
from .studies.experiments import experiment as experiment
from .studies.reports.provenance import provenance as provenance
from .studies.sweeps.results import record as record
from .studies.sweeps.runner import sweep as sweep
from .studies.tuning.tuner import tune as tune
