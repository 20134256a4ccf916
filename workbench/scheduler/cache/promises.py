"""Marks on the functions behind a column, which say how few nodes or pods they need to be asked about."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeAlias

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


Whom: TypeAlias = Callable[[Pod, str, Any, Any], list[Pod] | None]


class Narrowed(partial[bool]):
    """A hint that can say which pods of a signature a change may concern, so that it is not asked about the rest."""

    whom: Whom


def narrowed(hint: Callable[[Pod, Any, Any], bool], whom: Whom) -> Narrowed:
    """Promise that only ``whom(pod, gate, old, new)`` get a yes, or any if that is None.

    It speaks for the pods with this one's signature that the plugin ``gate`` holds back, or none if that is empty.
    """
    marked = Narrowed(hint)
    marked.whom = whom
    return marked
