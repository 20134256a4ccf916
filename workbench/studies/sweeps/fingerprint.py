"""A checksum of a function and all that it refers to, equal in any process that defines it alike."""

import dis
import hashlib
import io
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle


def fingerprint(value: object) -> str:
    """Equal checksums mean equal values. The reverse may fail, which costs a run and never a wrong result.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    True
    """
    written = io.BytesIO()
    _Describer(written).dump(value)
    return hashlib.sha256(written.getbuffer()).hexdigest()


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a pickle that is never read, without the file names and random ids that cloudpickle puts in."""

    def persistent_id(self, value: Any) -> bytes | None:
        # A pickle also tells whether two equal texts are one object, and in what order a set came out.
        if type(value) is str:
            return value.encode(errors="surrogatepass")
        if type(value) in (set, frozenset):
            return " ".join(["set", *sorted(map(fingerprint, value))]).encode()
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return str, (value.__name__,)
        if isinstance(value, CodeType):
            return tuple, (
                (value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable),
            )
        if isinstance(value, FunctionType | type) and (value.__module__ == "__main__" or "<" in value.__qualname__):
            # As state, which is written after the object is known, so that recursion ends.
            return str, (value.__qualname__,), _parts(value)
        return super().reducer_override(value)


def _parts(value: FunctionType | type) -> object:
    if isinstance(value, type):
        noise = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")
        return value.__bases__, {name: each for name, each in vars(value).items() if name not in noise}
    used = {name: value.__globals__[name] for name in _globals(value.__code__) if name in value.__globals__}
    return value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value), used


def _globals(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant)
