"""A sweep's front page: a plot of its measures, and a table of its points."""

import base64
import io
from collections import Counter
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.analysis.intervals import mean_interval
from workbench.analysis.words import describe
from workbench.studies.reports import provenance
from workbench.studies.reports.origins import own_modules
from workbench.studies.reports.page import page, provenance_section
from workbench.studies.sweeps.results import LOWER_BOUND, Results, shown
from workbench.views.figures import alt_text
from workbench.views.style import COLOURS, label, legend, restyle

_PANELS, _ROWS, _TICKS = 12, 1000, 12
_FEWEST_SEEDS = 5
"""With fewer, an interval is so wide that it hides the points."""


def index(title: str, folder: Path, results: Results) -> bytes:
    """``folder`` is where the points ran."""
    values = {name: list(dict.fromkeys(results.table[name].to_pylist())) for name in results.parameters}
    facts = provenance.describe(values, (), Path()) | provenance.code(folder, own_modules())
    count, errors = len(results.table), results.errors
    parts = [
        f"<h1>Sweep of {escape(title)}</h1>",
        f"<p>Points: {count:,}, of which {len(errors):,} failed. "
        'All the numbers are in <a href="results.parquet">results.parquet</a>.</p>',
        _list("Errors", [f"{text} ({times} of the points)" for text, times in Counter(errors).most_common(20)]),
        _list("Warnings", results.warnings[:20]),
        _plot(results),
        f"<h2>{'Points' if count <= _ROWS else f'The first {_ROWS:,} points'}</h2>",
        _points(results),
        provenance_section({name: text if len(text) < 400 else f"{text[:400]}..." for name, text in facts.items()}),
    ]
    return page(f"Sweep of {title}", "\n".join(parts))


def _list(heading: str, lines: list[str]) -> str:
    return f"<h2>{heading}</h2><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>" if lines else ""


def _points(results: Results) -> str:
    names = [*results.parameters, "status", *results.measures]

    def cell(row: dict[str, Any], name: str) -> str:
        text = "" if row[name] is None else escape(shown(row, name))
        linked = name == "status" and row.get("notebook")
        return f'<td><a href="{quote(row["notebook"])}">{text}</a></td>' if linked else f"<td>{text}</td>"

    rows = "".join(
        f'<tr class="{row["status"]}">{"".join(cell(row, name) for name in names)}</tr>'
        for row in results.table.slice(0, _ROWS).to_pylist()
    )
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    return f'<div class="wide"><table class="points"><thead><tr>{head}</tr></thead>{rows}</table></div>'


def _plot(results: Results) -> str:
    points = results.table.to_pandas()
    frame = points.query("status == 'ok'")
    numeric = [name for name in results.measures if frame[name].dtype.kind in "if" and np.isfinite(frame[name]).any()]
    if not numeric:
        return "<p>No point recorded a number. A notebook does so with <code>wb.record(...)</code>.</p>"
    measures = ([name for name in numeric if frame[name].nunique() > 1] or numeric)[:_PANELS]
    varied = [name for name in results.parameters if points[name].nunique(dropna=False) > 1]
    across, *others = [name for name in varied if name != "seed"] or varied or results.parameters or ["status"]
    others = others if varied else []
    lines = (
        [(", ".join(map(str, key)), rows) for key, rows in frame.groupby(others, sort=False, dropna=False)]
        if others
        else [("", frame)]
    )
    drawn = dict(lines[: len(COLOURS)])
    pictures = [_picture(frame[across], measure, drawn, ", ".join(others)) for measure in measures]
    notes = [
        "Each dot is a point.",
        f"Lines join the means over seeds; from {_FEWEST_SEEDS} seeds on, bars are their 95% intervals."
        * ("seed" in varied and across != "seed"),
        "A triangle is a lower bound, and so is its mean." * any(each + LOWER_BOUND in frame for each in measures),
        f"Only the first {len(COLOURS)} of {len(lines):,} lines are drawn." * (len(lines) > len(COLOURS)),
        f"The table has all {len(numeric)} measures." * (len(numeric) > len(measures)),
    ]
    return f"<h2>Measures</h2>{''.join(pictures)}<p>{' '.join(notes)}</p>"


def _picture(across: pd.Series, measure: str, lines: Mapping[str, pd.DataFrame], title: str) -> str:
    """Each measure has its own, so that a page puts as many side by side as it has room for."""
    figure = Figure((3.0, 2.4 + 0.15 * len(lines) * bool(title)), layout="constrained")
    ax = restyle(figure.add_subplot())
    _panel(ax, across, measure, lines)
    if title:
        legend(ax, dict(zip(lines, ax.containers, strict=False)), title=title)  # type: ignore[arg-type]
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=200)
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<img width="300" alt="{escape(alt_text(figure))}" src="{source}">'


def _panel(ax: Axes, across: pd.Series, measure: str, lines: Mapping[str, pd.DataFrame]) -> None:
    places, values = pd.factorize(across, sort=across.dtype.kind in "if", use_na_sentinel=False)
    # A few values stand at equal steps, which suits 1, 10, 100 as well as texts.
    to_scale = across.dtype.kind in "if" and len(values) > _TICKS
    position = across if to_scale else pd.Series(places, across.index)
    for number, (rows, colour) in enumerate(zip(lines.values(), COLOURS, strict=False)):
        rows = rows[np.isfinite(rows[measure])]
        x = position[rows.index] + (0 if to_scale else 0.05 * (number - (len(lines) - 1) / 2))
        bound = rows.get(measure + LOWER_BOUND, pd.Series(False, rows.index))
        for marker, chosen in (("o", ~bound), ("^", bound)):
            ax.scatter(x[chosen], rows[measure][chosen], s=20, marker=marker, color=colour, alpha=0.4, linewidths=0)
        means = {at: _mean(each) for at, each in rows[measure].groupby(x)}
        mean, low, high = np.array(list(means.values())).reshape(-1, 3).T
        ax.errorbar(list(means), mean, np.abs([mean - low, high - mean]), color=colour, linestyle="-", linewidth=1.4)
    if not to_scale:
        ax.set_xlim(-0.4, len(values) - 0.6)
        step = -(-len(values) // _TICKS)
        names = [text if len(text) <= 20 else f"...{text[-17:]}" for text in map(str, values[::step])]
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(names)) > 28 else {}
        ax.set_xticks(range(0, len(values), step), names, parse_math=False, **slant)
    label(ax, str(across.name), describe(measure).label)


def _mean(values: pd.Series) -> tuple[float, float, float]:
    return mean_interval(values) if len(values) >= _FEWEST_SEEDS else (values.mean(), np.nan, np.nan)
