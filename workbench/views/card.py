"""What a notebook shows for a run or an experiment. All text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

from workbench.analysis.censored import Survival
from workbench.analysis.pods import endings, everyone, numbers, waits
from workbench.analysis.replications import Replications, how_sure
from workbench.analysis.text_tables import heading
from workbench.analysis.words import figure
from workbench.model.real_waits import real_waits_lines
from workbench.model.tables import Tables
from workbench.model.verdicts import leading_lines

# The classes keep MathJax away from dollar signs in users' names.
_BOX = (
    '<div class="tex2jax_ignore mathjax_ignore" style="display:inline-block;max-width:60em;padding:.6em 1em;'
    'border:1px solid #8886;border-radius:6px;line-height:1.5">{}</div>'
)
_MOST_REASONS, _MOST_WORKLOADS = 3, 5


def box(*parts: str) -> str:
    return _BOX.format("".join(parts))


def line(text: object, *, bold: bool = False) -> str:
    return f'<div style="font-weight:{600 if bold else 400}">{escape(str(text))}</div>'


def indented(text: str) -> str:
    """A line that keeps its leading spaces, also where it wraps."""
    depth = len(text) - len(text.lstrip())
    return f'<div style="margin-left:{depth / 2:g}em">{escape(text.lstrip())}</div>'


def grid(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(tag: str, text: str) -> str:
        unbroken = ";white-space:nowrap" if tag == "td" and len(text) < 25 else ""
        return f'<{tag} style="text-align:left;padding:.1em 1em .1em 0{unbroken}">{escape(text)}</{tag}>'

    def cells(tag: str, values: Sequence[object]) -> str:
        return "<tr>" + "".join(cell(tag, str(each)) for each in values) + "</tr>"

    body = "".join(cells("td", row) for row in rows)
    return f'<table style="margin:.4em 0;table-layout:auto">{cells("th", header)}{body}</table>'


def lacks(run: Tables) -> str:
    """Why this run has no finished wait to study, and what to do about it, in words. Empty if it has some.

    Examples
    --------
    >>> import workbench as wb
    >>> lacks(wb.simulate(wb.Scenario()))
    'The input has no nodes and no pods. docs/input.md has the command that dumps a cluster.'
    """
    pods, has_pods = waits(run), len(run.pods) or len(run.residents)
    if pods.bound.notna().any():
        return ""
    if missing := [name for name, found in (("no nodes", len(run.nodes)), ("no pods", has_pods)) if not found]:
        return f"The input has {' and '.join(missing)}. docs/input.md has the command that dumps a cluster."
    lack = "No pod is pending for this scheduler, so none waits."
    if len(pods):
        lack = f"No pending pod is ever bound (of {len(pods):,}), so every wait is only a lower bound."
    if (run.info.get("scenario") or {}).get("load"):
        return lack
    return f"{lack} A dump is one moment: give a load, such as load=0.9, and copies of its pods will come and go."


def run_card(run: Tables) -> str:
    pods, info = waits(run), run.info
    release = (info.get("policy") or {}).get("release")
    how = "Real scheduler" if info.get("source") == "lab" else "Simulation"
    title = [f"{how}{f' of Kubernetes {release}' if release else ''}", f"{figure(run.end)} s"]
    title += [] if info.get("seed") is None else [f"seed {info['seed']}"]
    stuck = pods[pods.bound.isna() & pods.ended.isna()]
    cells = {
        "nodes": f"{run.nodes.node.nunique():,}",
        "pods": f"{len(pods):,}",
        "bound": f"{pods.bound.notna().sum():,}",
        **({"killed": f"{killed:,}"} if (killed := endings(run, everyone(run)).killed.sum()) else {}),
        "still pending": f"{len(stuck):,}",
        "attempts": f"{pods.attempts.sum():,.0f}",
    }
    if len(pods):
        curve = Survival(numbers(pods.wait), pods.bound.isna().to_numpy())
        times = {"mean": curve.mean(), "median": curve.quantile(0.5), "p95": curve.quantile(0.95)}
        cells |= {
            f"{name} wait": f"{figure(value)} s" for name, value in {**times, "longest": curve.quantile(1)}.items()
        }
    reasons = stuck.assign(why=stuck.message.fillna(stuck.state)).groupby("why").pod.agg(["size", "first"])
    notes = [
        f"Pending: {pod}{f' and {count - 1:,} more' if count > 1 else ''}: {why}"
        for why, count, pod in reasons.nlargest(_MOST_REASONS, "size").itertuples()
    ]
    if ignored := len(run.pods) - len(pods):
        notes.append(f"Pods that name another scheduler, and are left out: {ignored:,}")
    notes += map(str.capitalize, real_waits_lines(info.get("summary") or {}))
    policy = info.get("policy") or {}
    changes = [
        f"{name}={value.get('name', value) if isinstance(value, dict) else value}"
        for name, value in policy.get("changed", {}).items()
    ]
    if changes := changes + [f"plugin {plugin['name']}" for plugin in policy.get("plugins", ())]:
        notes.insert(0, f"Changed from the release: {', '.join(changes)}")
    notes += [f"Warning: {text}" for text in info.get("warnings") or ()]
    about = (info.get("scenario") or {}).get("description", "")
    leads = map(indented, leading_lines(info.get("summary") or {}, _MOST_WORKLOADS))
    counts = grid(list(cells), [[*cells.values()]])
    return box(line(", ".join(title), bold=True), line(about), *leads, counts, *map(line, notes))


def experiment_card(result: Replications) -> str:
    names = {"wait_mean": "mean wait (s)", "wait_max": "longest wait (s)", result.cost: heading(result.cost)}
    means = result.table(*names)
    rows = [
        [
            result.marked(policy),
            *(figure(means[name][policy]) for name in names),
            "the baseline" if policy == result.baseline else result.verdict(policy),
        ]
        for policy in result.unreal
    ]
    notes = [how_sure(result.confidence, result.together(), result.margin), *result.notes(list(result.unreal))]
    title = f"Means over {len(result.seeds):,} seeds"
    return box(line(title, bold=True), grid(["policy", *names.values(), "effect"], rows), *map(line, notes))
