"""Names and values, shown as a small table in a notebook or a page."""

from collections.abc import Mapping
from html import escape


def show(facts: Mapping[str, str], metadata: Mapping[str, object]) -> None:
    """Display the facts. ``metadata`` is kept in the executed notebook, where nbval does not compare it."""
    from IPython import get_ipython
    from IPython.display import display

    width = max(map(len, facts), default=0)
    text = "\n".join(f"{name:{width}}  {value}" for name, value in facts.items())
    if get_ipython() is None:
        print(text)
    else:
        display({"text/plain": text, "text/html": as_html(facts)}, raw=True, metadata=dict(metadata))


def as_html(facts: Mapping[str, str]) -> str:
    left = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>" for name, value in facts.items()
    )
    # Jupyter would typeset whatever stands between two dollar signs.
    return f'<table class="facts tex2jax_ignore mathjax_ignore">{rows}</table>'
