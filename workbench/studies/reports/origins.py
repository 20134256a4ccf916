"""What a result depends on beside its parameters: input files, source code and versions."""

import dis
import hashlib
import io
import os
import platform
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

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


def commit(folder: Path) -> str | None:
    """The git commit that a folder is at, and whether tracked files have changed since. None outside a repository."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None
    name = next(line for line in lines if line.startswith(b"# branch.oid")).split()[-1].decode()
    changed = any(not line.startswith(b"#") for line in lines)
    return None if name == "(initial)" else name + ", with uncommitted changes" * changed


def module_checksums(modules: Mapping[str, Path]) -> dict[str, str]:
    """One for each top-level module: that of its file, or of the names and contents of a package's loaded files."""
    parts: dict[str, list[tuple[str, str]]] = {}
    for name in sorted(modules.keys() - {"__mp_main__"}):
        parts.setdefault(name.partition(".")[0], []).append((name, checksum(modules[name])))
    return {top: each[0][1] if len(each) == 1 else digest(each) for top, each in parts.items()}


def own_modules() -> dict[str, Path]:
    """The loaded modules that are the user's own files: not installed, and not this package."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {
        name: Path(file)
        for name, file in files.items()
        if isinstance(file, str) and not file.startswith(INSTALLED) and os.path.isfile(file)
    }


def fingerprint(value: object) -> str:
    """A checksum of a value or a function and all that it refers to, equal in any process that defines it alike.

    Equal checksums mean equal values. The reverse may fail, which costs a run and never a wrong result.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    True
    """
    written = io.BytesIO()
    _Describer(written).dump(value)
    return hashlib.sha256(written.getbuffer()).hexdigest()


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a pickle that is never read, without the file names and random ids that cloudpickle puts in."""

    def persistent_id(self, value: Any) -> bytes | None:
        # A pickle also tells whether two equal texts are one object, and in what order a set came out.
        if type(value) is str:
            return value.encode(errors="surrogatepass")
        if type(value) in (set, frozenset):
            return " ".join(["set", *sorted(map(fingerprint, value))]).encode()
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return str, (value.__name__,)
        if isinstance(value, CodeType):
            return tuple, (
                (value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable),
            )
        if isinstance(value, FunctionType | type) and (value.__module__ == "__main__" or "<" in value.__qualname__):
            # As state, which is written after the object is known, so that recursion ends.
            return str, (value.__qualname__,), _parts(value)
        return super().reducer_override(value)


def _parts(value: FunctionType | type) -> object:
    if isinstance(value, type):
        noise = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")
        return value.__bases__, {name: each for name, each in vars(value).items() if name not in noise}
    used = {name: value.__globals__[name] for name in _globals(value.__code__) if name in value.__globals__}
    return value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value), used


def _globals(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)
