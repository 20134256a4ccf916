"""A plugin from plain functions that look at one node at a time."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from workbench.model.errors import InputError
from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import Array, Mask
from workbench.scheduler.cache.nodes import NodeInfo, Nodes
from workbench.scheduler.framework.plugin import CycleState, Plugin
from workbench.scheduler.framework.status import Refusals, Status


def per_node(
    name: str,
    *,
    filter: Callable[[Pod, NodeInfo], bool | str | Status | None] | None = None,
    score: Callable[[Pod, NodeInfo], float] | None = None,
    events: Iterable[On] | None = None,
    cacheable: bool = False,
) -> Plugin:
    """Make a plugin from a filter function, a score function, or both.

    Parameters
    ----------
    name
        The plugin's name in messages and tables.
    filter
        ``filter(pod, node)`` passes the node with True or None, and refuses it with False, a reason or a `Status`.
    score
        ``score(pod, node)`` gives 0 to 100. A fraction is cut off.
    events
        The changes that may help a refused pod. By default, all.
    cacheable
        See `Plugin.cacheable`.

    Examples
    --------
    >>> per_node("AtMostThree", filter=lambda pod, node: len(node.pods) < 3)
    <plugin AtMostThree>
    """
    if not isinstance(name, str) or not (filter or score):
        raise InputError("per_node needs a name, and filter=, score= or both")
    registered = [On("*")] if events is None else list(events)

    def filter_each(self: Plugin, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        assert filter
        masks: dict[tuple[str, tuple[str, ...]], Mask] = {}
        for position, node in enumerate(nodes):
            if status := _as_status(filter(pod, node), name):
                if (key := (status.code, status.reasons)) not in masks:
                    masks[key] = np.zeros(len(nodes), bool)
                masks[key][position] = True
        return {Status(*key): mask for key, mask in masks.items()}

    def score_each(self: Plugin, pod: Pod, state: CycleState, nodes: Nodes) -> Array:
        assert score
        return np.array([int(score(pod, node)) for node in nodes])

    members: dict[str, Any] = {
        "functions": tuple(each for each in (filter, score) if each),
        "events": lambda self: registered,
        "cacheable": lambda self, pod: cacheable,
        **({"filter": filter_each} if filter else {}),
        **({"score": score_each} if score else {}),
    }
    plugin: Plugin = type(name, (Plugin,), members)()
    return plugin


def _as_status(answer: object, plugin: str) -> Status | None:
    if answer is None or isinstance(answer, Status):
        return answer
    if isinstance(answer, str):
        return Status.unschedulable(answer)
    if isinstance(answer, bool | np.bool_):
        return None if answer else Status.unschedulable(f"node(s) didn't satisfy plugin {plugin}")
    raise TypeError(f"expected True, False, None, a reason or a Status, not {answer!r}")
