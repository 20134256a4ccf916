"""Finds devices for a pod's claims among those that one node can reach.

Upstream tries the devices in order, and goes back when it is stuck. We find what it finds, but do not search a dead
end again when only the order of the picks differs, or which of two like devices was picked. We count the steps that
upstream would take there, so that a search which it would give up is given up here too.

Upstream: k8s.io/dynamic-resource-allocation, structured.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from workbench.model import cel
from workbench.model.devices import MOST_DEVICES, Demands, DeviceClass, DeviceId, ExactRequest, SliceSpec

MOST_DEAD_ENDS = 50_000
"""Bounds our own work on one node to about a second."""


class Fault(Exception):
    """An error that ends the attempt. If it is about a claim, its text goes on from the claim's name."""

    def __init__(self, text: str, claim: int | None = None) -> None:
        super().__init__(text, claim)
        self.text, self.claim = text, claim


class TimedOut(Exception):
    """The search has passed its limit."""


class Pick(NamedTuple):
    claim: int
    request: str
    device: int
    """Its place in the node's `Supply`."""
    admin_access: bool


class Supply:
    """The devices that a node can reach, in the order in which they are tried."""

    def __init__(self, pools: Sequence[Sequence[SliceSpec]]) -> None:
        self.ids: list[DeviceId] = []
        self.traits: list[cel.Traits] = []
        self.slices: list[SliceSpec] = []
        self.unsettled: str | None = None
        """Why nobody can say what all the devices are."""
        self.invalid: str | None = None
        """The error of a search that comes to the end, where a pool with a name used twice cuts the list short."""
        for pool in pools:
            driver, name = pool[0].driver, pool[0].pool.name
            names = [device.name for each in pool for device in each.devices]
            if len(pool) != pool[0].pool.resource_slice_count:
                self.unsettled = self.unsettled or f"{driver}/{name} is currently being updated"
            if len(set(names)) < len(names):
                twice = next(each for place, each in enumerate(names) if each in names[:place])
                self.unsettled = self.unsettled or f"{driver}/{name} is currently invalid"
                self.invalid = f"pool {name} is invalid: duplicate device name {twice}"
                return
            for each in pool:
                self.ids += each.traits
                self.traits += each.traits.values()
                self.slices += [each] * len(each.traits)


class Option(NamedTuple):
    """One way to meet a request."""

    name: str
    size: int
    verdicts: list[bool | Fault]
    """Of its selectors, on each device. An error counts only if the search comes to it."""
    every: list[int] | None
    """The devices to take, if it asks for all."""
    admin_access: bool
    constraints: list[tuple[int, str]]
    """The claim's that cover it, each with its attribute."""


class Allocator:
    """For some claims, whose classes all exist."""

    def __init__(self, claims: Sequence[Demands], classes: Mapping[str, DeviceClass], most_steps: float) -> None:
        self._claims, self._classes, self._most_steps = claims, classes, most_steps
        self._results: dict[Hashable, list[Pick] | TimedOut | None] = {}

    def allocate(self, supply: Supply, in_use: tuple[bool, ...]) -> list[Pick] | TimedOut | None:
        """None if the claims cannot all be met. Nodes whose devices look alike to these claims share a search."""
        requests = self._requests(supply)
        attributes = list({name: None for _, options in requests for each in options for _, name in each.constraints})
        values = [{name: dict(traits.attributes).get(name) for name in attributes} for traits in supply.traits]
        verdicts = [each.verdicts for _, options in requests for each in options]
        looks = list(zip(in_use, (tuple(each.values()) for each in values), *verdicts, strict=True))
        key = *looks, supply.invalid
        if key not in self._results:
            if len(self._results) > 4096:
                self._results.clear()
            try:
                self._results[key] = _Search(requests, supply, in_use, values, looks, self._most_steps).run()
            except (TimedOut, RecursionError):
                self._results[key] = TimedOut()
        return self._results[key]

    def _requests(self, supply: Supply) -> list[tuple[int, list[Option]]]:
        """Those of all claims in a row, each with its claim."""
        requests: list[tuple[int, list[Option]]] = []
        for claim, demands in enumerate(self._claims):
            least = 0
            for request in demands.requests:
                options: list[Option] = []
                for name, each in request.alternatives.items():
                    # If the first two both ask for all, 1.34.3 gives the second the first's devices.
                    options.append(
                        self._option(claim, name, each, supply, options[0].every if len(options) == 1 else None)
                    )
                requests.append((claim, options))
                least += min(each.size for each in options)
            if least > MOST_DEVICES:
                raise Fault(f": number of requested devices {least} exceeds the claim limit of {MOST_DEVICES}", claim)
        return requests

    def _option(self, claim: int, name: str, request: ExactRequest, supply: Supply, given: list[int] | None) -> Option:
        verdicts = [self._verdict(claim, request, traits) for traits in supply.traits]
        every = None
        if request.allocation_mode == "All":
            if supply.unsettled:
                problem = f"asks for all devices, but resource pool {supply.unsettled}"
                raise Fault(f", request {name.rpartition('/')[2]}: {problem}", claim)
            every = [place for place, each in enumerate(verdicts) if _selected(each)] if given is None else given
        constraints = enumerate(self._claims[claim].constraints)
        covering = [(place, each.match_attribute) for place, each in constraints if each.covers(name)]
        count = (request.count or 1) if every is None else len(every)
        return Option(name, count, verdicts, every, request.admin_access, covering)

    def _verdict(self, claim: int, request: ExactRequest, traits: cel.Traits) -> bool | Fault:
        name = request.device_class_name
        for owner, selectors in (f"class {name}", self._classes[name].spec.selectors), ("", request.selectors):
            for place, selector in enumerate(selectors):
                verdict = cel.evaluate(selector.cel.expression, traits)
                if isinstance(verdict, str):
                    return Fault(f"{owner}: selector #{place}: CEL runtime error: {verdict}", None if owner else claim)
                if not verdict:
                    return False
        return True


