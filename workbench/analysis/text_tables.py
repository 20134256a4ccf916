"""Tables for people, with plain headings, units and few digits: in a notebook, in Markdown and in LaTeX."""

import re
from html import escape
from numbers import Real
from typing import Any

import pandas as pd

from workbench.analysis.censored import MoreThan
from workbench.analysis.verdicts import Verdict
from workbench.analysis.words import ALL_MEASURES, describe, figure

_SHARES: tuple[str, ...] = (
    "busy",
    "starvation",
    "fragmentation",
    "utilisation_cpu",
    "utilisation_memory",
    "utilisation_gpu",
)
_SHARES += ("share", "entitlement", "capacity_lost")
_LATEX = str.maketrans(
    {each: rf"\{each}" for each in "&%$#_{}"}
    # After a line break, LaTeX would take these for its options.
    | {each: f"{{{each}}}" for each in "[]*"}
    | {each: f"${each}$" for each in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "\N{MULTIPLICATION SIGN}": r"$\times$", "\N{DAGGER}": r"$\dagger$", "\N{EN DASH}": "--"}
)
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_MARKDOWN = re.compile(r"([\\`*_\[\]<>|$~&#])")


class TextTable(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame of text for people to read, with ``attrs["note"]`` shown below it."""

    @property
    def _constructor(self) -> type[pd.DataFrame]:
        return TextTable

    def __repr__(self) -> str:
        return f"{self.to_string()}\n{self._note}".rstrip("\n")

    def _repr_html_(self) -> str:
        note = f'<p style="font-size:.85em;max-width:60em">{escape(self._note)}</p>' if self._note else ""
        # The classes keep MathJax away from dollar signs in users' names.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.to_html(border=0)}{note}</div>'

    @property
    def _note(self) -> str:
        return str(self.attrs.get("note", ""))

    def _lines(self) -> list[list[str]]:
        """The header, and then each row, led by its names."""
        lines = [[*self.index.names, *self.columns]]
        for key, *cells in self.itertuples(name=None):
            lines.append([*(key if isinstance(self.index, pd.MultiIndex) else [key]), *cells])
        return [[_text(each) for each in line] for line in lines]

    def to_markdown(self) -> str:
        """A pipe table, with the note below it."""
        rows = [[_markdown(each) for each in line] for line in self._lines()]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
        return "\n".join([*lines, "", _markdown(self._note)]).rstrip()

    def to_latex(self) -> str:
        """A ``table`` that needs no package, with the note as its caption."""
        lines = self._lines()
        header, *rows = (" & ".join(map(_latex, line)) + r" \\" for line in lines)
        caption = [rf"\caption{{{_latex(self._note)}}}"] if self._note else []
        tabular = [rf"\begin{{tabular}}{{{'l' * len(lines[0])}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
        return "\n".join([r"\begin{table}", r"\centering", *caption, *tabular, r"\end{tabular}", r"\end{table}"])


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(filter(None, map(_text, value)))
    return "" if value is None else str(value)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return _MINUS.sub("$-$", " ".join(text.split()).translate(_LATEX))


def table(values: pd.DataFrame | pd.Series, digits: int = 3) -> TextTable:
    """The values as text, to show to a reader. Measures get their names in words, with units, and counts are whole.

    Examples
    --------
    >>> print(table(pd.DataFrame({"pods": [117.0], "wait_p50": [0.51672]}, index=["large"])).to_markdown())
    |       | pods | median wait (s) |
    | ----- | ---- | --------------- |
    | large | 117  | 0.517           |
    """
    frame = values.to_frame(values.name or "value") if isinstance(values, pd.Series) else values
    rows = [
        [
            cell(value, row if row in ALL_MEASURES else name, digits)
            for name, value in zip(frame.columns, line, strict=True)
        ]
        for row, line in zip(frame.index, frame.astype(object).to_numpy(), strict=True)
    ]
    shown: TextTable = TextTable(rows, frame.index, frame.columns, dtype=object).rename(
        index=_row_name, columns=heading
    )
    shown.attrs = dict(frame.attrs)
    return shown


def heading(name: object) -> str:
    """A column's name in words, with its unit if it is a measure.

    >>> heading("wait_p50"), heading("attempts_per_bind"), heading("own_name")
    ('median wait (s)', 'attempts per bind', 'own name')
    """
    if name in ALL_MEASURES:
        return ALL_MEASURES[str(name)].label.removeprefix("number of ")
    return str(name).replace("_", " ")


def cell(value: Any, name: object = None, digits: int = 3) -> str:
    """A value of the column of this name.

    >>> cell(117.0), cell(0.012345), cell(0.8265, "busy"), cell(MoreThan(4179.2)), cell(17.4, "censored")
    ('117', '0.0123', '82.7%', 'more than 4,179', '17')
    """
    if isinstance(value, Verdict):
        return value.brief + (f"; needs about {value.seeds:,} seeds" if value.seeds else "")
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "\N{EN DASH}"
    if not isinstance(value, Real):
        return str(value)
    number = value if isinstance(value, MoreThan) else float(value)
    if name in _SHARES:
        return f"{figure(type(number)(100 * number), digits)}%"
    # The mean of a count is whole too, unless it is below one and would read as none at all.
    return figure(number, 1 if describe(str(name)).counts else digits)


def _row_name(name: Any) -> Any:
    if isinstance(name, float):
        return cell(name, digits=6)
    return heading(name) if name in ALL_MEASURES else name
