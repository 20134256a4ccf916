from pathlib import Path

import numpy as np
import pytest
from notebook_builders import notebook

from workbench import InputError
from workbench.studies.reports.notebook import Notebook
from workbench.studies.reports.parameters import assignments, one_value, split


def typed(tmp_path, cell, values):
    return Notebook.read(notebook(tmp_path / "n.ipynb", cell)).typed("x", values)


@pytest.mark.parametrize(
    ("cell", "text", "values"),
    [
        ("x = '1.34'", "1.20, 1.30,007,True,", ["1.20", "1.30", "007", "True"]),
        ("x = 0", "-1..1,5,1e3,0.5,None", [-1, 0, 1, 5, 1000, 0.5, None]),
        ("x = 0.9", "1,0.50", [1.0, 0.5]),
        ("x = True", "false,TRUE,no,On,0", [False, True, False, True, False]),
        ("x = None", "1.25,1.30", ["1.25", "1.30"]),
        ("x = None", "5,0.50,true,1s,none", [5, 0.5, True, "1s", None]),
        ("x: str | None = None", "1.25", ["1.25"]),
        ("x: float | None = None", "1.50", [1.5]),
        ("x = ['1.34']", "[1.25, 1.30],1.20", [["1.25", "1.30"], ["1.20"]]),
        ("x = (1, 2)", "[0..2]", [[0, 1, 2]]),
        ("x = {'cpu': 1}", "{cpu: 2, pool: a}", [{"cpu": 2, "pool": "a"}]),
        ("%matplotlib inline\ny, x = 1, 'a=b'", "'a,b',../c", ["a,b", "../c"]),
    ],
)
def test_typed_text_takes_the_kind_of_the_default(tmp_path, cell, text, values):
    assert repr(typed(tmp_path, cell, split(text))) == repr(values)


def test_python_values_become_plain(tmp_path):
    assert repr(typed(tmp_path, "x = None", [np.int64(1), Path("a"), (1, 2)])) == "[1, 'a', [1, 2]]"


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ("x = '1.34'", 1.30, "write 1.3 as text"),
        ("x = True", "maybe", "neither true nor false"),
        ("x = 0", ["1", "2"], "expected one value"),
        ("x = None", {1: 2}, "maps with text keys"),
        ("x = ", 1, "the parameters cell, line 1"),
    ],
)
def test_a_value_that_would_arrive_changed_is_refused(tmp_path, cell, value, message):
    with pytest.raises(InputError, match=message):
        typed(tmp_path, cell, [value])


def test_a_report_takes_one_value_for_each_parameter(tmp_path):
    known = Notebook.read(notebook(tmp_path / "n.ipynb", "title = ''\ncaps = ['1s']")).parameters()
    texts = assignments(["title=a, b=c", "caps=1s,2s"])
    assert [one_value(name, text, known[name]) for name, text in texts.items()] == ["a, b=c", ["1s", "2s"]]


@pytest.mark.parametrize("content", ["", "[]", "{}", "print(1)", '{"nbformat": 4, "cells": 3}'])
def test_another_file_is_not_taken_for_a_notebook(tmp_path, content):
    (tmp_path / "n.ipynb").write_text(content)
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        Notebook.read(tmp_path / "n.ipynb")
