"""Small notebooks, and the command as a user runs it."""

import subprocess
import sys
import time

import nbformat

WORKBENCH = [sys.executable, "-m", "workbench"]


def notebook(path, parameters, *cells, text="# A question"):
    """A cell that starts with ## is markdown."""
    code, words = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    first = code(parameters, metadata={"tags": ["parameters"]})
    path.parent.mkdir(parents=True, exist_ok=True)
    rest = [words(cell) if cell.startswith("##") else code(cell) for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=[words(text), first, *rest]), path)
    return path


def workbench(*arguments, cwd=None):
    return subprocess.run([*WORKBENCH, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, check=False)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result
