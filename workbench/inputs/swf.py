"""A log in the Standard Workload Format of the Parallel Workloads Archive, as a scenario."""

import gzip
import io
import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from workbench.inputs.parsers.files import open_bytes
from workbench.inputs.parsers.tabular import MAX_BYTES, MAX_ROWS
from workbench.model.errors import InputError, within
from workbench.model.jobs import job
from workbench.model.kinds import key_of
from workbench.model.node import HOSTNAME
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.units import nanoseconds

MOST_PODS, MOST_NODES = 20_000_000, 200_000

_FIELDS = (
    *("job number", "submit time", "wait time", "run time", "allocated processors", "average CPU time", "used memory"),
    *("requested processors", "requested time", "requested memory", "status", "user", "group", "executable", "queue"),
    *("partition", "preceding job", "think time"),
)
_WHOLE = (0, 4, 7, 10, 11, 12, 14, 15)
_PARTS, _CANCELLED = (2, 3, 4), 5
_SIZE = re.compile(r"\s*(MaxProcs|MaxNodes)\s*:\s*(.*)", re.IGNORECASE)


class _Record(NamedTuple):
    """A value that the log lacks is negative."""

    line: int
    number: int
    submitted: float
    runtime: float
    processors: int
    estimate: float
    status: int
    user: int
    labels: dict[str, str]


def is_swf(path: Path) -> bool:
    return path.name.lower().endswith((".swf", ".swf.gz"))


