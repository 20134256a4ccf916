"""The files that a sweep is known to need before it runs, and their way to a worker with another disk."""

import ast
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from workbench.model.errors import InputError
from workbench.studies.reports.origins import files_in, named_paths

MAX_TRAVELLING = 1024 * 2**20


def files_named(value: object, folder: Path) -> set[Path]:
    """The files that a value names, itself or as their folder."""
    paths = (Path(os.path.normpath(folder / text)) for text in named_paths(value))
    return {file for path in paths if os.path.exists(path) for file in (files_in(path) if path.is_dir() else [path])}


def files_in_code(statements: Iterable[ast.AST], folder: Path) -> set[Path]:
    """The files that code names in its texts, and the modules beside it that it imports, with theirs."""
    found: set[Path] = set()
    waiting = list(statements)
    while waiting:
        for file in files_named(list(_mentions(waiting.pop(), folder)), folder) - found:
            found.add(file)
            if file.suffix == ".py":
                waiting += _parsed(file)
    return found


def _parsed(file: Path) -> list[ast.stmt]:
    try:
        return ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError):
        return []  # The point that imports it reports that.


def _mentions(code: ast.AST, folder: Path) -> Iterator[str]:
    for node in ast.walk(code):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
            for top in {module.partition(".")[0] for module in modules} - {"", "workbench"}:
                yield from [f"{top}.py", *glob.glob(f"{top}/**/*.py", root_dir=folder, recursive=True)]
        elif isinstance(node, ast.JoinedStr):
            pattern = "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
            yield from _matches(pattern, folder)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _matches(node.value, folder)
            # An absolute folder in code, such as /tmp, is a place to work in more often than an input.
            if not (os.path.isabs(node.value) and os.path.isdir(node.value)):
                yield node.value


def _matches(pattern: str, folder: Path) -> list[str]:
    is_file_pattern = "*" in pattern and re.fullmatch(r"[^\0\n]*\.[a-z]\w*", pattern)
    return glob.glob(pattern, root_dir=folder) if is_file_pattern else []


def packed(files: Iterable[Path]) -> dict[Path, bytes]:
    sizes = {file: file.stat().st_size for file in files}
    if sum(sizes.values()) > MAX_TRAVELLING:
        raise InputError(
            f"the input files are past the limit of {MAX_TRAVELLING >> 20:,} MiB that can travel; "
            f"the largest is {max(sizes, key=sizes.__getitem__)}"
        )
    return {file: file.read_bytes() for file in sizes}


def under(root: Path, path: Path) -> Path:
    """A path's place in a copy of the caller's disk. With that layout, relative paths stay right."""
    return root / path.relative_to(path.anchor)


def unpack(files: Mapping[Path, bytes], root: Path, folder: Path) -> None:
    under(root, folder).mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        under(root, file).parent.mkdir(parents=True, exist_ok=True)
        under(root, file).write_bytes(content)


def redirected(value: Any, root: Path, folder: Path, *, relative_too: bool) -> Any:
    """The value, with each path to a file that travelled pointing at the copy."""
    if type(value) in (list, tuple):
        return type(value)(redirected(each, root, folder, relative_too=relative_too) for each in value)
    if type(value) is dict:
        return {key: redirected(each, root, folder, relative_too=relative_too) for key, each in value.items()}
    for text in named_paths(value):
        copy = under(root, Path(os.path.normpath(folder / text)))
        # A bare word is more likely a choice than a path, and must arrive as it was sent.
        is_path = os.path.isabs(text) or (relative_too and (text is not value or re.search(r"[./\\]", text)))
        if is_path and os.path.exists(copy):
            return str(copy) if isinstance(value, str) else copy
    return value
