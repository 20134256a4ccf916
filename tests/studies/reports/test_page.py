from pathlib import Path

from nbformat import v4

from workbench.studies.reports.page import essay


def shown(*cells, pages=None):
    return essay(v4.new_notebook(cells=list(cells)), Path("/here/n.ipynb"), pages)


def computed(markdown):
    return v4.new_code_cell("answer()", outputs=[v4.new_output("display_data", {"text/markdown": markdown})])


def blocks(soup):
    return [tag.text for tag in soup.select("h1, h2, h3, p")]


def test_the_answer_is_moved_whole_from_the_middle_of_its_cells():
    words = v4.new_markdown_cell
    soup = shown(words("# Title\nWhy?"), words("Before\n## The Answer\nYes."), computed("### But\nNo.\n## More\nAfter"))
    assert blocks(soup) == [
        "Title",
        "The Answer",
        "Yes.",
        "But",
        "No.",
        "The question",
        "Why?",
        "Before",
        "More",
        "After",
    ]


def test_a_computed_heading_counts_and_a_notebook_without_a_title_gets_its_name():
    assert blocks(shown(v4.new_markdown_cell("## Set-up"), computed("## The answer\n42"))) == [
        "n",
        "The answer",
        "42",
        "Set-up",
    ]


def test_a_link_leads_to_a_page_or_becomes_the_name_of_its_file():
    links = "[a](other%20one.ipynb#Part) [the rules](../docs/why.md) [web](https://example.org/x)"
    soup = shown(v4.new_markdown_cell(links), pages={Path("/here/other one.ipynb"): "other.html"})
    assert [link["href"] for link in soup.select("a")] == ["other.html#Part", "https://example.org/x"]
    assert "the rules (docs/why.md)" in soup.text
