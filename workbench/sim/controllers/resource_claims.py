"""Makes a pod's claims from their templates, and frees a claim's devices when its last pod has gone.

Upstream: pkg/controller/resourceclaim, and the garbage collector's part in it.
"""

import hashlib
from collections import defaultdict

from workbench.model import devices
from workbench.model.devices import CLAIM, FINALIZER, MOST_CONSUMERS, POD_CLAIM_NAME, TEMPLATE, Consumer
from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.schema import Manifest
from workbench.model.units import SECOND, Nanoseconds
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller

_FIRST_RETRY, _LONGEST_RETRY = 5_000_000, 1000 * SECOND


class ResourceClaims(Controller):
    kinds = CLAIM, TEMPLATE
    workers = 50

    def start(self) -> None:
        self._made: defaultdict[Key, dict[str, str]] = defaultdict(dict)
        """By pod and by the name in its spec: the claim that it owns."""
        self._left: defaultdict[Key, set[str]] = defaultdict(set)
        """By claim: the pods that have gone since its last sync. A namesake may have come."""
        self._awaiting: defaultdict[Key, dict[Key, Nanoseconds]] = defaultdict(dict)
        """By missing template: the pods that need it, each with the time of its first failure."""
        self.api.observe("Pod", self._on_pod)
        self.api.observe(CLAIM, self._on_claim)
        self.api.watch(TEMPLATE, self._on_template)
        for pod in self.api.pods.values():
            self._on_pod(None, pod)

    def _hear(self, key: Key) -> None:
        self.queue.add_after(key, 0 if self.context.instant else self.context.costs.watch_delay)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new and not old and new.signature.has_claims:
            self._hear(pod_key(new))
        elif old and not new and old.signature.has_claims:
            for name in dict.fromkeys([*devices.claim_names(old), *self._made.pop(pod_key(old), {}).values()]):
                self._left[CLAIM, old.namespace, name].add(old.name)
                self._hear((CLAIM, old.namespace, name))

    def _on_claim(self, old: Resource | None, new: Resource | None) -> None:
        claim = new or old
        assert claim
        owner = claim.metadata.owner
        pod = ("Pod", claim.namespace, owner[1]) if owner and owner[0] == "Pod" else None
        if pod and not old and POD_CLAIM_NAME in claim.annotations:
            self._made[pod][claim.annotations[POD_CLAIM_NAME]] = claim.name
        if new:
            self._hear((CLAIM, claim.namespace, claim.name))
        elif pod:
            self._hear(pod)

    def _on_template(self, old: Resource | None, new: Resource | None) -> None:
        """Upstream does not watch templates. It retries, each time after twice the wait."""
        for pod, retry in self._awaiting.pop((TEMPLATE, new.namespace, new.name), {}).items() if new else ():
            wait = _FIRST_RETRY
            while retry < self.clock.now:
                retry += wait
                wait = min(2 * wait, _LONGEST_RETRY)
            self.queue.add_after(pod, retry - self.clock.now)

    def sync(self, key: Key) -> Process:
        found = self.api.get(key)
        if key[0] == CLAIM:
            yield from self._sync_claim(key, self._left.pop(key, set()))
        elif found and not (found.terminating or found.finished) and self._is_on():
            yield from self._generate_claims(found)
            if found.node_name:
                yield from self._reserve_claims(found)

    def _is_on(self) -> bool:
        """One feature gate turns on both this controller and the scheduler's plugin."""
        return any("DynamicResources" in profile.plugins for profile in self.context.scheduler.config.profiles)

    def _generate_claims(self, pod: Pod) -> Process:
        known = devices.generated_claims(pod)
        names = dict(known)
        for entry in pod.spec.resource_claims:
            if entry.resource_claim_name or known.get(entry.name, "") is None:
                continue
            if self._owns(pod, known.get(entry.name)):
                continue
            if not self._owns(pod, name := self._made[pod_key(pod)].get(entry.name)):
                wanted = TEMPLATE, pod.namespace, entry.resource_claim_template_name
                if (template := self.api.get(wanted)) is None:
                    self._awaiting[wanted].setdefault(pod_key(pod), self.clock.now)
                    return
                yield self.call()
                if pod.uid not in self.api.pods:
                    return
                name = self.api.create(_manifest(pod, entry.name, self._free_name(pod, entry.name), template)).name
            names[entry.name] = name
        if names != known:
            yield self.call()
            if pod.uid in self.api.pods:
                statuses = [{"name": entry, "resourceClaimName": name} for entry, name in names.items()]
                self.api.patch(pod_key(pod), {"status": {"resourceClaimStatuses": statuses}})

    def _owns(self, pod: Pod, name: str | None) -> bool:
        claim = self.api.get((CLAIM, pod.namespace, name or ""))
        return claim is not None and devices.was_made_for(claim, pod)

    def _free_name(self, pod: Pod, entry: str) -> str:
        name = f"{pod.uid}"
        while True:
            name = f"{pod.name}-{entry}"[:57] + "-" + hashlib.sha256(name.encode()).hexdigest()[:5]
            if self.api.get((CLAIM, pod.namespace, name)) is None:
                return name

    def _reserve_claims(self, pod: Pod) -> Process:
        """For a pod that came to its node without the scheduler."""
        for key in ((CLAIM, pod.namespace, name) for name in devices.claim_names(pod)):
            if _lacks(self.api.get(key), pod):
                yield self.call()
                if _lacks(claim := self.api.get(key), pod):
                    self.api.patch(key, devices.reservation(claim, pod))

    def _sync_claim(self, key: Key, left: set[str]) -> Process:
        def stays(consumer: Consumer) -> bool:
            pod = self.api.get(("Pod", key[1], consumer.name))
            if pod is None or pod.finished or not consumer.is_pod(pod):
                return not consumer.is_a_pod
            return pod.name not in left or bool(pod.node_name) or pod.uid in self.context.scheduler.loop.assumed

        def release() -> Manifest | None:
            """The next write that the claim needs, as it is now."""
            if (claim := self.api.get(key)) is None:
                return None
            consumers = claim.typed.status.reserved_for
            staying = sum(map(stays, consumers))
            unwanted = not staying and (consumers or self._is_garbage(claim, left))
            if unwanted and claim.typed.status.allocation and FINALIZER in devices.finalizers(claim):
                return devices.DEALLOCATION
            return devices.keeping(claim, stays) if staying < len(consumers) else None

        if release():
            yield self.call()
            if merge := release():
                self.api.patch(key, merge)
            if merge is devices.DEALLOCATION:
                yield self.call()
                if (claim := self.api.get(key)) and not claim.typed.status.allocation:
                    others = [each for each in devices.finalizers(claim) if each != FINALIZER]
                    self.api.patch(key, {"metadata": {"finalizers": others or None}})
        if (claim := self.api.get(key)) and not claim.typed.status.reserved_for and self._is_garbage(claim, left):
            self.api.delete(key)

    def _is_garbage(self, claim: Resource, left: set[str]) -> bool:
        """Whether it is being deleted, or the pod that it was made for has gone."""
        owner = claim.metadata.owner
        if owner is None or owner[0] != "Pod" or claim.metadata.deletion_timestamp:
            return claim.metadata.deletion_timestamp is not None
        pod = self.api.get(("Pod", claim.namespace, owner[1]))
        return pod is None or pod.finished or pod.name in left or not devices.was_made_for(claim, pod)


def _lacks(claim: Resource | None, pod: Pod) -> bool:
    """Whether the pod can be added to the claim's consumers, and is not among them."""
    consumers = claim.typed.status.reserved_for if claim else ()
    usable = claim is not None and claim.typed.status.allocation and len(consumers) < MOST_CONSUMERS
    return bool(usable) and not any(each.is_pod(pod) for each in consumers)


def _manifest(pod: Pod, entry: str, name: str, template: Resource) -> Manifest:
    written = template.typed.spec.metadata
    owner = {"apiVersion": "v1", "kind": "Pod", "name": pod.name, "uid": devices.uid_of(pod), "controller": True}
    metadata = {"name": name, "namespace": pod.namespace, "labels": dict(written.labels), "ownerReferences": [owner]}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": CLAIM,
        "metadata": metadata | {"annotations": {**written.annotations, POD_CLAIM_NAME: entry}},
        "spec": template.spec["spec"],
    }
