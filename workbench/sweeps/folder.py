"""A sweep's folder: what is in it, and which of its points can be trusted."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from workbench.objects.errors import InputError
from workbench.reports.files import write_whole
from workbench.sweeps.fingerprint import fingerprint
from workbench.sweeps.grid import Point
from workbench.sweeps.jobs import Outcome
from workbench.sweeps.reads import state

FORMAT = "workbench-sweep/1"
RESULTS, INDEX, POINTS = "results.parquet", "index.html", "points"


def name_of(point: Point) -> str:
    """A file name that a person can read, and that no other point has."""
    words = ",".join(f"{name}={value}" for name, value in point.items() if isinstance(value, str | int | float))
    return f"{re.sub(r'[^A-Za-z0-9=,._-]+', '_', words)[:80] or 'point'}-{fingerprint(sorted(point.items()))[:12]}"


class Folder:
    """Holds each finished point under ``stamp``, the checksum of the code and versions that made it."""

    def __init__(self, path: Path, stamp: str) -> None:
        self.path, self._stamp, self._state = path, stamp, cache(state)
        self._refuse_foreign()

    def _refuse_foreign(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: this is a file, and a sweep needs a folder")
        found = self._json(self.path / "sweep.json").get("format")
        if found == FORMAT:
            return
        if str(found).startswith("workbench-sweep/"):
            raise InputError(f"{self.path}: sweep.json: format: this version reads {FORMAT}, not {found}")
        for name in ("sweep.json", RESULTS, INDEX, POINTS):
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} is not from a sweep, and would be overwritten; choose another folder"
                )

    @staticmethod
    def _json(path: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def owns(self, file: Path) -> bool:
        return any(file.is_relative_to(self.path.resolve() / name) for name in ("sweep.json", RESULTS, INDEX, POINTS))

    def begin(self, about: Mapping[str, Any]) -> None:
        """The old table and index go now, so that an interrupted sweep leaves none that looks current."""
        write_whole(self.path / "sweep.json", json.dumps({"format": FORMAT, **about}, indent=1).encode())
        for name in (RESULTS, INDEX):
            (self.path / name).unlink(missing_ok=True)

    def states(self, files: set[Path]) -> dict[str, str]:
        return {str(file): self._state(str(file)) for file in files}

    def finished(self, name: str, key: str, files: set[Path]) -> dict[str, Any] | None:
        """A point's entry, if it succeeded and nothing that it depends on has changed."""
        entry = self._json(self.path / POINTS / f"{name}.json")
        if entry.get("stamp") != [self._stamp, key] or entry["error"]:
            return None
        whole = entry["notebook"] is None or (self.path / entry["notebook"]).exists()
        no_new_file = set(map(str, files)) <= {*entry["inputs"], *entry["written"]}
        unchanged = all(self._state(path) == then for path, then in entry["inputs"].items())
        return entry if whole and no_new_file and unchanged else None

    def store(self, name: str, key: str, outcome: Outcome, before: Mapping[str, str]) -> dict[str, Any]:
        """``before`` is the state of the point's known inputs when the sweep began."""
        inputs = {path: then for path, then in before.items() if path not in outcome.reads.written}
        entry = {
            "stamp": [self._stamp, key],
            "error": outcome.error,
            "measures": outcome.measures,
            "warnings": list(dict.fromkeys(outcome.warnings)),
            "notebook": f"{POINTS}/{name}.ipynb" if outcome.notebook else None,
            "inputs": inputs | outcome.reads.states,
            "written": outcome.reads.written,
        }
        # The entry vouches for the notebook beside it, so it is the first to go and the last to come.
        (self.path / POINTS / f"{name}.json").unlink(missing_ok=True)
        if outcome.notebook:
            write_whole(self.path / POINTS / f"{name}.ipynb", outcome.notebook)
        write_whole(self.path / POINTS / f"{name}.json", json.dumps(entry).encode())
        return entry
