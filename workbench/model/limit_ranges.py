"""What a LimitRange fills in, and what it refuses. Upstream: plugin/pkg/admission/limitranger."""

from collections.abc import Iterable, Iterator, Mapping

from pydantic import Field

from workbench.model.podspec import PodSpec
from workbench.model.requests import pod_amounts
from workbench.model.resource import Object
from workbench.model.schema import Manifest, Model, Requests
from workbench.model.units import quantity_text


class Limit(Model):
    type: str = Field(pattern="^(Container|Pod|PersistentVolumeClaim|.+/.+)$")
    min: Requests = {}
    max: Requests = {}
    default: Requests = {}
    default_request: Requests = {}
    max_limit_request_ratio: Requests = {}

    def violations(self, requests: Mapping[str, int], limits: Mapping[str, int]) -> Iterator[str]:
        """In the API server's words. Amounts are in thousandths."""
        amounts = {"request": requests, "limit": limits}
        # A claim has no limits, so its request meets the maximum.
        capped = "request" if self.type == "PersistentVolumeClaim" else "limit"
        for word, bounds, needed, sign in ("minimum", self.min, "request", -1), ("maximum", self.max, capped, 1):
            for name, bound in bounds.items():
                rule = f"{word} {name} usage per {self.type} is {quantity_text(bound)}"
                sides = sorted(amounts, key=lambda side: side != needed)
                past = [side for side in sides if sign * (amounts[side].get(name, bound) - bound) > 0]
                if name not in amounts[needed]:
                    yield f"{rule}.  No {needed} is specified"
                elif past:
                    yield f"{rule}, but {past[0]} is {quantity_text(amounts[past[0]][name])}"
        for name, ratio in self.max_limit_request_ratio.items():
            rule = f"{name} max limit to request ratio per {self.type} is {quantity_text(ratio)}"
            if absent := [side for side in amounts if not amounts[side].get(name)]:
                yield f"{rule}, but no {absent[0]} is specified or {absent[0]} is 0"
            elif limits[name] * 1000 > ratio * requests[name]:
                yield f"{rule}, but provided ratio is {limits[name] / requests[name]:f}"


class LimitRangeSpec(Model):
    limits: tuple[Limit, ...] = ()


class LimitRange(Object):
    spec: LimitRangeSpec = Field(default_factory=LimitRangeSpec)


def container_defaults(ranges: Iterable[LimitRange]) -> dict[str, dict[str, str]]:
    """The ``requests`` and ``limits`` of a container that names none. Of two ranges, the first wins."""
    requests: dict[str, int] = {}
    limits: dict[str, int] = {}
    for limit in (limit for each in ranges for limit in each.spec.limits if limit.type == "Container"):
        # The range has defaults of its own: the maximum serves as the limit, and that or the minimum as the request.
        default = {**limit.max, **limit.default}
        requests = {**limit.min, **default, **limit.default_request, **requests}
        limits = default | limits
    sides = {"requests": requests, "limits": limits}
    return {side: {name: quantity_text(each) for name, each in amounts.items()} for side, amounts in sides.items()}


def with_resources(container: Manifest, defaults: Mapping[str, Mapping[str, str]]) -> Manifest:
    """The container with those of the amounts that it does not name itself."""
    resources = dict(container.get("resources") or {})
    for side, amounts in defaults.items():
        if amounts:
            own = resources.get(side) or {}
            resources[side] = {**amounts, **{name: each for name, each in own.items() if each is not None}}
    return {**container, "resources": resources}


def pod_violations(limits: Iterable[Limit], spec: PodSpec) -> Iterator[str]:
    for limit in limits:
        if limit.type == "Container":
            for container in (*spec.containers, *spec.init_containers):
                yield from limit.violations(container.resources.requests, container.resources.limits)
        elif limit.type == "Pod":
            yield from limit.violations(pod_amounts(spec, "requests"), pod_amounts(spec, "limits"))
