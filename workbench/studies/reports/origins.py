"""What a result depends on beside its parameters: input files, source code and versions."""

import hashlib
import os
import platform
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import workbench
from workbench.model.folders import file_checksum

_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "matplotlib")
_PACKAGE = Path(workbench.__file__).parent

INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), str(_PACKAGE))
)
"""The folders whose contents a version describes."""


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        return digest([(file.relative_to(path).as_posix(), checksum(file)) for file in files_in(path)])
    return file_checksum(path)


def digest(value: object) -> str:
    """The SHA-256 of a plain value."""
    return hashlib.sha256(repr(value).encode()).hexdigest()


def files_in(folder: Path) -> list[Path]:
    """The files under a folder, without hidden ones and Python's caches."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in file.relative_to(folder).parts)
    )


def named_paths(value: object) -> Iterator[str]:
    """The texts within a parameter's value, each of which may name a file or folder."""
    if isinstance(value, str | os.PathLike):
        if os.fspath(value).strip("./\\"):
            yield os.fspath(value)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from named_paths(each)


def versions() -> dict[str, str]:
    """The versions of all that takes part in a result. The source's checksum tells edited copies apart."""
    return {
        "workbench": workbench.__version__,
        "workbench source": digest([checksum(file) for file in sorted(_PACKAGE.rglob("*.py"))])[:12],
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }


def own_modules() -> dict[str, Path]:
    """The loaded modules that are the user's own files: not installed, and not this package."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {
        name: Path(file)
        for name, file in files.items()
        if isinstance(file, str) and not file.startswith(INSTALLED) and os.path.isfile(file)
    }
