"""The docs' Python examples run, and their links lead somewhere.

The ```python blocks of a page run in order, in one namespace, in a new folder with `data/` and `notebooks/`. A warning
is an error. An ```output block must be what the Python block before it printed, where ... stands for any text.
"""

import doctest
import re
import shutil
import socket
import textwrap
import warnings
from pathlib import Path

import matplotlib
import pooch
import pytest
from matplotlib import pyplot

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
FENCED = re.compile(r"^( *)```(?P<language>\w*)\n(?P<text>.*?)^\1```$", re.MULTILINE | re.DOTALL)
MARKS = {r"\.ipynb": pytest.mark.notebook, r"wb\.(experiment|sweep|tune|check_hints)\(": pytest.mark.slow}

OPENB_NODES = "sn,cpu_milli,memory_mib,gpu,model\nn1,96000,393216,8,V100\n"
OPENB_PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time,scheduled_time\n"
OPENB_PODS += "".join(f"p{n},4000,8192,{1 + n % 4},1000,,LS,{60 * n},{60 * n + 300},{60 * n}\n" for n in range(40))


def name_of(page):
    return str(page.relative_to(REPOSITORY))


def blocks(page):
    """Each fenced block's language, the number of lines above it, and its text."""
    text = page.read_text("utf-8")
    for block in FENCED.finditer(text):
        yield block["language"], text.count("\n", 0, block.start("text")), textwrap.dedent(block["text"])


def code_of(page):
    return "".join(text for language, _, text in blocks(page) if language == "python")


def pages_with_code(lab):
    for page in PAGES:
        code = code_of(page)
        if code and lab == ("wb.lab." in code):
            marks = [mark for sign, mark in MARKS.items() if re.search(sign, code)]
            yield pytest.param(page, id=name_of(page), marks=marks)


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """No other host can be looked up, and a download of the openb trace gives a small made-up one."""
    look_up = socket.getaddrinfo

    def local_only(host, *arguments, **options):
        assert host in (None, "localhost", "127.0.0.1", "::1"), f"an example may not need the network: {host}"
        return look_up(host, *arguments, **options)

    def retrieve(url, checksum, fname, **options):
        assert fname.startswith("openb_"), f"an example may not need the network: {url}"
        (tmp_path / fname).write_text(OPENB_NODES if "node_list" in fname else OPENB_PODS)
        return tmp_path / fname

    monkeypatch.setattr(socket, "getaddrinfo", local_only)
    monkeypatch.setattr(pooch, "retrieve", retrieve)


@pytest.fixture
def run_examples(offline, monkeypatch, tmp_path, capsys):
    for folder in ("data", "notebooks"):
        shutil.copytree(REPOSITORY / folder, tmp_path / "reader" / folder)
    monkeypatch.chdir(tmp_path / "reader")
    matplotlib.use("agg")
    warnings.simplefilter("error", UserWarning)
    warnings.simplefilter("default", DeprecationWarning)  # those of pyparsing are UserWarnings too
    warnings.filterwarnings("ignore", ".*the machine is busy")

    def run(page):
        namespace = {"__name__": "__main__"}
        printed = ""
        for language, above, text in blocks(page):
            if language == "python":
                # The blank lines make a traceback point into the page.
                exec(compile("\n" * above + text, page, "exec", dont_inherit=True), namespace)
                for test in [name for name in namespace if name.startswith("test_")]:
                    namespace.pop(test)()
                printed = capsys.readouterr().out
                pyplot.close("all")
            elif language == "output":
                agrees = doctest.OutputChecker().check_output(text, printed, doctest.ELLIPSIS)
                assert agrees, f"{page.name}:{above}: the example printed\n{printed}"

    yield run
    pyplot.close("all")


@pytest.mark.parametrize("page", list(pages_with_code(lab=False)))
def test_the_examples_run(page, run_examples):
    run_examples(page)


@pytest.mark.parametrize("page", list(pages_with_code(lab=True)))
def test_the_examples_run_in_the_lab(page, run_examples, program):
    for name in ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"):
        program(name)
    run_examples(page)


def test_a_wrong_example_is_noticed(run_examples, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n- An item\n  ```python\n  print(x + y)\n  ```\n")
    with pytest.raises(NameError, match="'y'"):
        run_examples(page)
    page.write_text("```python\nimport workbench as wb\nwb.workload('openb', tenants=2)\n```\n")
    with pytest.raises(UserWarning, match="tenants"):
        run_examples(page)
    page.write_text("```python\nprint(1)\n```\n```output\n2\n```\n")
    with pytest.raises(AssertionError, match="printed"):
        run_examples(page)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
