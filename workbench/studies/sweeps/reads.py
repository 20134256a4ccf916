"""Which files a point really read, so that its result is dropped when one of them changes."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from workbench.studies.reports.origins import INSTALLED, checksum, digest

# A variable may name a folder that holds the user's inputs too, so only these names in it are passed over.
_MOVED_BY = {
    "XDG_CACHE_HOME": ("matplotlib/", "kube-scheduler-workbench/"),
    "XDG_CONFIG_HOME": ("matplotlib/",),
    "MPLCONFIGDIR": ("fontlist-", "matplotlibrc/", "stylelib/"),
    "IPYTHONDIR": ("profile_default/",),
}
_NOT_INPUTS = (
    *INSTALLED,
    os.path.join(sys.base_prefix, "lib", "python"),
    *("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/"),
    *(os.path.expanduser(f"~/{name}/") for name in (".cache", ".config", ".ipython", ".matplotlib", "Library/Caches")),
    *(os.path.join(os.environ[key], name) for key, names in _MOVED_BY.items() if os.getenv(key) for name in names),
)
_busy = ContextVar("busy", default=False)


def state(path: str) -> str:
    """A file's checksum, the checksum of the names in a folder, or nothing if there is neither."""
    with suppress(OSError, ValueError):
        if os.path.isdir(path):
            return digest(sorted(name for name in os.listdir(path) if not name.startswith((".", "__pycache__"))))
        if os.path.isfile(path):
            return checksum(Path(path))
    return ""


@dataclass
class Reads:
    """The state of each path when it was first read, and the paths that the reader made itself."""

    states: dict[str, str] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)

    def note(self, path: str, *, writing: bool) -> None:
        if os.path.join(path, "").startswith(_NOT_INPUTS) or path in self.states or path in self.written:
            return
        if writing:
            self.written.append(path)
        else:
            self.states[path] = state(path)


BEFORE_KERNEL = Reads()
"""In a forked kernel: what the imports that it inherits had read."""

_watching: list[Reads] = []


@contextmanager
def watching(reads: Reads) -> Iterator[None]:
    """Note what any thread of this process opens or lists."""
    _install()
    _watching.append(reads)
    try:
        yield
    finally:
        _watching.remove(reads)


def watch_kernel(log: str) -> None:
    """Watch from now on, and write down after each cell what was read."""
    from IPython import get_ipython

    reads = Reads(dict(BEFORE_KERNEL.states), [log])
    _install()
    _watching.append(reads)
    get_ipython().events.register("post_execute", lambda: Path(log).write_text(json.dumps(vars(reads))))


@cache
def _install() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.listdir", "os.scandir", "os.mkdir") or not _watching or _busy.get():
        return
    # Python lists the working folder in search of modules, whether or not they are there.
    if isinstance(arguments[0], int) or (event == "os.listdir" and "importlib" in sys._getframe(1).f_code.co_filename):
        return
    token = _busy.set(True)
    try:
        with suppress(OSError, ValueError):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            if "__pycache__" in path:
                path = source_from_cache(path)
            fresh = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
            writing = not os.path.exists(path) if event == "os.mkdir" else event == "open" and arguments[2] & fresh
            for reads in _watching if writing or event != "os.mkdir" else ():
                reads.note(path, writing=bool(writing))
    finally:
        _busy.reset(token)
