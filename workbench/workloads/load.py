"""Offered load: the work that arrives, as a share of the work that the nodes could do."""

from collections.abc import Iterable, Mapping

from workbench.model.errors import InputError
from workbench.workloads.manifests import Amounts

MOST_EVENTS = 2_000_000


def total(weighted: Iterable[tuple[Mapping[str, float], float]]) -> dict[str, float]:
    """The sum of amounts times weights, by resource."""
    sums: dict[str, float] = {}
    for amounts, weight in weighted:
        for name, amount in amounts.items():
            sums[name] = sums.get(name, 0) + amount * weight
    return sums


def pressure(demand: Mapping[str, float], capacity: Mapping[str, float]) -> dict[str, float]:
    """Demand over capacity, for each resource that is asked for and exists. The highest is the scarcest."""
    return {name: amount / capacity[name] for name, amount in demand.items() if amount and capacity.get(name, 0) > 0}


def offered(pressures: Mapping[str, float], load: float) -> dict[str, float]:
    """The load on each resource when the scarcest stands at ``load``."""
    return {name: round(load * each / max(pressures.values()), 4) for name, each in pressures.items()}


def fits(requests: Amounts, room: Amounts) -> bool:
    return all(amount <= room.get(name, 0) for name, amount in requests.items() if amount)


def refuse_too_many(expected: float, what: str, remedy: str) -> None:
    if expected > MOST_EVENTS:
        raise InputError(f"this would make about {expected:,.0f} {what}, and the limit is {MOST_EVENTS:,}; {remedy}")
