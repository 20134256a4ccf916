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
