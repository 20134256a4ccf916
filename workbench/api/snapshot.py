"""A copy of a running simulation, closures and all, from which any number of forks can start.

`copy.deepcopy` would leave each closure pointing at the original. Pickle lets us say how functions are copied,
and what is shared. The bytes never leave this process.
"""

import io
import pickle
from collections.abc import Callable
from copy import copy
from functools import cache, lru_cache
from itertools import count
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic, TypeVar

import numpy as np

from workbench.model.events import Event
from workbench.model.node import Node
from workbench.model.pod import Pod, PodSignature
from workbench.model.resource import Resource
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Model
from workbench.scheduler.cache.columns import Array
from workbench.scheduler.framework.status import Status

T = TypeVar("T")

_UNCHANGING = (str, type, CodeType, ModuleType, Change, Event, Model, Node, PodSignature, Resource, Scenario, Status)


class Snapshot(Generic[T]):
    """Raises if the value holds what cannot be copied, such as a generator. Objects of ``shared`` types are not."""

    def __init__(self, value: T, *shared: type) -> None:
        file = io.BytesIO()
        pickler = _Pickler(file, (*_UNCHANGING, Pod, *shared))
        pickler.dump(value)
        self._data = file.getvalue()
        self._shared = list(map(_own, pickler.shared))

    def restore(self) -> T:
        value: T = _Unpickler(io.BytesIO(self._data), list(map(_own, self._shared))).load()
        return value


def _own(shared: object) -> object:
    """The API server writes into a pod until it has ended, so each copy has its own. Their parts are shared."""
    return copy(shared) if type(shared) is Pod and shared.end_reason is None else shared


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared_types: tuple[type, ...]) -> None:
        super().__init__(file)
        self.shared: list[object] = []
        self._places: dict[int, int] = {}
        self._is_shared: Callable[[type], bool] = cache(lambda kind: kind is object or issubclass(kind, shared_types))

    def persistent_id(self, value: Any) -> int | None:
        kind = type(value)
        if not (self._is_shared(kind) or (kind is FunctionType and "<locals>" not in value.__code__.co_qualname)):
            return None
        if id(value) not in self._places:
            self._places[id(value)] = len(self.shared)
            self.shared.append(value)
        return self._places[id(value)]

    def reducer_override(self, value: Any) -> Any:
        if type(value) is FunctionType:
            module = _Globals(value.__globals__)
            parts = value.__code__, module, value.__defaults__, value.__kwdefaults__, value.__closure__
            return _function, parts, vars(value) or None
        if type(value) is np.ndarray and type(base := value.base) is np.ndarray and _is_plain_view(value, base):
            return np.ndarray, (value.shape, value.dtype, base, value.ctypes.data - base.ctypes.data, value.strides)
        if type(value) is CellType:
            # It is made empty and filled later, since a closure may well contain itself.
            return CellType, (), [value.cell_contents], None, None, _fill
        if type(value) is MethodType:
            return MethodType, (value.__func__, value.__self__)
        if type(value) is count:
            return count, tuple(map(int, repr(value).removeprefix("count(").removesuffix(")").split(",")))
        if hasattr(type(value), "cache_clear"):
            return _cached, (value.cache_parameters()["maxsize"], value.__wrapped__)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[object]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, place: int) -> object:
        return self._shared[place]


class _Globals(ModuleType):
    """Carries a function's globals, which are shared."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names


def _is_plain_view(view: Array, base: Array) -> bool:
    return view.size > 0 and base.flags.forc and not view.dtype.hasobject


def _function(code: CodeType, module: _Globals, defaults: Any, keyword_defaults: Any, closure: Any) -> FunctionType:
    function = FunctionType(code, module.names, None, defaults, closure)
    function.__kwdefaults__ = keyword_defaults
    return function


def _fill(cell: CellType, contents: list[object]) -> None:
    (cell.cell_contents,) = contents


def _cached(size: int | None, function: Any) -> Any:
    return lru_cache(size)(function)
