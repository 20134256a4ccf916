"""Wrappers around a plugin. `Guarded` catches a user's fault or wrong answer at once, and says where it was."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from workbench.model.errors import InputError, closest
from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.framework.blame import Check, PluginError, anything, guarded
from workbench.scheduler.framework.handle import Handle
from workbench.scheduler.framework.plugin import POINTS, DependsOn, Plugin, defines
from workbench.scheduler.framework.status import REJECTS, SUCCESS, Status

_OTHERS = ("start", "events", "cacheable", "depends_on", "add_pod", "remove_pod", "normalize_score", "unreserve")
_GROUPED_SORT = ("sort_key", "sort_group", "group_key")
METHODS = tuple(dict.fromkeys([*POINTS.values(), *_GROUPED_SORT, *_OTHERS, "choose_device", "placement_feasible"]))


class Wrapper(Plugin):
    """Stands in for a plugin, with each method that it defines passed through ``wrap(name, method)``."""

    def __init__(self, inner: Plugin, wrap: Callable[[str, Callable[..., Any]], Callable[..., Any]]) -> None:
        self.inner = inner
        self.name = inner.name
        self.dynamic_order = inner.dynamic_order
        self.scores_by_load = inner.scores_by_load
        for method in METHODS:
            if defines(inner, method):
                setattr(self, method, wrap(method, getattr(inner, method)))

    @property
    def handle(self) -> Handle:
        return self.inner.handle

    @handle.setter
    def handle(self, handle: Handle) -> None:
        self.inner.handle = handle


class Guarded(Wrapper):
    """Checks each answer, and turns an exception into a `PluginError`. Built-in plugins are spared its cost."""

    def __init__(self, inner: Plugin) -> None:
        def guard(method: str, function: Callable[..., Any]) -> Callable[..., Any]:
            point = "QueueSort" if method in _GROUPED_SORT else method.title().replace("_", "")
            check = _comparable() if method.endswith("_key") else _CHECKS.get(method, anything)
            return guarded(function, f"plugin {inner.name}", point, check)

        super().__init__(inner, guard)
        if defines(inner, "score"):
            self.normalize_score = guard("normalize_score", inner.normalize_score)  # type: ignore[method-assign]


def keys_of_many(plugin: Plugin, method: str) -> Callable[[list[Any]], list[Any]]:
    """A queue sort's keys for many pods. One guard around them all is three times as fast as one around each."""
    of_one = getattr(plugin, method)
    if not isinstance(plugin, Guarded):
        return lambda pods: list(map(of_one, pods))
    bare = getattr(plugin.inner, method)
    together = guarded(lambda pods: list(map(bare, pods)), f"plugin {plugin.name}", "QueueSort", _all_comparable)

    def keys(pods: list[Any]) -> list[Any]:
        try:
            found: list[Any] = together(pods)
        except PluginError:
            for queued in pods:
                of_one(queued)  # this names the pod
            raise
        return found

    return keys


def unwrapped(plugin: Plugin) -> Plugin:
    return unwrapped(plugin.inner) if isinstance(plugin, Wrapper) else plugin


def is_users(plugin: Plugin) -> bool:
    """Whether it came from `Policy.with_plugin` as an object."""
    return isinstance(plugin, Guarded) or (isinstance(plugin, Wrapper) and is_users(plugin.inner))


def check_methods(plugin: Plugin) -> None:
    """A method named ``preFilter`` or ``Score`` would never be called."""
    for name in dir(plugin):
        meant = closest(name.replace("_", ""), [each.replace("_", "") for each in METHODS], cutoff=1)
        if meant and name not in METHODS and not name.startswith("_"):
            raise InputError(f"plugin {plugin.name}: {name} is never called; did you mean {closest(name, METHODS)}?")
    missing = [method for method in _GROUPED_SORT if not defines(plugin, method)]
    if missing and (defines(plugin, "sort_group") or defines(plugin, "group_key")):
        raise InputError(f"plugin {plugin.name} sorts by groups, and so also needs {' and '.join(missing)}")
    if not any(defines(plugin, method) for method in METHODS):
        raise InputError(f"plugin {plugin.name} defines none of {', '.join(POINTS.values())}")


