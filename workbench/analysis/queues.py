"""Where each pending pod was at each moment, rebuilt from its moves and attempts."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.analysis.levels import changes, level
from workbench.analysis.pods import Array, By, classes, find, left_at, numbers, waits
from workbench.model.errors import InputError
from workbench.model.tables import QUEUES, Tables

PLACES = (*QUEUES, "in_flight")
REQUEUED = "ScheduleAttemptFailure"
POPPED_EARLY = "PopFromBackoffQ"

_SPANS: WeakKeyDictionary[Tables, pd.DataFrame] = WeakKeyDictionary()


def has_attempts(run: Tables) -> bool:
    return run.info.get("recorded") != "pods"


def has_moves(run: Tables) -> bool:
    """The lab can be told not to log moves, and then its pods are tried without ever entering the active queue."""
    if run.info.get("source") == "lab" and len(run.attempts):
        return bool((run.moves.queue == "active").any())
    return has_attempts(run)


def spans(run: Tables) -> pd.DataFrame:
    """A row for each stay of a pod in one of PLACES, each pod's together and in order.

    ``end`` is infinite if the run ended first. ``move`` and ``attempt`` are the rows that began the stay, or -1.
    """
    if not has_moves(run):
        how = "without its moves" if has_attempts(run) else "with its pods only"
        raise InputError(f"this needs the run's attempts and moves, and the run was recorded {how}")
    if run not in _SPANS:
        _SPANS[run] = _spans(run.pods, run.moves, run.attempts)
    return _SPANS[run]


def _spans(pods: pd.DataFrame, moves: pd.DataFrame, attempts: pd.DataFrame) -> pd.DataFrame:
    cut_short = pods[pods.in_flight_since.notna()]
    popped = np.concatenate([attempts.uid, cut_short.uid])
    uid = np.concatenate([moves.uid, popped])
    start = np.concatenate([numbers(moves.time), numbers(attempts.time), numbers(cut_short.in_flight_since)])
    # At equal times moves come before the pop, but for the requeue after an attempt that took no time.
    failures = (moves.event == REQUEUED).groupby(moves.uid).cumsum()
    turn = np.concatenate([failures, pd.Series(popped).groupby(popped).cumcount()])
    row = np.lexsort((turn, start, uid))
    uid, start = uid[row], start[row]

    following = np.full(len(row), np.inf)
    following[:-1] = np.where(uid[1:] == uid[:-1], start[1:], np.inf)
    left = left_at(pods)[pd.Index(pods.uid).get_indexer(uid)]
    place = np.concatenate([pd.Index(PLACES).get_indexer(moves.queue), np.full(len(popped), len(QUEUES))])
    attempt = row - len(moves)
    return pd.DataFrame(
        {
            "uid": uid,
            "place": pd.Categorical.from_codes(place[row], PLACES),
            "start": start,
            "end": np.maximum(np.minimum(following, left), start),
            "move": np.where(attempt < 0, row, -1),
            "attempt": np.where((attempt >= 0) & (attempt < len(attempts)), attempt, -1),
        },
        copy=False,
    )


def queue_depth(run: Tables, by: By | None = None) -> pd.DataFrame:
    """How many pods were in each place, or were pending in each class, from each moment of change on."""
    parts: dict[Hashable, Array]
    if by is None:
        stays = spans(run)
        start, end = numbers(stays.start), numbers(stays.end)
        parts = {place: np.asarray(stays.place == place) for place in PLACES}
    else:
        pods = waits(run)
        start, end, parts = numbers(pods.created), left_at(pods), classes(pods, by)
    times = changes(start, end, (0.0, run.end))
    depths = {name: level(start[mask], end[mask], times) for name, mask in parts.items()}
    return pd.DataFrame(depths, index=pd.Index(times, name="time"))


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
