"""One HTML file that loads nothing from anywhere."""

from collections.abc import Mapping
from html import escape
from importlib.resources import files
from pathlib import Path

from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from workbench.studies.reports.notebook import WIDGET_MARK, outputs
from workbench.studies.reports.provenance import as_html

# With this the browser itself refuses every request and every script, whatever an output holds.
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"


def page(title: str, body: str, style: str = "") -> bytes:
    style += files(__package__).joinpath("page.css").read_text("utf-8")
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>{style}</style>
</head>
<body><main>{body}</main></body>
</html>
""".encode(errors="replace")


def provenance_section(facts: Mapping[str, str]) -> str:
    return f"<h2>Provenance</h2>{as_html(facts)}"


def report_page(node: NotebookNode, path: Path, footer: str = "") -> bytes:
    """The executed notebook from ``path`` as an essay: words and results in view, code folded away."""
    for output in outputs(node):
        if WIDGET_MARK in output.get("metadata", {}):
            output.data = {"text/html": '<p class="widget">An interactive view: open the notebook in JupyterLab.</p>'}
    exporter = HTMLExporter(
        template_name="basic",
        embed_images=True,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    exporter.log.setLevel("ERROR")
    fragment, _ = exporter.from_notebook_node(node, {"metadata": {"path": str(path.parent)}})
    soup = BeautifulSoup(fragment, "html.parser")
    for tag in soup.select("script, link, iframe, object, embed, meta, base"):
        tag.decompose()
    for tag in soup.select('[src]:not([src^="data:"])'):
        tag.replace_with(f"[{tag.get('alt') or tag['src']}]")
    for code in soup.select("div.input"):
        code.wrap(soup.new_tag("details")).insert(0, soup.new_tag("summary", string="Code"))
    title = soup.h1.get_text() if soup.h1 else path.stem
    return page(title, f"{soup}{footer}", HtmlFormatter(style="friendly").get_style_defs(".highlight"))
