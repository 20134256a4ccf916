"""A run in Chrome's Trace Event Format, which Perfetto opens.

Slices on one thread must nest, and stays in a queue overlap at will. So each track is a process, whose threads are
as many lanes as it needs. Times are whole microseconds, which no reader rounds into an overlap.
"""

import gzip
import json
from collections.abc import Iterator
from contextlib import nullcontext
from heapq import heappop, heappush
from io import BufferedWriter
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from workbench.analysis.levels import Window, changes, level
from workbench.analysis.pods import numbers, seconds
from workbench.analysis.queues import has_attempts, has_moves, spans
from workbench.model.errors import InputError
from workbench.model.tables import QUEUES, Tables
from workbench.model.units import Duration
from workbench.model.writing import whole

FORMAT = 1
Event: TypeAlias = dict[str, Any]


def save(run: Tables, path: str | PathLike[str], start: Duration, end: Duration | None) -> None:
    window = seconds("start", start), run.end if end is None else min(seconds("end", end), run.end)
    if window[0] > window[1]:
        raise InputError(f"start: {window[0]:g} s is after the end, at {window[1]:g} s")
    if not has_attempts(run):
        raise InputError("a trace needs the run's attempts, and the run was recorded with its pods only")
    about = {"workbench_trace_format": FORMAT, "source": run.info.get("source"), "seed": run.info.get("seed")}
    compressed = str(path).endswith(".gz")
    with (
        whole(path) as raw,
        BufferedWriter(gzip.GzipFile("", "wb", 3, raw)) if compressed else nullcontext(raw) as file,
    ):
        file.write(f'{{"otherData": {json.dumps(about)}, "traceEvents": ['.encode())
        for number, event in enumerate(_events(run, window)):
            file.write((b",\n" if number else b"\n") + json.dumps(event, separators=(",", ":")).encode())
        file.write(b"\n]}\n")


def _events(run: Tables, window: Window) -> Iterator[Event]:
    # A thread whose number is also a process's would be taken for its main thread.
    threads = 100
    for process, (title, slices) in enumerate(_tracks(run), 1):
        yield {"ph": "M", "pid": process, "name": "process_name", "args": {"name": title}}
        yield {"ph": "M", "pid": process, "name": "process_sort_index", "args": {"sort_index": process}}
        slices = _clipped(slices, window)
        lanes = _lanes(slices)
        for lane in range(max(lanes, default=-1) + 1):
            yield {"ph": "M", "pid": process, "tid": threads + lane, "name": "thread_name", "args": {"name": "lane"}}
        details = [name for name in slices if name not in ("pod", "start", "end", "kind")]
        columns = (slices[name].tolist() for name in ("pod", "start", "end", "kind", *details))
        for lane, pod, start, end, kind, *values in zip(lanes, *columns, strict=True):
            args = {name: value for name, value in zip(details, values, strict=True) if pd.notna(value)}
            place = {"pid": process, "tid": threads + lane, "ts": start, "dur": end - start}
            yield {"ph": "X", "name": pod, "cat": kind, **place, "args": args}
        if title in QUEUES:
            start, end = numbers(slices.start), numbers(slices.end)
            times = changes(start, end, (round(window[0] * 1e6), round(window[1] * 1e6)))
            for time, depth in zip(times.tolist(), level(start, end, times).tolist(), strict=True):
                yield {"ph": "C", "pid": process, "name": title, "ts": int(time), "args": {"pods": int(depth)}}
        threads += max(lanes, default=-1) + 1


def _tracks(run: Tables) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each track's slices: ``pod``, ``start``, ``end``, ``kind``, and any details."""
    attempts = run.attempts.assign(attempt=run.attempts.groupby("uid").cumcount() + 1)
    told = attempts[["pod", "uid", "attempt", "result", "node", "nominated", "rejectors", "message"]]
    # A real scheduler's log does not tell when its loop was free again.
    over = attempts.released.fillna(attempts.decided).fillna(attempts.finished).fillna(attempts.time)
    cut_short = run.pods.loc[run.pods.in_flight_since.notna(), ["pod", "uid", "in_flight_since"]]
    unfinished = cut_short.rename(columns={"in_flight_since": "start"}).assign(end=run.end, result="unfinished")
    yield "attempts", told.assign(start=attempts.time, end=over, kind="attempt")

    permitted = attempts.decided + attempts.permit_wait.fillna(0)
    placed = attempts[["pod", "uid", "attempt", "result", "node"]]
    waiting = placed.assign(start=attempts.decided, end=permitted, kind="permit")[attempts.permit_wait.notna()]
    binding = placed.assign(start=permitted, end=attempts.finished, kind="binding")
    yield "binding", binding[attempts.node.notna() & (attempts.permit_result.fillna("Success") == "Success")]
    if len(waiting):
        yield "waiting on Permit", waiting
    if len(unfinished):
        yield "in flight at the end", unfinished.assign(kind="unfinished")
    if has_moves(run):
        stays, names = spans(run), run.pods.set_index("uid").pod
        for queue in QUEUES:
            here = stays.loc[(stays.place == queue) & (stays.end > stays.start), ["uid", "start", "end", "move"]]
            events = run.moves.event.to_numpy()[here.pop("move")]
            yield queue, here.assign(pod=here.uid.map(names), event=events, kind="queue")


def _clipped(slices: pd.DataFrame, window: Window) -> pd.DataFrame:
    slices = slices[(slices.end >= window[0]) & (slices.start <= window[1])]
    start, end = (np.rint(numbers(slices[name].clip(*window)) * 1e6).astype(np.int64) for name in ("start", "end"))
    return slices.assign(start=start, end=np.maximum(start, end)).sort_values("start", kind="stable")


def _lanes(slices: pd.DataFrame) -> list[int]:
    """For each slice, in order of start, the first lane that is free."""
    lanes: list[int] = []
    free: list[int] = []
    busy: list[tuple[int, int]] = []
    for start, end in zip(slices.start.tolist(), slices.end.tolist(), strict=True):
        while busy and busy[0][0] <= start:
            heappush(free, heappop(busy)[1])
        lanes.append(heappop(free) if free else len(busy))
        # A slice of no length would seem to lie inside the next one to start then.
        heappush(busy, (max(end, start + 1), lanes[-1]))
    return lanes
