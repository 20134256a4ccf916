"""What every notebook that we ship owes its reader, as far as that shows without running it."""

import re
from pathlib import Path

import pytest

from workbench.cli.studies import init
from workbench.studies.reports.notebook import WIDGET_MARK, Notebook, outputs
from workbench.studies.reports.page import essay

NOTEBOOKS = {path.stem: path for path in sorted((Path(__file__).parents[3] / "notebooks").glob("*.ipynb"))}


def links(path):
    node = Notebook.read(path).node
    texts = [cell.source for cell in node.cells if cell.cell_type == "markdown"]
    texts += [output.get("data", {}).get("text/markdown", "") for output in outputs(node)]
    return re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", "\n".join(texts))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_has_an_answer_with_words_and_a_figure_and_each_figure_has_alt_text(name):
    node = Notebook.read(NOTEBOOKS[name]).node
    answer = essay(node, NOTEBOOKS[name]).select_one("h1 + .answer")
    assert answer and answer.select("p, li") and answer.img
    figures = [output for output in outputs(node) if any(kind.startswith("image/") for kind in output.get("data", {}))]
    assert all(len(output.metadata.get("alt", "")) > 20 for output in figures)


def test_the_tour_has_the_explorer_and_links_to_every_other_notebook():
    assert {path for path, _ in links(NOTEBOOKS["tour"])} >= {f"{name}.ipynb" for name in NOTEBOOKS if name != "tour"}
    assert any(WIDGET_MARK in output.get("metadata", {}) for output in outputs(Notebook.read(NOTEBOOKS["tour"]).node))


def test_links_lead_somewhere_after_init(tmp_path):
    init(tmp_path)
    for name in NOTEBOOKS:
        for path, anchor in links(tmp_path / f"notebooks/{name}.ipynb"):
            target = tmp_path / "notebooks" / path
            assert target.exists(), f"{name}: {path}"
            if anchor and target.suffix == ".md":
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}, name
