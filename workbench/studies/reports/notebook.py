"""A notebook file: read, given parameters, executed headlessly by papermill, and stored without noise."""

import ast
import copy
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner
from nbformat import NotebookNode
from papermill.engines import papermill_engines
from papermill.parameterize import parameterize_notebook

from workbench.model.errors import InputError, within
from workbench.studies.reports.parameters import (
    Parameter,
    assignments,
    check_names,
    converted,
    declared,
    located,
    one_value,
)
from workbench.studies.reports.provenance import PROVENANCE

WIDGET_MARK = "workbench/widget"
_WIDGET = "application/vnd.jupyter.widget-view+json"
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


@dataclass(frozen=True)
class Notebook:
    """A notebook as read from ``path``."""

    path: Path
    node: NotebookNode

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Notebook":
        try:
            node = nbformat.reads(Path(path).read_text("utf-8-sig"), as_version=4)
            nbformat.validate(node)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (ValueError, AttributeError, TypeError, nbformat.ValidationError):
            raise InputError(f"{path}: this is not a Jupyter notebook") from None
        return cls(Path(path), nbformat.v4.upgrade(node))

    @property
    def folder(self) -> Path:
        """Where the notebook runs, as it does in Jupyter."""
        return self.path.parent.resolve()

    def statements(self, tag: str | None = None) -> Iterator[ast.stmt]:
        """The code of all cells, or of the first with this tag."""
        cells = [cell for cell in self.node.cells if cell.cell_type == "code"]
        for cell in [cell for cell in cells if tag in cell.metadata.get("tags", ())][:1] if tag else cells:
            try:
                yield from ast.parse(TransformerManager().transform_cell(cell.source)).body
            except SyntaxError as error:
                if tag:
                    raise InputError(f"{self.path}: the {tag} cell, line {error.lineno}: {error.msg}") from None

    def parameters(self) -> dict[str, Parameter]:
        return declared(self.statements("parameters"))

    def injected(self) -> dict[str, Any]:
        """The values that an executed copy was given, which it keeps when it runs again."""
        return {name: each.default for name, each in declared(self.statements("injected-parameters")).items()}

    def defaults(self) -> dict[str, Any]:
        """The values that it runs with when given none, as far as they are written out."""
        return {name: each.default for name, each in self.parameters().items() if not each.uses} | self.injected()

    def typed(self, name: str, values: list[Any]) -> list[Any]:
        """Values for a parameter, of its default's kind."""
        with within(f"{self.path}: parameter {name}"):
            return converted(values, self.parameters()[name].example)

    def values_from(self, flags: Iterable[str]) -> dict[str, Any]:
        """One value for each ``-p NAME=VALUE``, with paths as typed in the current folder."""
        texts, known = assignments(flags), self.parameters()
        check_names(texts, known, self.path)
        values = {name: self.typed(name, [one_value(name, text, known[name])])[0] for name, text in texts.items()}
        return self.relocated(values, [Path.cwd()])

    def relocated(self, values: Mapping[str, Any], bases: Sequence[Path]) -> dict[str, Any]:
        """The values, with the paths among them as the notebook will see them."""
        known = self.parameters()
        return {name: located(value, known[name], bases, self.folder) for name, value in values.items()}


def execute(
    notebook: Notebook,
    values: Mapping[str, Any],
    folder: Path,
    *,
    environment: Mapping[str, str] | None = None,
    startup: str = "pass",
    provisioner: type[LocalProvisioner] = LocalProvisioner,
) -> tuple[NotebookNode, str | None]:
    """The executed notebook, and the error that stopped it, if any.

    The kernel is this interpreter's, whatever the notebook names. It starts in ``folder`` and runs ``startup`` first.
    """
    node = copy.deepcopy(notebook.node)
    node.metadata.papermill = {}
    for cell in node.cells:
        cell.metadata.setdefault("tags", [])
    if values:
        node = parameterize_notebook(node, notebook.injected() | dict(values), kernel_name="python3", language="python")
    for cell in node.cells:
        cell.metadata.papermill = {}
    with tempfile.TemporaryDirectory(prefix="wb-") as private:
        try:
            node = papermill_engines.execute_notebook_with_engine(
                None,
                node,
                kernel_name="python3",
                progress_bar=False,
                start_timeout=300,
                iopub_timeout=60,
                kernel_manager_class=_manager(Path(private), environment or {}, provisioner),
                extra_arguments=[f"--IPKernelApp.exec_lines={startup}", "--HistoryManager.hist_file=:memory:"],
                resources={"metadata": {"path": str(folder)}},
            )
            error = next(_errors(node.cells), None)
        except RuntimeError as death:
            error = f"{type(death).__name__}: {death}"
    return _cleaned(node, notebook.node), error


def _manager(
    private: Path, environment: Mapping[str, str], provisioner: type[LocalProvisioner]
) -> type[AsyncKernelManager]:
    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # Kernels that start together race for TCP ports; sockets in a private folder need none.
            if sys.platform != "win32":
                options |= {"transport": "ipc", "ip": str(private / "kernel")}
            specs = KernelSpecManager(kernel_dirs=[])
            super().__init__(**options, kernel_spec_manager=specs, connection_file=str(private / "kernel.json"))
            assert self.kernel_spec is not None
            self.kernel_spec.env = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", **environment}
            self.provisioner = provisioner(kernel_spec=self.kernel_spec, parent=self)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # What cells print is in the notebook; the rest is the kernel's own chatter.
            await super().start_kernel(**options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    return Manager


def _errors(cells: Iterable[NotebookNode]) -> Iterator[str]:
    """Unlike papermill, we count ``sys.exit(0)`` too, since the cells after it did not run."""
    for cell in cells:
        if cell.metadata.papermill.get("exception"):
            errors = [f"{each.ename}: {each.evalue}" for each in cell.outputs if each.output_type == "error"]
            yield errors[-1] if errors else "a cell failed"


def outputs(node: NotebookNode) -> Iterator[NotebookNode]:
    return (output for cell in node.cells for output in cell.get("outputs", ()))


def _cleaned(node: NotebookNode, original: NotebookNode) -> NotebookNode:
    """Without timings, paths, widget state or anything else that differs between two equal runs."""
    kept = {key: each for key, each in original.metadata.items() if key not in ("papermill", "widgets")}
    node.metadata = nbformat.from_dict(kept | _METADATA)
    for cell in node.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        if cell.cell_type != "code":
            continue
        cell.outputs = list(_joined_streams(cell.outputs))
        for output in cell.outputs:
            if output.get("data", {}).pop(_WIDGET, None):
                output.metadata[WIDGET_MARK] = {}
            # Versions differ between machines, and nbval should not mind.
            if PROVENANCE in output.get("metadata", {}):
                cell.metadata.tags = list(dict.fromkeys([*cell.metadata.get("tags", ()), "nbval-ignore-output"]))
    return node


def _joined_streams(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Where a kernel cuts printed text into messages is a matter of timing."""
    for (kind, _), group in groupby(outputs, lambda each: (each.output_type, each.get("name"))):
        first, *rest = group
        if kind == "stream":
            first.text += "".join(each.text for each in rest)
        yield from [first] if kind == "stream" else [first, *rest]


def as_bytes(node: NotebookNode) -> bytes:
    return f"{nbformat.writes(node)}\n".encode()
