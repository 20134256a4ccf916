"""The stored notebooks pin the scheduler's behaviour, and not only that their cells run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import workbench as wb
from workbench.studies.reports.notebook import Notebook, outputs

PACKAGE = Path(wb.__file__).parent
NOTEBOOKS = Path(__file__).parents[3] / "notebooks"

ONE_FAILURE_TOO_MANY = ("[failure.failures - 1 if", "[failure.failures if")


@pytest.mark.notebook
def test_a_changed_backoff_rule_fails_nbval(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "workbench")
    shutil.copy(NOTEBOOKS / "trial.ipynb", tmp_path)
    rule = tmp_path / "workbench/scheduler/queue/stock_rules.py"
    source = rule.read_text()
    assert ONE_FAILURE_TOO_MANY[0] in source, "the rule was rewritten, so this test needs another change to make"
    rule.write_text(source.replace(*ONE_FAILURE_TOO_MANY))
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "trial.ipynb"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "Cell outputs differ" in done.stdout
    assert "caused an exception" not in done.stdout


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_shipped_notebook_can_be_swept_and_checked(path):
    notebook = Notebook.read(path)
    code = [cell for cell in notebook.node.cells if cell.cell_type == "code"]
    # nbval compares nothing in a cell that was stored without having run.
    assert all(cell.execution_count for cell in code)
    assert notebook.parameters()
    assert not notebook.injected()
    assert not [output for output in outputs(notebook.node) if output.get("name") == "stderr"]
    [shown] = [output.data["text/plain"] for output in code[-1].outputs]
    assert all(name in shown for name in [*notebook.parameters(), "versions"])


def test_the_trial_has_a_parameter_for_each_switch():
    switches = set(wb.Policy.kubernetes().switches) - {"backoff", "flush", "wake", "job_speed"}  # These are functions.
    assert switches <= set(Notebook.read(NOTEBOOKS / "trial.ipynb").parameters())
