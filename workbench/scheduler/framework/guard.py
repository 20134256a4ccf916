"""Wraps a user's plugin, so that a fault in it says where it happened, and a wrong answer is caught at once."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np

from workbench.model.errors import InputError, closest
from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import GUARD
from workbench.scheduler.cache.nodes import Nodes
from workbench.scheduler.framework.plugin import POINTS, Plugin, Slow, defines
from workbench.scheduler.framework.status import REJECTS, SUCCESS, Status

_OTHERS = ("start", "events", "cacheable", "add_pod", "remove_pod", "normalize_score", "unreserve")
METHODS = (*POINTS.values(), *_OTHERS)

POINT: ContextVar[str] = ContextVar("point", default="")
"""Where a user's plugin is running."""


class PluginError(RuntimeError):
    """A plugin or a backoff function raised an exception, or gave an answer of the wrong form."""


def check_methods(plugin: Plugin) -> None:
    """A method named ``preFilter`` or ``Score`` would never be called."""
    for name in dir(plugin):
        meant = closest(name.replace("_", ""), [each.replace("_", "") for each in METHODS], cutoff=1)
        if meant and name not in METHODS and not name.startswith("_"):
            raise InputError(f"plugin {plugin.name}: {name} is never called; did you mean {closest(name, METHODS)}?")
    if not any(defines(plugin, method) for method in METHODS):
        raise InputError(f"plugin {plugin.name} defines none of {', '.join(POINTS.values())}")


def guard(plugin: Plugin) -> None:
    for method in METHODS:
        if defines(plugin, method):
            point = "QueueSort" if method == "sort_key" else method.title().replace("_", "")
            check = _comparable() if method == "sort_key" else _CHECKS.get(method, _anything)
            setattr(plugin, method, guarded(getattr(plugin, method), f"plugin {plugin.name}", point, check))


def _anything(answer: Any, arguments: tuple[Any, ...]) -> Any:
    return answer


def guarded(
    function: Callable[..., Any], who: str, point: str, check: Callable[[Any, tuple[Any, ...]], Any] = _anything
) -> Callable[..., Any]:
    def blame(error: Exception, arguments: tuple[Any, ...]) -> PluginError:
        pods = (each for argument in arguments if isinstance(each := getattr(argument, "pod", argument), Pod))
        pod = next((f" for pod {each.key}" for each in pods), "")
        return PluginError(f"{who} failed in {point}{pod}: {type(error).__name__}: {error}")

    def slowly(steps: Slow, arguments: tuple[Any, ...]) -> Slow:
        try:
            while isinstance(step := next(steps), int) and _comes_from_the_handle(steps):
                yield step
            raise TypeError("write `yield from handle.sleep(...)`, and not `yield`")
        except StopIteration as stop:
            answer = stop.value
        except Exception as error:
            raise blame(error, arguments) from error
        status: Status | None = checked(lambda: answer, arguments)
        return status

    def of_column(reader: Callable[..., Any]) -> Callable[..., Any]:
        return guarded(reader, who, f"a column that it made in {point}")

    def checked(produce: Callable[[], Any], arguments: tuple[Any, ...]) -> Any:
        outer = GUARD.set(of_column), POINT.set(point)
        try:
            answer = produce()
            if isinstance(answer, Generator) and point in ("PreBind", "Bind"):
                return slowly(answer, arguments)
            if isinstance(answer, Generator) and point != "Events":
                raise TypeError("only pre_bind and bind can be generators, and take time")
            return check(answer, arguments)
        except PluginError:
            raise
        except Exception as error:
            raise blame(error, arguments) from error
        finally:
            GUARD.reset(outer[0])
            POINT.reset(outer[1])

    return lambda *arguments: checked(lambda: function(*arguments), arguments)


def _comes_from_the_handle(steps: Any) -> bool:
    """A bare ``yield 2`` would pass for two nanoseconds."""
    return bool(steps.gi_yieldfrom) or steps.gi_frame.f_globals.get("__name__", "").startswith("workbench.")


def _status(answer: Any, arguments: tuple[Any, ...]) -> Status | None:
    if not isinstance(answer, Status | None):
        raise TypeError(f"expected a Status or None, not {answer!r}")
    if answer and not all(isinstance(reason, str) for reason in answer.reasons):
        raise TypeError(f"each reason of a Status is a text, not {answer.reasons!r}")
    return answer


def _post_filter(answer: Any, arguments: tuple[Any, ...]) -> Status | None:
    status = _status(answer, arguments)
    if status and status.node and status.node not in arguments[2].nodes.survey("names", _names, ()):
        raise TypeError(f"expected the name of a node to nominate, not {status.node!r}")
    if status and not all(isinstance(victim, Pod) for victim in status.victims or ()):
        raise TypeError("the victims must be pods, as from node.pods")
    return status


def _names(nodes: Nodes) -> set[str]:
    return set(nodes.names)


def _comparable() -> Callable[[Any, tuple[Any, ...]], Any]:
    """Each sort key is tried against the one before, so that a misfit fails here and not inside a heap."""
    latest: deque[Any] = deque(maxlen=2)

    def check(key: Any, arguments: tuple[Any, ...]) -> Any:
        latest.append(key)
        if latest[0] != key:
            sorted(latest)
        return key

    return check


def _pre_filter(answer: Any, arguments: tuple[Any, ...]) -> Any:
    if isinstance(answer, Collection) and not isinstance(answer, str):
        if not all(isinstance(name, str) for name in answer):
            raise TypeError("expected a Status, None, or the names of nodes")
        return set(answer)
    return _status(answer, arguments)


def _filter(answer: Any, arguments: tuple[Any, ...]) -> Any:
    if isinstance(answer, Status):
        answer = {answer: np.ones(len(arguments[2]), bool)}
    if answer is None:
        return None
    if not isinstance(answer, Mapping) or not all(isinstance(status, Status) for status in answer):
        raise TypeError("expected None, or a dict from each Status to a boolean array that marks its nodes")
    masks = {status: np.array(mask) for status, mask in answer.items() if status.code != SUCCESS}
    for status, mask in masks.items():
        _status(status, arguments)
        if mask.dtype != bool or mask.shape != (len(arguments[2]),):
            raise TypeError(f"{status} needs one boolean for each of the {len(arguments[2])} nodes")
    return {status if status.code in REJECTS else Status.error(*status.reasons): mask for status, mask in masks.items()}


def _scores(answer: Any, arguments: tuple[Any, ...]) -> Any:
    if isinstance(answer, Status):
        return answer
    scores = np.asarray(answer)
    if scores.dtype.kind not in "biuf" or scores.shape not in ((), (len(arguments[2]),)) or (scores % 1 != 0).any():
        raise TypeError(f"expected a whole number for each of the {len(arguments[2])} nodes")
    return scores.astype(np.int64) if scores.shape else int(scores)


def _events(answer: Iterable[On], arguments: tuple[Any, ...]) -> list[On]:
    events = list(answer)
    if not all(isinstance(each, On) for each in events):
        raise TypeError("expected a list of On(...)")
    return events


_CHECKS: dict[str, Callable[[Any, tuple[Any, ...]], Any]] = {
    **dict.fromkeys(["pre_enqueue", "pre_score", "reserve", "permit", "pre_bind", "bind"], _status),
    "post_filter": _post_filter,
    "pre_filter": _pre_filter,
    "filter": _filter,
    "score": _scores,
    "normalize_score": _scores,
    "events": _events,
}
