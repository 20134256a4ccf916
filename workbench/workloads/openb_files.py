"""The published files of the openb trace: fetched by checksum, and read row by row."""

import math
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from workbench.inputs.parsers.tabular import Row, read_rows, require_columns
from workbench.model.errors import InputError, suggest
from workbench.model.shares import WHOLE
from workbench.model.units import SECOND, Nanoseconds
from workbench.workloads.load import refuse_too_many
from workbench.workloads.manifests import GPU, MEBIBYTE, PODS_PER_NODE, Amounts
from workbench.workloads.options import label_value

_COMMIT = "7a6c496e4f4b6ce6150be8f881cb051bf2abff42"
URL = f"https://raw.githubusercontent.com/alibaba/clusterdata/{_COMMIT}/cluster-trace-gpu-v2023/csv/"

NODE_LIST = "openb_node_list_all_node.csv"
_VARIANTS = {
    "cpu0": "1bc3fd9ee5c1468ccd018f624d9222746e08d59f963f66b925804734271c0eaa",
    "cpu037": "8ed554026d041b15ff21ddc104d9a21dbd9a93c496262fa23ef7b5be27e220dc",
    "cpu050": "747f43247bffc2b0bb081d7f61f0705ca8d390dafc0b647e642c92f3baf3ba1e",
    "cpu072": "f8a2b031461b54d7b9f06d55473c2371eb3357b78a255c646bdca5e0833a8a2f",
    "cpu100": "bec1c33fbdde61fd463877534ec79b393aec73e1cbb22d55fab9f166ac480982",
    "cpu200": "b7e9d8a1a601da84d6e0b4110b19ef5001be5e4796d33e7b82f166ba95161f87",
    "cpu235": "87bebd4d012faa8305ce1fd82737f51cf03361aac28b75d42e34aa656d7f4ee0",
    "cpu250": "134c21ff96d57533df8a37b67632972884fec9396e77cd0898ddc370cc8e607d",
    "cpu300": "76528825f40ee662cb098b3b6e683c1efd9f87a0c8af7e628df1f32c639636d1",
    "default": "1ee7ed79c27a3b0861cda8ddba86a004c6aba904caafa329a76ae93ca63834a8",
    "gpushare100": "12dbc07d6a49bf8641e2275a2ff5bf7be74b5df7d148d531e135b140b95f9a3d",
    "gpushare20": "9be2d0efb52e242c32e23dd184cc5fcc1983478c6c9c02cbb6b4b62925c0ffcd",
    "gpushare40": "d83ce79a4eb6987524bedbb0c65e41aed3a36bf6c1b78b86234c3687a07e1d40",
    "gpushare60": "d31809628128a1f24491086eda4af3e23882b9213d3ef57a56ee2d1af69492fe",
    "gpushare80": "88b6649369ced40d0fde287d2498ea61ff4b05fccba8bdc95daf6042f2f8431e",
    "gpuspec05": "8f1c0ef7e4e511e982bd2818898ba22ee6d273bf5fce124b7ace285b5928cf4e",
    "gpuspec10": "2dc7e4cb9480484f08539720b433a9ec9ab5d76b396f3f7557c53a2ff78a7611",
    "gpuspec20": "6b9b89ab8913c1c074e994e98f548cf1a872fc5f76f2442ca8cd514a478b00a9",
    "gpuspec25": "9d030679a2ccd7e27a7ec9ff15baff34480d22a0012515691fc187e3f35ee68c",
    "gpuspec33": "eca4f746db1e5b25864ad021b55ece3943e101a3ebd4574d09dcb95c46117652",
}
CHECKSUMS = {
    NODE_LIST: "5a85c2af79c66a1efff8bbcbda430400aae56d8431370d738480967e1a9c6b15",
    **{f"openb_pod_list_{variant}.csv": checksum for variant, checksum in _VARIANTS.items()},
}
_NO_TIMES = "the trace's multigpu lists have no times, so they cannot be replayed; take another variant"

_TIMES = ("creation_time", "deletion_time", "scheduled_time")
_QOS = {name.lower(): name for name in ("LS", "BE", "Burstable", "Guaranteed")}
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?")
_LARGEST = 4e9  # as seconds, 126 years


def pod_list(variant: str) -> str:
    """The name of a variant's file."""
    if str(variant).startswith("multigpu"):
        raise InputError(f"variant: {_NO_TIMES}")
    if variant not in _VARIANTS:
        hint = suggest(variant, _VARIANTS) or f"; the variants are {', '.join(_VARIANTS)}"
        raise InputError(f"variant: there is no {variant!r}{hint}")
    return f"openb_pod_list_{variant}.csv"


