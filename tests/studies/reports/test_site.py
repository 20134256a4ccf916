import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from notebook_builders import notebook, workbench

from workbench import InputError
from workbench.cli.studies import site
from workbench.studies.reports.page import page


def read(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@pytest.mark.notebook
def test_a_site_has_an_index_of_answers_and_links_between_its_reports(tmp_path):
    notebook(tmp_path / "n/a b.ipynb", "x = 6", "## The answer", "print(x * 7)", text="# <One>?\nSee [it](two.ipynb).")
    notebook(tmp_path / "n/two.ipynb", "x = 1", "1 / 0", text="# Two\nStored.")
    done = workbench("site", "n", "--stored", "two", "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'out/index.html'}\n")
    cards = read(tmp_path / "out/index.html").select("article")
    assert [(card.a["href"], card.p.text) for card in cards] == [("a%20b.html", "42"), ("two.html", "Stored.")]
    assert [link["href"] for link in read(tmp_path / "out/a b.html").select("a")] == ["index.html", "two.html"]


def test_building_again_drops_our_old_pages_and_spares_the_users(tmp_path):
    for name in ("one", "two"):
        nbformat.write(nbformat.v4.new_notebook(), tmp_path / f"{name}.ipynb")
    out = tmp_path / "out"
    site([tmp_path], out, ["all"])
    (out / "mine.html").write_text("mine")
    site([tmp_path / "one.ipynb"], out, ["all"])
    assert {each.name for each in out.iterdir()} == {"index.html", "one.html", "mine.html", "site.json"}
    (out / "one.html").write_text("edited")
    with pytest.raises(InputError, match=r"one\.html would be overwritten"):
        site([tmp_path], out, ["all"])


@pytest.mark.parametrize(("names", "message"), [(["index"], "the index"), (["a/x", "b/X"], "that of .*x.ipynb")])
def test_pages_that_would_have_one_name_are_refused(tmp_path, names, message):
    paths = [notebook(tmp_path / f"{name}.ipynb", "x = 1") for name in names]
    with pytest.raises(InputError, match=f"its page would replace {message}"):
        site(paths, tmp_path / "out")


def test_the_index_gives_whole_sentences_of_an_answer(tmp_path):
    sentence = "On 1.34 a pod waits 0.5 s."
    notebook(tmp_path / "one.ipynb", "x = 1", text=f"# One\n{' '.join([sentence] * 20)}")
    site([tmp_path], tmp_path / "out", ["all"])
    assert read(tmp_path / "out/index.html").article.p.text == " ".join([sentence] * 11)


@pytest.mark.parametrize("rows", [None, "policy"])
def test_on_a_phone_the_name_of_the_columns_goes_with_each_column(rows):
    cells = pd.DataFrame("+14% (4.4 to 25)", pd.Index(["cap 60s"], name=rows), pd.Index([0.5, 0.8, 0.9], name="load"))
    row = BeautifulSoup(page("", cells.to_html()), "html.parser").select(".stacked tbody tr > *")
    assert [cell["data-label"] for cell in row] == [rows or "", "load 0.5", "load 0.8", "load 0.9"]
