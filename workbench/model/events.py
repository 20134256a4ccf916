"""Cluster events, and how a plugin registers for them."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from workbench.model.errors import InputError, suggest
from workbench.model.pod import Pod

Hint: TypeAlias = Callable[[Pod, Any, Any], bool]
"""Given a waiting pod and an object before and after a change (None if absent): is a retry worth it?"""

_NODE_UPDATES = ("allocatable", "label", "taint", "condition", "annotation", "features")
_POD_UPDATES = ("label", "scale_down", "toleration", "gates", "claims")
_UPDATES = {"Node": _NODE_UPDATES, "Pod": _POD_UPDATES}


class Event(NamedTuple):
    """A kind of change, and its name in upstream's metrics."""

    kind: str
    action: str
    label: str


UNSCHEDULABLE_TIMEOUT = Event("*", "*", "UnschedulableTimeout")
FORCE_ACTIVATE = Event("*", "*", "ForceActivate")
ASSIGNED_POD_ADD = Event("Pod", "add", "AssignedPodAdd")
ASSIGNED_POD_DELETE = Event("Pod", "delete", "AssignedPodDelete")
NODE_ADD = Event("Node", "add", "NodeAdd")
NODE_DELETE = Event("Node", "delete", "NodeDelete")


class On:
    """A plugin's registration: the changes that may help a pod that it refused.

    Parameters
    ----------
    kind
        ``"Pod"``, ``"Node"``, any other kind, or ``"*"`` for all.
    *actions
        ``"add"``, ``"delete"``, ``"update"`` (any update), or one sort of update. For nodes those are
        ``"allocatable"``, ``"label"``, ``"taint"``, ``"condition"``, ``"annotation"`` and ``"features"``;
        for pods ``"label"``,
        ``"scale_down"``, ``"toleration"``, ``"gates"`` and ``"claims"``. With none, every action.
    hint
        ``hint(pod, old, new)`` says whether this change is worth a retry. Without one, each is.

    Examples
    --------
    >>> On("Node", "add", "label", hint=lambda pod, old, new: "gpu" in new.labels)
    On('Node', 'add', 'label')
    """

    __slots__ = ("actions", "hint", "kind")

    def __init__(self, kind: str, *actions: str, hint: Hint | None = None) -> None:
        if kind not in _UPDATES and kind.lower().rstrip("s") in ("pod", "node"):
            raise InputError(f"On: there is no kind {kind!r}{suggest(kind, _UPDATES)}")
        valid = ("add", "delete", "update", *_UPDATES.get(kind, ()))
        for action in actions:
            if action not in valid:
                raise InputError(f"On: a {kind} has the actions {', '.join(valid)}, and not {action!r}")
        self.kind = kind
        self.actions = actions or valid[:3]
        self.hint = hint

    def __repr__(self) -> str:
        return f"On({', '.join(map(repr, (self.kind, *self.actions)))})"

    def matches(self, event: Event) -> bool:
        if self.kind not in ("*", event.kind):
            return False
        return event.action in self.actions or ("update" in self.actions and event.action not in ("add", "delete"))
