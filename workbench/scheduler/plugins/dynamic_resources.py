"""Sends a pod where its claims have devices or can get them, and writes the allocations before the pod is bound."""

from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import PlainValidator

from workbench.model import devices
from workbench.model.devices import CLAIM, CLASS, FINALIZER, MOST_ALTERNATIVES, MOST_CONSUMERS, SLICE
from workbench.model.events import On
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.selectors import NodeSelector
from workbench.model.shares import WHOLE
from workbench.model.units import SECOND, nanoseconds
from workbench.scheduler.framework.interface import (
    SKIPPED,
    UNRESOLVABLE,
    Array,
    Configured,
    CycleState,
    DependsOn,
    Diagnosis,
    Mask,
    Merge,
    Nodes,
    PluginArgs,
    Refusals,
    Slow,
    Status,
    narrowed,
)
from workbench.scheduler.plugins.devices.allocator import Allocator
from workbench.scheduler.plugins.devices.prospects import FAULTY, FITS, NO_DEVICES, TIMED_OUT, Prospects, allocation
from workbench.scheduler.plugins.taint_toleration import percent_of_highest

STEPS_PER_SECOND = 500_000
"""Turns ``filterTimeout`` into a limit that is the same on every machine. In 10 s the real allocator got through the
million steps that nine like devices can take, and not through the ten million of ten."""

_NO_CLAIMS = Status.unschedulable("no new claims to deallocate")
_NO_STATE = Status.error("not found")
_UNAVAILABLE = Status.unresolvable("resourceclaim not available on the node")
_REFUSALS = {
    NO_DEVICES: Status.unresolvable("cannot allocate all claims"),
    TIMED_OUT: Status.unresolvable("timed out trying to allocate devices"),
}


@dataclass(slots=True)
class Attempt:
    allocated: list[Resource]
    waiting: list[Resource]
    """The pod's claims with an allocation, and those without."""
    reserved: list[Resource]
    """Those that name the pod as a consumer."""
    prospects: Prospects | None
    unavailable: dict[Resource, None] = field(default_factory=dict)
    """The allocated claims that have kept the pod off a node."""
    chosen: dict[Resource, Manifest] = field(default_factory=dict)
    """The allocations that are yet to be written."""
    tried: dict[str, dict[Resource, Manifest]] = field(default_factory=dict)
    """By node: what Reserve chose. A pod group reserves twice, and its later members move the prospects on."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def allocations(self, node: str) -> dict[Resource, Manifest]:
        """What the waiting claims would get on a feasible node."""
        if self.prospects is None or node in self.tried:
            return self.tried.get(node, {})
        supply, picks = self.prospects.found[node]
        return {
            claim: allocation(supply, [pick for pick in picks if pick.claim == place])
            for place, claim in enumerate(self.waiting)
        }

    def devices(self, node: str) -> dict[str, list[str]]:
        """The same by the claim's name, each device as ``REQUEST=DRIVER/POOL/DEVICE``."""
        return {
            claim.name: ["{request}={driver}/{pool}/{device}".format(**each) for each in chosen["devices"]["results"]]
            for claim, chosen in self.allocations(node).items()
        }


