"""A cluster that tenants share, each with its own stream of jobs."""

from collections.abc import Iterator, Mapping
from typing import Any
from zlib import crc32

from workbench.model.errors import within
from workbench.model.jobs import job, tenant
from workbench.model.kinds import key_of
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import validate
from workbench.model.units import SECOND, Duration, Nanoseconds, go_duration
from workbench.model.values import without_collection
from workbench.workloads.batch import SIZES, Fleet, Jobs
from workbench.workloads.draws import Distribution
from workbench.workloads.load import offered, refuse_too_many, total
from workbench.workloads.options import Batch, Tenant, Tenants

_TENANTS = {
    "training": {"share": 5, "sizes": {8: 1, 16: 1}, "gangs": {1: 2, 2: 1, 4: 1}, "runtime": "20m"},
    "pipelines": {"share": 4, "sizes": {2: 1, 4: 1}, "burst": 20},
    "notebooks": {"share": 1, "sizes": {"notebook": {"cpu": 2, "memory": "16Gi"}}},
}


def tenant_cluster(
    tenants: Mapping[str, Mapping[str, Any]] | None = None,
    nodes: int | Mapping[str, Mapping[str, Any]] = 20,
    load: float = 0.9,
    hours: float = 2,
    seed: int = 0,
    *,
    runtime: Duration = "5m",
    distribution: Distribution = "lognormal",
    tail: float | None = None,
    drain: Duration = 0,
) -> Scenario:
    """Generate a cluster that starts empty, and the Jobs of tenants that differ in size, mix and bursts.

    Each tenant is a namespace, and draws from random streams of its own.

    Parameters
    ----------
    tenants
        By name, each with any of: ``share`` (of the work), ``weight`` (of its entitlement), ``start``, ``end`` and
        ``even`` (of its arrivals), ``checkpoint``, ``overestimate`` (its estimates over the truth), and
        `batch_cluster`'s ``sizes``, ``gangs``, ``burst``, ``runtime``, ``distribution``, ``tail`` and ``spec``.
    load
        The work of all tenants, as a share of what the nodes could do in ``hours``, on the scarcest resource.
    nodes, hours, seed, runtime, distribution, tail, drain
        As in `batch_cluster`.

    Examples
    --------
    >>> flood = {"share": 3, "start": "10m", "end": "15m", "sizes": {8: 1}}
    >>> tenant_cluster({"steady": {}, "flood": flood}, nodes=4, hours=0.5).about["offered_load"]["cpu"]
    0.9
    """
    common = {name: value for name, value in locals().items() if name != "tenants"}
    common |= {"sizes": SIZES, "burst": 1, "zones": 0, "preempt": False, "backlog": 0, "backlog_kind": "size"}
    whole = validate(Batch, common)
    chosen = validate(Tenants, {"tenants": _TENANTS if tenants is None else tenants}).tenants
    streams = {}
    for name, each in chosen.items():
        with within(f"tenants.{name}"):
            streams[name] = _Stream(name, each, common)
    loads = total((each.loads, 1) for each in streams.values())
    scale = whole.load / max(loads.values())
    refuse_too_many(sum(each.pods * scale for each in streams.values()), "pods", "lower nodes, load or hours")
    with without_collection():
        arrivals = [change for each in streams.values() for change in each.arrivals(scale)]
    fleet = Fleet(whole)
    about = {
        "workload": "tenant_cluster",
        "description": f"{len(arrivals):,} generated jobs of {', '.join(chosen)} arrive at {len(fleet.nodes):,} nodes "
        f"in {whole.hours:.3g} h, at load {whole.load:g}.",
        "seed": whole.seed,
        "load": whole.load,
        "offered_load": offered(loads, whole.load),
    }
    namespaces = [tenant(name, each.weight) for name, each in chosen.items()]
    return Scenario([*namespaces, *fleet.nodes], arrivals, go_duration(whole.span + whole.drain), about=about)


class _Stream:
    """One tenant's jobs. ``loads`` and ``pods`` are what it would send if its share were its load."""

    def __init__(self, name: str, own: Tenant, common: Mapping[str, Any]) -> None:
        self._name, self._own = name, own
        inherited = {**common, "tail": None} if own.distribution else common
        options = validate(Batch, {**inherited, **own.of_batch})
        self._span, self._active = options.span, own.active(options.span)
        self._options = options.model_copy(update={"seed": options.seed << 32 | crc32(name.encode())})
        jobs = Jobs(options)
        fills = max(jobs.pressures().values())
        self.loads = {resource: own.share * each / fills for resource, each in jobs.pressures().items()}
        self.pods = own.share * options.span / fills * jobs.mean_members

    def arrivals(self, scale: float) -> Iterator[Change]:
        own = self._own
        if not own.share:
            return
        rate = {"load": scale * own.share * self._span / self._active, "hours": self._active / (3600 * SECOND)}
        jobs = Jobs(self._options.model_copy(update=rate)).draws(even=own.even)
        for number, (at, runtime, template, pods) in enumerate(jobs):
            manifest = job(
                f"job-{number}",
                pods=pods or 1,
                runtime=go_duration(runtime),
                estimate=_or_none(None if own.overestimate == 1 else round(runtime * own.overestimate)),
                checkpoint=_or_none(own.checkpoint),
                tenant=self._name,
                labels=template.labels,
                spec=template.spec,
            )
            yield Change(own.start + at, "create", key_of(manifest), manifest)


def _or_none(time: Nanoseconds | None) -> str | None:
    return None if time is None else go_duration(time)
