"""A map over every core of this machine, cheap enough to call from any notebook cell."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import loky
import psutil

from workbench.studies.reports.origins import own_modules

Item = TypeVar("Item")
Result = TypeVar("Result")

IN_WORKER = "WORKBENCH_IN_WORKER"
"""Set in the environment of a process that has one core to itself and should start no more."""

WORKER_ENVIRONMENT = dict.fromkeys([IN_WORKER, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

_IDLE_SECONDS = 60


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    parallel: bool = True,
    done: Callable[[Item], object] = lambda item: None,
) -> list[Result]:
    """``[function(item) for item in items]``, on every core. ``done`` hears of each item as its result comes in.

    The function may be a closure, or use classes defined in a notebook. Its first exception and its warnings
    reach the caller. Workers serve later calls too; they end with the caller, or after a minute without work.

    >>> parallel_map(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    items = list(items)
    cores = loky.cpu_count()

    def collect(results: Iterable[Any]) -> list[Any]:
        collected = []
        for item, result in zip(items, results, strict=True):
            collected.append(result)
            done(item)
        return collected

    if not parallel or len(items) < 2 or cores < 2 or IN_WORKER in os.environ:
        return collect(map(function, items))
    executor = loky.get_reusable_executor(
        cores,
        timeout=_IDLE_SECONDS,
        initializer=start_worker,
        initargs=(os.getpid(), _surroundings()),
        env=WORKER_ENVIRONMENT,
    )
    try:
        answers = collect(executor.map(partial(_call, function), items, chunksize=1 + len(items) // (16 * cores)))
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    for category, text in dict.fromkeys(warning for _, raised in answers for warning in raised):
        warnings.warn(text, category, stacklevel=2)
    return [result for result, _ in answers]


def _surroundings() -> object:
    """What a worker takes over when it starts. The executor replaces its workers when this changes."""
    last_edit = max((path.stat().st_mtime_ns for path in own_modules().values()), default=0)
    return os.getcwd(), tuple(sys.path), last_edit


def start_worker(parent: int, _surroundings: object = None) -> None:
    # Ctrl-C goes to the whole process group, and the caller answers it for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)


def _call(function: Callable[[Item], Result], item: Item) -> tuple[Result, list[tuple[type[Warning], str]]]:
    with warnings.catch_warnings(record=True) as raised:
        result = function(item)
    return result, [(each.category, str(each.message)) for each in raised]
