"""Cuts a history down to what a miss needs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import compress
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky, NoSuchExample

from workbench.hintcheck.sketch import Step

Holds = Callable[[Sequence[Step]], object]

_SETTINGS = settings(
    database=None,
    deadline=None,
    derandomize=False,
    max_examples=300,
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


def shrink(steps: Sequence[Step], holds: Holds) -> list[Step]:
    """No single step or part of the result can go.

    Hypothesis must come upon a failing choice by chance before it can shrink one. So single cuts go first, and leave
    it few pieces; it then finds those that can only go together.
    """
    fewer = cut(_cut_together(cut(list(steps), holds), holds), holds)
    return sorted(fewer, key=lambda step: (step.when != "start", step.when == "start" and step.key[0] == "Pod"))


def cut(steps: list[Step], holds: Holds) -> list[Step]:
    before = -1
    while before != (before := size(steps)):
        for index in reversed(range(len(steps))):
            if holds(fewer := steps[:index] + steps[index + 1 :]):
                steps = fewer
        for index, step in enumerate(steps):
            calm = step.when == "racing" or (step.when, step.verb) == ("later", "create")
            if calm and holds(earlier := _settled(steps, index)):
                steps = earlier
            for part in step.parts:
                less = steps[index]._replace(parts=tuple(each for each in steps[index].parts if each is not part))
                if holds(fewer := [*steps[:index], less, *steps[index + 1 :]]):
                    steps = fewer
    return steps


def _settled(steps: list[Step], index: int) -> list[Step]:
    """A race becomes an ordinary event, and a creation becomes part of time 0."""
    step = steps[index]
    return [*steps[:index], step._replace(when="later" if step.when == "racing" else "start"), *steps[index + 1 :]]


def pin(steps: list[Step], pod: str, node: str) -> list[Step]:
    """The pod is created on that node."""
    on_node = {"spec": {"nodeName": node}}
    return [
        step._replace(parts=(*step.parts, on_node))
        if (step.verb, step.key[0], step.key[2]) == ("create", "Pod", pod) and on_node not in step.parts
        else step
        for step in steps
    ]


def size(steps: Sequence[Step]) -> int:
    return sum(len(step.parts) + ("start", "later", "racing").index(step.when) + 1 for step in steps)


def _cut_together(steps: list[Step], holds: Holds) -> list[Step]:
    # Only booleans are drawn. For other types Hypothesis borrows constants from whatever source is loaded, which
    # would tie the result to it, and keeps them in a folder.
    @cache
    def still_fails(kept: tuple[bool, ...]) -> bool:
        return bool(holds(list(compress(steps, kept))))

    with suppress(NoSuchExample, Flaky):
        kept = find(st.tuples(*[st.booleans()] * len(steps)), still_fails, settings=_SETTINGS, random=Random(0))
        return list(compress(steps, kept))
    return steps
