"""A notebook with all that it needs, as one zip file that a reviewer can rerun.

It runs twice: where it is, to see what it reads, and then in a copy that has only that, to show that it is enough.
"""

import ast
import json
import os
import platform
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.model.errors import InputError
from workbench.studies.reports import environment, kernel, provenance
from workbench.studies.reports.notebook import Notebook, as_bytes
from workbench.studies.reports.origins import files_in
from workbench.studies.reports.report import NotebookError, Report
from workbench.studies.sweeps.inputs import files_in_code, files_named, packed, under, unpack
from workbench.studies.sweeps.reads import Reads

_README = """# {name}

This needs Python {python}, and was made on {system}. In this folder:

    python -m venv .venv
    .venv/bin/python -m pip install -r requirements.txt
    .venv/bin/python -m pytest --nbval --nbval-current-env {notebook}

That runs the notebook again, and passes if each output is the stored one. Pictures and warnings are not compared.
`.venv/bin/jupyter lab` opens it.

## Provenance

{facts}
"""
_CONFTEST = '''def pytest_collectstart(collector):
    """A warning names the path of a file, which differs between machines."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)
'''


def pack(source: Notebook, values: Mapping[str, Any], inputs: Sequence[Path], out: Path) -> dict[str, bytes]:
    """The files of the pack, by name. An earlier pack at ``out`` is none of them."""
    folder, path = source.folder, source.folder / source.path.name
    if missing := [each for each in inputs if not each.exists()]:
        raise InputError(f"--input {missing[0]}: no such file or folder")
    given = source.defaults() | dict(values)
    moved: dict[Path, Path] = {}
    brought = {name: _brought_in(value, folder, moved) for name, value in given.items()}
    named = files_named([brought, *(each.resolve() for each in inputs)], folder) | _named_in_code(source)
    # Read before the run, which may change them.
    contents = _read({file: file for file in named - {path, out}} | moved)

    first, reads = _watched(source, values)
    modules = dict(_beside(first.modules, folder))
    contents |= _read(modules)
    wanted = set(contents) - set(map(Path, reads.written))
    seen = {file: file for file in _files_read(reads, folder) - {*contents, path}}
    contents = {file: contents[file] for file in wanted} | _read(seen)
    places = {Path(each).parent for each in reads.written if not Path(each).parent.is_relative_to(sys.prefix)}
    places -= set(map(Path, reads.written))

    with tempfile.TemporaryDirectory(prefix="wb-") as scratch:
        root = Path(scratch).resolve()
        unpack(contents | {path: as_bytes(source.node)}, root, folder)
        for place in places:
            under(root, place).mkdir(parents=True, exist_ok=True)
        changed = {name: value for name, value in brought.items() if name in values or value != given[name]}
        try:
            second, reads = _watched(replace(source, path=under(root, path)), changed)
        except NotebookError as error:
            hint = "if a file is missing, name it with --input"
            raise InputError(f"{source.path} runs here, but not in its pack; {hint}: {error.cause}") from None
        read = _files_read(reads, folder) - {*modules.values()}
        if outside := sorted(file for file in read if not file.is_relative_to(root)):
            raise InputError(
                f"{source.path} reads {outside[0]} by a path that a reviewer will not have; "
                "make it a parameter, or name it from the notebook's folder"
            )
        wanted |= {file for file in contents if under(root, file) in read}
        places = {place for place in places if under(root, place) in {Path(each).parent for each in reads.written}}
        facts = provenance.describe(brought, (), under(root, folder)) | provenance.code(folder, first.modules)

    files = {file: contents[file] for file in sorted(wanted)} | {path: as_bytes(second.node)}
    top = Path(os.path.commonpath([*places, *(file.parent for file in files)]))
    tree = {f"files/{file.relative_to(top).as_posix()}": content for file, content in files.items()}
    tree |= {f"files/{place.relative_to(top).as_posix()}/": b"" for place in sorted(places - {top})}
    return _around(f"files/{path.relative_to(top).as_posix()}", facts, set(first.imported) - set(first.modules)) | tree


