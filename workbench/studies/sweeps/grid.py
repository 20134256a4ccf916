"""The points of a sweep, from Python's values, from flags or from a YAML file."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import yaml
from pydantic import BeforeValidator, ConfigDict

from workbench.inputs.parsers.documents import parse_documents
from workbench.model.errors import InputError, within
from workbench.model.schema import Model, validate
from workbench.studies.reports.parameters import spelt_out, split

Point: TypeAlias = dict[str, Any]
Grid: TypeAlias = Mapping[str, Any]

OWN_COLUMNS = ("status", "error", "notebook")


def axes_of(grid: Grid) -> dict[str, list[Any]]:
    """Each parameter's values. A text, a map or anything else that is no collection is a single value."""
    if not isinstance(grid, Mapping):
        raise InputError(f"grid: expected names with their values, such as {{'seed': range(10)}}, not {grid!r}")
    axes = {}
    for name, values in grid.items():
        if name in OWN_COLUMNS:
            raise InputError(f"a parameter cannot be called {name}, since the results have a column of that name")
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            values = [values]
        values = sorted(values, key=repr) if isinstance(values, set | frozenset) else values
        # Enough to be past any limit, without following an endless iterator.
        axes[name] = list(itertools.islice(values, 10**6))
        if not axes[name]:
            raise InputError(f"parameter {name} has no values")
    return axes


def points_of(axes: Mapping[str, list[Any]], limit: int) -> list[Point]:
    """Every combination, with the last parameter changing fastest."""
    if (count := math.prod(map(len, axes.values()))) > limit:
        sizes = " x ".join(f"{len(values):,} of {name}" for name, values in axes.items())
        raise InputError(f"{count:,} points ({sizes}) are past the limit of {limit:,}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def from_texts(texts: Mapping[str, Any], source: str) -> dict[str, list[Any]]:
    """Axes from ``A,B`` and ``0..9`` as typed, or from lists of such values."""
    axes = {}
    for name, text in texts.items():
        with within(f"{source}{name}"):
            axes[name] = split(text) if isinstance(text, str) else spelt_out(text if isinstance(text, list) else [text])
    return axes


@dataclass(frozen=True)
class SweepFile:
    """A sweep as a user describes it. ``bases`` are the folders from which its paths may be meant."""

    notebook: Path
    grid: dict[str, list[Any]] = field(default_factory=dict)
    inputs: list[Path] = field(default_factory=list)
    bases: tuple[Path, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "SweepFile":
        """From a YAML file; any other file is taken for the notebook itself."""
        if path.suffix.lower() not in (".yaml", ".yml", ".json"):
            return cls(path)
        fields = _fields(path)
        grid = from_texts(fields.parameters, f"{path}: parameters.")
        inputs = [_beside(path, each) for each in fields.inputs]
        return cls(_beside(path, fields.notebook), grid, inputs, (path.parent.resolve(),))


def _beside(file: Path, path: str) -> Path:
    """From the file's folder, unless the path leads somewhere only from the current one."""
    return next((each for each in (file.parent / path, Path(path).expanduser()) if each.exists()), file.parent / path)


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that 1.30 stays as typed until the notebook's default says what it is."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if len(mapping) < len(keys):
            raise yaml.YAMLError(f"{next(key for key in keys if keys.count(key) > 1)} is given twice")
        return mapping


class _Fields(Model):
    model_config = ConfigDict(extra="forbid")
    api_version: Literal["workbench/v1"] = "workbench/v1"
    kind: Literal["Sweep"] = "Sweep"
    notebook: str
    parameters: dict[str, Any] = {}
    inputs: Annotated[list[str], BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths)] = []


def _fields(path: Path) -> _Fields:
    try:
        # The reader of manifests knows the limits on nesting and aliases, and words what is wrong with the syntax.
        parse_documents(data := path.read_bytes(), str(path))
        documents = [each for each in yaml.load_all(data, _Loader) if each]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    if len(documents) != 1 or not isinstance(fields := documents[0], dict):
        raise InputError(f"{path}: expected one map, with the fields notebook and parameters")
    with within(path):
        return validate(_Fields, {name: value or None for name, value in fields.items()})
