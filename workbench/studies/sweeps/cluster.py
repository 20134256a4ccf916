"""Points on an existing Dask cluster, which shares no disk with us."""

import os
import pickle
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cloudpickle
from distributed import Client, KilledWorker, as_completed
from distributed.comm.addressing import resolve_address

from workbench.model.errors import InputError
from workbench.studies.reports.origins import own_modules, versions
from workbench.studies.sweeps.grid import Point
from workbench.studies.sweeps.inputs import packed, unpack
from workbench.studies.sweeps.jobs import KILLED, Job, Outcome, describe, pickled
from workbench.studies.sweeps.pool import IN_WORKER


@dataclass(frozen=True)
class _Parcel:
    """All that a worker needs beside the point."""

    job: bytes
    files: dict[Path, bytes]
    versions: dict[str, str]


@contextmanager
def outcomes(
    job: Job, points: Mapping[str, Point], files: set[Path], scheduler: str
) -> Iterator[Iterator[tuple[str, Outcome]]]:
    """Connects to a cluster, and gives each point's name and outcome as it finishes."""
    with _own_modules_by_value():
        parcel = _Parcel(pickled(job), packed(files), versions())
        waiting = {name: pickled(point) for name, point in points.items()}
    with _connected(scheduler, parcel) as client:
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
        yield name, outcome or Outcome(error=KILLED)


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
def _connected(address: str, parcel: _Parcel) -> Iterator[Client]:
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