def fetch(name: str) -> Path:
    """The file in the user's cache, downloaded if it is absent or damaged."""
    import pooch

    cache = pooch.os_cache("kube-scheduler-workbench") / "openb"
    try:
        return Path(pooch.retrieve(URL + name, f"sha256:{CHECKSUMS[name]}", fname=name, path=cache))
    except ValueError:
        problem = "what came does not have the published checksum"
    except OSError as error:
        problem = type(error).__name__ if len(str(error)) > 200 else str(error)
    raise InputError(
        f"{name}: the download failed ({problem}). Get {URL}{name} another way, "
        f"then give its path (pods and nodes; --pods and --nodes) or put it in {cache}"
    )


class TraceNode(NamedTuple):
    name: str
    capacity: Amounts
    model: str


class TracePod(NamedTuple):
    name: str
    created: Nanoseconds
    runtime: Nanoseconds
    requests: Amounts
    share: int
    """The thousandths of its one GPU that it needs, or 0 if it needs whole ones or none."""
    models: tuple[str, ...]
    """The GPU models that it accepts; empty for any."""
    qos: str


def read_nodes(path: str | PathLike[str]) -> list[TraceNode]:
    rows = _named_rows(path, ["sn", "cpu_milli", "memory_mib", "gpu", "model"], "nodes")
    return [
        TraceNode(
            row["sn"], _amounts(row, "gpu", PODS_PER_NODE), "".join(_labels(row, "model", [row["model"].upper()]))
        )
        for row in rows
    ]


def read_pods(path: str | PathLike[str]) -> list[TracePod]:
    """In order of creation, then of name."""
    rows = _named_rows(path, ["name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"], "pods")
    table = rows[0].table
    if not any("time" in column for column in table.places):
        raise InputError(f"{table.source}: there is no column 'creation_time'; {_NO_TIMES}")
    require_columns(table.header, [*_TIMES, "gpu_spec", "qos"], table.source)
    return sorted(map(_pod, rows), key=lambda pod: (pod.created, pod.name))


def _named_rows(path: str | PathLike[str], columns: Sequence[str], what: str) -> list[Row]:
    """Rows that each have a name of their own, in the first of ``columns``."""
    rows = read_rows(path, columns)
    lines: dict[str, int] = {}
    if not rows:
        raise InputError(f"{path}: there are no {what} under the header")
    refuse_too_many(len(rows), what, f"take a part of {path}")
    for row in rows:
        if not _NAME.fullmatch(name := row[columns[0]]):
            rule = "up to 63 small letters and digits, with - and . only inside"
            raise row.error(columns[0], f"{name!r} is not a name: {rule}")
        if name in lines:
            raise row.error(columns[0], f"{name!r} is used twice; the first is on line {lines[name]}")
        lines[name] = row.line
    return rows


def _pod(row: Row) -> TracePod:
    start = "creation_time" if row.blank("scheduled_time") else "scheduled_time"
    runtime = _time(row, "deletion_time") - _time(row, start)
    if runtime < 0:
        raise row.error("deletion_time", f"{row['deletion_time']} is before the {start}, {row[start]}")
    requests = _amounts(row, "num_gpu", 1)
    milli = _number(row, "gpu_milli") if requests[GPU] == 1 else WHOLE
    return TracePod(
        name=row["name"],
        created=_time(row, "creation_time"),
        runtime=runtime,
        requests=requests,
        share=max(math.ceil(milli), 1) if milli < WHOLE else 0,
        models=_labels(row, "gpu_spec", row["gpu_spec"].upper().split("|")),
        qos="".join(_labels(row, "qos", [_QOS.get(row["qos"].lower(), row["qos"])])),
    )


def _amounts(row: Row, gpus: str, pods: int) -> Amounts:
    memory = round(_number(row, "memory_mib") * MEBIBYTE)
    return {"cpu": _whole(row, "cpu_milli"), "memory": memory, GPU: _whole(row, gpus), "pods": pods}


def _labels(row: Row, column: str, values: Sequence[str]) -> tuple[str, ...]:
    try:
        return () if row.blank(column) else tuple(sorted({label_value(each.strip()) for each in values}))
    except InputError as error:
        raise row.error(column, error) from None


def _number(row: Row, column: str) -> float:
    if not 0 <= (value := row.number(column)) <= _LARGEST:
        raise row.error(column, f"{row[column]} is {'negative' if value < 0 else f'past the limit of {_LARGEST:,.0f}'}")
    return value


def _whole(row: Row, column: str) -> int:
    if not (value := _number(row, column)).is_integer():
        raise row.error(column, f"{row[column]} is not a whole number")
    return int(value)


def _time(row: Row, column: str) -> Nanoseconds:
    return round(_number(row, column) * 10**6) * (SECOND // 10**6)
