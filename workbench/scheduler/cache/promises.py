"""Marks on the functions behind a column, which say how few nodes or pods they need to be asked about."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from workbench.model.pod import Pod


class BySize(partial[Any]):
    """A function of a node that reads only its allocatable, and so is asked once for each size."""


class Tagged(partial[int]):
    """A function of a pod that gives 0 unless the pod has this tag."""

    tag: Hashable


def tagged(tag: Hashable, of_pod: Callable[[Pod], int]) -> Callable[[Pod], int]:
    """Promise that ``of_pod`` counts only pods with this ``(label, value)``. A tag of None promises nothing."""
    if tag is None:
        return of_pod
    marked = Tagged(of_pod)
    marked.tag = tag
    return marked


class Narrowed(partial[bool]):
    """A hint that can say which pods of a signature a change may concern, so that it is not asked about the rest."""

    whom: Callable[[Pod, Any, Any], list[Pod] | None]


def narrowed(hint: Callable[[Pod, Any, Any], bool], whom: Callable[[Pod, Any, Any], list[Pod] | None]) -> Narrowed:
    """Promise that, of the pods with this one's signature, only ``whom(pod, old, new)`` get a yes. None means any."""
    marked = Narrowed(hint)
    marked.whom = whom
    return marked
