"""One HTML file that loads nothing from anywhere."""

import copy
import os
from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from workbench.studies.reports.kernel import PHONE
from workbench.studies.reports.narrow import mark_wide_tables
from workbench.studies.reports.notebook import WIDGET_MARK, outputs
from workbench.studies.reports.provenance import PROVENANCE, as_html

# With this the browser itself refuses every request and every script, whatever an output holds.
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_PICTURES = ("image/svg+xml", "image/png", "image/jpeg")
_SECTIONS = ("h1", "h2")


def page(title: str, body: str) -> bytes:
    soup = BeautifulSoup(body, "html.parser")
    mark_wide_tables(soup)
    style = HtmlFormatter(style="friendly").get_style_defs(".highlight") if soup.select_one(".highlight") else ""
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
<body><main>{soup}</main></body>
</html>
""".encode(errors="replace")


def provenance_section(facts: Mapping[str, str]) -> str:
    return f"<h2>Provenance</h2>{as_html(facts)}"


def essay(node: NotebookNode, path: Path, pages: Mapping[Path, str] | None = None) -> BeautifulSoup:
    """The executed notebook from ``path``: its title, its answer, and the rest, with the code folded away.

    ``pages`` gives the address of each file that a link may lead to.
    """
    soup = BeautifulSoup(_exported(node, path), "html.parser")
    for tag in soup.select("script, link, iframe, object, embed, meta, base"):
        tag.decompose()
    for tag in soup.select('[src]:not([src^="data:"])'):
        tag.replace_with(f"[{tag.get('alt') or tag['src']}]")
    for code in soup.select("div.input"):
        code.wrap(soup.new_tag("details")).insert(0, soup.new_tag("summary", string="Code"))
    # Without the cells' wrappers, a section is the run of blocks from one heading to the next.
    wrappers = ".cell, .text_cell .inner_cell, .text_cell_render, .output_wrapper, .output, .output_markdown"
    for tag in soup.select(f"{wrappers}, .output_area:has(> .output_markdown)"):
        tag.unwrap()
    if not soup.h1:
        soup.insert(0, soup.new_tag("h1", string=path.stem))
    _name_pictures(soup)
    _redirect_links(soup, path.parent, pages or {})
    _put_answer_first(soup)
    for fold in soup.select("details:has(> .input) + details:has(> .input)")[::-1]:
        fold.find_previous_siblings("details", limit=1)[0].extend(fold.extract().select(".input"))
    return soup


def title_of(soup: BeautifulSoup) -> str:
    return soup.select("h1")[0].get_text()


def _exported(node: NotebookNode, path: Path) -> str:
    node = copy.deepcopy(node)
    for output in outputs(node):
        data, metadata = output.get("data", {}), output.get("metadata", {})
        if WIDGET_MARK in metadata:
            output.data = {"text/html": '<p class="widget">An interactive view: open the notebook in JupyterLab.</p>'}
        elif PROVENANCE in metadata:
            data["text/html"] = f'<div class="provenance">{data["text/html"]}</div>'
        elif "alt" in metadata and (kind := next((each for each in _PICTURES if each in data), None)):
            output.data = {"text/html": _picture(kind, data[kind], metadata)}
    exporter = HTMLExporter(
        template_name="basic",
        embed_images=True,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    exporter.log.setLevel("ERROR")
    return str(exporter.from_notebook_node(node, {"metadata": {"path": str(path.parent)}})[0])


def _picture(kind: str, content: str, metadata: NotebookNode) -> str:
    source = f"data:{kind},{quote(content)}" if kind == "image/svg+xml" else f"data:{kind};base64,{content.strip()}"
    width = f' width="{escape(str(metadata[kind]["width"]))}"' if "width" in metadata.get(kind, {}) else ""
    image = f'<img src="{escape(source)}" alt="{escape(str(metadata["alt"]))}"{width}>'
    if PHONE not in metadata:
        return image
    # The narrow picture takes over where the wide one would shrink to less than three quarters.
    screen = min(int(75 * metadata[PHONE]["inches"]) + 32, 900)
    narrow = escape(f"data:image/png;base64,{metadata[PHONE]['png']} 2x")
    return f'<picture><source media="(max-width: {screen}px)" srcset="{narrow}">{image}</picture>'


def _name_pictures(soup: BeautifulSoup) -> None:
    """Of a picture that has no alt text, we know only where it stands."""
    for image in soup.select('img:not([alt]), img[alt=""], img[alt^="No description has been provided"]'):
        heading = image.find_previous(["h1", "h2", "h3"])
        image["alt"] = f"A figure under the heading: {heading.get_text()}" if heading else "A figure"


def _redirect_links(soup: BeautifulSoup, folder: Path, pages: Mapping[Path, str]) -> None:
    """A page is read far from its notebook, so a link to a file beside that becomes the file's name."""
    for link in soup.select('a[href]:not([href*=":"], [href^="#"], [href^="//"])'):
        address = urlsplit(str(link["href"]))
        name = unquote(address.path)
        if target := pages.get(Path(os.path.abspath(folder / name))):
            link["href"] = f"{target}#{address.fragment}".removesuffix("#")
            continue
        if Path(name).stem not in link.get_text():
            link.append(f" ({name.removeprefix('../')})")
        link.unwrap()


def _put_answer_first(soup: BeautifulSoup) -> None:
    headings = [each for each in soup.find_all("h2", recursive=False) if _is_answer(each)]
    if not headings:
        return
    blocks = [headings[0], *_section(headings[0])]
    answer = soup.new_tag("section", attrs={"class": "answer"})
    answer.extend(sorted(blocks, key=lambda block: block.name == "details"))
    soup.select("h1")[0].insert_after(answer)
    following = answer.find_next_sibling(True)
    if following and following.name == "p":
        answer.insert_after(soup.new_tag("h2", string="The question"))


def _is_answer(heading: Tag) -> bool:
    return heading.get_text().strip().lower() == "the answer"


def _section(heading: Tag) -> Iterator[Tag]:
    for block in heading.find_next_siblings(True):
        if block.name in _SECTIONS or block.select_one(".provenance"):
            return
        yield block
