"""YAML and JSON files, read as kubectl does."""

import io
import re
from os import PathLike
from typing import IO, Any

from workbench.inputs.parsers.files import as_text, open_bytes, title
from workbench.inputs.parsers.jsonstream import JsonError, JsonStream
from workbench.inputs.parsers.yamlstream import YamlStream
from workbench.model.errors import InputError, within
from workbench.model.values import TOO_DEEP, Shrink, check_nesting, keep

MAX_BYTES = 16 * 2**30
_YAML_WITHIN = 2**20


def read_documents(path: str | PathLike[str], shrink: Shrink = keep) -> list[Any]:
    """The documents of a file, or of standard input for ``-``, without the empty ones."""
    with open_bytes(path, MAX_BYTES) as file:
        return _documents(file, title(path), shrink)


def parse_documents(data: bytes, source: str) -> list[Any]:
    return _documents(io.BytesIO(data), source, keep)


def _documents(file: IO[bytes], source: str, shrink: Shrink) -> list[Any]:
    with as_text(file, source) as text, within(source):
        try:
            documents = [each for each in _parse(text, shrink) if each is not None]
            check_nesting(documents)
        except RecursionError:
            raise InputError(TOO_DEEP) from None
    return documents


def _parse(text: IO[str], shrink: Shrink) -> list[Any]:
    looks_like_json = re.match(r'\s*(\[\s*)?\{\s*"', text.read(4096))
    text.seek(0)
    if not looks_like_json:
        return YamlStream(text, shrink).documents()
    try:
        return JsonStream(text, shrink).documents()
    except JsonError as error:
        # YAML can begin as JSON does. It parts from it early, so a dump that breaks off is not read twice.
        if error.offset > _YAML_WITHIN:
            raise
        text.seek(0)
        try:
            return YamlStream(text, shrink).documents()
        except InputError:
            raise error from None
