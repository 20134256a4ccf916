"""Several reports as a static site, with an index of their questions and answers."""

import os
import re
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from textwrap import shorten
from urllib.parse import quote

from bs4 import BeautifulSoup

from workbench.model.errors import InputError
from workbench.model.folders import OutputFolder
from workbench.studies.reports.notebook import Notebook
from workbench.studies.reports.page import page, title_of
from workbench.studies.reports.report import Report

INDEX = "index.html"
_SUMMARY = 300  # letters


class SiteFolder(OutputFolder):
    record, format = "site.json", "workbench-site/1"

    def __init__(self, path: Path, pages: Iterable[str]) -> None:
        super().__init__(path)
        # With the pages that are there, so that one of ours goes when its notebook has.
        self.names = tuple({INDEX, *pages, *(each.name for each in path.glob("*.html"))})  # type: ignore[misc]

    def looks_like_ours(self, file: Path) -> bool:
        return False


def notebooks_by_page(paths: Iterable[Path]) -> dict[str, Notebook]:
    """These notebooks and those in these folders, in that order, by the names of their pages."""
    found: dict[str, Notebook] = {}
    for path in paths:
        files = sorted(path.glob("[!.]*.ipynb")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: there is no notebook in this folder")
        for file in files:
            name = f"{file.stem}.html"
            other = next((found[each].path for each in found if each.lower() == name.lower()), None)
            if name.lower() == INDEX or (other and other.resolve() != file.resolve()):
                raise InputError(f"{file}: its page would replace {f'that of {other}' if other else 'the index'}")
            found.setdefault(name, Notebook.read(file))
    return found


def site(reports: Mapping[str, Report], title: str) -> dict[str, bytes]:
    """The pages by name, with the index."""
    addresses = {Path(os.path.abspath(report.source.path)): quote(name) for name, report in reports.items()}
    pages, cards = {}, []
    for name, report in reports.items():
        essay = report.essay(addresses)
        pages[name] = page(title_of(essay), f'<nav><a href="{INDEX}">{escape(title)}</a></nav>{essay}')
        cards.append(_card(essay, quote(name)))
    return pages | {INDEX: page(title, f'<h1>{escape(title)}</h1><div class="reports">{"".join(cards)}</div>')}


def _card(essay: BeautifulSoup, address: str) -> str:
    part = essay.select_one(".answer") or essay
    words = " ".join(each.get_text() for each in part.select("p, li:not(:has(p)), .output_stdout pre"))
    image = part.select_one("picture, img")
    return (
        f'<article><h2><a href="{address}">{escape(title_of(essay))}</a></h2>{image or ""}'
        f"<p>{escape(_opening(words))}</p></article>"
    )


def _opening(words: str) -> str:
    """As many whole sentences as there is room for."""
    words = " ".join(words.split())
    whole = re.match(rf".{{1,{_SUMMARY}}}[.?!](?= [A-Z]|$)", words)
    return whole[0] if whole else shorten(words, _SUMMARY, placeholder=" ...")
