"""A cluster under a stream of batch jobs, set by offered load."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count
from typing import Any, Literal, TypeVar, cast

import numpy as np

from workbench.model.errors import InputError
from workbench.model.kinds import key_of, merge_patch
from workbench.model.node import ZONE, NodeSpec
from workbench.model.podspec import PodSpec
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest, validate
from workbench.model.units import Duration, Nanoseconds, go_duration, scheduler_units
from workbench.model.values import without_collection
from workbench.workloads import draws, manifests
from workbench.workloads.draws import Distribution, Stream
from workbench.workloads.load import fits, offered, pressure, refuse_too_many, total
from workbench.workloads.manifests import GIBIBYTE, Template
from workbench.workloads.options import Batch, Size

SIZES = {1: 40, 2: 25, 4: 20, 8: 10, 16: 5}

T = TypeVar("T")

# A job's requests set the arrival rate, and a pod that names its node is never scheduled.
_NOT_IN_SPEC = ("containers", "initContainers", "resources", "overhead", "nodeName")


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
        How many equal tenants, or shares by name. This is only a label; `tenant_cluster` makes namespaces.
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
    options = validate(Batch, {**locals(), "sizes": SIZES if sizes is None else sizes})
    fleet, jobs = Fleet(options), Jobs(options)
    with without_collection():
        arrivals = list(jobs.arrivals())
    classes = [manifests.priority_class(value, options.preempt) for value in options.priorities or ()]
    behind = f", behind {options.backlog:,} that fit nowhere" if options.backlog else ""
    about = {
        "workload": "batch_cluster",
        "description": f"{len(arrivals):,} generated pods arrive at {len(fleet.nodes):,} "
        f"node{'s' * (len(fleet.nodes) != 1)} in {options.hours:.3g} h, at load {options.load:g}{behind}.",
        "seed": options.seed,
        "load": options.load,
        "offered_load": offered(jobs.pressures(), options.load),
    }
    until = go_duration(options.span + options.drain)
    return Scenario([*classes, *fleet.nodes, *jobs.backlog()], [*fleet.churn(), *arrivals], until, about=about)


class Fleet:
    """A slot for each node. A replacement takes over its slot's pool and zone, under a new name."""

    def __init__(self, options: Batch) -> None:
        self._options = options
        self._slots = [name for name, pool in options.nodes.items() for _ in range(pool.count)]
        self._numbers = {name: count() for name in options.nodes}
        for name, pool in options.nodes.items():
            validate(NodeSpec, {"taints": pool.taints}, f"nodes.{name}")
        self.nodes = [self._new_node(slot) for slot in range(len(self._slots))]

    def _new_node(self, slot: int) -> Manifest:
        name, zones = self._slots[slot], self._options.zones
        pool = self._options.nodes[name]
        labels = {"pool": name, **({ZONE: f"zone-{slot % zones}"} if zones else {}), **pool.labels}
        return manifests.node(f"{name}-{next(self._numbers[name])}", pool.amounts(pool.pods), labels, pool.taints)

    def churn(self) -> Iterator[Change]:
        """Replacements and label changes, in time order."""
        replaced = self._moments(self._options.node_churn, Stream.NODE_CHURN, Stream.NODES_REPLACED)
        relabelled = self._moments(self._options.label_churn, Stream.LABEL_CHURN, Stream.NODES_RELABELLED)
        current, revisions = list(self.nodes), count(1)
        for at, slot, stream in sorted(replaced + relabelled):
            if stream is Stream.LABEL_CHURN:
                patch = {"metadata": {"labels": {"revision": str(next(revisions))}}}
                yield Change(at, "patch", key_of(current[slot]), patch)
            else:
                yield Change(at, "delete", key_of(current[slot]), {})
                current[slot] = self._new_node(slot)
                yield Change(at, "create", key_of(current[slot]), current[slot])

    def _moments(self, period: Nanoseconds | None, when: Stream, where: Stream) -> list[tuple[int, int, Stream]]:
        if period is None:
            return []
        seed, span = self._options.seed, self._options.span
        refuse_too_many(span / period, "changes to nodes", f"raise {when.name.lower()} or lower hours")
        times = draws.arrivals(seed, when, period, span)
        slots = draws.choices(seed, where, [1] * len(self._slots), len(times))
        return [(at, slot, when) for at, slot in zip(times, slots, strict=True)]


