"""How a stored run names a user's code: by name and by a hash of its source, never by the code itself."""

import hashlib
import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

_PLAIN = (str, int, float, bool)


def describe_code(code: object) -> dict[str, Any]:
    """Of a function, or of a plugin or other object, with those of its settings that are plain values."""
    if isinstance(code, partial):
        inner = describe_code(code.func)
        given = {**{str(place): each for place, each in enumerate(code.args)}, **code.keywords}
        return inner | {"settings": inner["settings"] | _plain(given)}
    if inspect.ismethod(code):
        return describe_code(code.__self__) | {"name": code.__qualname__.rpartition("<locals>.")[2]}
    if inspect.isfunction(code):
        functions: Iterable[Any] = [code]
        defaults = {name: each.default for name, each in inspect.signature(code).parameters.items()}
        settings = {**defaults, **inspect.getclosurevars(code).nonlocals}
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
        "settings": _plain(settings),
    }


def _plain(settings: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if isinstance(value, _PLAIN) and name[0] != "_"}


def _source(function: Any) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return getattr(function, "__qualname__", "")