class DynamicResources(Configured):
    class Args(PluginArgs):
        ignored = "apiVersion kind bindingTimeout"
        filter_timeout: Annotated[int, PlainValidator(nanoseconds)] = 10 * SECOND

    args: Args
    _follows_shares = False

    def events(self) -> list[On]:
        return [
            On("Node", "add", "label", "allocatable"),
            On(CLAIM, "add", "update", hint=narrowed(self._claim_could_help, self._whom_a_claim_concerns)),
            On("Pod", "claims", hint=lambda pod, old, new: new.uid == pod.uid and self.pre_enqueue(new) is None),
            On(CLASS, "add", "update"),
            On(SLICE, "add", "update"),
        ]

    def _claim_could_help(self, pod: Pod, old: Resource | None, new: Resource) -> bool:
        own = new.namespace == pod.namespace and new.name in devices.claim_names(pod)
        changed = old is None or old.status != new.status
        return (_was_deallocated(old, new) or (own and changed)) and self.pre_enqueue(pod) is None

    def _whom_a_claim_concerns(self, pod: Pod, gate: str, old: Resource | None, new: Resource) -> list[Pod] | None:
        """Freed devices are of no use to the pods that still wait for their claims, which can be thousands."""
        freed = gate != self.name and _was_deallocated(old, new)
        if freed or any(each.resource_claim_name == new.name for each in pod.spec.resource_claims):
            return None
        owner = new.metadata.owner and self.handle.get("Pod", new.metadata.owner[1], new.namespace)
        return [owner] if owner else []

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        """Upstream has no shares, and so no event for a device that the last of them leaves."""
        if new or not (old and old.node_name and old.gpu_device and "/" in old.gpu_device):
            return
        if (node := self.handle.node(old.node_name)) and node.devices().get(old.gpu_device) == WHOLE:
            self.handle.activate(*(pod for pod in self.handle.pending_pods if pod.signature.has_claims))

    def depends_on(self, pod: Pod) -> DependsOn:
        return DependsOn.ANYTHING if pod.spec.resource_claims else DependsOn.NOTHING

    def pre_enqueue(self, pod: Pod) -> Status | None:
        if pod.signature.has_claims and isinstance(claims := self._claims(pod), Status):
            return claims
        return None

    def _claims(self, pod: Pod) -> list[Resource] | Status:
        """Or why the pod must wait for one of them."""
        generated = devices.generated_claims(pod)
        claims: dict[Resource, None] = {}
        for entry in pod.spec.resource_claims:
            if not (entry.resource_claim_name or entry.name in generated):
                return Status.unresolvable(f'pod "{pod.key}": ResourceClaim not created yet')
            if not (name := entry.resource_claim_name or generated[entry.name]):
                continue
            if (claim := self.handle.get(CLAIM, name, pod.namespace)) is None:
                return Status.unresolvable(f'could not find ResourceClaim "{pod.namespace}/{name}"')
            if claim.metadata.deletion_timestamp:
                return Status.unresolvable(f'resourceclaim "{name}" is being deleted')
            if not (entry.resource_claim_name or devices.was_made_for(claim, pod)):
                problem = f"was not created for pod {pod.key} (pod is not owner)"
                return Status.unresolvable(f"ResourceClaim {pod.namespace}/{name} {problem}")
            claims[claim] = None
        return list(claims)

    def pre_filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Status | None:
        claims = self._claims(pod)
        if not claims:
            return SKIPPED
        if self.handle.gpus_are_shared and not self._follows_shares:
            self._follows_shares = True
            self.handle.watch("Pod", self._on_pod)
        refusal = claims if isinstance(claims, Status) else self._refusal(pod, claims)
        if refusal or isinstance(claims, Status):
            state[self.name, "refusal"] = refusal
            return refusal
        allocated = [each for each in claims if each.typed.status.allocation]
        waiting = [each for each in claims if not each.typed.status.allocation]
        reserved = [each for each in allocated if _is_reserved(each, pod)]
        state[self.name] = Attempt(allocated, waiting, reserved, self._prospects(waiting, nodes) if waiting else None)
        return None

    def _refusal(self, pod: Pod, claims: list[Resource]) -> Status | None:
        for claim in claims:
            if claim.typed.status.allocation:
                if len(claim.typed.status.reserved_for) >= MOST_CONSUMERS and not _is_reserved(claim, pod):
                    return Status.unresolvable("resourceclaim in use")
                continue
            if (claim.namespace, claim.name) in self.handle.devices.in_flight:
                return Status.unresolvable(f"resource claim {_title(claim)} is in the process of being allocated")
            for request, name in _classes_of(claim):
                if self.handle.get(CLASS, name) is None:
                    return Status.unresolvable(f"request {request}: device class {name} does not exist")
        return None

    def _prospects(self, claims: list[Resource], nodes: Nodes) -> Prospects:
        """Pods whose claims ask for the same share them."""
        demands = [each.typed.spec.devices for each in claims]
        classes = {name: self.handle.get(CLASS, name) for each in claims for _, name in _classes_of(each)}

        def create(every: Nodes) -> Prospects:
            steps = STEPS_PER_SECOND * (self.args.filter_timeout or 2**63) / SECOND
            allocator = Allocator(demands, {name: each.typed for name, each in classes.items()}, steps)
            return Prospects(allocator, self.handle.devices, every)

        return nodes.memo((self, *(each.identity for each in demands), *classes.values()), create, ["labels"])

    def filter(self, pod: Pod, state: CycleState, nodes: Nodes) -> Refusals:
        attempt: Attempt = state[self.name]
        rows = nodes.take(np.arange(len(nodes.everywhere)))
        codes = attempt.prospects.codes(rows) if attempt.prospects else np.full(len(rows), FITS)
        refusals = {status: codes == code for code, status in _REFUSALS.items()}
        if attempt.prospects and (faulty := codes == FAULTY).any():
            fault = attempt.prospects.faults[rows[faulty.argmax()]]
            subject = "" if fault.claim is None else f"claim {_title(attempt.waiting[fault.claim])}"
            refusals[Status.error(subject + fault.text)] = faulty
        for claim in attempt.allocated:
            selector = claim.typed.status.allocation.node_selector
            if selector and (beyond := ~_selected(selector, nodes) & (codes == FITS)).any():
                attempt.unavailable[claim] = None
                refusals[_UNAVAILABLE] = beyond | refusals.get(_UNAVAILABLE, False)
        return refusals

    def post_filter(self, pod: Pod, state: CycleState, diagnosis: Diagnosis) -> Status:
        """Free a claim that ties the pod to the wrong nodes, if no other pod has it."""
        refusal = diagnosis.pre_filter_status
        if refusal and refusal.code == UNRESOLVABLE and refusal is not state.get((self.name, "refusal")):
            # Upstream's PreFilter comes last, so after another's refusal it has saved no state, and errs on reading it.
            return _NO_STATE
        if (attempt := state.get(self.name)) is None:
            return _NO_CLAIMS
        for claim in attempt.unavailable:
            if all(each.is_pod(pod) for each in claim.typed.status.reserved_for):
                self.handle.spawn(self._write(claim, devices.DEALLOCATION))
                return Status.unschedulable("deallocation of ResourceClaim completed")
        return Status.unschedulable("still not schedulable")

    def score(self, pod: Pod, state: CycleState, nodes: Nodes) -> Array | int:
        """Upstream: computeScore."""
        attempt = state.get(self.name)
        if attempt is None or attempt.prospects is None:
            return 0
        results = ((claim, claim.typed.status.allocation.devices.results) for claim in attempt.allocated)
        held = sum(_preference(claim, {each.request for each in given}) for claim, given in results)
        scores = np.full(len(nodes), held)
        found = attempt.prospects.found
        for place, claim in enumerate(attempt.waiting):
            if any(request.first_available for request in claim.typed.spec.devices.requests):
                picks = (found[node][1] if node in found else () for node in nodes.names)
                scores += [_preference(claim, {one.request for one in each if one.claim == place}) for each in picks]
        return scores

    def normalize_score(self, pod: Pod, state: CycleState, scores: Array) -> Array:
        return percent_of_highest(scores)

    def reserve(self, pod: Pod, state: CycleState, node: str) -> Status | None:
        attempt = state.get(self.name)
        if attempt is None or attempt.prospects is None:
            return None
        if node not in attempt.prospects.found and node not in attempt.tried:
            return Status.error("claim allocation not found for node")
        attempt.tried[node] = attempt.allocations(node)
        attempt.chosen = dict(attempt.tried[node])
        for claim, chosen in attempt.chosen.items():
            results = (each for each in chosen["devices"]["results"] if not each.get("adminAccess"))
            self.handle.devices.assume(claim, tuple((each["driver"], each["pool"], each["device"]) for each in results))
        return None

    def unreserve(self, pod: Pod, state: CycleState, node: str) -> None:
        """An allocation that has been written stays, and the next attempt finds it."""
        if attempt := state.get(self.name):
            for claim in attempt.chosen:
                self.handle.devices.forget(claim)
            for claim in attempt.reserved:
                self.handle.spawn(self._write(claim, partial(_without_pod, pod)))

    def pre_bind(self, pod: Pod, state: CycleState, node: str) -> Slow | None:
        return self._bind_claims(pod, attempt) if (attempt := state.get(self.name)) else None

    def _bind_claims(self, pod: Pod, attempt: Attempt) -> Slow:
        for claim in [each for each in (*attempt.allocated, *attempt.waiting) if each not in attempt.reserved]:
            chosen = attempt.chosen.get(claim)
            if chosen and FINALIZER not in devices.finalizers(claim):
                protected = {"metadata": {"finalizers": [*devices.finalizers(claim), FINALIZER]}}
                if error := (yield from self._write(claim, protected)):
                    return error
            if error := (yield from self._write(claim, partial(_with_pod, pod, chosen))):
                return error
            attempt.chosen.pop(claim, None)
            attempt.reserved.append(claim)
        return None

    def _write(self, claim: Resource, merge: Merge) -> Slow:
        return self.handle.patch(CLAIM, claim.name, merge, claim.namespace)


