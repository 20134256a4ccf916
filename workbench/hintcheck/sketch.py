"""A scenario as steps and parts, any of which can be left out."""

from collections.abc import Sequence
from functools import reduce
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
