"""From paths to a scenario."""

from os import PathLike
from pathlib import Path

from workbench.inputs.contents import Contents
from workbench.objects.documents import read_documents
from workbench.scenario import Scenario


def read(*paths: str | PathLike[str]) -> Scenario:
    """Read manifests, dumps and scenario files, or folders of them."""
    contents = Contents()
    for path in map(Path, paths):
        files = (
            sorted(f for f in path.rglob("*") if f.suffix in (".yaml", ".yml", ".json")) if path.is_dir() else [path]
        )
        for file in files:
            for document in read_documents(file):
                contents.add(document, str(file))
    return contents.scenario()
