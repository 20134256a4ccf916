"""A notebook, executed for a reader."""

import copy
import json
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from nbformat import NotebookNode

from workbench.studies.reports import kernel
from workbench.studies.reports.notebook import Notebook, execute, outputs
from workbench.studies.reports.page import essay, provenance_section
from workbench.studies.reports.provenance import PROVENANCE, code, describe

_WHERE_WARNED = re.compile(r"^.+:\d+: (?=\w*Warning: )", re.MULTILINE)


class NotebookError(Exception):
    """A cell failed. ``status`` is the command's exit status."""

    def __init__(self, notebook: Path, error: str) -> None:
        super().__init__(f"{notebook}: {error}")
        self.cause = error
        self.status = 2 if error.startswith("InputError") else 1


@dataclass(frozen=True)
class Report:
    """A notebook with its outputs. Of what it imported, ``modules`` are the user's own, and ``imported`` all."""

    source: Notebook
    node: NotebookNode
    values: Mapping[str, Any] = field(default_factory=dict)
    modules: Mapping[str, Path] = field(default_factory=dict)
    imported: tuple[str, ...] = ()

    @classmethod
    def run(cls, source: Notebook, values: Mapping[str, Any], *, for_phones: bool, startup: str = "pass") -> "Report":
        extended = copy.deepcopy(source.node)
        extended.cells.append(nbformat.v4.new_code_cell(kernel.call(f"{kernel.__name__}.show_imports")))
        startup = f"{kernel.call(f'{kernel.__name__}.describe_figures', for_phones)}; {startup}"
        node, error = execute(replace(source, node=extended), values, source.folder, startup=startup)
        if error:
            raise NotebookError(source.path, error)
        own, imported = json.loads(next(each.data["text/plain"] for each in node.cells.pop().outputs if "data" in each))
        for output in outputs(node):
            if output.get("name") == "stderr":
                # Python leads a warning with the path of a file, which is no reader's business.
                output.text = _WHERE_WARNED.sub("", output.text)
                warnings.warn(f"{source.path} wrote to standard error: {output.text.strip()}", stacklevel=1)
        return cls(source, node, values, {name: Path(file) for name, file in own.items()}, tuple(imported))

    def facts(self) -> dict[str, str]:
        folder = self.source.folder
        return describe(self.source.defaults() | dict(self.values), (), folder) | code(folder, self.modules)

    def essay(self, pages: Mapping[Path, str] | None = None) -> BeautifulSoup:
        soup = essay(self.node, self.source.path, pages)
        # Of outputs that were stored earlier, we cannot tell what made them.
        if self.imported and not any(PROVENANCE in output.get("metadata", {}) for output in outputs(self.node)):
            soup.append(BeautifulSoup(provenance_section(self.facts()), "html.parser"))
        return soup
