"""A sweep's folder: what is in it, and which of its points can be trusted."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.api.run_folder import bare_columns
from workbench.model.errors import InputError
from workbench.model.folders import OutputFolder, check_folder, read_record
from workbench.model.writing import first_free, naming, write_whole
from workbench.studies.reports.origins import fingerprint
from workbench.studies.sweeps.grid import Point
from workbench.studies.sweeps.jobs import Outcome
from workbench.studies.sweeps.reads import state

FORMAT = "workbench-sweep/1"
RESULTS, INDEX, POINTS = "results.parquet", "index.html", "points"
_RECORD_START = f'{{"format":"{FORMAT}"'.encode()


def name_of(point: Point) -> str:
    """A file name that a person can read, and that no other point has."""
    words = ",".join(f"{name}={value}" for name, value in point.items() if isinstance(value, str | int | float))
    return f"{re.sub(r'[^A-Za-z0-9=,._-]+', '_', words)[:80] or 'point'}-{fingerprint(sorted(point.items()))[:12]}"


class Folder(OutputFolder):
    """Holds each finished point under ``stamp``, the checksum of the code and versions that made it."""

    record, format, names = "sweep.json", FORMAT, (RESULTS, INDEX)

    def __init__(self, path: Path, stamp: str) -> None:
        super().__init__(path)
        self._stamp, self._state = stamp, cache(state)

    def looks_like_ours(self, file: Path) -> bool:
        if file.name == INDEX:
            return b"<title>Sweep of " in file.read_bytes()
        return {"status", "error"} <= bare_columns(file)

    @contextmanager
    def claimed(self, inputs: Iterable[str | PathLike[str]]) -> Iterator[None]:
        """Keep other sweeps out, and refuse a folder in which we would harm a file."""
        check_folder(self.path)
        with self.locked(wait=False):
            record = self.path / self.record
            found = read_record(record).get("format")
            if found != FORMAT and str(found).startswith("workbench-sweep/"):
                raise InputError(f"{self.path}: sweep.json: format: this version reads {FORMAT}, not {found}")
            if found is None and os.path.lexists(self.path / POINTS):
                self._mend(record)
            self.check(self.names, inputs)
            yield

    def _mend(self, record: Path) -> None:
        """Each point's entry stands on its own, so a record that is cut short or gone is written again."""
        if not any("stamp" in read_record(entry) for entry in (self.path / POINTS).glob("*.json")):
            raise self.foreign(self.path / POINTS)
        with naming(record):
            left = b"".join(record.read_bytes().rstrip(b"\0").split()) if record.exists() else b""
        if left.startswith(_RECORD_START) or _RECORD_START.startswith(left):
            write_whole(record, _RECORD_START + b"}")

    def owns(self, file: Path) -> bool:
        return any(file.is_relative_to(self.path.resolve() / name) for name in (self.record, *self.names, POINTS))

    def states(self, files: set[Path]) -> dict[str, str]:
        return {str(file): self._state(str(file)) for file in files}

    def finished(self, name: str, key: str, files: set[Path]) -> dict[str, Any] | None:
        """A point's entry, if it succeeded and nothing that it depends on has changed."""
        entry = read_record(self.path / POINTS / f"{name}.json")
        if entry.get("stamp") != [self._stamp, key] or entry["error"]:
            return None
        whole = entry["notebook"] is None or (self.path / entry["notebook"]).exists()
        no_new_file = set(map(str, files)) <= {*entry["inputs"], *entry["written"]}
        unchanged = all(self._state(path) == then for path, then in entry["inputs"].items())
        return entry if whole and no_new_file and unchanged else None

    def store(self, name: str, key: str, outcome: Outcome, before: Mapping[str, str]) -> dict[str, Any]:
        """``before`` is the state of the point's known inputs when the sweep began."""
        inputs = {path: then for path, then in before.items() if path not in outcome.reads.written}
        notebook = self._place_for_notebook(name) if outcome.notebook else ""
        entry = {
            "stamp": [self._stamp, key],
            "error": outcome.error,
            "measures": outcome.measures,
            "warnings": list(dict.fromkeys(outcome.warnings)),
            "notebook": notebook or None,
            "checksum": hashlib.sha256(outcome.notebook or b"").hexdigest(),
            "inputs": inputs | outcome.reads.states,
            "written": outcome.reads.written,
        }
        # The entry vouches for the notebook beside it, so it is the first to go and the last to come.
        with naming(self.path / POINTS):
            (self.path / POINTS / f"{name}.json").unlink(missing_ok=True)
        if outcome.notebook:
            write_whole(self.path / notebook, outcome.notebook)
        write_whole(self.path / POINTS / f"{name}.json", json.dumps(entry).encode())
        return entry

    def _place_for_notebook(self, name: str) -> str:
        """People open a failed point's notebook and work in it. Then it is theirs, and we take the next name."""
        entry = read_record(self.path / POINTS / f"{name}.json")
        places = (self.path / POINTS / f"{name}{f'-{number}' * (number > 1)}.ipynb" for number in count(1))
        written = self.path / str(entry.get("notebook")), entry.get("checksum")
        return f"{POINTS}/{first_free(places, lambda old: (old, state(str(old))) == written).name}"
