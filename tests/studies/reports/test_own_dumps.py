"""A notebook that takes `workload` works on a user's own dump, or says what the dump lacks.

The cells run in this process, with two seeds and no picture drawn. An experiment that does not depend on the workload
is left out, with all that uses its result.
"""

import ast
import json
import re
import warnings
from pathlib import Path

import IPython.display
import matplotlib
import pytest
from builders import node, pod
from matplotlib import pyplot

import workbench as wb
from workbench.studies.reports.notebook import Notebook
from workbench.views.panel import Panel

FOLDER = Path(__file__).parents[3] / "notebooks"
TAKERS = [path.stem for path in sorted(FOLDER.glob("*.ipynb")) if "workload" in Notebook.read(path).parameters()]

# No node has a zone label.
NODES = [node("n1"), node("n2")]
RUNNING = [pod("web", cpu=2, nodeName="n1"), pod("db", cpu=2, nodeName="n2")]
DUMPS = {
    "no pending pod": ([*NODES, *RUNNING], "No pod is pending"),
    "no pods": (NODES, "The input has no pods"),
    "no nodes": ([pod()], "The input has no nodes"),
    "nothing ever bound": ([*NODES, *RUNNING, pod("huge", cpu=9)], "No pending pod is ever bound"),
    "only gated": ([*NODES, pod(schedulingGates=[{"name": "x"}])], "No pending pod is ever bound"),
    "another scheduler's": ([*NODES, pod(schedulerName="other")], "No pod is pending"),
    "one that fits": ([*NODES, pod(cpu=0)], "0.01 s"),
}


def statements(notebook):
    """Each statement to run, and whether it ends its cell, which shows its value."""
    dependent, missing = {"workload"}, set()
    for cell in [cell for cell in notebook.node.cells if cell.cell_type == "code"][1:-1]:
        body = ast.parse(cell.source).body
        for statement in body:
            nodes = list(ast.walk(statement))
            stored = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
            local = stored | {each.arg for each in nodes if isinstance(each, ast.arg)}
            used = {each.id for each in nodes if isinstance(each, ast.Name)} - local
            defines = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            made = {statement.name} if defines else stored
            if used & dependent:
                dependent |= made
            if used & missing or not (defines or used & dependent or "wb.experiment(" not in ast.unparse(statement)):
                missing |= made
            else:
                missing -= made
                yield statement, statement is body[-1] and isinstance(statement, ast.Expr)


@pytest.fixture
def read_out(monkeypatch, tmp_path, capsys):
    """Gives all the words that a notebook shows on a dump."""
    shown, experiment = [], wb.experiment

    def brief(workload, policies, seeds=None, **options):
        return experiment(workload, policies, 2, **options | {"precision": None, "parallel": False})

    def display(*values, **_):
        shown.extend(value.data if isinstance(value, IPython.display.Markdown) else value for value in values)

    def run(name, objects, **values):
        (tmp_path / "dump.json").write_text(json.dumps({"kind": "List", "items": objects}))
        notebook, names = Notebook.read(FOLDER / f"{name}.ipynb"), {"__name__": "__main__", "display": display}
        exec(compile(ast.Module(list(notebook.statements("parameters")), []), name, "exec"), names)
        names |= {"workload": str(tmp_path / "dump.json"), **values}
        for statement, is_shown in statements(notebook):
            if is_shown:
                display(eval(compile(ast.Expression(statement.value), name, "eval"), names))
            else:
                exec(compile(ast.Module([statement], []), name, "exec"), names)
        return "\n".join([*map(str, shown), capsys.readouterr().out])

    matplotlib.use("agg")
    monkeypatch.setitem(matplotlib.rcParams, "figure.max_open_warning", 0)
    warnings.simplefilter("ignore", wb.ModelWarning)
    monkeypatch.chdir(FOLDER)
    monkeypatch.setattr(wb, "experiment", brief)
    monkeypatch.setattr(IPython.display, "display", display)
    monkeypatch.setattr(Panel, "_render", lambda *_: None)
    yield run
    pyplot.close("all")


@pytest.mark.parametrize("dump", DUMPS)
@pytest.mark.parametrize("name", ["tour", "why", "trial", "releases"])
def test_it_says_what_a_dump_lacks(read_out, name, dump):
    objects, expected = DUMPS[dump]
    words = read_out(name, objects)
    assert expected in words or (name, dump) == ("releases", "one that fits")  # It tells changes, and no wait.
    assert dump == "one that fits" or not re.search(r"\b(nan|NaN)\b", words)


def test_why_says_that_a_wait_which_the_end_cut_short_is_a_lower_bound(read_out):
    words = " ".join(read_out("why", [*NODES, pod("small", cpu=1), pod("huge", cpu=9)]).split())
    assert re.search(r"These waits are lower bounds.* 1 of 2 pods never bound", words)


@pytest.mark.parametrize("release", [None, "1.33"])
@pytest.mark.parametrize("name", ["why", "trial"])
def test_it_takes_the_release_that_the_nodes_report_unless_one_is_named(read_out, name, release):
    old = node()
    old["status"]["nodeInfo"] = {"kubeletVersion": "v1.31.4-eks-2d5f260"}
    assert ("1.31" in read_out(name, [old, pod()], release=release)) == (release is None)


def test_an_upgrade_is_told_from_the_dumps_own_release_with_the_switch_behind_each_change(read_out):
    nodes = [node("n1", cpu=2), node("n2", cpu=8)]
    for each in nodes:
        each["status"]["nodeInfo"] = {"kubeletVersion": "v1.33.1"}
    words = read_out("releases", [*nodes, pod(nodeName="n2", resources={"requests": {"cpu": 3}}, cpu=1)])
    assert re.search(r"1\.33 to 1\.34\.\*\* Of 1 new pods, .*the nodes that fit for 1 \(`pod_level_resources`\)", words)
    assert "No pod is pending" in words


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tour", "why", "trial"])
def test_a_load_gives_a_dump_waits_to_study(read_out, name):
    words = read_out(name, DUMPS["no pending pod"][0], load=0.9)
    assert "No pod is pending" not in words
    assert re.search(r"wait (is|was)? ?(more than )?\d", words)


@pytest.mark.slow
@pytest.mark.parametrize("name", TAKERS)
def test_every_notebook_that_takes_a_workload_gets_through_a_dump_with_no_pending_pod(read_out, name):
    try:
        words = read_out(name, DUMPS["no pending pod"][0])
    except wb.InputError as error:
        assert re.search(r"(?i)\bno (\w+ )?(pod|node|gpu|job)", str(error))
    else:
        assert not re.search(r"\b(nan|NaN)\b", words.replace("gpu      nan", ""))
