"""The pods of a generated cluster: the jobs that arrive, and the backlog that fits nowhere."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TypeVar, cast

import numpy as np

from workbench.model.errors import InputError
from workbench.model.kinds import merge_patch
from workbench.model.podspec import PodSpec
from workbench.model.scenario import Change
from workbench.model.schema import Manifest, validate
from workbench.model.units import scheduler_units
from workbench.workloads import draws, manifests
from workbench.workloads.draws import Stream
from workbench.workloads.load import fits, pressure, refuse_too_many, total
from workbench.workloads.manifests import GIBIBYTE, Template
from workbench.workloads.options import Batch, Size

T = TypeVar("T")

# A job's requests set the arrival rate, and a pod that names its node is never scheduled.
_NOT_IN_SPEC = ("containers", "initContainers", "resources", "overhead", "nodeName")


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
        self._mean_members = sum(members * share for members, share in gangs.items()) / sum(gangs.values())

    def pressures(self) -> dict[str, float]:
        """For each resource, the nanoseconds for which the mean job would fill the whole cluster."""
        weight = self._mean_members / sum(size.share for _, size in self._sizes)
        work = total((size.amounts(1), weight * size.share * self._runtime(size)) for _, size in self._sizes)
        return pressure(work, total((pool.amounts(pool.pods), pool.count) for pool in self._options.pools))

    def _runtime(self, size: Size) -> int:
        return size.runtime or self._options.runtime

    def arrivals(self) -> Iterator[Change]:
        options = self._options
        gap = max(self.pressures().values()) / options.load
        remedy = "lower nodes, load or hours, or raise runtime"
        refuse_too_many((options.span / gap + options.burst) * self._mean_members, "pods", remedy)
        times = draws.arrivals(options.seed, Stream.ARRIVALS, gap, options.span, options.burst)
        sizes = draws.choices(options.seed, Stream.SIZES, (size.share for _, size in self._sizes), len(times))
        means = np.array([self._runtime(size) for _, size in self._sizes], dtype=np.float64)[sizes]
        runtimes = draws.runtimes(options.seed, means, options.distribution, options.tail)
        priorities = self._pick(Stream.PRIORITIES, options.priorities, len(times))
        tenants = self._pick(Stream.TENANTS, options.tenants, len(times))
        gangs = self._pick(Stream.GANGS, options.gangs, len(times))
        templates = map(self._template, sizes, priorities, tenants, gangs)
        for job, (at, runtime, template, members) in enumerate(zip(times, runtimes, templates, gangs, strict=True)):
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
