"""Points on Dask: a cluster of our own on this machine, or an existing one that shares no disk with us."""

import logging
import os
import pickle
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cloudpickle
import dask
import loky
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.comm.addressing import resolve_address
from distributed.utils import silence_logging_cmgr

from workbench.objects.errors import InputError
from workbench.reports.origins import own_modules, versions
from workbench.sweeps.grid import Point
from workbench.sweeps.inputs import packed, unpack
from workbench.sweeps.jobs import Job, Outcome, describe
from workbench.sweeps.pool import IN_WORKER

_SILENT = logging.CRITICAL + 1
_LOCAL = {
    # Unlike spawn, loky does not run the caller's script again in each worker.
    "distributed.worker.multiprocessing-method": "loky",
    "distributed.worker.daemon": False,
    "distributed.worker.profile.enabled": False,
    # Dask's watch over itself takes its time from the points, and nobody reads it.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@dataclass(frozen=True)
class _Parcel:
    """All that a worker needs beside the point. ``files`` is None on the caller's own disk."""

    job: bytes
    files: dict[Path, bytes] | None
    versions: dict[str, str]


@contextmanager
def outcomes(
    job: Job, points: Mapping[str, Point], files: set[Path], scheduler: str | None
) -> Iterator[Iterator[tuple[str, Outcome]]]:
    """Connects to a cluster, and gives each point's name and outcome as it finishes."""
    if not points:
        yield iter(())
        return
    with _own_modules_by_value() if scheduler else ExitStack():
        parcel = _Parcel(pickled(job), packed(files) if scheduler else None, versions())
        waiting = {name: pickled(point) for name, point in points.items()}
    with _remote(scheduler, parcel) if scheduler else _local(len(points)) as client:
        yield _rounds(client, parcel, waiting)


def _rounds(client: Client, parcel: _Parcel, points: dict[str, bytes]) -> Iterator[tuple[str, Outcome]]:
    """Dask blames all the points that a dying worker held. When they run again alone, only the guilty one fails."""
    suspects = []
    for name, outcome in _round(client, parcel, points):
        if outcome is None:
            suspects.append(name)
        else:
            yield name, outcome
    for name in suspects:
        [(_, outcome)] = _round(client, parcel, {name: points[name]})
        yield name, outcome or Outcome(error="KilledWorker: the process died at this point, perhaps out of memory")


def pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the function or its values cannot be sent to another process: {error}") from None


def _round(client: Client, parcel: _Parcel, points: dict[str, bytes]) -> Iterator[tuple[str, Outcome | None]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # The result of a task can be made again when its worker is lost; scattered data cannot.
        shared = client.submit(pickle.loads, pickle.dumps(parcel), pure=False)
        names = dict(zip(client.map(_run, list(points.values()), parcel=shared, pure=False), points, strict=True))
    for future in as_completed(names, loop=client.loop):
        name = names.pop(future)
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = None
        except CancelledError:
            raise InputError("the Dask scheduler went away; run the sweep again to go on from here") from None
        except Exception as error:
            outcome = Outcome(error=describe(error))
        future.release()
        yield name, outcome


def _run(point: bytes, parcel: _Parcel) -> Outcome:
    os.environ[IN_WORKER] = "1"
    # Loaded for each point, so that no point sees what another left in a plugin or a closure.
    job: Job = pickle.loads(parcel.job)
    if parcel.files is None:
        return job.run(pickle.loads(point), None)
    if difference := _difference(parcel.versions):
        return Outcome(error=f"this worker has {difference}")
    with tempfile.TemporaryDirectory(prefix="wb-") as private:
        root = Path(private).resolve()
        unpack(parcel.files, root, job.folder)
        outcome = job.run(pickle.loads(point), root)
    if outcome.error and "No such file" in outcome.error:
        outcome.error += " (name it as an input of the sweep, and it will travel to the worker)"
    # The caller knows the state of the files that it sent.
    outcome.reads.states = {path: each for path, each in outcome.reads.states.items() if not _is_copy(path, root)}
    outcome.reads.written = [path.removeprefix(str(root)) for path in outcome.reads.written]
    return outcome


def _is_copy(path: str, root: Path) -> bool:
    return path.startswith(str(root.parent / "wb-"))


_first_versions = cache(versions)


def _difference(wanted: dict[str, str]) -> str:
    """How this worker differs from the caller: in what it loaded, or in what a new kernel would."""
    found = [*_first_versions().items(), *versions().items()]
    differing = {name: each for name, each in found if name != "python" and each != wanted[name]}
    return ", ".join(f"{name} {each} instead of {wanted[name]}" for name, each in differing.items())


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    names = set(own_modules()) - set(cloudpickle.list_registry_pickle_by_value())
    modules = [sys.modules[name] for name in names if sys.modules[name].__name__ == name]
    with ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


@contextmanager
def _remote(address: str, parcel: _Parcel) -> Iterator[Client]:
    try:
        resolve_address(address)
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise InputError(f"scheduler {address}: {error}") from None
    with client:
        try:
            differences = client.run(_difference, parcel.versions)
        except ImportError as error:
            raise InputError(f"scheduler {address}: its workers need this package installed: {error}") from None
        for worker, difference in differences.items():
            if difference:
                raise InputError(f"worker {worker} has {difference}; install the same there, and restart it")
        if not differences:
            warnings.warn(f"scheduler {address} has no workers yet; waiting for one", stacklevel=1)
        yield client


@contextmanager
def _local(points: int) -> Iterator[Client]:
    with (
        dask.config.set(_LOCAL),
        silence_logging_cmgr(_SILENT),  # the cluster's own silence ends before its connections do
        ExitStack() as afterwards,
        tempfile.TemporaryDirectory(prefix="wb-", ignore_cleanup_errors=True) as scratch,
        LocalCluster(
            n_workers=1 if IN_WORKER in os.environ else min(points, loky.cpu_count()),
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Dask opens an HTTP port even with no dashboard. Ours is on loopback and has no routes.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            local_directory=scratch,
            env={"TMPDIR": scratch},
            silence_logs=_SILENT,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        try:
            # Ctrl-C goes to the whole process group, and we answer it for all.
            client.run(_ignore_interrupts)
            yield client
        finally:
            # Dask would wait for a point that is still running. A kernel ends with its worker.
            for nanny in cluster.workers.values():
                nanny.close_gracefully()
                # An open queue keeps a thread, which would race with Python's exit and end in warnings of leaks.
                if queue := getattr(nanny.process, "child_stop_q", None):
                    afterwards.callback(queue.close)
                with suppress(OSError, TypeError):
                    os.kill(nanny.pid, signal.SIGTERM)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