class Jobs:
    """A job is one pod, or one gang of equal pods that arrive together and run equally long."""

    def __init__(self, options: Batch) -> None:
        self._options = options
        self._sizes = options.named_sizes
        self._template = cache(self._new_template)
        _check_spec(options.spec, "spec")
        for name, size in self._sizes:
            _check_spec(size.spec, f"sizes.{name}.spec")
            if size.share and not any(fits(size.amounts(1), pool.amounts(pool.pods)) for pool in options.pools):
                raise InputError(f"sizes.{name}: no node is large enough; for pods that fit nowhere, use backlog")
        gangs = options.gangs or {1: 1}
        self.mean_members = sum(members * share for members, share in gangs.items()) / sum(gangs.values())

    def pressures(self) -> dict[str, float]:
        """For each resource, the nanoseconds for which the mean job would fill the whole cluster."""
        weight = self.mean_members / sum(size.share for _, size in self._sizes)
        work = total((size.amounts(1), weight * size.share * self._runtime(size)) for _, size in self._sizes)
        return pressure(work, total((pool.amounts(pool.pods), pool.count) for pool in self._options.pools))

    def _runtime(self, size: Size) -> int:
        return size.runtime or self._options.runtime

    def draws(self, *, even: bool = False) -> Iterator[tuple[Nanoseconds, Nanoseconds, Template, int | None]]:
        """Each job's arrival, runtime, pod and number of members."""
        options = self._options
        gap = max(self.pressures().values()) / options.load
        remedy = "lower nodes, load or hours, or raise runtime"
        refuse_too_many((options.span / gap + options.burst) * self.mean_members, "pods", remedy)
        if even:
            times = draws.even_arrivals(options.seed, Stream.ARRIVALS, gap, options.span)
        else:
            times = draws.arrivals(options.seed, Stream.ARRIVALS, gap, options.span, options.burst)
        sizes = draws.choices(options.seed, Stream.SIZES, (size.share for _, size in self._sizes), len(times))
        means = np.array([self._runtime(size) for _, size in self._sizes], dtype=np.float64)[sizes]
        runtimes = draws.runtimes(options.seed, means, options.distribution, options.tail)
        priorities = self._pick(Stream.PRIORITIES, options.priorities, len(times))
        tenants = self._pick(Stream.TENANTS, options.tenants, len(times))
        gangs = self._pick(Stream.GANGS, options.gangs, len(times))
        templates = map(self._template, sizes, priorities, tenants, gangs)
        return zip(times, runtimes, templates, gangs, strict=True)

    def arrivals(self) -> Iterator[Change]:
        for job, (at, runtime, template, members) in enumerate(self.draws()):
            if members is None or members == 1:
                yield template.arrival(at, f"pod-{job}", runtime)
            else:
                gang = template._replace(labels={**template.labels, "gang": f"gang-{job}"})
                yield from (gang.arrival(at, f"gang-{job}-{member}", runtime) for member in range(members))

    def _pick(self, stream: Stream, shares: Mapping[T, float] | None, count: int) -> list[T | None]:
        if shares is None:
            return [None] * count
        values = list(shares)
        return [values[each] for each in draws.choices(self._options.seed, stream, shares.values(), count)]

    def _new_template(self, index: int, priority: int | None, tenant: str | None, members: int | None) -> Template:
        name, size = self._sizes[index]
        labels = {
            "app": "batch",
            "size": name,
            **({} if tenant is None else {"tenant": tenant}),
            **({} if members is None else {"gang-size": str(members)}),
            **({"backlog": "false"} if self._options.backlog else {}),
            **size.labels,
        }
        spec = merge_patch(merge_patch(manifests.pod_spec(size.amounts(1)), self._options.spec), size.spec)
        return _with_priority(Template(labels, cast(Manifest, spec)), priority)

    def backlog(self) -> list[Manifest]:
        """Pods that are pending from time 0, at the lowest priority, and that no node will ever take."""
        options = self._options
        requests = {"cpu": max(pool.cpu for pool in options.pools) + 1000, "memory": 0}
        if options.backlog_kind == "changing":
            # Some nodes have this much free and some don't, so the count in the failure's message keeps moving.
            requests["memory"] = scheduler_units("memory", min(pool.memory for pool in options.pools)) * 5 // 8
        spec = manifests.pod_spec(requests)
        if options.backlog_kind == "affinity":
            # No pool's name has a capital.
            spec = manifests.pod_spec({"cpu": 1000, "memory": 2 * GIBIBYTE}) | manifests.on_nodes_with("pool", ["None"])
        labels = {"app": "backlog", "size": "backlog", "backlog": "true"}
        template = _with_priority(Template(labels, spec), min(options.priorities or (), default=None))
        return [template.pod(f"backlog-{index}") for index in range(options.backlog)]


def _with_priority(template: Template, priority: int | None) -> Template:
    if priority is None:
        return template
    label = manifests.priority_label(priority)
    return Template({**template.labels, "priority": label}, {**template.spec, "priorityClassName": f"priority-{label}"})


def _check_spec(spec: Manifest, path: str) -> None:
    for field in _NOT_IN_SPEC:
        if field in spec:
            raise InputError(f"{path}.{field}: the generator sets this; give requests in sizes")
    if spec:
        validate(PodSpec, {**manifests.pod_spec({}), **spec}, path)
