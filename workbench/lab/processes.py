"""Programs that live in a private folder, and never outlive us."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workbench.lab.binaries import LabError
from workbench.lab.client import LOOPBACK

# Its input ends when we do, by whatever signal. It then clears up, and kills its process group.
_GUARD = 'trap "" HUP; read _; rm -rf "$0"; kill -KILL 0'
_PATIENCE = 180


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
