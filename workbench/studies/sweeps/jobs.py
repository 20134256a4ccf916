"""What a sweep does at each point: execute a notebook, or call a function."""

import inspect
import json
import pickle
import re
import sys
import tempfile
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from workbench.model.errors import InputError
from workbench.studies.reports.kernel import call
from workbench.studies.reports.origins import checksum, fingerprint, own_modules
from workbench.studies.reports.parameters import Parameter, check_names
from workbench.studies.sweeps.grid import Grid, Point, axes_of, points_of
from workbench.studies.sweeps.inputs import files_in_code, redirected, under
from workbench.studies.sweeps.pool import IN_WORKER
from workbench.studies.sweeps.reads import Reads, watching
from workbench.studies.sweeps.results import Measures, plain, recorded

if TYPE_CHECKING:
    from workbench.studies.reports.notebook import Notebook

KILLED = "KilledWorker: the process died at this point, perhaps out of memory"


@dataclass
class Outcome:
    """What came of one point."""

    measures: Measures = field(default_factory=dict)
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    reads: Reads = field(default_factory=Reads)
    notebook: bytes | None = None


class NotebookJob:
    """A kernel for each point."""

    def __init__(self, notebook: "Notebook", bases: Sequence[Path]) -> None:
        self._notebook, self._bases = notebook, bases
        self.title, self.folder = notebook.path.name, notebook.folder

    def points(self, grid: Grid) -> list[Point]:
        axes = axes_of(grid)
        check_names(axes, self._notebook.parameters(), self._notebook.path)
        return points_of({name: self._notebook.typed(name, values) for name, values in axes.items()}, 10_000)

    def arguments(self, point: Point) -> Point:
        return self._notebook.relocated(point, self._bases)

    def identity(self) -> object:
        return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in self._notebook.node.cells]

    def files(self) -> set[Path]:
        return files_in_code(self._notebook.statements(), self.folder) - {self.folder / self.title}

    def run(self, arguments: Point, root: Path | None) -> Outcome:
        """``root`` holds a copy of the input files, if this is not the caller's disk."""
        from jupyter_client.provisioning.local_provisioner import LocalProvisioner

        from workbench.studies.reports.notebook import as_bytes, execute, outputs
        from workbench.studies.sweeps.forks import ForkingProvisioner

        folder = self.folder
        if root:
            defaults = self._notebook.defaults()
            moved = redirected(defaults | arguments, root, folder, relative_too=False)
            arguments = {name: each for name, each in moved.items() if name in arguments or each != defaults[name]}
            folder = under(root, folder)
        with tempfile.TemporaryDirectory(prefix="wb-") as private:
            log = Path(private, "reads.json")
            startup = call("workbench.studies.sweeps.reads.watch_kernel", str(log))
            # A cluster's workers outlive the sweep, and macOS's own libraries are not safe to fork.
            provisioner = ForkingProvisioner if root is None and sys.platform == "linux" else LocalProvisioner
            node, error = execute(
                self._notebook,
                arguments,
                folder,
                environment={IN_WORKER: "1"},
                startup=startup,
                provisioner=provisioner,
            )
            outcome = Outcome(error=error, notebook=as_bytes(node))
            try:
                if not error:
                    outcome.reads = Reads(**json.loads(log.read_bytes())) if log.exists() else Reads()
                    outcome.measures = recorded(outputs(node))
            except InputError as twice:
                outcome.error = describe(twice)
        printed = "".join(output.text for output in outputs(node) if output.get("name") == "stderr")
        outcome.warnings = re.findall(r"ModelWarning: (.*)", printed)
        return outcome


class FunctionJob:
    """A call for each point."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._token = function, uuid.uuid4()
        self.title, self.folder = getattr(function, "__name__", "function"), Path.cwd()

    def points(self, grid: Grid) -> list[Point]:
        axes, signature = axes_of(grid), inspect.signature(self._function)
        if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
            check_names(axes, dict.fromkeys(signature.parameters, Parameter()), self.title)
        try:
            signature.bind(**axes)
        except TypeError as error:
            raise InputError(f"{self.title}: {error}") from None
        return points_of(axes, 100_000)

    def arguments(self, point: Point) -> Point:
        return point

    def identity(self) -> object:
        # The script that starts the sweep is left out, so that a longer grid in it does not undo finished points.
        modules = {name: checksum(file) for name, file in own_modules().items() if not name.endswith("main__")}
        return fingerprint(self._function), sorted(modules.items())

    def files(self) -> set[Path]:
        return set()

    def run(self, arguments: Point, root: Path | None) -> Outcome:
        if root:
            arguments = redirected(arguments, root, self.folder, relative_too=True)
        outcome, reads = Outcome(), _reads_so_far(self._token)
        with warnings.catch_warnings(record=True) as raised, watching(reads):
            try:
                outcome.measures = _measures(self._function(**arguments))
            except (Exception, SystemExit) as error:
                outcome.error = describe(error)
        outcome.reads = Reads(dict(reads.states))
        outcome.warnings = [str(each.message) for each in raised]
        return outcome


@lru_cache(maxsize=4)
def _reads_so_far(_sweep: uuid.UUID) -> Reads:
    """One record for all the points on a worker, since a module that one point imports or fills serves the next."""
    return Reads()


def _measures(result: Any) -> Measures:
    if isinstance(result, Real):
        return plain({"value": result})
    return plain(result.measures() if hasattr(result, "measures") and not hasattr(result, "items") else result)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the function or its values cannot be sent to another process: {error}") from None


Job = NotebookJob | FunctionJob