def _named_in_code(source: Notebook) -> set[Path]:
    """Not by the parameters, since a default that was replaced is no input; nor by an absolute path."""
    tags = {"parameters", "injected-parameters"}
    cells = [cell for cell in source.node.cells if not tags & set(cell.metadata.get("tags", ()))]
    code = list(replace(source, node=type(source.node)(cells=cells)).statements())
    texts = {node.value for each in code for node in ast.walk(each) if isinstance(node, ast.Constant)}
    files = files_in_code(code, source.folder)
    return {file for file in files if str(file) not in texts and not _is_hidden(file, source.folder)}


def _is_hidden(file: Path, folder: Path) -> bool:
    """Such a file holds settings and keys more often than inputs."""
    return any(part.startswith(".") and part != ".." for part in Path(os.path.relpath(file, folder)).parts)


def _brought_in(value: Any, folder: Path, moved: dict[Path, Path]) -> Any:
    """The value, with each absolute path replaced by one near the notebook. ``moved`` gets each new file's source."""
    if type(value) in (list, tuple):
        return type(value)(_brought_in(each, folder, moved) for each in value)
    if isinstance(value, dict):
        return {key: _brought_in(each, folder, moved) for key, each in value.items()}
    if not isinstance(value, str) or not files_named(os.path.expanduser(value), folder):
        return value
    if not (path := Path(value).expanduser()).is_absolute():
        return value
    target = Path("packed-inputs", str(len(moved)), path.name)
    moved |= {folder / target / file.relative_to(path): file for file in files_named(path, folder)}
    return target.as_posix()


def _beside(modules: Mapping[str, Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Where each module's file goes, and the file. Beside the notebook it is found, wherever it was found here."""
    for name, file in modules.items():
        is_package = file.name == "__init__.py"
        base = (folder / file).resolve().parents[name.count(".") + is_package]
        for each in files_in(file.parent) if is_package else [file]:
            if not name.endswith("main__"):
                yield folder / (folder / each).resolve().relative_to(base), each


def _read(sources: Mapping[Path, Path]) -> dict[Path, bytes]:
    contents = packed(sources.values())
    return {target: contents[file] for target, file in sources.items()}


def _watched(source: Notebook, values: Mapping[str, Any]) -> tuple[Report, Reads]:
    with tempfile.TemporaryDirectory(prefix="wb-") as private:
        log = Path(private, "reads.json")
        startup = kernel.call("workbench.studies.sweeps.reads.watch_kernel", str(log))
        report = Report.run(source, values, for_phones=False, startup=startup)
        reads = Reads(**json.loads(log.read_bytes()))
    return report, replace(reads, written=[each for each in reads.written if each != str(log)])


def _files_read(reads: Reads, folder: Path) -> set[Path]:
    """Without what the run made itself, and hidden files."""
    made = [sys.prefix, *reads.written]
    return {
        file
        for file in map(Path, reads.states)
        if file.is_file() and not any(map(file.is_relative_to, made)) and not _is_hidden(file, folder)
    }


def _around(notebook: str, facts: Mapping[str, str], imported: Iterable[str]) -> dict[str, bytes]:
    """What makes the environment, and says how."""
    readme = _README.format(
        name=Path(notebook).name,
        python=".".join(platform.python_version_tuple()[:2]),
        system=f"{platform.system()} {platform.machine()}",
        notebook=shlex.quote(notebook),
        facts="\n".join(f"    {name}: {value}" for name, value in facts.items()),
    )
    requirements = "\n".join([f"./{environment.WHEEL}", *environment.pinned(imported), ""])
    texts = {"README.md": readme, "requirements.txt": requirements, "conftest.py": _CONFTEST}
    return {name: text.encode() for name, text in texts.items()} | {environment.WHEEL: environment.wheel()}
