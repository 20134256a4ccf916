"""A cluster under a stream of batch jobs, set by offered load."""

from collections.abc import Mapping
from typing import Any, Literal

from workbench.model.memory import without_collection
from workbench.model.scenario import Scenario
from workbench.model.schema import validate
from workbench.model.units import Duration, go_duration
from workbench.workloads import manifests
from workbench.workloads.draws import Distribution
from workbench.workloads.fleet import Fleet
from workbench.workloads.jobs import Jobs
from workbench.workloads.load import offered
from workbench.workloads.options import Batch

_SIZES = {1: 40, 2: 25, 4: 20, 8: 10, 16: 5}


def batch_cluster(
    nodes: int | Mapping[str, Mapping[str, Any]] = 20,
    load: float = 0.9,
    hours: float = 2,
    seed: int = 0,
    *,
    sizes: Mapping[Any, float | Mapping[str, Any]] | None = None,
    runtime: Duration = "5m",
    distribution: Distribution = "lognormal",
    tail: float | None = None,
    burst: float = 1,
    priorities: Mapping[int, float] | None = None,
    preempt: bool = False,
    tenants: int | Mapping[str, float] | None = None,
    gangs: int | Mapping[int, float] | None = None,
    spec: Mapping[str, Any] | None = None,
    zones: int = 0,
    backlog: int = 0,
    backlog_kind: Literal["size", "affinity", "changing"] = "size",
    node_churn: Duration | None = None,
    label_churn: Duration | None = None,
    drain: Duration = 0,
) -> Scenario:
    """Generate a cluster that starts empty, and the jobs that arrive at it.

    Each purpose draws from its own random stream. So with one seed, the n-th job keeps its size when the load
    changes, and its arrival time when priorities or tenants are added.

    Parameters
    ----------
    nodes
        How many nodes of 32 cores and 128 GiB. Or pools by name, each with a ``count`` and any of ``cpu``,
        ``memory``, ``gpu``, ``pods``, ``labels`` and ``taints``.
    load
        The work that arrives, as a share of what the nodes could do, on the scarcest resource.
    hours
        For how long jobs arrive. The run ends then, and pods still pending are censored.
    seed
        Picks the workload.
    sizes
        Shares by cores, as in the default ``{1: 40, 2: 25, 4: 20, 8: 10, 16: 5}``, with 2 or 4 GiB a core.
        Or sizes by name, each with any of ``share``, ``cpu``, ``memory``, ``gpu``, ``runtime``, ``labels``, ``spec``.
    runtime
        The mean runtime, counted from the bind.
    distribution
        Of runtimes: ``"lognormal"``, ``"pareto"``, ``"exponential"`` or ``"constant"``.
    tail
        The lognormal's sigma (1 by default), or the Pareto's alpha (1.5).
    burst
        How many jobs arrive at one instant, on average. At 1, arrivals are Poisson.
    priorities
        Shares by priority, such as ``{0: 80, 1000: 20}``. Each gets a PriorityClass.
    preempt
        Whether those classes preempt.
    tenants
        How many equal tenants, or shares by name. A tenant is a label.
    gangs
        Pods in each job, or shares by that number. Members carry the labels ``gang`` and ``gang-size``.
    spec
        Fields for each job's pod spec, such as ``topologySpreadConstraints``. ``app: batch`` selects all those pods.
    zones
        How many zones the nodes are dealt into.
    backlog
        How many pods wait from time 0 and fit nowhere. They add nothing to the load.
    backlog_kind
        ``"size"``: too many cores. ``"affinity"``: no node matches. ``"changing"``: too many cores, and so much
        memory that the failure's message keeps changing, which costs the scheduler a status patch each time.
    node_churn
        The mean time between replacements, in which a node is deleted and an empty twin joins.
    label_churn
        The mean time between changes to a node label that no pod selects.
    drain
        For how long the run goes on after ``hours``, with no arrivals.

    Raises
    ------
    InputError
        For a bad argument, or for more than 50,000 nodes or 2,000,000 pods.

    Examples
    --------
    >>> batch_cluster(nodes=4, hours=0.5, seed=1)
    Scenario(4 objects, 227 events, until 1800s)
    >>> gpus = {"a100": {"count": 2, "cpu": 96, "memory": "1Ti", "gpu": 8}}
    >>> batch_cluster(gpus, sizes={"train": {"cpu": 8, "gpu": 2}}).about["offered_load"]["nvidia.com/gpu"]
    0.9
    """
    options = validate(Batch, {**locals(), "sizes": _SIZES if sizes is None else sizes})
    fleet, jobs = Fleet(options), Jobs(options)
    with without_collection():
        arrivals = list(jobs.arrivals())
    classes = [manifests.priority_class(value, options.preempt) for value in options.priorities or ()]
    behind = f", behind {options.backlog:,} that fit nowhere" if options.backlog else ""
    about = {
        "workload": "batch_cluster",
        "description": f"{len(arrivals):,} generated pods arrive at {len(fleet.nodes):,} nodes "
        f"in {options.hours:.3g} h, at load {options.load:g}{behind}.",
        "seed": options.seed,
        "load": options.load,
        "offered_load": offered(jobs.pressures(), options.load),
    }
    until = go_duration(options.span + options.drain)
    return Scenario([*classes, *fleet.nodes, *jobs.backlog()], [*fleet.churn(), *arrivals], until, about=about)