def _title(claim: Resource) -> str:
    return f"{claim.namespace}/{claim.name}"


def _classes_of(claim: Resource) -> list[tuple[str, str]]:
    """Each alternative of each request, with the name of its class."""
    requests = claim.typed.spec.devices.requests
    return [(name, each.device_class_name) for request in requests for name, each in request.alternatives.items()]


def _preference(claim: Resource, granted: set[str]) -> int:
    """Each request with alternatives earns 8 for its first, and one less for each later one."""
    choices = (request.alternatives for request in claim.typed.spec.devices.requests if request.first_available)
    return sum(MOST_ALTERNATIVES - rank for names in choices for rank, name in enumerate(names) if name in granted)


def _is_reserved(claim: Resource, pod: Pod) -> bool:
    return any(each.is_pod(pod) for each in claim.typed.status.reserved_for)


def _was_deallocated(old: Resource | None, new: Resource) -> bool:
    return bool(old and old.typed.status.allocation and not new.typed.status.allocation)


def _selected(selector: NodeSelector, nodes: Nodes) -> Mask:
    def matching(every: Nodes) -> Mask:
        terms = selector.node_selector_terms
        rules = [each for term in terms for each in term.match_fields if len(terms) == 1 and each.operator == "In"]
        # Most name one node, and then the others need no look.
        mask = np.zeros(len(every), bool)
        for node in filter(None, map(every.get, rules[0].values)) if rules else every:
            mask[node.position] = selector.matches(node.name, node.labels)
        return mask

    return nodes.take(nodes.memo(selector, matching, ["labels"]))


def _with_pod(pod: Pod, chosen: Manifest | None, claim: Resource) -> Manifest | Status:
    """The patch that reserves a claim, which may have changed since the pod's scheduling cycle."""
    status = claim.typed.status
    if claim.metadata.deletion_timestamp:
        return Status.error(f"claim {_title(claim)} got deleted in the meantime")
    if chosen and status.allocation:
        return Status.error(f"claim {_title(claim)} got allocated elsewhere in the meantime")
    if not (chosen or status.allocation) or len(status.reserved_for) >= MOST_CONSUMERS:
        cause = f"must have at most {MOST_CONSUMERS} items" if status.allocation else "the claim is not allocated"
        return Status.error(f"add reservation to claim {_title(claim)}: status.reservedFor: {cause}")
    merge = devices.reservation(claim, pod)
    return {"status": merge["status"] | {"allocation": chosen}} if chosen else merge


def _without_pod(pod: Pod, claim: Resource) -> Manifest:
    return devices.keeping(claim, lambda consumer: not consumer.is_pod(pod))
