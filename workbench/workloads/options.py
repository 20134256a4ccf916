"""The arguments of the generators, checked at the door."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    field_validator,
    model_validator,
)

from workbench.model.errors import InputError
from workbench.model.jobs import NAMESPACE
from workbench.model.schema import Manifest, Model, Quantity
from workbench.model.units import SECOND, Nanoseconds, nanoseconds, scheduler_units, thousandths
from workbench.model.workloads import Time
from workbench.workloads.draws import Distribution
from workbench.workloads.load import MOST_EVENTS
from workbench.workloads.manifests import GIBIBYTE, GPU, PODS_PER_NODE, size_label

MOST_NODES = 50_000
_LARGEST_GANG = 10_000
T = TypeVar("T")


def label_value(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", text, re.ASCII):
        raise InputError(f"{text!r} is not a label's value: up to 63 letters and digits, with - _ . only inside")
    return text


def _pool_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?", text):
        raise InputError(f"{text!r} cannot begin a node's name: up to 40 small letters and digits, with - only inside")
    return text


def _namespace(text: str) -> str:
    if not re.fullmatch(NAMESPACE, text):
        raise InputError(f"{text!r} is not a namespace's name: up to 63 small letters and digits, with - only inside")
    return text


def _above_zero(duration: object) -> Nanoseconds:
    if not (time := nanoseconds(duration)):
        raise InputError("this time must be above zero")
    return time


def _some_share(shares: dict[T, float]) -> dict[T, float]:
    if not any(shares.values()):
        raise InputError("at least one share must be above zero")
    return shares


Name: TypeAlias = Annotated[str, AfterValidator(label_value)]
Load: TypeAlias = Annotated[float, Field(ge=0.001, le=1000)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1e12)]
Shares: TypeAlias = Annotated[dict[T, Share], AfterValidator(_some_share)]
Period: TypeAlias = Annotated[Nanoseconds, PlainValidator(_above_zero)]


class Options(Model):
    """Lenient about types, since papermill turns the keys of a map into text, and strict about names."""

    model_config = ConfigDict(extra="forbid", alias_generator=None, allow_inf_nan=False)


class Resources(Options):
    cpu: Quantity = 0
    memory: Quantity = 0
    gpu: int = Field(default=0, ge=0)
    labels: dict[str, Name] = {}

    def amounts(self, pods: int) -> dict[str, int]:
        return {"cpu": self.cpu, "memory": scheduler_units("memory", self.memory), GPU: self.gpu, "pods": pods}


class Pool(Resources):
    count: int = Field(ge=0, le=MOST_NODES)
    cpu: Quantity = thousandths(32)
    memory: Quantity = thousandths("128Gi")
    pods: int = Field(default=PODS_PER_NODE, ge=1)
    taints: tuple[Manifest, ...] = ()


class Size(Resources):
    share: Share = 1
    runtime: Period | None = None
    spec: Manifest = {}
    gpu: float = Field(default=0, ge=0)  # type: ignore[assignment]

    @field_validator("gpu")
    @classmethod
    def _whole_or_a_share(cls, gpu: float) -> float:
        if gpu % 1 and gpu > 1:
            raise InputError(f"expected whole GPUs or a part of one, not {gpu:g}")
        return thousandths(gpu) / 1000 if gpu % 1 else int(gpu)


def _count(value: Any, most: int, mapped_to: str) -> int:
    if isinstance(value, bool) or value not in range(1, most + 1):
        raise InputError(f"expected a count from 1 to {most:,}, or a map with a {mapped_to} for each, not {value!r}")
    return int(value)


def _as_pools(nodes: Any) -> Any:
    if isinstance(nodes, Mapping):
        return nodes
    return {"node": {"count": _count(nodes, MOST_NODES, "pool")}}


def _as_sizes(sizes: Any) -> Any:
    """Spell out ``{cores: share}``, which stands for pods with 2 or 4 GiB a core."""
    if not isinstance(sizes, Mapping):
        return sizes
    spelt = {}
    for key, value in sizes.items():
        if isinstance(value, Mapping):
            spelt[str(key)] = [value]
        else:
            milli = thousandths(key)
            memories = [milli * each * GIBIBYTE // 1000 for each in (2, 4)]
            spelt[size_label({"cpu": milli})] = [{"share": value, "cpu": key, "memory": each} for each in memories]
    return spelt


def _as_tenants(tenants: Any) -> Any:
    if isinstance(tenants, Mapping):
        return tenants
    return {f"tenant-{index}": 1 for index in range(_count(tenants, 1000, "share"))}


def _as_gangs(gangs: Any) -> Any:
    return gangs if isinstance(gangs, Mapping) else {_count(gangs, _LARGEST_GANG, "share"): 1}


class Arrivals(Options):
    """What every generator is told."""

    load: Load
    hours: float = Field(gt=0, le=100_000)
    seed: int = Field(ge=0)
    runtime: Period
    distribution: Distribution
    tail: float | None = Field(default=None, gt=0, le=100)
    burst: float = Field(ge=1, le=100_000)
    drain: Time

    @model_validator(mode="after")
    def _tail_suits_distribution(self) -> Self:
        if self.tail is not None and self.distribution not in ("lognormal", "pareto"):
            raise InputError(f"tail: {self.distribution} runtimes have none to set")
        if self.tail is not None and self.distribution == "pareto" and self.tail <= 1:
            raise InputError("tail: a Pareto distribution has a mean only when this is above 1")
        return self

    @property
    def span(self) -> Nanoseconds:
        return round(self.hours * 3600 * SECOND)


class Batch(Arrivals):
    nodes: Annotated[dict[Annotated[str, AfterValidator(_pool_name)], Pool], BeforeValidator(_as_pools)]
    zones: int = Field(ge=0, le=MOST_NODES)
    sizes: Annotated[dict[Name, list[Size]], BeforeValidator(_as_sizes)]
    priorities: Shares[Annotated[int, Field(ge=-(2**31), le=10**9)]] | None = None
    preempt: bool
    tenants: Annotated[Shares[Name], BeforeValidator(_as_tenants)] | None = None
    gangs: Annotated[Shares[Annotated[int, Field(ge=1, le=_LARGEST_GANG)]], BeforeValidator(_as_gangs)] | None = None
    spec: Manifest = {}
    backlog: int = Field(ge=0, le=MOST_EVENTS)
    backlog_kind: Literal["size", "affinity", "changing"]
    node_churn: Period | None = None
    label_churn: Period | None = None

    @model_validator(mode="after")
    def _makes_a_workload(self) -> Self:
        if not 1 <= (count := sum(pool.count for pool in self.nodes.values())) <= MOST_NODES:
            raise InputError(f"nodes: a cluster needs from 1 to {MOST_NODES:,} nodes, not {count:,}")
        if not any(size.share for _, size in self.named_sizes):
            raise InputError("sizes: at least one share must be above zero")
        if self.preempt and not self.priorities:
            raise InputError("preempt: no pod outranks another; give priorities too")
        return self

    @property
    def named_sizes(self) -> list[tuple[str, Size]]:
        return [(name, size) for name, sizes in self.sizes.items() for size in sizes]

    @property
    def pools(self) -> list[Pool]:
        """The pools that have nodes."""
        return [pool for pool in self.nodes.values() if pool.count]


class Tenant(Options):
    share: Share = 1
    weight: float = Field(default=1, gt=0)
    start: Time = 0
    end: Period | None = None
    even: bool = False
    checkpoint: Time | None = None
    overestimate: float = Field(default=1, gt=0, le=1000)
    # `Batch` checks these.
    sizes: Any = None
    gangs: Any = None
    burst: Any = None
    runtime: Any = None
    distribution: Any = None
    tail: Any = None
    spec: Any = None

    @model_validator(mode="after")
    def _is_even_or_bursty(self) -> Self:
        if self.even and self.burst not in (None, 1):
            raise InputError("even: such arrivals have no bursts, so give either it or burst")
        return self

    @property
    def of_batch(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in Batch.model_fields and value is not None}

    def active(self, span: Nanoseconds) -> Nanoseconds:
        """For how long its jobs arrive."""
        end = min(self.end or span, span)
        if end <= self.start:
            raise InputError(f"start: this must be before the end of its arrivals, at {end / SECOND:g} s")
        return end - self.start


class Tenants(Options):
    tenants: dict[Annotated[str, AfterValidator(_namespace)], Tenant]

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not any(each.share for each in self.tenants.values()):
            raise InputError("tenants: at least one share must be above zero")
        return self
