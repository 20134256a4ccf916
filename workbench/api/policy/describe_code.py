"""How a stored run names a user's code: by name and by a hash of its source, never by the code itself."""

import hashlib
import inspect
from collections.abc import Iterable
from typing import Any

_PLAIN = (str, int, float, bool)


def describe_code(code: object) -> dict[str, Any]:
    """Of a function, or of a plugin or other object, with those of its settings that are plain values."""
    if inspect.isfunction(code):
        functions: Iterable[Any] = [code]
        settings = inspect.getclosurevars(code).nonlocals
    else:
        # In a notebook Python can find the source of a method, but not that of its class.
        members = (member for kind in type(code).__mro__ for member in vars(kind).values())
        own = [
            each
            for each in members
            if inspect.isfunction(each) and not (each.__module__ or "").startswith("workbench.")
        ]
        functions, settings = [*own, *getattr(code, "functions", ())], getattr(code, "__dict__", {})
    return {
        "name": getattr(code, "name", None) or getattr(code, "__name__", type(code).__name__),
        "source_sha256": hashlib.sha256("\n".join(map(_source, functions)).encode()).hexdigest(),
        "settings": {name: value for name, value in settings.items() if isinstance(value, _PLAIN) and name[0] != "_"},
    }


def _source(function: Any) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return getattr(function, "__qualname__", "")
