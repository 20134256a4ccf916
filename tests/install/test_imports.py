"""No files of the package import each other in a circle, not even inside a function or for an annotation."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "workbench"


def imports_of(package):
    """For each module of a package, those of the package that it imports."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in package.rglob("*.py")
    }
    return {name: set(imported(file, files)) & files.keys() for name, file in files.items()}


def imported(file, modules):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file}: write this import with its full name"
            for each in node.names:
                submodule = f"{node.module}.{each.name}"
                yield submodule if submodule in modules else node.module


def test_no_files_import_each_other_in_a_circle():
    TopologicalSorter(imports_of(PACKAGE)).prepare()


def test_a_circle_through_a_function_and_an_annotation_is_seen(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    (package / "a.py").write_text("def f():\n    from toy import b")
    (package / "b.py").write_text("if TYPE_CHECKING:\n    from toy.a import f")
    with pytest.raises(CycleError):
        TopologicalSorter(imports_of(package)).prepare()
