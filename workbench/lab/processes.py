"""The real programs: found, checked for their release, and run in a private folder so that none outlives us."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.model.errors import InputError

LOOPBACK = "127.0.0.1"
# Its input ends when we do, by whatever signal. It then clears up, and kills its process group.
_GUARD = 'trap "" HUP; read _; rm -rf "$0"; kill -KILL 0'
_PATIENCE = 180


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


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


class Processes:
    """A process group, with a log for each program."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="workbench-lab-"))
        self._guard = subprocess.Popen(["/bin/sh", "-c", _GUARD, self.folder], stdin=subprocess.PIPE, process_group=0)
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def start(self, path: str, *arguments: str) -> None:
        name = Path(path).name
        # Nothing of the user's environment gets through: no KUBECONFIG, proxy or ETCD_ setting.
        environment = {"HOME": str(self.folder), "TMPDIR": str(self.folder), "TZ": "UTC"}
        with self.log(name).open("wb") as log:
            self._running[name] = subprocess.Popen(
                [path, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=environment,
                process_group=self._guard.pid,
            )

    def signal(self, name: str, number: signal.Signals) -> None:
        self._running[name].send_signal(number)

    def check(self) -> None:
        """Raise if a program has stopped."""
        for name, process in self._running.items():
            if process.poll() is not None:
                raise LabError(f"{name} stopped with status {process.returncode}: {self._last_words(name)}")

    def wait(self, name: str, ready: Callable[[], object], *, every: float = 0.02) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise LabError(f"{name} was not ready after {_PATIENCE} s: {self._last_words(name)}")
            time.sleep(every)

    def _last_words(self, name: str) -> str:
        lines = self.log(name).read_text(errors="replace").strip().splitlines()
        complaints = [line for line in lines[-400:] if line.startswith(("E", "F", "error", "panic"))]
        return (complaints or lines or ["it logged nothing"])[-1][:1000]

    def close(self) -> None:
        # The data is thrown away, so there is no reason to wait for a graceful stop.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        for process in (*self._running.values(), self._guard):
            process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
