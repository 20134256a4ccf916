"""Lays each pod's way through the queues over its group's room, and adds up the time by cause."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.model.tables import CAUSES, QUEUES, SCHEMAS
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.cache.columns import Array
from workbench.sim.attribution.room import Room

# A pod is in a group, whose number is 0 or more, or else it has one of these statuses.
UNSEEN, IGNORED, PERMIT, BINDING = -1, -2, -3, -4
_STATUSES = {UNSEEN: "unseen", IGNORED: "ignored", PERMIT: "permit", BINDING: "binding"}
_PLACES = (*QUEUES, "in_flight")
_WITH_ROOM = {"active": "behind", "backoff": "backoff", "unschedulable": "asleep", "in_flight": "cycle"}
_KEPT = np.iinfo(np.int64).min  # in a list of changes: this value stays as it was


class Stays(NamedTuple):
    """Spans in which a pod's group and place were constant, each pod's together and in order."""

    uid: Array
    start: Array
    end: Array
    group: Array
    place: Array
    woken_by: Array
    """For a sleep: the place, among the distinct events, of the one that ended it. Otherwise -1."""


class Ledger:
    def __init__(self) -> None:
        self.rooms: list[tuple[int, Nanoseconds, Room, str | None]] = []
        """Group, time, its room from then on, and who took the room that it had."""
        self.room_on_arrival: dict[int, bool] = {}
        self._entries: list[int] = []

    def enter(self, uid: int, time: Nanoseconds, group: int) -> None:
        self._entries += uid, time, group

    def tables(self, recorded: dict[str, pa.Table], end: Nanoseconds) -> dict[str, pa.Table]:
        entries = np.array(self._entries, np.int64).reshape(-1, 3).T
        events = recorded["moves"]["event"].dictionary_encode().combine_chunks()
        stays = _stays(recorded, entries, events.indices.to_numpy(), end)
        rooms = sorted(self.rooms, key=lambda row: row[0])
        names = dict(zip(recorded["pods"]["uid"].to_pylist(), recorded["pods"]["pod"].to_pylist(), strict=True))
        groups = _memberships(stays)
        return {
            "waits": self._waits(stays, rooms, names, events.dictionary.to_pylist()),
            "groups": groups,
            "rooms": _room_table(rooms, groups),
        }

    def _waits(self, stays: Stays, rooms: list[Any], names: dict[int, str], events: list[str]) -> pa.Table:
        # Stays that differ only in their times share a row, so Python sees each pod but a few times.
        sizes = int(stays.uid.max(initial=0)) + 1, 1 - BINDING, len(_PLACES), len(events) + 1
        keys = stays.uid, -np.minimum(stays.group, 0), stays.place, stays.woken_by + 1
        distinct, key_of = np.unique(np.ravel_multi_index(keys, sizes), return_inverse=True)
        parts: dict[tuple[Any, ...], float] = {}
        for (state, plugin), lengths in _by_room(stays, rooms):
            totals = np.bincount(key_of, lengths)
            found = totals.nonzero()[0]
            columns = (each.tolist() for each in (*np.unravel_index(distinct[found], sizes), totals[found]))
            for uid, status, place, event, total in zip(*columns, strict=True):
                cause = _STATUSES[-status] if status else _cause(_PLACES[place], state)
                existed = self.room_on_arrival.get(uid, False) if cause == "unseen" else state == "free"
                key = (
                    *(uid, CAUSES.index(cause), existed or cause in ("permit", "binding")),
                    (plugin or "") if cause == "no_room" else "",
                    events[event - 1] if cause == "asleep" and event else "",
                )
                parts[key] = parts.get(key, 0) + total
        rows = [
            (uid, names[uid], CAUSES[cause], total / SECOND, existed, plugin or None, event or None)
            for (uid, cause, existed, plugin, event), total in sorted(parts.items())
        ]
        return _table("waits", *zip(*rows, strict=True))


def _cause(place: str, room: str) -> str:
    return "gated" if place == "gated" else {"none": "no_room", "held": "held"}.get(room) or _WITH_ROOM[place]


def _times(column: pa.ChunkedArray, otherwise: Nanoseconds = 0) -> Array:
    seconds = column.to_numpy()
    return np.where(np.isnan(seconds), otherwise, np.rint(np.nan_to_num(seconds) * SECOND).astype(np.int64))


def _stays(recorded: dict[str, pa.Table], entries: Array, events: Array, end: Nanoseconds) -> Stays:
    pods, moves, attempts = recorded["pods"], recorded["moves"], recorded["attempts"]
    uids, tried = pods["uid"].to_numpy(), attempts["uid"].to_numpy()
    cut_short = pods.filter(pods["in_flight_since"].is_valid())
    left = np.zeros(max(uids.max(initial=0), entries[0].max(initial=0)) + 1, np.int64)
    left[uids] = np.minimum(_times(pods["bound"], end), _times(pods["ended"], end))
    # Uid, time, and then group, row of moves and whether it is in flight. At equal times the later line counts.
    changes: list[tuple[Any, ...]] = [
        (uids, _times(pods["created"]), UNSEEN, -1, 0),
        (*entries, _KEPT, _KEPT),
        (moves["uid"].to_numpy(), _times(moves["time"]), _KEPT, np.arange(len(moves)), _KEPT),
        (tried, _times(attempts["finished"]), _KEPT, _KEPT, 0),
        (tried, _times(attempts["time"]), _KEPT, _KEPT, 1),
        (cut_short["uid"].to_numpy(), _times(cut_short["in_flight_since"]), _KEPT, _KEPT, 1),
    ]
    uid, time, *values = (
        np.concatenate([np.broadcast_to(each[field], len(each[0])) for each in changes]) for field in range(5)
    )
    order = np.lexsort((time, uid))
    uid, time = uid[order], time[order]
    until = np.minimum(np.where(np.diff(uid, append=-1) == 0, np.roll(time, -1), end), left[uid])
    lasting = np.flatnonzero(until > time)
    group, move, flying = (_carry(each[order], lasting) for each in values)

    queues = moves["queue"].dictionary_encode().combine_chunks()
    places = np.array([*map(_PLACES.index, queues.dictionary.to_pylist())], np.int64)[queues.indices.to_numpy()]
    place = np.where(flying, _PLACES.index("in_flight"), np.append(places, 0)[move])
    woken_by = np.where(
        place == _PLACES.index("unschedulable"), _next_events(moves["uid"].to_numpy(), events)[move], -1
    )
    return Stays(uid[lasting], time[lasting], until[lasting], group, place, woken_by)


def _carry(changes: Array, rows: Array) -> Array:
    """The value in force at each of these rows."""
    latest: Array = changes[np.maximum.accumulate(np.where(changes == _KEPT, 0, np.arange(len(changes))))[rows]]
    return latest


def _next_events(uids: Array, events: Array) -> Array:
    """For each move, the event of the same pod's next one or -1; and a last -1 for a pod that has made none."""
    order, following = np.argsort(uids, kind="stable"), np.full(len(uids) + 1, -1)
    same = np.diff(uids[order]) == 0
    following[order[:-1][same]] = events[order[1:][same]]
    return following


