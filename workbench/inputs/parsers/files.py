"""Opening a user's file, within a limit on its size."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from tempfile import SpooledTemporaryFile
from typing import IO

from workbench.model.errors import InputError

STANDARD_INPUT = "-"
CHUNK = 2**17


def title(path: str | PathLike[str]) -> str:
    """What messages call the file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


@contextmanager
def open_bytes(path: str | PathLike[str], limit: int) -> Iterator[IO[bytes]]:
    """The file, in a form that can be read twice even if it is a pipe."""
    try:
        with ExitStack() as stack:
            file: IO[bytes] = sys.stdin.buffer if str(path) == STANDARD_INPUT else stack.enter_context(open(path, "rb"))
            if str(path) == STANDARD_INPUT or not os.path.isfile(path):
                pipe, file = file, stack.enter_context(SpooledTemporaryFile(2**28))
                while file.tell() <= limit and (chunk := pipe.read(CHUNK)):
                    file.write(chunk)
            if file.seek(0, os.SEEK_END) > limit:
                raise InputError(f"{title(path)}: this is past the limit of {limit >> 20:,} MiB for such a file")
            file.seek(0)
            yield file
    except OSError as error:
        raise InputError(f"{title(path)}: {error.strerror or error}") from None


@contextmanager
def as_text(file: IO[bytes], source: str) -> Iterator[IO[str]]:
    """The same file from its start, as text with its own line ends."""
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        yield text
    except UnicodeError:
        raise InputError(f"{source}: this is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    finally:
        text.detach()
