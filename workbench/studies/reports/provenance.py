"""Where a notebook's results came from, shown as a small table of facts."""

import ast
import json
import linecache
import os
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

from workbench.model import BUILD
from workbench.model.errors import InputError
from workbench.model.scenario import Scenario
from workbench.studies.reports.origins import checksum, commit, module_checksums, named_paths, own_modules, versions
from workbench.studies.reports.parameters import declared

PROVENANCE = "workbench/provenance"
"""The key in an output's metadata."""


def provenance(*inputs: Scenario | str | os.PathLike[str], **more: object) -> None:
    """Show the notebook's parameters, the checksums of its inputs and of your modules, the git commit and the versions.

    Call it alone in the last cell. The parameters, ``seed`` among them, are the names in the first cell that
    holds nothing but assignments, with the values that they now have.

    Parameters
    ----------
    *inputs
        Scenarios, whose ``about`` is shown, and files or folders. Those that a parameter names need not be given.
    **more
        Other values to show as parameters.

    Examples
    --------
    >>> provenance(seed=7)  # doctest: +ELLIPSIS +NORMALIZE_WHITESPACE
    seed 7 ...versions workbench ...
    """
    facts = describe(_parameters() | more, inputs, Path()) | code(Path(), own_modules())
    show(facts, {PROVENANCE: {"format": 1}})


def describe(
    parameters: Mapping[str, object], inputs: Iterable[Scenario | str | os.PathLike[str]], folder: Path
) -> dict[str, str]:
    facts = {name: repr(value) for name, value in parameters.items() if value is not None}
    if unset := [name for name in parameters if name not in facts]:
        facts["left at None"] = ", ".join(unset)
    named = [path for path in named_paths(dict(parameters)) if os.path.exists(folder / path)]
    for each in [*named, *inputs]:
        if isinstance(each, Scenario):
            for name, value in each.about.items():
                text = value if isinstance(value, str) else json.dumps(value, default=str)
                known = facts.setdefault(f"scenario {name}", text)
                facts[f"scenario {name}"] = known if text in known.split("; ") else f"{known}; {text}"
        elif isinstance(each, str | os.PathLike) and os.path.exists(folder / each):
            facts[f"sha256 of {os.fspath(each)}"] = checksum(folder / each)
        else:
            raise InputError(f"provenance: {each!r} is neither a scenario nor a file that exists")
    return facts


def code(folder: Path, modules: Mapping[str, Path]) -> dict[str, str]:
    """Which code ran: the user's modules, the commit that ``folder`` is at, and the versions. It names no path."""
    facts = {f"sha256 of module {name}": each for name, each in module_checksums(modules).items()}
    if at := commit(folder):
        facts["git commit"] = at
    return facts | {"versions": ", ".join(f"{name} {number}" for name, number in versions().items()), "build": BUILD}


def _parameters() -> dict[str, Any]:
    """A kernel is not told a cell's tags, but it keeps each cell's source for tracebacks, in order."""
    from IPython import get_ipython

    if (shell := get_ipython()) is None:
        return {}
    for name in [name for name in linecache.cache if shell.compile.format_code_name(name)]:
        try:
            statements = ast.parse("".join(linecache.getlines(name))).body
        except SyntaxError:
            continue
        if statements and all(isinstance(each, ast.Assign | ast.AnnAssign) for each in statements):
            return {name: shell.user_ns[name] for name in declared(statements) if name in shell.user_ns}
    return {}


def show(facts: Mapping[str, str], metadata: Mapping[str, object], words: Mapping[str, str] | None = None) -> None:
    """Display the facts, or on a page ``words`` in their place. nbval does not compare ``metadata``."""
    from IPython import get_ipython
    from IPython.display import display

    width = max(map(len, facts), default=0)
    text = "\n".join(f"{name:{width}}  {value}" for name, value in facts.items())
    if get_ipython() is None:
        print(text)
    else:
        display({"text/plain": text, "text/html": as_html(words or facts)}, raw=True, metadata=dict(metadata))


def as_html(facts: Mapping[str, str]) -> str:
    left = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>" for name, value in facts.items()
    )
    # Jupyter would typeset whatever stands between two dollar signs.
    return f'<table class="facts tex2jax_ignore mathjax_ignore">{rows}</table>'
