"""What a report runs in its notebook's kernel, before the first cell and after the last."""

import base64
import json
import sys
from functools import partial
from typing import Any

from workbench.studies.reports.origins import own_modules

PHONE = "workbench/phone"
"""In a figure's metadata: a narrow picture of it, and the figure's own width in inches."""


def call(function: str, *arguments: object) -> str:
    """Code that calls one of this package's functions, and leaves no name behind."""
    module, _, name = function.rpartition(".")
    return f"__import__('importlib').import_module({module!r}).{name}(*{arguments!r})"


def describe_figures(for_phones: bool) -> None:
    """Give every figure alt text, whoever drew it. It does not import matplotlib, which a cell may set up."""
    from IPython import get_ipython

    formatter = get_ipython().display_formatter.mimebundle_formatter
    formatter.for_type_by_name("matplotlib.figure", "Figure", partial(_about, for_phones=for_phones))


def _about(figure: Any, *, for_phones: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    from workbench.views.figures import alt_text, for_phone

    metadata: dict[str, Any] = {"alt": alt_text(figure)}
    if for_phones and (picture := for_phone(figure)):
        metadata[PHONE] = {"png": base64.b64encode(picture).decode(), "inches": float(figure.get_figwidth())}
    return {}, metadata


def show_imports() -> None:
    """The user's own modules with their files, and the names of all top-level modules."""
    from IPython.display import display

    own = {name: str(file) for name, file in own_modules().items()}
    display({"text/plain": json.dumps([own, [name for name in sys.modules if "." not in name]])}, raw=True)
