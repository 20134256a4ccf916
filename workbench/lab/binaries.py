"""Finding the real programs, and checking that they are the release asked for."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from workbench.model.errors import InputError


class LabError(RuntimeError):
    """A real program failed, through no fault of the input."""


@dataclass(frozen=True)
class Binaries:
    """The programs of one release of Kubernetes, from a folder or else from PATH."""

    release: str
    folder: str | os.PathLike[str] | None = None

    @property
    def minor(self) -> int:
        return int(self.release.split(".")[1])

    def check(self, *names: str) -> dict[str, str]:
        """The version of each program, or an error that says how to get the right ones."""
        paths = {name: self.path(name) for name in names}
        versions = {name: self._version(path) for name, path in paths.items()}
        for name, version in versions.items():
            if name != "etcd" and not version.startswith(f"{self.release}."):
                raise self._error(f"{paths[name]} is release {version}, and the policy is for {self.release}")
        return versions

    def path(self, name: str) -> str:
        # One etcd serves every release, so it need not be beside the others.
        anywhere = self.folder is None or name == "etcd"
        found = (self.folder and shutil.which(name, path=self.folder)) or (anywhere and shutil.which(name))
        if not found:
            raise self._error(f"there is no {name} {'on PATH' if self.folder is None else f'in {self.folder}'}")
        return str(Path(found).absolute())

    def _version(self, path: str) -> str:
        try:
            said = subprocess.run([path, "--version"], capture_output=True, text=True, timeout=60, env={}).stdout
        except (OSError, subprocess.TimeoutExpired) as error:
            raise self._error(f"{path} does not run: {error}") from None
        match = re.search(r"\d+\.\d+\.\d+", said)
        if match is None:
            raise self._error(f"{path} --version names no release")
        return match[0]

    def _error(self, problem: str) -> InputError:
        folder = f"kubernetes-{self.release}"
        return InputError(
            f"{problem}. To get the right programs, run `conda create -p ./{folder} -c conda-forge "
            f"kubernetes-server={self.release} etcd`, and give the lab `--binaries {folder}/bin` (in Python, binaries=)"
        )
