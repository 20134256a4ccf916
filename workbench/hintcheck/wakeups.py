"""The opposite fault: wake-ups after which the pod fails again."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from workbench.model.errors import InputError
from workbench.model.tables import Tables

Tally: TypeAlias = Counter[tuple[str, str, bool]]
"""Wake-ups by event, by the plugins that had refused the pod, and by whether they helped."""


class Try(NamedTuple):
    uid: int
    time: float
    rejectors: str
    helped: bool


def count_wakeups(moves: Iterable[tuple[Any, ...]], attempts: Iterable[Try]) -> Tally:
    """``moves`` are rows of uid, time, queue and event."""
    tries: defaultdict[int, list[Try]] = defaultdict(list)
    for attempt in attempts:
        tries[attempt.uid].append(attempt)
    tally: Tally = Counter()
    places: dict[int, str] = {}
    for uid, time, queue, event in moves:
        if places.get(uid) == "unschedulable" and queue in ("active", "backoff"):
            following = bisect_left(tries[uid], time, key=lambda each: each.time)
            if 0 < following < len(tries[uid]):
                tally[event, tries[uid][following - 1].rejectors, tries[uid][following].helped] += 1
        places[uid] = queue
    return tally


def table_of(tally: Tally) -> pd.DataFrame:
    useless = {(event, plugin): tally[event, plugin, False] for event, plugin, _ in tally}
    pairs = sorted(useless, key=lambda pair: (-useless[pair], pair))
    rows = [(*pair, useless[pair] + tally[*pair, True], useless[pair]) for pair in pairs]
    table = pd.DataFrame(rows, columns=["event", "plugin", "wakeups", "useless"])
    return table.assign(share=table.useless / table.wakeups)


def wakeups(run: Tables) -> pd.DataFrame:
    """A run's wake-ups by ``event`` and ``plugin``, with the ``share`` that were ``useless``.

    A wake-up is useless if the attempt after it neither finds a node nor nominates one. ``plugin`` names all that had
    refused the pod, joined by commas.

    Examples
    --------
    >>> import workbench as wb
    >>> list(wakeups(wb.simulate(wb.Scenario())))
    ['event', 'plugin', 'wakeups', 'useless', 'share']
    """
    if not isinstance(run, Tables):
        raise InputError(f"expected a Run, not {type(run).__name__}; workbench.simulate makes one")
    if run.moves.empty and not run.pods.empty:
        raise InputError("this run has no moves, so its wake-ups are unknown; record them")
    attempts = run.attempts
    helped = attempts.node.notna() | attempts.nominated.notna()
    tries = map(Try, attempts.uid, attempts.time, attempts.rejectors.fillna(""), helped)
    return table_of(count_wakeups(run.moves[["uid", "time", "queue", "event"]].itertuples(index=False), tries))