def _by_room(stays: Stays, rooms: list[Any]) -> Any:
    """Each kind of room, with how much of each stay it lasted. Running totals spare a pass over pods per change."""
    judged = stays.group >= 0
    yield (None, None), np.where(judged, 0, stays.end - stays.start)
    if not rooms:
        return
    kinds: dict[tuple[str, str | None], int] = {}
    rows = [(group, time, kinds.setdefault(room[:2], len(kinds))) for group, time, room, _ in rooms]
    group, since, kind = np.array(rows, np.int64).T
    moments = np.unique(since)

    def rank(groups: Array, times: Array) -> Array:
        ranks: Array = groups * (len(moments) + 1) + moments.searchsorted(times, "right")
        return ranks

    first, last = (rank(group, since).searchsorted(rank(stays.group, at), "right") - 1 for at in stays[1:3])
    head, tail = stays.start - since[first], stays.end - since[last]
    for name, number in kinds.items():
        holds = kind == number
        before = np.concatenate([[0], np.cumsum(np.diff(since) * holds[:-1])])
        yield name, judged * (before[last] + tail * holds[last] - before[first] - head * holds[first])


def _memberships(stays: Stays) -> pa.Table:
    opens = np.ones(len(stays.uid), bool)
    opens[1:] = (np.diff(stays.uid) != 0) | (np.diff(stays.group) != 0)
    first, last = opens & (stays.group >= 0), np.roll(opens, -1) & (stays.group >= 0)
    return _table("groups", stays.uid[first], stays.group[first], stays.start[first] / SECOND, stays.end[last] / SECOND)


def _room_table(rooms: list[Any], groups: pa.Table) -> pa.Table:
    """A group's last row ends when its last pod leaves."""
    numbers = groups["group"].to_numpy()
    closed = np.zeros(max([numbers.max(initial=0), *(row[0] for row in rooms[-1:])]) + 1)
    np.maximum.at(closed, numbers, groups["end"].to_numpy())
    rows = []
    for (group, time, room, _), after in zip(rooms, [*rooms[1:], (-1, 0, None, None)], strict=False):
        end, taker = (after[1] / SECOND, after[3]) if after[0] == group else (closed[group], None)
        if end > time / SECOND:
            rows.append((group, time / SECOND, end, *room, taker))
    return _table("rooms", *zip(*rows, strict=True))


def _table(name: str, *columns: Any) -> pa.Table:
    return pa.table(list(columns), schema=SCHEMAS[name]) if columns else SCHEMAS[name].empty_table()
