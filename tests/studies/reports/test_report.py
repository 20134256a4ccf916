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
        "import ipywidgets, matplotlib.pyplot as plt, workbench as wb\nprint('<b>', release)\n_ = plt.plot([1, 2])",
        "ipywidgets.IntSlider()",
        "from IPython.display import HTML\nHTML('<p style=\"background: url(http://127.0.0.1:9/b.png)\">styled</p>')",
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
    assert facts == {
        "release": "'1.30'",
        "cluster": "'../mine.yaml'",
        "seed": "0",
        "sha256 of ../mine.yaml": hashlib.sha256(b"nodes").hexdigest(),
        "scenario trace": "openb",
    }
    assert soup.title.text == "Waits"
    assert "<b> 1.30" in soup.text
    assert [tag["src"][:14] for tag in soup.select("[src]")] == ["data:image/png"]


@pytest.mark.notebook
def test_a_browser_loads_nothing_but_the_file(page, chromium):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page()
        fetched = []
        tab.route("http*://**", lambda route: (fetched.append(route.request.url), route.abort()))
        tab.goto(page.as_uri(), wait_until="networkidle")
        assert fetched == []
        assert tab.locator("img").evaluate("image => image.naturalWidth") > 100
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
