"""A table with a row for each pod or job, as a scenario."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import count
from os import PathLike
from typing import TYPE_CHECKING

from workbench.inputs.parsers.tabular import Row, fold, table_rows
from workbench.inputs.times import TIME_UNITS, arrivals, duration
from workbench.model.errors import InputError, closest, suggest, warn
from workbench.model.jobs import ESTIMATE, NAMESPACE, job
from workbench.model.kinds import key_of, part, without
from workbench.model.pod import RUNTIME
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.shares import GPU, GPU_MILLI, WHOLE
from workbench.model.units import Nanoseconds, go_duration, quantity_text, thousandths

if TYPE_CHECKING:
    import pandas as pd

_RESOURCES = {"cpu": "cpu", "memory": "memory", "gpu": GPU, "ephemeral_storage": "ephemeral-storage"}
_SPEC_TEXT = {"priority_class": "priorityClassName", "scheduler_name": "schedulerName"}
_TOTALS = {f"total_{field}": name for field, name in _RESOURCES.items()}
_TIMES = ("arrival", "runtime", "estimate")
_OF_JOBS = ("pods", "tenant", "estimate", *_TOTALS)
_FIELDS = (
    *("arrival", "runtime", "name", "namespace", *_RESOURCES, "priority", *_SPEC_TEXT),
    *("labels", "node_selector", "tolerations", *_OF_JOBS),
)
_MOST_PODS = 100_000
_LABEL = "labels."
# Every real pod has these, so a word such as n/a means that it is unknown, and not that there is none.
_WHEN_EMPTY = {"runtime": "runs for ever", "cpu": "requests no cpu", "memory": "requests no memory"}
# What exports call a field, or part of it.
_ALSO_CALLED = {
    "runtime": "duration elapsed walltime run length end ended finish finished",
    "cpu": "cpus ncpus vcpu vcpus cores millicores",
    "memory": "mem ram",
    "gpu": "gpus ngpus",
    "priority": "prio",
    "pods": "nodes nnodes replicas workers parallelism",
}


def read_table(
    table: "pd.DataFrame | str | PathLike[str]",
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> Scenario:
    """Read a table of arrivals, with a row for each pod or, if it has the column ``pods``, for each job.

    The scenario has no nodes. Add them with `Scenario.extend`, or give `read` the table's file beside theirs.

    Parameters
    ----------
    table
        A DataFrame, or the path of a CSV, TSV or Parquet file. It needs the column ``arrival``, and may have
        ``runtime``, ``name``, ``namespace``, ``cpu``, ``memory``, ``gpu``, ``ephemeral_storage``, ``priority``,
        ``priority_class``, ``scheduler_name``, ``labels``, ``node_selector``, ``tolerations``, one label as
        ``labels.team``, and an extended resource under its name. Requests are those of one pod; a job's ``total_cpu``,
        ``total_memory`` or ``total_gpu`` is divided among its ``pods``. ``tenant`` and ``estimate`` serve either.
    columns
        The table's own names for those columns: ``{"arrival": "submit_time", "labels.team": "group"}``.
    units
        What bare numbers count in: ``{"cpu": "m", "memory": "Mi", "arrival": "ms"}``. By default they are
        Kubernetes quantities (cores, bytes) and seconds.

    Examples
    --------
    >>> import pandas as pd
    >>> jobs = pd.DataFrame({"submitted": [0, 30], "runtime": ["5m", "90s"], "cpu": ["500m", 2], "memory": [1, 4]})
    >>> read_table(jobs, columns={"arrival": "submitted"}, units={"memory": "Gi"})
    Scenario(0 objects, 2 events)
    """
    mapped = {_field(field, "columns"): column for field, column in (columns or {}).items()}
    rows = table_rows(table, list(({"arrival": "arrival"} | mapped).values()))
    layout = _Layout(rows[0], mapped, units or {})
    times = arrivals(rows, layout.columns["arrival"], layout.units.get("arrival"))
    # Pods without a name are numbered as they arrive, whatever the order of the rows.
    ordered = sorted(zip(times, rows, strict=True), key=lambda each: each[0])
    events = [layout.event(at, row, number) for number, (at, row) in enumerate(ordered, 1)]
    # pandas reads n/a as it reads an empty cell, so in a frame a gap may not be meant.
    if (
        rows[0].table.unit == "row"
        and (column := layout.columns.get("runtime"))
        and (gaps := [row for row in rows if not row[column]])
    ):
        warn(f"{gaps[0].source}: {column} is missing, so the pod runs for ever ({len(gaps):,} of {len(rows):,} rows)")
    if rounded := layout.rounded:
        problem = "the GPUs do not divide among the pods, and are rounded up"
        warn(f"{rounded[0].source}: {problem} ({len(rounded):,} of {len(rows):,} rows)")
    renamed = {namespace: tenant for tenant, namespace in layout.namespaces.items() if namespace != tenant}
    about = {"unused_columns": layout.unused, "tenants": renamed}
    return Scenario(events=events, about={name: value for name, value in about.items() if value})


def _known(name: str) -> str | None:
    # Keys keep their letter case, unless the whole header was put in capitals.
    if name.lower().startswith(_LABEL):
        return name if name.startswith(_LABEL) else name.lower()
    if re.fullmatch(r"[\w-]+(\.[\w-]+)+/[\w.-]+|hugepages-\w+", name):
        return name if name[0].islower() else name.lower()
    return fold(name) if fold(name) in _FIELDS else None


def _field(name: str, option: str) -> str:
    if field := _known(name):
        return field
    hint = suggest(name, _FIELDS) or f"; the keys are {', '.join(_FIELDS)}"
    raise InputError(f"{option}: {name!r} is not a field of a pod{hint}")


def _words(column: str) -> set[str]:
    """``ReqMem (GB)`` has req, mem and gb. ``node_num`` has nodes too."""
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)}
    return words | {f"{word}s" for word in words} if words & {"num", "count", "n"} else words


class _Layout:
    """Which column holds each field, and in what unit."""

    def __init__(self, first: Row, mapped: dict[str, str], units: Mapping[str, str]) -> None:
        taken = {fold(column) for column in mapped.values()}
        free = [name for name in first.table.header if name and fold(name) not in taken]
        self.columns = {field: name for name in free if (field := _known(name))} | mapped
        if "tenant" in self.columns and "namespace" in self.columns:
            if {"tenant", "namespace"} <= mapped.keys():
                raise InputError("columns: a tenant is a namespace, so give only one of them")
            del self.columns["namespace" if "tenant" in mapped else "tenant"]
        for field in _RESOURCES:
            if field in self.columns and f"total_{field}" in self.columns:
                del self.columns[field if f"total_{field}" in mapped else f"total_{field}"]
        self.rounded: list[Row] = []
        self.namespaces = _namespaces([self._tenant(row) for row in first.table.rows], first.table.source)
        self.unused = [name for name in free if name not in self.columns.values()]
        self.units = {_field(field, "units"): unit for field, unit in units.items()}
        self._source = first.table.source
        self._resources = {
            field: (_RESOURCES | _TOTALS).get(field, field)
            for field in self.columns
            if field in _RESOURCES | _TOTALS or not (field in _FIELDS or field.startswith(_LABEL))
        }
        self._shaping = [column for field, column in self.columns.items() if field not in (*_TIMES, "name")]
        self._shapes: dict[tuple[str, ...], tuple[Manifest, Manifest, bool]] = {}
        self._check_units()
        self._check_unused(name_all=not mapped)

    def _check_units(self) -> None:
        for field, unit in self.units.items():
            if field not in self.columns or field not in (*_TIMES, *self._resources):
                raise InputError(f"units: {self._source} has no time or resource {field!r}")
            valid = TIME_UNITS if field in _TIMES else ["", "m", "k", *"MGT", "Ki", "Mi", "Gi", "Ti"]
            if unit not in valid:
                raise InputError(f"units: {field}: {unit!r} is not one of {', '.join(filter(None, valid))}")

    def _check_unused(self, name_all: bool) -> None:
        given = {field.removeprefix("total_") for field in self.columns}
        absent = [field for field in _FIELDS if field not in given and field not in _OF_JOBS]
        for name in self.unused:
            if field := closest(fold(name), absent, cutoff=0.85):
                advice = f"did you mean {field!r}? Rename it, or map it with columns (--column {field}=...)"
                raise InputError(f"{self._source}: {name}: unknown column; {advice}")
        # Someone who maps columns has seen the rest, so only those that look like a missing field are named.
        absent += [] if "pods" in given else ["pods"]
        missing = {word for field in absent for word in (field, *_ALSO_CALLED.get(field, "").split())}
        if named := [name for name in self.unused if name_all or _words(name) & missing]:
            message = f"{self._source}: no use is made of the columns {', '.join(map(repr, named))}"
            warn(f"{message}; columns (--column) maps them to fields")

    def _text(self, row: Row, field: str) -> str:
        return row[self.columns[field]] if field in self.columns else ""

    def _has(self, row: Row, field: str) -> bool:
        if field not in self.columns:
            return False
        column = self.columns[field]
        if (kind := field.removeprefix("total_")) in _WHEN_EMPTY and row[column] and row.blank(column):
            advice = f"give one, remove the row, or leave the cell empty for a pod that {_WHEN_EMPTY[kind]}"
            raise row.error(column, f"{row[column]!r} is not a value; {advice}")
        return not row.blank(column)

    def event(self, at: Nanoseconds, row: Row, number: int) -> Change:
        cells = tuple(row[column] for column in self._shaping)
        if cells not in self._shapes:
            self._shapes[cells] = self._metadata(row), self._spec(row), self._is_uneven(row)
        shared, spec, uneven = self._shapes[cells]
        self.rounded += [row] * uneven
        name, runtime, estimate = self._text(row, "name"), self._time(row, "runtime"), self._time(row, "estimate")
        if "pods" in self.columns:
            owner = {"tenant": shared["namespace"], "labels": shared["labels"]}
            manifest = job(
                name or f"job-{number}", pods=self._pods(row), spec=spec, runtime=runtime, estimate=estimate, **owner
            )
        else:
            metadata = {"name": name or f"pod-{number}", **shared}
            if annotations := {key: time for key, time in ((RUNTIME, runtime), (ESTIMATE, estimate)) if time}:
                metadata["annotations"] = annotations
            manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        return Change(at, "create", key_of(manifest), manifest, row.source)

    def _time(self, row: Row, field: str) -> str | None:
        if not self._has(row, field):
            return None
        return go_duration(duration(row, self.columns[field], self.units.get(field, "s")))

    def _pods(self, row: Row) -> int:
        if not self._has(row, "pods"):
            return 1
        pods = row.number(column := self.columns["pods"])
        if not pods.is_integer() or not 1 <= pods <= _MOST_PODS:
            raise row.error(column, f"{row[column]!r} is not a number of pods from 1 to {_MOST_PODS:,}")
        return int(pods)

    def _is_uneven(self, row: Row) -> bool:
        if not self._has(row, "total_gpu") or self._pods(row) == 1:
            return False
        return thousandths(self._quantity(row, "total_gpu")) % (self._pods(row) * WHOLE) > 0

    def _of_one_pod(self, row: Row, field: str) -> str:
        amount = self._quantity(row, field)
        if field not in _TOTALS or (pods := self._pods(row)) == 1:
            return amount
        step = 1 if field == "total_cpu" else 1000
        return quantity_text(-(-thousandths(amount) // (pods * step)) * step)

    def _tenant(self, row: Row) -> str:
        return unicodedata.normalize("NFKC", self._text(row, "tenant"))

    def _metadata(self, row: Row) -> Manifest:
        single = {field[len(_LABEL) :]: self._text(row, field) for field in self.columns if field.startswith(_LABEL)}
        labels = self._pairs(row, "labels") | {key: value for key, value in single.items() if value}
        tenant = self.namespaces[self._tenant(row)] if self._has(row, "tenant") else ""
        return {"namespace": tenant or self._text(row, "namespace") or "default", "labels": labels}

    def _spec(self, row: Row) -> Manifest:
        amounts = {
            name: self._of_one_pod(row, field) for field, name in self._resources.items() if self._has(row, field)
        }
        requests = {name: amount for name, amount in amounts.items() if thousandths(amount)}
        if 0 < (share := thousandths(requests.get(GPU, 0))) < WHOLE:
            requests = without(requests, [GPU]) | {GPU_MILLI: str(share)}
        # The API server wants a limit for whatever cannot be overcommitted.
        limits = {name: amount for name, amount in requests.items() if "/" in name or name.startswith("hugepages-")}
        container = {"name": "main", "image": "app", "resources": {"requests": requests, "limits": limits}}
        spec: Manifest = {key: self._text(row, field) for field, key in _SPEC_TEXT.items() if self._has(row, field)}
        if self._has(row, "priority"):
            spec["priority"] = self._priority(row)
        if selector := self._pairs(row, "node_selector"):
            spec["nodeSelector"] = selector
        if self._has(row, "tolerations"):
            spec["tolerations"] = [_toleration(each) for each in _listed(self._text(row, "tolerations"))]
        return {"containers": [container], **spec}

    def _priority(self, row: Row) -> int:
        priority = row.number(column := self.columns["priority"])
        if not priority.is_integer() or abs(priority) >= 2**31:
            raise row.error(column, f"{row[column]!r} is not a whole number of 32 bits")
        return int(priority)

    def _quantity(self, row: Row, field: str) -> str:
        text = row.plain(column := self.columns[field])
        # Kubernetes rounds up, so it would take a float's 0.30000000000000004 cores for 301m.
        if re.fullmatch(r"\d*\.\d{13,}", text) or (field in self.units and text[-1] in "0123456789."):
            text = f"{Decimal(f'{row.number(column):.15g}'):f}{self.units.get(field, '')}"
        try:
            milli = thousandths(text)
        except InputError as error:
            raise row.error(column, error) from None
        if self._resources[field] == GPU and milli > WHOLE and milli % WHOLE:
            raise row.error(column, f"{row[column]!r} is neither a whole number of GPUs nor a share of one")
        if "/" in self._resources[field] and self._resources[field] != GPU and milli % 1000:
            raise row.error(column, f"{row[column]!r} is not a whole number, as Kubernetes requires of a device")
        if (
            field.endswith(("memory", "ephemeral_storage"))
            and "/" not in field
            and field not in self.units
            and 0 < milli < 2**20 * 1000
        ):
            if text[-1].isdigit():
                raise row.error(column, f"{text} would be bytes; write {text}Mi or {text}Gi, or give the column's unit")
            if text[-1] == "m":
                raise row.error(column, f"{text} would be thousandths of a byte; write {text[:-1]}M or {text[:-1]}Mi")
        return text

    def _pairs(self, row: Row, field: str) -> dict[str, str]:
        pairs = [each.partition("=") for each in _listed(self._text(row, field))] if self._has(row, field) else []
        if not all(sign for _, sign, _ in pairs):
            raise row.error(self.columns[field], f"{self._text(row, field)!r} is not like team=ml,tier=batch")
        return {key.strip(): value.strip() for key, _, value in pairs}


def _namespaces(tenants: Sequence[str], source: str) -> dict[str, str]:
    """A valid name for each tenant's namespace. Tenants that differ stay apart.

    >>> _namespaces(["vcJkd", "\\u00c9quipe A"], "")
    {'vcJkd': 'vcjkd', '\u00c9quipe A': 'equipe-a'}
    """
    names = sorted(set(tenants) - {""})
    valid = {name: name for name in names if re.fullmatch(NAMESPACE, name)}
    owners = dict(valid)
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    alike = []
    for name in [name for name in names if name not in valid]:
        letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
        stem = re.sub("[^a-z0-9]+", "-", letters)[:56].strip("-")
        valid[name] = stem or "tenant"
        if stem in owners:
            alike.append(f"{owners[stem]!r} and {name!r}")
        while valid[name] in owners:
            valid[name] = f"{stem or 'tenant'}-{next(numbers[stem])}"
        owners[valid[name]] = name
    if alike:
        warn(f"{source}: the tenants {alike[0]} are kept apart; if they are one, spell them alike")
    return valid


def warn_of_oversized(rows: Sequence[Change], nodes: Sequence[Manifest]) -> None:
    """A row that asks for more than any node has is most likely a job on several."""

    def amounts(quantities: Manifest) -> tuple[tuple[str, int], ...]:
        return tuple((name, thousandths(each)) for name, each in quantities.items() if name != GPU_MILLI)

    def requests(row: Change) -> tuple[tuple[str, int], ...]:
        spec = part(row.body, "spec", "template", "spec") or row.body["spec"]
        return amounts(spec["containers"][0]["resources"]["requests"])

    if not rows or not nodes:
        return
    # What is wrong with a node is said when a simulation creates it.
    with suppress(InputError):
        distinct = {amounts(part(node, "status", "allocatable") or part(node, "status", "capacity")) for node in nodes}
        sizes, asked = list(map(dict, distinct)), list(map(requests, rows))
        fitting = {each for each in set(asked) if any(all(n <= size.get(r, 0) for r, n in each) for size in sizes)}
        if large := [row for row, each in zip(rows, asked, strict=True) if each not in fitting]:
            advice = "for a job on several nodes, give the columns pods and total_gpu, total_cpu or total_memory"
            problem = f"no node is large enough for such a pod ({len(large):,} of {len(rows):,} rows)"
            warn(f"{large[0].source}: {problem}; {advice}")


def _listed(text: str) -> list[str]:
    return [each.strip() for each in re.split("[,;]", text) if each.strip()]


def _toleration(taint: str) -> Manifest:
    """From ``key``, ``key=value`` or ``key=value:Effect``, as ``kubectl taint`` has them."""
    pair, _, effect = taint.partition(":")
    key, sign, value = pair.partition("=")
    return {"key": key, **({"value": value} if sign else {"operator": "Exists"}), "effect": effect}