def guarded_hints(events: Iterable[On], who: str) -> list[On]:
    return [On(on.kind, *on.actions, hint=on.hint and guarded(on.hint, who, f"its hint {on}")) for on in events]


def _status(answer: Any, arguments: tuple[Any, ...]) -> Status | None:
    if not isinstance(answer, Status | None):
        raise TypeError(f"expected a Status or None, not {answer!r}")
    if answer and not all(isinstance(reason, str) for reason in answer.reasons):
        raise TypeError(f"each reason of a Status is a text, not {answer.reasons!r}")
    return answer


def _post_filter(answer: Any, arguments: tuple[Any, ...]) -> Status | None:
    status = _status(answer, arguments)
    if status and (node := status.nominating.node) and not (isinstance(node, str) and arguments[2].nodes.get(node)):
        raise TypeError(f"expected the name of a node to nominate, not {node!r}")
    if status and not all(isinstance(victim, Pod) for victim in status.victims or ()):
        raise TypeError("the victims must be pods, as from node.pods")
    return status


def _comparable() -> Check:
    """Each sort key is tried against the one before, so that a misfit fails here and not inside a heap."""
    latest: deque[Any] = deque(maxlen=2)

    def check(key: Any, arguments: tuple[Any, ...]) -> Any:
        latest.append(key)
        if latest[0] != key:
            sorted(latest)
        return key

    return check


def _all_comparable(keys: list[Any], arguments: tuple[Any, ...]) -> list[Any]:
    min(zip(keys))  # in a tuple, equal keys need no order
    return keys


def _hashable(answer: Any, arguments: tuple[Any, ...]) -> Any:
    hash(answer)
    return answer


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
    return scores.astype(np.int64) if scores.shape else _in_range(int(scores))


def _normalized_scores(answer: Any, arguments: tuple[Any, ...]) -> Any:
    scores = _scores(answer, arguments)
    return _in_range(scores) if isinstance(scores, np.ndarray) else scores


def _in_range(scores: Any) -> Any:
    """As upstream, a final score out of range is an error of the attempt, and not of the run."""
    for extreme in (np.min(scores), np.max(scores)):
        if not 0 <= extreme <= 100:
            return Status.error(f"score {extreme} is outside the range 0 to 100")
    return scores


def _device(answer: Any, arguments: tuple[Any, ...]) -> int | None:
    if answer is None:
        return None
    pod, _, nodes = arguments
    fitting = np.flatnonzero(nodes.devices().free[0] >= pod.gpu_milli).tolist()
    if fitting and not (isinstance(answer, int | np.integer) and answer in fitting):
        raise TypeError(f"expected None or the column of a GPU with room, one of {fitting}, not {answer!r}")
    return int(answer) if fitting else None


def _depends_on(answer: Any, arguments: tuple[Any, ...]) -> DependsOn:
    if not isinstance(answer, DependsOn):
        raise TypeError(f"expected one of DependsOn, not {answer!r}")
    return answer


def checked_events(answer: Iterable[On], arguments: tuple[Any, ...]) -> list[On]:
    events = list(answer)
    if not all(isinstance(each, On) for each in events):
        raise TypeError("expected a list of On(...)")
    return events


_CHECKS: dict[str, Check] = {
    **dict.fromkeys(["pre_enqueue", "pre_score", "reserve", "permit", "pre_bind", "bind"], _status),
    "placement_feasible": _status,
    "sort_group": _hashable,
    "post_filter": _post_filter,
    "pre_filter": _pre_filter,
    "filter": _filter,
    "score": _scores,
    "choose_device": _device,
    "normalize_score": _normalized_scores,
    "events": checked_events,
    "depends_on": _depends_on,
}
