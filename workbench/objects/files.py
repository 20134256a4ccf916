"""The bytes of a user's file, up to a limit."""

import json
import sys
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from workbench.objects.errors import InputError

MAX_BYTES = 8 * 2**30
STANDARD_INPUT = "-"


def title(path: str | PathLike[str]) -> str:
    """What messages call the file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def read_bytes(path: str | PathLike[str]) -> bytes:
    try:
        if str(path) == STANDARD_INPUT:
            return _within_limit(sys.stdin.buffer, title(path))
        check_size(Path(path).stat().st_size, title(path))
        with open(path, "rb") as file:
            return _within_limit(file, title(path))
    except OSError as error:
        raise InputError(f"{title(path)}: {error.strerror}") from None


def _within_limit(file: BinaryIO, source: str) -> bytes:
    data = file.read()
    check_size(len(data), source)
    return data


def check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source}: this is past the limit of {MAX_BYTES >> 30} GiB for one file")


def as_text(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}: line {line}: this is not UTF-8 or UTF-16 text; save it as UTF-8") from None
