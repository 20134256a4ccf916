"""A scenario as steps and parts, any of which can be left out, and how it is cut down to what a miss needs."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import Any, Literal, NamedTuple

from workbench.model.kinds import Key
from workbench.model.scenario import Change, Scenario
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds, go_duration

# Wide enough for the lab on a busy machine, and clear of the queue's ticks at whole seconds.
_FIRST, _GAP, _TAIL = 3_200_000_000, 3_070_000_000, 5 * SECOND

ROOM = {"cpu": "4", "memory": "16Gi", "pods": "110"}
"""What a node has, unless a part says otherwise."""


class Step(NamedTuple):
    when: Literal["start", "later", "racing"]
    """A racing step follows the one before within one scheduling cycle."""
    verb: Literal["create", "patch", "delete"]
    key: Key
    base: Manifest
    parts: tuple[Manifest, ...] = ()


Holds = Callable[[Sequence[Step]], object]
"""Whether these steps still show the miss."""


def join(whole: Any, part: Any) -> Any:
    """Merge maps, and extend lists. A map goes into a list's first item, such as a pod's first container.

    >>> join({"containers": [{"name": "c"}], "terms": [1]}, {"containers": {"image": "i"}, "terms": [2]})
    {'containers': [{'name': 'c', 'image': 'i'}], 'terms': [1, 2]}
    """
    if isinstance(whole, dict) and isinstance(part, dict):
        return whole | {name: join(whole.get(name), value) for name, value in part.items()}
    if isinstance(whole, list) and isinstance(part, list):
        return whole + [item for item in part if item not in whole]
    if isinstance(whole, list) and isinstance(part, dict):
        return [join(whole[0], part), *whole[1:]]
    return part


def nest(path: Sequence[str], value: Any) -> Manifest:
    return {path[0]: nest(path[1:], value) if path[1:] else value}


def scenario_of(steps: Sequence[Step], race: Nanoseconds, config: Manifest | None) -> Scenario:
    """Steps that name an object which is not there are left out, since an API server would refuse them."""
    objects, events, present, now = [], list[Change](), set[Key](), _FIRST - _GAP
    for step in steps:
        body = reduce(join, step.parts, step.base)
        node = body.get("spec", {}).get("nodeName") if step.key[0] == "Pod" else None
        if (step.key in present) == (step.verb == "create") or (node and ("Node", "", node) not in present):
            continue
        (present.discard if step.verb == "delete" else present.add)(step.key)
        if step.when == "start":
            objects.append(body)
        else:
            now += race if step.when == "racing" and events else _GAP
            events.append(Change(now, step.verb, step.key, body))
    return Scenario(objects, events, go_duration(now + _TAIL), config=config)


def shrink(steps: Sequence[Step], holds: Holds) -> list[Step]:
    """No single step or part of the result can go, nor can any two steps together."""
    fewer = cut(list(steps), holds)
    while smaller := next(filter(holds, _without_two(fewer)), None):
        fewer = cut(smaller, holds)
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


def _without_two(steps: list[Step]) -> Iterator[list[Step]]:
    """Some steps can only go together, as a taint and the patch that removes it."""
    for pair in combinations(range(len(steps)), 2):
        yield [step for index, step in enumerate(steps) if index not in pair]
