"""A student can copy a built-in plugin: it uses only what the docs name, and works the same as a user's own."""

import ast
import re
from pathlib import Path

import pytest
from random_clusters import random_scenario
from stories import same_tables

import workbench as wb
from workbench.scheduler import plugins
from workbench.scheduler.framework import interface

FILES = sorted(Path(plugins.__file__).parent.rglob("*.py"))
NODES = [node for file in FILES for node in ast.walk(ast.parse(file.read_bytes()))]
DOCUMENTED = set(
    re.findall(
        r"\w+",
        " ".join(
            re.findall(r"`[^`]+`", (Path(__file__).parents[3] / "docs/plugins.md").read_text().replace("```", ""))
        ),
    )
)


def test_they_import_nothing_of_the_scheduler_but_its_interface():
    modules = {node.module for node in NODES if isinstance(node, ast.ImportFrom)}
    ours = {each for each in modules if each.startswith("workbench")}
    assert {each for each in ours if not each.startswith(("workbench.model", plugins.__name__))} == {interface.__name__}


def test_all_that_they_use_of_it_is_in_the_docs():
    offered = {name for kind in (wb.Nodes, wb.WhatIf, wb.Handle, wb.Diagnosis) for name in dir(kind)}
    used = {node.attr for node in NODES if isinstance(node, ast.Attribute) and not node.attr.startswith("_")}
    used -= {"rows", "verdicts"}  # also attributes of the volume and device plugins' own classes
    assert not any(re.search(r"(nodes|every|trial)\.rows|diagnosis\.verdicts", file.read_text()) for file in FILES)
    assert (used & offered | set(interface.__all__)) - DOCUMENTED == set()


def copy_of(kind):
    cell = {"__name__": "__main__"}
    exec(Path(plugins.__file__).with_name(kind.__module__.rpartition(".")[2] + ".py").read_text(), cell)
    return cell[kind.name]()


@pytest.mark.filterwarnings("ignore::workbench.ModelWarning")
def test_copies_of_them_all_from_a_cell_give_the_same_tables():
    policy = wb.Policy.kubernetes()
    for kind in plugins.BUILT_IN.values():
        policy = policy.with_plugin(copy_of(kind))
    for seed in range(12):
        assert same_tables(*(wb.simulate(random_scenario(seed), each) for each in (policy, None)))
