"""Kernels that are forked from a process which has imported the libraries, and has run nothing else.

Each point still has a process of its own, and saves the second that those imports take.
"""

import gc
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from typing import Any

import psutil
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from workbench.studies.sweeps.reads import BEFORE_KERNEL, watching

_PRELOADED = (
    "ipykernel.debugger",
    "matplotlib.backends.backend_agg",
    "matplotlib.pyplot",
    "workbench.analysis.measuring",
    "workbench.api.simulation",
    "workbench.api.workload",
    "workbench.studies.sweeps.results",
    "workbench.views.plots",
)
# As in ipykernel's launcher, the working folder is off the path until the kernel puts it back.
_SERVE = f"import sys; sys.path = list(filter(None, sys.path)); from {__name__} import serve; serve(int(sys.argv[1]))"


class ForkingProvisioner(LocalProvisioner):
    """Falls back on an ordinary kernel, in which an import that fails is the error of its cell."""

    async def launch_kernel(self, cmd: list[str], **options: Any) -> KernelConnectionInfo:
        _, server = _server(options["cwd"], tuple(options["env"].items()))
        try:
            server.send(cmd[cmd.index("ipykernel_launcher") :])
            kernel = _Kernel(server.recv())
        except (EOFError, OSError, psutil.NoSuchProcess):
            return await super().launch_kernel(cmd, **options)
        self.process = kernel
        self.pid = self.pgid = kernel.pid
        return self.connection_info


class _Kernel(psutil.Process):  # type: ignore[misc]
    """As much of a `subprocess.Popen` as the provisioner uses."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0

    def send_signal(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(number)


@cache
def _server(folder: str, environment: tuple[tuple[str, str], ...]) -> tuple[subprocess.Popen[bytes], Connection]:
    """It starts where a kernel would, since matplotlib reads its settings from there. It ends with this process."""
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, str(theirs.fileno())],
            cwd=folder,
            env=dict(environment),
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    return process, ours


def serve(descriptor: int) -> None:
    """Fork a kernel for each command line that comes down the pipe, and answer with its process id."""
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    with watching(BEFORE_KERNEL):
        for name in _PRELOADED:
            import_module(name)
    # Otherwise each kernel's collector would walk the libraries, and so copy their memory.
    gc.freeze()
    server = os.getpid()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a kernel that ends leaves no zombie
    with Connection(descriptor) as worker:
        sys.argv = worker.recv()
        while kernel := os.fork():
            worker.send(kernel)
            sys.argv = worker.recv()

    # Only a kernel gets here. The server ends by the EOFError of a closed pipe, and its kernel follows it.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    np.random.seed()  # or all points would draw the same numbers
    IPKernelApp.launch_instance(parent_handle=server)
