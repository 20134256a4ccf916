"""Points on this machine's cores. Workers talk to us over pipes, so nobody else can reach them."""

import os
import pickle
import sys
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from functools import partial

import loky

from workbench.studies.sweeps.grid import Point
from workbench.studies.sweeps.jobs import KILLED, Job, Outcome, describe, pickled
from workbench.studies.sweeps.pool import IN_WORKER, WORKER_ENVIRONMENT, start_worker

_job = b""
"""In a worker: the pickled job, which is sent once."""


@contextmanager
def outcomes(job: Job, points: Mapping[str, Point]) -> Iterator[Iterator[tuple[str, Outcome]]]:
    """Starts a worker for each core, and gives each point's name and outcome as it finishes."""
    count = 1 if IN_WORKER in os.environ else min(len(points), loky.cpu_count())
    parcel, waiting = pickled(job), {name: pickled(point) for name, point in points.items()}
    with tempfile.TemporaryDirectory(prefix="wb-", ignore_cleanup_errors=True) as scratch, ExitStack() as stack:
        workers = [_Worker(parcel, scratch) for _ in range(count)]
        for worker in workers:
            stack.callback(worker.stop)
        yield _finishing(workers, iter(waiting.items()))


class _Worker:
    """A process with one point at a time, so that its death is blamed on that point alone."""

    def __init__(self, job: bytes, scratch: str) -> None:
        # Its temporary files are in ``scratch``, so they go even if it is killed. Sets have one order in all workers.
        environment = {**WORKER_ENVIRONMENT, "TMPDIR": scratch, "PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0")}
        self._new = partial(
            loky.ProcessPoolExecutor, 1, initializer=_start, initargs=(os.getpid(), job), env=environment
        )
        self._executor = self._new()

    def submit(self, point: bytes) -> Future[Outcome]:
        try:
            future: Future[Outcome] = self._executor.submit(_run, point)
        except loky.BrokenProcessPool:
            self.stop()
            self._executor = self._new()
            future = self._executor.submit(_run, point)
        return future

    def stop(self) -> None:
        """Its kernel ends with it. We wait for no point, and for no thread that a point left running."""
        self._executor.shutdown(kill_workers=True)


def _finishing(workers: list[_Worker], points: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, Outcome]]:
    running = {worker.submit(point): (worker, name) for worker, (name, point) in zip(workers, points, strict=False)}
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            worker, name = running.pop(future)
            if following := next(points, None):
                running[worker.submit(following[1])] = worker, following[0]
            yield name, _outcome(future)


def _outcome(future: Future[Outcome]) -> Outcome:
    if (error := future.exception()) is None:
        return future.result()
    return Outcome(error=KILLED if isinstance(error, loky.BrokenProcessPool) else describe(error))


def _start(parent: int, job: bytes) -> None:
    global _job
    _job = job
    start_worker(parent)


def _run(point: bytes) -> Outcome:
    # Loaded for each point, so that no point sees what another left in a plugin or a closure.
    job: Job = pickle.loads(_job)
    outcome = job.run(pickle.loads(point), None)
    sys.stdout.flush()
    return outcome
