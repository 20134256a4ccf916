"""Deletes the claims that a StatefulSet's ``persistentVolumeClaimRetentionPolicy`` does not keep."""

from workbench.model.kinds import Key
from workbench.model.pod import Pod
from workbench.model.resource import Resource
from workbench.model.storage import CLAIM
from workbench.scheduler.environment import Process
from workbench.sim.apiserver import pod_key
from workbench.sim.controllers.base import Controller
from workbench.sim.controllers.directory import owner_key


class ClaimRetention(Controller):
    """Its keys are pods, since a claim stays until its pod has left."""

    kinds = ("StatefulSet",)

    def start(self) -> None:
        self._doomed: dict[Key, list[Key]] = {}
        self.api.observe("StatefulSet", self._observe_set)
        self.api.observe("Pod", self._observe_pod)

    def _observe_set(self, old: Resource | None, new: Resource | None) -> None:
        if old and not new and old.typed.spec.persistent_volume_claim_retention_policy.when_deleted == "Delete":
            prefixes = {f"{each.metadata.name}-{old.name}" for each in old.typed.spec.volume_claim_templates}
            for _, namespace, claim in self.api.objects[CLAIM]:
                prefix, _, number = claim.rpartition("-")
                if namespace == old.namespace and prefix in prefixes and number.isdecimal():
                    self._doom(old, f"{old.name}-{number}")

    def _observe_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new or not old:
            return
        if pod_key(old) in self._doomed:
            self.queue.add(pod_key(old))
        elif owner_key(old)[0] == "StatefulSet" and (owner := self.api.get(owner_key(old))):
            spec, number = owner.typed.spec, old.name.removeprefix(f"{owner.name}-")
            surplus = number.isdecimal() and not 0 <= int(number) - spec.ordinals.start < spec.replicas
            if surplus and spec.persistent_volume_claim_retention_policy.when_scaled == "Delete":
                self._doom(owner, old.name)

    def _doom(self, owner: Resource, pod: str) -> None:
        claims = [f"{each.metadata.name}-{pod}" for each in owner.typed.spec.volume_claim_templates]
        self._doomed["Pod", owner.namespace, pod] = [(CLAIM, owner.namespace, each) for each in claims]
        self.queue.add(("Pod", owner.namespace, pod))

    def sync(self, name: Key) -> Process:
        if (pod := self.api.get(name)) and not pod.finished:
            return
        for claim in self._doomed.pop(name, ()):
            yield self.call()
            if self.api.get(claim) and self.api.get(name) in (None, pod):
                self.api.delete(claim)