def _selected(verdict: bool | Fault) -> bool:
    if isinstance(verdict, Fault):
        raise verdict
    return verdict


Agreed = dict[int, Any]
"""By constraint of the claim at hand: the value that its devices so far have."""


class _Search:
    def __init__(
        self,
        requests: list[tuple[int, list[Option]]],
        supply: Supply,
        in_use: tuple[bool, ...],
        values: list[dict[str, Any]],
        looks: Sequence[Hashable],
        most_steps: float,
    ) -> None:
        self._requests, self._supply, self._in_use, self._values = requests, supply, in_use, values
        self._steps_left = most_steps
        by_identity = any(each.admin_access or each.every for _, options in requests for each in options)
        firsts: dict[Hashable, int] = {}
        self._likeness = [place if by_identity else firsts.setdefault(look, place) for place, look in enumerate(looks)]
        self._picks: list[Pick] = []
        self._dead_ends: dict[Hashable, float] = {}
        """Each with the steps that upstream takes to find it out."""

    def run(self) -> list[Pick] | None:
        return self._picks if self._meet(0, {}) else None

    def _meet(self, request: int, agreed: Agreed) -> bool:
        """Whether this request and all later ones can be met."""
        if request == len(self._requests):
            return True
        claim, options = self._requests[request]
        if request and self._requests[request - 1][0] != claim:
            agreed = {}
        later = sum(min(each.size for each in others) for of, others in self._requests[request + 1 :] if of == claim)
        room = MOST_DEVICES - later - sum(pick.claim == claim for pick in self._picks)
        return any(each.size <= room and self._pick(request, place, 0, agreed) for place, each in enumerate(options))

    def _pick(self, request: int, choice: int, done: int, agreed: Agreed) -> bool:
        """Whether the rest can be met, when this choice among a request's options has ``done`` of its devices."""
        claim, options = self._requests[request]
        option = options[choice]
        if option.every == []:
            return False
        if done >= option.size:
            self._spend(1)
            return self._meet(request + 1, agreed)
        picked = sorted((pick.claim, self._likeness[pick.device]) for pick in self._picks)
        state = request, choice, done, *picked, frozenset(agreed.items())
        if state in self._dead_ends:
            self._spend(self._dead_ends[state])
            return False
        before = self._steps_left
        self._spend(1)
        held = {pick.device for pick in self._picks if pick.claim == claim or not option.admin_access}
        for device in option.every[done : done + 1] if option.every else range(len(self._in_use)):
            if device in held or (self._in_use[device] and not option.admin_access):
                continue
            if not (option.every or _selected(option.verdicts[device])):
                continue
            if (extended := self._agree(claim, option, device, agreed)) is None:
                continue
            self._picks.append(Pick(claim, option.name, device, option.admin_access))
            # After one device of an alternative that asks for all, 1.34.3 goes on with the request's first.
            if self._pick(request, 0 if option.every else choice, done + 1, extended):
                return True
            self._picks.pop()
        if self._supply.invalid:
            raise Fault(self._supply.invalid)
        self._dead_ends[state] = before - self._steps_left
        return False

    def _agree(self, claim: int, option: Option, device: int, agreed: Agreed) -> Agreed | None:
        """With one more device, or None if that breaks a constraint."""
        own = {place: self._values[device][attribute] for place, attribute in option.constraints}
        if all(value is not None and agreed.get(place, value) == value for place, value in own.items()):
            return agreed | own
        if option.every:
            problem = f"cannot add device {'/'.join(self._supply.ids[device])} because a claim constraint"
            raise Fault(f", request {option.name.rpartition('/')[2]}: {problem} would not be satisfied", claim)
        return None

    def _spend(self, steps: float) -> None:
        self._steps_left -= steps
        if self._steps_left < 0 or len(self._dead_ends) > MOST_DEAD_ENDS:
            raise TimedOut
