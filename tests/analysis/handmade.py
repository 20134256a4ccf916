"""Runs written by hand, so that each measure can be checked against arithmetic."""

import pandas as pd
import pyarrow as pa

from workbench.analysis.pods import ALL
from workbench.analysis.replications import Replications
from workbench.api.run import Run
from workbench.model.tables import SCHEMAS


def pod(name, created=0, bound=None, ended=None, cpu=1, memory=0, gpu=0, node="n1", **columns):
    requests = {"cpu": cpu, "memory": memory, **({"nvidia.com/gpu": gpu} if gpu else {})}
    state = "ended" if ended is not None else "unschedulable" if bound is None else "running"
    return {
        "pod": name if "/" in name else f"default/{name}",
        "created": created,
        "bound": bound,
        "ended": ended,
        "node": None if bound is None else node,
        "attempts": 1,
        "state": state,
        "priority": 0,
        "labels": {},
        "profile": "default-scheduler",
        "cpu": cpu,
        "memory": memory,
        "requests": requests,
        **columns,
    }


def node(name="n1", cpu=4, memory=16, gpu=0, start=0, end=None):
    allocatable = {"cpu": cpu, "memory": memory, "pods": 110, **({"nvidia.com/gpu": gpu} if gpu else {})}
    return {"node": name, "start": start, "end": end, "cpu": cpu, "memory": memory, "allocatable": allocatable}


def attempt(uid, time, result="unschedulable", takes=0.5, **columns):
    ends = dict.fromkeys(["decided", "released", "finished"], time + takes)
    rejectors = "NodeResourcesFit" if result == "unschedulable" else None
    return {"uid": uid, "time": time, "result": result, "api_calls": 1, "rejectors": rejectors, **ends, **columns}


def move(uid, time, queue, event):
    return {"uid": uid, "time": time, "queue": queue, "event": event}


def run_of(pods=(), *, nodes=None, residents=(), attempts=(), moves=(), end=100, **info):
    """Pods get the uids 0, 1, 2 and so on."""
    rows = {
        "pods": [{"uid": uid, **each} for uid, each in enumerate(pods)],
        "residents": [{"uid": uid, **each} for uid, each in enumerate(residents, len(pods))],
        "nodes": [node()] if nodes is None else nodes,
        "attempts": attempts,
        "moves": moves,
    }
    tables = {name: pa.Table.from_pylist(list(each), SCHEMAS[name]) for name, each in rows.items()}
    bound = sum(each["bound"] is not None for each in pods)
    summary = {"pods": len(pods), "scheduled": bound, "attempts": sum(each["attempts"] for each in pods)}
    policy = {"release": "1.34", "switches": {"gating_counts_as_incoming": True}}
    return Run(tables, {"source": "model", "seed": 0, "end": end, "summary": summary, "policy": policy, **info})


def retried(name="big", labels=None, **info):
    """One pod is rejected twice, then bound; a second is deleted as it sleeps; a third is in flight at the end."""
    return run_of(
        [
            pod(name, 0, bound=12.5, ended=18, attempts=3, cpu=4, labels=labels or {}),
            pod("gone", 1, ended=6, end_reason="deleted"),
            pod("late", 19, attempts=0, state="in_flight", in_flight_since=19.5),
        ],
        attempts=[
            attempt(0, 0, message="0/1 nodes are available"),
            attempt(1, 1),
            attempt(0, 5, api_calls=0),
            attempt(0, 12, "scheduled", node="n1"),
        ],
        moves=[
            move(0, 0, "active", "UnschedulablePodAdd"),
            move(0, 0.5, "unschedulable", "ScheduleAttemptFailure"),
            move(1, 1, "active", "UnschedulablePodAdd"),
            move(1, 1.5, "unschedulable", "ScheduleAttemptFailure"),
            move(0, 2, "backoff", "AssignedPodDelete"),
            move(0, 5, "active", "PopFromBackoffQ"),
            move(0, 5.5, "unschedulable", "ScheduleAttemptFailure"),
            move(0, 10, "active", "NodeAdd"),
            move(2, 19, "active", "UnschedulablePodAdd"),
        ],
        end=20,
        **info,
    )


def replications(values, *, measure="wait_mean", unreal=None, comparisons=None, **more):
    """From each policy's values, seed by seed. Further measures come by name."""
    empty = {policy: [0] * len(each) for policy, each in values.items()}
    rows = [
        (policy, seed, ALL, name, float(value), type(value).__name__ == "MoreThan")
        for name, by_policy in {**dict.fromkeys(["depth_mean", "depth_growth"], empty), measure: values, **more}.items()
        for policy, each in by_policy.items()
        for seed, value in enumerate(each)
    ]
    results = pd.DataFrame(rows, columns=["policy", "seed", "group", "measure", "value", "more_than"])
    return Replications(
        results, {**{policy: [] for policy in values}, **(unreal or {})}, None, 0.95, comparisons=comparisons
    )
