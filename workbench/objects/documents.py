"""YAML and JSON files, read and written as kubectl does."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from workbench.objects.errors import InputError


def read_documents(path: str | PathLike[str]) -> list[Any]:
    """The documents of a file, without the empty ones."""
    try:
        return parse_documents(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_documents(data: bytes, source: str) -> list[Any]:
    try:
        return [each for each in yaml.load_all(data, yaml.CSafeLoader) if each is not None]
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {error}") from None


def to_yaml(*documents: object) -> str:
    """Text that both we and Kubernetes read back as the same values."""
    return yaml.safe_dump_all(json.loads(json.dumps(documents)), sort_keys=False)
