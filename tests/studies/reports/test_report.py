import hashlib

import nbformat
import pytest
from bs4 import BeautifulSoup
from notebook_builders import notebook, workbench

PARAMETERS = "release = '1.34'\ncluster = 'c.yaml'\nseed = 0"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    cells = (
        "import ipywidgets, matplotlib.pyplot as plt, workbench as wb\nprint('<b>', release)\nplt.plot([1, 2])\n"
        "_ = plt.ylabel('wait (s)')",
        "ipywidgets.IntSlider()",
        "from IPython.display import HTML\nHTML('<p style=\"background: url(http://127.0.0.1:9/b.png)\">styled</p>')",
        "import pandas as pd\nprint('a long line ' * 20, 'x' * 90)\n"
        "rows = pd.MultiIndex.from_product([['first load'], ['a', 'b']], names=['load', 'policy'])\n"
        "pd.DataFrame(12345.678, rows, [f'measure {n}' for n in range(8)])",
        "## The answer",
        "left, right = wb.views.axes(1, 2, alt='Two \"panels\".')\nprint('It depends.')",
        "wb.provenance(wb.Scenario(about={'trace': 'openb'}))",
    )
    text = "# Waits\n![a chart](http://127.0.0.1:9/a.png) <script src='http://127.0.0.1:9/a.js'></script>"
    notebook(folder / "notebooks/n.ipynb", PARAMETERS, *cells, text=text)
    (folder / "mine.yaml").write_text("nodes")
    arguments = ["-p", "release=1.30", "-p", "cluster=mine.yaml", "--out", "out/n.html"]
    done = workbench("report", "notebooks/n.ipynb", *arguments, cwd=folder)
    assert (done.returncode, done.stderr.strip(), done.stdout) == (0, "", f"{folder / 'out/n.html'}\n")
    return folder / "out/n.html"


@pytest.mark.notebook
def test_a_report_holds_its_figure_parameters_checksums_and_versions(page):
    soup = BeautifulSoup(page.read_bytes(), "html.parser")
    facts = {row.th.text: row.td.text for row in soup.select(".facts tr")}
    assert facts.pop("versions").startswith("workbench 0.")
    assert facts.pop("build") in ("compiled", "pure Python")
    assert facts == {
        "release": "'1.30'",
        "cluster": "'../mine.yaml'",
        "seed": "0",
        "sha256 of ../mine.yaml": hashlib.sha256(b"nodes").hexdigest(),
        "scenario trace": "openb",
    }
    assert soup.title.text == "Waits"
    assert "<b> 1.30" in soup.text
    assert [tag["src"][:14] for tag in soup.select("[src]")] == ["data:image/png"] * 2


@pytest.mark.notebook
def test_a_report_opens_with_the_answer_and_every_figure_has_alt_text(page):
    soup = BeautifulSoup(page.read_bytes(), "html.parser")
    answer = soup.select_one("h1 + .answer")
    assert (answer.h2.text, answer.pre.text.strip()) == ("The answer", "It depends.")
    assert not answer.select(".facts")
    assert [image["alt"] for image in soup.select("img")] == ['Two "panels".', "A plot of wait (s)."]


@pytest.mark.notebook
def test_on_a_phone_nothing_is_cut_off_or_shrunk(page, chromium):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        tab.goto(page.as_uri())
        cut = "tags => tags.filter(tag => tag.getBoundingClientRect().right > 390 || tag.scrollWidth > 390).length"
        assert tab.locator("html, main *:visible").evaluate_all(cut) == 0
        assert min(tab.locator("img").evaluate_all("all => all.map(each => each.width / each.naturalWidth)")) > 0.95
        label = "tag => getComputedStyle(tag, '::before').content"
        assert tab.locator(".dataframe td").last.evaluate(label) == '"measure 7"'
        assert tab.locator(".dataframe tr").last.evaluate(label) == '"first load"'


@pytest.mark.notebook
def test_a_browser_loads_nothing_but_the_file(page, chromium):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page()
        fetched = []
        tab.route("http*://**", lambda route: (fetched.append(route.request.url), route.abort()))
        tab.goto(page.as_uri(), wait_until="networkidle")
        assert fetched == []
        assert tab.locator("img").first.evaluate("image => image.naturalWidth") > 100
        assert tab.get_by_text("open the notebook in JupyterLab").is_visible()


@pytest.mark.notebook
def test_storing_a_notebook_twice_gives_the_same_bytes(tmp_path):
    cells = "import ipywidgets, workbench as wb\nprint(1, flush=True)\nprint(2)\nipywidgets.Button()", "wb.provenance()"
    path = notebook(tmp_path / "n.ipynb", PARAMETERS, *cells)
    assert workbench("report", path, "--out", path).returncode == 0
    first = path.read_bytes()
    assert workbench("report", path, "--out", path).returncode == 0
    assert path.read_bytes() == first
    assert nbformat.read(path, 4).cells[-1].metadata == {"tags": ["nbval-ignore-output"]}


@pytest.mark.parametrize(
    ("cell", "status", "message"),
    [
        ("import sys\nsys.exit(0)", 1, "SystemExit: 0"),
        ("import os\nos._exit(1)", 1, "Kernel died"),
        ("import workbench as wb\nwb.read(cluster)", 2, "c.yaml"),
    ],
)
@pytest.mark.notebook
def test_a_notebook_that_stops_early_leaves_the_old_report(tmp_path, cell, status, message):
    notebook(tmp_path / "n.ipynb", PARAMETERS, cell, "print('the answer')")
    (tmp_path / "n.html").write_text("old")
    done = workbench("report", "n.ipynb", "--out", "n.html", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "n.html").read_text()) == (status, "old")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