def read_swf(path: Path, processors_per_pod: int, *, with_nodes: bool) -> Scenario:
    """``with_nodes`` adds the machine that the header describes."""
    if not isinstance(processors_per_pod, Integral) or processors_per_pod < 1:
        raise InputError(f"processors_per_pod: expected a whole number from 1, not {processors_per_pod!r}")
    text = _text(path)
    with within(path):
        header, rows = _parse(text)
        left_out: Counter[str] = Counter()
        records = list(_usable(_whole_jobs(rows, left_out), left_out))
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        if not records:
            raise InputError(f"there is no job to play{f': {reasons}' if reasons else ''}")
        nodes = _nodes(header, processors_per_pod) if with_nodes else []
        if (pods := sum(-(-each.processors // processors_per_pod) for each in records)) > MOST_PODS:
            advice = "play a part of it, or raise processors_per_pod (--processors-per-pod)"
            raise InputError(f"this would make {pods:,} pods, and the limit is {MOST_PODS:,}; {advice}")
    notes = [f"{len(records):,} job{'s' * (len(records) > 1)} of {path.name}, as {pods:,} pod{'s' * (pods > 1)}."]
    if left_out:
        notes.append(f"Left out: {reasons}.")
    if rounded := sum(
        each.processors % processors_per_pod > 0 for each in records if each.processors > processors_per_pod
    ):
        notes.append(f"Rounded up to whole pods: {rounded:,}.")
    about = {"workload": "swf", "description": " ".join(notes), "left_out": dict(left_out)}
    return Scenario(nodes, _arrivals(records, processors_per_pod, path), about=about)


def _text(path: Path) -> str:
    with open_bytes(path, MAX_BYTES) as file:
        data = file.read()
    # A browser may unpack a download and keep its name.
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: this gzip file is damaged: {error}") from None
        if len(data) > MAX_BYTES:
            raise InputError(f"{path}: unpacked, this is past the limit of {MAX_BYTES >> 20:,} MiB for such a file")
    # Only comments hold more than ASCII, and old logs have theirs in Latin-1.
    return data.decode(json.detect_encoding(data), "replace")


def _parse(text: str) -> tuple[dict[str, str], list[_Record]]:
    header: dict[str, str] = {}
    rows: list[_Record] = []
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"this is past the limit of {MAX_ROWS:,} rows")
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        data, _, comment = line.partition(";")
        if cells := data.split():
            rows.append(_record(number, cells))
        elif size := _SIZE.match(comment):
            header.setdefault(size[1].lower(), size[2].strip())
    return header, rows


def _record(line: int, cells: list[str]) -> _Record:
    if len(cells) != len(_FIELDS):
        form = "a row has 18 numbers with spaces between them, and a comment starts with ';'"
        raise InputError(f"line {line}: {len(cells)} field{'s' * (len(cells) > 1)} in place of 18; {form}")
    values = [_number(line, place, cell) for place, cell in enumerate(cells)]
    number, allocated, requested, status, user, *ids = (int(values[place]) for place in _WHOLE)
    labels = {name: str(each) for name, each in zip(("group", "swf-queue", "partition"), ids, strict=True) if each >= 0}
    processors = allocated if allocated > 0 else requested
    return _Record(line, number, values[1], values[3], processors, values[8], status, user, labels)


def _number(line: int, place: int, cell: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (place in _WHOLE and not value.is_integer()):
        kind = "a whole number" if place in _WHOLE else "a number"
        raise InputError(f"line {line}: {_FIELDS[place]}: {cell[:40]!r} is not {kind}; a missing value is -1")
    return value


def _whole_jobs(rows: list[_Record], left_out: Counter[str]) -> list[_Record]:
    """A job that was swapped out has a row for each part of its run, and may have one for the whole too."""
    whole = [row for row in rows if row.status not in _PARTS]
    summed = {row.number for row in whole}
    joined: dict[int, _Record] = {}
    for row in rows:
        if row.status not in _PARTS:
            continue
        if row.number in summed:
            left_out["that are parts of another row's job"] += 1
        elif first := joined.get(row.number):
            joined[row.number] = first._replace(runtime=max(first.runtime, 0) + max(row.runtime, 0))
        else:
            joined[row.number] = row
    return sorted([*whole, *joined.values()])


def _usable(records: list[_Record], left_out: Counter[str]) -> Iterator[_Record]:
    for each in records:
        if each.status == _CANCELLED and (each.runtime <= 0 or each.processors <= 0):
            left_out["cancelled before they started"] += 1
        elif each.runtime < 0:
            left_out["with no run time"] += 1
        elif each.processors <= 0:
            left_out["with no processors"] += 1
        elif each.submitted < 0:
            left_out["with no submit time"] += 1
        else:
            yield each


def _arrivals(records: list[_Record], per_pod: int, path: Path) -> Iterator[Change]:
    seen: Counter[int] = Counter()
    templates: dict[int, Manifest] = {}
    for each in records:
        source = f"{path}: line {each.line}"
        seen[each.number] += 1
        cpu = min(each.processors, per_pod)
        with within(source):
            manifest = job(
                f"job-{each.number}" + (f"-{seen[each.number]}" if seen[each.number] > 1 else ""),
                pods=-(-each.processors // per_pod),
                cpu=cpu,
                runtime=each.runtime,
                estimate=each.estimate if each.estimate > 0 else None,
                tenant=f"user-{each.user}" if each.user >= 0 else "default",
            )
            at = nanoseconds(each.submitted)
        manifest["metadata"]["labels"] = each.labels
        manifest["spec"]["template"] = templates.setdefault(cpu, manifest["spec"]["template"])
        yield Change(at, "create", key_of(manifest), manifest, source)


def _nodes(header: dict[str, str], per_pod: int) -> list[Manifest]:
    processors, count = _size(header, "MaxProcs"), _size(header, "MaxNodes")
    if not processors and not count:
        raise InputError(
            "MaxProcs: no input has nodes, and the header gives none; add a line such as '; MaxProcs: 128'"
        )
    processors = processors or count
    count = min(count or 1, processors)
    if count > MOST_NODES:
        raise InputError(f"MaxNodes: {count:,} is past the limit of {MOST_NODES:,}; give nodes in another file")
    each, extra = divmod(processors, count)
    if per_pod > each:
        raise InputError(f"processors_per_pod: a pod of {per_pod} does not fit the header's nodes, which have {each}")
    return [_node(f"node-{index}", each + (index < extra)) for index in range(count)]


def _size(header: dict[str, str], name: str) -> int:
    """0 if it is unknown. The sizes of partitions may follow it."""
    text = header.get(name.lower()) or "0"
    if not (number := re.match(r"(-1|\d{1,9})(\s*\(|\s+\D|$)", text)):
        raise InputError(f"{name}: {text[:40]!r} is not a whole number")
    return max(int(number[1]), 0)


def _node(name: str, cpus: int) -> Manifest:
    capacity = {"cpu": str(cpus), "pods": str(max(cpus, 110))}
    metadata = {"name": name, "labels": {HOSTNAME: name}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"capacity": capacity}}
