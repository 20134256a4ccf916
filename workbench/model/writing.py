"""The one way in which a file is written: whole or not at all, and by one writer at a time."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO

from workbench.model.errors import InputError


def write_whole(path: str | PathLike[str], content: bytes) -> None:
    with whole(path) as file:
        file.write(content)


@contextmanager
def whole(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` once all of it is on disk. It keeps the old file's permissions."""
    with naming(path):
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device has nothing to lose, and must not be replaced by a file.
            with open(path, "wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        partial = beside(target, ".partial")
        with locked(target):
            partial.unlink(missing_ok=True)  # left by a writer that was killed
            try:
                with new_file(partial, like=target) as file:
                    yield file
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)


@contextmanager
def new_file(path: Path, *, like: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """Create a file that is to replace ``like``. Only its owner can read a ``private`` one."""
    with open(path, "xb") as file:
        if private or like.exists():
            path.chmod(0o600 if private else stat.S_IMODE(like.stat().st_mode))
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def locked(target: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other writers of ``target`` out. Its folder is made if need be. The lock ends with its process."""
    from filelock import FileLock, Timeout

    path = beside(target, ".lock")
    lock = FileLock(path, blocking=wait)
    with naming(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{target.parent}: another process is writing there; wait, or go elsewhere") from None
    try:
        yield
    finally:
        # A writer that waits on this file sees that it has gone, and makes another.
        with suppress(OSError):
            path.unlink()
        lock.release()


def first_free(paths: Iterable[Path], is_ours: Callable[[Path], bool]) -> Path:
    """The first of these names that nothing has, or that a file has which we may replace."""
    return next(path for path in paths if not os.path.lexists(path) or (path.is_file() and is_ours(path)))


def beside(target: Path, suffix: str) -> Path:
    """A hidden name for work on ``target``, which is short however long that one is."""
    return target.with_name(f".writing-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}{suffix}")


@contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Turn a failure of the disk into one message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
