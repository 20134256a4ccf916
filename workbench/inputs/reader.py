"""From paths to a scenario."""

import os
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from workbench.inputs.arrivals import read_table, warn_of_oversized
from workbench.inputs.contents import Contents
from workbench.inputs.parsers.documents import read_documents
from workbench.inputs.parsers.files import title
from workbench.inputs.parsers.tabular import TABLE_SUFFIXES
from workbench.inputs.replay import replayed
from workbench.inputs.selection import choose
from workbench.inputs.swf import is_swf, read_swf
from workbench.model.errors import InputError, warn
from workbench.model.kinds import Key
from workbench.model.scenario import Change, Scenario
from workbench.model.selectors import parse_selector
from workbench.model.units import Duration, named_duration
from workbench.model.values import without_collection

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


def read(
    *paths: str | PathLike[str],
    namespace: str | Iterable[str] | None = None,
    selector: str | None = None,
    keep_running: bool = True,
    replay: bool | Duration = False,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    processors_per_pod: int = 1,
) -> Scenario:
    """Read manifests, dumps, scenario files, tables of arrivals and job logs into one scenario.

    Secrets, environment values and commands are left out as the files are read.

    Parameters
    ----------
    *paths
        YAML and JSON files, folders of them, CSV and Parquet files, or ``"-"`` for standard input.
        A ``.swf`` or ``.swf.gz`` file is a log in the Standard Workload Format.
    namespace
        Keep only the pods and controllers of this namespace, or of these. Nodes and all other kinds stay.
    selector
        Keep only the pods, and controllers of pods, with these labels, written as for ``kubectl -l``.
    keep_running
        The pods that were not chosen keep the room that they hold. With False, the chosen have the nodes to themselves.
    replay
        Play a dump's own history: pods arrive when they were created, and run as long as they did.
        A duration plays only that much before the last arrival.
    columns, units
        For tables, as in `read_table`.
    processors_per_pod
        For a log: how many of a job's processors one pod stands for.

    Raises
    ------
    InputError
        For bad input. The fields of each object are checked later, when a simulation starts.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "nodes.yaml").write_text("{kind: Node, metadata: {name: n1}}")
    ...     read(folder)
    Scenario(1 objects, 0 events)
    """
    labels = parse_selector(selector or "")
    window = None if isinstance(replay, bool | None) else named_duration("replay", replay)
    with without_collection():
        named = [_path(path) for path in paths]
        scenario = _gather(_files(named), named, columns, units, processors_per_pod)
    history = replay not in (False, None)
    others: set[Key] = set()
    if namespace or selector:
        namespaces = namespace.split(",") if isinstance(namespace, str) else namespace or ()
        wanted = filter(None, map(str.strip, namespaces))
        scenario, others = choose(scenario, wanted, labels, keep_running=keep_running, history=history)
    return replayed(scenario, window, others) if history else scenario


def _files(named: list[Path]) -> list[Path]:
    """Each file once, even if it is named and is also in a folder."""
    files: dict[str, Path] = {}
    for path in named:
        for file in _in_folder(path, named) if os.path.isdir(path) else [path]:
            files.setdefault(os.path.realpath(file), file)
    if not files:
        raise InputError("name at least one file or folder to read")
    return list(files.values())


def _path(path: object) -> Path:
    if not isinstance(path, str | PathLike):
        advice = "write read(*paths) for several, and give a DataFrame to workbench.inputs.read_table"
        raise InputError(f"expected a path, not a {type(path).__name__}; {advice}")
    return Path(os.path.expanduser(path))


def _in_folder(folder: Path, named: list[Path]) -> list[Path]:
    visible = (each for each in folder.rglob("*") if not any(p[0] == "." for p in each.relative_to(folder).parts))
    files = sorted(each for each in visible if not each.is_dir())
    for file in files:
        if (file.suffix.lower() in TABLE_SUFFIXES or is_swf(file)) and file not in named:
            warn(f"{file} is not read: a {'log' if is_swf(file) else 'table'} must be named itself")
    if manifests := [file for file in files if file.suffix.lower() in _MANIFEST_SUFFIXES]:
        return manifests
    raise InputError(f"{folder}: this folder has no YAML or JSON file")


def _gather(
    files: list[Path],
    named: list[Path],
    columns: Mapping[str, str] | None,
    units: Mapping[str, str] | None,
    processors_per_pod: int,
) -> Scenario:
    contents = Contents()
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    if (columns or units) and not tables:
        raise InputError("columns and units are for a table, and no input is a CSV, TSV or Parquet file")
    logs = [file for file in files if is_swf(file)]
    if len(logs) > 1:
        raise InputError(f"{logs[1]}: a run takes one log, and {logs[0]} is another")
    if processors_per_pod != 1 and not logs:
        raise InputError("processors_per_pod is for a log, and no input is a .swf or .swf.gz file")
    empty = []
    rows: list[Change] = []
    for file in files:
        if file in logs:
            continue
        if file in tables:
            table = read_table(file, columns=columns, units=units)
            rows += table.events
            contents.events += table.events
            contents.about |= table.about
            continue
        documents = read_documents(file, contents.shrink)
        if not documents:
            empty.append(file)
        for number, document in enumerate(documents, 1):
            contents.add(document, title(file), f"document {number}" if len(documents) > 1 else "")
    for file in empty:
        # In a folder it may be a chart's template that rendered to nothing, which kubectl passes over too.
        if file in named or len(empty) == len(files):
            raise InputError(f"{title(file)}: there is nothing to read: the file is empty, or has only comments")
        warn(f"{file} is passed over: it is empty, or has only comments")
    created = (each.body for each in contents.events if each.verb == "create")
    nodes = [each for each in (*contents.objects, *created) if each["kind"] == "Node"]
    warn_of_oversized(rows, nodes)
    for file in logs:
        log = read_swf(file, processors_per_pod, with_nodes=not nodes)
        contents.objects += log.objects
        contents.events += log.events
        contents.about |= log.about
    return contents.scenario()
