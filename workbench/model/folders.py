"""Output folders, in which only the files that the workbench wrote are ever replaced or removed.

Each kind of folder has a record, such as ``run.json``, whose field ``files`` gives the checksum of each file
beside it. That tells our files from a user's of the same name, and one run's from another's.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import IO, Any, ClassVar

from workbench.model.errors import InputError
from workbench.model.writing import beside, locked, naming, new_file

Content = bytes | Callable[[IO[bytes]], object]
"""A file's bytes, or a function that writes them."""


def read_record(path: Path) -> dict[str, Any]:
    """The fields of a JSON file, or none if it is absent or damaged."""
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return fields if isinstance(fields, dict) else {}


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class OutputFolder:
    """A subclass describes one kind of folder."""

    record: ClassVar[str]
    format: ClassVar[object]
    names: ClassVar[tuple[str, ...]]
    """Every file that may stand beside the record."""
    private: ClassVar[tuple[str, ...]] = ()
    """Those that only their owner may read."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self._scratch_prefix = beside(self.path / self.record, "-").name

    def is_record(self, fields: Mapping[str, Any]) -> bool:
        return bool(fields.get("format") == self.format)

    def looks_like_ours(self, file: Path) -> bool:
        """Asked only beside a record that has no checksums, which every format allows."""
        raise NotImplementedError

    def locked(self, *, wait: bool = True) -> AbstractContextManager[None]:
        return locked(self.path / f"{self.record} and its files", wait=wait)

    def check_ahead(self, names: Collection[str], inputs: Iterable[str | PathLike[str]]) -> None:
        """`check` before the work begins, by a caller that holds no lock. It makes no folder."""
        check_folder(self.path)
        with self.locked() if self.path.is_dir() else nullcontext():
            self.check(names, inputs)

    def check(self, names: Collection[str], inputs: Iterable[str | PathLike[str]] = ()) -> list[str]:
        """Refuse if one of these files or the record is not ours, or if an input would be lost. Gives ours."""
        with naming(self.path):
            read = {os.path.realpath(each) for each in inputs}
            every = (self.record, *self.names)
            ours = [name for name in every if self._is_ours(self.path / name)]
            for name in every:
                file, written = self.path / name, name in names or name == self.record
                if (written or name in ours) and os.path.realpath(file) in read:
                    raise InputError(f"{file} is an input, and would be overwritten; choose another folder")
                if written and name not in ours and os.path.lexists(file):
                    raise self.foreign(file)
        return ours

    def foreign(self, file: Path) -> InputError:
        return InputError(
            f"{file} would be overwritten, and the workbench did not write it, or it has changed since; "
            "move it away, or choose another folder"
        )

    @classmethod
    def refuse_own_file(cls, path: str | PathLike[str]) -> None:
        """For a single file that is about to be written: it must not be part of such a folder."""
        file = Path(os.path.realpath(path))
        if file.name in (cls.record, *cls.names) and cls(file.parent)._is_ours(file):
            raise InputError(f"{path}: this file belongs to a stored result; choose another name")

    def write(self, fields: Mapping[str, Any], files: Mapping[str, Content]) -> None:
        """Replace what we wrote here before by these files and their record. Hold the lock around this."""
        outdated = set(self.check(files)) - {*files, self.record}
        with naming(self.path):
            for abandoned in self._scratches():
                if not read_record(abandoned / self.record):
                    shutil.rmtree(abandoned)
            scratch = self._stage(fields, files)
            # From here on only names change. Should we be killed, the staged record still vouches for what has moved.
            for name in outdated:
                (self.path / name).unlink()
            for name in (*files, self.record):
                (scratch / name).replace(self.path / name)
            for finished in self._scratches():
                shutil.rmtree(finished)

    def _stage(self, fields: Mapping[str, Any], files: Mapping[str, Content]) -> Path:
        scratch = Path(tempfile.mkdtemp(prefix=self._scratch_prefix, dir=self.path))

        def put(name: str, content: Content) -> str:
            with new_file(scratch / name, like=self.path / name, private=name in self.private) as file:
                if callable(content):
                    content(file)
                else:
                    file.write(content)
            return file_checksum(scratch / name)

        try:
            with ThreadPoolExecutor() as pool:
                checksums = dict(zip(files, pool.map(put, files, files.values()), strict=True))
            record = {"format": self.format, **fields, "files": checksums}
            put(self.record, f"{json.dumps(record, indent=2)}\n".encode())
        except BaseException:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
        return scratch

    def _scratches(self) -> list[Path]:
        return list(self.path.glob(f"{self._scratch_prefix}*"))

    def _is_ours(self, file: Path) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        if file.name == self.record:
            return self.is_record(read_record(file))
        records = (read_record(folder / self.record) for folder in (self.path, *self._scratches()))
        return any(self._vouches(record, file) for record in records if self.is_record(record))

    def _vouches(self, record: Mapping[str, Any], file: Path) -> bool:
        checksums = record.get("files")
        if not isinstance(checksums, dict):
            return self.looks_like_ours(file)
        return file.name in checksums and checksums[file.name] == file_checksum(file)


def check_folder(path: Path) -> None:
    """Refuse a place where no folder can be made or written in."""
    existing = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing}: cannot be written: it is read-only, or another user's")
