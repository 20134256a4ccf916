"""How much of a node a pod takes."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Literal

from workbench.model.podspec import Container, PodSpec, PodStatus
from workbench.model.units import scheduler_units

# In thousandths. For scoring, a container that names no cpu or no memory counts as asking for this much.
_STAND_INS = {"cpu": 100, "memory": 200 * 2**20 * 1000}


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


def resized(spec: PodSpec, status: PodStatus) -> dict[str, Mapping[str, int]]:
    """What the containers hold, by name, for those that are in the middle of a resize."""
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
    return held


def pod_requests(
    spec: PodSpec, held: Mapping[str, Mapping[str, int]], *, non_zero: bool = False, pod_level: bool = True
) -> dict[str, int]:
    """The pod's request in the scheduler's units. ``held`` is what `resized` found."""
    whole = spec.resources.requests if pod_level else {}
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
