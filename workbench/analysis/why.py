"""Where waits went, from a run's tables of attribution, in numbers and in words."""

import numpy as np
import pandas as pd

from workbench.analysis.pods import ALL, By, classes, numbers
from workbench.analysis.queues import POPPED_EARLY, REQUEUED
from workbench.analysis.words import figure
from workbench.model.tables import CAUSES, Tables
from workbench.model.units import counted

WORDS = {
    "ignored": "ignored by the scheduler",
    "unseen": "not yet seen",
    "quota": "not admitted: no quota or room",
    "order": "not admitted: others came first",
    "gated": "gated",
    "no_room": "no room anywhere",
    "held": "room held for another pod",
    "asleep": "room existed, but asleep",
    "backoff": "room existed, but backing off",
    "behind": "room existed, but behind other pods",
    "cycle": "in its own cycle",
    "permit": "waiting on Permit",
    "binding": "binding",
}
BESIDE_FREE_ROOM = ["asleep", "backoff", "behind"]

_MOST_LISTED = 5


def totals(parts: pd.DataFrame) -> pd.Series:
    return parts.groupby("cause").seconds.sum().reindex(CAUSES, fill_value=0.0).round(9)


def means(parts: pd.DataFrame, pods: pd.DataFrame, by: By | None) -> pd.DataFrame:
    each = np.zeros((len(pods), len(CAUSES)))
    cells = pd.Index(pods.uid).get_indexer(parts.uid), pd.Index(CAUSES).get_indexer(parts.cause)
    np.add.at(each, cells, numbers(parts.seconds))
    groups = {ALL: np.ones(len(pods), bool), **({} if by is None else classes(pods, by))}
    sizes = [int(members.sum()) for members in groups.values()]
    rows = [each[members].sum(axis=0) / max(size, 1) for members, size in zip(groups.values(), sizes, strict=True)]
    table = pd.DataFrame(rows, pd.Index(list(groups), tupleize_cols=False), CAUSES)
    return table.assign(wait=table.sum(axis=1), beside_free_room=table[BESIDE_FREE_ROOM].sum(axis=1), pods=sizes)


def chances(run: Tables, uid: int) -> pd.DataFrame:
    """The spans in which there was room for a waiting pod, free or held."""
    groups, rooms = run._frame("groups"), run._frame("rooms")
    spans = groups[groups.uid == uid].merge(rooms[rooms.room != "none"], on="group", suffixes=("_pod", ""))
    spans = spans[(spans.start < spans.end_pod) & (spans.end > spans.start_pod)]
    # What became of the room after the pod had stopped waiting for it is no loss of this pod's.
    spans = spans.assign(
        start=np.maximum(spans.start, spans.start_pod),
        end=np.minimum(spans.end, spans.end_pod),
        taken_by=spans.taken_by.where(spans.end < spans.end_pod),
    ).sort_values("start", ignore_index=True)
    spans["seconds"] = (spans.end - spans.start).round(9)
    return spans[["start", "end", "seconds", "room", "held_by", "taken_by"]]


def wakings(run: Tables, uid: int) -> pd.DataFrame:
    """The moves that took a pod out of a sleep or from behind a gate, or kept it from falling asleep."""
    moves = run.moves[run.moves.uid == uid]
    awake = moves.queue.isin(["active", "backoff"])
    roused = awake & (~awake.shift(fill_value=True) | (moves.event == REQUEUED)) & (moves.event != POPPED_EARLY)
    return moves.loc[roused, ["time", "event"]].reset_index(drop=True)


def span(seconds: float) -> str:
    """A length of time, to three digits.

    >>> span(0.00032), span(295.04)
    ('0.32 ms', '295 s')
    """
    return f"{figure(seconds * 1000)} ms" if 0 < seconds < 0.1 else f"{figure(seconds)} s"


def breakdown(parts: pd.DataFrame, pods: int = 1) -> list[str]:
    """A line for each cause, with the mean over this many pods. Plugins and events are set in under theirs."""
    whole, lines = parts.seconds.sum(), []

    def add(seconds: float, words: str) -> None:
        lines.append(f"{span(seconds / pods):>12} {seconds / whole:6.1%}  {words}")

    for cause, seconds in totals(parts).items():
        if not seconds:
            continue
        own = parts[parts.cause == cause]
        reasons = ["refused by " + own.plugin.dropna().str.replace(",", ", "), "woken by " + own.event.dropna()]
        if cause == "no_room":
            reasons.append(pd.Series("there were no nodes", own.index[own.plugin.isna()], dtype=str))
        details = own.seconds.groupby(pd.concat(reasons)).sum().nlargest(_MOST_LISTED)
        if len(details) == 1 and np.isclose(details.iloc[0], seconds):
            add(seconds, f"{WORDS[cause]}: {details.index[0]}")
            continue
        add(seconds, WORDS[cause])
        for words, part in details.items():
            add(part, f"  {words}")
    return lines


def admission_in_words(parts: pd.DataFrame, jobs: int = 1) -> list[str]:
    """A line for each cause of these rows of ``job_waits``, with the mean over this many jobs."""
    words = {"quota": "no quota or room", "order": "it would fit, but others came first", "gated": "held back"}
    seconds = parts.groupby("cause").seconds.sum()
    return [
        f"{span(seconds[cause] / jobs):>12} {seconds[cause] / seconds.sum():6.1%}  {words[cause]}"
        for cause in words
        if cause in seconds
    ]


def fate(pod: pd.Series) -> str:
    attempts = counted(pod.attempts, "attempt")
    if pd.notna(pod.bound):
        return f"was bound to {pod.node} after {attempts}"
    if pd.notna(pod.ended):
        return f"was {pod.end_reason} before it was bound, after {attempts}"
    return f"was still pending at the end, after {attempts}" + (f" ({pod.message})" if pd.notna(pod.message) else "")


def wakings_in_words(woken: pd.DataFrame) -> list[str]:
    if woken.empty:
        return []
    events = woken.event.replace(REQUEUED, "an error or an event during its attempt")
    last = f"{events.iloc[-1]} at {woken.time.iloc[-1]:,.3f} s"
    if len(woken) == 1:
        return [f"It was woken by {last}."]
    if events.nunique() == 1:
        return [f"It was woken {len(woken):,} times, each by {events.iloc[-1]}, last at {woken.time.iloc[-1]:,.3f} s."]
    counts = ", ".join(f"{count:,} by {event}" for event, count in events.value_counts().items())
    return [f"It was woken {len(woken):,} times ({counts}), last by {last}."]


def chances_in_words(spans: pd.DataFrame) -> list[str]:
    lost, held, lines = spans[spans.taken_by.notna()], spans[spans.room == "held"], []
    if len(lost):
        takers = [f"{each.taken_by} at {each.end:,.3f} s" for each in lost.itertuples()]
        lines.append(
            f"Room for it was taken {'once' if len(lost) == 1 else f'{len(lost):,} times'}: by {_few(takers)}."
        )
    if len(held):
        lines.append(f"Room was held for {_few(held.held_by.unique().tolist())}.")
    return lines


def _few(names: list[str]) -> str:
    if len(names) > _MOST_LISTED:
        names = [*names[:2], f"{len(names) - 4:,} others", *names[-2:]]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
