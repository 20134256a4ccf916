"""How much of a node a pod takes."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Literal

from workbench.model.podspec import Container, PodSpec, PodStatus
from workbench.model.units import scheduler_units

# In thousandths. For scoring, a container that names no cpu or no memory counts as asking for this much.
_STAND_INS = {"cpu": 100, "memory": 200 * 2**20 * 1000}
_WHOLE_POD = "*"  # no container can have this name


def combined(spec: PodSpec, asks: Callable[[Container], Mapping[str, int]]) -> Counter[str]:
    """The most that the containers need at any one time, in thousandths."""
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            sidecars.update(asks(container))
        else:
            peak |= sidecars + Counter(asks(container))
    running = sidecars
    for container in spec.containers:
        running.update(asks(container))
    for name, amount in peak.items():
        running[name] = max(running[name], amount)
    return running


def pod_amounts(spec: PodSpec, side: Literal["requests", "limits"]) -> Counter[str]:
    """Of the whole pod, without its overhead, in thousandths."""
    return Counter({**combined(spec, lambda each: getattr(each.resources, side)), **getattr(spec.resources, side)})


def resized(spec: PodSpec, status: PodStatus, *, pod_level: bool = False) -> dict[str, Mapping[str, int]]:
    """What the containers hold, by name, for those that are in the middle of a resize; and so for the whole pod."""
    pending = status.condition("PodResizePending")
    infeasible = pending is not None and pending.reason == "Infeasible"
    sidecars = (each for each in spec.init_containers if each.restart_policy == "Always")
    wanted = {each.name: Counter(each.resources.requests) for each in (*spec.containers, *sidecars)}
    held: dict[str, Mapping[str, int]] = {}
    for each in (*status.container_statuses, *status.init_container_statuses):
        if each.resources is not None and each.name in wanted:
            actual = Counter(each.resources.requests) | Counter(each.allocated_resources)
            amounts = actual if infeasible else actual | wanted[each.name]
            if amounts != wanted[each.name]:
                held[each.name] = dict(amounts)
    if pod_level and spec.resources.requests and status.resources is not None:
        actual = Counter(status.resources.requests) | Counter(status.allocated_resources)
        amounts = actual if infeasible else actual | Counter(spec.resources.requests)
        held[_WHOLE_POD] = {name: amounts[name] for name in spec.resources.requests}
    return held


def pod_requests(
    spec: PodSpec, held: Mapping[str, Mapping[str, int]], *, non_zero: bool = False, pod_level: bool = True
) -> dict[str, int]:
    """The pod's request in the scheduler's units. ``held`` is what `resized` found."""
    whole = held.get(_WHOLE_POD, spec.resources.requests) if pod_level else {}
    stand_ins = _STAND_INS if non_zero else {}
    if whole and non_zero:
        named = combined(spec, lambda container: container.resources.requests)
        stand_ins = {name: amount for name, amount in stand_ins.items() if name not in named}
    total = combined(spec, lambda container: {**stand_ins, **held.get(container.name, container.resources.requests)})
    for name, amount in whole.items():
        if name in ("cpu", "memory") or name.startswith("hugepages-"):
            total[name] = amount
    total.update(spec.overhead)
    return {name: scheduler_units(name, amount) for name, amount in total.items() if amount}


def non_zero_requests_by_peak(spec: PodSpec, requests: Mapping[str, int]) -> dict[str, int]:
    """A bound pod's load in scores, where its sidecars count only while it starts. ``requests`` are its plain ones."""
    sidecars: Counter[str] = Counter()
    peak: Counter[str] = Counter()
    for container in spec.init_containers:
        starting = sidecars.copy()
        starting.update(container.resources.requests)
        peak |= Counter({**_STAND_INS, **starting})
        if container.restart_policy == "Always":
            sidecars = starting
    running: Counter[str] = Counter()
    for container in spec.containers:
        running.update({**_STAND_INS, **container.resources.requests})
    total = (running | peak) + Counter(spec.overhead)
    return {**requests, **{name: scheduler_units(name, total[name]) for name in _STAND_INS}}
