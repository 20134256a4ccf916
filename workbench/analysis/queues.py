"""Where each pending pod was at each moment, rebuilt from its moves and attempts."""

from collections.abc import Hashable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.analysis.levels import changes, level, moments, sampled
from workbench.analysis.pods import Array, By, classes, find, left_at, numbers, waits
from workbench.model.errors import InputError
from workbench.model.tables import QUEUES, Columns, Tables

PLACES = (*QUEUES, "in_flight")
REQUEUED = "ScheduleAttemptFailure"
POPPED_EARLY = "PopFromBackoffQ"


class Stays(NamedTuple):
    """A value for each stay of a pod in one of PLACES, each pod's together and in order."""

    uid: Array
    place: Array  # a position in PLACES
    start: Array
    end: Array  # infinite if the run ended first
    move: Array  # the row of moves that began the stay, or -1
    attempt: Array  # likewise, of attempts


_STAYS: WeakKeyDictionary[Tables, Stays] = WeakKeyDictionary()


def has_attempts(run: Tables) -> bool:
    return run.info.get("recorded") != "pods"


def has_moves(run: Tables) -> bool:
    """The lab can be told not to log moves, and then its pods are tried without ever entering the active queue."""
    if run.info.get("source") == "lab" and len(run.attempts):
        return bool((run.moves.queue == "active").any())
    return has_attempts(run)


def spans(run: Tables) -> pd.DataFrame:
    """The stays as a table, with their places by name."""
    found = stays_of(run)
    return pd.DataFrame(found._asdict() | {"place": pd.Categorical.from_codes(found.place, PLACES)}, copy=False)


def stays_of(run: Tables) -> Stays:
    if not has_moves(run):
        how = "without its moves" if has_attempts(run) else "with its pods only"
        raise InputError(f"this needs the run's attempts and moves, and the run was recorded {how}")
    if run not in _STAYS:
        _STAYS[run] = _stays(Columns(run, "pods"), Columns(run, "moves"), Columns(run, "attempts"))
    return _STAYS[run]


def _stays(pods: Columns, moves: Columns, attempts: Columns) -> Stays:
    cut_short = ~np.isnan(pods.in_flight_since)
    popped = np.concatenate([attempts.uid, pods.uid[cut_short]])
    uid = np.concatenate([moves.uid, popped])
    start = np.concatenate([moves.time, attempts.time, pods.in_flight_since[cut_short]])
    # At equal times moves come before the pop, but for the requeue after an attempt that took no time.
    failures = _running_count(moves.uid, moves.event == REQUEUED)
    earlier_pops = _running_count(popped, np.ones(len(popped), bool)) - 1
    row = np.lexsort((np.concatenate([failures, earlier_pops]), start, uid))
    uid, start = uid[row], start[row]

    following = np.full(len(row), np.inf)
    following[:-1] = np.where(uid[1:] == uid[:-1], start[1:], np.inf)
    left = left_at(pods)[pd.Index(pods.uid).get_indexer(uid)]
    queue = pd.Index(PLACES, dtype=object).get_indexer(pd.Index(moves.queue, dtype=object))
    attempt = row - len(moves)
    return Stays(
        uid=uid,
        place=np.concatenate([queue, np.full(len(popped), len(QUEUES))]).astype(np.int8)[row],
        start=start,
        end=np.maximum(np.minimum(following, left), start),
        move=np.where(attempt < 0, row, -1),
        attempt=np.where((attempt >= 0) & (attempt < len(attempts)), attempt, -1),
    )


def _running_count(uid: Array, counted: Array) -> Array:
    """For each row, how many of its pod's rows are counted, up to and including itself.

    >>> _running_count(np.array([7, 3, 7, 7]), np.array([True, True, False, True])).tolist()
    [1, 1, 1, 2]
    """
    order = np.argsort(uid, kind="stable")
    so_far = np.concatenate([[0], np.cumsum(counted[order])])
    counts = np.empty(len(uid), int)
    counts[order] = so_far[1:] - so_far[np.searchsorted(uid[order], uid[order])]
    return counts


def depths(run: Tables, by: By | None = None) -> dict[Hashable, pd.Series]:
    """How many pods were in each place, or were pending in each class, from each of its own changes on."""
    parts: dict[Hashable, Array]
    if by is None:
        stays = stays_of(run)
        start, end = stays.start, stays.end
        parts = {place: stays.place == code for code, place in enumerate(PLACES)}
    else:
        pods = waits(run)
        start, end, parts = numbers(pods.created), left_at(pods), classes(pods, by)
    times = {name: changes(start[mask], end[mask], (0.0, run.end)) for name, mask in parts.items()}
    return {name: pd.Series(level(start[mask], end[mask], times[name]), times[name]) for name, mask in parts.items()}


def queue_depth(run: Tables, by: By | None = None) -> pd.DataFrame:
    """The same as one table, with a row for each moment at which any of them changes."""
    curves = depths(run, by)
    return sampled(curves, moments(curves, (0.0, run.end))).rename_axis("time")


def story(run: Tables, pod: str | int) -> pd.DataFrame:
    """One pod's stays, in order: in each queue, in each attempt, and on its node."""
    found = find(run, pod)
    stays = spans(run)
    stays = stays[stays.uid.isin(found.uid)].reset_index(drop=True)
    details = run.attempts.reindex(stays.attempt)[["result", "node", "nominated", "rejectors", "message"]]
    pending = pd.concat([stays, details.astype(object).reset_index(drop=True)], axis=1).assign(
        place=stays.place.astype(object),
        event=run.moves.event.reindex(stays.move).to_numpy(dtype=object),
        attempt=(stays.place == "in_flight").groupby(stays.uid).cumsum().where(stays.place == "in_flight"),
    )
    bound = found[found.bound.notna()]
    running = bound[["uid", "node"]].assign(place="running", start=bound.bound, end=bound.ended)
    rows = pd.DataFrame([*pending.to_dict("records"), *running.to_dict("records")], columns=pending.columns)
    rows = rows.sort_values("uid", kind="stable", ignore_index=True)
    end = np.fmin(numbers(rows.end), run.end)
    rows = rows.assign(end=end, seconds=(end - numbers(rows.start)).round(9), attempt=rows.attempt.astype("Int64"))
    texts = ["event", *details.columns]
    rows[texts] = rows[texts].astype("string").fillna("").astype(str)
    return rows[["uid", "start", "end", "seconds", "place", "event", "attempt", *details.columns]]
